import pytest

from agent_stack.policies.rules import RULES
from stackctl.cli import main


@pytest.mark.parametrize("suffix", ["", "-warning", "-stack"])
def test_a_rules_page_is_printed_under_any_name_that_pulumi_shows(suffix, capsys):
    assert main(["explain", f"rwo-rolling-update{suffix}"]) == 0
    assert capsys.readouterr().out == RULES["rwo-rolling-update"].page


def test_without_a_rule_all_are_listed(capsys):
    assert main(["explain"]) == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == list(RULES)


def test_a_misspelt_rule_is_bad_input_with_a_suggestion(capsys):
    assert main(["explain", "rwo-roling-update"]) == 2
    assert "did you mean rwo-rolling-update?" in capsys.readouterr().err
