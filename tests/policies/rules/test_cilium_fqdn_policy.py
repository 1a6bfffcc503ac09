from tests.policies.builders import manifest
from tests.policies.networking import RuleUnderTest

rule = RuleUnderTest("cilium-fqdn-policy")
BY_NAME = {"toFQDNs": [{"matchName": "api.example.com"}]}
DNS = {"toPorts": [{"ports": [{"port": "53"}], "rules": {"dns": [{"matchPattern": "*"}]}}]}


def policy(*egress):
    return manifest("cilium.io/v2", "CiliumNetworkPolicy", "agent", spec={"egress": [*egress]})


def test_a_policy_gets_one_warning_however_many_names_it_has():
    assert rule(policy(DNS, BY_NAME, BY_NAME)) == "warning"


def test_the_lack_of_a_dns_rule_is_named():
    assert "no DNS rule" in rule.findings(policy(BY_NAME))[0].message
    assert "no DNS rule" not in rule.findings(policy(DNS, BY_NAME))[0].message


def test_a_clusterwide_policy_with_several_specs_is_read():
    kind, specs = "CiliumClusterwideNetworkPolicy", [{}, {"egress": [BY_NAME]}]
    assert rule(manifest("cilium.io/v2", kind, "all", None, specs=specs)) == "warning"


def test_a_policy_without_names_passes():
    assert rule(policy(DNS, {"toFQDNs": []})) == "pass"
