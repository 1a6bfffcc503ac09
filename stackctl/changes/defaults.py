"""What the API server fills in, kind by kind.

A shape mirrors a manifest. Its leaves are defaults, or functions from the enclosing mapping to the
default. A shape applies to each item of a list, and `*` stands for every key.
"""

from typing import Any

from agent_stack.policies.kube import kinds
from agent_stack.policies.kube.fields import Manifest
from agent_stack.policies.kube.image_reference import parse_image

Shape = dict[str, Any]

QUANTITY = object()
"""No default, but many ways to write one amount."""
ANY = object()
"""The server's own record, whatever it holds."""


class Marker(dict[str, Any]):
    """The shape of a mapping that means something even when it is empty, such as `emptyDir: {}`."""


def _pull_policy(container: Manifest) -> str:
    image = parse_image(str(container.get("image")))
    return "Always" if image.tag == "latest" or not (image.tag or image.digest) else "IfNotPresent"


def policy_types(spec: Manifest) -> list[str]:
    return ["Ingress", "Egress"] if spec.get("egress") else ["Ingress"]


_RECORDS = ("creationTimestamp", "generation", "managedFields", "resourceVersion", "uid")
_METADATA: Shape = {
    **dict.fromkeys(_RECORDS, ANY),
    "labels": {},
    "annotations": {
        "kubectl.kubernetes.io/last-applied-configuration": ANY,
        "deployment.kubernetes.io/revision": ANY,
    },
}
_OBJECT: Shape = {"metadata": _METADATA, "status": ANY}
_RESOURCES: Shape = {"limits": {"*": QUANTITY}, "requests": {"*": QUANTITY}}
_HANDLER: Shape = {"httpGet": Marker(path="/", scheme="HTTP")}
_PROBE: Shape = {
    **_HANDLER,
    "initialDelaySeconds": 0,
    "timeoutSeconds": 1,
    "periodSeconds": 10,
    "successThreshold": 1,
    "failureThreshold": 3,
}
_CONTAINER: Shape = {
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
_FILES = Marker(defaultMode=0o644)
_POD: Shape = {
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
        "emptyDir": Marker(medium="", sizeLimit=QUANTITY),
        "hostPath": {"type": ""},
        "persistentVolumeClaim": {"readOnly": False},
    },
}
_TEMPLATE: Shape = {"metadata": _METADATA, "spec": _POD}
_CLAIM: Shape = {"volumeMode": "Filesystem", "resources": _RESOURCES}
_JOB: Shape = {
    "template": _TEMPLATE,
    "backoffLimit": 6,
    "parallelism": 1,
    "completions": lambda job: 1 if job.get("parallelism", 1) == 1 else None,
    "completionMode": "NonIndexed",
    "suspend": False,
}
_CONTROLLER: Shape = {"template": _TEMPLATE, "revisionHistoryLimit": 10, "minReadySeconds": 0}


def _rolling(**limits: object) -> Shape:
    return {"type": "RollingUpdate", "rollingUpdate": limits}


_SPECS: dict[str, Shape] = {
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
_SHAPES: dict[str, Shape] = {
    **{kind: {**_OBJECT, "spec": spec} for kind, spec in _SPECS.items()},
    kinds.CONFIG_MAP: {**_OBJECT, "data": {}, "immutable": False},
    kinds.SECRET: {**_OBJECT, "data": {}, "immutable": False, "type": "Opaque"},
}


def shape_of(kind: str) -> Shape:
    return _SHAPES.get(kind, _OBJECT)
