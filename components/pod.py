"""A pod template that keeps track of what it uses.

The rollout strategy, the restart checksum and the Pulumi dependencies all follow from what is
mounted, so none of them can be forgotten.
"""

from collections.abc import Mapping

import pulumi

from .core.component import Declared
from .core.manifests import Manifest, checksum, manifest, present
from .core.rollout import awaited, rollout_seconds
from .scheduling import Placement
from .secret_references import SecretEnvironment, SecretKey
from .volume import Volume

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def unprivileged(uid: int, gid: int | None = None) -> Manifest:
    """A container's security context that meets the restricted Pod Security level."""
    return {
        "runAsUser": uid,
        "runAsGroup": uid if gid is None else gid,
        "runAsNonRoot": True,
        "allowPrivilegeEscalation": False,
        "capabilities": {"drop": ["ALL"]},
        "seccompProfile": {"type": "RuntimeDefault"},
    }


class Pod:
    def __init__(
        self,
        labels: Mapping[str, str],
        *,
        fs_group: int,
        placement: Placement | None = None,
        grace_seconds: int = 30,
        service_account: Declared | None = None,
    ) -> None:
        self.labels = dict(labels)
        """Its selector."""
        self.fs_group = fs_group
        self.volumes: dict[str, Volume] = {}
        self.annotations: dict[str, str] = {}
        self.containers: list[Manifest] = []
        self.init_containers: list[Manifest] = []
        self.needs: list[pulumi.Resource] = [service_account.resource] if service_account else []
        self.init_seconds = 0
        """How long the init containers may take."""
        self._volumes: dict[str, Manifest] = {}
        self._read_at_start: dict[str, Manifest] = {}
        self._placement = placement or Placement()
        self._affinity: Manifest = {}
        self._group: dict[str, str] = {}
        self._fields = present(
            **self._placement.pod_fields(),
            serviceAccountName=service_account.name if service_account else None,
            automountServiceAccountToken=False,
            # They would inject variables such as PAPERCLIP_LB_PORT=tcp://...
            enableServiceLinks=False,
            terminationGracePeriodSeconds=grace_seconds,
            # `Always` would make ~/.ssh and PostgreSQL's data group-writable at every start.
            securityContext={"fsGroup": fs_group, "fsGroupChangePolicy": "OnRootMismatch"},
        )

    def mount(self, name: str, source: Manifest, path: str, **options: object) -> Manifest:
        """Adds the volume, and returns the entry for a container's `volumeMounts`."""
        self._volumes[name] = {"name": name, **source}
        return present(name=name, mountPath=path, **options)

    def mount_volume(self, name: str, volume: Volume, path: str) -> Manifest:
        self.needs.append(volume)
        self.volumes[name] = volume
        return self.mount(name, {"persistentVolumeClaim": {"claimName": volume.claim_name}}, path)

    def mount_config(
        self,
        name: str,
        config: Declared,
        path: str,
        *,
        file: str | None = None,
        mode: int | None = None,
        restart_on_change: bool = True,
    ) -> Manifest:
        """With `file`, only that key is mounted, and the folder's other files stay visible."""
        self._use_config(config, restart_on_change)
        path = f"{path}/{file}" if file else path
        source = {"configMap": present(name=config.name, defaultMode=mode)}
        return self.mount(name, source, path, subPath=file, readOnly=True)

    def config_variables(self, config: Declared) -> Manifest:
        """The entry for a container's `envFrom`."""
        self._use_config(config, restart_on_change=True)
        return {"configMapRef": {"name": config.name}}

    def secret_variables(self, source: SecretEnvironment) -> Manifest:
        """The entry for a container's `envFrom`."""
        self.needs += source.needs
        return {"secretRef": present(name=source.secret, optional=not source.required or None)}

    def secret_variable(self, name: str, source: SecretKey, *, optional: bool = False) -> Manifest:
        """The entry for a container's `env`."""
        self.needs += source.needs
        return source.variable(name, optional=optional)

    def require_architecture(self, architecture: str) -> None:
        match = {"key": "kubernetes.io/arch", "operator": "In", "values": [architecture]}
        terms = {"nodeSelectorTerms": [{"matchExpressions": [match]}]}
        self._affinity["nodeAffinity"] = {_REQUIRED: terms}

    @property
    def holds_exclusive_volume(self) -> bool:
        return any(volume.exclusive for volume in self.volumes.values())

    def companion(self, labels: Mapping[str, str]) -> "Pod":
        """An empty pod that may run wherever this one may."""
        pod = Pod(labels, fs_group=self.fs_group, placement=self._placement)
        pod._affinity = present(nodeAffinity=self._affinity.get("nodeAffinity"))
        return pod

    def share_volumes_with(self, owner: "Pod", *, group: str) -> None:
        """Lets this pod, one at a time, mount the owner's volumes while the owner runs."""
        owner._group = self._group = {"agent-stack/volumes-of": group}
        # Every node has the same value of this label, so the scheduler is a lock.
        alone = _term(self.labels | self._group, "kubernetes.io/os")
        self._affinity["podAntiAffinity"] = {_REQUIRED: [alone]}
        if owner.holds_exclusive_volume:
            # Each matches the term itself, so whichever starts first picks the node and the other
            # follows it. Neither waits for the other to exist, or for a volume to detach.
            together = {_REQUIRED: [_term(self._group, "kubernetes.io/hostname")]}
            owner._affinity["podAffinity"] = self._affinity["podAffinity"] = together

    def template(self) -> Manifest:
        annotations = dict(self.annotations)
        if self._read_at_start:
            annotations["checksum/config"] = checksum(self._read_at_start)
        if len(self.containers + self.init_containers) > 1:
            annotations["kubectl.kubernetes.io/default-container"] = self.containers[0]["name"]
        spec = present(
            **self._fields,
            affinity=self._affinity,
            initContainers=self.init_containers,
            containers=self.containers,
            volumes=list(self._volumes.values()),
        )
        labels = self.labels | self._group
        return {"metadata": present(labels=labels, annotations=annotations), "spec": spec}

    def steps(self, *containers: Manifest) -> Manifest:
        """The template of a Job that runs these in turn, and stops at the first that fails."""
        *self.init_containers, last = containers
        self.containers = [last]
        self._fields["restartPolicy"] = "Never"
        return self.template()

    def deployment(
        self, name: str, namespace: str, *, run_alone: bool = False, suspend: bool = False
    ) -> Manifest:
        """One replica, or none. `run_alone` is for programs that break when two copies overlap."""
        recreate = run_alone or self.holds_exclusive_volume
        deployment = manifest(
            "apps/v1",
            "Deployment",
            name,
            namespace,
            labels=self.labels,
            spec={
                "replicas": 0 if suspend else 1,
                "strategy": {"type": "Recreate" if recreate else "RollingUpdate"},
                "selector": {"matchLabels": self.labels},
                "template": self.template(),
            },
        )
        return awaited(deployment, self.init_seconds)

    def rollout_seconds(self) -> int:
        """How long Pulumi waits for this pod, unless a patch changes it."""
        return rollout_seconds(self.template(), self.init_seconds)

    def _use_config(self, config: Declared, restart_on_change: bool) -> None:
        self.needs.append(config.resource)
        if restart_on_change:
            self._read_at_start[config.name] = config.manifest["data"]


def _term(labels: Mapping[str, str], topology: str) -> Manifest:
    return {"labelSelector": {"matchLabels": dict(labels)}, "topologyKey": topology}
