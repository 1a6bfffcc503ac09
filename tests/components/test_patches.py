import gc
import json

import pulumi
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from agent_stack.components import SettingsError
from agent_stack.components.core.patches import Patches, merge
from tests.support.stacks import render_minimal, render_settings, render_stack, settings_of

SERVER = "Deployment/paperclip"
keys = st.sampled_from(["a", "b", "c"])
trees = st.dictionaries(
    keys, st.recursive(st.integers(), lambda inner: st.dictionaries(keys, inner) | st.lists(inner))
)


@given(trees, trees)
def test_merging_is_idempotent_and_leaves_its_input_alone(original, patch):
    before = repr(original)
    try:
        once = merge(original, patch)
    except SettingsError:
        return
    assert merge(once, patch) == once
    assert merge(original, {}) == original
    assert repr(original) == before


def test_named_items_merge_are_added_and_are_deleted():
    original = [{"name": "a", "x": 1, "y": 1}, {"name": "b"}]
    patch = [{"name": "c"}, {"name": "a", "x": 2, "y": None}, {"name": "b", "$patch": "delete"}]
    assert merge(original, patch) == [{"name": "a", "x": 2}, {"name": "c"}]


def test_a_patch_reaches_one_container_and_keeps_the_rest():
    pod = {"containers": [{"name": "paperclip", "workingDir": "/app"}]}
    patches = {SERVER: {"spec": {"template": {"spec": pod}}}}
    server = render_minimal(paperclip={}, patches=patches).container(SERVER, "paperclip")
    assert (server["workingDir"], server["ports"][0]["containerPort"]) == ("/app", 3100)


@pytest.mark.parametrize(
    ("target", "patch", "cause"),
    [
        ("Deployment/papreclip", {}, "did you mean Deployment/paperclip"),
        (SERVER, {"sepc": {}}, "did you mean spec"),
        (SERVER, {"metadata": {"name": "other"}}, "cannot change"),
        (SERVER, {"spec": {"strategy": "Recreate"}}, "spec.strategy: expected a mapping"),
        (SERVER, {"spec": {"template": {"spec": {"containers": [{"tty": True}]}}}}, "needs a name"),
        (
            SERVER,
            {"spec": {"template": {"spec": {"containers": [{"name": "papreclip", "tty": True}]}}}},
            "no such container.*did you mean paperclip",
        ),
        ("PersistentVolumeClaim/paperclip-data", {"spec": None}, "cannot remove spec"),
    ],
)
def test_a_patch_that_cannot_apply_is_an_error(target, patch, cause):
    with pytest.raises(SettingsError, match=cause):
        render_minimal(paperclip={}, patches={target: patch})


def test_a_bad_patch_leaves_no_traceback_for_a_later_render_to_print(caplog):
    with pytest.raises(SettingsError):
        render_minimal(paperclip={}, patches={"Deployment/absent": {"spec": {}}})
    render_minimal(paperclip={})
    gc.unfreeze()
    gc.collect()
    assert "never retrieved" not in caplog.text


def test_another_error_is_not_hidden_by_a_patch_whose_object_was_still_to_come():
    settings = settings_of("production", networkPolicies={"router": None})
    with pytest.raises(SettingsError) as error:
        render_settings(settings | {"patches": {"Deployment/ruflo": {}}})
    assert [problem.path for problem in error.value.problems] == [("networkPolicies", "router")]


def test_an_error_in_the_code_is_not_hidden_by_a_patch_whose_object_was_still_to_come():
    patches = Patches({SERVER: {}})
    with pytest.raises(TypeError), patches.declaring():
        raise TypeError
    patches.check()


def pod(text):
    return SERVER, f"spec: {{template: {{spec: {{{text}}}}}}}"


def container(text):
    return pod(f"containers: [{{name: paperclip, {text}}}]")


SERVICE, CLAIM = "Service/paperclip-lb", "PersistentVolumeClaim/paperclip-data"
ROUTE, BACKUP = "IngressRoute/paperclip", "CronJob/paperclip-backup"
# Each row: the object, the patch, and the end of the place with the start of the cause.
MALFORMED = [
    (SERVICE, "spec: {ports: [{name: x, targetPort: 9}]}", "ports[0].port: required"),
    (SERVICE, "spec: {ports: [{name: x, port: 3100}]}", "ports[0].port: another port"),
    (SERVICE, "spec: {ports: [{name: http, port: '80'}]}", "port: expected a whole number"),
    (SERVICE, "spec: {ports: [{name: http, port: 70000}]}", "port: expected a port"),
    (SERVICE, "spec: {ports: [{name: http, nodePort: 30001}]}", "nodePort: needs type"),
    (SERVICE, "spec: {ports: null}", "ports: needs at least one"),
    (SERVICE, "spec: {type: Loadbalancer}", "type: expected one of"),
    (SERVICE, "spec: {selector: {a: b c}}", "selector.a: expected a label's value"),
    (SERVICE, "metadata: {labels: {version: 2}}", "version: expected text: put it in quotes"),
    (SERVICE, "metadata: {annotations: {a b: c}}", "a b: expected an annotation's key"),
    (CLAIM, "spec: {accessModes: null}", "accessModes: required"),
    (CLAIM, "spec: {resources: {requests: {storage: 5GB}}}", "storage: expected a quantity"),
    ("ConfigMap/paperclip-config", "data: {A: true}", "data.A: expected text"),
    ("ConfigMap/paperclip-config", "data: {a/b: c}", "data.a/b: expected a"),
    (SERVER, "spec: {selector: null}", "selector: required"),
    (SERVER, "spec: {selector: {matchLabels: {a: b}}}", "spec: the selector asks for a: b"),
    (SERVER, "spec: {replicas: -1}", "replicas: cannot be negative"),
    (*pod("containers: []"), "containers: required"),
    (*pod("restartPolicy: Never"), "restartPolicy: expected Always"),
    (*pod("hostPid: true"), "hostPid: unknown key; did you mean hostPID?"),
    (*pod("tolerations: {key: a}"), "tolerations: expected a list"),
    (*pod("tolerations: [{value: a}]"), "tolerations[0]: needs a key"),
    (*pod("initContainers: [{name: paperclip, image: a}]"), "name: another container"),
    (*pod("volumes: [{name: data, emptyDir: {}}]"), "volumes[0]: has both"),
    (*pod("volumes: [{name: data, $patch: delete}]"), "volumes: paperclip mounts data"),
    (*pod("volumes: [{name: a, secret: {secretName: a, defaultMode: 644}}]"), "expected a mode"),
    (*container("image: null"), "containers[0].image: required"),
    (*container("env: [{name: PG_PASSWORD, value: a}]"), "env[0]: has both value and valueFrom"),
    (*container("readinessProbe: {tcpSocket: {port: 1}}"), "readinessProbe: has both"),
    (*container("resources: {requests: {memory: 1Ti}}"), "the memory request is above"),
    (*container("ports: [{name: much-too-long-a-name, containerPort: 1}]"), "a port's name"),
    (BACKUP, "spec: {schedule: nightly}", "schedule: expected five cron fields"),
    (BACKUP, "spec: {jobTemplate: {spec: null}}", "jobTemplate.spec: required"),
    (ROUTE, "metadata: {labels: {a: b c}}", "labels.a: expected a label's value"),
]
# The sandbox's own CRDs accept any spec, so the API server does not judge these.
MALFORMED_CUSTOM = [
    (ROUTE, "spec: {routes: [text]}", "routes[0]: expected a mapping"),
    (ROUTE, "spec: {routes: [{services: []}]}", "routes[0].match: required"),
    (ROUTE, "spec: {entryPoints: [443]}", "entryPoints[0]: expected text"),
]
WELL_FORMED = [
    (SERVICE, "spec: {type: NodePort, ports: [{name: x, port: 3100, protocol: UDP}]}"),
    (SERVICE, "metadata: {labels: {a: ''}, annotations: {Example.COM/a: b c}}"),
    (CLAIM, "spec: {storageClassName: '', resources: {requests: {storage: 1e10}}}"),
    pod("priority_class_name: high, tolerations: [{operator: Exists}]"),
    pod("volumes: [{name: data, persistentVolumeClaim: null, emptyDir: {sizeLimit: 100}}]"),
    container("resources: {limits: {cpu: 1.5, nvidia.com/gpu: 1}}"),
    container("readinessProbe: {httpGet: null, tcpSocket: {port: http}}"),
    (BACKUP, "spec: {schedule: '@daily', timeZone: Europe/Berlin}"),
    (ROUTE, "spec: {routes: [{match: a, kind: Rule, services: [{name: a, port: http}]}]}"),
]


def problems_with(target, patch):
    patches = Patches({target: patch})
    patches.apply(render_stack("production")[target])
    try:
        patches.check()
    except SettingsError as error:
        return [str(problem) for problem in error.problems]
    return []


@pytest.mark.parametrize(("target", "patch", "expected"), MALFORMED + MALFORMED_CUSTOM)
def test_a_patch_that_leaves_its_object_malformed_is_refused(target, patch, expected):
    (problem,) = problems_with(target, yaml.safe_load(patch))
    assert problem.startswith(f"patches.{target}.")
    assert expected in problem


@pytest.mark.parametrize(("target", "patch"), WELL_FORMED)
def test_an_unusual_patch_that_works_is_accepted(target, patch):
    assert problems_with(target, yaml.safe_load(patch)) == []


def test_a_value_that_is_not_known_yet_and_a_field_from_the_future_pass():
    unknown = object.__new__(pulumi.Output)
    assert problems_with(SERVER, {"spec": {"replicas": unknown, "fromTheFuture": 1}}) == []


def test_the_api_server_refuses_and_accepts_the_same_patches(sandbox):
    moved = {"metadata": {"namespace": sandbox.namespace()}}

    def is_accepted(target, patch, *_):
        # The SDK would rename this field.
        patch = yaml.safe_load(patch.replace("priority_class_name", "priorityClassName"))
        obj = merge(merge(render_stack("production")[target], patch), moved)
        dry_run = ("apply", "--server-side", "--dry-run=server", "-f-")
        return sandbox.kubectl(*dry_run, input=json.dumps(obj), check=False).returncode == 0

    assert [row for row in WELL_FORMED if not is_accepted(*row)] == []
    assert [row for row in MALFORMED if is_accepted(*row)] == []
