"""Moves the database to a new image of PostgreSQL, on a new claim, by a dump and a load."""

import itertools
import shlex
from dataclasses import replace
from typing import Any

from agent_stack.components.core.image_names import ImageName
from agent_stack.components.postgres.flavours import OFFICIAL
from agent_stack.policies.kube import Manifest, claims_of, containers_of, name_of, namespace_of
from agent_stack.policies.kube.releases import is_same_image

from ..actions.consumers import wait_until_ready
from ..backups.jobs import StepFailed
from ..backups.points import BEFORE_RESTORE
from ..errors import BadInput, Failure
from ..live.applications import server_image
from ..live.cluster import CLAIM
from ..live.hold import SAVED
from ..project.stack_edits import Edits, undoing
from ..terminal import printable, progress
from .database_counts import CONSTRAINTS, ROWS, counts_of, differences, total
from .instance import Instance
from .postgres import Postgres

ABORT = "--abort"
_REASON = "before-database-upgrade"
_SECTION = ["paperclip", "database"]
_FACTS = """SELECT current_setting('server_version_num')::int / 10000;
SELECT pg_size_pretty(pg_database_size(current_database()));
SELECT datname FROM pg_database
WHERE NOT datistemplate AND datname NOT IN ('postgres', current_database());"""


class DatabaseUpgrade:
    """Paperclip stays stopped from before the dump until the new server's counts match the old.

    Nothing writes to the old claim, so going back is only a deploy. The journal holds the `image`,
    the `old_claim` and the `new_claim`, the stack file's `edits` with their `undo`, then the dump's
    `point` and `counts`, and `switching` from the moment that the old server may be gone.
    """

    def __init__(self, instance: Instance) -> None:
        self._instance, self._cluster = instance, instance.stack.cluster
        self._database, self._deployer = Postgres.of(instance), instance.deployer
        if not instance.is_in_stack_file:
            raise BadInput(
                "this command edits the stack file, and the database's settings are in the"
                " program: restore a backup into a new stack, as docs/disaster-recovery.md shows"
            )
        self._backups, self._hold = instance.backups(), instance.hold()
        self._namespace = namespace_of(instance.server)

    def run(self, image: str | None) -> str:
        """Upgrades to the image, or else to this release's default. Returns a closing message."""
        instance, hold = self._instance, self._hold
        if hold.notes:
            journal = self._resume(image)
        elif not (journal := self._plan(image)):
            now = server_image(self._database.stateful_set)
            return f"The database already runs {now}. To move to another image, give --image."
        with instance.advising(hold, go_back=ABORT):
            self._stop(journal)
            try:
                if self._claim_in_use() == journal["old_claim"]:
                    self._dump()
            except (Failure, KeyboardInterrupt):
                if not hold.journal.get("switching"):
                    hold.release()
                    progress(f"Nothing was changed, and {instance.name} is as it was.")
                raise
            hold.record(switching=True)
            self._switch_to(journal["new_claim"], journal["edits"])
            if fault := self._load():
                progress(f"{fault}\nGoing back to the old database")
                self._go_back()
                raise Failure(f"the upgrade failed, and {instance.name} has its old database again")
            done = self._closing(hold.journal)
            hold.release()
        hold.wait_until_ready()
        return done

    def abort(self) -> str:
        """Gives up an unfinished upgrade, and starts Paperclip on the old database."""
        instance, hold = self._instance, self._hold
        if not (journal := hold.journal):
            return f"No database upgrade of {instance.name} is unfinished."
        instance.confirm(
            f"This gives up the move to {journal['image']}. It deletes the claim"
            f" {journal['new_claim']}, undoes the edit to {self._deployer.file.shown}, and starts"
            f" {instance.name} on the database in {journal['old_claim']}."
        )
        with instance.advising(hold, go_back=ABORT):
            self._deployer.recover()
            self._stop(journal)
            self._go_back()
        return f"{instance.name} has its old database again."

    def _resume(self, image: str | None) -> dict[str, Any]:
        instance, journal = self._instance, self._hold.journal
        if image not in (None, journal["image"]):
            abort = instance.command_line(ABORT)
            raise BadInput(
                f"the move to {journal['image']} is unfinished: to give it up, run `{abort}`"
            )
        instance.confirm(
            f"This goes on with the unfinished move of the database to {journal['image']}, on the"
            f" claim {journal['new_claim']}."
        )
        self._deployer.recover()
        return journal

    def _plan(self, given: str | None) -> dict[str, Any]:
        """Checks the move and asks. Returns the first journal, or nothing if there is no move."""
        instance, file, image = self._instance, self._deployer.file, given or OFFICIAL.image
        version, size, *others = self._database.rows(_FACTS)
        name, settings = ImageName.of(image), file.settings["paperclip"].get("database") or {}
        flavour, major = name.postgres_flavour or "official", name.postgres_major
        if not major:
            raise BadInput(
                f"--image {printable(image)}: its tag must show PostgreSQL's major version"
            )
        is_same_flavour = flavour == settings.get("flavour", "official")
        is_current = is_same_image(image, server_image(self._database.stateful_set))
        if is_current or (not given and is_same_flavour and major <= int(version)):
            return {}
        if major < int(version):
            raise BadInput(
                f"PostgreSQL {major} cannot load a dump of {version}: give a newer --image"
            )

        self._deployer.require_all_deployed()
        old_claim, new_claim = str(self._claim_in_use()), self._unused_claim_name(major)
        edits = self._edits(image, flavour, old_claim, new_claim)
        self._require_workable(edits, image, new_claim)
        undo = undoing(file, edits)
        instance.confirm(
            f"This stops {instance.name} in {self._namespace} (context {self._cluster.context}),"
            f" which ends running agents, and saves a restore point. It replaces PostgreSQL"
            f" {version} with {image} on the new claim {new_claim}, and loads the database"
            f" ({size}). {instance.name} starts on it only if every table has as many rows and"
            " constraints as before.",
            f"The old claim {old_claim} is kept. The new settings are written into {file.shown}.",
            *(f"The server's other database, {it}, is not copied." for it in others),
        )
        claims = {"old_claim": old_claim, "new_claim": new_claim}
        return {"image": image, **claims, "edits": edits, "undo": undo}

    def _edits(self, image: str, flavour: str, old_claim: str, new_claim: str) -> Edits:
        settings = self._deployer.file.settings
        database = settings["paperclip"].get("database") or {}
        claims = {name_of(it): it for it in self._instance.stack.rendered(CLAIM.name)}
        size = claims[old_claim]["spec"]["resources"]["requests"]["storage"]
        edits: list[tuple[list[str], Any]] = [
            ([*_SECTION, "upgraded"], self._instance.receipt()),
            ([*_SECTION, "formerVolumes", old_claim], database.get("volume", {}) | {"size": size}),
            ([*_SECTION, "claimName"], new_claim),
            ([*_SECTION, "image"], image),
        ]
        if flavour != database.get("flavour", "official"):
            edits.append(([*_SECTION, "flavour"], flavour))
        if settings["backup"].get("postgresImage"):
            edits.append((["backup", "postgresImage"], image))
        return edits

    def _require_workable(self, edits: Edits, image: str, new_claim: str) -> None:
        """Refuses patches that would undo the edits, or delete the old claim with its server."""
        name = name_of(self._database.stateful_set)
        new = self._deployer.as_edited(edits, "StatefulSet", name)
        if not is_same_image(server_image(new), image) or _data_claim(new) != new_claim:
            cause = "sets its image or its claim"
        elif (
            new["spec"].get("persistentVolumeClaimRetentionPolicy", {}).get("whenDeleted")
            == "Delete"
        ):
            cause = "would delete the old claim, by its retention policy"
        else:
            return
        raise BadInput(f"the patch of StatefulSet/{name} {cause}: remove that, and deploy first")

    def _unused_claim_name(self, major: int) -> str:
        stem = f"{name_of(self._database.stateful_set)}-pg{major}"
        names = (f"{stem}-{number}" if number > 1 else stem for number in itertools.count(1))
        return next(it for it in names if not self._cluster.get(CLAIM, it, self._namespace))

    def _claim_in_use(self) -> str | None:
        live = self._cluster.live(self._database.stateful_set)
        return _data_claim(live) if live else None

    def _stop(self, journal: dict[str, Any]) -> None:
        hold = self._hold
        was_started = bool(hold.notes and hold.deployment["spec"]["replicas"])
        self._instance.stop(hold, **journal | ({"has_run": True} if was_started else {}))
        # A load that got its turn late would empty whichever database runs by then.
        self._backups.task("restore").stop_earlier_runs(self._cluster)
        if hold.journal.get("has_run") and self._claim_in_use() == journal["new_claim"]:
            progress(
                "Someone has started it on the new database, which is saved before it is emptied"
            )
            progress(f"Saved the restore point {self._backups.save(BEFORE_RESTORE)}")
            hold.record(has_run=False)

    def _dump(self) -> None:
        """Saves a restore point, counts, and has the new image read the dump."""
        hold = self._hold
        if SAVED not in hold.notes:
            wait_until_ready(self._cluster, self._database.stateful_set, None)
            progress("Saving a restore point")
            hold.notes[SAVED] = point = self._backups.save(_REASON)
            hold.record(point=point, counts=counts_of(self._database), has_run=False)
        progress(
            f"Checking that {hold.journal['image']} reads the restore point {hold.notes[SAVED]}"
        )
        task = self._backups.task("verify")
        new = self._deployer.as_edited(hold.journal["edits"], "PodTemplate", task.name)
        task = replace(task, template=new["template"])
        task.run(self._cluster, {"POINT": hold.notes[SAVED]}, output_of="fetch")

    def _switch_to(self, claim: str, edits: Edits, *deleted: Manifest) -> None:
        self._deployer.edit(edits)
        # Its claim template is immutable, and a StatefulSet never replaces a pod that is not ready.
        self._deployer.delete(self._database.stateful_set)
        for each in deleted:
            self._deployer.unprotect(each)
        self._deployer.deploy(deleted)
        if self._claim_in_use() != claim:
            raise Failure(f"the database is not on the claim {claim} after the deploy")

    def _load(self) -> str | None:
        """Loads the dump into the new server. Returns what is wrong with the copy, if anything."""
        journal, task = self._hold.journal, self._backups.task("restore")
        steps = containers_of(task.pod)
        # The volumes stay as they are, so these are the restore's steps without the last.
        fetch = steps["fetch"] | {"command": [*steps["fetch"]["command"][:-1], "database"]}
        spec = {"initContainers": [fetch], "containers": [steps["load-database"]]}
        task = replace(task, template=task.template | {"spec": task.template["spec"] | spec})
        progress("Loading the database")
        try:
            task.run(self._cluster, {"POINT": journal["point"]}, output_of="load-database")
        except StepFailed as error:
            return str(error)
        progress("Comparing the counts of rows and constraints")
        if found := differences(journal["counts"], counts_of(self._database)):
            return printable(f"The copy differs: {found}")
        self._database.rows("ANALYZE;")  # A dump does not hold the planner's statistics.
        return None

    def _go_back(self) -> None:
        hold, journal = self._hold, self._hold.journal
        if journal.get("switching"):
            new_claim = CLAIM.named(journal["new_claim"], self._namespace)
            self._switch_to(journal["old_claim"], journal["undo"], new_claim)
        hold.release()
        hold.wait_until_ready()

    def _closing(self, journal: dict[str, Any]) -> str:
        counts, old, file = journal["counts"], journal["old_claim"], self._deployer.file
        rendering = self._instance.stack.resolution.rendering
        claim = next(it for it in self._instance.stack.rendered(CLAIM.name) if name_of(it) == old)
        unprotect = ["pulumi", "state", "unprotect", rendering.resource_of(claim).urn or ""]
        return (
            f"The database runs {journal['image']} on {journal['new_claim']}. Its"
            f" {total(counts, ROWS):,} rows and {total(counts, CONSTRAINTS):,} constraints match"
            f" the old ones.\nCommit {file.shown}.\nThe old claim is kept. To delete it, remove"
            f" {old} from paperclip.database.formerVolumes, run this, and then `stackctl up`:\n"
            f"  {shlex.join([*unprotect, '--stack', file.full_name])}"
        )


def _data_claim(stateful_set: Manifest) -> str | None:
    """Returns the claim that holds the data directory. A claim template wins over a volume."""
    if any(name_of(it) == "data" for it in stateful_set["spec"].get("volumeClaimTemplates", ())):
        return f"data-{name_of(stateful_set)}-0"
    return claims_of(stateful_set).get("data")
