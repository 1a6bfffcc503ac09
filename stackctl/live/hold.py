"""Keeps an application stopped during a restore, and keeps the restore's progress beside it."""

from agent_stack.policies.kube.fields import Manifest

from ..errors import Failure
from .cluster import DEPLOYMENT, POD, Cluster, wait_for

POINT = "agent-stack/restore-point"
SAVED = "agent-stack/restore-saved"
OVERWRITING = "agent-stack/restore-overwriting"
_MANAGER = "stackctl-restore"


class Hold:
    """It owns `replicas` as a field manager, so a `pulumi up` meanwhile cannot start the pod.

    Letting go gives the field back: 0 if something else had set that too, else the default, 1.
    """

    def __init__(self, cluster: Cluster, name: str, namespace: str) -> None:
        self._cluster, self._name, self._namespace = cluster, name, namespace
        self.deployment = self._live()
        annotations = self.deployment["metadata"].get("annotations", {})
        self.notes: dict[str, str] = {
            key: annotations[key] for key in (POINT, SAVED, OVERWRITING) if key in annotations
        }
        if self.deployment["spec"]["replicas"]:
            # Someone started it by hand, so there may be work that is not saved.
            self.notes.pop(SAVED, None)

    def note(self, key: str, value: str) -> None:
        self.notes[key] = value
        self._apply(self.notes, spec={"replicas": 0})

    def wait_until_stopped(self) -> None:
        spec = self.deployment["spec"]
        wait_for(
            lambda: all(
                pod["status"]["phase"] in ("Succeeded", "Failed")
                for pod in self._cluster.list(POD, self._namespace, spec["selector"]["matchLabels"])
            ),
            f"{self._name} to stop",
            spec["template"]["spec"]["terminationGracePeriodSeconds"] + 60,
        )

    def release(self) -> None:
        self.notes.clear()
        self.deployment = self._apply({})

    def wait_until_ready(self) -> None:
        wait_for(
            lambda: self._live()["status"].get("readyReplicas"),
            f"{self._name} to be ready; `stackctl doctor` says why it is not",
            self.deployment["spec"]["progressDeadlineSeconds"],
        )

    def _live(self) -> Manifest:
        if not (found := self._cluster.get(DEPLOYMENT, self._name, self._namespace)):
            raise Failure(f"there is no Deployment {self._namespace}/{self._name}: deploy it first")
        return found

    def _apply(self, annotations: dict[str, str], **fields: Manifest) -> Manifest:
        metadata: Manifest = {"name": self._name, "namespace": self._namespace}
        if annotations:
            metadata["annotations"] = annotations
        obj = {"apiVersion": DEPLOYMENT.api_version, "kind": DEPLOYMENT.name, "metadata": metadata}
        return self._cluster.apply(obj | fields, manager=_MANAGER, force=True)
