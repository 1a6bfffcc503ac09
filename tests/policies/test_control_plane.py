"""The rules about Kubernetes itself give the verdicts that the real control plane does."""

import json
import re

import pytest

from tests.policies.builders import RECREATE, RWOP, mount, rolling
from tests.policies.networking import (
    HOSTNAME,
    REQUIRED,
    RuleUnderTest,
    app,
    container,
    matching,
    node,
    on,
    port,
    service,
)
from tests.policies.pod_table import PODS, enforcing
from tests.support.sandbox import condition, wait_for
from tests.support.workloads import claim

STANDARDS = [
    *[(level, "latest") for level in ("baseline", "restricted")],
    *[("restricted", version) for version in ("v1.18", "v1.22", "v1.28")],
]


def placed(target, namespace, name=None):
    metadata = target["metadata"] | {"namespace": namespace} | ({"name": name} if name else {})
    return target | {"metadata": metadata}


def dry_run(sandbox, *objects):
    """What the API server would refuse, and why."""
    listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
    arguments = ["apply", "--server-side", "--dry-run=server", "--validate=false", "-f-"]
    return sandbox.kubectl(*arguments, input=listed, check=False).stderr


def flagged(rule, *objects, existing=()):
    return {it.name: it.level for it in RuleUnderTest(rule).findings(*objects, existing=existing)}


def pods_of(sandbox, namespace, name):
    return [it for it in sandbox.list("pods", namespace) if it["metadata"]["labels"]["app"] == name]


def is_ready(pod):
    return condition(pod).get("status") == "True"


def why_unscheduled(sandbox, namespace, name):
    pods = pods_of(sandbox, namespace, name)
    return "".join(condition(pod, "PodScheduled").get("message", "") for pod in pods)


def wait_until_running(sandbox, namespace, *names):
    for name in names:
        wait_for(lambda name=name: any(map(is_ready, pods_of(sandbox, namespace, name))))


@pytest.fixture
def here(sandbox):
    name = sandbox.namespace()
    yield name
    sandbox.kubectl("delete", "namespace", name, "--wait=false")


def test_pod_security_admission_refuses_the_same_pods(sandbox, here):
    pods = [placed(pod, here, name) for table in PODS.values() for name, pod in table.items()]
    wait_for(lambda: sandbox.get("serviceaccount", "default", here))
    for standard in STANDARDS:
        namespace = enforcing(*standard, name=here)
        sandbox.apply(namespace)
        # Admission reads the Namespace from a cache, which may lag.
        quoted = f'"{":".join(standard)}"'
        errors = wait_for(lambda quoted=quoted: quoted in (it := dry_run(sandbox, *pods)) and it)
        refused = re.findall(r'pods "(.*?)" is forbidden: violates PodSecurity', errors)
        assert len(refused) == len(re.findall(r"(?m)^(?:Error|The Pod)", errors)), errors
        verdicts = flagged("pod-security-mismatch", namespace, *pods)
        assert verdicts == dict.fromkeys(refused, "error"), standard


def test_recreate_is_refused_with_a_block_in_the_manifest_or_on_the_live_object(sandbox, here):
    def deployment(name, strategy):
        return app(name, namespace=here, replicas=0, strategy=strategy)

    sandbox.apply(deployment("live", {}), deployment("stepped", rolling(0, 1)))
    wanted = [
        deployment("clean", RECREATE),
        deployment("both", rolling(1) | RECREATE),
        deployment("empty", rolling() | RECREATE),
        deployment("live", RECREATE),
    ]
    errors = dry_run(sandbox, *wanted, deployment("stepped", RECREATE))
    refused = re.findall(r'"(\w+)" is invalid: spec.strategy.rollingUpdate', errors)
    assert refused == ["both", "empty", "live"]
    live = [sandbox.get("deployment", "live", here)]
    verdicts = flagged("recreate-with-rollingupdate", *wanted, existing=live)
    assert verdicts == {"both": "error", "empty": "error", "live": "warning"}

    (warning,) = RuleUnderTest("recreate-with-rollingupdate").findings(wanted[-1], existing=live)
    sandbox.kubectl("patch", "deployment", "live", "-n", here, "-p", warning.fix.split("'")[1])
    assert dry_run(sandbox, wanted[-1]) == ""


def test_a_host_port_holds_up_a_rollout_with_no_spare_node(sandbox, here):
    def proxies(image):
        shapes = {
            "stuck": {"pod": on("pc-1")},
            "spare": {"pod": on("pc-1", "mini-1")},
            "yielding": {"pod": on("pc-1"), "strategy": rolling(1, 1)},
        }
        return [
            app(
                name, container(image=image, ports=[port(80, hostPort=at)]), namespace=here, **shape
            )
            for at, (name, shape) in enumerate(shapes.items(), start=18080)
        ]

    sandbox.apply(*proxies("app:1"))
    wait_until_running(sandbox, here, "stuck", "spare", "yielding")
    sandbox.apply(*proxies("app:2"))
    for name in ("spare", "yielding"):
        sandbox.kubectl("rollout", "status", f"deployment/{name}", "-n", here, "--timeout=30s")
    wait_for(lambda: "free ports" in why_unscheduled(sandbox, here, "stuck"))
    assert flagged("hostport-rolling-update", *proxies("app:2")) == {"stuck": "error"}


def test_a_second_workload_gets_an_exclusive_claim_only_on_the_same_node(sandbox, here):
    def user(name, claim_name, pod):
        return app(name, kind="Pod", namespace=here, pod={"volumes": [mount(claim_name)], **pod})

    term = {"topologyKey": HOSTNAME, "labelSelector": matching(app="a")}
    claims = [placed(it, here) for it in (claim("node"), claim("pod", modes=[RWOP]))]
    first = [user("a", "node", on("mini-1")), user("b", "pod", on("mini-1"))]
    second = [
        user("far", "node", on("mini-2")),
        user("near", "node", {"affinity": {"podAffinity": {REQUIRED: [term]}}}),
        user("second", "pod", on("mini-1")),
    ]
    wait_for(lambda: sandbox.get("serviceaccount", "default", here))
    sandbox.apply(*claims, *first)
    wait_until_running(sandbox, here, "a", "b")
    sandbox.apply(*second)
    wait_until_running(sandbox, here, "near")
    wait_for(lambda: "Multi-Attach error" in sandbox.warnings(here))
    wait_for(lambda: "ReadWriteOncePod" in why_unscheduled(sandbox, here, "second"))
    assert not any(map(is_ready, pods_of(sandbox, here, "far")))
    live = sandbox.list("persistentvolumeclaims", here)
    verdicts = [flagged("shared-exclusive-claim", *live, *first, each) for each in second]
    assert verdicts == [{"far": "error"}, {}, {"second": "error"}]


def test_a_bound_claim_may_grow_but_not_shrink(sandbox, here):
    sandbox.apply(claim(size="2Gi"), namespace=here)
    wait_for(lambda: sandbox.get("pvc", "data", here)["status"]["phase"] == "Bound")
    live = [sandbox.get("pvc", "data", here)]
    for size, shrinks in {"1Gi": True, "2G": True, "2048Mi": False, "3Gi": False}.items():
        wanted = placed(claim(size=size), here)
        assert ("can not be less than" in dry_run(sandbox, wanted)) is shrinks
        verdicts = flagged("claim-shrinks", wanted, existing=live)
        assert verdicts == ({"data": "error"} if shrinks else {})


def test_a_pin_to_a_tainted_node_needs_the_toleration(sandbox, here):
    """On a node of its own, which the taint keeps other tests' pods away from."""
    taint = {"key": "example.com/gpu", "value": "yes", "effect": "NoSchedule"}
    tolerations = {
        "none": [],
        "other-value": [{"key": taint["key"]}],
        "exact": [taint],
        "any-value": [{"key": taint["key"], "operator": "Exists"}],
    }
    pods = [
        app(name, kind="Pod", namespace=here, pod=on(here) | {"tolerations": listed})
        for name, listed in tolerations.items()
    ]
    tainted = node(here, taint, **{HOSTNAME: here}) | {"status": {"allocatable": {"pods": "9"}}}
    wait_for(lambda: sandbox.get("serviceaccount", "default", here))
    sandbox.kubectl("create", "-f-", input=json.dumps(tainted))
    try:
        sandbox.apply(*pods)
        for name in ("exact", "any-value"):
            sandbox.wait_until("pod", name, here, type="PodScheduled")
        for name in ("none", "other-value"):
            wait_for(lambda name=name: "untolerated taint" in why_unscheduled(sandbox, here, name))
    finally:
        sandbox.kubectl("delete", "pods", "--all", "--force", "-n", here)
        sandbox.kubectl("delete", "node", here)
    verdicts = flagged("untolerated-node-pin", *pods, existing=[tainted])
    assert verdicts == {"none": "error", "other-value": "error"}


def test_the_services_without_endpoints_are_the_ones_reported(sandbox, here):
    def leading_to(name, target, selected="web", protocol="TCP"):
        entry = {"port": 80, "targetPort": target, "protocol": protocol}
        return service(name, entry, namespace=here, selector={"app": selected})

    sidecar = container("sidecar", restartPolicy="Always", ports=[port(9000, "admin")])
    main = container(ports=[port(3000, "http")])
    objects = [
        leading_to("wrong-label", "http", selected="wbe"),
        leading_to("wrong-name", "web"),
        leading_to("wrong-protocol", "http", protocol="UDP"),
        leading_to("by-name", "http"),
        leading_to("by-number", 3000),
        leading_to("to-sidecar", "admin"),
        app("web", main, namespace=here, pod={"initContainers": [sidecar]}),
    ]

    def served():
        """Once the controller has seen the pod for each Service that selects it."""
        slices = [it for it in sandbox.list("endpointslices", here) if it["endpoints"]]
        named = {it["metadata"]["labels"]["kubernetes.io/service-name"]: it for it in slices}
        return len(named) == 5 and {name for name, it in named.items() if it["ports"]}

    sandbox.apply(*objects)
    assert wait_for(served) == {"by-name", "by-number", "to-sidecar"}
    assert flagged("service-selects-nothing", *objects) == {"wrong-label": "warning"}
    verdicts = flagged("target-port-mismatch", *objects)
    assert verdicts == {"wrong-name": "error", "wrong-protocol": "error"}
