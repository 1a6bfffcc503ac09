"""Routes behind a load balancer that holds the certificate."""

import re

import pytest
import yaml

from agent_stack.components import SettingsError
from agent_stack.components.core.patches import merge
from agent_stack.policies import check
from stackctl.doctor import diagnose
from stackctl.project.rendering import render as render_file
from stackctl.project.stack_files import find_stack
from stackctl.sandbox import fixtures
from tests.support.doctor.fleet import Recorded
from tests.support.stacks import ROOT, by_name, render_minimal, write_stack

ALB = "alb.ingress.kubernetes.io/"
HOSTS = "PAPERCLIP_ALLOWED_HOSTNAMES"
RUFLO = {
    "litellmUrl": "http://litellm.litellm.svc:4000",
    "ruflo": {"route": {"host": "ruflo.example.com"}, "llm": {"key": {"existing": "llm"}}},
}


def documented():
    """Returns the manual's settings for an AWS load balancer."""
    examples = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/routing.md").read_text(), re.DOTALL)
    (example,) = (it for it in examples if "className: alb" in it)
    return {key.removeprefix("agent-stack:"): it for key, it in yaml.safe_load(example).items()}


def render(**changes):
    return render_minimal(**merge(documented(), changes))


def alb_annotations(rendered, name="paperclip"):
    annotations = rendered[f"Ingress/{name}"]["metadata"]["annotations"]
    return {key.removeprefix(ALB): it for key, it in annotations.items() if key.startswith(ALB)}


def allows_pod_address(rendered):
    return HOSTS in by_name(rendered.container("Deployment/paperclip", "paperclip")["env"])


def test_the_url_is_https_and_the_ingress_names_no_certificate():
    rendered = render(**RUFLO)
    assert rendered.outputs["paperclipUrl"] == "https://paperclip.example.com"
    assert "COOKIE_SECURE" not in by_name(rendered.container("Deployment/ruflo", "ruflo")["env"])
    for name in ("paperclip", "ruflo"):
        assert "tls" not in rendered[f"Ingress/{name}"]["spec"]
        probe = rendered.container(f"Deployment/{name}", name)["readinessProbe"]["httpGet"]
        derived = {"healthcheck-path": probe["path"], "target-type": "ip", "ssl-redirect": "443"}
        assert alb_annotations(rendered, name).items() >= derived.items()
    assert allows_pod_address(rendered)


def test_the_manuals_example_gets_no_finding_from_the_rules_or_the_doctor(tmp_path):
    assert check(render().objects).findings == []
    settings = {"cluster": {"context": "sandbox"}, **documented()}
    rendering = render_file(find_stack(None, write_stack(tmp_path / "Pulumi.eks.yaml", settings)))
    alb = {"kind": "IngressClass", "metadata": {"name": "alb"}}
    findings = diagnose(rendering, Recorded([*fixtures.objects(0), alb], None))
    assert [it.id for it in findings if it.status != "ok"] == ["not-deployed"]


def test_the_rules_still_read_the_host_list_that_the_pods_address_is_added_to():
    rendered = render(patches={"ConfigMap/paperclip-config": {"data": {HOSTS: "other.test"}}})
    assert [it.rule for it in check(rendered.objects).findings] == ["host-allowlist-incomplete"]


def test_given_annotations_win_and_other_listeners_get_no_redirect():
    given = {"listen-ports": '[{"HTTPS": 8443}]', "healthcheck-path": "/"}
    ingress = {"annotations": {ALB + key: value for key, value in given.items()}}
    annotations = alb_annotations(render(routing={"ingress": ingress}))
    assert annotations.items() >= given.items()
    assert "ssl-redirect" not in annotations


def test_nothing_is_derived_without_the_setting_or_for_another_class():
    before = render(routing={"tlsTermination": None})
    assert alb_annotations(before).keys() == {"scheme", "certificate-arn"}
    assert not allows_pod_address(before)
    other = render(routing={"ingress": {"className": "gce", "annotations": None}})
    assert alb_annotations(other) == {}
    assert not allows_pod_address(render(paperclip={"allowPodAddress": False}))


def test_traefik_gets_plain_http_and_does_not_need_the_pods_address():
    rendered = render(routing={"ingress": None, "traefik": {"middlewares": ["a"]}})
    spec = rendered["IngressRoute/paperclip"]["spec"]
    assert (spec["entryPoints"], "tls" in spec) == (["web"], False)
    assert not allows_pod_address(rendered)


@pytest.mark.parametrize(
    ("routing", "says"),
    [
        ({"https": False}, "routing: tlsTermination: loadBalancer needs HTTPS"),
        ({"ingress": {"tlsSecret": "a"}}, "routing.ingress.tlsSecret: has no effect"),
        (
            {"ingress": None, "traefik": {"certResolver": "a"}},
            "traefik.certResolver: has no effect",
        ),
    ],
)
def test_a_second_place_for_tls_or_none_is_refused(routing, says):
    with pytest.raises(SettingsError, match=says):
        render(routing=routing)
