"""A program's own objects before their first deploy. test_own_program.py deploys them."""

import textwrap

import pytest

from stackctl.doctor import diagnose
from stackctl.errors import BadInput
from stackctl.live import LiveStack
from stackctl.live.resolution import resolve
from stackctl.project.rendering import render
from stackctl.project.stack_files import find_stack
from stackctl.project.state import State
from stackctl.sandbox import fixtures
from tests.support.doctor.fleet import Recorded

PREAMBLE = """
import pulumi, pulumi_kubernetes as k8s
from agent_stack import components as c
cluster = k8s.Provider("cluster", context="theirs")
here = pulumi.ResourceOptions(provider=cluster)
later = k8s.core.v1.Namespace("later", opts=here).metadata.name
"""
LATER = ("Namespace later", "it has not been deployed, and gets its name only then")
NO_DEPLOY = State({"deployment": None})


class EmptyCluster(Recorded):
    default_namespace = "from-context"

    def __init__(self):
        super().__init__(fixtures.objects(0), None)


@pytest.fixture
def rendered(tmp_path):
    def of(source):
        (tmp_path / "Pulumi.yaml").write_text("name: theirs\nruntime: python\n")
        (tmp_path / "Pulumi.test.yaml").write_text("config: {}\n")
        (tmp_path / "__main__.py").write_text(PREAMBLE + textwrap.dedent(source))
        return render(find_stack(None, tmp_path / "Pulumi.test.yaml"))

    return of


def test_only_a_namespaced_kind_gets_the_namespace_of_the_context(rendered):
    rendering = rendered("""
        k8s.core.v1.ConfigMap("a", metadata={"name": "a"}, opts=here)
        k8s.rbac.v1.ClusterRole("b", metadata={"name": "b"}, opts=here)
    """)
    objects = resolve(rendering, EmptyCluster(), NO_DEPLOY).rendering.objects
    assert [it["metadata"] for it in objects] == [
        {"name": "b"},
        {"name": "a", "namespace": "from-context"},
    ]


def test_what_cannot_be_read_is_left_out_with_the_reason(rendered):
    rendering = rendered("""
        k8s.apps.v1.Deployment("a", metadata={"name": "a"}, spec=later.apply(dict), opts=here)
        k8s.apps.v1.DeploymentPatch("b", metadata={"name": "b"}, opts=here)
        k8s.helm.v3.Release("chart", chart="chart", opts=here)
    """)
    resolution = resolve(rendering, EmptyCluster(), NO_DEPLOY)
    assert resolution.rendering.objects == []
    assert sorted(resolution.unresolved) == [
        ("Deployment from-context/a", "spec comes from an Output, and is not in the cluster yet"),
        ("DeploymentPatch b", "it is not one whole Kubernetes object"),
        LATER,
        ("Release chart", "only the Pulumi engine can work it out"),
    ]


def test_a_secret_whose_name_is_an_output_is_neither_missing_nor_ok(rendered):
    rendering = rendered("""
        settings = c.PaperclipSettings(image=later, auth_secret={"existing": later})
        c.Paperclip("desk", settings, opts=here)
    """)
    findings = diagnose(rendering, EmptyCluster(), NO_DEPLOY)
    assert {it.status for it in findings} == {"ok", "warning"}
    (secret,) = [it for it in findings if it.object == "Secret desk-system/<not known yet>"]
    assert secret.cause.startswith("Not checked")
    assert "Deployment desk-system/desk" in [it.object for it in findings if it.status == "ok"]


def test_a_command_that_finds_nothing_asks_for_code_and_not_for_a_setting(rendered):
    error = LiveStack(rendered(""), EmptyCluster()).lacks("backups", "a section", "a Backup")
    assert isinstance(error, BadInput)
    assert str(error).startswith("the stack test has no backups: add a Backup to the program\n")
    assert "Namespace later was not read" in str(error)
