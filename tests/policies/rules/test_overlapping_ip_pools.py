from hypothesis import given, settings
from hypothesis import strategies as st

from tests.policies.networking import RuleUnderTest, pool

rule = RuleUnderTest("overlapping-ip-pools")
LOW, WHOLE = {"cidr": "192.0.2.0/25"}, {"cidr": "192.0.2.0/24"}
spans = st.lists(st.integers(0, 6), min_size=2, max_size=2).map(sorted)


@settings(max_examples=50)
@given(spans, spans)
def test_pools_overlap_exactly_when_they_have_an_address_in_common(one, other):
    pools = [
        pool({"start": f"192.0.2.{first}", "stop": f"192.0.2.{last}"}, name=name)
        for name, (first, last) in {"a": one, "b": other}.items()
    ]
    common = {*range(one[0], one[1] + 1)} & {*range(other[0], other[1] + 1)}
    assert [it.name for it in rule.findings(*pools)] == ["b"] * bool(common)


def test_a_pool_can_overlap_itself():
    assert rule(pool(LOW, WHOLE)) == "error"


def test_a_pool_under_existing_counts_unless_it_is_the_same_one():
    assert rule(pool(LOW), existing=[pool(WHOLE, name="lan")]) == "error"
    assert rule(pool(LOW), existing=[pool(WHOLE)]) == "pass"


def test_overlays_and_other_families_do_not_overlap():
    assert rule(pool(LOW), pool(WHOLE), pool({"cidr": "::/64"}, name="six")) == "pass"
