"""Judges objects as they arrive one by one, so that a bad one is stopped before it is created."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from .checker import Checker
from .config import Config
from .findings import Finding
from .kube.fields import UNKNOWN, FieldPath, Fragment, Manifest, as_fragment
from .kube.index import Query
from .kube.resources import Resource


class Verdict(NamedTuple):
    source: str
    """The id, a URN in Pulumi, under which the finding's object was admitted."""
    finding: Finding


class Arrivals:
    """The objects bound for one cluster.

    An arrival is judged together with the earlier objects whose rules looked for something that it
    provides. So it does not matter which of a claim, its workload and their autoscaler comes last,
    and the work stays linear.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        self._manifests: dict[str, Manifest] = {}
        self._patches: dict[str, Manifest] = {}
        self._reported: defaultdict[tuple[str, str], list[FieldPath]] = defaultdict(list)
        self._judging = ""
        self._rebuild()

    def admit(self, source: str, manifest: Manifest, is_patch: bool = False) -> list[Verdict]:
        """The errors that this object has, or causes in earlier ones, and no later one can undo."""
        store = self._patches if is_patch else self._manifests
        changes_earlier = is_patch or source in store or self._identity(manifest) in self._patched
        store[source] = manifest
        if changes_earlier:
            self._rebuild()
            affected = list(self._resources)
        else:
            resource = self._resources[source] = self._checker.index.add(manifest)
            queries = self._checker.index.queries_answered_by(resource)
            affected = [*sorted({each for query in queries for each in self._asked[query]}), source]
        return self._not_yet_reported(
            verdict
            for verdict in self._judge(dict.fromkeys(affected), more_to_come=True)
            if blocks(verdict.finding) and not verdict.finding.from_absence
        )

    def conclude(self) -> list[Verdict]:
        """Everything else, now that all have arrived: warnings, waivers and errors of absence."""
        verdicts = self._judge(self._resources, more_to_come=False)
        errors = self._not_yet_reported(each for each in verdicts if blocks(each.finding))
        return errors + [each for each in verdicts if not blocks(each.finding)]

    def _not_yet_reported(self, verdicts: Iterable[Verdict]) -> list[Verdict]:
        """A finding's text and field can change as more objects arrive, so only count them."""
        grouped: defaultdict[tuple[str, str], list[Verdict]] = defaultdict(list)
        for verdict in verdicts:
            grouped[verdict.source, verdict.finding.rule].append(verdict)
        fresh = []
        for key, group in grouped.items():
            reported = self._reported[key]
            group.sort(key=lambda each: each.finding.path not in reported)
            fresh += (extra := group[len(reported) :])
            reported += [each.finding.path for each in extra]
        return fresh

    def _judge(self, sources: Iterable[str], more_to_come: bool) -> list[Verdict]:
        verdicts = []
        for source in sources:
            self._judging = source
            findings = self._checker.judge(self._resources[source], more_to_come)
            verdicts += [Verdict(source, each) for each in findings if _is_relevant(each)]
        return verdicts

    def _rebuild(self) -> None:
        self._checker = Checker(self._config)
        self._asked: defaultdict[Query, set[str]] = defaultdict(set)
        self._checker.index.on_query = lambda query: self._asked[query].add(self._judging)
        self._patched = {self._identity(patch) for patch in self._patches.values()}
        manifests = dict(self._manifests)
        sources = {self._identity(manifest): source for source, manifest in manifests.items()}
        for source, patch in self._patches.items():
            target = sources.setdefault(self._identity(patch), source)
            merged = _merge(manifests.get(target), patch)
            # Without its target, a patch says nothing about the fields that it leaves out.
            manifests[target] = merged if target in self._manifests else as_fragment(merged)
        add = self._checker.index.add
        self._resources = {source: add(manifest) for source, manifest in manifests.items()}

    def _identity(self, manifest: Manifest) -> object:
        resource = Resource(manifest, self._config.default_namespace)
        if not resource.name or resource.namespace is UNKNOWN:
            return id(manifest)
        return resource.qualified_kind, resource.namespace, resource.name


def blocks(finding: Finding) -> bool:
    return finding.level == "error" and finding.reason is None


def _is_relevant(finding: Finding) -> bool:
    """A patch to an object from elsewhere is not warned about fields that it does not touch."""
    if not isinstance(finding.object, Fragment) or finding.level == "error":
        return True
    value: Any = finding.object
    for key in finding.path:
        try:
            value = value[key]
        except (LookupError, TypeError):
            return False
    return True


def _merge(base: Any, patch: Any) -> Any:
    """Server-side apply, near enough: mappings merge, and so do lists of named entries."""
    if isinstance(base, dict) and isinstance(patch, dict):
        return {**base, **{key: _merge(base.get(key), value) for key, value in patch.items()}}
    if _is_named_list(base) and _is_named_list(patch):
        merged = _merge(*({entry["name"]: entry for entry in each} for each in (base, patch)))
        return list(merged.values())
    return patch


def _is_named_list(value: Any) -> bool:
    if not isinstance(value, list) or not all(isinstance(entry, dict) for entry in value):
        return False
    names = [entry.get("name") for entry in value]
    return all(isinstance(name, str) for name in names) and len(set(names)) == len(names)
