"""The offline prediction, against what the real engine and API server then do.

Every edit has objects of its own, so that one `up` tries them all.
"""

import json
from collections import defaultdict
from typing import NamedTuple

import pytest

from agent_stack.components.core.patches import merge
from stackctl.changes import plan, review
from stackctl.changes.versions import version_of
from stackctl.project.rendering import render
from stackctl.project.stack_files import find_stack
from tests.support.changes import (
    config_map,
    env,
    in_container,
    in_pod,
    service,
    stateful_set,
    volume,
)
from tests.support.sandbox import PROVIDERS, wait_for
from tests.support.workloads import deployment, secret

REFUSED, REPLACED, DELETED = "refused", "replaced", "deleted"
RESTARTED, LEFT_ALONE = "pods restarted", "left alone"
WORKLOADS = ("Deployment", "StatefulSet")
KINDS = "deployments,statefulsets,services,configmaps,secrets,pvc,externalsecrets"

PROGRAM = """
    import json
    from pathlib import Path

    import pulumi
    import pulumi_kubernetes as k8s
    from pydantic.alias_generators import to_snake

    provider = k8s.Provider("cluster", context="frank", enable_config_map_mutable=True)
    for name, manifest, options in json.loads(Path("objects.json").read_text()):
        group = k8s.apps if manifest["apiVersion"] == "apps/v1" else k8s.core
        options["aliases"] = [pulumi.Alias(name=it) for it in options.get("aliases", [])]
        fields = {to_snake(key): it for key, it in manifest.items()}
        opts = pulumi.ResourceOptions(provider=provider, **options)
        getattr(group.v1, manifest["kind"])(name, opts=opts, **fields)
"""


class Edit(NamedTuple):
    outcome: str
    build: object
    """From a name to the object, as it is before the edit."""
    patch: dict | None
    options: dict | None = None
    renamed: bool = False


def having(build, patch):
    return lambda name: merge(build(name), patch)


def spec(**fields):
    return {"spec": fields}


def sized(size):
    return spec(resources={"requests": {"storage": size}})


def memory(limit):
    return in_container(resources={"limits": {"memory": limit}})


def unawaited(build):
    return having(build, {"metadata": {"annotations": {"pulumi.com/skipAwait": "true"}}})


def rolling(**limits):
    return having(deployment, spec(strategy={"rollingUpdate": limits}))


IMAGE = in_container(image="app:2")
LABELS = {"metadata": {"labels": {"team": "a"}}}
RECREATE = spec(strategy={"type": "Recreate", "rollingUpdate": None})
SELECTOR = spec(selector={"matchLabels": {"b": "c"}}, template={"metadata": {"labels": {"b": "c"}}})
EDITS = {
    "claim-grown": Edit(LEFT_ALONE, volume, sized("3Gi")),
    "claim-respelled": Edit(LEFT_ALONE, volume, sized("2048Mi")),
    "claim-labelled": Edit(LEFT_ALONE, volume, LABELS),
    "claim-shrunk": Edit(REFUSED, volume, sized("1Gi")),
    "claim-default-mode": Edit(LEFT_ALONE, volume, spec(volumeMode="Filesystem")),
    "claim-block-mode": Edit(REFUSED, volume, spec(volumeMode="Block")),
    "claim-default-class": Edit(REPLACED, volume, spec(storageClassName="longhorn")),
    "claim-class-unnamed": Edit(
        REPLACED, having(volume, spec(storageClassName="longhorn")), spec(storageClassName=None)
    ),
    "claim-access-mode": Edit(REPLACED, volume, spec(accessModes=["ReadWriteOncePod"])),
    "claim-ignored": Edit(LEFT_ALONE, volume, sized("1Gi"), {"ignore_changes": ["spec.resources"]}),
    "claim-aliased": Edit(LEFT_ALONE, volume, {}, {"aliases": ["claim-aliased"]}, renamed=True),
    "claim-removed": Edit(DELETED, volume, None),
    "claim-retained": Edit(LEFT_ALONE, volume, None, {"retain_on_delete": True}),
    "image": Edit(RESTARTED, deployment, IMAGE),
    "image-recreate": Edit(RESTARTED, having(deployment, RECREATE), IMAGE),
    "image-paused": Edit(LEFT_ALONE, unawaited(deployment), merge(IMAGE, spec(paused=True))),
    "labels": Edit(LEFT_ALONE, deployment, LABELS),
    "pod-labels": Edit(RESTARTED, deployment, spec(template=LABELS)),
    "memory": Edit(RESTARTED, having(deployment, memory("1Gi")), memory("1G")),
    "memory-respelled": Edit(LEFT_ALONE, having(deployment, memory("1Gi")), memory("1024Mi")),
    "defaults": Edit(
        LEFT_ALONE,
        deployment,
        merge(in_container(imagePullPolicy="IfNotPresent"), in_pod(dnsPolicy="ClusterFirst")),
    ),
    "variables-reordered": Edit(
        RESTARTED,
        having(deployment, env(A="1", B="2")),
        in_container(env=[{"name": "A", "$patch": "delete"}, {"name": "A", "value": "1"}]),
    ),
    "more-replicas": Edit(LEFT_ALONE, deployment, spec(replicas=2)),
    "selector": Edit(REPLACED, deployment, SELECTOR),
    "selector-misses": Edit(
        REFUSED, deployment, spec(template={"metadata": {"labels": {"app": "b"}}})
    ),
    "to-recreate": Edit(REFUSED, deployment, RECREATE),
    "to-recreate-one-limit": Edit(LEFT_ALONE, rolling(maxSurge=1), RECREATE),
    "to-recreate-way-out": Edit(
        LEFT_ALONE, rolling(maxSurge="25%", maxUnavailable="25%"), RECREATE
    ),
    "to-rolling": Edit(LEFT_ALONE, having(deployment, RECREATE), spec(strategy=None)),
    "set-image": Edit(RESTARTED, stateful_set, IMAGE),
    "set-on-delete": Edit(
        LEFT_ALONE,
        unawaited(having(stateful_set, spec(updateStrategy={"type": "OnDelete"}))),
        IMAGE,
    ),
    "set-template": Edit(REPLACED, stateful_set, spec(volumeClaimTemplates=[volume(size="3Gi")])),
    "set-default-policy": Edit(REPLACED, stateful_set, spec(podManagementPolicy="OrderedReady")),
    "set-service-name": Edit(REPLACED, stateful_set, spec(serviceName="other")),
    "service-port": Edit(LEFT_ALONE, unawaited(service), spec(ports=[{"name": "b", "port": 81}])),
    "service-headless": Edit(REPLACED, unawaited(service), spec(clusterIP="None")),
    "config": Edit(LEFT_ALONE, config_map, {"data": {"a": "1"}}),
    "config-sealed": Edit(REPLACED, having(config_map, {"immutable": True}), {"data": {"a": "1"}}),
    "secret": Edit(
        REPLACED, having(secret, {"stringData": {"a": "1"}}), {"stringData": {"a": "2"}}
    ),
}


def declared(program):
    return version_of(render(find_stack(None, program.stack_file))).declared


def predictions(old, new):
    """By kind and name. What is not there is left alone."""
    predicted = defaultdict(lambda: LEFT_ALONE)
    for change in review(plan(old, new)).changes:
        impacts = {effect.impact for effect in change.effects}
        key = change.subject.kind, change.subject.name
        if change.protected or ("rejected" in impacts and change.action != "replace"):
            predicted[key] = REFUSED
        elif change.action in ("replace", "delete"):
            predicted[key] = REPLACED if change.action == "replace" else DELETED
        elif change.subject.kind in WORKLOADS and impacts & {"downtime", "restart"}:
            predicted[key] = RESTARTED
    return predicted


def snapshot(sandbox, namespace):
    """Each object's uid and pods, once every controller has caught up."""

    def settled():
        items = sandbox.list(f"{KINDS},pods", namespace)
        is_busy = any(
            "deletionTimestamp" in it["metadata"]
            or (
                it["kind"] in WORKLOADS
                and (it["status"].get("observedGeneration"), it["status"].get("readyReplicas"))
                != (it["metadata"]["generation"], it["spec"]["replicas"])
            )
            for it in items
        )
        return not is_busy and items

    def pods_of(item):
        wanted = item["spec"]["selector"]["matchLabels"].items()
        return {it["uid"] for it in pods if wanted <= it["labels"].items()}

    items = wait_for(settled)
    pods = [it["metadata"] for it in items if it["kind"] == "Pod"]
    return {
        (it["kind"], it["metadata"]["name"]): (
            it["metadata"]["uid"],
            pods_of(it) if it["kind"] in WORKLOADS else set(),
        )
        for it in items
        if it["kind"] != "Pod"
    }


def refusals(result):
    events = (json.loads(line) for line in result.stdout.splitlines() if line.startswith("{"))
    errors = (it.get("diagnosticEvent", {}) for it in events)
    urns = (it.get("urn", "") for it in errors if it.get("severity") == "error")
    return {tuple(urn.replace("::", ":").split(":")[-2:]) for urn in urns}


def outcomes(before, after, refused):
    def outcome(key):
        if key in refused:
            return REFUSED
        if key not in after:
            return DELETED
        (uid, pods), (new_uid, new_pods) = before[key], after[key]
        return REPLACED if uid != new_uid else LEFT_ALONE if pods <= new_pods else RESTARTED

    return {key: outcome(key) for key in before}


def try_edit(sandbox, namespace, program, edit, provider="4.28"):
    """Deploys, edits and deploys again. Gives what was predicted, and what happened."""
    old = declared(program)
    program.first_up(provider)
    before = snapshot(sandbox, namespace)
    edit()
    predicted = predictions(old, declared(program))
    refused = refusals(program.up("--continue-on-error", "--json", check=False))
    return predicted, outcomes(before, snapshot(sandbox, namespace), refused)


def both_sides(namespace):
    old, new = [], []
    for name, (_, build, patch, options, renamed) in EDITS.items():
        manifest = merge(build(name), {"metadata": {"namespace": namespace}})
        old.append([name, manifest, {} if renamed else options or {}])
        if patch is not None:
            new.append([f"{name}-2" if renamed else name, merge(manifest, patch), options or {}])
    return old, new


@pytest.fixture(scope="module", params=PROVIDERS)
def provider(request):
    return request.param


@pytest.fixture(scope="module")
def batch(sandbox, provider):
    namespace, program = sandbox.namespace(), sandbox.program(PROGRAM)
    old, new = both_sides(namespace)
    objects = program.folder / "objects.json"
    objects.write_text(json.dumps(old))
    return try_edit(
        sandbox, namespace, program, lambda: objects.write_text(json.dumps(new)), provider
    )


@pytest.mark.parametrize("name", EDITS)
def test_the_prediction_is_what_happens(batch, provider, name):
    predicted, happened = batch
    key = EDITS[name].build(name)["kind"], name
    outcome = EDITS[name].outcome
    # From 4.29 an object's very first update gets this through, if the preview is skipped.
    slips_through = (name, provider) == ("to-recreate", "4.29")
    assert (predicted[key], happened[key]) == (outcome, LEFT_ALONE if slips_through else outcome)


def test_edits_to_the_dev_stack_go_as_predicted(sandbox):
    namespace, program = sandbox.namespace(), sandbox.project("dev")

    def change(**settings):
        program.edit(lambda it: it.update(merge(it, {"agent-stack:paperclip": settings})))

    change(namespace=namespace, createNamespace=False)
    edit = {
        "env": {"LOG_LEVEL": "debug"},
        "database": {"volume": {"size": "6Gi"}},
    }
    predicted, happened = try_edit(sandbox, namespace, program, lambda: change(**edit))
    assert happened == {key: predicted[key] for key in happened}
    assert {key for key in happened if happened[key] != LEFT_ALONE} == {("Deployment", "paperclip")}

    old = declared(program)
    change(volume={"accessMode": "ReadWriteOncePod"})
    claim = ("PersistentVolumeClaim", "paperclip-data")
    assert predictions(old, declared(program)) == {claim: REFUSED}
    assert claim in refusals(program.up("--json", check=False))
