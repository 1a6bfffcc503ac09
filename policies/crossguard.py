"""Serves the rules as a CrossGuard policy pack.

A policy has one level and runs either per resource or on the stack, so a rule becomes three:

- `<id>` stops a resource before it is created, even in `up --skip-preview`.
- `<id>-stack` reports errors that only the whole stack can show.
- `<id>-warning` is advisory, and reports warnings and waived findings.

All three check the inputs that the first one saw. Pulumi hands stack policies the outputs, which
can still hold a field that the program has just removed, and checking those would block a fix.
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

from .arrivals import Arrivals, SourcedFinding
from .config import Config, ConfigError, find_config, load_config
from .findings import Finding
from .rules import RULES
from .sdk_internals import SkippingPolicies, plain, plain_item

PACK_NAME = "agent-stack"

Pending = dict[str, list[SourcedFinding]]


def serve(pack_folder: Path) -> None:
    """Answers the engine until it is done. It looks for the config from the pack's parent up."""
    policies: list[Policy]
    try:
        path = find_config(pack_folder.resolve().parent)
        policies = Policies(load_config(path) if path else Config())
    except ConfigError as error:
        policies = [_refusal(error)]
    PolicyPack(PACK_NAME, policies, EnforcementLevel.MANDATORY)


def _refusal(error: ConfigError) -> Policy:
    """Returns a policy that reports the error. Exiting would only say that the pack is broken."""
    messages = [str(error)]

    def validate(args: ResourceValidationArgs, report: ReportViolation) -> None:
        while messages:
            report(messages.pop(), None)

    return ResourceValidationPolicy("invalid-config", "The policy config is wrong.", validate)


class Policies(SkippingPolicies[list[SourcedFinding]]):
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
        if "kind" not in manifest:  # It is a chart or a group, whose objects arrive separately.
            return {}
        cluster = _cluster(args)
        if cluster not in self._clusters:
            self._clusters[cluster] = Arrivals(self._config)
        is_patch = args.resource_type.endswith(f":{manifest['kind']}Patch")
        found = self._clusters[cluster].admit(args.urn, manifest, is_patch)
        return _by_policy(found, lambda finding: finding.rule)

    def _conclude(self) -> Pending:
        found = [each for cluster in self._clusters.values() for each in cluster.conclude()]
        return _by_policy(found, lambda it: f"{it.rule}-{'stack' if it.blocks else 'warning'}")


def _by_policy(found: list[SourcedFinding], name: Callable[[Finding], str]) -> Pending:
    pending: Pending = {}
    for each in found:
        pending.setdefault(name(each.finding), []).append(each)
    return pending


def _cluster(args: ResourceValidationArgs) -> str:
    """Returns a key for the resource's cluster. Two providers with one address share a key."""
    props = args.provider.props if args.provider else {}
    return repr([plain_item(props, key) for key in ("kubeconfig", "context", "cluster")])


def _describe(finding: Finding) -> str:
    if finding.reason is not None:
        return f"Waived: {finding.reason}\n{finding.message}"
    return f"{finding.message}\nFix: {finding.fix}"
