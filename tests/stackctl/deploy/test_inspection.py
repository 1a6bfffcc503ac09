"""What a live preview adds from the cluster, asked of a real API server."""

import json

import pytest

from agent_stack.components.core.patches import merge
from agent_stack.policies import UNKNOWN
from stackctl.changes import Action, Step, review
from stackctl.changes.formats.wording import verdict
from stackctl.deploy.inspection import Inspection
from stackctl.live import LiveStack
from stackctl.live.cluster import Cluster, Forbidden, Kind, Refused
from stackctl.live.ownership import CREATOR, after_handover, awaits_handover, set_owners
from stackctl.project.rendering import render
from stackctl.project.stack_files import find_stack
from tests.support.changes import env, in_container, in_pod, reasons, volume
from tests.support.sandbox import PROJECT, wait_for
from tests.support.workloads import deployment, mounting

HOSTNAME = "kubernetes.io/hostname"


@pytest.fixture
def namespace(sandbox, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(sandbox.sandbox.kubeconfig))
    return sandbox.namespace()


@pytest.fixture
def cluster(namespace):
    return Cluster("sandbox")


@pytest.fixture
def placed(namespace):
    return lambda obj: merge(obj, {"metadata": {"namespace": namespace}})


@pytest.fixture
def inspected(cluster):
    """The report on one update, with what the inspection finds."""

    def inspect(old, patch):
        stack = LiveStack(render(find_stack(None, PROJECT / "Pulumi.dev.yaml")), cluster)
        notes = Inspection(stack).effects(Step(old, merge(old, patch), Action.UPDATE))
        return review([Step(old, merge(old, patch), Action.UPDATE, notes=tuple(notes))])

    return inspect


@pytest.fixture
def local_claim(sandbox, namespace, placed):
    """Bound to a volume of a class that cannot grow, which only gpu-1 can mount."""
    term = {"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": ["gpu-1"]}]}
    spec = {
        "capacity": {"storage": "2Gi"},
        "accessModes": ["ReadWriteOnce"],
        "storageClassName": "local-path",
        "local": {"path": "/data"},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}},
    }
    disk = {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": namespace}}
    claim = placed(volume(storageClassName="local-path", volumeName=namespace))
    sandbox.apply(disk | {"spec": spec}, claim)
    wait_for(lambda: sandbox.get("pvc", "data", namespace)["status"]["phase"] == "Bound")
    return claim


@pytest.mark.parametrize("metadata", [{"name": "a"}, {"generateName": "a-"}, {"name": UNKNOWN}])
def test_an_object_whose_place_is_not_known_yet_is_not_looked_up(cluster, metadata):
    cluster.get(Kind("v1", "ConfigMap"), "a", "default")
    wanted = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}
    assert not list(Inspection(LiveStack(None, cluster)).effects(Step(None, wanted, Action.CREATE)))


def test_a_claim_grows_only_if_its_live_class_allows_it(sandbox, local_claim, placed, inspected):
    grown = {"spec": {"resources": {"requests": {"storage": "3Gi"}}}}
    report = inspected(local_claim, grown)
    assert report.impact == "rejected"
    assert reasons(report).startswith("The claim cannot grow from 2Gi to 3Gi, because its class")
    assert "grows in place" not in reasons(report)
    forbidden = sandbox.kubectl(
        *("-n", local_claim["metadata"]["namespace"], "patch", "pvc/data", "--patch"),
        '{"spec": {"resources": {"requests": {"storage": "3Gi"}}}}',
        check=False,
    )
    assert "Forbidden" in forbidden.stderr

    of_the_default_class = placed(volume("other"))
    sandbox.apply(of_the_default_class)
    assert inspected(of_the_default_class, grown).impact == "none"


@pytest.mark.parametrize(
    ("selector", "blocks"),
    [
        ({HOSTNAME: "mini-1"}, True),
        ({"zone": "core"}, True),
        ({"zone": "ai-compute"}, False),
        ({"kubernetes.io/arch": "amd64"}, False),
    ],
    ids=str,
)
def test_a_pod_cannot_move_away_from_its_volume(local_claim, placed, inspected, selector, blocks):
    running = placed(deployment(strategy="Recreate", **mounting()))
    report = inspected(running, in_pod(nodeSelector=selector))
    assert report.blocks == blocks
    assert ("the volume of data is bound to gpu-1" in reasons(report)) == blocks


@pytest.fixture
def created(sandbox, namespace, placed):
    """A Deployment as provider 4.29 creates it, with its variable A then edited by hand."""
    obj = placed(merge(deployment(), env(A="1")))
    sandbox.kubectl("create", f"--field-manager={CREATOR}", "-f-", input=json.dumps(obj))
    sandbox.kubectl("-n", namespace, "set", "env", "deployment/app", "A=2")
    return obj


def test_a_hand_edit_blocks_until_it_is_in_the_stack_or_forced(created, inspected, monkeypatch):
    assert "refuses to overwrite what kubectl-set set" in reasons(inspected(created, env(B="1")))
    assert not inspected(created, env(A="2")).blocks
    monkeypatch.setenv("PULUMI_K8S_ENABLE_PATCH_FORCE", "true")
    assert not inspected(created, env(B="1")).blocks


def test_after_the_handover_the_api_server_itself_guards_a_hand_edit(created, cluster):
    manager, before = f"{CREATOR}-0123abcd", cluster.live(created)
    set_owners(cluster, created, lambda live: after_handover(live, manager))
    after = cluster.live(created)
    assert (awaits_handover(before), awaits_handover(after)) == (True, False)
    assert after["metadata"]["generation"] == before["metadata"]["generation"]
    with pytest.raises(Refused, match='conflict with "kubectl-set"'):
        cluster.apply(created, manager=manager)
    cluster.apply(merge(created, in_container(image="app:2", env=None)), manager=manager)


def test_what_the_user_may_not_read_is_reported_as_unchecked(created, inspected, monkeypatch):
    def forbidden(*_):
        raise Forbidden('cannot get resource "deployments"', 403)

    monkeypatch.setattr(Cluster, "get", forbidden)
    report = inspected(created, env(B="1"))
    assert "could not be checked against the cluster" in reasons(report)
    assert verdict(report).endswith(", 1 object not checked against the cluster.")
