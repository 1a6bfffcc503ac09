"""Keeps a Deployment stopped while a command works on its data, and records the progress on it."""

import json
from typing import Any

from agent_stack.policies.kube import Manifest, annotations_of, metadata_of, name_of, pod_spec_of

from ..errors import Failure
from ..terminal import printable, progress
from .cluster import DEPLOYMENT, Cluster, deployed, wait_for
from .fixes import Fixes
from .ownership import owners, set_owners
from .workloads import active_pods

POINT = "agent-stack/restore-point"
"""The annotation with the id of the restore point that is being restored."""
SAVED = "agent-stack/restore-saved"
"""The annotation with the id of the restore point that holds the data from before the restore."""
OVERWRITING = "agent-stack/restore-overwriting"
"""The annotation that is present once the restore may have changed the data."""
COMMAND = "agent-stack/unfinished-command"
"""The annotation with the command that holds the Deployment, if that is not `restore`."""
JOURNAL = "agent-stack/journal"
"""The annotation with what that command must know to go on after an interruption, as JSON."""
_NOTES = (POINT, SAVED, OVERWRITING, COMMAND, JOURNAL)
_MANAGER = "stackctl-restore"


def unfinished_command(deployment: Manifest) -> str | None:
    """Returns the `stackctl` command that holds a live Deployment, such as `database upgrade`."""
    notes = annotations_of(deployment)
    return printable(notes.get(COMMAND, "restore" if POINT in notes else "")) or None


def refuse_if_held(deployment: Manifest, fixes: Fixes, unless_by: str | None = None) -> None:
    """Raises `Failure` if another command has begun on the Deployment's data, and not finished."""
    if (command := unfinished_command(deployment)) not in (None, unless_by):
        name = name_of(deployment)
        raise Failure(
            f"a {command} of {name} is unfinished, so nothing was changed:"
            f" let it end, or go on with `{fixes.stackctl(*str(command).split(), '--app', name)}`"
        )


class Hold:
    """Scales a Deployment to 0 as its own field manager, so that `pulumi up` cannot start it.

    `release` gives up the field, which stays 0 if another manager had set that, and else becomes 1.
    `notes` holds the annotations that record the command's progress.
    """

    def __init__(self, cluster: Cluster, name: str, namespace: str) -> None:
        self._cluster, self._name, self._namespace = cluster, name, namespace
        self.deployment = self._live()
        annotations = annotations_of(self.deployment)
        self.notes = {key: annotations[key] for key in _NOTES if key in annotations}
        if self.deployment["spec"]["replicas"]:
            # Someone started it by hand, so there may be work that is not saved.
            self.notes.pop(SAVED, None)

    def note(self, key: str, value: str) -> None:
        """Records an annotation, and keeps the Deployment at 0 replicas."""
        self.notes[key] = value
        self._apply(self.notes, spec={"replicas": 0})

    @property
    def journal(self) -> dict[str, Any]:
        """The facts that `record` has been given since the hold began."""
        return dict(json.loads(self.notes.get(JOURNAL, "{}")))

    def record(self, **facts: Any) -> None:
        """Adds to the journal, and keeps the Deployment at 0 replicas."""
        self.note(JOURNAL, json.dumps(self.journal | facts))

    def let_a_deploy_start_it(self) -> None:
        """Gives up the field and leaves it at 0, so that a deploy can start a new pod template.

        `release` would start the template that is there now.
        """

        def without_replicas(live: Manifest) -> list[Manifest]:
            for owner in (entries := owners(live)):
                if owner["manager"] == _MANAGER:
                    owner["fieldsV1"].pop("f:spec", None)
            return entries

        set_owners(self._cluster, self.deployment, without_replicas)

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
        """Waits for the pod after `release`, unless the stack keeps the application suspended."""
        if not self.deployment["spec"]["replicas"]:
            return
        progress(f"Starting {self._name}")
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
