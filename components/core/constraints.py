"""The API server's validation of values, beyond an object's structure, by the name of each type.

These are the checks that a patch is likely to fail, not all of them.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from ipaddress import ip_network
from typing import Any
from zoneinfo import available_timezones

from . import scalars
from .manifests import Manifest
from .outputs import entries_of, outputs_in
from .problems import KeyPath
from .scalars import TextPattern

FieldCheck = Callable[[Any], object]
"""Checks one field's value. If it is invalid, the check raises `ValueError(cause)`, or
`ValueError(cause, key)` for one entry of a list or a mapping."""
Violations = Iterator[tuple[KeyPath, str]]
"""What is wrong with a value: each path within it, with the cause."""
CrossFieldCheck = Callable[[Manifest], Violations]
"""Checks how an object's fields fit together, and yields what is wrong."""

QUANTITIES = frozenset({"limits", "requests", "overhead", "sizeLimit", "divisor"})
"""The fields that the SDK declares as text, and that take a number too."""

_PORT_NAME = re.compile(r"(?=.{1,15}$)(?=.*[a-z])[a-z0-9]+(?:-[a-z0-9]+)*")
# No cross-field check reads the text in these fields, so an Output there does not hinder one.
_NEVER_COMPARED = {
    *("annotations", "host", "hosts", "image", "value"),
    *("secretKeyRef", "secretName", "secretRef"),
}
_SECURITY_LEVELS = ("privileged", "baseline", "restricted")


def violations(type_name: str, value: Manifest) -> Violations:
    """Yields what the API server would refuse in a value that has the type's structure.

    Each path is relative to the value. A field that holds an Output is not checked.
    """
    problems: list[tuple[KeyPath, str]] = []
    for field, check in _FIELDS.get(type_name, {}).items():
        # To the API server, an empty text is a field that is not set.
        if value.get(field, "") != "" and not outputs_in(value[field]):
            try:
                check(value[field])
            except ValueError as error:
                cause, *key = error.args
                problems.append(((field, *key), cause))
    for field in _NEEDED.get(type_name, ()):
        if not value.get(field):
            problems.append(((field,), "required, but not set"))
    yield from problems
    check_fields = None if problems else _BETWEEN_FIELDS.get(type_name)
    if check_fields and all(_NEVER_COMPARED & set(path[-2:]) for path in outputs_in(value)):
        yield from check_fields(value)


def _each(values: FieldCheck, keys: FieldCheck = str) -> FieldCheck:
    """Returns a check of every value, and optionally every key, in a list or a mapping."""

    def check(entries: Any) -> None:
        for key, value in (entries_of(entries) or {}).items():
            try:
                keys(key)
                values(value)
            except ValueError as error:
                raise ValueError(str(error), key) from None

    return check


def _one_of(*choices: str) -> FieldCheck:
    def check(value: str) -> None:
        if value not in choices:
            raise ValueError(f"expected one of {', '.join(choices)}")

    return check


def _not_negative(number: int) -> None:
    if number < 0:
        raise ValueError("cannot be negative")


def _port(port: int | str) -> None:
    if isinstance(port, str) and not _PORT_NAME.fullmatch(port):
        raise ValueError("expected a port's name: up to 15 lower-case letters, digits and hyphens")
    if not isinstance(port, str) and not 1 <= port <= 65535:
        raise ValueError("expected a port from 1 to 65535")


def _optional_port(port: int | str) -> None:
    if port != 0:
        _port(port)


def _file_mode(mode: int) -> None:
    if not 0 <= mode <= 0o777:
        raise ValueError("expected a mode from 0 to 0777, with the leading 0 that makes it octal")


def _sub_path(path: str) -> None:
    if path.startswith("/") or ".." in path.split("/"):
        raise ValueError("expected a path inside the volume, with no leading / and no ..")


def _host(host: str) -> None:
    scalars.KUBERNETES_NAME.check(host.removeprefix("*."))


def _time_zone(name: str) -> None:
    # A machine with no time zone database cannot tell.
    if (known := available_timezones()) and name not in known:
        raise ValueError("expected a time zone, such as Europe/Berlin")


def _annotations(annotations: dict[str, str]) -> None:
    _each(str, scalars.ANNOTATION_KEY.check)(scalars.check_annotation_size(annotations))


def _network(network: str) -> None:
    with suppress(ValueError):
        if "/" in network and ip_network(network.strip(), strict=False):
            return
    raise ValueError("expected a network, such as 192.0.2.0/24")


_labels = _each(scalars.LABEL_VALUE.check, scalars.LABEL_KEY.check)
_protocol = _one_of("TCP", "UDP", "SCTP")
_named: dict[str, FieldCheck] = {"name": scalars.KUBERNETES_NAME.check}
_ids: dict[str, FieldCheck] = dict.fromkeys(("runAsUser", "runAsGroup", "fsGroup"), _not_negative)
_schedule = TextPattern(r"@.+|\s*(?:\S+\s+){4}\S+\s*", "five cron fields, such as '17 3 * * *'")
_amounts = {"limits": _each(scalars.amount), "requests": _each(scalars.amount)}
_PROBE_NUMBERS = ("initialDelaySeconds", "periodSeconds", "timeoutSeconds", "failureThreshold")

_FIELDS: dict[str, dict[str, FieldCheck]] = {
    "ConfigMap": {"data": _each(str, scalars.DATA_KEY.check)},
    "ConfigMapEnvSource": _named,
    "ConfigMapVolumeSource": {"defaultMode": _file_mode},
    "Container": {
        "terminationMessagePolicy": _one_of("File", "FallbackToLogsOnError"),
        "name": scalars.LABEL.check,
        "imagePullPolicy": _one_of("Always", "IfNotPresent", "Never"),
    },
    "ContainerPort": {
        "containerPort": _port,
        "hostPort": _optional_port,
        "name": _port,
        "protocol": _protocol,
    },
    "CronJobSpec": {
        "concurrencyPolicy": _one_of("Allow", "Forbid", "Replace"),
        "schedule": _schedule.check,
        "timeZone": _time_zone,
    },
    "DeploymentSpec": dict.fromkeys(
        ("replicas", "minReadySeconds", "progressDeadlineSeconds"), _not_negative
    ),
    "DeploymentStrategy": {"type": _one_of("Recreate", "RollingUpdate")},
    "EmptyDirVolumeSource": {"sizeLimit": scalars.amount},
    "HTTPGetAction": {"port": _port, "scheme": _one_of("HTTP", "HTTPS")},
    "HTTPIngressPath": {"pathType": _one_of("Exact", "Prefix", "ImplementationSpecific")},
    "IngressRule": {"host": _host},
    "IngressServiceBackend": {"name": scalars.LABEL.check},
    "IngressTLS": {"hosts": _each(_host), "secretName": scalars.KUBERNETES_NAME.check},
    "IngressSpec": {"ingressClassName": scalars.KUBERNETES_NAME.check},
    "JobSpec": {"backoffLimit": _not_negative, "activeDeadlineSeconds": _not_negative},
    "KeyToPath": {"mode": _file_mode, "path": _sub_path},
    "LabelSelector": {"matchLabels": _labels},
    "LabelSelectorRequirement": {
        "key": scalars.LABEL_KEY.check,
        "operator": _one_of("In", "NotIn", "Exists", "DoesNotExist"),
        "values": _each(scalars.LABEL_VALUE.check),
    },
    "NetworkPolicyPort": {"port": _port, "protocol": _protocol},
    "NetworkPolicySpec": {"policyTypes": _each(_one_of("Ingress", "Egress"))},
    "IPBlock": {"cidr": _network, "except": _each(_network)},
    "NodeSelectorRequirement": {
        "key": scalars.LABEL_KEY.check,
        "operator": _one_of("In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"),
        "values": _each(scalars.LABEL_VALUE.check),
    },
    "ObjectMeta": {"labels": _labels, "annotations": _annotations},
    "PersistentVolumeClaimSpec": {
        "accessModes": _each(
            _one_of("ReadWriteOnce", "ReadWriteOncePod", "ReadWriteMany", "ReadOnlyMany")
        ),
        "storageClassName": scalars.KUBERNETES_NAME.check,
        "volumeMode": _one_of("Filesystem", "Block"),
    },
    "PodAffinityTerm": {
        "topologyKey": scalars.LABEL_KEY.check,
        "namespaces": _each(scalars.LABEL.check),
    },
    "PodSecurityContext": _ids | {"fsGroupChangePolicy": _one_of("Always", "OnRootMismatch")},
    "PodSpec": {
        "dnsPolicy": _one_of("ClusterFirst", "ClusterFirstWithHostNet", "Default", "None"),
        "hostname": scalars.LABEL.check,
        "nodeName": scalars.KUBERNETES_NAME.check,
        "nodeSelector": _labels,
        "priorityClassName": scalars.KUBERNETES_NAME.check,
        "restartPolicy": _one_of("Always", "OnFailure", "Never"),
        "runtimeClassName": scalars.KUBERNETES_NAME.check,
        "serviceAccountName": scalars.KUBERNETES_NAME.check,
        "subdomain": scalars.LABEL.check,
    },
    "Probe": dict.fromkeys(_PROBE_NUMBERS, _not_negative),
    "ResourceFieldSelector": {"divisor": scalars.amount},
    "ResourceRequirements": _amounts,
    "SeccompProfile": {"type": _one_of("RuntimeDefault", "Localhost", "Unconfined")},
    "SecretEnvSource": _named,
    "SecretVolumeSource": {"defaultMode": _file_mode},
    "ServiceBackendPort": {"name": _port, "number": _optional_port},
    "SecretKeySelector": {"name": scalars.KUBERNETES_NAME.check, "key": scalars.DATA_KEY.check},
    "ConfigMapKeySelector": {"name": scalars.KUBERNETES_NAME.check, "key": scalars.DATA_KEY.check},
    "SecurityContext": _ids,
    "ServicePort": {
        "name": scalars.LABEL.check,
        "nodePort": _optional_port,
        "port": _port,
        "protocol": _protocol,
        "targetPort": _optional_port,
    },
    "ServiceSpec": {
        "externalTrafficPolicy": _one_of("Cluster", "Local"),
        "loadBalancerSourceRanges": _each(_network),
        "selector": _labels,
        "sessionAffinity": _one_of("None", "ClientIP"),
        "type": _one_of("ClusterIP", "NodePort", "LoadBalancer", "ExternalName"),
    },
    "StatefulSetSpec": {"replicas": _not_negative, "serviceName": scalars.LABEL.check},
    "TCPSocketAction": {"port": _port},
    "Toleration": {
        "effect": _one_of("NoSchedule", "PreferNoSchedule", "NoExecute"),
        "key": scalars.LABEL_KEY.check,
        "operator": _one_of("Exists", "Equal", "Gt", "Lt"),
        "value": scalars.LABEL_VALUE.check,
    },
    "Volume": {"name": scalars.LABEL.check},
    "VolumeMount": {"subPath": _sub_path, "subPathExpr": _sub_path},
    "VolumeResourceRequirements": _amounts,
}

# The published schema calls these optional, or lets them be empty.
_NEEDED = {
    "Container": ("image",),
    **dict.fromkeys(("ConfigMapEnvSource", "ConfigMapKeySelector"), ("name",)),
    **dict.fromkeys(("ConfigMapVolumeSource", "SecretEnvSource", "SecretKeySelector"), ("name",)),
    "ExecAction": ("command",),
    "IngressServiceBackend": ("port",),
    "JobTemplateSpec": ("spec",),
    "PersistentVolumeClaimSpec": ("accessModes", "resources"),
    "PodTemplate": ("template",),
    "PodTemplateSpec": ("spec",),
    "SecretVolumeSource": ("secretName",),
}


def _at_most_one(value: Manifest, keys: list[str]) -> Violations:
    if len(given := [key for key in keys if value.get(key, "") != ""]) > 1:
        cause = f"has both {given[0]} and {given[1]}; a patch merges, so set the old one to null"
        yield (), cause


def _volume(volume: Manifest) -> Violations:
    yield from _at_most_one(volume, [key for key in volume if key != "name"])


def _exactly_one(*keys: str) -> CrossFieldCheck:
    def check(value: Manifest) -> Violations:
        yield from _at_most_one(value, list(keys))
        if not value.keys() & keys:
            yield (), f"needs one of {', '.join(keys)}"

    return check


def _at_least_one(*keys: str) -> CrossFieldCheck:
    def check(value: Manifest) -> Violations:
        if all(value.get(key, []) == [] for key in keys):
            yield (), f"needs one of {', '.join(keys)}"

    return check


def _repeated_ports(owner: Manifest, key: str) -> Violations:
    numbers = [(port[key], port.get("protocol") or "TCP") for port in owner.get("ports", ())]
    for index, number in enumerate(numbers):
        if number in numbers[:index]:
            yield ("ports", index, key), "another port in the list has this number"


def _namespace(namespace: Manifest) -> Violations:
    for mode in ("enforce", "audit", "warn"):
        label = f"pod-security.kubernetes.io/{mode}"
        if namespace["metadata"].get("labels", {}).get(label, "baseline") not in _SECURITY_LEVELS:
            cause = f"expected one of {', '.join(_SECURITY_LEVELS)}"
            yield ("metadata", "labels", label), cause


def _resources(resources: Manifest) -> Violations:
    for name, limit in resources.get("limits", {}).items():
        if scalars.amount(resources.get("requests", {}).get(name, 0)) > scalars.amount(limit):
            yield (), f"the {name} request is above the limit"


def _claim(spec: Manifest) -> Violations:
    if not scalars.amount(spec["resources"].get("requests", {}).get("storage", 0)):
        yield ("resources", "requests", "storage"), "a size must be more than zero"


def _requirement(requirement: Manifest) -> Violations:
    operator = requirement["operator"]
    if (takes_none := "Exist" in operator) == bool(requirement.get("values")):
        yield (), f"the operator {operator} {'takes no' if takes_none else 'needs'} values"


def _toleration(toleration: Manifest) -> Violations:
    if toleration.get("operator") == "Exists":
        if toleration.get("value"):
            yield (), "the operator Exists takes no value"
    elif not toleration.get("key"):
        yield (), "needs a key, or the operator Exists"


def _service(spec: Manifest) -> Violations:
    ports, kind = spec.get("ports", []), spec.get("type") or "ClusterIP"
    if not ports and kind != "ExternalName" and spec.get("clusterIP") != "None":
        yield ("ports",), "needs at least one item"
    yield from _repeated_ports(spec, "port")
    for index, port in enumerate(ports):
        if port.get("nodePort") and kind == "ClusterIP":
            yield ("ports", index, "nodePort"), "needs type NodePort or LoadBalancer"
    if spec.get("loadBalancerSourceRanges") and kind != "LoadBalancer":
        yield ("loadBalancerSourceRanges",), "needs type LoadBalancer"
    if spec.get("externalTrafficPolicy") and kind == "ClusterIP" and not spec.get("externalIPs"):
        yield ("externalTrafficPolicy",), "needs type NodePort or LoadBalancer"


def _pod_template(owner: Manifest, restart_policies: tuple[str, ...]) -> Violations:
    """Checks an object's pod template, which must have one of these restart policies."""
    pod, here = owner["template"]["spec"], ("template", "spec")
    volumes = {volume["name"] for volume in pod.get("volumes", ())}
    volumes |= {it.get("metadata", {}).get("name") for it in owner.get("volumeClaimTemplates", ())}
    names = set()
    for group in ("containers", "initContainers"):
        for index, container in enumerate(pod.get(group, ())):
            if container["name"] in names:
                yield (*here, group, index, "name"), "another container of the pod has this name"
            names.add(container["name"])
            for mount in container.get("volumeMounts", ()):
                if mount["name"] not in volumes:
                    cause = f"{container['name']} mounts {mount['name']}, which is not a volume"
                    yield (*here, "volumes"), cause
    if (pod.get("restartPolicy") or "Always") not in restart_policies:
        yield (*here, "restartPolicy"), f"expected {' or '.join(restart_policies)}"


def _workload(spec: Manifest) -> Violations:
    yield from _pod_template(spec, restart_policies=("Always",))
    if not any(spec["selector"].values()):
        yield ("selector",), "must select the pod by at least one label"
    labels = spec["template"].get("metadata", {}).get("labels", {})
    for key, value in spec["selector"].get("matchLabels", {}).items():
        if labels.get(key) != value:
            cause = f"the selector asks for {key}: {value}, and the pod's labels do not have it"
            yield (), cause


_BETWEEN_FIELDS: dict[str, CrossFieldCheck] = {
    "Container": partial(_repeated_ports, key="containerPort"),
    "DeploymentSpec": _workload,
    "EnvFromSource": _exactly_one("configMapRef", "secretRef"),
    "EnvVar": partial(_at_most_one, keys=["value", "valueFrom"]),
    "EnvVarSource": _exactly_one(
        "configMapKeyRef", "secretKeyRef", "fieldRef", "resourceFieldRef", "fileKeyRef"
    ),
    "IngressBackend": _exactly_one("service", "resource"),
    "IngressSpec": _at_least_one("rules", "defaultBackend"),
    "JobSpec": partial(_pod_template, restart_policies=("Never", "OnFailure")),
    "LabelSelectorRequirement": _requirement,
    "Namespace": _namespace,
    "NetworkPolicyPeer": _at_least_one("podSelector", "namespaceSelector", "ipBlock"),
    "NodeSelectorRequirement": _requirement,
    "PersistentVolumeClaimSpec": _claim,
    "PodTemplate": partial(_pod_template, restart_policies=("Always", "Never", "OnFailure")),
    "Probe": _exactly_one("exec", "httpGet", "tcpSocket", "grpc"),
    "ResourceRequirements": _resources,
    "ServiceBackendPort": _exactly_one("name", "number"),
    "ServiceSpec": _service,
    "StatefulSetSpec": _workload,
    "Toleration": _toleration,
    "Volume": _volume,
}
