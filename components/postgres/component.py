"""The Postgres component: its StatefulSet, Services and passwords."""

import re
from collections.abc import Iterator

import pulumi

from ..component import DeclaredObject, NamespacedComponent
from ..core.manifests import Manifest, manifest, probe, script, service_account, variables
from ..core.outputs import TextResult, if_plain, without_problems
from ..core.problems import InvalidSetting, SettingsError
from ..core.receipts import with_receipts
from ..patched_pod import PatchedPod, literal_variables
from ..pod import Pod, unprivileged
from ..pod_secrets import SecretKey, declare_key, declare_secret
from ..service import ServiceSettings, declare_service, main_port, service_port
from ..site import Site
from ..volume import Volume
from .flavours import FLAVOURS, PORT
from .settings import PostgresSettings

METRICS_PORT = 9187
METRICS = {"app.kubernetes.io/component": "metrics"}
SQL_PORT_NAME, METRICS_PORT_NAME = "tcp-postgresql", "http-metrics"
URL_VARIABLE = "DATABASE_URL"
_ADDRESS = re.compile(r"[a-z]+://(?:.*@)?(\[[0-9a-f:]+\]|[-\w.]+)(?::(\d+))?(?:[/?].*)?")


class Postgres(NamespacedComponent):
    """One PostgreSQL server with a metrics exporter, or a reference to a database elsewhere.

    Its objects are named `<name>-postgresql`, as Bitnami's chart names them. `host` and
    `host_output` are None for an external database.

    Example:
        database = Postgres("db", PostgresSettings(user="wiki", name="wiki"), namespace="wiki")
        pod = Pod({"app": "wiki"}, fs_group=1000)
        pod.containers.append({"name": "wiki", "image": "wiki:1.0", "env": database.connect(pod)})
    """

    def __init__(
        self,
        name: str,
        settings: PostgresSettings,
        *,
        namespace: str,
        site: Site | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__("Postgres", name, namespace, site, opts)
        self.settings = settings = settings.with_checked_outputs(name)
        self.name = f"{name}-postgresql"
        self.flavour = FLAVOURS[settings.flavour]
        self.image: TextResult = settings.image or self.flavour.image
        self.labels = {
            "app.kubernetes.io/instance": name,
            "app.kubernetes.io/name": "postgresql",
            "app.kubernetes.io/component": "primary",
        }
        self.host = None if settings.external else f"{self.name}.{namespace}.svc"
        if settings.external:
            self._url = declare_key(self, f"{name}-url", "uri", settings.external.source())
        else:
            self._declare_server()
        self.host_output = self.once_deployed(self.host) if self.host else None
        self.register_outputs({"host": self.host})

    def connect(self, pod: Pod) -> list[Manifest]:
        """Returns the `env` entries that set `DATABASE_URL`, and makes the pod wait for the
        database."""
        pod.needs.append(self)
        settings = self.settings
        if settings.external:
            return [pod.secret_variable(URL_VARIABLE, self._url)]
        port = main_port(self.service.manifest, SQL_PORT_NAME).get("port", PORT)
        url = f"postgres://{settings.user}:$(PG_PASSWORD)@{self.host}:{port}/{settings.name}"
        # Kubernetes expands only the variables that come earlier in the list.
        return [self.password.variable("PG_PASSWORD"), {"name": URL_VARIABLE, "value": url}]

    def _conflicts(self, settings: PostgresSettings) -> Iterator[InvalidSetting]:
        if refusal := settings.refusal(self.name):
            yield InvalidSetting((self.name, "adminPassword"), refusal)
        if (claim := self._claim_name) in settings.former_volumes:
            cause = "the database uses this claim: remove the entry, or set claimName to another"
            yield InvalidSetting((self.name, "formerVolumes", claim), cause)

    @property
    def _claim_name(self) -> str:
        return self.settings.claim_name or f"data-{self.name}-0"

    def _declare_server(self) -> None:
        sources = without_problems(self.settings, self._conflicts).passwords
        keys = declare_secret(self, self.name, sources, write_once=True)
        self.password = keys["password"]

        # The StatefulSet finds this claim by name. Declared apart, it is protected and can grow.
        self.volume = Volume(self._claim_name, self.settings.volume, **self.as_parent())
        for name, former in self.settings.former_volumes.items():
            Volume(name, former, **self.as_parent())
        self.pod = pod = Pod(
            self.labels,
            fs_group=self.flavour.uid,
            placement=self.settings,
            grace_seconds=60,
            service_account=self.declare(service_account(self.name, self.namespace)),
        )
        pod.containers += [self._server(pod, keys["postgres-password"]), self._exporter(pod)]
        headless = self._declare_services()
        spec: Manifest = {"replicas": 1, "serviceName": headless.name}
        opts = None
        if self.settings.claim_name:
            # A claim template would fix the claim's name.
            pod.mount_volume("data", self.volume, self.flavour.mount_path)
        else:
            claim_spec = self.volume.claim.manifest["spec"]
            claim = manifest("v1", "PersistentVolumeClaim", "data", spec=claim_spec)
            spec["volumeClaimTemplates"] = [claim]
            # Claim templates are immutable, and go unused while the claim exists.
            opts = pulumi.ResourceOptions(ignore_changes=["spec.volumeClaimTemplates"])
        receipts = {
            "database-upgraded": self.settings.upgraded,
            "password-rotated": self.settings.password_rotated,
        }
        stateful_set = self.declare(
            with_receipts(pod.workload("StatefulSet", self.name, self.namespace, **spec), receipts),
            needs=[*pod.needs, self.volume, headless.resource],
            opts=opts,
        )
        pod.follow(stateful_set.manifest)
        if stateful_set.manifest["spec"].get("replicas", 1) > 1:
            cause = (
                "each replica would be a separate database behind the one Service: for "
                "replication, use database.external"
            )
            raise SettingsError([InvalidSetting((*pod.patched.place, "spec", "replicas"), cause)])
        self.image = pod.patched.server["image"]

    def _declare_services(self) -> DeclaredObject:
        """Declares the Services for SQL and for metrics, and the headless one, which it returns."""
        name, selector, sql = self.name, self.labels, service_port(SQL_PORT_NAME, PORT)
        self.service = declare_service(self, name, selector, sql)
        scraped = {"prometheus.io/scrape": "true", "prometheus.io/port": str(METRICS_PORT)}
        self.metrics_service = declare_service(
            self,
            f"{name}-metrics",
            selector,
            service_port(METRICS_PORT_NAME, METRICS_PORT),
            settings=ServiceSettings(annotations=scraped),
            # A ServiceMonitor finds a Service by its labels.
            labels=self.labels | METRICS if self.site.monitoring else None,
        )
        return declare_service(
            self, f"{name}-hl", selector, sql, clusterIP="None", publishNotReadyAddresses=True
        )

    def _server(self, pod: Pod, admin_password: SecretKey) -> Manifest:
        settings, flavour = self.settings, self.flavour
        mounts = [
            {"name": "data", "mountPath": flavour.mount_path},
            pod.mount("dshm", {"emptyDir": {"medium": "Memory"}}, "/dev/shm"),
        ]
        if flavour.init_script:
            files = {flavour.init_script: script(flavour.init_script)}
            init = self.declare_config(f"{self.name}-init", files)
            # The script runs on an empty volume only, so a restart would gain nothing.
            mounts.append(
                pod.mount_config(
                    "init", init, "/docker-entrypoint-initdb.d", restart_on_change=False
                )
            )
        # Over TCP, because the temporary server that runs the init scripts has only a socket.
        command = ["pg_isready", "-h", "127.0.0.1", "-p", str(PORT)]
        accepting = {"exec": {"command": [*command, "-U", settings.user, "-d", settings.name]}}
        return {
            "name": "postgresql",
            "image": self.image,
            "ports": [{"name": SQL_PORT_NAME, "containerPort": PORT}],
            "env": [
                *variables(flavour.variables(settings)),
                pod.secret_variable(flavour.password_variable, self.password),
                pod.secret_variable(flavour.admin_password_variable, admin_password),
            ],
            "volumeMounts": mounts,
            "resources": settings.resources.manifest(),
            "securityContext": unprivileged(flavour.uid, flavour.gid),
            # Crash recovery can take minutes, and a kill would start it over.
            "startupProbe": probe(accepting, period=5, failures=120),
            "readinessProbe": probe(accepting, period=10, failures=6),
            "livenessProbe": probe(accepting, period=10, failures=6),
        }

    def _exporter(self, pod: Pod) -> Manifest:
        settings = self.settings
        source = {
            "DATA_SOURCE_URI": f"127.0.0.1:{PORT}/{settings.name}?sslmode=disable",
            "DATA_SOURCE_USER": settings.user,
        }
        serving = {"httpGet": {"path": "/", "port": METRICS_PORT_NAME}}
        return {
            "name": "metrics",
            "image": settings.exporter_image or self.flavour.exporter_image,
            # The application's role may not list the WAL, so each scrape would log an error.
            "args": ["--no-collector.wal"],
            "ports": [{"name": METRICS_PORT_NAME, "containerPort": METRICS_PORT}],
            "env": [*variables(source), pod.secret_variable("DATA_SOURCE_PASS", self.password)],
            "resources": {
                "requests": {"cpu": "10m", "memory": "32Mi"},
                "limits": {"memory": "128Mi"},
            },
            "securityContext": unprivileged(self.flavour.exporter_uid),
            "readinessProbe": probe(serving, delay=5, period=10, failures=6),
            "livenessProbe": probe(serving, delay=5, period=10, failures=6),
        }


def url_in(pod: PatchedPod) -> str:
    """Returns the server's `DATABASE_URL` cut down to its host and port, or "" if they do not
    show."""
    found = _ADDRESS.fullmatch(if_plain(literal_variables(pod.server).get(URL_VARIABLE)))
    return f"postgres://{found[1]}:{found[2] or PORT}" if found else ""
