"""Keeps a Deployment stopped during a restore, and records the restore's progress on it."""

from agent_stack.policies.kube import Manifest, annotations_of, metadata_of, pod_spec_of

from .cluster import DEPLOYMENT, Cluster, deployed, wait_for
from .workloads import active_pods

POINT = "agent-stack/restore-point"
"""The annotation with the id of the restore point that is being restored."""
SAVED = "agent-stack/restore-saved"
"""The annotation with the id of the restore point that holds the data from before the restore."""
OVERWRITING = "agent-stack/restore-overwriting"
"""The annotation that is present once the restore may have changed the data."""
_MANAGER = "stackctl-restore"


class Hold:
    """Scales a Deployment to 0 as its own field manager, so that `pulumi up` cannot start it.

    `release` gives up the field, which stays 0 if another manager had set that, and else becomes 1.
    `notes` holds the annotations that record the restore's progress.
    """

    def __init__(self, cluster: Cluster, name: str, namespace: str) -> None:
        self._cluster, self._name, self._namespace = cluster, name, namespace
        self.deployment = self._live()
        annotations = annotations_of(self.deployment)
        self.notes: dict[str, str] = {
            key: annotations[key] for key in (POINT, SAVED, OVERWRITING) if key in annotations
        }
        if self.deployment["spec"]["replicas"]:
            # Someone started it by hand, so there may be work that is not saved.
            self.notes.pop(SAVED, None)

    def note(self, key: str, value: str) -> None:
        """Records an annotation, and keeps the Deployment at 0 replicas."""
        self.notes[key] = value
        self._apply(self.notes, spec={"replicas": 0})

    def wait_until_stopped(self) -> None:
        wait_for(
            lambda: not active_pods(self._cluster, self.deployment),
            f"{self._name} to stop",
            pod_spec_of(self.deployment)["terminationGracePeriodSeconds"] + 60,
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
        return deployed(self._cluster, DEPLOYMENT, self._name, self._namespace)

    def _apply(self, annotations: dict[str, str], **fields: Manifest) -> Manifest:
        obj = DEPLOYMENT.named(self._name, self._namespace)
        if annotations:
            metadata_of(obj)["annotations"] = annotations
        return self._cluster.apply(obj | fields, manager=_MANAGER, force=True)
