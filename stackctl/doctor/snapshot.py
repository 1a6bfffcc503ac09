"""The rendered stack and the cluster's answers so far. Checks read this, never the cluster."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, TypeVar, cast

from agent_stack.policies.kube.fields import Manifest
from agent_stack.policies.kube.objects import (
    ObjectName,
    describe,
    metadata_of,
    name_of,
    namespace_of,
)

from ..live.cluster import SECRET, Forbidden, Kind, NotFound, Refused
from ..live.fixes import Fixes, note, steps
from ..live.redaction import redact, secret_values
from ..project.rendering import Rendering
from ..project.state import State
from .questions import Listing, Question

EVENT = Kind("v1", "Event")
NODE = Kind("v1", "Node", namespaced=False)
NAMESPACE = Kind("v1", "Namespace", namespaced=False)
ENDPOINT_SLICE = Kind("discovery.k8s.io/v1", "EndpointSlice")
STORAGE_CLASS = Kind("storage.k8s.io/v1", "StorageClass", namespaced=False)
Answer = TypeVar("Answer")


class NeedsAnswer(Exception):
    """A check asked something new. It is run again once the cluster has answered."""

    def __init__(self, question: Question[Any]) -> None:
        self.question = question


class Inconclusive(Exception):
    """There is no evidence either way, so the check claims nothing, not even `ok`."""


@dataclass(frozen=True)
class Snapshot:
    """All that a check can see. Its methods raise `NeedsAnswer` for what has not been read yet."""

    rendering: Rendering
    answers: dict[Question[Any], Any] = field(default_factory=dict)
    now: datetime = field(default_factory=lambda: datetime.now(UTC))
    state: State | None = None
    """Pulumi's state, if it was read."""
    as_declared: Callable[[Manifest], Manifest] = field(default=lambda obj: obj)
    """Gives a rendered object without the values that were filled in from the cluster."""

    @property
    def stack_label(self) -> str:
        return f"Stack {self.rendering.stack_file.name}"

    @property
    def fixes(self) -> Fixes:
        return Fixes(self.rendering)

    def objects(self, *kinds: str) -> list[Manifest]:
        """Returns the rendered objects of these kinds, or of every kind if none is given."""
        return [it for it in self.rendering.objects if it["kind"] in kinds or not kinds]

    def rendered(self, *kinds: str) -> Iterator[tuple[str, Manifest]]:
        """Yields the same as `objects`, each after its label, as a check's subjects."""
        return ((describe(it), it) for it in self.objects(*kinds))

    def find_rendered(self, name: ObjectName) -> Manifest | None:
        return next((it for it in self.objects(name.kind) if ObjectName.of(it) == name), None)

    def ask(self, question: Question[Answer]) -> Answer:
        """Returns the answer, or raises the cluster's refusal, which gives a warning."""
        if question not in self.answers:
            raise NeedsAnswer(question)
        if isinstance(answer := self.answers[question], Refused):
            raise answer
        return cast(Answer, answer)

    def ask_kubelet(self, question: Question[Answer]) -> Answer:
        """Asks for a log or an exec. If the kubelet does not answer, the check claims nothing."""
        try:
            return self.ask(question)
        except Forbidden:
            raise
        except Refused:
            raise Inconclusive from None

    def all(self, kind: Kind, namespace: str | None = None) -> list[Manifest]:
        """Returns the live objects of a kind, which are none if the kind is not served."""
        with contextlib.suppress(NotFound):
            return self.ask(Listing(kind, namespace if kind.namespaced else None))
        return []

    def require_served(self, obj: Manifest) -> None:
        """Ends the check if the object's API is not served, which `prerequisites` reports."""
        try:
            self.ask(Listing.of(obj))
        except NotFound:
            raise Inconclusive from None

    def make_namespace(self, name: str) -> str:
        """Returns the fix that creates a namespace, which is empty if none is needed here."""
        if self.get(NAMESPACE, name):
            return ""
        if own := self.find_rendered(ObjectName("Namespace", None, name)):
            why = note("Let Pulumi make the namespace: a deploy refuses one that is made by hand.")
            return steps(why, self.fixes.deploy_only(own))
        # If the stack uses the namespace without creating it, an earlier finding has the fix.
        is_used = name in map(namespace_of, self.objects())
        return "" if is_used else self.fixes.kubectl("create", "namespace", name)

    def get(self, kind: Kind, name: str, namespace: str | None = None) -> Manifest | None:
        return next((it for it in self.all(kind, namespace) if name_of(it) == name), None)

    def live(self, obj: Manifest) -> Manifest | None:
        return self.get(Kind.of(obj), name_of(obj), namespace_of(obj))

    def deployed(self, obj: Manifest) -> Manifest:
        """Returns the live object. A missing one ends the check, as `not-deployed` reports it."""
        if not (live := self.live(obj)):
            raise Inconclusive
        return live

    def events(self, obj: Manifest, *reasons: str) -> list[Manifest]:
        """Returns the object's events with these reasons, or else its warnings, newest first.

        Events only add evidence, so there are simply none if they cannot be read.
        """
        try:
            listed = self.all(EVENT, namespace_of(obj) or "default")
        except Refused:
            return []
        # A kubelet gives its node's name as the uid.
        identities = {(obj["kind"], metadata_of(obj)["uid"]), ("Node", name_of(obj))}
        about = [
            event
            for event in listed
            if (event["involvedObject"].get("kind"), event["involvedObject"].get("uid"))
            in identities
            and (event.get("reason") in reasons if reasons else event.get("type") == "Warning")
        ]
        return sorted(about, key=time_of, reverse=True)

    def last_warning(self, obj: Manifest, *reasons: str) -> str:
        """Returns the quoted message of the object's newest warning, or an empty string."""
        return next((self.quote(it.get("message", "")) for it in self.events(obj, *reasons)), "")

    def quote(self, text: str) -> str:
        """Returns text in quotes, with secrets hidden. All free text must pass through here."""
        secrets = [
            secret
            for question, answer in self.answers.items()
            if isinstance(question, Listing)
            and question.kind == SECRET
            and isinstance(answer, list)
            for secret in answer
        ]
        return f'"{redact(text, secret_values(secrets))}"'

    def quote_log(self, line: str, namespace: str) -> str:
        """Quotes a line of a log, but only if the namespace's Secrets can be read to hide them."""
        try:
            self.all(SECRET, namespace)
        except Refused:
            return "(left out, as it cannot be compared with the Secrets' values)"
        return self.quote(line)


def moment(text: str | None) -> datetime:
    """Parses a Kubernetes timestamp. A missing one is earlier than any other."""
    return datetime.fromisoformat(text) if text else datetime.min.replace(tzinfo=UTC)


def time_of(event: Manifest) -> datetime:
    return moment(
        event.get("lastTimestamp")
        or (event.get("series") or {}).get("lastObservedTime")
        or event.get("eventTime")
    )
