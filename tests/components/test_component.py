"""The base class: the URNs of children, the kinds that it declares, and type tokens."""

import inspect
import json
import re
from pathlib import Path

import pulumi
import pulumi_kubernetes as k8s
import pytest
from pydantic.alias_generators import to_snake

from agent_stack import components as c
from agent_stack.components.core.manifests import manifest
from agent_stack.components.core.sdk import built_in_kind, item_type, structure_of
from agent_stack.components.stack.pulumi_config import all_config, is_secret
from tests.support.offline import run_offline
from tests.support.stacks import Rendered
from tests.support.urns import line_of, lost

# Each environment is on a cluster of its own, and gives its objects the same names as the others.
ENVIRONMENTS = """
import pulumi
import pulumi_kubernetes as k8s
import components as c

def environment(name, **site):
    cluster = k8s.Provider(name, render_yaml_to_directory=name, kubeconfig="")
    opts = pulumi.ResourceOptions(providers=[cluster])
    shared = {"site": c.Site(**site), "opts": opts}
    pool = c.IpPoolSettings(blocks=[{"cidr": "192.0.2.0/28"}], l2_policy={})
    store = c.SecretStoreSettings(name="vault", provider={"fake": {"data": []}})
    site = c.Site(
        ip_pool=c.IpPool(name, pool, **shared),
        secret_store=c.SecretStore(name, store, **shared),
        litellm_url="http://litellm",
        **site,
    )
    common = {"route": {"host": "a.example.test", "name": "web"}}
    c.Paperclip(name, c.PaperclipSettings(namespace="agents", **common), site=site, opts=opts)
    ruflo = c.RufloSettings(namespace="swarms", llm={"key": {"store": "KEY"}}, **common)
    c.Ruflo(f"{name}-ruflo", ruflo, site=site, opts=opts)
"""
AS_RELEASED = "environment('east', scoped_names=False)"
BOTH = "environment('east'); environment('west')"


def resources_of(program):
    return run_offline(lambda: exec(ENVIRONMENTS + program, {}))[0]


def test_two_environments_with_the_same_names_get_urns_of_their_own():
    with pytest.raises(pulumi.RunError, match=r"two .* resources are named"):
        resources_of(f"{AS_RELEASED}; environment('west', scoped_names=False)")
    assert len(resources_of(BOTH)) - 1 == 2 * (len(resources_of(AS_RELEASED)) - 1)


def test_each_former_urn_is_claimed_once_and_by_the_first_environment():
    before, after = resources_of(AS_RELEASED), resources_of(BOTH)
    assert lost(set(map(line_of, before)), after) == []
    former = {each.urn for each in before}
    claimants = [each.urn for each in after for urn in each.aliases if urn in former]
    assert sorted(urn.rpartition("::")[2] for urn in claimants) == [
        *("east-ruflo/swarms", "east-ruflo/web", "east/agents", "east/default-l2-policy"),
        *("east/default-pool", "east/vault", "east/web"),
    ]


def test_no_alias_claims_the_urn_that_an_earlier_object_still_has():
    def program():
        c.Paperclip("a")
        c.Paperclip("b", c.PaperclipSettings(namespace="a-system"))

    first, second = (it for it in run_offline(program)[0] if it.type.endswith(":Namespace"))
    assert first.urn.endswith("::a-system")
    assert first.urn not in second.aliases


def test_the_engine_carries_the_state_over_while_a_second_environment_is_added(sandbox):
    def identities():
        state = json.loads(program.pulumi("stack", "export").stdout)["deployment"]
        return {it["urn"]: (it["type"], it.get("id"), it["created"]) for it in state["resources"]}

    program = sandbox.program(ENVIRONMENTS + AS_RELEASED)
    program.up()
    before = identities()
    program.write(ENVIRONMENTS + BOTH)
    output = program.up().output
    after = identities()
    assert f"{len(before)} unchanged" in output
    assert before.keys() - after.keys()
    assert set(before.values()) <= set(after.values())


class Wiki(c.Component):
    def __init__(self, name):
        super().__init__("Wiki", name, None, None)
        c.Volume(name, c.VolumeSettings(), namespace="space", opts=self.child_options())


@pytest.mark.parametrize(("base", "kind"), [(Wiki, "Wiki"), (c.Paperclip, "Paperclip")])
def test_a_subclass_keeps_its_type_unless_it_sets_one_and_then_keeps_its_state(base, kind):
    def resources(**attributes):
        return run_offline(lambda: type("Mine", (base,), attributes)("app"))[0]

    before, after = resources(), resources(type_token="acme:index:Mine")
    assert f"agent-stack:index:{kind}" in {each.type for each in before}
    assert all("::acme:index:Mine" in each.urn for each in after if "Stack" not in each.type)
    assert lost(set(map(line_of, before)), after) == []


def test_a_component_exposes_its_children():
    def program():
        site = c.Site(
            network_policies=c.NetworkPolicySettings(),
            monitoring=c.MonitoringSettings(runbook_url="https://example.test"),
        )
        app = c.Paperclip("app", site=site)
        assert app.kubernetes_resources["Deployment/app"] is app.deployment.resource
        assert "NetworkPolicy/app" in app.network_policies.kubernetes_resources
        assert "PrometheusRule/app" in app.monitoring.kubernetes_resources
        pulumi.export("targets", list(app.kubernetes_resources))

    rendered = Rendered(program)
    assert len(rendered.outputs["targets"]) == len(rendered.objects)
    assert all(target in rendered for target in rendered.outputs["targets"])


def kinds_in_the_sdk():
    """The SDK's own list of its types, without the lists and patches that are not objects."""
    tokens = re.findall(r'"kubernetes:([^:"]+):(\w+)":', Path(k8s.__file__).read_text())
    return [
        (version.removeprefix("core/"), kind)
        for version, kind in tokens
        if not kind.endswith(("List", "Patch"))
        if not version.startswith(("helm", "yaml", "kustomize")) and kind != "Status"
    ]


@pytest.mark.slow
def test_every_built_in_kind_is_declared_with_its_own_class_and_takes_all_its_fields():
    kinds = kinds_in_the_sdk()
    assert len(kinds) > 100

    def program():
        for index, (version, kind) in enumerate(kinds):
            classes = built_in_kind(version, kind)
            structure = structure_of(classes.arguments)
            parameters = inspect.signature(classes.arguments).parameters
            assert set(map(to_snake, structure.fields)) == parameters.keys()
            fields = dict.fromkeys(structure.required, pulumi.Output.from_input(None))
            owner = c.Component("Owner", str(index), None, None)
            declared = owner.declare(fields | manifest(version, kind, f"object-{index}"))
            assert type(declared.resource) is classes.resource

    # Outside the core group, this is also the type that CustomResource gave these kinds.
    expected = {f"kubernetes:{'core/v1' if it == 'v1' else it}:{kind}" for it, kind in kinds}
    assert {it.type for it in run_offline(program)[0] if it.is_kubernetes_object} == expected


def test_a_role_is_declared_as_patched_and_a_malformed_patch_of_it_is_refused():
    rule = {"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}
    role = manifest("rbac.authorization.k8s.io/v1", "Role", "reader", "space", rules=[])

    def render(rules):
        def program():
            site = c.Site(patches=c.Patches({"Role/reader": {"rules": rules}}))
            c.Component("Owner", "owner", site, None).declare(role)
            site.patches.check()

        return Rendered(program)

    assert render([rule])["Role/reader"] == role | {"rules": [rule]}
    with pytest.raises(c.SettingsError, match=r"rules\[0\].verbs: required"):
        render([{"resources": ["pods"]}])


@pytest.mark.parametrize(
    ("version", "kind"),
    [
        ("networking.istio.io/v1", "NetworkPolicy"),
        ("autoscaling.k8s.io/v1", "VerticalPodAutoscaler"),
        ("gateway.networking.k8s.io/v1", "HTTPRoute"),
    ],
)
def test_a_custom_kind_in_a_group_with_a_familiar_name_is_not_taken_for_a_built_in(version, kind):
    assert built_in_kind(version, kind) is None


def test_pulumis_private_type_api_still_describes_an_input_class():
    structure = structure_of(k8s.core.v1.ContainerArgs)
    assert (structure.name, structure.required) == ("Container", ["name"])
    assert structure.manifest_names["working_dir"] == "workingDir"
    assert item_type(structure.fields["ports"].__args__[0]) is k8s.core.v1.ContainerPortArgs
    assert structure_of(dict) is None


def test_pulumis_config_internals_still_list_every_key_and_mark_secrets(monkeypatch):
    monkeypatch.setenv("PULUMI_CONFIG", '{"a:inherited": "1"}')

    def program():
        pulumi.export("config", {key: [it, is_secret(key)] for key, it in all_config().items()})

    outputs = run_offline(program, config={"a:hidden": "2"}, encrypted=["a:hidden"])[1]
    assert outputs == {"config": {"a:inherited": ["1", False], "a:hidden": ["2", True]}}
