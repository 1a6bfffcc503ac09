"""Pods, each with the strictest Pod Security level that admits it."""

from agent_stack.components.core.patches import merge
from tests.policies.builders import manifest
from tests.policies.networking import container, namespace, port

LEVELS = ["restricted", "baseline", "privileged"]
ENFORCE = "pod-security.kubernetes.io/enforce"
SECCOMP = {"seccompProfile": {"type": "RuntimeDefault"}}
LOCKED = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
APPARMOR = "container.apparmor.security.beta.kubernetes.io/app"


def enforcing(level, version="latest", name="apps"):
    return namespace(name, {ENFORCE: level, f"{ENFORCE}-version": version})


def pod(shared=None, own=None, app=None, annotations=None, **spec):
    """One that `restricted` admits, with changes to its security contexts, container and spec."""
    spec = {
        "securityContext": merge({"runAsNonRoot": True, **SECCOMP}, shared or {}),
        "containers": [container(securityContext=merge(LOCKED, own or {}), **app or {})],
        **spec,
    }
    result = manifest("v1", "Pod", "web", spec=spec)
    result["metadata"]["annotations"] = annotations or {}
    return result


def volume(**source):
    return pod(volumes=[{"name": "data", **source}])


def sysctl(name):
    return pod({"sysctls": [{"name": name, "value": "1"}]})


def adding(capability):
    return pod(own={"capabilities": {"add": [capability]}})


PODS = {
    "restricted": {
        "locked-down": pod(),
        "settings-on-the-container": pod(
            {"runAsNonRoot": None, "seccompProfile": None}, {"runAsNonRoot": True, **SECCOMP}
        ),
        "binds-low-ports": adding("NET_BIND_SERVICE"),
        "host-port-zero": pod(app={"ports": [port(80, hostPort=0)]}),
        "host-network-off": pod(hostNetwork=False),
        "claim": volume(persistentVolumeClaim={"claimName": "data"}),
        "volume-with-no-source": volume(),
        "safe-sysctl": sysctl("net.ipv4.tcp_keepalive_time"),
        "selinux-level": pod({"seLinuxOptions": {"level": "s0", "type": "container_t"}}),
        "local-apparmor": pod(annotations={APPARMOR: "localhost/mine"}),
        "windows": pod(
            {"seccompProfile": None},
            {"allowPrivilegeEscalation": None, "capabilities": None},
            os={"name": "windows"},
        ),
    },
    "baseline": {
        "may-be-root": pod({"runAsNonRoot": None}),
        "container-may-be-root": pod(own={"runAsNonRoot": False}),
        "pod-may-be-root": pod({"runAsNonRoot": False}, {"runAsNonRoot": True}),
        "uid-zero": pod({"runAsUser": 0}),
        "may-escalate": pod(own={"allowPrivilegeEscalation": None}),
        "no-seccomp": pod({"seccompProfile": None}),
        "keeps-capabilities": pod(own={"capabilities": None}),
        "drops-in-lower-case": pod(own={"capabilities": {"drop": ["all"]}}),
        "default-capability": adding("CHOWN"),
        "nfs": volume(nfs={"server": "nas.example.com", "path": "/"}),
        "plain-init-container": pod(initContainers=[container("init")]),
    },
    "privileged": {
        "host-network": pod(hostNetwork=True),
        "host-pid": pod(hostPID=True),
        "host-ipc": pod(hostIPC=True),
        "host-path": volume(hostPath={"path": "/data"}),
        "host-port": pod(app={"ports": [port(80, hostPort=80)]}),
        "privileged": pod(own={"privileged": True, "allowPrivilegeEscalation": None}),
        "net-raw": adding("NET_RAW"),
        "unsafe-sysctl": sysctl("net.core.somaxconn"),
        "unconfined-seccomp": pod({"seccompProfile": {"type": "Unconfined"}}, SECCOMP),
        "unconfined-apparmor": pod(own={"appArmorProfile": {"type": "Unconfined"}}),
        "apparmor-annotation": pod(annotations={APPARMOR: "unconfined"}),
        "selinux-type": pod(own={"seLinuxOptions": {"type": "spc_t"}}),
        "selinux-user": pod({"seLinuxOptions": {"user": "root"}}),
        "probe-host": pod(app={"livenessProbe": {"tcpSocket": {"host": "127.0.0.1", "port": 80}}}),
    },
}
