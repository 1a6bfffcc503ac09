"""The rules as a CrossGuard pack.

A policy has one level and runs either per resource or on the stack, so a rule becomes three:

- `<id>` stops a resource before it is created, even in `up --skip-preview`.
- `<id>-stack` reports errors that only the whole stack can show.
- `<id>-warning` is advisory: warnings and waived findings.

All judge the inputs remembered from the first. The outputs that stack policies are handed can
still hold a field that the program has just removed, which would block a fix.
"""

from collections.abc import Callable
from pathlib import Path

from pulumi_policy import (
    EnforcementLevel,
    Policy,
    PolicyPack,
    ReportViolation,
    ResourceValidationArgs,
    ResourceValidationPolicy,
    StackValidationArgs,
    StackValidationPolicy,
)

from .arrivals import Arrivals, Verdict, blocks
from .config import Config, ConfigError, find_config, load_config
from .findings import Finding
from .rules import RULES
from .sdk_internals import SkippingPolicies, plain, plain_item

PACK_NAME = "agent-stack"

Pending = dict[str, list[Verdict]]


def serve(pack_folder: Path) -> None:
    """Answer the engine until it is done. The config is looked for from the pack's parent up."""
    policies: list[Policy]
    try:
        path = find_config(pack_folder.resolve().parent)
        policies = Policies(load_config(path) if path else Config())
    except ConfigError as error:
        policies = [_refusal(error)]
    PolicyPack(PACK_NAME, policies, EnforcementLevel.MANDATORY)


def _refusal(error: ConfigError) -> Policy:
    """Exiting would only tell the user that the pack did not start."""
    messages = [str(error)]

    def validate(args: ResourceValidationArgs, report: ReportViolation) -> None:
        while messages:
            report(messages.pop(), None)

    return ResourceValidationPolicy("invalid-config", "The policy config is wrong.", validate)


class Policies(SkippingPolicies[list[Verdict]]):
    """The pack's policies, three for each rule."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self._config = config.for_pulumi()
        self._clusters: dict[str, Arrivals] = {}
        for rule in RULES.values():
            self.append(self._resource_policy(rule.id, rule.summary))
            self.append(self._stack_policy(f"{rule.id}-stack", rule.summary, None))
            advisory = EnforcementLevel.ADVISORY
            self.append(self._stack_policy(f"{rule.id}-warning", rule.summary, advisory))

    def _resource_policy(self, name: str, summary: str) -> Policy:
        def validate(args: ResourceValidationArgs, report: ReportViolation) -> None:
            pending = self.evaluate_once(args.urn, lambda: self._admit(args))
            for source, finding in pending.get(name, ()):
                cause = "" if source == args.urn else "With this resource, "
                report(cause + _describe(finding), None)

        return ResourceValidationPolicy(name, summary, validate)

    def _stack_policy(self, name: str, summary: str, level: EnforcementLevel | None) -> Policy:
        def validate(args: StackValidationArgs, report: ReportViolation) -> None:
            for source, finding in self.evaluate_once("stack", self._conclude).get(name, ()):
                report(_describe(finding), source)

        return StackValidationPolicy(name, summary, validate, level)

    def _admit(self, args: ResourceValidationArgs) -> Pending:
        if not args.resource_type.startswith("kubernetes:"):
            return {}
        manifest = plain(args.props)
        if "kind" not in manifest:  # a chart or a group, whose objects arrive on their own
            return {}
        cluster = _cluster(args)
        if cluster not in self._clusters:
            self._clusters[cluster] = Arrivals(self._config)
        is_patch = args.resource_type.endswith(f":{manifest['kind']}Patch")
        verdicts = self._clusters[cluster].admit(args.urn, manifest, is_patch)
        return _by_policy(verdicts, lambda finding: finding.rule)

    def _conclude(self) -> Pending:
        verdicts = [each for cluster in self._clusters.values() for each in cluster.conclude()]
        return _by_policy(verdicts, lambda it: f"{it.rule}-{'stack' if blocks(it) else 'warning'}")


def _by_policy(verdicts: list[Verdict], name: Callable[[Finding], str]) -> Pending:
    pending: Pending = {}
    for verdict in verdicts:
        pending.setdefault(name(verdict.finding), []).append(verdict)
    return pending


def _cluster(args: ResourceValidationArgs) -> str:
    """Two providers with the same address are one cluster; names may repeat across clusters."""
    props = args.provider.props if args.provider else {}
    return repr([plain_item(props, key) for key in ("kubeconfig", "context", "cluster")])


def _describe(finding: Finding) -> str:
    if finding.reason is not None:
        return f"Waived: {finding.reason}\n{finding.message}"
    return f"{finding.message}\nFix: {finding.fix}"
