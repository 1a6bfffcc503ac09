"""One list of pools and requests, for `check`, `diff` and the settings of a stack."""

import pytest

from agent_stack.components import IpPoolSettings
from agent_stack.components.core.patches import merge
from agent_stack.components.ip_pool import AddressBlock
from agent_stack.policies import check
from agent_stack.policies.config import Config
from agent_stack.policies.kube.addresses import added_networks
from tests.support.changes import diff, named, reasons, service

WHOLE = {"blocks": [{"cidr": "192.0.2.0/24"}, {"cidr": "2001:db8::/64"}]}
OTHER = {"blocks": [{"cidr": "198.51.100.0/24"}]}
CILIUM = ("lbipam.cilium.io/ips", "io.cilium/lb-ipam-ips")
METALLB = ("metallb.io/loadBalancerIPs", "metallb.universe.tf/loadBalancerIPs")


def pool(spec, name="pool"):
    return named("cilium.io/v2", "CiliumLoadBalancerIPPool", name, spec=spec)


def asking(address, key=CILIUM[0]):
    return merge(service(type="LoadBalancer"), {"metadata": {"annotations": {key: address}}})


def has_finding(rule, *objects, config=None):
    return rule in {it.rule for it in check(objects, config).findings}


def is_stranded(spec, balancer, old=WHOLE, config=None):
    """Asserts that `check` and `diff` agree on it."""
    report = diff([pool(old), balancer], [pool(spec), balancer], config=config)
    is_outside = has_finding("lb-ip-outside-pool", pool(spec), balancer, config=config)
    assert ("narrower pool strands" in reasons(report)) == is_outside
    return is_outside


@pytest.mark.parametrize(
    ("block", "address", "is_inside"),
    [
        ({"cidr": "192.0.2.0/28"}, "192.0.2.0", True),
        ({"cidr": "192.0.2.0/28"}, "192.0.2.15", True),
        ({"cidr": "192.0.2.0/28"}, "192.0.2.16", False),
        ({"start": "192.0.2.9", "stop": "192.0.2.10"}, "192.0.2.8", False),
        ({"start": "192.0.2.9", "stop": "192.0.2.10"}, "192.0.2.10", True),
        ({"start": "192.0.2.9"}, "192.0.2.9", True),
        ({"start": "192.0.2.9"}, "192.0.2.10", False),
        ({"cidr": "2001:db8::/120"}, "2001:db8::ff", True),
        ({"cidr": "2001:db8::/120"}, "2001:db8::100", False),
        ({"cidr": "::/0"}, "192.0.2.9", False),
    ],
)
def test_all_agree_on_what_a_block_holds(block, address, is_inside):
    assert (IpPoolSettings(blocks=[block]).refusal(address, {}) is None) == is_inside
    for key in "blocks", "cidrs":
        assert is_stranded({key: [block]}, asking(address)) != is_inside


@pytest.mark.parametrize(
    ("one", "other", "overlap"),
    [
        ({"cidr": "192.0.2.0/24"}, {"start": "192.0.2.9"}, True),
        ({"cidr": "192.0.2.0/28"}, {"start": "192.0.2.15", "stop": "192.0.2.20"}, True),
        ({"cidr": "192.0.2.0/28"}, {"cidr": "192.0.2.16/28"}, False),
        ({"cidr": "0.0.0.0/0"}, {"cidr": "::/0"}, False),
    ],
)
def test_the_settings_and_the_policies_agree_on_what_overlaps(one, other, overlap):
    for first, second in (one, other), (other, one):
        assert AddressBlock(**first).overlaps(AddressBlock(**second)) == overlap
        assert has_finding("overlapping-ip-pools", pool({"blocks": [first, second]})) == overlap


@pytest.mark.parametrize(
    "spec",
    [
        WHOLE | {"disabled": True},
        WHOLE | {"allowFirstLastIPs": "No"},
        WHOLE | {"serviceSelector": {"matchLabels": {"tier": "edge"}}},
    ],
    ids=lambda spec: [*spec][-1],
)
def test_a_pool_can_strand_an_address_that_its_blocks_hold(spec):
    assert is_stranded(spec, asking("192.0.2.255"))


def test_a_pool_in_the_older_form_strands_an_address():
    assert is_stranded(OTHER, asking("192.0.2.9"), old={"cidrs": WHOLE["blocks"]})


@pytest.mark.parametrize("key", CILIUM + METALLB)
def test_each_annotation_asks_for_an_address_of_its_own_balancer(key):
    old, new = asking("192.0.2.9", key), asking("192.0.2.10", key)
    assert "changes from 192.0.2.9 to 192.0.2.10" in reasons(diff(old, new))
    assert is_stranded(OTHER, old) == (key in CILIUM)


@pytest.mark.parametrize("name", ["pool", "another"])
def test_a_pool_under_existing_counts_unless_it_is_the_one_that_changes(name):
    config, balancer = Config(existing=[pool(WHOLE, name)]), asking("192.0.2.9")
    assert is_stranded(OTHER, balancer, config=config) == (name == "pool")
    deletion = diff([pool(WHOLE), balancer], balancer, config=config)
    assert (deletion.impact == "downtime") == (name == "pool")


def test_deleting_the_last_pool_strands_an_address_in_the_spec():
    balancer = service(type="LoadBalancer", loadBalancerIP="192.0.2.9")
    assert "strands 192.0.2.9 (app)" in reasons(diff([pool(WHOLE), balancer], balancer))


def test_another_way_to_write_an_address_is_no_move_but_another_placeholder_is():
    assert diff(asking("2001:db8::1"), asking("2001:DB8:0::1", METALLB[1])).impact == "none"
    assert "from ${A} to ${B}" in reasons(diff(asking("${A}"), asking("${B}")))


def test_networks_cover_another_together_and_only_in_their_own_family():
    halves = ["192.0.2.0/25", "192.0.2.128/25", "::/0", "${LAN}"]
    assert added_networks(halves, ["192.0.2.0/24", "2001:db8::1", "${LAN}"]) == []
    assert sorted(added_networks(halves, ["192.0.2.0/23", "${WAN}"])) == ["${WAN}", "192.0.2.0/23"]
