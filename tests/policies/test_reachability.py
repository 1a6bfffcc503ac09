from ipaddress import ip_address

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent_stack.policies import UNKNOWN
from agent_stack.policies.kube.network.reachability import STRANGER, Pod, isolating, pod_of, reach
from tests.policies.builders import manifest
from tests.policies.networking import (
    app,
    container,
    indexed,
    matching,
    namespace,
    network_policy,
    port,
)

WEB = Pod("apps", {"app": "web"}, {})
DB = Pod("apps", {"app": "db"}, {("sql", "TCP"): 5432})
SCRAPER = Pod("monitoring", {"app": "scraper"}, {})
NAME = "kubernetes.io/metadata.name"
PUBLIC = {"ipBlock": {"cidr": "0.0.0.0/0", "except": ["198.51.100.0/24"]}}


def allowed(source, destination, *objects, port=5432, protocol="TCP"):
    return reach(source, destination, port, indexed(*objects)[0], protocol).allowed


def into_db(*peers, ports=()):
    return network_policy(matching(app="db"), ingress=[{"from": [*peers], "ports": [*ports]}])


def out_of_web(*peers, ports=()):
    return network_policy(matching(app="web"), "out", egress=[{"to": [*peers], "ports": [*ports]}])


def test_a_pod_that_no_policy_selects_is_open():
    assert allowed(WEB, DB, network_policy(matching(app="other")), network_policy(namespace="x"))


@pytest.mark.parametrize(
    ("spec", "restricted"),
    [
        ({}, ["ingress"]),
        ({"egress": []}, ["ingress"]),
        ({"egress": [{}]}, ["ingress", "egress"]),
        ({"policyTypes": ["Egress"]}, ["egress"]),
        ({"policyTypes": ["Ingress"], "egress": [{}]}, ["ingress"]),
    ],
)
def test_policy_types_default_as_the_api_server_sets_them(spec, restricted):
    index, _ = indexed(network_policy(**spec))
    assert [way for way in ("ingress", "egress") if isolating(WEB, way, index)] == restricted


@pytest.mark.parametrize(
    ("source", "peers", "expected"),
    [
        (SCRAPER, [], True),
        (WEB, [{"podSelector": matching(app="web")}], True),
        (WEB, [{"podSelector": matching(app="api")}], False),
        (SCRAPER, [{"podSelector": {}}], False),
        (SCRAPER, [{"namespaceSelector": {}}], True),
        (SCRAPER, [{"namespaceSelector": {"matchLabels": {NAME: "monitoring"}}}], True),
        (SCRAPER, [{"namespaceSelector": {"matchLabels": {NAME: "other"}}}], False),
        (SCRAPER, [{"namespaceSelector": {}, "podSelector": matching(app="web")}], False),
        (SCRAPER, [{"namespaceSelector": {}}, {"podSelector": matching(app="web")}], True),
        (SCRAPER, [{"namespaceSelector": matching(team="ops")}], None),
        (WEB, [{"podSelector": {"matchLabels": {"job-name": "x"}}}], None),
        (WEB, [PUBLIC], None),
        (WEB._replace(address=ip_address("198.51.100.1")), [PUBLIC], False),
        (WEB._replace(host_network=True), [{"podSelector": matching(app="api")}], None),
        (ip_address("192.0.2.1"), [PUBLIC], True),
        (ip_address("198.51.100.1"), [PUBLIC], False),
        (ip_address("2001:db8::1"), [PUBLIC], False),
        (ip_address("192.0.2.1"), [{"namespaceSelector": {}}], False),
        (STRANGER, [{"podSelector": {}}], False),
        (STRANGER, [{"namespaceSelector": matching(team="ops")}], None),
    ],
)
def test_peers(source, peers, expected):
    assert allowed(source, DB, into_db(*peers)) is expected


@pytest.mark.parametrize(("teams", "expected"), [("o", True), ("x", False), ("ox", None)])
def test_a_namespace_at_hand_settles_its_labels_unless_overlays_disagree(teams, expected):
    namespaces = [namespace("monitoring", {"team": team}) for team in teams]
    policy = into_db({"namespaceSelector": matching(team="o")})
    assert allowed(SCRAPER, DB, policy, *namespaces) is expected


@pytest.mark.parametrize("policy", [into_db, out_of_web])
@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ({"port": 5432}, True),
        ({"port": 5433}, False),
        ({"port": 5432, "protocol": "UDP"}, False),
        ({"protocol": "TCP"}, True),
        ({"port": "sql"}, True),
        ({"port": "http"}, False),
        ({"port": 5000, "endPort": 5432}, True),
        ({"port": 5000, "endPort": 5431}, False),
    ],
)
def test_ports_are_those_of_the_destination(policy, entry, expected):
    assert allowed(WEB, DB, policy(ports=[entry])) is expected


def test_egress_to_an_address():
    assert allowed(WEB, ip_address("192.0.2.1"), out_of_web(PUBLIC))
    assert allowed(WEB, ip_address("198.51.100.1"), out_of_web(PUBLIC)) is False
    assert allowed(WEB, ip_address("192.0.2.1"), out_of_web(ports=[{"port": "sql"}])) is False


def test_both_ends_must_agree_and_the_verdict_names_the_one_that_does_not():
    index, (_, closed) = indexed(into_db(), out_of_web(ports=[{"port": 53}]))
    assert reach(WEB, DB, 5432, index) == (False, "egress", [closed])


def test_a_policy_that_is_not_evaluated_leaves_a_refusal_undecided():
    cilium = manifest("cilium.io/v2", "CiliumNetworkPolicy", "extra")
    assert allowed(WEB, DB, network_policy()) is False
    assert allowed(WEB, DB, network_policy(), cilium) is None
    assert allowed(WEB, DB, network_policy(), network_policy(UNKNOWN, "late")) is None


def test_a_workload_gives_its_labels_and_named_ports():
    _, (database,) = indexed(app("db", container(ports=[port(5432, "sql"), port(9187)])))
    assert pod_of(database) == DB


selectors = st.sampled_from([{}, matching(app="web"), matching(app="db")])
rules = st.builds(
    lambda peer, number: {"from": [{"podSelector": peer}], "ports": [{"port": number}]},
    selectors,
    st.sampled_from([80, 5432]),
)
policies = st.builds(network_policy, selectors, ingress=st.lists(rules, max_size=2))


@settings(max_examples=40)
@given(st.lists(policies, max_size=4))
def test_policies_add_up(listed):
    deny = network_policy()
    assert allowed(WEB, DB, deny, *listed) == any(allowed(WEB, DB, deny, it) for it in listed)
