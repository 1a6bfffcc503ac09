import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent_stack.policies import UNKNOWN
from agent_stack.policies.kube.labels import (
    Requirement,
    Selector,
    has_unreadable_workloads,
    pod_labels,
    selected_workloads,
)
from tests.policies.networking import app, indexed, labelled


@pytest.mark.parametrize(
    ("operator", "values", "admitted"),
    [
        ("In", ("1", "x"), ["1", "x"]),
        ("NotIn", ("1",), [None, "3", "x"]),
        ("Exists", (), ["1", "3", "x"]),
        ("DoesNotExist", (), [None]),
        ("Gt", ("1",), ["3"]),
        ("Lt", ("3",), ["1"]),
    ],
)
def test_operators(operator, values, admitted):
    requirement = Requirement("key", operator, values)
    assert [it for it in (None, "1", "3", "x") if requirement.admits(it)] == admitted


keys, values = st.sampled_from("abc"), st.sampled_from("xy")
operators = st.sampled_from(["In", "NotIn", "Exists", "DoesNotExist"])
requirements = st.builds(Requirement, keys, operators, st.lists(values, max_size=3).map(tuple))


@settings(max_examples=60)
@given(st.lists(st.dictionaries(keys, values), max_size=6), st.lists(requirements, max_size=3))
def test_the_index_finds_what_a_scan_would(label_sets, listed):
    selector = Selector(listed)
    index, pods = indexed(*[labelled(app(kind="Pod"), labels) for labels in label_sets])
    scanned = [pod for pod in pods if selector.matches(pod_labels(pod))]
    assert sorted(selected_workloads(selector, "apps", index), key=pods.index) == scanned
    assert not any(selected_workloads(selector, "other", index))


def test_a_workload_with_unknown_labels_may_be_the_one_selected():
    index, _ = indexed(labelled(app(kind="Pod"), {"app": UNKNOWN}), app(namespace="other"))
    assert has_unreadable_workloads("apps", index)
    assert not has_unreadable_workloads("other", index)
