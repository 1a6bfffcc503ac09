"""The CronJob that backs up an application, and the pod templates that restore it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pulumi

from ..component import NamespacedComponent
from ..core.manifests import (
    Manifest,
    manifest,
    pod_template_of,
    present,
    script,
    target_of,
    variables,
)
from ..core.outputs import TextInput, concat, derive, if_plain
from ..core.problems import InvalidSetting, SettingsError, raise_if_any
from ..patched_pod import PatchedPod, containers_of, literal_variables
from ..pod import Pod, unprivileged
from ..pod_secrets import SecretKey, declare_secret
from ..postgres import Postgres
from ..postgres.component import URL_VARIABLE, url_in
from ..site import Site
from ..site.backup import REPOSITORY_MOUNT, BackupSettings
from ..volume import Volume
from .folders import SavedFolders

NEEDS_A_CLIENT = "an external database needs this set to a PostgreSQL image of its major version"
CANNOT_SHARE = "a backup must mount the volume beside the application: use ReadWriteOnce"

_FOLDER = "/backup"
_SCRIPTS = (
    "common.sh",
    "database.sh",
    "fetch.sh",
    "list.sh",
    "put-back.sh",
    "repair.sh",
    "save.sh",
)
_LOOPBACK = ("postgres://localhost:", "postgres://127.", "postgres://[::1]")
_OWN_VOLUMES = ("scripts", "tmp", "point", "backup-repository")
_DISPOSABLE = "agent-stack/disposable"
_CACHES = (".cache", ".npm/_cacache")


@dataclass(frozen=True)
class Keys:
    """The application's secret keys that each restore point holds beside its volumes."""

    secrets: Mapping[str, SecretKey] = field(default_factory=dict)
    """The keys to save, by file name. A restore starts only if `MASTER_KEY` is the same as in the
    restore point."""
    master_key_file: str | None = None
    """The file, as `volume/path`, where the application keeps its master key when no Secret gives
    it one."""


class Backup(NamespacedComponent):
    """Backs up every claim that `pod` writes, and its database, with restic.

    It declares a CronJob, and the PodTemplates `<name>-list`, `-verify`, `-repair` and `-restore`,
    from which `stackctl` makes Jobs. Declare it after the pod's mounts and before its Deployment,
    to which it adds an affinity. With `settings.volume`, it also declares the claim `<name>`, which
    holds the repository and is the attribute `volume`.

    `exclude` lists paths to leave out. `state` lists the paths that the backup must hold, and a
    backup fails unless `json_file` is complete JSON. Both are paths in the server's container, and
    it is an error if a patch moves one to a volume that is not a claim. `disposable` paths are left
    out too, but no restore needs them, so `stackctl diff` reports no loss when one is added.

    Example:
        pod = Pod({"app": "wiki"}, fs_group=1000)
        pages = Volume("wiki-pages", VolumeSettings(), namespace="wiki")
        mount = pod.mount_volume("pages", pages, "/pages")
        pod.containers.append({"name": "wiki", "image": "wiki:1.0", "volumeMounts": [mount]})
        keys = IssuedSecret(existing="backup-keys")
        settings = BackupSettings(
            bucket="backups", access_key_id=keys, secret_access_key=keys, password=keys
        )
        Backup("wiki-backup", settings, namespace="wiki", pod=pod)
    """

    def __init__(
        self,
        name: str,
        settings: BackupSettings,
        *,
        namespace: str,
        pod: Pod,
        database: Postgres | None = None,
        keys: Keys | None = None,
        exclude: Sequence[str] = (),
        json_file: TextInput | None = None,
        state: Sequence[str] = (),
        disposable: Sequence[str] = (),
        site: Site | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        self._folders = SavedFolders(pod, [*state, *filter(None, [if_plain(json_file)])])
        _refuse_what_cannot_work(name, settings, pod, self._folders, database)
        super().__init__("Backup", name, namespace, site, opts)
        self.settings = settings = settings.with_checked_outputs(name)
        self.application = name.removesuffix("-backup")
        self.labels = {**pod.labels, "app.kubernetes.io/component": "backup"}
        self._covered, self._database, self._keys = pod, database, keys or Keys()
        self._connection = _connection(pod.patched) if database else None
        self._json_file = derive(_place_in_backup, pod, json_file) if json_file else None
        repository = settings.repository(self.application)
        (self._repository,) = variables({"RESTIC_REPOSITORY": repository})
        self._exclude = [*_CACHES, *disposable, *exclude, *settings.exclude]
        self._disposable = disposable
        sources = {"RESTIC_PASSWORD": settings.password, **settings.credentials}
        self._credentials = declare_secret(self, name, sources)
        files = {file: script(f"backup/{file}") for file in _SCRIPTS}
        self._scripts = self.declare_config(name, files)
        account = settings.service_account
        self._account = self.declare(account.manifest(name, namespace)) if account else None
        self.volume = settings.volume and Volume(name, settings.volume, **self.as_parent())

        self._declare_schedule()
        self._declare_templates()
        self.repository_output = self.once_deployed(repository)
        self.register_outputs({"repository": repository})

    @property
    def store_urls(self) -> list[str] | Any:
        """The URLs of the object stores that the backup pods use, as patched.

        The list is an Output if an endpoint is one.
        """
        repositories = [
            literal_variables(container).get("RESTIC_REPOSITORY", "")
            for template in filter(None, map(pod_template_of, self.objects))
            for container in containers_of(template)
        ]
        if isinstance(own := self._repository["value"], pulumi.Output):
            # The address needs only the endpoint, so an unknown bucket name must not hide it.
            address = concat("s3:", self.settings.url)
            repositories = [address if each is own else each for each in repositories]
        return derive(_store_urls, repositories, [] if self.volume else [self.settings.url])

    def _keep_labels(self, patched: Manifest) -> Manifest:
        """Refuses a patch that changes one of the labels by which the backup's objects are
        found."""
        for each in (patched, pod_template_of(patched) or {}):
            if lost := self.labels.items() - each.get("metadata", {}).get("labels", {}).items():
                place = ("patches", target_of(patched))
                cause = (
                    f"cannot change the label {min(lost)[0]}: stackctl, the network policies and "
                    "the scheduler find the backups by it"
                )
                raise SettingsError([InvalidSetting(place, cause)])
        return patched

    def _new_pod(self) -> Pod:
        return self._covered.companion(self.labels, self._account, self.settings)

    def _new_repository_pod(self) -> Pod:
        """Returns a pod that works on the repository alone, without the application's files."""
        pod = self._new_pod()
        if self.volume:
            # The pod lists the application's claims and mounts none of them. It is then scheduled
            # as a backup is, even while the application is stopped. On any other node it could
            # bind a node-local repository where no backup can reach it.
            self._mount_volumes(pod, read_only=True)
        return pod

    def _declare_schedule(self) -> None:
        pod, keep = self._new_pod(), self.settings.keep
        volumes = self._mount_volumes(pod, read_only=True)
        kept = {"KEEP_DAYS": keep.days, "KEEP_WEEKS": keep.weeks, "KEEP_MONTHS": keep.months}
        env = {name: str(count) for name, count in kept.items()}
        # The dump comes first, so every upload that it names is on the volume by then.
        template = pod.steps(
            *self._database_step(pod, "dump", REASON="scheduled"),
            self._restic_step(pod, "save", mounts=volumes, writes=True, REASON="scheduled", **env),
        )
        job = {"backoffLimit": 2, "activeDeadlineSeconds": self.settings.timeout_minutes * 60}
        spec = {
            "schedule": self.settings.schedule,
            "timeZone": "Etc/UTC",
            "concurrencyPolicy": "Forbid",
            "jobTemplate": {"spec": {**job, "template": template}},
        }
        annotations = present(**{_DISPOSABLE: "\n".join(self._disposable) or None})
        self._declare("batch/v1", "CronJob", self.name, pod, annotations=annotations, spec=spec)

    def _declare_templates(self) -> None:
        """Declares the PodTemplates that list, verify, repair and restore the backups."""
        pod = self._new_repository_pod()
        template = pod.steps(self._restic_step(pod, "list"))
        self._declare("v1", "PodTemplate", f"{self.name}-list", pod, template=template)

        pod = self._new_repository_pod()
        fetch = self._restic_step(pod, "fetch", "verify")
        template = pod.steps(fetch, *self._database_step(pod, "verify"))
        self._declare("v1", "PodTemplate", f"{self.name}-verify", pod, template=template)

        pod = self._new_repository_pod()
        template = pod.steps(self._restic_step(pod, "repair", writes=True))
        self._declare("v1", "PodTemplate", f"{self.name}-repair", pod, template=template)

        pod = self._new_pod()
        volumes = self._mount_volumes(pod, read_only=False)
        template = pod.steps(
            self._restic_step(pod, "fetch", "begin", mounts=volumes),
            *self._database_step(pod, "load"),
            self._restic_step(pod, "put-back", mounts=volumes),
        )
        self._declare("v1", "PodTemplate", f"{self.name}-restore", pod, template=template)

    def _declare(self, api_version: str, kind: str, name: str, pod: Pod, **body: Any) -> None:
        obj = manifest(api_version, kind, name, self.namespace, labels=self.labels, **body)
        self.declare(obj, needs=pod.needs, after_patches=self._keep_labels)

    def _mount_volumes(self, pod: Pod, *, read_only: bool) -> list[Manifest]:
        folders, covered = self._folders, self._covered
        pod.share_volumes_with(covered, group=self.application, one_node=folders.need_one_node)
        pod.needs += covered.volumes.values()
        # The kubelet never starts a pod that lists one claim as two volumes.
        volume_of: dict[str, str] = {}
        return [
            pod.mount(
                volume_of.setdefault(claim, f"claim-{name}" if name in _OWN_VOLUMES else name),
                {"persistentVolumeClaim": {"claimName": claim}},
                f"{_FOLDER}/volumes/{name}",
                subPath=str(path) if path.parts else None,
                readOnly=read_only or None,
            )
            for name, (claim, path) in folders.by_name.items()
        ]

    def _restic_step(
        self,
        pod: Pod,
        name: str,
        *arguments: str,
        mounts: Sequence[Manifest] = (),
        writes: bool = False,
        **env: str,
    ) -> Manifest:
        """Returns the container that runs the script `<name>.sh` in restic's image.

        A repository on a claim is mounted read-only, unless the script `writes` to it.
        """
        settings, keys = self.settings, self._keys
        if self.volume:
            claim = pod.mount_volume("backup-repository", self.volume, REPOSITORY_MOUNT)
            mounts = [*mounts, claim | present(readOnly=not writes or None)]
        plain = present(
            AWS_DEFAULT_REGION=None if self.volume else settings.region,
            # restic finds the region's token service by this name only.
            AWS_REGION=settings.region if settings.service_account else None,
            RESTIC_CACHE_DIR="/tmp/restic",
            # restic's buffers would otherwise grow with the node's cores and the data's size.
            GOMAXPROCS="2",
            GOGC="20",
            RESTIC_PACK_SIZE="8",
            STACK=pulumi.get_stack(),
            IMAGE=self._covered.patched.server["image"],
            VOLUMES=" ".join(self._folders.by_name),
            EXCLUDE="\n".join(self._exclude),
            DATABASE="yes" if self._database else None,
            KEYS=" ".join(keys.secrets) or None,
            MASTER_KEY_FILE=keys.master_key_file and self._folders.locate(keys.master_key_file),
            JSON_FILE=self._json_file or None,
            **env,
        )
        secrets = [
            pod.secret_variable(*each) for each in {**self._credentials, **keys.secrets}.items()
        ]
        command = ["sh", f"/scripts/{name}.sh", *arguments]
        step = self._step(pod, name, settings.image, command, *mounts)
        step["env"] += [dict(self._repository), *variables(plain), *secrets]
        return step

    def _database_step(self, pod: Pod, action: str, **env: str) -> list[Manifest]:
        """Returns the container that dumps, verifies or loads the database, if there is one."""
        if not self._database:
            return []
        image = self.settings.postgres_image or self._database.image
        command = ["bash", "/scripts/database.sh", action]
        step = self._step(pod, f"{action}-database", image, command)
        step["env"] += variables(env)
        if action != "verify":
            usual = self._database.connect(pod)
            step["env"] += self._connection or usual
        return [step]

    def _step(
        self, pod: Pod, name: str, image: TextInput, command: list[str], *mounts: Manifest
    ) -> Manifest:
        return {
            "name": name,
            "image": image,
            "command": command,
            "workingDir": _FOLDER,
            "env": variables({"HOME": "/tmp", "TMPDIR": "/tmp", "CONNECT_SECONDS": "30"}),
            "volumeMounts": [
                pod.mount_config("scripts", self._scripts, "/scripts", restart_on_change=False),
                pod.mount("tmp", {"emptyDir": {}}, "/tmp"),
                pod.mount("point", {"emptyDir": {}}, f"{_FOLDER}/point"),
                *mounts,
            ],
            "resources": self.settings.resources.manifest(),
            "securityContext": unprivileged(*self._user()) | {"readOnlyRootFilesystem": True},
            "terminationMessagePolicy": "FallbackToLogsOnError",
        }

    def _user(self) -> tuple[int, int]:
        """Returns the server's user and group, which can read every file and must own what is
        restored."""
        pod = self._covered.patched
        security = pod.spec.get("securityContext", {}) | pod.server.get("securityContext", {})
        # An image that starts as root changes to its usual user.
        if not (uid := security.get("runAsUser")):
            return self._covered.fs_group, self._covered.fs_group
        return uid, security.get("runAsGroup", uid)


def _place_in_backup(pod: Pod, path: str) -> str:
    """Returns where a file of the server's is in a restore point, or "" if it is not saved."""
    return SavedFolders(pod, [path]).locate_path(path) or ""


def _store_urls(repositories: list[str], default: list[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, map(_store_url, repositories)))) or default


def _store_url(repository: str) -> str | None:
    """Returns the URL in a restic repository such as `s3:https://host/bucket` or
    `s3:host/bucket`."""
    backend, _, place = repository.partition(":")
    if backend not in ("s3", "rest"):
        return None
    return place if "://" in place else f"https://{place.lstrip('/')}"


def _connection(pod: PatchedPod) -> list[Manifest] | None:
    """Returns the `env` entries that give the server its database URL, if a patch has changed
    them."""
    now = pod.variable_with_sources(URL_VARIABLE)
    if now == pod.unpatched.variable_with_sources(URL_VARIABLE):
        return None
    if not now:
        cause = f"{URL_VARIABLE}, or a variable in it, is no longer in the server's env"
    elif url_in(pod).startswith(_LOOPBACK):
        cause = f"{URL_VARIABLE} leads into the pod itself"
    else:
        return now
    fix = "set it in env to an address that other pods can reach, or use database.external"
    raise SettingsError([pod.problem(f"{cause}, so no backup can dump the database: {fix}")])


def _claims_of(pod: PatchedPod) -> list[str | None]:
    volumes = pod.spec.get("volumes", ())
    return [each.get("persistentVolumeClaim", {}).get("claimName") for each in volumes]


def _refuse_what_cannot_work(
    name: str, settings: BackupSettings, pod: Pod, folders: SavedFolders, database: Postgres | None
) -> None:
    saved = {folder.claim for folder in folders.by_name.values()}
    problems = [
        InvalidSetting((volume.claim_name, "accessMode"), CANNOT_SHARE)
        for volume in pod.volumes.values()
        if volume.claim_name in saved
        and "ReadWriteOncePod" in volume.claim.manifest["spec"].get("accessModes", ())
    ]
    if not saved:
        place = pod.patched.place or (name,)
        problems.append(InvalidSetting(place, "the pod mounts no Volume to back up"))
    if settings.volume and name in _claims_of(pod.patched):
        cause = (
            f"the claim {name} holds the backups, which agents could delete and a restore would "
            "overwrite: give the application another claim"
        )
        problems.append(InvalidSetting(pod.patched.place or (name,), cause))
    if database and database.settings.external and not settings.postgres_image:
        problems.append(InvalidSetting((name, "postgresImage"), NEEDS_A_CLIENT))
    raise_if_any(problems)
