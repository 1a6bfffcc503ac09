"""The Pod Security Standards, as the API server's admission applies them.

https://kubernetes.io/docs/concepts/security/pod-security-standards/
A `version` is the minor version of Kubernetes whose standard applies.
"""

from collections.abc import Iterator
from typing import NamedTuple

from ..fields import Field
from ..resources import Workload

LATEST = 1_000

_DEFAULT_CAPABILITIES = frozenset(
    {
        *("AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD"),
        *("NET_BIND_SERVICE", "SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"),
    }
)
_SAFE_SYSCTLS_SINCE = {
    "kernel.shm_rmid_forced": 0,
    "net.ipv4.ip_local_port_range": 0,
    "net.ipv4.ip_unprivileged_port_start": 0,
    "net.ipv4.ping_group_range": 0,
    "net.ipv4.tcp_syncookies": 0,
    "net.ipv4.ip_local_reserved_ports": 27,
    "net.ipv4.tcp_fin_timeout": 29,
    "net.ipv4.tcp_keepalive_intvl": 29,
    "net.ipv4.tcp_keepalive_probes": 29,
    "net.ipv4.tcp_keepalive_time": 29,
    "net.ipv4.tcp_rmem": 32,
    "net.ipv4.tcp_wmem": 32,
    "net.ipv4.tcp_notsent_lowat": 37,
    "net.ipv4.tcp_slow_start_after_idle": 37,
}
_SELINUX_TYPES_SINCE = {
    "": 0,
    "container_t": 0,
    "container_init_t": 0,
    "container_kvm_t": 0,
    "container_engine_t": 31,
}
_RESTRICTED_VOLUME_KEYS = frozenset(
    {
        *("name", "configMap", "csi", "downwardAPI", "emptyDir", "ephemeral", "image"),
        *("persistentVolumeClaim", "projected", "secret"),
    }
)
_HOST_NAMESPACES = ("hostNetwork", "hostPID", "hostIPC")
ENFORCE = "pod-security.kubernetes.io/enforce"
_PROBES = ("livenessProbe", "readinessProbe", "startupProbe")
# The settings of a security context that the baseline level does not restrict.
_UNRESTRICTED = frozenset({"runAsUser", "runAsGroup", "runAsNonRoot", "fsGroup"})
_APPARMOR_ANNOTATION = "container.apparmor.security.beta.kubernetes.io/"


class Violation(NamedTuple):
    """One setting that a Pod Security level forbids."""

    what: str
    at: Field
    is_omission: bool = False
    """Whether the pod merely lacks a setting, which a patch could still add."""


def violations(workload: Workload, level: str, version: int = LATEST) -> Iterator[Violation]:
    """Yields each way in which the workload's pods break this Pod Security level."""
    if level in ("baseline", "restricted"):
        yield from _host_access(workload, version)
        yield from _privileges(workload, version)
    if level == "restricted":
        yield from _restricted(workload, version)


def _host_access(workload: Workload, version: int) -> Iterator[Violation]:
    pod = workload.pod
    for key in () if pod.omits(*_HOST_NAMESPACES) else _HOST_NAMESPACES:
        if pod[key].flag():
            yield Violation(key, pod[key])
    for volume in pod["volumes"].entries_with("hostPath"):
        if volume["hostPath"]:
            yield Violation("a hostPath volume", volume["hostPath"])
    for container in workload.containers:
        for port in container["ports"].entries_with("hostPort"):
            if port["hostPort"].integer(0):
                yield Violation("a hostPort", port["hostPort"])
        for handler in _handlers(container) if version >= 34 else ():
            for host in (handler["httpGet"]["host"], handler["tcpSocket"]["host"]):
                if host.text():
                    yield Violation("a probe or hook with a host", host)


def _handlers(container: Field) -> Iterator[Field]:
    if container.omits(*_PROBES, "lifecycle"):
        return iter(())
    probes = [container[key] for key in _PROBES]
    hooks = container["lifecycle"]
    return filter(None, [*probes, hooks["postStart"], hooks["preStop"]])


def _privileges(workload: Workload, version: int) -> Iterator[Violation]:
    for sysctl in workload.pod["securityContext"]["sysctls"]:
        if _SAFE_SYSCTLS_SINCE.get(sysctl["name"].text(), LATEST + 1) > version:
            yield Violation("an unsafe sysctl", sysctl)
    annotations = workload.template["metadata"]["annotations"]
    for key in annotations.mapping():
        if str(key).startswith(_APPARMOR_ANNOTATION) and annotations[key].text() == "unconfined":
            yield Violation("an unconfined appArmorProfile", annotations[key])
    for context in filter(None, _contexts(workload)):
        if type(context.value) is dict and context.value.keys() <= _UNRESTRICTED:
            continue
        if context["privileged"].flag():
            yield Violation("a privileged container", context["privileged"])
        if context["windowsOptions"]["hostProcess"].flag():
            yield Violation("a hostProcess container", context["windowsOptions"])
        if not _DEFAULT_CAPABILITIES.issuperset(context["capabilities"]["add"].texts()):
            yield Violation("added capabilities", context["capabilities"]["add"])
        if context["procMount"].text("Default") != "Default" and not _has_own_users(workload):
            yield Violation("an unmasked procMount", context["procMount"])
        for key, since in ("seccompProfile", 19), ("appArmorProfile", 0):
            if context[key]["type"].text() == "Unconfined" and version >= since:
                yield Violation(f"an unconfined {key}", context[key])
        if (options := context["seLinuxOptions"]) and (
            options["user"].text()
            or options["role"].text()
            or _SELINUX_TYPES_SINCE.get(options["type"].text(), LATEST + 1) > version
        ):
            yield Violation("custom seLinuxOptions", options)


def _restricted(workload: Workload, version: int) -> Iterator[Violation]:
    for volume in workload.pod["volumes"]:
        others = volume.mapping().keys() - _RESTRICTED_VOLUME_KEYS - {"hostPath"}
        if any(volume[key] for key in others):
            yield Violation("a restricted volume type", volume)
    if not _has_own_users(workload):
        yield from _root(workload, version)
    if version >= 25 and workload.pod["os"]["name"].text() == "windows":
        return
    shared, *contexts = _contexts(workload)
    for context in contexts:
        escalation, capabilities = context["allowPrivilegeEscalation"], context["capabilities"]
        if version >= 8 and escalation.flag(True):
            yield Violation("no allowPrivilegeEscalation: false", escalation, not escalation)
        if version >= 19 and not any(it["seccompProfile"]["type"] for it in (context, shared)):
            yield Violation("no seccompProfile", context["seccompProfile"], True)
        if version >= 22 and "ALL" not in capabilities["drop"].texts():
            yield Violation("no capabilities.drop: [ALL]", capabilities["drop"], True)
        if version >= 22 and set(capabilities["add"].texts()) - {"NET_BIND_SERVICE"}:
            yield Violation("added capabilities", capabilities["add"])
        if context["procMount"].text("Default") != "Default":
            yield Violation("an unmasked procMount", context["procMount"])


def _root(workload: Workload, version: int) -> Iterator[Violation]:
    shared, *_ = contexts = _contexts(workload)
    for context in contexts:
        non_root = context["runAsNonRoot"]
        if not non_root.flag(True):
            yield Violation("runAsNonRoot: false", non_root)
        elif context is not shared and not non_root and not shared["runAsNonRoot"]:
            yield Violation("no runAsNonRoot: true", non_root, True)
        if version >= 23 and context["runAsUser"].integer(-1) == 0:
            yield Violation("runAsUser: 0", context["runAsUser"])


def _contexts(workload: Workload) -> list[Field]:
    """Returns the pod's security context, and then each container's."""
    return [each["securityContext"] for each in (workload.pod, *workload.containers)]


def _has_own_users(workload: Workload) -> bool:
    """Returns whether the pod has a user namespace, where root is allowed by default since 1.35."""
    return not workload.pod["hostUsers"].flag(True)
