"""The command lines of the real control plane. Everything listens on loopback only."""

import secrets
from pathlib import Path

import yaml

from . import kubeconfig
from .folder import Sandbox
from .ports import LOOPBACK, Reservations

# Other controllers cost start-up time and idle CPU, or evict pods when nodes send no heartbeat.
CONTROLLERS = (
    "clusterrole-aggregation-controller",
    "cronjob-controller",
    "daemonset-controller",
    "deployment-controller",
    "disruption-controller",
    "endpoints-controller",
    "endpointslice-controller",
    "ephemeral-volume-controller",
    "garbage-collector-controller",
    "job-controller",
    "namespace-controller",
    "persistentvolume-attach-detach-controller",
    "persistentvolume-binder-controller",
    "persistentvolume-expander-controller",
    "persistentvolume-protection-controller",
    "persistentvolumeclaim-protection-controller",
    "replicaset-controller",
    "replicationcontroller-controller",
    "resourcequota-controller",
    "root-ca-certificate-publisher-controller",
    "serviceaccount-controller",
    "statefulset-controller",
    "ttl-after-finished-controller",
)


def configure(sandbox: Sandbox, programs: Path, ports: Reservations) -> dict[str, list[str]]:
    """Writes the control plane's configuration files, and returns each process's command line."""
    token = secrets.token_hex(24)
    tokens = sandbox.data / "tokens.csv"
    tokens.write_text(f"{token},sandbox,sandbox,system:masters\n")
    # The API server makes this pair before it reads any key, so it can sign tokens too.
    certificate, key = sandbox.certificate, sandbox.key
    kubeconfig.write(sandbox.kubeconfig, f"https://{LOOPBACK}:{ports['api']}", certificate, token)
    etcd, peer = f"http://{LOOPBACK}:{ports['etcd']}", f"http://{LOOPBACK}:{ports['peer']}"

    flags: dict[str, dict[str, object]] = {
        "etcd": {
            "data-dir": sandbox.data / "etcd",
            "listen-client-urls": etcd,
            "advertise-client-urls": etcd,
            "listen-peer-urls": peer,
            "initial-advertise-peer-urls": peer,
            "initial-cluster": f"default={peer}",
            "unsafe-no-fsync": "true",
        },
        "kube-apiserver": {
            "etcd-servers": etcd,
            "cert-dir": certificate.parent,
            "secure-port": ports["api"],
            "bind-address": LOOPBACK,
            "advertise-address": LOOPBACK,
            "endpoint-reconciler-type": "none",
            "token-auth-file": tokens,
            "authorization-mode": "RBAC",
            "allow-privileged": "true",
            "enable-priority-and-fairness": "false",
            # Nothing else would lift the not-ready taint that this puts on new nodes.
            "disable-admission-plugins": "TaintNodesByCondition",
            "kubelet-preferred-address-types": "InternalIP",
            # So that exec reaches the kubelet stand-in as WebSocket, not as SPDY.
            "feature-gates": "TranslateStreamCloseWebsocketRequests=false",
            "service-account-key-file": key,
            "service-account-signing-key-file": key,
            "service-account-issuer": "https://kubernetes.default.svc",
            "service-cluster-ip-range": "10.96.0.0/16",
        },
        "kube-controller-manager": {
            "kubeconfig": sandbox.kubeconfig,
            "leader-elect": "false",
            "secure-port": 0,
            "controllers": ",".join(CONTROLLERS),
            "kube-api-qps": 500,
            "kube-api-burst": 1000,
            "pvclaimbinder-sync-period": "1s",
            "flex-volume-plugin-dir": sandbox.data / "flex-volumes",
        },
        "kube-scheduler": {"config": _scheduler_config(sandbox, ports), "secure-port": 0},
    }
    return {
        name: [str(programs / name), *(f"--{flag}={value}" for flag, value in options.items())]
        for name, options in flags.items()
    }


def _scheduler_config(sandbox: Sandbox, ports: Reservations) -> Path:
    placement = {
        "urlPrefix": f"http://{LOOPBACK}:{ports['extender']}",
        "prioritizeVerb": "prioritize",
        "weight": 100,
        "nodeCacheCapable": True,
    }
    config = {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "clientConnection": {"kubeconfig": str(sandbox.kubeconfig), "qps": 500, "burst": 1000},
        "leaderElection": {"leaderElect": False},
        "podMaxBackoffSeconds": 1,
        "extenders": [placement],
    }
    path = sandbox.data / "scheduler.yaml"
    path.write_text(yaml.safe_dump(config))
    return path
