"""Pods, nodes, Services and policies for the rules about placement and networking."""

from agent_stack.policies import check
from agent_stack.policies.arrivals import Arrivals
from agent_stack.policies.config import Config
from agent_stack.policies.kube.index import Index
from tests.policies.builders import manifest, workload

HOSTNAME = "kubernetes.io/hostname"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def container(name="app", **fields):
    return {"name": name, "image": "app:1", **fields}


def port(number, name=None, **fields):
    return {"containerPort": number, **({"name": name} if name else {}), **fields}


def env(**values):
    return [{"name": name, "value": value} for name, value in values.items()]


def app(name="web", *containers, kind="Deployment", namespace="apps", pod=None, **spec):
    """A workload whose pods are labelled `app: <name>`."""
    pod = {"containers": list(containers or [container()]), **(pod or {})}
    result = workload(kind, pod, name, namespace)
    labels = {"app": name}
    if kind == "Pod":
        result["metadata"]["labels"] = labels
        return result
    holder = result["spec"]["jobTemplate"]["spec"] if kind == "CronJob" else result["spec"]
    holder["template"]["metadata"] = {"labels": labels}
    if kind not in ("Job", "CronJob"):
        holder["selector"] = {"matchLabels": labels}
    result["spec"] |= spec
    return result


def service(name="web", *ports, namespace="apps", annotations=None, **spec):
    spec = {"selector": {"app": name}, "ports": list(ports or [{"port": 80}]), **spec}
    result = manifest("v1", "Service", name, namespace, spec=spec)
    result["metadata"]["annotations"] = annotations or {}
    return result


def labelled(target, labels):
    return target | {"metadata": target["metadata"] | {"labels": labels}}


def namespace(name="apps", labels=None):
    return labelled(manifest("v1", "Namespace", name, None), labels or {})


def node(name, *taints, **labels):
    return labelled(manifest("v1", "Node", name, None, spec={"taints": list(taints)}), labels)


def on(*names):
    """A pod's required affinity to these nodes."""
    expression = {"key": HOSTNAME, "operator": "In", "values": list(names)}
    terms = {"nodeSelectorTerms": [{"matchExpressions": [expression]}]}
    return {"affinity": {"nodeAffinity": {REQUIRED: terms}}}


def matching(**labels):
    return {"matchLabels": labels}


def beside(name, topology=HOSTNAME):
    term = {"topologyKey": topology, "labelSelector": matching(app=name)}
    return {"affinity": {"podAffinity": {REQUIRED: [term]}}}


def network_policy(selector=None, name="guard", namespace="apps", **spec):
    spec = {"podSelector": selector or {}, **spec}
    return manifest("networking.k8s.io/v1", "NetworkPolicy", name, namespace, spec=spec)


def pool(*blocks, name="pool", **spec):
    spec = {"blocks": list(blocks), **spec}
    return manifest("cilium.io/v2", "CiliumLoadBalancerIPPool", name, None, spec=spec)


def balancer(name, address, *ports, annotations=None, **spec):
    annotations = (
        {"lbipam.cilium.io/ips": address, **(annotations or {})} if address else annotations
    )
    return service(name, *ports, annotations=annotations, **{"type": "LoadBalancer", **spec})


def indexed(*objects):
    """An index, and the objects as rules see them."""
    index = Index(Config())
    return index, [index.add(each) for each in objects]


class RuleUnderTest:
    """Runs a check and keeps one rule's findings. A rule that crashes fails the test."""

    def __init__(self, rule):
        self.rule = rule

    def findings(self, *objects, existing=()):
        found = check(objects, Config(existing=existing)).findings
        assert not [it for it in found if self.rule in it.message and "failed with" in it.message]
        return [it for it in found if it.rule == self.rule]

    def __call__(self, *objects, existing=()):
        """`error`, `warning` or `pass`. There must be one finding at most."""
        found = self.findings(*objects, existing=existing)
        assert len(found) <= 1, found
        return found[0].level if found else "pass"

    def blocks_on_arrival(self, *objects):
        """Whether CrossGuard would stop an update before it has seen the whole stack."""
        arrivals = Arrivals(Config())
        verdicts = [it for at, each in enumerate(objects) for it in arrivals.admit(str(at), each)]
        return any(it.finding.rule == self.rule for it in verdicts)
