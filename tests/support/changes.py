"""Objects to edit, and short ways to review an edit."""

from agent_stack.components.core.patches import merge
from stackctl.changes import Declared, plan, review

from .workloads import claim, deployment, mounting

POSTGRES = "postgres:16.4"
PAPERCLIP = "ghcr.io/paperclipai/paperclip:sha-d554c47"


def named(api_version, kind, name="app", **body):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **body}


def volume(name="data", size="2Gi", **spec):
    return claim(name, size, ["ReadWriteOnce"], **spec)


def config_map(name="settings", **data):
    return named("v1", "ConfigMap", name, data=data)


def service(name="app", **spec):
    ports = [{"name": "http", "port": 80}]
    return named("v1", "Service", name, spec={"selector": {"app": name}, "ports": ports, **spec})


def stateful_set(name="app", **spec):
    template = {"metadata": {"name": "data"}, "spec": volume()["spec"]}
    common = {key: deployment(name)["spec"][key] for key in ("selector", "template")}
    own = {"serviceName": name, "volumeClaimTemplates": [template]}
    return named("apps/v1", "StatefulSet", name, spec=common | own | spec)


def in_pod(**fields):
    """A patch to a workload's pod."""
    return {"spec": {"template": {"spec": fields}}}


def in_container(**fields):
    return in_pod(containers=[{"name": "app", **fields}])


def env(**values):
    return in_container(env=[{"name": name, "value": value} for name, value in values.items()])


def with_data(image, path, **variables):
    """A Deployment with the claim `data` mounted."""
    mounts = [{"name": "data", "mountPath": path}]
    base = deployment(strategy="Recreate", **mounting())
    return merge(merge(base, in_container(image=image, volumeMounts=mounts)), env(**variables))


def diff(old, new, **options):
    """Plain manifests: one or a list on each side."""
    sides = ([it] if isinstance(it, dict) else it for it in (old, new))
    return review(plan(*([Declared(it) for it in side] for side in sides)), **options)


def reasons(report):
    return " ".join(effect.reason for change in report.changes for effect in change.effects)
