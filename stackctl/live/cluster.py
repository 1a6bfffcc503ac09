"""A stack's cluster, always through the stack's own context. Objects are plain dictionaries."""

import contextlib
import functools
import shlex
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import httpx2
from httpx2.websockets import HTTPXWSException
from lightkube import ApiError, Client, KubeConfig
from lightkube.config.models import Cluster as Server
from lightkube.config.models import User
from lightkube.generic_resource import create_global_resource, create_namespaced_resource
from lightkube.types import CascadeType, PatchType

from agent_stack.policies.kube.fields import Manifest

from ..errors import BadInput, Failure

CONNECT_SECONDS = 3
REPLY_SECONDS = 8
Result = TypeVar("Result")
_REGISTRY_LOCK = threading.Lock()


class Unreachable(Failure):
    """The API server does not answer, or does not accept the credentials."""


class Refused(Failure):
    """The API server answered with an error."""

    def __init__(self, message: str, status: int | None) -> None:
        super().__init__(message)
        self.status = status


class Forbidden(Refused):
    """The user lacks a permission."""


class NotFound(Refused):
    """No such object or, from `list`, no such kind."""


class Kind(NamedTuple):
    api_version: str
    name: str
    namespaced: bool = True

    @classmethod
    def of(cls, obj: Manifest) -> "Kind":
        return cls(obj["apiVersion"], obj["kind"], "namespace" in obj["metadata"])

    @property
    def plural(self) -> str:
        singular = self.name.lower()
        if singular.endswith("s"):
            return singular if singular == "endpoints" else f"{singular}es"
        ends_in_consonant_y = singular.endswith("y") and singular[-2] not in "aeiou"
        return f"{singular[:-1]}ies" if ends_in_consonant_y else f"{singular}s"


POD = Kind("v1", "Pod")
SECRET = Kind("v1", "Secret")
SERVICE = Kind("v1", "Service")
CLAIM = Kind("v1", "PersistentVolumeClaim")
DEPLOYMENT = Kind("apps/v1", "Deployment")
STATEFUL_SET = Kind("apps/v1", "StatefulSet")


class Executed(NamedTuple):
    exit_status: int
    stdout: str
    stderr: str


class Cluster:
    def __init__(self, context: str) -> None:
        # The loader is slow to import, and offline commands import this module too.
        from .kubeconfig import ContextTransport, NoSuchContext

        try:
            transport = ContextTransport(context)
        except NoSuchContext as error:
            raise Unreachable(str(error)) from None
        self.context, self.server = context, transport.server
        self.requests = 0
        self._counting = threading.Lock()
        try:
            # lightkube gets only the address. TLS and credentials are the transport's.
            self._client = Client(
                KubeConfig.from_one(cluster=Server(self.server), user=User()),
                transport=transport,
                timeout=httpx2.Timeout(REPLY_SECONDS, connect=CONNECT_SECONDS),
                field_manager="stackctl",
            )
        except httpx2.InvalidURL:
            raise BadInput(f"the server of the kube context {context} is not a URL") from None

    def kubectl(self, *arguments: str) -> str:
        return kubectl_line(self.context, *arguments)

    def get(self, kind: Kind, name: str, namespace: str | None = None) -> Manifest | None:
        with contextlib.suppress(NotFound), self._request():
            return dict(self._client.get(_resource(kind), name, namespace=namespace))
        return None

    def live(self, obj: Manifest) -> Manifest | None:
        """The cluster's version of a rendered object."""
        return self.get(Kind.of(obj), obj["metadata"]["name"], obj["metadata"].get("namespace"))

    def list(
        self, kind: Kind, namespace: str | None = None, labels: Mapping[str, str] | None = None
    ) -> list[Manifest]:
        """In every namespace, if none is given."""
        scope = (namespace or "*") if kind.namespaced else None
        with self._request():
            items = self._client.list(_resource(kind), namespace=scope, labels=dict(labels or {}))
            return [{**item, "apiVersion": kind.api_version, "kind": kind.name} for item in items]

    def create(self, obj: Manifest) -> Manifest:
        with self._request():
            return dict(self._client.create(_resource(Kind.of(obj))(obj)))

    def apply(self, obj: Manifest, *, manager: str = "stackctl", force: bool = False) -> Manifest:
        """Server-side apply."""
        return self._patch(obj, obj, PatchType.APPLY, field_manager=manager, force=force)

    def patch(self, obj: Manifest, patch: Mapping[str, Any] | Sequence[Any]) -> Manifest:
        """A mapping is a merge patch, and a list a JSON patch."""
        how = PatchType.MERGE if isinstance(patch, Mapping) else PatchType.JSON
        return self._patch(obj, patch, how)

    def delete(self, obj: Manifest) -> None:
        """With what it owns. An object that is already gone is no error."""
        metadata = obj["metadata"]
        with contextlib.suppress(NotFound), self._request():
            self._client.delete(
                _resource(Kind.of(obj)),
                metadata["name"],
                namespace=metadata.get("namespace"),
                cascade=CascadeType.FOREGROUND,
            )

    def log(self, pod: Manifest, container: str, *, previous: bool = False) -> str:
        name, namespace = pod["metadata"]["name"], pod["metadata"]["namespace"]
        options = {"container": container, "previous": str(previous).lower()}
        return self.read(f"api/v1/namespaces/{namespace}/pods/{name}/log", options)

    def read(self, path: str, parameters: Mapping[str, str] | None = None) -> str:
        """For what lightkube has no call for, such as a container's previous log."""
        generic: Any = self._client._client
        with self._request():
            response = generic._client.get(path, params=parameters)
            generic.raise_for_status(response)
            return str(response.text)

    def execute(
        self,
        pod: Manifest,
        container: str,
        command: Sequence[str],
        *,
        stdin: str | None = None,
        timeout: float = REPLY_SECONDS,
    ) -> Executed:
        name = pod["metadata"]["name"]
        options = {"container": container, "command": list(command), "stdout": True, "stderr": True}
        # lightkube's own `exec` always opens stdin, and with nothing to send, never closes it.
        if stdin is not None:
            options["stdin"] = stdin
        with self._request():
            try:
                done = self._client._client.ws_request(
                    "exec", name, pod["metadata"]["namespace"], options, timeout=timeout
                )
            except (httpx2.ReadTimeout, TimeoutError):
                raise Refused(f"{command[0]} in {name} took over {timeout:g} s", None) from None
            except HTTPXWSException as error:
                status = getattr(getattr(error, "response", None), "status_code", None)
                cause = f"HTTP {status}" if status else "the connection broke"
                raise _refusal(f"cannot exec in {name}: {cause}", status) from None
        stdout, stderr = (
            data.decode(errors="replace") if isinstance(data, bytes) else ""
            for data in (done.stdout, done.stderr)
        )
        return Executed(done.exit_code, stdout, stderr)

    def _patch(self, obj: Manifest, body: Any, how: PatchType, **options: Any) -> Manifest:
        metadata = obj["metadata"]
        with self._request():
            patched = self._client.patch(
                _resource(Kind.of(obj)),
                metadata["name"],
                body,
                namespace=metadata.get("namespace"),
                patch_type=how,
                **options,
            )
            return dict(patched)

    def _request(self) -> contextlib.AbstractContextManager[None]:
        with self._counting:
            self.requests += 1
        return self._explained()

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        place = f"the context {self.context} ({self.server})"
        try:
            yield
        except ApiError as error:
            if error.status.code == 401:
                raise Unreachable(f"{place} does not accept your credentials") from None
            raise _refusal(str(error.status.message), error.status.code) from None
        except httpx2.HTTPStatusError as error:
            status = error.response.status_code
            raise _refusal(f"{error.request.url.path}: HTTP {status}", status) from None
        except (httpx2.TransportError, OSError) as error:
            raise Unreachable(f"cannot reach {place}: {str(error) or 'no answer'}") from None


def kubectl_line(context: str, *arguments: str) -> str:
    """For the user to paste."""
    return shlex.join(["kubectl", "--context", context, *arguments])


def wait_for(check: Callable[[], Result | None], what: str, seconds: float) -> Result:
    """Polls until `check` gives something true. `what` ends the sentence "waiting for ..."."""
    deadline, pause = time.monotonic() + seconds, 0.1
    while not (result := check()):
        if time.monotonic() > deadline:
            raise Failure(f"gave up after {seconds:g} s of waiting for {what}")
        time.sleep(pause)
        pause = min(pause * 1.2, 2)
    return result


def condition(obj: Manifest | None, name: str = "Ready") -> dict[str, Any]:
    """One of an object's conditions, or an empty mapping."""
    conditions = (obj or {}).get("status", {}).get("conditions") or []
    return next((each for each in conditions if each.get("type") == name), {})


def is_ready(obj: Manifest | None) -> bool:
    return condition(obj).get("status") == "True"


def is_finished(pod: Manifest) -> bool:
    return pod["status"].get("phase") in ("Succeeded", "Failed")


def container_statuses(pod: Manifest) -> dict[str, dict[str, Any]]:
    """By name, init containers first."""
    lists = (pod["status"].get(key) or () for key in ("initContainerStatuses", "containerStatuses"))
    return {each["name"]: each for listed in lists for each in listed}


def _refusal(message: str, status: int | None) -> Refused:
    return {403: Forbidden, 404: NotFound}.get(status or 0, Refused)(message, status)


def _resource(kind: Kind) -> Any:
    # lightkube fails if a kind's class is made twice, as two threads would at a cache's first miss.
    with _REGISTRY_LOCK:
        return _register(kind)


@functools.cache
def _register(kind: Kind) -> Any:
    group, _, version = kind.api_version.rpartition("/")
    create = create_namespaced_resource if kind.namespaced else create_global_resource
    return create(group, version, kind.name, kind.plural)
