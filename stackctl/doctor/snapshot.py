"""What a cluster answered, beside the render. Checks read this, and never the cluster."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, TypeVar, cast

from agent_stack.policies.kube.fields import Manifest
from agent_stack.policies.kube.objects import describe

from ..live.cluster import SECRET, Forbidden, Kind, NotFound, Refused
from ..live.fixes import Fixes, note, steps
from ..live.redaction import redact, secret_values
from ..project.rendering import Rendering
from ..project.state import State
from .findings import named
from .questions import Listing, Question

EVENT = Kind("v1", "Event")
NODE = Kind("v1", "Node", namespaced=False)
NAMESPACE = Kind("v1", "Namespace", namespaced=False)
ENDPOINT_SLICE = Kind("discovery.k8s.io/v1", "EndpointSlice")
STORAGE_CLASS = Kind("storage.k8s.io/v1", "StorageClass", namespaced=False)
Answer = TypeVar("Answer")


class NeedsAnswer(Exception):
    """The check runs again once the cluster has answered."""

    def __init__(self, question: Question[Any]) -> None:
        self.question = question


class Inconclusive(Exception):
    """There is no evidence either way, so the check claims nothing, not even `ok`."""


@dataclass(frozen=True)
class Snapshot:
    rendering: Rendering
    answers: dict[Question[Any], Any] = field(default_factory=dict)
    now: datetime = field(default_factory=lambda: datetime.now(UTC))
    state: State | None = None
    """Pulumi's state, if it was read."""

    @property
    def stack_label(self) -> str:
        return f"Stack {self.rendering.stack_file.name}"

    @property
    def fixes(self) -> Fixes:
        return Fixes(self.rendering)

    def rendered(self, *kinds: str) -> Iterator[tuple[str, Manifest]]:
        """With their labels, as a check's subjects. All of them, if no kind is given."""
        return (
            (describe(it), it) for it in self.rendering.objects if it["kind"] in kinds or not kinds
        )

    def ask(self, question: Question[Answer]) -> Answer:
        """Raises the cluster's refusal, which ends the check with a warning."""
        if question not in self.answers:
            raise NeedsAnswer(question)
        if isinstance(answer := self.answers[question], Refused):
            raise answer
        return cast(Answer, answer)

    def ask_kubelet(self, question: Question[Answer]) -> Answer:
        """A kubelet that does not answer says nothing about the stack."""
        try:
            return self.ask(question)
        except Forbidden:
            raise
        except Refused:
            raise Inconclusive from None

    def all(self, kind: Kind, namespace: str | None = None) -> list[Manifest]:
        """A kind that is not served has no objects."""
        with contextlib.suppress(NotFound):
            return self.ask(Listing(kind, namespace if kind.namespaced else None))
        return []

    def require_served(self, obj: Manifest) -> None:
        """For checks that leave a missing API to the one that reports it."""
        try:
            self.ask(Listing(Kind.of(obj), obj["metadata"].get("namespace")))
        except NotFound:
            raise Inconclusive from None

    def make_namespace(self, name: str) -> str:
        """The fix that must come before anything is put in a namespace. Empty if there is none."""
        if self.get(NAMESPACE, name):
            return ""
        if own := dict(self.rendered("Namespace")).get(named("Namespace", name)):
            why = note("Let Pulumi make the namespace: a deploy refuses one that is made by hand.")
            return steps(why, self.fixes.deploy_only(own))
        # A namespace that the stack only borrows has a finding of its own, which comes earlier.
        is_borrowed = any(it["metadata"].get("namespace") == name for _, it in self.rendered())
        return "" if is_borrowed else self.fixes.kubectl("create", "namespace", name)

    def get(self, kind: Kind, name: str, namespace: str | None = None) -> Manifest | None:
        return next(
            (it for it in self.all(kind, namespace) if it["metadata"]["name"] == name), None
        )

    def live(self, obj: Manifest) -> Manifest | None:
        return self.get(Kind.of(obj), obj["metadata"]["name"], obj["metadata"].get("namespace"))

    def deployed(self, obj: Manifest) -> Manifest:
        """For checks that leave a missing object to `not-deployed`."""
        if not (live := self.live(obj)):
            raise Inconclusive
        return live

    def events(self, obj: Manifest, *reasons: str) -> list[Manifest]:
        """Newest first. They only add evidence, so a check goes on if they cannot be read."""
        metadata = obj["metadata"]
        try:
            listed = self.all(EVENT, metadata.get("namespace", "default"))
        except Refused:
            return []
        # A kubelet gives its node's name as the uid.
        identities = {(obj["kind"], metadata["uid"]), ("Node", metadata["name"])}
        about = [
            event
            for event in listed
            if (event["involvedObject"].get("kind"), event["involvedObject"].get("uid"))
            in identities
            and (event.get("reason") in reasons if reasons else event.get("type") == "Warning")
        ]
        return sorted(about, key=time_of, reverse=True)

    def last_warning(self, obj: Manifest, *reasons: str) -> str:
        """Quoted, or empty."""
        return next((self.quote(it.get("message", "")) for it in self.events(obj, *reasons)), "")

    def quote(self, text: str) -> str:
        """The only way for the cluster's free text into a finding."""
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
        try:
            self.all(SECRET, namespace)
        except Refused:
            return "(left out, as it cannot be compared with the Secrets' values)"
        return self.quote(line)


def moment(text: str | None) -> datetime:
    return datetime.fromisoformat(text) if text else datetime.min.replace(tzinfo=UTC)


def time_of(event: Manifest) -> datetime:
    return moment(
        event.get("lastTimestamp")
        or (event.get("series") or {}).get("lastObservedTime")
        or event.get("eventTime")
    )
