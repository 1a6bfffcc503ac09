"""The Paperclip component: its Deployment, configuration and keys."""

from typing import Any
from urllib.parse import urlsplit

import pulumi

from ..application import APPLICATION_UID, Application
from ..backup import Backup, Keys
from ..core.manifests import Manifest, present, probe, script, variables
from ..core.outputs import TextInput, derive, if_plain
from ..core.problems import SettingsError
from ..core.receipts import with_receipts
from ..memory_limit import MEMORY_LIMIT_FOR_ACP, limit_variable
from ..network.component import Calls
from ..patched_pod import PatchedPod, literal_variables
from ..pod import Pod, unprivileged
from ..pod_secrets import SecretKey, declare_key, declare_secret
from ..postgres import Postgres
from ..service import url_host
from ..site import Site, litellm_url
from ..volume import Volume
from .litellm_agents import HERMES_FOLDER, HOME, INSTALLED, KEY, OPENCODE_FOLDER, LitellmAgents
from .settings import SIGN_UP_VARIABLE, PaperclipSettings, unfit_database

PORT = 3100
_HEALTH_PATH = "/api/health"
_INSTANCE = "instances/default"
# Agents inherit every variable but `PAPERCLIP_*`, so the keys go under such names.
_KEY_VARIABLES = {
    "AUTH_SECRET": "PAPERCLIP_AGENT_JWT_SECRET",
    "MASTER_KEY": "PAPERCLIP_SECRETS_MASTER_KEY",
}
_SIGNING_VARIABLES = ("PAPERCLIP_AGENT_JWT_SECRET", "BETTER_AUTH_SECRET")
_TOOL_SECRET = "PAPERCLIP_TOOL_ACTION_SIGNING_SECRET"


class Paperclip(Application[PaperclipSettings]):
    """Paperclip in a namespace of its own, with a volume, a Service and a PostgreSQL database.

    Its children are `deployment`, `service`, `volume` and `database` and, when they are asked for,
    `route`, `shell`, `backup`, `network_policies` and `monitoring`.

    Example:
        settings = PaperclipSettings(route=RouteSettings(host="paperclip.example.com"))
        app = Paperclip("paperclip", settings)
        pulumi.export("url", app.url_output)
    """

    def __init__(
        self,
        name: str,
        settings: PaperclipSettings | None = None,
        *,
        site: Site | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        settings = settings or PaperclipSettings()
        self._litellm_url = (
            litellm_url(site, name, "litellmAgents") if settings.litellm_agents else ""
        )
        webhooks = settings.public_webhooks
        bypass = webhooks.bypass(name, settings.route, site or Site()) if webhooks else None
        super().__init__("Paperclip", name, settings, site or Site(), opts)
        settings, agents = self.settings, self.settings.litellm_agents

        self.volume = Volume(f"{name}-data", settings.volume, **self.as_parent())
        self.database = Postgres(f"{name}-db", settings.database, **self.as_parent())
        if not settings.database.external:
            derive(self._check_patched_database, self.database.image)
        self._expose("lb", settings.service, PORT, health_path=_HEALTH_PATH, bypass=bypass)
        address = settings.service.address
        direct_url = f"http://{url_host(address or 'localhost')}:{PORT}"
        self.url = settings.public_url or (self.route.url if self.route else direct_url)

        role = settings.service_account
        account = self.declare(role.manifest(name, self.namespace)) if role else None
        pod = Pod(
            self.labels,
            fs_group=APPLICATION_UID,
            placement=settings,
            grace_seconds=settings.grace_seconds,
            service_account=account,
        )
        data = pod.mount_volume("data", self.volume, HOME)
        self._add_database_wait(pod)
        keys = self._declare_keys()
        server = self._server(pod, data, keys)
        pod.containers.append(server)
        if agents:
            self._add_litellm_agents(agents, pod, server, data)
        if settings.shell:
            self.shell = self._declare_shell(settings.shell, "paperclip")
            self.shell.join(pod, mounts=[data])
        # Only one pod may run: locks and events live in one process, and migrations take no lock.
        self.deployment = self._declare_deployment(pod)
        if self.site.backup:
            # A backup follows the pod as patched, so it comes after the Deployment.
            self.backup = Backup(
                f"{name}-backup",
                self.site.backup,
                pod=pod,
                database=self.database,
                keys=_saved_keys(pod.patched, keys),
                disposable=[f"{_INSTANCE}/data/backups", *(INSTALLED if agents else ())],
                state=[f"{HOME}/{_INSTANCE}/{it}" for it in self._state()],
                **self.as_parent(),
            )
        self._finish(pod, self._calls(pod.patched), self.database)

    def _check_patched_database(self, image: str) -> None:
        if cause := unfit_database(image):
            raise SettingsError([self.database.pod.patched.problem(cause)])

    def _complete(self, pod: Pod, deployment: Manifest) -> Manifest:
        deployment = super()._complete(pod, deployment)
        deployment = with_receipts(deployment, {"rolled-back": self.settings.rolled_back})
        patched = pod.patched
        supplied = [{*group.store, *group.values} for group in self.settings.secrets.values()]
        if patched.variable(_TOOL_SECRET) or any(_TOOL_SECRET in each for each in supplied):
            return deployment
        # Kubernetes leaves an unknown `$(NAME)` as it is, which would be a key that anyone knows.
        if source := next(filter(patched.variable, _SIGNING_VARIABLES), None):
            # A derived key needs no Secret of its own, and is in every backup. The suffix
            # keeps a signature that was made for one purpose from being valid for the other.
            patched.server["env"].append({"name": _TOOL_SECRET, "value": f"$({source}):tools"})
        return deployment

    def _state(self) -> list[str]:
        """Returns the paths in the instance's folder whose contents are kept nowhere else."""
        paths = [".", "companies", "secrets", "secrets/master.key"]
        return paths if self.settings.uploads else [*paths, "data/storage"]

    def _calls(self, pod: PatchedPod) -> Calls:
        """Returns the URLs of LiteLLM and of the uploads' store, if the patched pod uses them."""
        server = self._config.manifest["data"] | literal_variables(pod.server)
        values = [
            it for each in (server, *map(literal_variables, pod.containers)) for it in each.values()
        ]
        litellm: Any = self.site.litellm_url
        # A plain value that holds the URL settles it, without waiting for any Output.
        if litellm and not (if_plain(litellm) and _if_mentioned(litellm, [*map(if_plain, values)])):
            litellm = derive(_if_mentioned, litellm, values)
        configured = self.settings.uploads.url if self.settings.uploads else None
        uploads = derive(
            lambda provider, endpoint, url: endpoint if provider == "s3" else url,
            server.get("PAPERCLIP_STORAGE_PROVIDER"),
            server.get("PAPERCLIP_STORAGE_S3_ENDPOINT", configured),
            configured,
        )
        return present(litellm=litellm, uploads=uploads)

    def _allowed_hosts(self) -> TextInput:
        """Returns every host that Paperclip answers for, with commas between them."""
        settings, service = self.settings, f"{self.service.name}.{self.namespace}"
        hosts = [
            settings.service.address,
            settings.route.host if settings.route else None,
            derive(lambda url: urlsplit(url).hostname, self.url),
            f"{service}.svc.cluster.local",
            f"{service}.svc",
            service,
            self.service.name,
            *settings.allowed_hosts,
        ]
        return derive(lambda known: ",".join(dict.fromkeys(filter(None, known))), hosts)

    def _pod_address_variables(self) -> list[Manifest]:
        """Returns the `env` entries that add the pod's own address to the allowed hosts."""
        is_wanted = self.settings.allow_pod_address
        if is_wanted is None:
            is_wanted = bool(self.route and self.route.routing.balancer_checks_pods)
        if not is_wanted:
            return []
        address, hosts = "PAPERCLIP_POD_ADDRESS", "PAPERCLIP_ALLOWED_HOSTNAMES"
        return [
            {"name": address, "valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}},
            # The kubelet reads the ConfigMap first, so this extends the list that is there.
            {"name": hosts, "value": f"$({hosts}),$({address})"},
        ]

    def _configuration(self) -> dict[str, TextInput]:
        agents = self.settings.litellm_agents
        return {
            "HOST": "0.0.0.0",
            "PORT": str(PORT),
            "SERVE_UI": "true",
            "PAPERCLIP_HOME": HOME,
            "PAPERCLIP_DEPLOYMENT_MODE": "authenticated",
            "PAPERCLIP_DEPLOYMENT_EXPOSURE": "private",
            "PAPERCLIP_PUBLIC_URL": self.url,
            "PAPERCLIP_ALLOWED_HOSTNAMES": self._allowed_hosts(),
            # Agents would otherwise call the public URL, and meet the sign-on page.
            "PAPERCLIP_API_URL": f"http://127.0.0.1:{PORT}",
            "TRUST_PROXY": ",".join(self.settings.trust_proxy),
            **({SIGN_UP_VARIABLE: "true"} if self.settings.sign_up == "closed" else {}),
            "DO_NOT_TRACK": "1",
            "PAPERCLIP_TELEMETRY_DISABLED": "1",
            "PAPERCLIP_ANNOUNCEMENTS_ENABLED": "false",
            # Paperclip's own hourly dumps fill the volume, and lose every CHECK constraint.
            **({"PAPERCLIP_DB_BACKUP_ENABLED": "false"} if self.site.backup else {}),
            **(self.settings.uploads.variables() if self.settings.uploads else {}),
            **(agents.variables(self._litellm_url) if agents else {}),
            **self.settings.env,
        }

    def _declare_keys(self) -> dict[str, SecretKey]:
        name, auth, master = self.name, self.settings.auth_secret, self.settings.master_key
        keys = {"AUTH_SECRET": declare_key(self, f"{name}-auth", "BETTER_AUTH_SECRET", auth)}
        if master:
            keys["MASTER_KEY"] = declare_key(
                self, f"{name}-master-key", "master-key", master, write_once=True
            )
        return keys

    def _declare_upload_keys(self, pod: Pod) -> list[Manifest]:
        sources = self.settings.uploads.credentials if self.settings.uploads else {}
        keys = declare_secret(self, f"{self.name}-uploads", sources)
        return [pod.secret_variable(*each) for each in keys.items()]

    def _add_database_wait(self, pod: Pod) -> None:
        seconds = self.settings.database_wait_seconds
        if self.settings.database.external:
            # Pulumi has already waited for a database of the stack's own.
            pod.init_seconds += seconds
        pod.init_containers.append(
            {
                "name": "wait-for-database",
                # The server's own image, so there is nothing more to pull or to keep up to date.
                "image": self.settings.image,
                "args": ["node", "-e", script("wait-for-database.js")],
                "env": [*self.database.connect(pod), *variables({"WAIT_SECONDS": str(seconds)})],
                "resources": {"requests": {"cpu": "10m", "memory": "64Mi"}},
                "securityContext": unprivileged(APPLICATION_UID),
                "terminationMessagePolicy": "FallbackToLogsOnError",
            }
        )

    def _add_litellm_agents(
        self, agents: LitellmAgents, pod: Pod, server: Manifest, data: Manifest
    ) -> None:
        key = declare_key(self, f"{self.name}-llm-key", KEY, agents.key, required=False)
        for name in (KEY, "OLLAMA_API_KEY"):
            server["env"].append(pod.secret_variable(name, key, optional=True))
        opencode = self.declare_config(
            f"{self.name}-opencode", agents.opencode_files(self._litellm_url)
        )
        server["volumeMounts"].append(pod.mount_config("opencode", opencode, OPENCODE_FOLDER))
        hermes = self.declare_config(f"{self.name}-hermes", agents.hermes_files())
        template = pod.mount_config("hermes", hermes, HERMES_FOLDER)
        pod.init_containers.append(agents.init_container(data, template))
        pod.init_seconds += agents.install_seconds

    def _server(self, pod: Pod, data: Manifest, keys: dict[str, SecretKey]) -> Manifest:
        self._config = self.declare_config(f"{self.name}-config", self._configuration())
        key_variables = [pod.secret_variable(_KEY_VARIABLES[name], keys[name]) for name in keys]
        # The kubelet would send the pod's address as Host, which the hostname guard refuses.
        host = [{"name": "Host", "value": "localhost"}]
        healthy = {"httpGet": {"path": _HEALTH_PATH, "port": "http", "httpHeaders": host}}
        return present(
            name="paperclip",
            image=self.settings.image,
            ports=[{"name": "http", "containerPort": PORT}],
            envFrom=[pod.config_variables(self._config), *self._declare_feature_secrets(pod)],
            env=[
                *self.database.connect(pod),
                *key_variables,
                *self._declare_upload_keys(pod),
                *self._pod_address_variables(),
                limit_variable(MEMORY_LIMIT_FOR_ACP),
            ],
            volumeMounts=[data],
            resources=self.settings.resources.manifest(),
            securityContext=self._server_security(),
            # The server listens only once it has migrated the database.
            startupProbe=probe(healthy, period=5, failures=120),
            readinessProbe=probe(healthy, period=10),
            # /api/health fails with the database, and a restart would kill every running agent.
            livenessProbe=probe({"tcpSocket": {"port": "http"}}, period=15),
        )


def _if_mentioned(url: str, values: list[str]) -> str | None:
    return url if any(url in value for value in values) else None


def _saved_keys(pod: PatchedPod, declared: dict[str, SecretKey]) -> Keys:
    """Returns the keys that the server reads as patched, which a restore point must hold."""
    keys = {}
    for name, variable in _KEY_VARIABLES.items():
        if not (entry := pod.variable(variable)):
            continue
        if not (source := entry.get("valueFrom", {}).get("secretKeyRef")):
            cause = f"a backup can save {variable} only if it comes from a secretKeyRef"
            raise SettingsError([pod.problem(cause)])
        needs = declared[name].needs if name in declared else ()
        keys[name] = SecretKey(source["name"], source["key"], needs)
    return Keys(keys, master_key_file=f"data/{_INSTANCE}/secrets/master.key")
