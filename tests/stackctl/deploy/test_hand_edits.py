import pytest

from stackctl.deploy.hand_edits import overwritten, removed

PORT = 'k:{"port":80,"protocol":"TCP"}'
LIVE_SPEC = {"ports": [{"port": 80, "protocol": "TCP", "name": "web"}], "externalIPs": ["a"]}


def live(manager, fields, **entry):
    owner = {"manager": manager, "fieldsV1": {"f:spec": fields}, **entry}
    return {"metadata": {"managedFields": [owner]}, "spec": LIVE_SPEC}


def said(obj, **wanted):
    effects = (it for find in (overwritten, removed) for it in find(obj, {"spec": wanted}))
    return " ".join(it.reason for it in effects)


@pytest.mark.parametrize(
    ("wanted", "words"),
    [
        ([{"port": 80, "name": "http"}], "refuses to overwrite what kubectl-edit set"),
        ([{"port": 80}], "removes spec.ports[80/TCP].name, which kubectl-edit added"),
        ([{"port": 81}], "removes spec.ports[80/TCP], which kubectl-edit added"),
    ],
)
def test_an_item_is_found_by_its_keys_even_if_the_stack_leaves_out_a_default(wanted, words):
    edited = live("kubectl-edit", {"f:ports": {PORT: {".": {}, "f:name": {}}}})
    assert words in said(edited, ports=wanted)
    assert said(edited, ports=[{"port": 80, "name": "web"}]) == ""


@pytest.mark.parametrize(
    ("manager", "entry"),
    [("operator", {}), ("kubectl", {"subresource": "scale"}), ("pulumi-kubernetes", {})],
)
def test_only_kubectls_own_additions_are_removed(manager, entry):
    assert said(live(manager, {"f:externalIPs": {}}, **entry)) == ""


def test_pulumi_has_no_conflict_with_itself_and_has_one_with_any_other():
    assert said(live("pulumi-kubernetes", {"f:externalIPs": {}}), externalIPs=["b"]) == ""
    assert "what operator set" in said(live("operator", {"f:externalIPs": {}}), externalIPs=["b"])
