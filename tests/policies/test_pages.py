import re
from pathlib import Path

import pytest
import yaml

from agent_stack.policies import check
from agent_stack.policies.config import Config
from agent_stack.policies.pages import pages
from agent_stack.policies.rules import RULES

HEADINGS = ["What happens", "Bad example", "Good example", "Known limits"]
each_rule = pytest.mark.parametrize("rule", RULES.values(), ids=RULES)


def example(rule, heading):
    text = re.search(rf"## {heading}\n.*?```yaml\n(.*?)```", rule.page, re.DOTALL)[1]
    return list(yaml.safe_load_all(text))


def findings_in_example(rule, heading):
    findings = check(example(rule, heading), Config().for_pulumi()).findings
    return [it for it in findings if it.rule == rule.id]


@each_rule
def test_a_rule_has_a_one_line_summary_and_the_fixed_headings(rule):
    assert re.fullmatch(r"[^\n]+\.", rule.summary)
    assert re.findall(r"(?m)^## (.*)", rule.page) == HEADINGS


@each_rule
def test_the_bad_example_is_reported_with_a_fix(rule):
    findings = findings_in_example(rule, "Bad example")
    assert findings
    assert all(finding.fix for finding in findings)


@each_rule
def test_the_good_example_is_not_reported(rule):
    assert findings_in_example(rule, "Good example") == []


def test_the_published_pages_are_current():
    folder = Path(__file__).parents[2] / "docs" / "rules"
    published = {path.name: path.read_text(encoding="utf-8") for path in folder.iterdir()}
    assert published == pages(), "run: python -m policies.pages docs/rules"
