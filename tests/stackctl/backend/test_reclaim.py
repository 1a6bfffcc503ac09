import io
import json
from dataclasses import replace

import pytest

from stackctl.backend import reclaim as reclaiming
from stackctl.cli import main
from stackctl.project.state import State
from tests.support.stacks import ROOT, render_stack

PROVIDER = {"urn": "urn:pulumi:a::b::pulumi:providers:kubernetes::c", "id": "1", "custom": True}


def reclaim(deployment, rendered, look_up):
    return reclaiming.reclaim(State({"deployment": deployment}), rendered, look_up)


def entry(resource, **changes):
    return {"urn": resource.urn, "custom": True, "inputs": resource.inputs} | changes


def made_by(*managers):
    fields = [{"manager": name, "time": str(time)} for time, name in enumerate(managers)]
    return lambda _: {"metadata": {"managedFields": fields}}


BY_PULUMI = made_by("pulumi-kubernetes-old", "pulumi-kubernetes-new", "kube-controller-manager")


@pytest.fixture
def claim():
    return render_stack("dev").resource("PersistentVolumeClaim/paperclip-data")


def test_every_missing_object_is_entered_once_with_its_protection_and_manager():
    dev, deployment = render_stack("dev"), {"resources": [PROVIDER]}
    outcomes = reclaim(deployment, dev.resources, BY_PULUMI)
    assert list(outcomes.values()) == ["reclaimed"] * len(dev.objects)
    by_id = {each["id"]: each for each in deployment["resources"]}
    assert by_id["paperclip-system"]["protect"]
    assert by_id["paperclip-system"]["outputs"] == {"__fieldManager": "pulumi-kubernetes-new"}
    assert reclaim(deployment, dev.resources, BY_PULUMI) == {}


@pytest.mark.parametrize(
    ("look_up", "outcome"), [(lambda _: None, "does not exist"), (made_by("argocd"), "adopt it")]
)
def test_an_object_that_is_absent_or_someone_elses_is_left_out(claim, look_up, outcome):
    deployment = {"resources": [PROVIDER]}
    (said,) = reclaim(deployment, [claim], look_up).values()
    assert outcome in said
    assert deployment == {"resources": [PROVIDER]}


def test_a_secret_is_never_written_into_the_state_in_plain_text(claim):
    secret = replace(claim, manifest=claim.manifest | {"kind": "Secret"})
    for resource in (secret, replace(claim, secrets=["taken out of its manifest"])):
        deployment = {"resources": [PROVIDER]}
        (said,) = reclaim(deployment, [resource], BY_PULUMI).values()
        assert ("only Pulumi can encrypt" in said, deployment["resources"]) == (True, [PROVIDER])


def test_an_object_held_under_a_former_urn_is_not_entered_again(claim):
    deployment = {
        "resources": [PROVIDER, entry(claim, urn=f"{claim.urn}-former", id=claim.object_id)]
    }
    assert reclaim(deployment, [claim], BY_PULUMI) == {}


def test_an_interrupted_create_is_entered_even_if_the_stack_no_longer_has_it(claim):
    pending = [{"type": "creating", "resource": entry(claim)}]
    deployment = {"resources": [PROVIDER], "pending_operations": pending}
    reclaim(deployment, [], BY_PULUMI)
    assert deployment["resources"][1]["id"] == "paperclip-system/paperclip-data"
    assert "pending_operations" not in deployment


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("", "expected the output of"),
        ('{"checkpoint": {}}', "expected the output of"),
        (json.dumps({"deployment": {"resources": [PROVIDER]}}), "is not that of dev"),
        ('{"version": 3, "deployment": null}', "run `pulumi up --target"),
    ],
)
def test_anything_but_this_stacks_export_gives_nothing_to_import(monkeypatch, capsys, given, cause):
    monkeypatch.chdir(ROOT)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(given.encode())))
    assert main(["backend", "reclaim", "--stack", "dev"]) != 0
    out, err = capsys.readouterr()
    assert (out, cause in err) == ("", True)
