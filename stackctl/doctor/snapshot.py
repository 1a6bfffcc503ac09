"""The rendered stack, and its cluster as first read. Checks read this, and never the client."""

import contextlib
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import Future
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, TypeVar

from agent_stack.policies import kube
from agent_stack.policies.kube import Manifest, ObjectName

from ..errors import Unreachable
from ..live.cluster import SECRET, Cluster, Executed, Kind, NotFound, Refused
from ..live.fixes import Fixes, note, steps
from ..live.redaction import redact, secret_values
from ..live.resolution import resolve
from ..live.workloads import WORKLOADS
from ..project.rendering import Rendering
from ..project.state import State

EVENT = Kind("v1", "Event")
NAMESPACE = Kind("v1", "Namespace", namespaced=False)
ENDPOINT_SLICE = Kind("discovery.k8s.io/v1", "EndpointSlice")
_LOG_LINES = 100
_LOG_BYTES = 500_000
_EXEC_SECONDS = 4
Answer = TypeVar("Answer")


class Inconclusive(Exception):
    """There is no evidence either way, so the check claims nothing, not even `ok`."""


class Snapshot:
    """All that a check can see. It only reads, and sends each request once, from any thread.

    A method raises the cluster's refusal, which the diagnosis turns into a warning.
    """

    def __init__(self, rendering: Rendering, cluster: Cluster, state: State | None) -> None:
        self.resolution = resolve(rendering, cluster, state)
        self.rendering, self.state = self.resolution.rendering, state
        self.fixes = Fixes(self.rendering)
        self.stack_label = f"Stack {rendering.stack_file.name}"
        self.now = datetime.now(UTC)
        self._cluster = cluster
        self._answers: dict[Hashable, Future[Any]] = {}

    def objects(self, *kinds: str) -> list[Manifest]:
        """Returns the rendered objects of these kinds, or of every kind if none is given."""
        return [it for it in self.rendering.objects if it["kind"] in kinds or not kinds]

    def rendered(self, *kinds: str) -> Iterator[tuple[str, Manifest]]:
        """Yields the same as `objects`, each after its label, as a check's subjects."""
        return ((kube.describe(it), it) for it in self.objects(*kinds))

    def find_rendered(self, name: ObjectName) -> Manifest | None:
        return next((it for it in self.objects(name.kind) if ObjectName.of(it) == name), None)

    def all(self, kind: Kind, namespace: str | None = None) -> list[Manifest]:
        """Returns the live objects of a kind, which are none if the kind is not served."""
        with contextlib.suppress(NotFound):
            return self._list(kind, namespace)
        return []

    def is_served(self, obj: Manifest) -> bool:
        """Returns whether the cluster serves the object's kind in that API version."""
        with contextlib.suppress(NotFound):
            self._list(Kind.of(obj), kube.namespace_of(obj))
            return True
        return False

    def require_served(self, obj: Manifest) -> None:
        """Ends the check if the object's API is not served, which `prerequisites` reports."""
        if not self.is_served(obj):
            raise Inconclusive

    def has_secret(self, name: str, namespace: str) -> bool:
        """Asks for just this Secret, since listing its namespace needs a wider permission."""
        key = ("get", namespace, name)
        return bool(self._once(key, lambda: self._cluster.get(SECRET, name, namespace)))

    def log(self, pod: Manifest, container: str, **options: Any) -> str:
        """Returns the end of a container's log. `options` are those of `Cluster.log`."""
        options |= {"tailLines": _LOG_LINES, "limitBytes": _LOG_BYTES}
        key = ("log", kube.describe(pod), container, *options.items())
        text = self._from_kubelet(key, lambda: self._cluster.log(pod, container, **options))
        # A line that the limit cut short may end in half a secret, which would not be recognised.
        return text.rpartition("\n")[0] if len(text.encode()) >= _LOG_BYTES else text

    def execute(self, pod: Manifest, container: str, command: tuple[str, ...]) -> Executed:
        """Runs a command in a container. The command must change nothing."""
        return self._from_kubelet(
            ("exec", kube.describe(pod), container, command),
            lambda: self._cluster.execute(pod, container, command, timeout=_EXEC_SECONDS),
        )

    def make_namespace(self, name: str) -> str:
        """Returns the fix that creates a namespace, which is empty if none is needed here."""
        if self.get(NAMESPACE, name):
            return ""
        if own := self.find_rendered(ObjectName("Namespace", None, name)):
            why = note("Let Pulumi make the namespace: a deploy refuses one that is made by hand.")
            return steps(why, self.fixes.deploy_only(own))
        # If the stack uses the namespace without creating it, an earlier finding has the fix.
        is_used = name in map(kube.namespace_of, self.objects())
        return "" if is_used else self.fixes.kubectl("create", "namespace", name)

    def get(self, kind: Kind, name: str, namespace: str | None = None) -> Manifest | None:
        return next((it for it in self.all(kind, namespace) if kube.name_of(it) == name), None)

    def live(self, obj: Manifest) -> Manifest | None:
        return self.get(Kind.of(obj), kube.name_of(obj), kube.namespace_of(obj))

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
            listed = self.all(EVENT, kube.namespace_of(obj) or "default")
        except Refused:
            return []
        # A kubelet gives its node's name as the uid.
        identities = {
            (obj["kind"], kube.metadata_of(obj).get("uid", "")),
            ("Node", kube.name_of(obj)),
        }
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
        return f'"{redact(text, self._secret_values)}"'

    def quote_log(self, line: str, namespace: str) -> str:
        """Quotes a line of a log, but only if the namespace's Secrets can be read to hide them."""
        try:
            self.all(SECRET, namespace)
        except Refused:
            return "(left out, as it cannot be compared with the Secrets' values)"
        return self.quote(line)

    @cached_property
    def _secret_values(self) -> set[str]:
        """The values of the Secrets that can be read, wherever the stack uses or makes one."""
        values: set[str] = set()
        users = self.objects(*WORKLOADS, "Secret", "ExternalSecret")
        for namespace in set(map(kube.namespace_of, users)) - {""}:
            with contextlib.suppress(Refused):
                values |= secret_values(self.all(SECRET, namespace))
        return values

    def _list(self, kind: Kind, namespace: str | None) -> list[Manifest]:
        place = kind, namespace if namespace and kind.namespaced else None
        return self._once(place, lambda: self._cluster.list(*place))

    def _from_kubelet(self, key: Hashable, send: Callable[[], Answer]) -> Answer:
        try:
            return self._once(key, send)
        except Unreachable:
            raise Refused("no answer", None) from None  # The API server waits on a dead node.

    def _once(self, key: Hashable, send: Callable[[], Answer]) -> Answer:
        """Sends the request, unless a thread already has. Every caller gets the same outcome."""
        own: Future[Answer] = Future()
        answer: Future[Answer] = self._answers.setdefault(key, own)
        if answer is own:
            try:
                own.set_result(send())
            except Exception as error:
                own.set_exception(error)
        return answer.result()


def moment(text: str | None) -> datetime:
    """Parses a Kubernetes timestamp. A missing one is earlier than any other."""
    return datetime.fromisoformat(text) if text else datetime.min.replace(tzinfo=UTC)


def time_of(event: Manifest) -> datetime:
    return moment(
        event.get("lastTimestamp")
        or (event.get("series") or {}).get("lastObservedTime")
        or event.get("eventTime")
    )
