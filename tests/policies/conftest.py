import pytest

from agent_stack.policies import checker
from agent_stack.policies.rules import RULES


@pytest.fixture
def headline_rules_only(monkeypatch):
    """For tests that count every finding on objects too small to satisfy the other rules."""
    headline = ("rwo-rolling-update", "s6-shared-pid-namespace")
    kept = {name: rule for name, rule in RULES.items() if rule.is_review or name in headline}
    monkeypatch.setattr(checker, "RULES", kept)
