"""Returns Paperclip to the image and the data of a restore point."""

from agent_stack.policies.kube.releases import is_same_image

from ..backups.points import RestorePoint, choose
from ..backups.restore import Restore
from ..errors import BadInput, Failure
from ..live.applications import server_image
from ..live.hold import COMMAND, JOURNAL, POINT
from ..live.image_history import earlier_images
from ..project.stack_edits import Edits
from ..terminal import printable, progress
from .instance import Instance
from .rollback_target import NoTarget, before_the_last_upgrade


class Rollback:
    """Restores the data with Paperclip stopped, and then deploys the image that goes with it.

    That order keeps each image from ever starting on the other's data.
    """

    def __init__(self, instance: Instance, *, save_first: bool) -> None:
        self._instance, self._backups = instance, instance.backups()
        self._restore = Restore(self._backups, save_first=save_first, command=instance.command)
        self._hold = self._restore.hold

    def run(self, wanted: str | None) -> str:
        """Rolls back to the wanted restore point, or else to before the last upgrade."""
        instance, hold, points = self._instance, self._hold, self._backups.points()
        if hold.notes:
            progress(f"Going on with an unfinished rollback of {instance.name}")
            instance.deployer.recover()
        if wanted := wanted or hold.notes.get(POINT):
            point = choose(points, wanted, instance.stack.name)
            about = self._backups.verify(point)
        elif found := self._before_the_last_upgrade(points):
            point, about = found
        else:
            return self._already_done()

        image = about["image"]
        with self._restore.leaving_safely():
            self._confirm(point, about)
            if not self._is_restored(point, image):
                hold.notes.pop(JOURNAL, None)
                hold.notes[COMMAND] = instance.command
                self._restore.replace_data(point)
                hold.record(restored=point.id, undo=self._restore.how_to_undo(point))
        undo = hold.journal["undo"]
        self._deploy(image, undo)
        done = f"Rolled {instance.name} back to {image}, with the data of {point.short_id}.{undo}"
        return printable(done) + self._commit()

    def _before_the_last_upgrade(
        self, points: list[RestorePoint]
    ) -> tuple[RestorePoint, dict[str, str]] | None:
        instance, live = self._instance, self._hold.deployment
        history = earlier_images(instance.stack.cluster, live)
        try:
            return before_the_last_upgrade(self._backups, points, live, history)
        except NoTarget as cause:
            raise Failure(
                f"{instance.name} {cause}. To go back to any restore point, give its id from"
                f" `{instance.fixes.stackctl('backup', 'list')}`"
            ) from None

    def _already_done(self) -> str:
        instance, live = self._instance, self._hold.deployment
        done = f"{instance.name} is already rolled back to {printable(self._live_image())}"
        if live["spec"]["replicas"] and not live["status"].get("readyReplicas"):
            raise Failure(
                f"{done}, but is not ready: `{instance.fixes.stackctl('doctor')}` says why"
            )
        return f"{done}."

    def _confirm(self, point: RestorePoint, about: dict[str, str]) -> None:
        instance, image = self._instance, about["image"]
        file = instance.deployer.file
        declared = instance.deployer.as_edited(self._edits(image), "Deployment", instance.name)
        if not is_same_image(server_image(declared), image):
            where = "its patch" if instance.is_in_stack_file else "the program"
            raise BadInput(
                printable(
                    f"the image of {instance.name} is set in {where}: change it there to {image}"
                )
                + ", and run this again. Do not deploy in between"
            )
        if not self._hold.notes:
            instance.deployer.require_deployable([instance.server])
        writes = f"writes that image into {file.shown}, and " if instance.is_in_stack_file else ""
        instance.confirm(
            f"{instance.name} goes from {self._live_image()} back to {image}.",
            self._restore.plan(point, about),
            f"It then {writes}deploys the stack.",
        )

    def _is_restored(self, point: RestorePoint, image: str) -> bool:
        """Whether an interrupted run has restored the point, and no other image has run on it."""
        is_stopped = not self._hold.deployment["spec"]["replicas"]
        is_intact = is_stopped or is_same_image(self._live_image(), image)
        return self._hold.journal.get("restored") == point.id and is_intact

    def _deploy(self, image: str, undo: str) -> None:
        instance, hold = self._instance, self._hold
        with instance.advising(hold):
            if edits := self._edits(image):
                instance.deployer.edit(edits)
            hold.let_a_deploy_start_it()
            try:
                # Without a stack file to hold the receipt, the review blocks the older image.
                instance.deployer.deploy([] if edits else [instance.server])
            except Failure:
                live = instance.stack.cluster.live(instance.server)
                if live and live["spec"]["replicas"] and is_same_image(server_image(live), image):
                    # The image and the data fit, so the rest is an ordinary deploy's business.
                    hold.release()
                    progress(
                        f"{instance.name} has the old image and its data.{undo}\nTo finish the"
                        f" deploy, run `{instance.fixes.stackctl('up')}`.{self._commit()}"
                    )
                else:
                    hold.record()
                raise
            self._require_started(image)
            hold.release()
        hold.wait_until_ready()

    def _require_started(self, image: str) -> None:
        """Covers a deploy that left the Deployment alone, as Pulumi's state had that image."""
        instance = self._instance
        live = instance.stack.cluster.live(instance.server) or instance.server
        has_image = is_same_image(server_image(live), image)
        if not (has_image and live["spec"]["replicas"]):
            self._hold.record()  # It takes the field back, so that giving it up starts the pod.
        if not has_image:
            raise Failure("the deploy did not change the image: run `pulumi refresh` first")

    def _commit(self) -> str:
        instance = self._instance
        return f"\nCommit {instance.deployer.file.shown}." if instance.is_in_stack_file else ""

    def _edits(self, image: str) -> Edits:
        edits = [(["paperclip", "rolledBack"], self._instance.receipt())]
        if not is_same_image(server_image(self._instance.server), image):
            edits.append((["paperclip", "image"], image))
        return edits if self._instance.is_in_stack_file else []

    def _live_image(self) -> str:
        return server_image(self._hold.deployment)
