"""URNs are a stored format: Pulumi deletes whatever it no longer finds under its URN."""

import json

import pulumi
import pytest

from agent_stack.components.component import Component
from agent_stack.components.core.manifests import service_account
from tests.support.offline import run_offline
from tests.support.urns import frank_resources, line_of, lost, recorded, unrecorded


@pytest.fixture(scope="module")
def resources():
    return frank_resources()


def test_no_resource_of_frank_would_be_replaced(resources):
    if lines := lost(recorded(), resources):
        advice = (
            "The next `up` of frank would delete these. If a logical name, type or parent changed, "
            "add `aliases=[pulumi.Alias(...)]` with the old one to the resource's options. If an "
            "object's name or namespace changed, change it back. Only if it is meant to go, "
            "remove its line from tests/frank_urns.txt:"
        )
        pytest.fail("\n  ".join([advice, *lines]), pytrace=False)


def test_every_resource_of_frank_is_on_record(resources):
    advice = "these are new: record them with `.venv/bin/python -m tests.support.urns`"
    assert not unrecorded(recorded(), resources), advice


def test_the_engine_gives_the_same_urns(frank, resources):
    state = json.loads(frank.pulumi("stack", "export").stdout)["deployment"]
    assert {each["urn"] for each in state["resources"]} == {each.urn for each in resources}


def program(kind="App", name="app", namespace="space", alias=None):
    def declare():
        options = pulumi.ResourceOptions(aliases=[alias] if alias else None)
        outer = Component(kind, name, None, options)
        inner = Component("Part", f"{name}-part", None, outer.child_options())
        inner.declare(service_account("account", namespace))

    return run_offline(declare)[0]


@pytest.mark.parametrize(
    ("refactor", "count"),
    [
        ({"kind": "Renamed"}, 3),
        ({"kind": "Renamed", "alias": pulumi.Alias(type_="agent-stack:index:App")}, 0),
        ({"kind": "Renamed", "alias": pulumi.Alias(type_="agent-stack:index:Wrong")}, 3),
        ({"name": "renamed"}, 2),
        ({"name": "renamed", "alias": pulumi.Alias(name="app")}, 0),
        ({"namespace": "moved"}, 1),
    ],
)
def test_a_refactor_loses_resources_unless_it_has_an_alias(refactor, count):
    record, after = set(map(line_of, program())), program(**refactor)
    assert len(lost(record, after)) == len(unrecorded(record, after)) == count
