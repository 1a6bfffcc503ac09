"""A workload's pods, and the Secrets, ConfigMaps and claims that it uses."""

from agent_stack.policies import kube
from agent_stack.policies.kube import Manifest, Resource, Workload
from agent_stack.policies.kube.labels import label_selector
from agent_stack.policies.kube.pods.contents import target_name
from agent_stack.policies.kube.pods.references import Reference, pod_references

from .cluster import POD, Cluster, is_finished

SERVERS = ("Deployment", "StatefulSet")
"""The kinds of workload whose pods are expected to keep running."""
WORKLOADS = (*SERVERS, "CronJob")


def owned_pods(workload: Manifest, pods: list[Manifest]) -> list[Manifest]:
    """Returns the pods that match the workload's selector."""
    selector = label_selector(Resource(workload)["spec"]["selector"])
    return [pod for pod in pods if selector.matches(kube.labels_of(pod))]


def active_pods(cluster: Cluster, workload: Manifest) -> list[Manifest]:
    """Returns the workload's pods that have not ended. Terminating pods are included."""
    labels = workload["spec"]["selector"].get("matchLabels")
    pods = owned_pods(workload, cluster.list(POD, kube.namespace_of(workload), labels))
    return [pod for pod in pods if not is_finished(pod)]


def secrets_used_by(workload: Manifest) -> list[Reference]:
    return [use for use in pod_references(Workload(workload)) if use.kind == "Secret"]


def secrets_read_by(container: Manifest, workload: Manifest) -> list[Reference]:
    """Returns the references to Secrets of just one container of a pod or a workload."""
    alone = {"volumes": kube.pod_spec_of(workload).get("volumes"), "containers": [container]}
    return secrets_used_by({"apiVersion": "v1", "kind": "Pod", "spec": alone})


def target_of(external_secret: Manifest) -> str:
    """Returns the name of the Secret that an ExternalSecret writes."""
    return target_name(Resource(external_secret))
