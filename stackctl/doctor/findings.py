"""What a check finds, and how symptoms are folded into their causes."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum, auto
from typing import TYPE_CHECKING, Generic, Literal, NamedTuple, TypeVar

if TYPE_CHECKING:
    from .snapshot import Snapshot

Status = Literal["failed", "warning", "ok"]
WORST_FIRST: tuple[Status, ...] = ("failed", "warning", "ok")
What = Literal[
    "absent", "unusable", "unstarted", "unready", "without database", "full", "stale", "edited"
]
"""A workload's pod is `unstarted`, or one of its containers has started and is `unready`."""
Subject = TypeVar("Subject")


class Symptom(NamedTuple):
    """Something that one fault does, and that another check would take for a fault of its own."""

    what: What
    object: str
    field: str = ""


class Stage(IntEnum):
    """When a fix can work. It may rely on those of the stages before it."""

    STATE = auto()
    """Pulumi's state, which every deploy starts from."""
    CLUSTER = auto()
    """What the cluster must offer, such as an API or a namespace."""
    RESTORE = auto()
    """An unfinished restore, whose application a deploy would start on half of its data."""
    SECRETS = auto()
    """What a new pod waits for."""
    EDITS = auto()
    """Hand edits, with which a plain deploy would conflict."""
    REPAIR = auto()
    DEPLOY = auto()


@dataclass(frozen=True)
class Finding:
    id: str
    object: str
    status: Status
    cause: str
    fix: str = ""
    """Lines for a shell: commands, and comments for what takes a person."""
    explains: Collection[Symptom] = ()
    follows: Collection[Symptom] = ()
    """If another finding explains any of these, this one is its symptom."""
    stage: Stage = Stage.REPAIR


@dataclass(frozen=True)
class Check(Generic[Subject]):
    id: str
    subjects: Callable[["Snapshot"], Iterable[tuple[str, Subject]]]
    """Each with its label. They come from the render, so their number does not grow with pods."""
    examine: Callable[[Subject, "Snapshot"], Iterable[Finding]]
    healthy: str
    """What is known of a subject about which `examine` finds nothing."""


def named(kind: str, name: str, namespace: str | None = None) -> str:
    return f"{kind} {namespace}/{name}" if namespace else f"{kind} {name}"


def fold(findings: Iterable[Finding]) -> list[Finding]:
    """Leaves the root causes, each as grave as its worst symptom, in the order to fix them."""
    distinct = list({(it.id, it.object, it.cause): it for it in findings}.values())
    symptoms = {id(it): _symptoms(it, distinct) for it in distinct}
    # Two findings that explain each other both stay, so a mistake in a check hides nothing.
    folded = {
        id(symptom)
        for cause in distinct
        for symptom in symptoms[id(cause)]
        if cause not in symptoms[id(symptom)]
    }
    roots = [_with_symptoms(it, symptoms[id(it)]) for it in distinct if id(it) not in folded]
    return _in_working_order(roots)


def _in_working_order(findings: Sequence[Finding]) -> list[Finding]:
    """Worst first and then by stage, but no failure's deploy comes before a fix that it needs."""
    deploys = (it.stage for it in findings if it.status == "failed" and "pulumi up" in it.fix)
    last_deploy = max(deploys, default=min(Stage))

    def place(finding: Finding) -> tuple[int, Stage, int]:
        severity = WORST_FIRST.index(finding.status)
        is_needed = finding.status == "warning" and finding.stage < last_deploy
        return 0 if is_needed else severity, finding.stage, severity

    return sorted(findings, key=place)


def _symptoms(cause: Finding, findings: Sequence[Finding]) -> list[Finding]:
    reached = [cause]
    for each in reached:
        if effects := set(each.explains):
            reached += [it for it in findings if effects & set(it.follows) and it not in reached]
    return reached[1:]


def _with_symptoms(cause: Finding, symptoms: Sequence[Finding]) -> Finding:
    own = (cause.object, cause.object.partition(",")[0])
    others = list(dict.fromkeys(it.object for it in symptoms if it.object not in own))
    also = f" This accounts for the trouble with {', '.join(others)}." if others else ""
    status = min((it.status for it in (cause, *symptoms)), key=WORST_FIRST.index)
    return replace(cause, status=status, cause=cause.cause + also)
