"""The pack under the real engine and control plane, on programs unrelated to this project."""

import re
from collections import Counter

import pytest

from agent_stack.components.core.rollout import awaited
from agent_stack.policies import check
from tests.policies.builders import RECREATE, S6_IMAGE, autoscaler, rolling, waive
from tests.support.sandbox import POLICY_PACK, wait_for
from tests.support.workloads import claim, container, deployment, mounting

RWO_RULE, S6_RULE = "rwo-rolling-update", "s6-shared-pid-namespace"
SHARING_RULE = "shared-exclusive-claim"

PRELUDE = """
import pulumi
import pulumi_kubernetes as k8s

cluster = k8s.Provider("cluster", namespace={namespace!r})
KINDS = {{
    "Deployment": k8s.apps.v1.Deployment,
    "HorizontalPodAutoscaler": k8s.autoscaling.v2.HorizontalPodAutoscaler,
    "PersistentVolumeClaim": k8s.core.v1.PersistentVolumeClaim,
}}

def on_cluster(*after):
    return pulumi.ResourceOptions(provider=cluster, depends_on=list(after))

def create(item, *after, name=None):
    name = name or item["metadata"]["name"]
    build = KINDS[item["kind"]]
    return build(name, metadata=item["metadata"], spec=item["spec"], opts=on_cluster(*after))

def in_order(items):
    made = []
    for item in items:
        made.append(create(item, *made))
"""

# A uid is unknown until its object exists, and so is all that is computed from it.
LATE_CLAIM_NAME = """
late = create({claim!r})
item = {deployment!r}
volume = item["spec"]["template"]["spec"]["volumes"][0]["persistentVolumeClaim"]
volume["claimName"] = late.id.apply(lambda _: "late-data")
create(item)
"""


def source(namespace, *parts):
    return "\n".join([PRELUDE.format(namespace=namespace), *parts])


def in_order(*objects):
    return f"in_order({list(objects)!r})"


def unawaited(item):
    item["metadata"].setdefault("annotations", {})["pulumi.com/skipAwait"] = "true"
    return item


def app(name, claim_name="data", strategy=None, **pod):
    item = deployment(name, **mounting(claim_name), **pod)
    del item["spec"]["strategy"]
    if strategy:
        item["spec"]["strategy"] = strategy
    return item


def shell(name, **pod):
    return deployment(name, containers=[container("ssh", image=S6_IMAGE)], **pod)


def scaler(target):
    return autoscaler(3, target=target, namespace=None)


def late_claim_name():
    return LATE_CLAIM_NAME.format(claim=claim("late-data"), deployment=app("late"))


def reported(result):
    """How often each (level, policy, Deployment that the message names) appears."""
    line = r"(?s)\[(mandatory|advisory)\] +(\S+) .*?\n[^\n]*?Deployment test-\d+/([a-z]+)"
    return Counter(re.findall(line, result.output))


def names(sandbox, kind, namespace):
    return [item["metadata"]["name"] for item in sandbox.list(kind, namespace)]


def test_preview_and_up_report_each_outage_once_and_create_nothing(sandbox):
    namespace = sandbox.namespace()
    plain = [
        claim(modes=["ReadWriteOnce"]),
        app("deadlock"),
        app("overlap", strategy=rolling(0, 1)),
        app("fine", strategy=RECREATE),
        app("foreign", "made-elsewhere"),
        waive(app("waived"), RWO_RULE, "Two writers are safe here."),
        shell("shared", shareProcessNamespace=True),
        shell("alone"),
    ]
    unnamed = claim() | {"metadata": {}}
    program = sandbox.program(
        source(
            namespace,
            late_claim_name(),
            *(f"create({item!r})" for item in plain),
            f"""
item = {app("auto")!r} | {{"metadata": {{}}}}
volume = item["spec"]["template"]["spec"]["volumes"][0]["persistentVolumeClaim"]
volume["claimName"] = create({unnamed!r}, name="auto-data").metadata.name
create(item, name="auto")

item = {shell("secret", hostPID=True)!r}
create(item | {{"spec": pulumi.Output.secret(item["spec"])}})

child = {shell("child", hostPID=True)!r}
k8s.yaml.v2.ConfigGroup("group", objs=[child], opts=on_cluster())

k8s.apps.v1.DeploymentPatch(
    "patch",
    metadata={{"name": "patched"}},
    spec={{"template": {{"spec": {{"shareProcessNamespace": True}}}}}},
    opts=on_cluster(create({shell("patched")!r})),
)
""",
        )
    )
    preview = program.preview(*POLICY_PACK, check=False)
    up = program.pulumi("up", "--yes", *POLICY_PACK, check=False)

    expected = Counter(
        [("mandatory", RWO_RULE, name) for name in ("deadlock", "overlap", "auto")]
        + [("mandatory", S6_RULE, name) for name in ("shared", "secret", "child", "patched")]
        + [("advisory", f"{RWO_RULE}-warning", name) for name in ("late", "foreign", "waived")]
        + [("advisory", f"{SHARING_RULE}-warning", name) for name in ("fine", "overlap", "waived")]
        + [("advisory", "dangling-reference-warning", "foreign")]
        + [("advisory", "recreate-without-wait-warning", "fine")]
    )
    for result in (preview, up):
        assert result.returncode != 0
        assert reported(result) == expected, result.output
    assert "Waived: Two writers are safe here." in preview.output
    assert "claimName is not known yet" in preview.output
    assert names(sandbox, "deployments,persistentvolumeclaims", namespace) == []
    for item in plain:
        item["metadata"]["namespace"] = namespace
    for finding in check(plain).findings:
        assert finding.message in preview.output


@pytest.mark.parametrize(
    ("body", "rule", "created"),
    [
        pytest.param(in_order(claim(), app("web")), RWO_RULE, ["data"], id="rolling update"),
        pytest.param(in_order(shell("web", shareProcessNamespace=True)), S6_RULE, [], id="s6"),
        pytest.param(late_claim_name(), RWO_RULE, ["late-data"], id="unknown in the preview"),
        pytest.param(in_order(unawaited(app("web")), claim()), RWO_RULE, ["web"], id="claim last"),
        pytest.param(
            in_order(claim(), app("web", strategy=RECREATE), scaler("web")),
            RWO_RULE,
            ["web", "data"],
            id="autoscaler last",
        ),
    ],
)
def test_without_a_preview_the_object_that_completes_the_outage_is_never_created(
    sandbox, body, rule, created
):
    namespace = sandbox.namespace()
    result = sandbox.program(source(namespace, body)).up(*POLICY_PACK, check=False)
    assert result.returncode != 0
    assert [(level, policy) for level, policy, _ in reported(result)] == [("mandatory", rule)]
    assert names(sandbox, "deployments,persistentvolumeclaims,hpa", namespace) == created


def test_without_the_pack_the_rollout_really_sticks_and_the_pack_lets_the_fix_through(sandbox):
    namespace = sandbox.namespace()

    def version(node, strategy=None, waiver=None, **sharing):
        web = app("web", strategy=strategy, nodeSelector={"kubernetes.io/hostname": node})
        if waiver:
            waive(web, RWO_RULE, waiver)
        web = awaited(web) if strategy == RECREATE else unawaited(web)
        return source(namespace, in_order(claim(), web, shell("shell", **sharing)))

    def pods():
        listed = [pod for pod in sandbox.list("pods", namespace) if pod["spec"].get("nodeSelector")]
        return {pod["spec"].get("nodeName"): pod["status"]["phase"] for pod in listed}

    program = sandbox.program(version("mini-1", shareProcessNamespace=True))
    program.up()
    wait_for(lambda: pods() == {"mini-1": "Running"})

    program.write(version("mini-2", shareProcessNamespace=True))
    program.up()
    wait_for(lambda: "Multi-Attach error" in sandbox.warnings(namespace))
    assert pods() == {"mini-1": "Running", "mini-2": "Pending"}

    # The live objects still hold both faults, and so does the preview's dry run.
    program.write(version("mini-2", rolling(0, 1), waiver="First of two steps."))
    first_step = program.pulumi("up", "--yes", *POLICY_PACK)
    assert set(reported(first_step)) == {("advisory", f"{RWO_RULE}-warning", "web")}

    program.write(version("mini-2", RECREATE))
    assert not reported(program.up(*POLICY_PACK))
    assert sandbox.get("deployment", "web", namespace)["spec"]["strategy"] == RECREATE
    assert pods() == {"mini-2": "Running"}
