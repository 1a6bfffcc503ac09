"""What Paperclip and Ruflo have in common: a namespace, one pod, feature secrets and a route."""

from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar, Literal

import pulumi
from pydantic import Field, field_validator

from .backup import Backup, Keys
from .backup.folders import SavedFolders
from .core.component import Component, Declared, holds_data
from .core.credentials import pasted_secrets
from .core.manifests import Manifest, manifest
from .core.problems import KeyPath, Problem, SettingsError, refuse
from .core.scalars import EnvName, Label, Text
from .memory_limit import MEMORY_LIMIT, limit_variable, without_false_limits
from .monitoring import Monitoring
from .network import Access, NetworkPolicies
from .pod import Pod, sharing_volumes, unprivileged
from .postgres import Postgres
from .route import Backend, Route, RouteSettings
from .scheduling import Placement
from .secret_references import Origin, SecretVariables, declare_variables
from .service import ServiceSettings, declare_service, service_port
from .shell import Shell, ShellSettings
from .site import Site
from .volume import Volume, VolumeSettings

APPLICATION_UID = 1000
NEEDS_POLICIES = "has no effect without networkPolicies, which is not set"
BACKUPS_OWN = (
    "this is one of the backup's own secrets. Agents inherit the pod's variables, and could read "
    "or delete every backup with it: use keys that open nothing else"
)


class ApplicationSettings(Placement):
    reserved_variables: ClassVar[dict[str, str]] = {}
    """Variables that `env` may not set, each with the reason."""
    reserved_secrets: ClassVar[tuple[str, ...]] = ()
    """Names that `secrets` may not use, because the component has a Secret of that name."""

    suspend: bool = False
    """Stops its pod and keeps its data. The database and the backups keep running."""
    namespace: Label | None = None
    """Defaults to `<application>-system`."""
    create_namespace: bool = True
    """False when the namespace exists and something else owns it."""
    pod_security: Literal["restricted", "baseline"] = "restricted"
    """The namespace's Pod Security level. Under `baseline`, the server keeps its image's user."""
    route: RouteSettings | None = None
    """A host name for the web UI."""
    env: dict[EnvName, Text] = Field(default_factory=dict)
    """More variables for the server. Secret ones go in `secrets`."""
    secrets: dict[Label, SecretVariables] = Field(default_factory=dict)
    """Feature secrets by name, optional unless they say otherwise. Each is a Secret of its own,
    `<application>-<name>`, so that a key missing from the store switches off one feature only."""
    network: Access | None = None
    """More clients and destinations, under `networkPolicies`."""

    def seen_by_agents(self) -> Iterator[tuple[KeyPath, Origin]]:
        """The secrets that agents can read, each with the setting that names it."""
        for name, source in self.secrets.items():
            yield from ((("secrets", name), origin) for origin in source.origins())

    @field_validator("env")
    @classmethod
    def _env_is_plain(cls, env: dict[str, str]) -> dict[str, str]:
        reserved = cls.reserved_variables | {MEMORY_LIMIT: "follows from resources"}
        taken = [Problem((name,), reserved[name]) for name in env if name in reserved]
        pasted = [Problem(path[1:], cause) for path, cause in pasted_secrets(env, ("env",))]
        refuse(taken + pasted)
        return env

    @field_validator("secrets")
    @classmethod
    def _secret_names_are_free(
        cls, secrets: dict[str, SecretVariables]
    ) -> dict[str, SecretVariables]:
        if taken := sorted(secrets.keys() & cls.reserved_secrets):
            raise ValueError(f"the name {', '.join(taken)} is taken by one of its own Secrets")
        return secrets


class Application(Component):
    service: Declared
    route: Route | None
    shell: Shell | None
    backup: Backup | None

    def __init__(
        self,
        kind: str,
        name: str,
        settings: ApplicationSettings,
        site: Site | None,
        opts: pulumi.ResourceOptions | None,
    ) -> None:
        if problems := [*_conflicts(name, settings, site or Site())]:
            raise SettingsError(problems)
        super().__init__(kind, name, site, opts)
        self.name = name
        self.namespace = settings.namespace or f"{name}-system"
        self.labels = {"app.kubernetes.io/name": name, "app.kubernetes.io/component": "server"}
        self.suspended = settings.suspend
        self._settings = settings
        if settings.create_namespace:
            levels = {
                f"pod-security.kubernetes.io/{mode}": settings.pod_security
                for mode in ("enforce", "audit", "warn")
            }
            # Deleting a Namespace deletes its claims, whatever Pulumi protects.
            namespace = self.declare(
                manifest("v1", "Namespace", self.namespace, labels=levels), opts=holds_data()
            )
            self.precede_children(namespace.resource)

    def _server_security(self) -> Manifest | None:
        return unprivileged(APPLICATION_UID) if self._settings.pod_security != "baseline" else None

    def _declare_feature_secrets(self, pod: Pod) -> list[Manifest]:
        return [
            pod.secret_variables(
                declare_variables(self, f"{self.name}-{feature}", source, namespace=self.namespace)
            )
            for feature, source in self._settings.secrets.items()
        ]

    def _declare_volume(self, suffix: str, settings: VolumeSettings) -> Volume:
        return Volume(
            f"{self.name}-{suffix}",
            settings,
            namespace=self.namespace,
            site=self.site,
            opts=self.child_options(),
        )

    def _declare_service(self, suffix: str, settings: ServiceSettings, port: int) -> Declared:
        return declare_service(
            self,
            f"{self.name}-{suffix}",
            settings.unawaited() if self.suspended else settings,
            namespace=self.namespace,
            selector=self.labels,
            ports=[service_port("http", port)],
        )

    def _declare_route(self, service: str, port: int) -> Route | None:
        if not self._settings.route:
            return None
        return Route(
            self.name,
            self._settings.route,
            backend=Backend(service, self.namespace, port),
            site=self.site,
            opts=self.child_options(),
        )

    def _declare_backup(
        self,
        pod: Pod,
        database: Postgres | None = None,
        keys: Keys | None = None,
        exclude: Sequence[str] = (),
        json_file: str | None = None,
        state: Sequence[str] = (),
    ) -> Backup | None:
        """It follows the pod as patched, so it comes after the Deployment."""
        if not self.site.backup:
            return None
        return Backup(
            f"{self.name}-backup",
            self.site.backup,
            namespace=self.namespace,
            pod=pod,
            database=database,
            keys=keys,
            exclude=exclude,
            json_file=json_file,
            state=state,
            site=self.site,
            opts=self.child_options(),
        )

    def _declare_shell(
        self, settings: ShellSettings | None, variant: Literal["ruflo", "paperclip"]
    ) -> Shell | None:
        if not settings:
            return None
        if self.suspended:
            settings = settings.model_copy(update={"service": settings.service.unawaited()})
        return Shell(
            f"{self.name}-shell",
            settings,
            namespace=self.namespace,
            selector=self.labels,
            variant=variant,
            site=self.site,
            opts=self.child_options(),
        )

    def _declare_deployment(self, pod: Pod) -> Declared:
        for container in pod.containers:
            container["env"].append(limit_variable())
        deployment = pod.deployment(
            self.name, self.namespace, run_alone=True, suspend=self.suspended
        )
        return self.declare(
            deployment, needs=pod.needs, after_patches=lambda patched: self._complete(pod, patched)
        )

    def _complete(self, pod: Pod, deployment: Manifest) -> Manifest:
        """Adds to the patched Deployment what depends on the patches."""
        deployment = without_false_limits(deployment)
        pod.follow(deployment)
        if self.site.backup:
            one_node, spec = SavedFolders(pod).need_one_node, deployment["spec"]
            spec["template"] = sharing_volumes(spec["template"], self.name, one_node)
        return deployment

    def _declare_network_policies(
        self, pod: Pod, calls: Mapping[str, str], database: Postgres | None = None
    ) -> None:
        if not self.site.network_policies:
            return
        NetworkPolicies(
            self.name,
            self.site.network_policies,
            namespace=self.namespace,
            pod=pod,
            services=[self.service, *([self.shell.service] if self.shell else [])],
            access=self._settings.network,
            calls=calls,
            route=self.route,
            database=database,
            backup=self.backup,
            owns_namespace=self._settings.create_namespace,
            site=self.site,
            opts=self.child_options(),
        )

    def _declare_monitoring(self) -> None:
        """It watches what has been declared, so it comes last."""
        if not self.site.monitoring:
            return
        Monitoring(
            self.name,
            self.site.monitoring,
            namespace=self.namespace,
            objects=self.objects,
            quiet=self.suspended,
            site=self.site,
            opts=self.child_options(),
        )


def _conflicts(name: str, settings: ApplicationSettings, site: Site) -> Iterator[Problem]:
    if settings.network and not site.network_policies:
        yield Problem((name, "network"), NEEDS_POLICIES)
    if backup := site.backup:
        sources = {"RESTIC_PASSWORD": backup.password, **backup.credentials}
        kept_from_agents = [source.origin(key) for key, source in sources.items()]
        kept_from_agents.append(Origin(f"{name}-backup", None))
        for path, origin in settings.seen_by_agents():
            if any(map(origin.overlaps, kept_from_agents)):
                yield Problem((name, *path), BACKUPS_OWN)
