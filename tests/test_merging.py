"""The components and the policies each merge a patch, as neither may import the other."""

import pytest

from agent_stack.components.core import patches
from agent_stack.policies import arrivals


def mount(path, **rest):
    return {"name": "data", "mountPath": path, **rest}


CASES = {
    "mappings merge by key": ({"a": {"b": 1, "c": 2}}, {"a": {"c": 3}}, {"a": {"b": 1, "c": 3}}),
    "a new key is added": ({"a": 1}, {"b": {"c": [1]}}, {"a": 1, "b": {"c": [1]}}),
    "a list of plain values is replaced": (["a", "b"], ["c"], ["c"]),
    "a list of unnamed entries is replaced": ([{"port": 1}], [{"port": 2}], [{"port": 2}]),
    "named entries merge by name, and new ones go last": (
        [{"name": "a", "x": 1}, {"name": "b", "x": 1}],
        [{"name": "c"}, {"name": "a", "y": 2}],
        [{"name": "a", "x": 1, "y": 2}, {"name": "b", "x": 1}, {"name": "c"}],
    ),
    "a second mount is added": (
        [mount("/a")],
        [mount("/b")],
        [mount("/a"), mount("/b")],
    ),
    "mounts merge by path": (
        [mount("/a"), mount("/b")],
        [mount("/b", readOnly=True)],
        [mount("/a"), mount("/b", readOnly=True)],
    ),
}


@pytest.mark.parametrize("merge", [patches.merge, arrivals.merge], ids=["components", "policies"])
@pytest.mark.parametrize(("original", "patch", "merged"), CASES.values(), ids=CASES)
def test_both_merges_give_the_same_object(merge, original, patch, merged):
    assert merge({"spec": original}, {"spec": patch}) == {"spec": merged}
