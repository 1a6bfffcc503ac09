"""Ruflo: the ruvocal chat UI and a shell for running swarms, sharing one workspace."""

from collections.abc import Iterator, Mapping
from posixpath import join, normpath
from typing import Annotated, ClassVar, Self

import pulumi
from pydantic import Field, model_validator

from .application import APPLICATION_UID, Application, ApplicationSettings
from .backup import Backup
from .core.manifests import Manifest, present, probe, script, service_account, variables
from .core.outputs import TextInput, derive, if_plain
from .core.problems import InvalidSetting, KeyPath, SettingsError, refuse
from .core.scalars import EnvName, Image, StoreKey, TextPattern
from .core.settings import OrOutput, Settings, text_or
from .default_images import DEFAULT_IMAGES
from .network import NetworkPolicies
from .network.isolation import why_not_isolated
from .patched_pod import PatchedPod, literal_variables
from .pod import Pod
from .pod_secrets import declare_secret, declare_variables
from .route import why_no_sign_on
from .scheduling import Resources
from .secret_references import IssuedSecret, SecretLocation, SecretVariables
from .service import ServiceSettings, url_host
from .shell import ShellSettings
from .site import Site, litellm_url
from .volume import Volume, VolumeSettings

PORT = 3000
SERVICE_PORT = 80
_DATA_FOLDER = "/app/db"
_STATE_FILE = "ruvocal.rvf.json"
# A patch's volume of the same name, or its mount at the same path, would merge over these.
_SCRIPTS_VOLUME = "agent-stack-ruflo-guards"
_SCRIPTS_FOLDER = "/etc/agent-stack-ruflo"
_WRAPPER = f"{_SCRIPTS_FOLDER}/start.sh"
_SCRIPTS = ("start.sh", "check-state.cjs", "keep-state.cjs", "retry-models.cjs")
_USER_SCRIPT = "keep-user.cjs"
_PRELOAD_USER_SCRIPT = (
    f'export NODE_OPTIONS="--require \\"${{0%/*}}/{_USER_SCRIPT}\\" $NODE_OPTIONS"'
)
_USER_HEADER = "TRUSTED_EMAIL_HEADER"
_FORGEABLE = "whoever reaches Ruflo without signing on could act as any user"
# The pages need LiteLLM's model list, and this path does not.
_HEALTH_PATH = "/api/v2/feature-flags"

HeaderName = Annotated[
    str, TextPattern(r"[A-Za-z][-A-Za-z0-9]*", "a header's name, such as X-authentik-email")
]

_StoreKeyOrSource = Annotated[OrOutput[StoreKey] | IssuedSecret, text_or(IssuedSecret)]


class RufloLlm(Settings):
    """The keys with which Ruflo calls language models."""

    key: IssuedSecret
    """A LiteLLM virtual key, which becomes `OPENAI_API_KEY`. LiteLLM answers 401 to a model
    provider's own key."""
    extra_keys: Mapping[EnvName, _StoreKeyOrSource] = Field(default_factory=dict)
    """More secret variables for the server and the shell, each with its key in the secret store, or
    with any other source."""
    required: bool = True
    """Whether the pod must wait for the key. Without it the shell works, and the UI answers
    500."""

    @model_validator(mode="after")
    def _extra_keys_fit(self) -> Self:
        if taken := sorted(self.extra_keys.keys() & {"OPENAI_API_KEY", "OPENAI_BASE_URL"}):
            raise ValueError(f"extraKeys cannot set {', '.join(taken)}")
        return self

    def sources(self) -> dict[str, IssuedSecret]:
        """Returns the source of each variable, the LiteLLM key's first."""
        return {"OPENAI_API_KEY": self.key} | {
            name: source if isinstance(source, IssuedSecret) else IssuedSecret(store=source)
            for name, source in self.extra_keys.items()
        }


class RufloSettings(ApplicationSettings):
    """The settings of Ruflo. Only `llm` is required."""

    reserved_variables: ClassVar[dict[str, str]] = {
        "DATABASE_URL": "is ignored: Ruflo keeps its state in a file on its volume",
        "PORT": "is fixed",
        "OPENAI_BASE_URL": "follows from litellmUrl",
        "LITELLM_BASE_URL": "follows from litellmUrl",
    }
    reserved_secrets = ("backup", "llm", "shell-alerts", "shell-ssh-keys")

    image: OrOutput[Image] = DEFAULT_IMAGES["ruflo-server"]
    """The server's image. It must have upstream's `/app/entrypoint.sh`. Uploads need a build from
    2026-06-04 or later."""
    llm: RufloLlm
    """The keys with which Ruflo signs in to LiteLLM."""
    service: ServiceSettings = ServiceSettings()
    """How the web UI's Service, `ruflo-web`, is exposed. The UI asks for no login, so keep it
    behind one."""
    user_header: HeaderName | None = None
    """The header in which the sign-on middleware names the user, who then has conversations of
    their own in any browser. Needs `routing.traefik.signOn`, and `networkPolicies` that let only
    Traefik reach the UI. Conversations from before are no longer shown."""
    volume: VolumeSettings = VolumeSettings(size="5Gi")
    """The volume at `/app/db`, which holds all of the UI's state in one file."""
    workspace: VolumeSettings = VolumeSettings(size="20Gi")
    """The volume at `/workspace`, which the server and the shell share."""
    resources: Resources = Resources.of(("1", "2Gi"), ("4", "8Gi"))
    """The CPU and memory of the server's container."""
    shell: ShellSettings | None = ShellSettings()
    """The SSH sidecar. `null` leaves it out."""

    def seen_by_agents(self) -> Iterator[tuple[KeyPath, SecretLocation]]:
        yield from super().seen_by_agents()
        for name, source in self.llm.sources().items():
            path = ("extraKeys", name) if name in self.llm.extra_keys else ("key",)
            yield ("llm", *path), source.origin(name)

    @model_validator(mode="after")
    def _user_header_is_set_once(self) -> Self:
        if self.user_header and _USER_HEADER in self.env:
            refuse([InvalidSetting(("env", _USER_HEADER), "follows from userHeader")])
        return self


class Ruflo(Application[RufloSettings]):
    """Ruflo's chat UI and its shell, in one pod. It needs `site.litellm_url`.

    The server starts through `scripts/ruflo/start.sh`, which guards its state file. Its children
    are `deployment`, `service`, `volume` and `workspace` and, when they are asked for, `route`,
    `shell`, `backup`, `network_policies` and `monitoring`.

    Example:
        settings = RufloSettings(llm=RufloLlm(key=IssuedSecret(existing="litellm-key")))
        app = Ruflo("ruflo", settings, site=Site(litellm_url="http://litellm.litellm.svc:4000"))
        pulumi.export("url", app.url_output)
    """

    def __init__(
        self,
        name: str,
        settings: RufloSettings,
        *,
        site: Site,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        self._litellm_url = litellm_url(site, name)
        if settings.user_header:
            _refuse_user_header(name, _why_no_user_header(settings, site))
        super().__init__("Ruflo", name, settings, site, opts)
        settings = self.settings

        self.volume = Volume(f"{name}-data", settings.volume, **self.as_parent())
        self.workspace = Volume(f"{name}-workspace", settings.workspace, **self.as_parent())
        self._expose(
            "web",
            settings.service,
            SERVICE_PORT,
            health_path=_HEALTH_PATH,
            user_header=settings.user_header,
        )
        address = settings.service.address
        direct_url = f"http://{url_host(address)}" if address else f"http://localhost:{PORT}"
        self.url = self.route.url if self.route else direct_url

        pod = Pod(
            self.labels,
            fs_group=APPLICATION_UID,
            placement=settings,
            grace_seconds=45,
            service_account=self.declare(service_account(name, self.namespace)),
        )
        workspace = pod.mount_volume("workspace", self.workspace, "/workspace")
        llm_env, llm_env_from = self._declare_llm(pod)
        pod.containers.append(self._server(pod, workspace, llm_env, llm_env_from))
        if settings.shell:
            self.shell = self._declare_shell(settings.shell, "ruflo")
            self.shell.join(pod, mounts=[workspace], env=llm_env, env_from=llm_env_from)
        # Two servers would overwrite each other's state file.
        self.deployment = self._declare_deployment(pod)
        if site.backup:
            # A backup follows the pod as patched, so it comes after the Deployment.
            self.backup = Backup(
                f"{name}-backup",
                site.backup,
                pod=pod,
                disposable=[f"{_STATE_FILE}.draft"],
                json_file=_state_file(pod.patched),
                **self.as_parent(),
            )
        self._finish(pod, {"litellm": self._litellm_url})
        if settings.user_header and self.network_policies:
            self._check_user_header(pod.patched, self.network_policies)

    def _check_user_header(self, pod: PatchedPod, policies: NetworkPolicies) -> None:
        """Refuses `userHeader` if, after the patches, anything but the sign-on could set it."""
        if cause := why_not_isolated(policies, pod, self.service.manifest):
            _refuse_user_header(self.name, f"{_FORGEABLE}, and {cause}")
        if literal_variables(pod.server).get(_USER_HEADER) != self.settings.user_header:
            cause = f"{_USER_HEADER} follows from userHeader, so a patch cannot change it"
            raise SettingsError([pod.problem(cause)])

    def _complete(self, pod: Pod, deployment: Manifest) -> Manifest:
        deployment = super()._complete(pod, deployment)
        server = pod.patched.server
        has_scripts = any(it["name"] == _SCRIPTS_VOLUME for it in server.get("volumeMounts", ()))
        # This comes after the patches, or a patched `command` would get these as its arguments.
        if has_scripts and not server.get("command") and "args" not in server:
            # `args` and not `command`, so that the image's tini stays PID 1.
            server["args"] = ["bash", _WRAPPER, "/app/entrypoint.sh"]
        words = [*server.get("command", ()), *server.get("args", ())]
        if not any(_WRAPPER in str(word) for word in words):
            cause = (
                "the server no longer starts through its wrapper, so nothing guards its state file "
                "or retries the model list. To keep both, start it with "
                f"`bash {_WRAPPER} /app/entrypoint.sh`"
            )
            pulumi.log.warn(str(pod.patched.problem(cause)))
        return deployment

    def _declare_llm(self, pod: Pod) -> tuple[list[Manifest], list[Manifest]]:
        """Returns the `env` and `envFrom` entries that point an OpenAI client at LiteLLM."""
        llm, name = self.settings.llm, f"{self.name}-llm"
        # The URL is in the pod template and not in the Secret, so that a change restarts the pod.
        env = variables({"OPENAI_BASE_URL": self._litellm_url})
        sources = llm.sources()
        stored = {key: entry for key, it in sources.items() if (entry := it.store_entry())}
        others = declare_secret(self, name, {k: it for k, it in sources.items() if k not in stored})
        env += [pod.secret_variable(*each, optional=not llm.required) for each in others.items()]
        if not stored:
            return env, []
        group = declare_variables(self, name, SecretVariables(store=stored, required=llm.required))
        return env, [*map(pod.secret_variables, group)]

    def _server(
        self, pod: Pod, workspace: Manifest, llm_env: list[Manifest], llm_env_from: list[Manifest]
    ) -> Manifest:
        settings = self.settings
        plain: dict[str, TextInput] = {
            "LITELLM_BASE_URL": self._litellm_url,
            "PORT": str(PORT),
            "RVF_DB_PATH": _DATA_FOLDER,
            # Otherwise every start logs a link that makes its reader an admin.
            "ADMIN_CLI_LOGIN": "false",
            **self._cookie_variables(),
            **settings.env,
        }
        files = {file: script(f"ruflo/{file}") for file in _SCRIPTS}
        if settings.user_header:
            files[_USER_SCRIPT] = script(f"ruflo/{_USER_SCRIPT}")
            plain[_USER_HEADER] = settings.user_header
            # Added here, so that the pods of stacks without the setting do not restart for it.
            files["start.sh"] = f"{_PRELOAD_USER_SCRIPT}\n{files['start.sh']}"
        scripts = self.declare_config(f"{self.name}-scripts", files)
        serving = {"httpGet": {"path": _HEALTH_PATH, "port": "http"}}
        return present(
            name="ruflo",
            image=settings.image,
            ports=[{"name": "http", "containerPort": PORT}],
            env=[*variables(plain), *llm_env],
            envFrom=[*llm_env_from, *self._declare_feature_secrets(pod)],
            volumeMounts=[
                workspace,
                pod.mount_volume("data", self.volume, _DATA_FOLDER),
                pod.mount_config(_SCRIPTS_VOLUME, scripts, _SCRIPTS_FOLDER),
            ],
            resources=settings.resources.manifest(),
            securityContext=self._server_security(),
            startupProbe=probe(serving, period=5, failures=60),
            readinessProbe=probe(serving, period=30),
            livenessProbe=probe(serving, period=60),
        )

    def _cookie_variables(self) -> dict[str, str]:
        """Returns the variables that let the session cookie work where plain HTTP reaches the UI.

        A browser drops the default cookie there, and its user then gets 403.
        """
        if self.route and self.route.routing.https and not self.settings.service.is_load_balancer:
            return {}
        return {"COOKIE_SECURE": "false", "COOKIE_SAMESITE": "lax"}


def _why_no_user_header(settings: RufloSettings, site: Site) -> str | None:
    """Returns why `userHeader` would not be safe, as far as the settings alone show it."""
    if cause := why_no_sign_on(settings.route, site):
        return cause
    if not site.network_policies:
        return f"needs networkPolicies, which is not set: {_FORGEABLE}"
    if settings.service.is_load_balancer:
        return f"cannot go with a LoadBalancer in service: {_FORGEABLE}"
    return None


def _refuse_user_header(name: str, cause: str | None) -> None:
    if cause:
        raise SettingsError([InvalidSetting((name, "userHeader"), cause)])


def _state_file(pod: PatchedPod) -> TextInput | None:
    """Returns the state file's path in the server's container, or None if only the pod knows it."""
    folder = literal_variables(pod.server).get("RVF_DB_PATH")
    if folder is None or "$(" in if_plain(folder).replace("$$", ""):
        cause = "RVF_DB_PATH is not spelt out, so backups cannot check that the state file is whole"
        pulumi.log.warn(str(pod.problem(cause)))
        return None
    start = pod.server.get("workingDir", "/app")
    folder = derive(str.replace, folder, "$$", "$")
    return derive(normpath, derive(join, start, folder, _STATE_FILE))
