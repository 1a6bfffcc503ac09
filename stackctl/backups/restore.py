"""Restores an application, in steps that are safe to repeat after an interruption."""

from collections.abc import Callable

from agent_stack.policies.kube import Manifest, claims_of, containers_of, main_container_of

from ..errors import Failure
from ..live.cluster import wait_for
from ..live.fixes import Fixes
from ..live.hold import OVERWRITING, POINT, SAVED, Hold
from ..terminal import printable, progress
from .application import ApplicationBackups
from .jobs import JOB, TASK_LABEL, StepFailed
from .points import BEFORE_RESTORE, RestorePoint, choose
from .upgrades import server_image


class Restore:
    """Stops an application, saves its data, overwrites that data, and starts it again."""

    def __init__(self, application: ApplicationBackups, *, save_first: bool) -> None:
        self._application, self._save_first = application, save_first
        self._cluster = application.stack.cluster
        self._task = application.task("restore")
        self._hold = Hold(self._cluster, application.name, application.namespace)

    def run(self, wanted: str | None, source: str | None, confirm: Callable[[str], None]) -> str:
        """Restores, and returns a closing message. `confirm` gets the plan, and raises to stop."""
        application, hold = self._application, self._hold
        if not (wanted or source) and (wanted := hold.notes.get(POINT)):
            progress(f"Going on with an unfinished restore of {application.name}")
        point = choose(application.points(), wanted, source or application.stack.name)
        try:
            progress(f"Checking {point}")
            confirm(self._plan(point, application.verify(point)))
            self._stop(point)
            self._save()
            self._overwrite(point)
        except (Failure, KeyboardInterrupt):
            self._leave_safely()
            raise
        saved = hold.notes.get(SAVED)
        undo = f" To undo: {self._command(saved)}" if saved and saved != point.short_id else ""
        done = f"Restored {application.name} from {point.short_id}.{undo}"
        try:
            self._start()
        except (Failure, KeyboardInterrupt):
            # The command to undo matters most when the restored data does not boot.
            progress(done)
            raise
        return done

    def _plan(self, point: RestorePoint, about: dict[str, str]) -> str:
        """Describes what the restore will do. `about` is the restore point's own metadata."""
        application = self._application
        pod = {"apiVersion": "v1", "kind": "Pod", **self._task.template}
        claims = _restored_folders(pod)
        held = about["volumes"].split()
        untouched = [claims[name] for name in claims if name not in held]
        left_out = [name for name in held if name not in claims]
        has_database = "load-database" in containers_of(pod)
        lines = [
            f"This stops {application.name} in {application.namespace} "
            f"(context {self._cluster.context}) and overwrites:",
            *(["  its database"] if has_database else []),
            *(f"  the volume {claims[name]}" for name in claims if name in held),
            f"with the restore point {point}.",
            "The present state is saved first."
            if self._save_first
            else "The present state is NOT saved: whatever is newer than that will be lost.",
            *(f"{claim} is not in it, and stays as it is." for claim in untouched),
            *(f"Its volume {name} has no place here, and is left out." for name in left_out),
        ]
        image = server_image(self._hold.deployment)
        if about["image"] != image:
            lines.append(
                f"It was saved under {about['image']}, and this stack runs {image}. "
                "A newer release migrates the data at boot, and an older one may not read it."
            )
        return "\n".join(map(printable, lines))

    def _stop(self, point: RestorePoint) -> None:
        progress(f"Stopping {self._application.name}")
        self._hold.note(POINT, point.id)
        self._hold.wait_until_stopped()
        # An interrupted run's Job could otherwise get its turn after the application has started.
        earlier = (JOB, self._task.namespace, {TASK_LABEL: self._task.name})
        for job in self._cluster.list(*earlier):
            self._cluster.delete(job)
        wait_for(lambda: not self._cluster.list(*earlier), "an earlier restore to stop", 120)

    def _save(self) -> None:
        notes = self._hold.notes
        if not self._save_first or SAVED in notes:
            return
        progress("Saving the present state")
        try:
            self._hold.note(SAVED, self._application.save(BEFORE_RESTORE))
        except StepFailed as error:
            raise Failure(f"{error}\nIf it is past saving, --no-save restores anyway.") from None

    def _overwrite(self, point: RestorePoint) -> None:
        progress("Restoring")
        was_intact = OVERWRITING not in self._hold.notes
        self._hold.note(OVERWRITING, "true")
        try:
            self._task.run(self._cluster, {"POINT": point.id}, output_of="put-back")
        except StepFailed as error:
            if was_intact and error.step == "fetch":
                del self._hold.notes[OVERWRITING]
            raise

    def _start(self) -> None:
        self._hold.release()
        if self._hold.deployment["spec"]["replicas"]:
            progress(f"Starting {self._application.name}")
            self._hold.wait_until_ready()

    def _leave_safely(self) -> None:
        """After a failure, starts the application again only if its data is untouched."""
        name, notes = self._application.name, self._hold.notes
        if OVERWRITING in notes:
            # Half-restored data cannot be saved.
            go_on = self._command() if SAVED in notes else self._command("--no-save")
            progress(f"{name} is half restored, and stays stopped. To go on: {go_on}")
            if SAVED in notes:
                progress(f"To go back: {self._command(notes[SAVED])}")
        else:
            if notes:
                self._hold.release()
            progress(f"Nothing was overwritten, and {name} is as it was.")

    def _command(self, *arguments: str) -> str:
        fixes = Fixes(self._application.stack.rendering)
        return fixes.stackctl("restore", *arguments, "--app", self._application.name)


def _restored_folders(pod: Manifest) -> dict[str, str]:
    """Returns the `claim` or `claim/folder` that each volume of a restore point is written to."""
    claims = claims_of(pod)
    return {
        mount["mountPath"].rpartition("/")[2]: "/".join(
            filter(None, (claims[mount["name"]], mount.get("subPath")))
        )
        for mount in main_container_of(pod)["volumeMounts"]
        if mount["name"] in claims
    }
