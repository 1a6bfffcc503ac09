"""What a check is and what it finds, and how findings are reduced to their root causes."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum, auto
from functools import partial
from typing import TYPE_CHECKING, Generic, Literal, NamedTuple, TypeVar

from ..live.fixes import steps

if TYPE_CHECKING:
    from .snapshot import Snapshot

Status = Literal["failed", "warning", "ok"]
WORST_FIRST: tuple[Status, ...] = ("failed", "warning", "ok")
SymptomKind = Literal[
    "absent", "unusable", "unstarted", "unready", "without database", "full", "stale", "edited"
]
"""`unstarted` is for a workload with no started pod, and `unready` for a started container."""
Subject = TypeVar("Subject")


class Symptom(NamedTuple):
    """A visible result of one fault, which another check would report as a separate fault."""

    kind: SymptomKind
    object: str
    field: str = ""
    """The field of an `edited` object, or the Secret that is newer than a `stale` workload."""


class Stage(IntEnum):
    """The order in which fixes must be applied. A fix may rely on those of earlier stages."""

    STATE = auto()
    """Repairs Pulumi's state, which every deploy starts from."""
    CLUSTER = auto()
    """Adds what the cluster must offer, such as an API or a namespace."""
    RESTORE = auto()
    """Finishes a restore, since a deploy would start the application on half of its data."""
    SECRETS = auto()
    """Provides the Secrets that a new pod waits for."""
    EDITS = auto()
    """Undoes manual edits, with which a plain deploy would conflict."""
    REPAIR = auto()
    DEPLOY = auto()


@dataclass(frozen=True)
class Finding:
    """The result of one check for one object. `id` is the check's, and `object` is a label."""

    id: str
    object: str
    status: Status
    cause: str
    fix: str = ""
    """Lines to paste into a shell. Steps that a person must take are comments."""
    explains: Collection[Symptom] = ()
    """The symptoms that this fault causes."""
    follows: Collection[Symptom] = ()
    """If another finding explains any of these symptoms, this one is folded into it."""
    stage: Stage = Stage.REPAIR


def fault(
    status: Status,
    cause: str,
    *fix: str,
    about: str = "",
    check: str = "",
    explains: Collection[Symptom] = (),
    follows: Collection[Symptom] = (),
    stage: Stage = Stage.REPAIR,
) -> Finding:
    """Returns a finding for a check to yield, with a fix made of these lines.

    The diagnosis fills in the subject's label and the check's id, unless `about` or `check` is set.
    """
    return Finding(check, about, status, cause, steps(*fix), explains, follows, stage)


failed, warning = partial(fault, "failed"), partial(fault, "warning")


@dataclass(frozen=True)
class Check(Generic[Subject]):
    """One of the doctor's checks: `examine` is called for each subject, and yields its faults."""

    id: str
    subjects: Callable[["Snapshot"], Iterable[tuple[str, Subject]]]
    """Gives a label and a subject for each thing to examine. They come from the render."""
    examine: Callable[[Subject, "Snapshot"], Iterable[Finding]]
    healthy: str
    """The sentence to report for a subject in which `examine` finds no fault."""


def fold(findings: Iterable[Finding]) -> list[Finding]:
    """Returns the root causes in the order to fix them.

    A finding that another explains is listed under that one, which takes the worse of their levels.
    """
    distinct = list({(it.id, it.object, it.cause): it for it in findings}.values())
    results = {id(it): _results_of(it, distinct) for it in distinct}
    # Two findings that explain each other both stay, so a mistake in a check hides nothing.
    folded = {
        id(result)
        for cause in distinct
        for result in results[id(cause)]
        if cause not in results[id(result)]
    }
    roots = [_with_results(it, results[id(it)]) for it in distinct if id(it) not in folded]
    return _in_fixing_order(roots)


def _in_fixing_order(findings: Sequence[Finding]) -> list[Finding]:
    """Sorts by severity and then by stage, except that a deploy follows every fix it needs."""
    deploys = (it.stage for it in findings if it.status == "failed" and "pulumi up" in it.fix)
    last_deploy = max(deploys, default=min(Stage))

    def place(finding: Finding) -> tuple[int, Stage, int]:
        severity = WORST_FIRST.index(finding.status)
        is_needed = finding.status == "warning" and finding.stage < last_deploy
        return 0 if is_needed else severity, finding.stage, severity

    return sorted(findings, key=place)


def _results_of(cause: Finding, findings: Sequence[Finding]) -> list[Finding]:
    """Returns the findings that follow from the cause, directly or through one another."""
    reached = [cause]
    for each in reached:
        if symptoms := set(each.explains):
            reached += [it for it in findings if symptoms & set(it.follows) and it not in reached]
    return reached[1:]


def _with_results(cause: Finding, results: Sequence[Finding]) -> Finding:
    own = (cause.object, cause.object.partition(",")[0])
    others = list(dict.fromkeys(it.object for it in results if it.object not in own))
    also = f" This accounts for the trouble with {', '.join(others)}." if others else ""
    status = min((it.status for it in (cause, *results)), key=WORST_FIRST.index)
    return replace(cause, status=status, cause=cause.cause + also)
