import pytest

from tests.policies.builders import claim
from tests.policies.networking import RuleUnderTest

rule = RuleUnderTest("claim-shrinks")


def sized(request=None, capacity=None, name="data", **spec):
    result = claim(name=name)
    result["spec"] |= spec | ({"resources": {"requests": {"storage": request}}} if request else {})
    return result | ({"status": {"capacity": {"storage": capacity}}} if capacity else {})


@pytest.mark.parametrize(
    ("wanted", "live", "expected"),
    [
        ("10Gi", sized("20Gi"), "error"),
        ("10G", sized("10Gi", "10Gi"), "error"),
        ("10Gi", sized("50Gi", "10Gi"), "error"),
        ("11Gi", sized("50Gi", "10Gi"), "pass"),
        ("10Gi", sized(capacity="20Gi"), "warning"),
        ("10Gi", sized("10Gi", "100Gi"), "pass"),
        ("1Gi", sized("1024Mi"), "pass"),
        ("30Gi", sized("20Gi"), "pass"),
        ("10Gi", sized("20Gi", name="other"), "pass"),
        ("10Gi", sized(), "pass"),
    ],
)
def test_against_the_claim_under_existing(wanted, live, expected):
    assert rule(sized(wanted), existing=[live]) == expected


def test_its_own_status_is_a_warning_unless_rounding_or_a_static_volume_explains_it():
    assert rule(sized("1Gi", "2Gi")) == "warning"
    assert rule(sized("100Mi", "1Gi")) == "pass"
    assert rule(sized("1Mi", "1Ti", storageClassName="")) == "pass"


def test_an_overlay_is_not_the_live_claim_and_may_raise_the_size():
    assert rule(sized("1Gi"), sized("5Gi")) == "pass"
    assert rule(sized("1Gi"), sized("5Gi"), existing=[sized("5Gi")]) == "warning"
