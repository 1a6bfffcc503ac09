"""Runs the rules on objects, then applies levels and waivers."""

from collections.abc import Iterable
from typing import cast

from .config import Config
from .findings import Finding, Level, Problem, Report
from .kube import Index, Manifest, Resource
from .rule import Outcome, Rule
from .rules import RULES
from .waivers import waivers

_NEVER_WAIVED = "invalid-waiver"


def check(objects: Iterable[Manifest], config: Config | None = None) -> Report:
    """Runs the rules on these objects. Findings are ordered by object, and then by rule id."""
    checker = Checker(config or Config())
    resources = [checker.index.add(manifest) for manifest in objects]
    return as_report([finding for each in resources for finding in checker.findings_on(each)])


def as_report(found: list[Finding]) -> Report:
    """Returns a report with the waived findings kept apart from the others."""
    return Report(
        findings=[finding for finding in found if finding.reason is None],
        waived=[finding for finding in found if finding.reason is not None],
    )


class Checker:
    """Holds the enabled rules and the index of objects that they look things up in."""

    def __init__(self, config: Config) -> None:
        self.index = Index(config)
        self._levels = config.levels
        self._disabled = {rule_id for rule_id, level in config.levels.items() if level == "off"}
        if not config.is_for_pulumi:
            self._disabled |= {rule.id for rule in RULES.values() if rule.needs_pulumi}
        enabled = [rule for rule in RULES.values() if rule.id not in self._disabled]
        self._rules = [rule for rule in enabled if not rule.is_review]
        self._reviews = [rule for rule in enabled if rule.is_review]
        self._rules_by_kind: dict[str, list[Rule]] = {}

    def findings_on(self, resource: Resource, more_to_come: bool = False) -> list[Finding]:
        """Returns every finding on one object, including the waived ones.

        If `more_to_come`, it leaves out the rules that need to see the whole stack.
        """
        if self.index.is_copy(resource):
            return []
        outcome = Outcome(RULES, self._disabled, set(), {})
        findings = []
        for rule in self._rules_for(resource.qualified_kind):
            if more_to_come and rule.needs_whole_stack:
                continue
            try:
                for problem in rule.function(resource, self.index):
                    outcome.fired.add(rule.id)
                    findings.append(self._finding(rule, resource, problem))
            except Exception as error:  # `unreadable-object` reports it. Other rules still run.
                outcome.stopped[rule.id] = error
        for rule in self._reviews:
            for problem in rule.function(resource, outcome):
                outcome.fired.add(rule.id)
                findings.append(self._finding(rule, resource, problem))
        return findings

    def _rules_for(self, kind: str) -> list[Rule]:
        if kind not in self._rules_by_kind:
            self._rules_by_kind[kind] = [r for r in self._rules if not r.kinds or kind in r.kinds]
        return self._rules_by_kind[kind]

    def _finding(self, rule: Rule, resource: Resource, problem: Problem) -> Finding:
        at = problem.at
        reason = None if rule.id == _NEVER_WAIVED else waivers(resource).get(rule.id)
        return Finding(
            rule=rule.id,
            level=cast(Level, self._levels.get(rule.id, problem.level)),
            kind=resource.kind,
            namespace=resource.stated_namespace,
            name=resource.name,
            message=f"{resource.label} {problem.message}",
            fix=problem.fix,
            object=resource.manifest,
            path=at.path if at is not None and at.manifest is resource.manifest else (),
            reason=reason or None,
            from_absence=problem.from_absence or rule.needs_whole_stack,
        )
