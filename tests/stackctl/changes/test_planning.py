"""Resource options, which plain manifests do not have."""

import pytest

from agent_stack.components.core.patches import merge
from stackctl.changes import Declared, plan, review
from stackctl.changes.property_paths import with_old_value
from tests.support.changes import config_map, stateful_set, volume

OTHER_CLASS = volume(storageClassName="other")


def resource(manifest, name="a", **options):
    return Declared(manifest, urn(name), **options)


def urn(name):
    return f"urn:pulumi:dev::project::type::{name}"


def only_change(old, new):
    (change,) = review(plan([old], [new] if new else [])).changes
    return change


def test_a_new_urn_for_the_same_claim_loses_it():
    change = only_change(resource(volume()), resource(volume(), "b"))
    assert [effect.impact for effect in change.effects] == ["data-loss", "rejected"]
    assert "alias" in change.effects[1].reason


def test_an_alias_makes_a_new_urn_no_change():
    steps = plan([resource(volume())], [resource(volume(), "b", aliases=[urn("a")])])
    assert review(steps).changes == []


@pytest.mark.parametrize(("stays", "refused"), [(True, True), (False, False)])
def test_protection_holds_only_if_the_change_keeps_it(stays, refused):
    change = only_change(resource(volume(), protect=True), resource(OTHER_CLASS, protect=stays))
    assert (change.impact, change.protected) == ("data-loss", refused)


def test_a_retained_claim_is_only_forgotten():
    change = only_change(resource(volume(), retain_on_delete=True), None)
    assert (change.action, change.impact) == ("forget", "none")


def test_an_ignored_edit_is_named_and_does_nothing():
    change = only_change(resource(volume()), resource(OTHER_CLASS, ignore_changes=["spec"]))
    assert (change.action, change.impact, change.fields) == ("same", "none", [])


def test_replace_on_changes_is_followed():
    new = resource(volume(size="3Gi"), replace_on_changes=["spec.*"])
    assert only_change(resource(volume()), new).impact == "data-loss"


def test_the_provider_replaces_on_a_default_that_is_spelled_out():
    spelled = resource(stateful_set(podManagementPolicy="OrderedReady"))
    change = only_change(resource(stateful_set()), spelled)
    assert (change.action, change.impact) == ("replace", "downtime")


@pytest.mark.parametrize(
    ("provider", "action"), [({}, "replace"), ({"enableConfigMapMutable": "true"}, "update")]
)
def test_a_config_map_is_replaced_unless_the_provider_may_update_it(provider, action):
    old, new = (resource(config_map(a=it), provider=provider) for it in "12")
    assert only_change(old, new).action == action


@pytest.mark.parametrize(
    ("path", "restored"),
    [
        ('labels["a.b"]', {"labels": {"a.b": 1}}),
        ("items[*].size", {"items": [{"size": 1}, {"size": 2}]}),
        ("items[0]", {"items": [{"size": 1}, {"size": 2}]}),
        ("added", {"added": None}),
        ("absent.too", {}),
    ],
)
def test_property_paths_are_read_as_pulumi_reads_them(path, restored):
    old = {"labels": {"a.b": 1}, "items": [{"size": 1}]}
    new = {"labels": {"a.b": 2}, "items": [{"size": 2}, {"size": 2}], "added": 2}
    assert with_old_value(new, old, path) == merge(new, restored)
