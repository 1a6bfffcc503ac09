"""`objects`: manifests that are deployed with a stack as they are written."""

import json
import shutil
from pathlib import Path

import pytest

from agent_stack import components as c
from stackctl.cli import main
from tests.support.stacks import ROOT, render_minimal, write_stack


def obj(api_version, kind, name="a", namespace="paperclip-system", **body):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **body}


CLAIM = obj(
    "v1",
    "PersistentVolumeClaim",
    namespace="tools",
    spec={"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}},
)
NAMESPACE = obj("v1", "Namespace", "tools", None)
POD = obj("v1", "Pod", spec={"containers": [{"name": "a", "image": "busybox:1"}]})
SECURE = {"secure": "v1:nonce:text"}


def test_objects_follow_their_namespaces_and_those_that_hold_data_are_protected():
    rendered = render_minimal(paperclip={}, objects=[CLAIM, NAMESPACE, POD])
    assert rendered["PersistentVolumeClaim/a"] == CLAIM
    assert "Namespace/tools" in rendered.waits_for("PersistentVolumeClaim/a")
    assert "Namespace/paperclip-system" in rendered.waits_for("Pod/a")
    assert "Namespace/tools" in rendered.waits_for("Deployment/paperclip")
    targets = ("PersistentVolumeClaim/a", "Namespace/tools", "Pod/a")
    assert [rendered.resource(it).protect for it in targets] == [True, True, False]


def test_urns_do_not_depend_on_the_order_and_tell_namespaces_apart():
    objects = [obj("v1", "ConfigMap", namespace=it, data={"a": "b"}) for it in "xy"]
    one, other = (render_minimal(objects=it).resources for it in (objects, objects[::-1]))
    assert [vars(it) for it in one] == [vars(it) for it in other]
    assert [it.name for it in one if it.is_kubernetes_object] == ["x/a", "y/a"]


def test_a_custom_kind_keeps_the_fields_beside_its_spec():
    snapshots = obj(
        "snapshot.storage.k8s.io/v1", "VolumeSnapshotClass", "a", None, deletionPolicy="Retain"
    )
    assert render_minimal(objects=[snapshots])["VolumeSnapshotClass/a"] == snapshots


def test_a_pod_among_the_objects_follows_the_clusters_conventions():
    cluster = {"context": "a", "imageRegistry": "r.example.test", "imagePullSecrets": ["r"]}
    pasted = POD | {"metadata": POD["metadata"] | {"labels": None, "creationTimestamp": None}}
    pod = render_minimal(cluster=cluster | {"labels": {"a": "b"}}, objects=[pasted])["Pod/a"]
    assert pod["metadata"]["labels"] == {"a": "b"}
    assert pod["spec"] == {
        "containers": [{"name": "a", "image": "r.example.test/library/busybox:1"}],
        "imagePullSecrets": [{"name": "r"}],
    }


@pytest.mark.parametrize(
    ("objects", "expected"),
    [
        ([{"kind": "Node", "metadata": {"name": "a"}}], "objects[0].apiVersion: required"),
        ([obj("v1", "ConfigMap", namespace=None)], "objects[0].metadata.namespace: required"),
        ([obj("v1", "Node", namespace=None) | {"metadata": "a"}], "metadata.name: required"),
        ([obj("v1", "Deployment")], "objects[0].kind: v1 has no such kind"),
        ([obj("v1", "List", items=[])], "list the items themselves"),
        ([obj("v1", "ConfigMap", dta={})], "objects[0].dta: unknown key; did you mean data?"),
        ([obj("v1", "ConfigMap", data={"a": 1})], "objects[0].data.a: expected text"),
        ([obj("v1", "Pod", spec={"containers": "a"})], "spec.containers: expected a list"),
        ([POD | {"status": {"phase": "Running"}}], "objects[0].status: is written by the cluster"),
        ([POD, NAMESPACE, POD], "objects[2]: is the same object as objects[0]"),
        ([obj("v1", "ConfigMap", "paperclip-config")], "patches.ConfigMap/paperclip-config"),
        (["a"], "objects[0]: expected a mapping"),
        (
            [obj("v1", "Secret", stringData={".dockerconfigjson": "hunter2"})],
            """--path 'objects[0].stringData[".dockerconfigjson"]'`""",
        ),
        ([obj("v1", "Secret", data={"a": "hunter2"})], "plain text"),
        ([obj("v1", "ConfigMap", data={"DB_PASSWORD": "hunter2"})], "plain text"),
        ([obj("v1", "ConfigMap", data={"a": SECURE})], "only a Secret's stringData or data"),
    ],
)
def test_a_bad_object_is_refused_with_its_place_and_no_value(objects, expected):
    with pytest.raises(c.SettingsError) as error:
        render_minimal(paperclip={}, objects=objects)
    assert expected in str(error.value)
    assert "hunter2" not in str(error.value)


def stack(folder, name, *objects):
    settings = {"cluster": {"context": "a"}, "objects": list(objects)}
    return str(write_stack(folder / f"Pulumi.{name}.yaml", settings))


def test_the_policies_and_diff_see_the_objects(tmp_path, capsys):
    floating = obj("v1", "Pod", spec={"containers": [{"name": "a", "image": "busybox:latest"}]})
    secret = obj("v1", "Secret", stringData={"a": SECURE})
    old, new = stack(tmp_path, "old", CLAIM), stack(tmp_path, "new", secret, floating)
    main(["check", "--config", new])
    assert "floating-image-tag" in capsys.readouterr().out
    assert main(["diff", old, new]) == 1
    assert "data-loss: PersistentVolumeClaim tools/a" in capsys.readouterr().out


def test_a_finding_points_at_the_objects_own_entry(tmp_path, capsys):
    floating = obj("v1", "Pod", spec={"containers": [{"name": "a", "image": "busybox:latest"}]})
    file = stack(tmp_path, "a", CLAIM, floating)
    main(["check", "--config", file, "--format", "json"])
    (line,) = {it["line"] for it in json.loads(capsys.readouterr().out)["findings"]}
    assert Path(file).read_text().splitlines()[line].strip() == "kind: Pod"


def test_two_stacks_on_one_cluster_cannot_list_the_same_object(tmp_path, capsys):
    service = obj("v1", "Service", spec={"ports": [{"port": 80}]})
    for name in ("Pulumi.yaml", "__main__.py"):
        shutil.copy(ROOT / "examples" / "eks" / name, tmp_path)
    stack(tmp_path, "other", service)
    assert main(["check", "--config", stack(tmp_path, "own", NAMESPACE, service)]) == 2
    assert "both create the Service paperclip-system/a" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"objects": []}, "it is the pull secret of Deployment paperclip"),
        ({"paperclip": {"signUp": "open"}}, "can now create an account"),
    ],
)
def test_diff_reports_a_lost_pull_secret_and_opened_sign_up(tmp_path, capsys, change, expected):
    settings = {
        "cluster": {"context": "a", "imagePullSecrets": ["a"]},
        "paperclip": {"signUp": "closed"},
        "objects": [obj("v1", "Secret", stringData={"a": SECURE})],
    }
    old, new = (
        write_stack(tmp_path / "a.yaml", settings),
        write_stack(tmp_path / "b.yaml", settings | change),
    )
    main(["diff", str(old), str(new)])
    assert expected in capsys.readouterr().out
