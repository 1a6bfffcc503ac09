"""A pod template that keeps track of what it uses.

The rollout strategy, the restart checksum and the Pulumi dependencies all follow from what is
mounted, so none of them can be forgotten.
"""

from collections.abc import Mapping

import pulumi

from .component import DeclaredObject
from .core.manifests import Manifest, checksum, manifest, present, target_of
from .core.outputs import TextInput, derive
from .core.rollout import awaited, rollout_seconds
from .patched_pod import PatchedPod
from .pod_secrets import SecretEnvironment, SecretKey
from .scheduling import Placement, PodOptions
from .volume import Volume

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_VOLUMES_OF = "agent-stack/volumes-of"
_INHERITED = ("nodeSelector", "tolerations", "imagePullSecrets", "hostAliases", "dnsConfig")
_FILE_ACCESS = ("fsGroup", "supplementalGroups", "seLinuxOptions")


def unprivileged(uid: int, gid: int | None = None) -> Manifest:
    """Returns a container's security context that meets the restricted Pod Security level."""
    return {
        "runAsUser": uid,
        "runAsGroup": uid if gid is None else gid,
        "runAsNonRoot": True,
        "allowPrivilegeEscalation": False,
        "capabilities": {"drop": ["ALL"]},
        "seccompProfile": {"type": "RuntimeDefault"},
    }


class Pod:
    """Builds a pod template, and keeps track of the volumes, ConfigMaps and Secrets that it uses.

    Append containers to `containers`, with mounts and variables from the methods here. Then declare
    `deployment()` with `needs=pod.needs`.
    """

    def __init__(
        self,
        labels: Mapping[str, str],
        *,
        fs_group: int,
        placement: Placement | None = None,
        grace_seconds: int = 30,
        service_account: DeclaredObject | None = None,
    ) -> None:
        placement = placement or Placement()
        self.labels = dict(labels)
        """The pod's labels, which are its selector too."""
        self.fs_group = fs_group
        self.volumes: dict[str, Volume] = {}
        self.annotations = dict(placement.pod_annotations)
        self.containers: list[Manifest] = []
        self.init_containers: list[Manifest] = []
        self.needs: list[pulumi.Resource] = [service_account.resource] if service_account else []
        """The resources that must exist before the pod can start."""
        self.init_seconds = 0
        """How long the init containers may take, which Pulumi adds to its wait for the rollout."""
        self._volumes: dict[str, Manifest] = {}
        self._read_at_start: dict[str, Manifest] = {}
        self._secret_revisions: dict[str, TextInput] = {}
        self._affinity: Manifest = dict(placement.affinity)
        self._sharing: tuple[str, bool] | None = None
        self._patched: PatchedPod | None = None
        self._fields = present(
            **placement.pod_fields(),
            priorityClassName=placement.priority_class_name,
            serviceAccountName=service_account.name if service_account else None,
            automountServiceAccountToken=False,
            # Service links would inject variables such as PAPERCLIP_LB_PORT=tcp://...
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
        """Adds a `Volume`, and returns the entry for a container's `volumeMounts`."""
        self.needs.append(volume)
        self.volumes[name] = volume
        return self.mount(name, {"persistentVolumeClaim": {"claimName": volume.claim_name}}, path)

    def mount_config(
        self,
        name: str,
        config: DeclaredObject,
        path: str,
        *,
        file: str | None = None,
        mode: int | None = None,
        restart_on_change: bool = True,
    ) -> Manifest:
        """Adds a ConfigMap as a volume, and returns the entry for a container's `volumeMounts`.

        With `file`, only that key is mounted, and the folder's other files stay visible.
        """
        self._use_config(config, restart_on_change)
        path = f"{path}/{file}" if file else path
        source = {"configMap": present(name=config.name, defaultMode=mode)}
        return self.mount(name, source, path, subPath=file, readOnly=True)

    def config_variables(self, config: DeclaredObject) -> Manifest:
        """Returns the `envFrom` entry for a ConfigMap. A change to its data restarts the pod."""
        self._use_config(config, restart_on_change=True)
        return {"configMapRef": {"name": config.name}}

    def secret_variables(self, source: SecretEnvironment) -> Manifest:
        """Returns the `envFrom` entry for a Secret, and makes the pod wait for the Secret."""
        self.needs += source.needs
        for key in source.keys:
            self.use_secret(key)
        return {"secretRef": present(name=source.secret, optional=not source.required or None)}

    def secret_variable(self, name: str, source: SecretKey, *, optional: bool = False) -> Manifest:
        """Returns the `env` entry for one key of a Secret, and makes the pod wait for the
        Secret."""
        self.use_secret(source)
        return source.variable(name, optional=optional)

    def use_secret(self, source: SecretKey) -> None:
        """Makes the pod wait for a Secret, and restart when Pulumi changes this key's value."""
        self.needs += source.needs
        if source.revision:
            self._secret_revisions[f"{source.secret}/{source.key}"] = source.revision

    def require_architecture(self, architecture: str) -> None:
        """Keeps the pod to nodes of this architecture, such as `amd64`."""
        match = {"key": "kubernetes.io/arch", "operator": "In", "values": [architecture]}
        nodes = self._affinity.get("nodeAffinity", {})
        # A node needs to match only one term, so each of them must ask for the architecture.
        terms = [
            term | {"matchExpressions": [*term.get("matchExpressions", ()), match]}
            for term in nodes.get(_REQUIRED, {}).get("nodeSelectorTerms", [{}])
        ]
        self._affinity["nodeAffinity"] = nodes | {_REQUIRED: {"nodeSelectorTerms": terms}}

    @property
    def holds_exclusive_volume(self) -> bool:
        """Whether the pod mounts a `Volume` that only one node can attach."""
        return any(volume.exclusive for volume in self.volumes.values())

    @property
    def patched(self) -> PatchedPod:
        """The pod before and after its patches. Until `follow` is called, the two are the same."""
        return self._patched or PatchedPod(self.template(), self.template())

    def follow(self, workload: Manifest) -> None:
        """Records what the patches made of this pod, given its patched workload."""
        place = ("patches", target_of(workload))
        self._patched = PatchedPod(self.template(), workload["spec"]["template"], place)

    def companion(
        self,
        labels: Mapping[str, str],
        service_account: DeclaredObject | None = None,
        options: PodOptions | None = None,
    ) -> "Pod":
        """Returns an empty pod with this one's node placement, pull secrets, DNS and file
        groups."""
        own = options and options.model_dump(include=set(PodOptions.model_fields))
        placement = Placement.model_validate(own or {})
        pod = Pod(
            labels, fs_group=self.fs_group, placement=placement, service_account=service_account
        )
        spec = self.patched.spec
        pod._fields |= {field: spec[field] for field in _INHERITED if field in spec}
        # Another fsGroup would make the kubelet change the group of every file.
        security = spec.get("securityContext", {})
        kept = {field: security[field] for field in _FILE_ACCESS if field in security}
        pod._fields["securityContext"] = kept | {"fsGroupChangePolicy": "OnRootMismatch"}
        nodes = spec.get("affinity", {}).get("nodeAffinity")
        if "nodeName" in spec:
            # Copying `nodeName` would bypass the scheduler, and with it the affinities.
            match = {"key": "metadata.name", "operator": "In", "values": [spec["nodeName"]]}
            nodes = {_REQUIRED: {"nodeSelectorTerms": [{"matchFields": [match]}]}}
        pod._affinity = present(nodeAffinity=nodes)
        return pod

    def share_volumes_with(self, owner: "Pod", *, group: str, one_node: bool | None = None) -> None:
        """Lets this pod mount the owner's volumes while the owner runs.

        Only one such pod runs at a time. With `one_node`, it runs on the owner's node.
        """
        one_node = owner.holds_exclusive_volume if one_node is None else one_node
        owner._sharing = self._sharing = (group, one_node)
        # Every node has the same value of this label, so only one such pod is ever scheduled.
        alone = _term(self.labels | {_VOLUMES_OF: group}, "kubernetes.io/os")
        self._affinity["podAntiAffinity"] = {_REQUIRED: [alone]}

    def template(self) -> Manifest:
        """Returns the pod template as it is now."""
        annotations: Manifest = dict(self.annotations)
        if self._read_at_start:
            annotations["checksum/config"] = derive(checksum, self._read_at_start)
        if self._secret_revisions:
            annotations["checksum/secrets"] = derive(checksum, self._secret_revisions)
        if len(self.containers + self.init_containers) > 1:
            annotations["kubectl.kubernetes.io/default-container"] = self.containers[0]["name"]
        spec = present(
            **self._fields,
            affinity=self._affinity,
            initContainers=self.init_containers,
            containers=self.containers,
            volumes=list(self._volumes.values()),
        )
        template = {"metadata": present(labels=self.labels, annotations=annotations), "spec": spec}
        return sharing_volumes(template, *self._sharing) if self._sharing else template

    def steps(self, *containers: Manifest) -> Manifest:
        """Returns the template of a Job that runs these containers in turn, until one fails."""
        *self.init_containers, last = containers
        self.containers = [last]
        self._fields["restartPolicy"] = "Never"
        return self.template()

    def deployment(
        self, name: str, namespace: str, *, run_alone: bool = False, suspend: bool = False
    ) -> Manifest:
        """Returns a Deployment with one replica of this pod, or none with `suspend`.

        Its strategy is `Recreate` if the pod mounts an exclusive volume, or with `run_alone`, which
        is for programs that break when two copies overlap.
        """
        recreate = run_alone or self.holds_exclusive_volume
        strategy = {"type": "Recreate" if recreate else "RollingUpdate"}
        replicas = 0 if suspend else 1
        return self.workload("Deployment", name, namespace, replicas=replicas, strategy=strategy)

    def workload(self, kind: str, name: str, namespace: str, **spec: object) -> Manifest:
        """Returns a Deployment or a StatefulSet of this pod, whose rollout Pulumi waits for."""
        spec |= {"selector": {"matchLabels": self.labels}, "template": self.template()}
        workload = manifest("apps/v1", kind, name, namespace, labels=self.labels, spec=spec)
        return awaited(workload, self.init_seconds)

    def rollout_seconds(self) -> int:
        """Returns how long Pulumi waits for this pod, unless a patch changes that."""
        return rollout_seconds(self.template(), self.init_seconds)

    def _use_config(self, config: DeclaredObject, restart_on_change: bool) -> None:
        self.needs.append(config.resource)
        if restart_on_change:
            self._read_at_start[config.name] = config.manifest["data"]


def sharing_volumes(template: Manifest, group: str, one_node: bool) -> Manifest:
    """Returns the pod template with the label of a group of pods that mount the same volumes.

    With `one_node`, it also gets the affinity that keeps the group on one node.
    """
    metadata, spec = template.get("metadata", {}), template["spec"]
    labels = metadata.get("labels", {}) | {_VOLUMES_OF: group}
    if one_node:
        # Each pod matches the term itself, so whichever starts first picks the node and the other
        # follows it. Neither waits for the other to exist, or for a volume to detach.
        together = _term({_VOLUMES_OF: group}, "kubernetes.io/hostname")
        affinity = spec.get("affinity", {})
        pods = affinity.get("podAffinity", {})
        pods = pods | {_REQUIRED: [*pods.get(_REQUIRED, ()), together]}
        spec = spec | {"affinity": affinity | {"podAffinity": pods}}
    return {"metadata": metadata | {"labels": labels}, "spec": spec}


def _term(labels: Mapping[str, str], topology: str) -> Manifest:
    return {"labelSelector": {"matchLabels": dict(labels)}, "topologyKey": topology}
