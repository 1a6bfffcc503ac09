import pytest

from stackctl.cli import main
from stackctl.project.engine.arguments import checked, for_preview, without_reserved


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        ("--stack other", "chooses the stack"),
        ("--stack=other", "chooses the stack"),
        ("-sother", "chooses the stack"),
        ("-ds other", "chooses the stack"),
        ("-C /elsewhere", "chooses the stack"),
        ("--diff --config-file=other.yaml", "chooses the stack"),
        ("-c a=b", "chooses the stack"),
        ("--policy-pack-config off.json", "turn policies off"),
        ("--show-secrets", "print secrets"),
        ("--refresh=false", "stackctl's to set"),
        ("--event-log=events", "stackctl's to set"),
        ("--plan=other", "stackctl's to set"),
        ("--diff template", "expected one of Pulumi's flags"),
        ("--diff -m", "-m needs a value"),  # It would swallow the flag that names the stack.
    ],
)
def test_what_would_change_the_stack_or_the_review_is_refused(capsys, arguments, phrase):
    assert main(["preview", "--stack", "dev", "--", *arguments.split()]) == 2
    assert phrase in capsys.readouterr().err


def test_the_rest_is_passed_on_as_it_is():
    arguments = ["--diff", "-p", "1", "-m", "--stack", "--target=**", "-v9", "--policy-pack", "x"]
    assert checked(arguments) == arguments


def test_a_preview_is_spared_the_flag_that_only_up_has():
    assert for_preview(["--continue-on-error", "--diff"]) == ["--diff"]


def test_variables_are_no_way_round():
    kept = {"PULUMI_OPTION_PARALLEL": "1", "PULUMI_HOME": "home"}
    assert without_reserved(kept | {"PULUMI_OPTION_POLICY_PACK_CONFIG": "off.json"}) == kept
