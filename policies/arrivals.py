"""Checks objects as Pulumi registers them, so that a bad one is stopped before it is created."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from .checker import Checker
from .config import Config
from .findings import Finding
from .kube import UNKNOWN, FieldPath, Manifest, Resource
from .kube.fields import Fragment, as_fragment
from .kube.index import Query


class SourcedFinding(NamedTuple):
    """A finding, with the Pulumi resource that it should be reported on."""

    source: str
    """The id that `admit` was given for the finding's object. In Pulumi it is the URN."""
    finding: Finding


class Arrivals:
    """Collects the objects for one cluster, and checks each as it arrives.

    A new object is checked together with the earlier ones whose rules looked for something that it
    provides. So it does not matter which of a claim, its workload and their autoscaler comes last,
    and the work stays linear.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        self._manifests: dict[str, Manifest] = {}
        self._patches: dict[str, Manifest] = {}
        self._reported: defaultdict[tuple[str, str], list[FieldPath]] = defaultdict(list)
        self._checking = ""
        self._rebuild()

    def admit(
        self, source: str, manifest: Manifest, is_patch: bool = False
    ) -> list[SourcedFinding]:
        """Adds an object, and returns the new errors that no later object can resolve.

        They may be errors in this object, or errors that it causes in earlier ones.
        """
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
            each
            for each in self._check(dict.fromkeys(affected), more_to_come=True)
            if each.finding.blocks and not each.finding.from_absence
        )

    def conclude(self) -> list[SourcedFinding]:
        """Returns the warnings, the waived findings and the errors that needed the whole stack."""
        found = self._check(self._resources, more_to_come=False)
        errors = self._not_yet_reported(each for each in found if each.finding.blocks)
        return errors + [each for each in found if not each.finding.blocks]

    def _not_yet_reported(self, found: Iterable[SourcedFinding]) -> list[SourcedFinding]:
        """Drops the findings that were already reported.

        A finding's text and field can change as more objects arrive, so findings are only counted,
        for each object and rule.
        """
        grouped: defaultdict[tuple[str, str], list[SourcedFinding]] = defaultdict(list)
        for each in found:
            grouped[each.source, each.finding.rule].append(each)
        fresh = []
        for key, group in grouped.items():
            reported = self._reported[key]
            group.sort(key=lambda each: each.finding.path not in reported)
            fresh += (extra := group[len(reported) :])
            reported += [each.finding.path for each in extra]
        return fresh

    def _check(self, sources: Iterable[str], more_to_come: bool) -> list[SourcedFinding]:
        found = []
        for source in sources:
            self._checking = source
            findings = self._checker.findings_on(self._resources[source], more_to_come)
            found += [SourcedFinding(source, each) for each in findings if _is_relevant(each)]
        return found

    def _rebuild(self) -> None:
        self._checker = Checker(self._config)
        self._asked: defaultdict[Query, set[str]] = defaultdict(set)
        self._checker.index.on_query = lambda query: self._asked[query].add(self._checking)
        self._patched = {self._identity(patch) for patch in self._patches.values()}
        manifests = dict(self._manifests)
        sources = {self._identity(manifest): source for source, manifest in manifests.items()}
        for source, patch in self._patches.items():
            target = sources.setdefault(self._identity(patch), source)
            merged = merge(manifests.get(target), patch)
            # Without its target, a patch says nothing about the fields that it leaves out.
            manifests[target] = merged if target in self._manifests else as_fragment(merged)
        add = self._checker.index.add
        self._resources = {source: add(manifest) for source, manifest in manifests.items()}

    def _identity(self, manifest: Manifest) -> object:
        resource = Resource(manifest, self._config.default_namespace)
        is_named = resource.name and resource.namespace is not UNKNOWN
        return resource.identity if is_named else id(manifest)


def _is_relevant(finding: Finding) -> bool:
    """Returns false for a warning about a field that a patch to an outside object does not set."""
    if not isinstance(finding.object, Fragment) or finding.level == "error":
        return True
    value: Any = finding.object
    for key in finding.path:
        try:
            value = value[key]
        except (LookupError, TypeError):
            return False
    return True


def merge(base: Any, patch: Any) -> Any:
    """Applies a patch roughly as server-side apply does: by key, and in lists by entry."""
    if isinstance(base, dict) and isinstance(patch, dict):
        return {**base, **{key: merge(base.get(key), value) for key, value in patch.items()}}
    for key in "mountPath", "name":  # One volume can be mounted twice, so the path comes first.
        if _is_keyed_by(key, base) and _is_keyed_by(key, patch):
            merged = merge(*({entry[key]: entry for entry in each} for each in (base, patch)))
            return list(merged.values())
    return patch


def _is_keyed_by(key: str, value: Any) -> bool:
    if not isinstance(value, list) or not all(isinstance(entry, dict) for entry in value):
        return False
    names = [entry.get(key) for entry in value]
    return all(isinstance(name, str) for name in names) and len(set(names)) == len(names)
