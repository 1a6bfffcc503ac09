"""The values that the API server fills in, for each kind of object.

A `Defaults` mapping is nested like a manifest. Each leaf is a default value, or a function that
computes it from the enclosing mapping. Where the manifest has a list, the same defaults apply to
every item. The key `*` stands for every key.
"""

from typing import Any

from agent_stack.policies.kube import Manifest, kinds
from agent_stack.policies.kube.image_reference import parse_image

Defaults = dict[str, Any]

QUANTITY = object()
"""Marks a field that has no default, but in which `1Gi` and `1024Mi` are the same value."""
SERVER_SET = object()
"""Marks a field that only the server or kubectl writes, and that is therefore never compared."""


class KeptIfEmpty(dict[str, Any]):
    """The defaults of a mapping that matters even when it is empty, such as `emptyDir: {}`."""


def _pull_policy(container: Manifest) -> str:
    image = parse_image(str(container.get("image")))
    return "Always" if image.tag == "latest" or not (image.tag or image.digest) else "IfNotPresent"


def policy_types(spec: Manifest) -> list[str]:
    """Returns the `policyTypes` that a NetworkPolicy gets if it states none."""
    return ["Ingress", "Egress"] if spec.get("egress") else ["Ingress"]


_BOOKKEEPING = ("creationTimestamp", "generation", "managedFields", "resourceVersion", "uid")
_METADATA: Defaults = {
    **dict.fromkeys(_BOOKKEEPING, SERVER_SET),
    "labels": {},
    "annotations": {
        "kubectl.kubernetes.io/last-applied-configuration": SERVER_SET,
        "deployment.kubernetes.io/revision": SERVER_SET,
    },
}
_OBJECT: Defaults = {"metadata": _METADATA, "status": SERVER_SET}
_RESOURCES: Defaults = {"limits": {"*": QUANTITY}, "requests": {"*": QUANTITY}}
_HANDLER: Defaults = {"httpGet": KeptIfEmpty(path="/", scheme="HTTP")}
_PROBE: Defaults = {
    **_HANDLER,
    "initialDelaySeconds": 0,
    "timeoutSeconds": 1,
    "periodSeconds": 10,
    "successThreshold": 1,
    "failureThreshold": 3,
}
_CONTAINER: Defaults = {
    "imagePullPolicy": _pull_policy,
    "terminationMessagePath": "/dev/termination-log",
    "terminationMessagePolicy": "File",
    "stdin": False,
    "tty": False,
    "ports": {"protocol": "TCP"},
    "env": {"value": "", "valueFrom": {"fieldRef": {"apiVersion": "v1"}}},
    "volumeMounts": {"readOnly": False, "subPath": ""},
    "resources": _RESOURCES,
    "lifecycle": {"postStart": _HANDLER, "preStop": _HANDLER},
    **dict.fromkeys(("startupProbe", "readinessProbe", "livenessProbe"), _PROBE),
}
_FILES = KeptIfEmpty(defaultMode=0o644)
_POD: Defaults = {
    "containers": _CONTAINER,
    "initContainers": _CONTAINER,
    "dnsPolicy": "ClusterFirst",
    "restartPolicy": "Always",
    "schedulerName": "default-scheduler",
    "terminationGracePeriodSeconds": 30,
    "serviceAccount": lambda pod: pod.get("serviceAccountName"),
    "securityContext": {},
    "nodeSelector": {},
    **dict.fromkeys(("hostNetwork", "hostPID", "hostIPC"), False),
    "volumes": {
        **dict.fromkeys(("configMap", "secret", "projected", "downwardAPI"), _FILES),
        "emptyDir": KeptIfEmpty(medium="", sizeLimit=QUANTITY),
        "hostPath": {"type": ""},
        "persistentVolumeClaim": {"readOnly": False},
    },
}
_TEMPLATE: Defaults = {"metadata": _METADATA, "spec": _POD}
_CLAIM: Defaults = {"volumeMode": "Filesystem", "resources": _RESOURCES}
_JOB: Defaults = {
    "template": _TEMPLATE,
    "backoffLimit": 6,
    "parallelism": 1,
    "completions": lambda job: 1 if job.get("parallelism", 1) == 1 else None,
    "completionMode": "NonIndexed",
    "suspend": False,
}
_CONTROLLER: Defaults = {"template": _TEMPLATE, "revisionHistoryLimit": 10, "minReadySeconds": 0}


def _rolling(**limits: object) -> Defaults:
    return {"type": "RollingUpdate", "rollingUpdate": limits}


_SPECS: dict[str, Defaults] = {
    kinds.POD: _POD,
    kinds.CLAIM: _CLAIM,
    kinds.JOB: _JOB,
    kinds.REPLICA_SET: {"template": _TEMPLATE, "replicas": 1},
    kinds.DEPLOYMENT: {
        **_CONTROLLER,
        "replicas": 1,
        "paused": False,
        "progressDeadlineSeconds": 600,
        "strategy": _rolling(maxSurge="25%", maxUnavailable="25%"),
    },
    kinds.DAEMON_SET: {**_CONTROLLER, "updateStrategy": _rolling(maxSurge=0, maxUnavailable=1)},
    kinds.STATEFUL_SET: {
        **_CONTROLLER,
        "replicas": 1,
        "podManagementPolicy": "OrderedReady",
        "updateStrategy": _rolling(partition=0),
        "persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Retain", "whenScaled": "Retain"},
        "volumeClaimTemplates": {
            **_OBJECT,
            "apiVersion": "v1",
            "kind": "PersistentVolumeClaim",
            "spec": _CLAIM,
        },
    },
    kinds.CRON_JOB: {
        "concurrencyPolicy": "Allow",
        "suspend": False,
        "successfulJobsHistoryLimit": 3,
        "failedJobsHistoryLimit": 1,
        "jobTemplate": {"metadata": _METADATA, "spec": _JOB},
    },
    kinds.SERVICE: {
        "type": "ClusterIP",
        "sessionAffinity": "None",
        "externalTrafficPolicy": "Cluster",
        "internalTrafficPolicy": "Cluster",
        "ipFamilyPolicy": "SingleStack",
        "allocateLoadBalancerNodePorts": True,
        "publishNotReadyAddresses": False,
        "ports": {"protocol": "TCP", "targetPort": lambda port: port.get("port")},
    },
    kinds.NETWORK_POLICY: {
        "podSelector": {"matchLabels": {}},
        "policyTypes": policy_types,
        **{direction: {"ports": {"protocol": "TCP"}} for direction in ("ingress", "egress")},
    },
    kinds.EXTERNAL_SECRET: {
        "target": {"creationPolicy": "Owner", "deletionPolicy": "Retain"},
        "data": {
            "remoteRef": {
                "conversionStrategy": "Default",
                "decodingStrategy": "None",
                "metadataPolicy": "None",
            }
        },
    },
    "PersistentVolume": {"volumeMode": "Filesystem", "capacity": {"*": QUANTITY}},
    "ResourceQuota": {"hard": {"*": QUANTITY}},
}
_BY_KIND: dict[str, Defaults] = {
    **{kind: {**_OBJECT, "spec": spec} for kind, spec in _SPECS.items()},
    kinds.CONFIG_MAP: {**_OBJECT, "data": {}, "immutable": False},
    kinds.SECRET: {**_OBJECT, "data": {}, "immutable": False, "type": "Opaque"},
}


def defaults_of(kind: str) -> Defaults:
    """Returns the defaults of a kind, which is qualified by its group as in `Deployment.apps`."""
    return _BY_KIND.get(kind, _OBJECT)
