"""What Paperclip and Ruflo have in common: a namespace, one pod, secrets and a route."""

from collections.abc import Iterator, Mapping
from typing import ClassVar, Generic, Literal, TypeVar

import pulumi
from pydantic import Field, field_validator

from .backup import Backup, BackupSettings
from .backup.folders import SavedFolders
from .component import DeclaredObject, NamespacedComponent, holds_data, require_plain
from .core.credentials import pasted_secrets
from .core.manifests import Manifest, manifest
from .core.outputs import TextInput, TextResult, without_problems
from .core.problems import InvalidSetting, KeyPath, refuse
from .core.scalars import LABEL, EnvName, Label, Text
from .core.settings import OrOutput
from .memory_limit import MEMORY_LIMIT, limit_variable, without_false_limits
from .monitoring import Monitoring
from .network import Access, NetworkPolicies
from .network.component import Calls
from .pod import Pod, sharing_volumes, unprivileged
from .pod_secrets import VALUES_SUFFIX, declare_variables
from .postgres import Postgres
from .route import Backend, Bypass, Route, RouteSettings
from .scheduling import Placement
from .secret_references import SecretLocation, SecretVariables
from .service import ServiceSettings, declare_service, service_port
from .service_account import ServiceAccountSettings
from .shell import Shell, ShellSettings
from .site import Site

APPLICATION_UID = 1000
NEEDS_POLICIES = "has no effect without networkPolicies, which is not set"
BACKUPS_OWN = (
    "this is one of the backup's own secrets. Agents inherit the pod's variables, and could read "
    "or delete every backup with it: use keys that open nothing else"
)
BACKUPS_ROLE = (
    "this is the backup's own role. Agents can use the server's role, and could read or delete "
    "every backup with it: give the server a role that opens nothing else"
)


class ApplicationSettings(Placement):
    """The settings that Paperclip and Ruflo share."""

    reserved_variables: ClassVar[dict[str, str]] = {}
    """The variables that `env` may not set, each with the reason."""
    reserved_secrets: ClassVar[tuple[str, ...]] = ()
    """The names that `secrets` may not use, because the component has a Secret of that name."""

    suspend: bool = False
    """Scales the application to zero and keeps its data. Its database and backups keep running."""
    namespace: Label | None = None
    """The namespace that the application runs in. Defaults to `<application>-system`."""
    create_namespace: bool = True
    """Whether the namespace is created. Set it to false if something else owns the namespace."""
    pod_security: Literal["restricted", "baseline"] = "restricted"
    """The namespace's Pod Security level. Under `baseline`, the server keeps its image's user."""
    route: RouteSettings | None = None
    """Routes a host name to the web UI."""
    env: Mapping[EnvName, OrOutput[Text]] = Field(default_factory=dict)
    """More environment variables for the server. Secret ones go in `secrets`."""
    secrets: dict[Label, SecretVariables] = Field(default_factory=dict)
    """Groups of secret environment variables, such as the API keys of one feature. Each group is a
    Secret of its own, `<application>-<name>`, so that a key that is missing from the store switches
    off one feature only. A group is optional unless it sets `required`. Its `values` are in
    `<application>-<name>-values`."""
    network: Access | None = None
    """More clients and destinations for the application. It needs `networkPolicies`."""

    def seen_by_agents(self) -> Iterator[tuple[KeyPath, SecretLocation]]:
        """Yields each secret that agents can read, with the path of the setting that names it."""
        for name, source in self.secrets.items():
            yield from ((("secrets", name), origin) for origin in source.origins())

    def cloud_identity(self) -> ServiceAccountSettings | None:
        """Returns the settings of the server's ServiceAccount, if it may have a cloud role."""
        return None

    @field_validator("env")
    @classmethod
    def _env_is_plain(cls, env: dict[str, TextInput]) -> dict[str, TextInput]:
        reserved = cls.reserved_variables | {MEMORY_LIMIT: "follows from resources"}
        taken = [InvalidSetting((name,), reserved[name]) for name in env if name in reserved]
        pasted = [InvalidSetting(path[1:], cause) for path, cause in pasted_secrets(env, ("env",))]
        refuse(taken + pasted)
        return env

    @field_validator("secrets")
    @classmethod
    def _secret_names_are_free(
        cls, secrets: dict[str, SecretVariables]
    ) -> dict[str, SecretVariables]:
        with_values = [*cls.reserved_secrets, *(name for name in secrets if secrets[name].values)]
        own = [*cls.reserved_secrets, *(name + VALUES_SUFFIX for name in with_values)]
        if taken := sorted(secrets.keys() & own):
            raise ValueError(f"the name {', '.join(taken)} is taken by one of its own Secrets")
        return secrets


SettingsT = TypeVar("SettingsT", bound=ApplicationSettings)


class Application(NamespacedComponent, Generic[SettingsT]):
    """The base class of Paperclip and Ruflo. It creates the namespace, and declares the parts that
    both have."""

    service: DeclaredObject
    route: Route | None
    shell: Shell | None
    backup: Backup | None
    network_policies: NetworkPolicies | None = None
    monitoring: Monitoring | None = None
    deployment: DeclaredObject
    url: TextResult
    """The URL that browsers use."""

    def __init__(
        self,
        kind: str,
        name: str,
        settings: SettingsT,
        site: Site,
        opts: pulumi.ResourceOptions | None,
    ) -> None:
        require_plain(kind, name=name)
        self.settings, _ = without_problems(
            (settings.with_checked_outputs(name), site.backup),
            lambda both: _conflicts(name, *both, has_policies=bool(site.network_policies)),
        )
        super().__init__(kind, name, settings.namespace or f"{name}-system", site, opts)
        self.labels = {"app.kubernetes.io/name": name, "app.kubernetes.io/component": "server"}
        self.suspended = settings.suspend
        self.route = self.shell = self.backup = None
        if settings.create_namespace:
            levels = {
                f"pod-security.kubernetes.io/{mode}": settings.pod_security
                for mode in ("enforce", "audit", "warn")
            }
            # Deleting a Namespace deletes its claims, whatever Pulumi protects.
            namespace = self.declare(
                manifest("v1", "Namespace", self.namespace, labels=levels),
                opts=holds_data(),
                scoped=self.namespace != f"{name}-system",
            )
            self.precede_children(namespace.resource)
        self.namespace_output = self.once_deployed(self.namespace)
        """The namespace's name, as an Output that waits only for the Namespace."""

    def _server_security(self) -> Manifest | None:
        return unprivileged(APPLICATION_UID) if self.settings.pod_security != "baseline" else None

    def _declare_feature_secrets(self, pod: Pod) -> list[Manifest]:
        return [
            pod.secret_variables(secret)
            for feature, source in self.settings.secrets.items()
            for secret in declare_variables(self, f"{self.name}-{feature}", source)
        ]

    def _expose(
        self,
        suffix: str,
        settings: ServiceSettings,
        port: int,
        *,
        health_path: str,
        bypass: Bypass | None = None,
        user_header: str | None = None,
    ) -> None:
        """Declares the web UI's Service, and the route to it if the settings ask for one."""
        name, http = f"{self.name}-{suffix}", service_port("http", port)
        settings = settings.unawaited() if self.suspended else settings
        self.service = declare_service(self, name, self.labels, http, settings=settings)
        if route := self.settings.route:
            self.route = Route(
                self.name,
                route,
                backend=Backend(name, self.namespace, port, health_path),
                bypass=bypass,
                user_header=user_header,
                site=self.site,
                opts=self.child_options(),
            )

    def _declare_shell(
        self, settings: ShellSettings, variant: Literal["ruflo", "paperclip"]
    ) -> Shell:
        if self.suspended:
            settings = settings.model_copy(update={"service": settings.service.unawaited()})
        name = f"{self.name}-shell"
        return Shell(name, settings, selector=self.labels, variant=variant, **self.as_parent())

    def _declare_deployment(self, pod: Pod) -> DeclaredObject:
        for container in pod.containers:
            container["env"].append(limit_variable())
        deployment = pod.deployment(
            self.name, self.namespace, run_alone=True, suspend=self.suspended
        )
        return self.declare(
            deployment, needs=pod.needs, after_patches=lambda patched: self._complete(pod, patched)
        )

    def _complete(self, pod: Pod, deployment: Manifest) -> Manifest:
        """Returns the patched Deployment with the parts that depend on what the patches did."""
        deployment = without_false_limits(deployment)
        pod.follow(deployment)
        if self.site.backup:
            one_node, spec = SavedFolders(pod).need_one_node, deployment["spec"]
            spec["template"] = sharing_volumes(spec["template"], self.name, one_node)
        return deployment

    def _finish(self, pod: Pod, calls: Calls, database: Postgres | None = None) -> None:
        """Declares what is derived from all the other objects, and registers the outputs."""
        if self.site.network_policies:
            self.network_policies = NetworkPolicies(
                self.name,
                self.site.network_policies,
                pod=pod,
                services=[self.service, *([self.shell.service] if self.shell else [])],
                access=self.settings.network,
                calls=calls,
                route=self.route,
                database=database,
                backup=self.backup,
                owns_namespace=self.settings.create_namespace,
                **self.as_parent(),
            )
        if alerts := self.site.monitoring:
            self.monitoring = Monitoring(
                self.name, alerts, objects=self.objects, quiet=self.suspended, **self.as_parent()
            )
        self.url_output = self.once_deployed(self.url)
        self.service_name_output = self.service.resource.urn.apply(lambda _: self.service.name)
        self.register_outputs({"url": self.url, "namespace": self.namespace})


def _conflicts(
    name: str, settings: ApplicationSettings, backup: BackupSettings | None, *, has_policies: bool
) -> Iterator[InvalidSetting]:
    try:
        LABEL.check(name)
    except ValueError:
        yield InvalidSetting((name,), f"the objects take this name, so use {LABEL.expected}")
    if settings.network and not has_policies:
        yield InvalidSetting((name, "network"), NEEDS_POLICIES)
    if backup:
        sources = {"RESTIC_PASSWORD": backup.password, **backup.credentials}
        kept_from_agents = [source.origin(key) for key, source in sources.items()]
        kept_from_agents += [
            SecretLocation(f"{name}-backup{end}", None) for end in ("", VALUES_SUFFIX)
        ]
        for path, origin in settings.seen_by_agents():
            if any(map(origin.overlaps, kept_from_agents)):
                yield InvalidSetting((name, *path), BACKUPS_OWN)
        own, backups = settings.cloud_identity(), backup.service_account
        if own and backups and own.shares_a_role_with(backups):
            yield InvalidSetting((name, "serviceAccount"), BACKUPS_ROLE)
