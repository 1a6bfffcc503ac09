from stackctl.adoption.ownership import MANAGER, competing_managers, handed_over

SIZE = {"f:resources": {"f:requests": {"f:storage": {}}}}
CLAIM = {"spec": {"resources": {"requests": {"storage": "5Gi"}}}}


def entry(manager, spec, **more):
    return {"manager": manager, "fieldsV1": {"f:spec": spec}, **more}


def live(kind, *entries, **spec):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"managedFields": entries}, "spec": spec}


def owners(obj, wanted):
    return {it["manager"]: it["fieldsV1"] for it in handed_over(obj, wanted, MANAGER)}


def test_every_deployers_fields_become_pulumis():
    argo = entry("argocd-controller", {"f:a": {}, "f:b": {"f:c": {}}})
    stale = entry("kubectl", {"f:b": {}, "f:d": {}})
    assert owners(live("Deployment", argo, stale), {}) == {
        MANAGER: {"f:spec": {"f:a": {}, "f:b": {".": {}, "f:c": {}}, "f:d": {}}}
    }


def test_a_controller_gives_up_only_what_the_stack_sets():
    controller = entry("kube-controller-manager", SIZE | {"f:volumeName": {}})
    claim = live("PersistentVolumeClaim", controller)
    assert competing_managers(claim, CLAIM, MANAGER) == {"kube-controller-manager"}
    assert owners(claim, CLAIM)["kube-controller-manager"] == {"f:spec": {"f:volumeName": {}}}


def test_a_binding_made_by_hand_is_not_pulumis_to_remove():
    claim = live("PersistentVolumeClaim", entry("kubectl-create", SIZE | {"f:volumeName": {}}))
    assert owners(claim, CLAIM) == {MANAGER: {"f:spec": SIZE}}


def test_the_servers_rolling_update_defaults_go_only_on_the_way_to_recreate():
    rolling = live("Deployment", strategy={"rollingUpdate": {"maxSurge": "25%"}})
    assert "f:maxSurge" in str(owners(rolling, {"spec": {"strategy": {"type": "Recreate"}}}))
    assert owners(rolling, {"spec": {}}) == {MANAGER: {}}


def test_a_handover_is_done_once():
    claim = live("PersistentVolumeClaim", entry("helm", SIZE), entry("operator", SIZE))
    again = live("PersistentVolumeClaim", *handed_over(claim, CLAIM, MANAGER))
    assert competing_managers(claim, CLAIM, MANAGER) == {"helm", "operator"}
    assert competing_managers(again, CLAIM, MANAGER) == set()
    assert owners(again, CLAIM) == owners(claim, CLAIM)


def test_a_later_edit_by_hand_does_not_compete_but_argo_cd_does():
    ours, edited = entry(MANAGER, SIZE), entry("kubectl-edit", {"f:a": {}})
    assert competing_managers(live("Service", ours, edited), {}, MANAGER) == set()
    synced = live("Service", ours, entry("argocd-controller", SIZE))
    assert competing_managers(synced, {}, MANAGER) == {"argocd-controller"}


def test_what_the_provider_created_is_pulumis_before_its_first_update():
    created = live("Service", entry("pulumi-kubernetes", SIZE, operation="Update"))
    assert competing_managers(created, {}, "pulumi-kubernetes-0123abcd") == set()
    # An import's manager has no fields until they are handed over.
    assert competing_managers(created, {}, MANAGER) == {"pulumi-kubernetes"}
