"""`check` and `ci review` relate the objects of one cluster only, as the policy pack does."""

import json

import pytest

from tests.support.manifests import stackctl
from tests.support.other_projects import commit, project

ON_ONE_ADDRESS = """
for name, opts in (("a", {first}), ("b", {second})):
    spec = {{"type": "LoadBalancer", "ports": [{{"port": 80}}], "loadBalancerIP": "192.0.2.2"}}
    Service(name, metadata={{"name": name, "namespace": "shop"}}, spec=spec, opts=opts)
"""
PROVIDERS = [
    ("on('a', context='one')", "on('b', context='two')", False),
    ("on('a', context='one')", "on('b', context='one')", True),
    ("on('a', kubeconfig='one')", "on('b', kubeconfig='two')", False),
    ("None", "on('b', context='two')", False),
    ("None", "on('b', context='elsewhere')", True),  # The default provider's context.
]


@pytest.mark.parametrize(("first", "second", "conflicts"), PROVIDERS)
def test_one_address_conflicts_only_on_one_cluster(
    tmp_path, monkeypatch, capfd, first, second, conflicts
):
    monkeypatch.chdir(tmp_path)
    commit(tmp_path, project(ON_ONE_ADDRESS.format(first=first, second=second)))
    checked = stackctl(capfd, "check", "--stack", "test", "--format", "json")
    rules = {finding["rule"] for finding in json.loads(checked.out)["findings"]}
    assert ("lb-ip-conflict" in rules, checked.status) == (conflicts, int(conflicts))
    assert stackctl(capfd, "ci", "review", "--base", "HEAD").status == int(conflicts)
