"""Which differences between a rendered and a live object count, and whose they are."""

import json

import pytest

from agent_stack.components.core.patches import merge
from stackctl.live.drift import drifted_fields
from tests.support.changes import diff, in_container, in_pod, service
from tests.support.workloads import deployment

TOLERATION = {"key": "gpu", "operator": "Exists"}
WEB = merge(
    merge(deployment(), in_pod(tolerations=[TOLERATION], nodeSelector={"zone": "a"}, volumes=[])),
    in_container(args=["a", "b"], resources={"limits": {"memory": "1024Mi"}}),
)
POD = "spec.template.spec"


def described(wanted, live, ignored=()):
    return [each.describe(str) for each in drifted_fields(wanted, live, ignored)]


def owned_by(manager, fields):
    return {"metadata": {"managedFields": [{"manager": manager, "fieldsV1": fields}]}}


def test_what_the_server_or_a_webhook_adds_or_rewrites_is_no_drift():
    live = json.loads(json.dumps(WEB)) | {"status": {"replicas": 1}}
    pod = live["spec"]["template"]["spec"]
    pod["containers"][0] |= {"tty": False, "resources": {"limits": {"memory": "1Gi"}}}
    pod["containers"].insert(0, {"name": "proxy", "image": "proxy:1"})
    pod["tolerations"][0]["effect"] = "NoSchedule"
    del pod["volumes"]
    assert described(WEB, live) == []


@pytest.mark.parametrize(
    ("edit", "clause"),
    [
        (in_container(image="app:2"), "containers[app].image is app:2 where the stack has app:1"),
        (in_container(args=["b", "a"]), "containers[app].args differs"),
        (in_pod(tolerations=[TOLERATION, {"key": "spot"}]), "tolerations differs"),
        (in_pod(nodeSelector={"a": "b"}), "nodeSelector is a=b,zone=a where the stack has zone=a"),
        (in_container(resources=None), "containers[app].resources is missing"),
    ],
)
def test_an_edit_is_described_once_unless_it_is_ignored(edit, clause):
    assert described(WEB, merge(WEB, edit)) == [f"{POD}.{clause}"]
    assert described(WEB, merge(WEB, edit), ignored=["spec.template"]) == []


@pytest.mark.parametrize(("manager", "editors"), [("kubectl", 1), ("pulumi-kubernetes-1a", 0)])
def test_an_edited_item_belongs_to_the_manager_of_its_live_keys(manager, editors):
    ports = {'k:{"port":81,"protocol":"TCP"}': {"f:port": {}}}
    live = service(ports=[{"name": "http", "port": 81, "protocol": "TCP"}])
    (field,) = drifted_fields(
        service(), merge(live, owned_by(manager, {"f:spec": {"f:ports": ports}})), ()
    )
    assert field.editors == [manager] * editors


def test_doctor_and_diff_write_a_path_alike():
    old, new = (
        merge(service(ports=[{"name": "http", "port": it}]), {"metadata": {"labels": {"a.b": it}}})
        for it in (80, 81)
    )
    paths = ['metadata.labels["a.b"]', "spec.ports[http].port"]
    assert [it.difference.path for it in drifted_fields(old, new, ())] == paths
    assert [it.path for it in diff(old, new).changes[0].fields] == paths
