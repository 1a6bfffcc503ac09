import itertools

from hypothesis import given
from hypothesis import strategies as st

from stackctl.doctor.findings import WORST_FIRST, Finding, Stage, Symptom, fold

_EFFECTS = st.lists(st.sampled_from("abcd").map(lambda it: Symptom("unready", it)), max_size=2)
_FINDINGS = st.lists(st.tuples(st.sampled_from(WORST_FIRST[:2]), _EFFECTS, _EFFECTS), max_size=6)


def findings(drawn):
    return [
        Finding("id", f"<{n}>", status, "", "", *links) for n, (status, *links) in enumerate(drawn)
    ]


@given(_FINDINGS)
def test_folding_loses_no_object_and_no_failure_even_in_a_cycle(drawn):
    given, roots = findings(drawn), fold(findings(drawn))
    report = "".join(it.object + it.cause for it in roots)
    assert all(it.object in report for it in given)
    assert any(it.status == "failed" for it in roots) == any(it.status == "failed" for it in given)


@given(st.lists(st.tuples(st.sampled_from(WORST_FIRST), st.sampled_from(Stage), st.booleans())))
def test_the_worst_come_first_unless_a_deploy_needs_another_fix(drawn):
    ordered = fold(
        Finding("id", f"<{n}>", status, "", "pulumi up" * deploys, stage=stage)
        for n, (status, stage, deploys) in enumerate(drawn)
    )
    for early, late in itertools.combinations(ordered, 2):
        if early.fix and late.status != "ok":
            assert early.stage <= late.stage
        if WORST_FIRST.index(early.status) > WORST_FIRST.index(late.status):
            assert any(it.fix and it.stage > early.stage for it in ordered)


@given(_FINDINGS)
def test_the_order_of_the_checks_does_not_change_the_causes(drawn):
    forwards, backwards = fold(findings(drawn)), fold(reversed(findings(drawn)))
    assert {(it.object, it.status) for it in forwards} == {
        (it.object, it.status) for it in backwards
    }
