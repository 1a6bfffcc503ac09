"""Restores an application, in steps that are safe to repeat after an interruption."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from agent_stack.policies.kube import Manifest, claims_of, containers_of, main_container_of
from agent_stack.policies.kube.releases import is_same_image

from ..errors import Failure
from ..live.applications import server_image
from ..live.fixes import Fixes
from ..live.hold import OVERWRITING, POINT, SAVED, Hold, refuse_if_held
from ..terminal import printable, progress
from .application import ApplicationBackups
from .jobs import StepFailed
from .points import BEFORE_RESTORE, RestorePoint, choose


class Restore:
    """Stops an application, saves its data, overwrites that data, and starts it again.

    `command` is the `stackctl` command that the user runs to go on after an interruption.
    """

    def __init__(
        self, application: ApplicationBackups, *, save_first: bool, command: str = "restore"
    ) -> None:
        self._application, self._save_first, self._name = application, save_first, command
        self._cluster, self._fixes = application.stack.cluster, Fixes(application.stack.rendering)
        self._task = application.task("restore")
        self.hold = Hold(self._cluster, application.name, application.namespace)
        refuse_if_held(self.hold.deployment, self._fixes, unless_by=command)

    def run(self, wanted: str | None, source: str | None, confirm: Callable[[str], None]) -> str:
        """Restores, and returns a closing message. `confirm` gets the plan, and raises to stop."""
        application, hold = self._application, self.hold
        if not (wanted or source) and (wanted := hold.notes.get(POINT)):
            progress(f"Going on with an unfinished restore of {application.name}")
        point = choose(application.points(), wanted, source or application.stack.name)
        with self.leaving_safely():
            about = application.verify(point)
            confirm("\n".join([self.plan(point, about), *self._image_warning(about["image"])]))
            self.replace_data(point)
        done = f"Restored {application.name} from {point.short_id}.{self.how_to_undo(point)}"
        try:
            hold.release()
            hold.wait_until_ready()
        except (Failure, KeyboardInterrupt):
            # The command to undo matters most when the restored data does not boot.
            progress(done)
            raise
        return done

    def replace_data(self, point: RestorePoint) -> None:
        """Stops the application, saves its data and overwrites it. The application stays held."""
        progress(f"Stopping {self._application.name}")
        self.hold.note(POINT, point.id)
        self.hold.wait_until_stopped()
        self._task.stop_earlier_runs(self._cluster)
        self._save()
        self._overwrite(point)

    def how_to_undo(self, point: RestorePoint) -> str:
        """Returns a sentence to append, with the command that brings back the saved state."""
        saved = self.hold.notes.get(SAVED)
        return f" To undo: {self._command(saved)}" if saved and saved != point.short_id else ""

    def plan(self, point: RestorePoint, about: dict[str, str]) -> str:
        """Describes what the restore will do. `about` is the restore point's own metadata."""
        application = self._application
        pod = self._task.pod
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
        return "\n".join(map(printable, lines))

    def _image_warning(self, saved_under: str) -> Iterator[str]:
        if not is_same_image(saved_under, image := server_image(self.hold.deployment)):
            yield printable(
                f"It was saved under {saved_under}, and this stack runs {image}. "
                "A newer release migrates the data at boot, and an older one may not read it."
            )

    def _save(self) -> None:
        notes = self.hold.notes
        if not self._save_first or SAVED in notes:
            return
        progress("Saving the present state")
        try:
            self.hold.note(SAVED, self._application.save(BEFORE_RESTORE))
        except StepFailed as error:
            raise Failure(f"{error}\nIf it is past saving, --no-save restores anyway.") from None

    def _overwrite(self, point: RestorePoint) -> None:
        progress("Restoring")
        was_intact = OVERWRITING not in self.hold.notes
        self.hold.note(OVERWRITING, "true")
        try:
            self._task.run(self._cluster, {"POINT": point.id}, output_of="put-back")
        except StepFailed as error:
            if was_intact and error.step == "fetch":
                del self.hold.notes[OVERWRITING]
            raise

    @contextmanager
    def leaving_safely(self) -> Iterator[None]:
        """After a failure, starts the application again only if its data is untouched."""
        try:
            yield
        except (Failure, KeyboardInterrupt):
            self._leave_safely()
            raise

    def _leave_safely(self) -> None:
        name, notes = self._application.name, self.hold.notes
        if OVERWRITING in notes:
            # Half-restored data cannot be saved.
            go_on = self._command() if SAVED in notes else self._command("--no-save")
            progress(f"{name} is half restored, and stays stopped. To go on: {go_on}")
            if SAVED in notes:
                progress(f"To go back: {self._command(notes[SAVED])}")
        else:
            if notes:
                self.hold.release()
            progress(f"Nothing was overwritten, and {name} is as it was.")

    def _command(self, *arguments: str) -> str:
        return self._fixes.stackctl(self._name, *arguments, "--app", self._application.name)


def _restored_folders(pod: Manifest) -> dict[str, str]:
    """Returns the `claim` or `claim/folder` that each volume of a restore point is written to."""
    claims = claims_of(pod)
    return {
        mount["mountPath"].rpartition("/")[2]: "/".join(
            filter(None, (claims[mount["name"]], mount.get("subPath")))
        )
        for mount in main_container_of(pod)["volumeMounts"]
        # The claim that holds the repository is mounted elsewhere, and is only read.
        if mount["name"] in claims and mount["mountPath"].startswith("/backup/volumes/")
    }
