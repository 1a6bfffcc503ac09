"""What counts as a difference, how it is addressed, and what is never shown."""

import base64
import json

import pulumi
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pulumi_kubernetes.core.v1 import Secret

from agent_stack.components.core.patches import merge
from agent_stack.policies import UNKNOWN
from stackctl.changes import FORMATS
from tests.support.changes import (
    config_map,
    diff,
    env,
    in_container,
    in_pod,
    named,
    service,
    stateful_set,
    volume,
    with_data,
)
from tests.support.offline import run_offline
from tests.support.stacks import render_stack
from tests.support.workloads import deployment, secret

WEB = deployment()
POD = "spec.template.spec"


def fields(old, new):
    return [tuple(field) for change in diff(old, new).changes for field in change.fields]


def limited(**limits):
    return merge(WEB, in_container(resources={"limits": limits}))


def test_items_are_addressed_by_name():
    sidecar = {"name": "side", "image": "side:1"}
    new = merge(WEB, in_container(image="app:2"))
    new["spec"]["template"]["spec"]["containers"].insert(0, sidecar)
    assert fields(WEB, new) == [
        (f"{POD}.containers[app].image", "app:1", "app:2"),
        (f"{POD}.containers[side]", None, sidecar),
    ]


def test_a_key_with_dots_is_quoted():
    assert fields(config_map(), config_map(**{"a.b": "1"})) == [('data["a.b"]', None, "1")]


def test_a_quantity_is_shown_as_it_was_written():
    path = f"{POD}.containers[app].resources.limits.memory"
    assert fields(limited(memory="1Gi"), limited(memory="1G")) == [(path, "1Gi", "1G")]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (limited(memory="1Gi", cpu="300m"), limited(memory="1024Mi", cpu=0.3)),
        (volume(), volume(size="2048Mi", volumeMode="Filesystem")),
        (WEB, merge(WEB, {"metadata": {"namespace": "default", "labels": {}}, "status": {"a": 1}})),
        (
            WEB,
            merge(
                WEB, {"spec": {"replicas": 1, "strategy": {"rollingUpdate": {"maxSurge": "25%"}}}}
            ),
        ),
        (WEB, merge(WEB, in_pod(dnsPolicy="ClusterFirst", securityContext={}, tolerations=[]))),
        (WEB, merge(WEB, in_container(imagePullPolicy="IfNotPresent", resources={}))),
        (stateful_set(), stateful_set(podManagementPolicy="OrderedReady", revisionHistoryLimit=10)),
        (
            service(),
            service(type="ClusterIP", ports=[{"name": "http", "port": 80, "targetPort": 80}]),
        ),
        (
            secret("a", key="value"),
            named("v1", "Secret", "a", type="Opaque", data={"key": "dmFsdWU="}),
        ),
    ],
)
def test_another_spelling_is_no_change(old, new):
    assert diff(old, new).changes == diff(new, old).changes == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (WEB, merge(WEB, in_container(imagePullPolicy="Always"))),
        (volume(), volume(storageClassName="")),
        (config_map(size="1Gi"), config_map(size="1024Mi")),
        (named("a.test/v1", "Thing", spec={}), named("a.test/v1", "Thing", spec={"tls": {}})),
    ],
)
def test_what_only_looks_like_a_default_is_a_change(old, new):
    assert fields(old, new)


def test_a_value_that_is_not_known_yet_is_reported_and_does_not_block():
    report = diff(WEB, merge(WEB, in_container(image=UNKNOWN)))
    assert (
        json.loads(FORMATS["json"](report))["changes"][0]["fields"][0]["new"] == "(not known yet)"
    )
    assert (report.impact, report.blocks) == ("restart", False)


def last_applied(value):
    copy = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(secret("a", x=value))}
    return merge(secret("a"), {"metadata": {"annotations": copy}}) | {"stringData": {"x": value}}


def twice(value):
    entries = [{"name": "A", "value": "1"}, *[{"name": "DB_PASSWORD", "value": value}] * 2]
    web = json.loads(json.dumps(WEB))
    web["spec"]["template"]["spec"]["containers"][0]["env"] = entries
    return web


HIDING_PLACES = {
    "stringData": lambda it: secret("a", note=it),
    "data": lambda it: named("v1", "Secret", data={"note": base64.b64encode(it.encode()).decode()}),
    "kubectl's copy": last_applied,
    "embedded Secret": lambda it: named("a.test/v1", "Bundle", items=[secret("a", note=it)]),
    "template": lambda it: named(
        "external-secrets.io/v1",
        "ExternalSecret",
        spec={"target": {"template": {"data": {"a": it}}}},
    ),
    "variable": lambda it: merge(WEB, env(SMTP_PASS=it)),
    "repeated variable": twice,
    "database password": lambda it: with_data("postgres:16", "/data", POSTGRES_PASSWORD=it),
    "URL": lambda it: merge(WEB, env(DATABASE_URL=f"postgres://me:{it}@db/{len(it)}")),
    "token": lambda it: merge(WEB, env(UPSTREAM=f"ghp_{it}{it}")),
    "random text": lambda it: merge(WEB, env(SEED=f"0a1b2c3d4e5f6a7b8c9d{it}")),
    "argument": lambda it: merge(WEB, in_container(args=["--db-password", it])),
    "joined argument": lambda it: merge(WEB, in_container(args=[f"--token={it}"])),
    "header": lambda it: merge(
        WEB,
        in_container(
            livenessProbe={"httpGet": {"httpHeaders": [{"name": "Authorization", "value": it}]}}
        ),
    ),
    "ConfigMap key": lambda it: config_map(API_KEY=it),
    "ConfigMap file": lambda it: config_map(file=f"user: me\npassword: |\n  {it}\n"),
    "custom resource": lambda it: named("a.test/v1", "Thing", spec={"adminPassword": it}),
    "Pulumi secret": lambda it: config_map(a={"4dabf18193072939515e22adb298388d": "", "value": it}),
}


@pytest.mark.parametrize("holding", HIDING_PLACES.values(), ids=HIDING_PLACES)
def test_a_secret_value_never_appears(holding):
    values = "swordfish", "marlinspike"
    old, new = map(holding, values)
    bare = {key: old[key] for key in ("apiVersion", "kind", "metadata")}
    assert fields(old, new)
    for report in diff(old, new), diff(bare, new), diff(old, bare), diff([], new):
        printed = repr(report) + "".join(write(report) for write in FORMATS.values())
        for value in values:
            assert value not in printed
            assert base64.b64encode(value.encode()).decode() not in printed


def test_a_finding_in_a_report_does_not_carry_its_manifest():
    new = merge(merge(WEB, in_container(image="app:latest")), env(DB_PASSWORD="swordfish"))
    for report, status in (diff(WEB, new), "new"), (diff(new, WEB), "fixed"):
        assert [it.status for it in report.findings] == [status]
        assert "swordfish" not in repr(report)


def test_references_and_ordinary_values_are_shown():
    reference = {"name": "DB_PASSWORD", "valueFrom": {"secretKeyRef": {"name": "a", "key": "b"}}}
    url = {"name": "URL", "value": "postgres://me:$(DB_PASSWORD)@db/shop"}
    added = fields(WEB, merge(WEB, in_container(env=[reference, url])))
    assert [new for _, _, new in added] == [reference, url]


def test_an_image_and_a_switch_are_shown_whatever_they_are_called():
    new = merge(merge(WEB, in_container(image="external-secrets:1")), env(AUTH_ENABLED="false"))
    switch = {"name": "AUTH_ENABLED", "value": "false"}
    assert [new for _, _, new in fields(WEB, new)] == [switch, "external-secrets:1"]


def test_a_secret_in_a_program_is_compared_by_key():
    def declared(value):
        def program():
            data = {"same": "a", "changed": pulumi.Output.secret(value)}
            Secret("a", metadata={"name": "a"}, string_data=data)

        return next(it.inputs for it in run_offline(program)[0] if it.is_kubernetes_object)

    assert fields(declared("b"), declared("c")) == [("data.changed", "(redacted)", "(redacted)")]


def shuffled(value, random):
    if isinstance(value, list):
        return [shuffled(item, random) for item in value]
    if isinstance(value, dict):
        return {key: shuffled(value[key], random) for key in random.sample([*value], len(value))}
    return value


WORDS = """spec template containers name image env value data ports volumes metadata selector
    strategy type resources requests storage routes rules blocks volumeMounts mountPath ingress"""
KEYS = st.sampled_from(WORDS.split())
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(0, 3) | st.sampled_from(["a", "1Gi", "Recreate", ""]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)


@st.composite
def damaged(draw):
    """One of frank's objects, and a copy with any value put anywhere below its top."""
    original = draw(st.sampled_from(render_stack("frank").objects))
    holder = copy = json.loads(json.dumps(original))
    key = draw(st.sampled_from([key for key in ("spec", "data") if key in copy] or ["spec"]))
    while isinstance(
        inner := holder.get(key) if isinstance(holder, dict) else holder[key], dict | list
    ):
        if not inner or not draw(st.integers(0, 5)):
            break
        holder = inner
        key = draw(st.sampled_from([*inner] if isinstance(inner, dict) else range(len(inner))))
    holder[key] = draw(VALUES)
    return original, copy


@given(damaged(), st.randoms(use_true_random=True))
def test_nothing_differs_from_itself_in_any_key_order(pair, random):
    report = diff(pair[1], shuffled(pair[1], random))
    assert (report.changes, report.blocks) == ([], False)


@settings(max_examples=150)
@given(damaged(), st.randoms(use_true_random=True), st.booleans())
def test_key_order_never_changes_a_report(pair, random, backwards):
    old, new = reversed(pair) if backwards else pair
    assert diff(old, new).changes == diff(shuffled(old, random), shuffled(new, random)).changes
