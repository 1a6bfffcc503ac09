"""A client for the Kubernetes API that takes and returns objects as plain dictionaries."""

import contextlib
import functools
import json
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

from agent_stack.policies.kube import Manifest, ObjectName, name_of, namespace_of

from ..errors import BadInput, Failure, Unreachable
from .lightkube_internals import exec_in, get_text

CONNECT_SECONDS = 3
REPLY_SECONDS = 8
Result = TypeVar("Result")
_REGISTRY_LOCK = threading.Lock()


class Refused(Failure):
    """The API server answered with an error."""

    def __init__(self, message: str, status: int | None) -> None:
        super().__init__(message)
        self.status = status


class Forbidden(Refused):
    """The user lacks a permission."""


class NotFound(Refused):
    """The object does not exist. From `list`, it means that the cluster does not serve the kind."""


class Conflict(Refused):
    """The object exists already, or someone else has changed it or owns one of its fields."""


class Kind(NamedTuple):
    """A kind of object, with what is needed to build its URL."""

    api_version: str
    name: str
    namespaced: bool = True

    @classmethod
    def of(cls, obj: Manifest) -> "Kind":
        return cls(obj["apiVersion"], obj["kind"], bool(namespace_of(obj)))

    def named(self, name: str, namespace: str | None = None) -> Manifest:
        """Returns a manifest that only names an object of this kind."""
        metadata = {"name": name, "namespace": namespace} if namespace else {"name": name}
        return {"apiVersion": self.api_version, "kind": self.name, "metadata": metadata}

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
NODE = Kind("v1", "Node", namespaced=False)
STORAGE_CLASS = Kind("storage.k8s.io/v1", "StorageClass", namespaced=False)


class Executed(NamedTuple):
    """The result of a command that ran in a container."""

    exit_status: int
    stdout: str
    stderr: str


class Cluster:
    """The cluster behind one kube context. The current context is never used in its place."""

    def __init__(self, context: str) -> None:
        # The loader is slow to import, and offline commands import this module too.
        from .kubeconfig import ContextTransport

        transport = ContextTransport(context)
        self.context, self.server = context, transport.server
        self.default_namespace = transport.namespace
        self.requests = 0
        self._counting = threading.Lock()
        try:
            # The transport does TLS and credentials, so lightkube's own TLS settings go unused.
            # `insecure` only spares it from loading the system's certificates for nothing.
            self._client = Client(
                KubeConfig.from_one(cluster=Server(self.server, insecure=True), user=User()),
                transport=transport,
                timeout=httpx2.Timeout(REPLY_SECONDS, connect=CONNECT_SECONDS),
                field_manager="stackctl",
            )
        except httpx2.InvalidURL:
            raise BadInput(f"the server of the kube context {context} is not a URL") from None

    def kubectl(self, *arguments: str) -> str:
        """Returns a kubectl command line for this cluster. It does not run it."""
        return kubectl_line(self.context, *arguments)

    def get(self, kind: Kind, name: str, namespace: str | None = None) -> Manifest | None:
        with contextlib.suppress(NotFound), self._request():
            return dict(self._client.get(_resource(kind), name, namespace=namespace))
        return None

    def live(self, obj: Manifest) -> Manifest | None:
        """Returns the cluster's version of an object, or None if it does not exist."""
        return self.get(Kind.of(obj), name_of(obj), namespace_of(obj) or None)

    def is_namespaced(self, kind: Kind) -> bool:
        """Asks the API server whether it serves the kind within namespaces."""
        path = f"{'apis' if '/' in kind.api_version else 'api'}/{kind.api_version}"
        with contextlib.suppress(NotFound):
            served = json.loads(self.read(path))["resources"]
            return any(it["kind"] == kind.name and it["namespaced"] for it in served)
        return False

    def list(
        self, kind: Kind, namespace: str | None = None, labels: Mapping[str, str] | None = None
    ) -> list[Manifest]:
        """Returns the objects of a kind in one namespace, or in all if none is given."""
        scope = (namespace or "*") if kind.namespaced else None
        with self._request():
            items = self._client.list(_resource(kind), namespace=scope, labels=dict(labels or {}))
            return [{**item, "apiVersion": kind.api_version, "kind": kind.name} for item in items]

    def create(self, obj: Manifest) -> Manifest:
        with self._request():
            return dict(self._client.create(_resource(Kind.of(obj))(obj)))

    def apply(self, obj: Manifest, *, manager: str = "stackctl", force: bool = False) -> Manifest:
        """Creates or updates the object by server-side apply."""
        return self._patch(obj, obj, PatchType.APPLY, field_manager=manager, force=force)

    def patch(self, obj: Manifest, patch: Mapping[str, Any] | Sequence[Any]) -> Manifest:
        """Sends a mapping as a merge patch, or a list as a JSON patch."""
        how = PatchType.MERGE if isinstance(patch, Mapping) else PatchType.JSON
        return self._patch(obj, patch, how)

    def delete(self, obj: Manifest) -> None:
        """Deletes the object and its dependants. An object that is already gone is no error."""
        with contextlib.suppress(NotFound), self._request():
            self._client.delete(**_location(obj), cascade=CascadeType.FOREGROUND)

    def log(self, pod: Manifest, container: str, *, previous: bool = False, **limits: int) -> str:
        """Returns a container's log. `limits` are the API's own options, such as `tailLines`."""
        options = {"container": container, "previous": previous, **limits}
        return self.read(f"api/v1/namespaces/{namespace_of(pod)}/pods/{name_of(pod)}/log", options)

    def read(self, path: str, parameters: Mapping[str, Any] | None = None) -> str:
        """Returns the body of a GET request to any path of the API server."""
        with self._request():
            return get_text(self._client, path, parameters)

    def execute(
        self,
        pod: Manifest,
        container: str,
        command: Sequence[str],
        *,
        stdin: str | None = None,
        timeout: float = REPLY_SECONDS,
    ) -> Executed:
        """Runs a command in a container, and waits for it to end."""
        name = name_of(pod)
        options = {"container": container, "command": list(command), "stdout": True, "stderr": True}
        if stdin is not None:
            options["stdin"] = stdin
        with self._request():
            try:
                done = exec_in(self._client, name, namespace_of(pod), options, timeout)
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
        with self._request():
            return dict(self._client.patch(**_location(obj), obj=body, patch_type=how, **options))

    @contextlib.contextmanager
    def _request(self) -> Iterator[None]:
        """Counts a request, and turns the libraries' errors into this module's."""
        with self._counting:
            self.requests += 1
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
    """Returns a kubectl command line for the user to paste."""
    return shlex.join(["kubectl", "--context", context, *arguments])


def deployed(cluster: Cluster, kind: Kind, name: str, namespace: str, what: str = "it") -> Manifest:
    """Returns a live object. If there is none, it fails and asks for `what` to be deployed."""
    if not (found := cluster.get(kind, name, namespace)):
        raise Failure(f"there is no {ObjectName(kind.name, namespace, name)}: deploy {what} first")
    return found


def wait_for(check: Callable[[], Result | None], what: str, seconds: float) -> Result:
    """Polls until `check` returns something true. `what` ends the sentence "waiting for ..."."""
    deadline, pause = time.monotonic() + seconds, 0.1
    while not (result := check()):
        if time.monotonic() > deadline:
            raise Failure(f"gave up after {seconds:g} s of waiting for {what}")
        time.sleep(pause)
        pause = min(pause * 1.2, 2)
    return result


def condition(obj: Manifest | None, name: str = "Ready") -> dict[str, Any]:
    """Returns the object's status condition of this type, or an empty mapping."""
    conditions = (obj or {}).get("status", {}).get("conditions") or []
    return next((each for each in conditions if each.get("type") == name), {})


def is_ready(obj: Manifest | None) -> bool:
    return condition(obj).get("status") == "True"


def is_finished(pod: Manifest) -> bool:
    return pod["status"].get("phase") in ("Succeeded", "Failed")


def container_statuses(pod: Manifest) -> dict[str, dict[str, Any]]:
    """Returns the status of each of the pod's containers by name, with init containers first."""
    lists = (pod["status"].get(key) or () for key in ("initContainerStatuses", "containerStatuses"))
    return {each["name"]: each for listed in lists for each in listed}


def _refusal(message: str, status: int | None) -> Refused:
    return {403: Forbidden, 404: NotFound, 409: Conflict}.get(status or 0, Refused)(message, status)


def _location(obj: Manifest) -> dict[str, Any]:
    """Returns the arguments by which lightkube finds an object."""
    namespace = namespace_of(obj) or None
    return {"res": _resource(Kind.of(obj)), "name": name_of(obj), "namespace": namespace}


def _resource(kind: Kind) -> Any:
    # lightkube fails if a kind's class is made twice, as two threads would at a cache's first miss.
    with _REGISTRY_LOCK:
        return _register(kind)


@functools.cache
def _register(kind: Kind) -> Any:
    group, _, version = kind.api_version.rpartition("/")
    create = create_namespaced_resource if kind.namespaced else create_global_resource
    return create(group, version, kind.name, kind.plural)
