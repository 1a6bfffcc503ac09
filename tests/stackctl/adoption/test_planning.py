"""Each hazard is planted alone in an otherwise adoptable frank, and its advice is followed."""

import copy
import functools
import json
import shlex

import pytest

from agent_stack.policies.config import Config
from agent_stack.policies.kube.objects import ObjectName
from stackctl.adoption.importing import import_file
from stackctl.adoption.ownership import MANAGER
from stackctl.adoption.planning import plan_adoption
from stackctl.adoption.refusal import Consent
from stackctl.adoption.survey import Survey
from stackctl.adoption.text import as_text
from stackctl.live.hold import POINT
from stackctl.project.resources import PulumiResource
from tests.support import live_frank
from tests.support.adoption import put
from tests.support.live_frank import OLD_PAPERCLIP, PAPERCLIP, PASSWORDS
from tests.support.stacks import by_name, render_settings, settings_of

pytestmark = pytest.mark.slow

AGREED = Consent(retired=frozenset({"paperclip-shell", "hermes-init"}), migration=True)
LIVE_SIZES = {"ruflo.workspace.size": "50Gi", "ruflo.shell.home.size": "20Gi"}
DATABASE = "paperclip-db-postgresql"
SERVER = f"StatefulSet/{DATABASE}"


@functools.cache
def resources_with(changes):
    settings = copy.deepcopy(settings_of("frank"))
    for path, value in json.loads(changes):
        put(settings, path, value)
    return render_settings(settings).resources


class Frank:
    """Live objects to edit, by `Kind/name`. At first no Application has them."""

    def __init__(self):
        objects = [obj for owned in live_frank.by_application().values() for obj in owned]
        objects.append(live_frank.claim(f"data-{DATABASE}-0", PAPERCLIP, "5Gi"))
        objects.append(live_frank.secret("paperclip-auth", PAPERCLIP, {"BETTER_AUTH_SECRET": "s"}))
        self.live = {f"{it['kind']}/{it['metadata']['name']}": it for it in objects}
        defaulted = {"maxSurge": "25%", "maxUnavailable": "25%"}
        self.live["Deployment/ruflo"]["spec"]["strategy"] = {"rollingUpdate": defaulted}
        self.applications = {}
        self.recorded = {}
        self.settings = list(LIVE_SIZES.items())

    def with_argo(self):
        self.applications = {it["metadata"]["name"]: it for it in live_frank.applications()}
        return self

    def container(self, target, name):
        return by_name(self.live[target]["spec"]["template"]["spec"]["containers"])[name]

    def survey(self):
        return Survey(
            resources_with(json.dumps(self.settings)),
            {ObjectName.of(obj): obj for obj in self.live.values()},
            list(self.applications.values()),
            self.recorded,
            lambda *words: shlex.join(["kubectl", *words]),
        )

    def plan(self, consent=AGREED):
        return plan_adoption(self.survey(), consent, Config())

    def refusals(self, consent=AGREED):
        refusals = self.plan(consent).refusals
        return {(it.check, str(it.subject).rpartition("/")[2]): it for it in refusals}

    def refusal(self, consent=AGREED):
        (only,) = self.plan(consent).refusals
        return only

    def is_cleared_by(self, settings):
        assert self.refusal().settings == settings
        self.settings += settings.items()
        return self.plan().refusals == []


@pytest.fixture
def frank():
    return Frank()


@pytest.fixture
def postgres(frank):
    return frank.container(SERVER, "postgresql")


def test_with_the_live_sizes_and_consent_nothing_is_refused(frank):
    assert frank.plan().refusals == []


def test_an_unfinished_restore_is_not_deployed_over(frank):
    frank.live["Deployment/ruflo"]["metadata"].setdefault("annotations", {})[POINT] = "1a2b3c4d"
    assert "stackctl restore --app ruflo" in frank.refusal().advice


def test_larger_live_claims_name_their_settings(frank):
    frank.settings = []
    assert {k: v for it in frank.plan().refusals for k, v in it.settings.items()} == LIVE_SIZES


@pytest.mark.parametrize(
    ("claim", "spec", "settings"),
    [
        (
            f"data-{DATABASE}-0",
            {"resources": {"requests": {"storage": "8Gi"}}},
            {"paperclip.database.volume.size": "8Gi"},
        ),
        ("ruflo-data", {"storageClassName": "fast"}, {"ruflo.volume.storageClass": "fast"}),
        (
            "paperclip-data",
            {"accessModes": ["ReadWriteMany"]},
            {"paperclip.volume.accessMode": "ReadWriteMany"},
        ),
    ],
)
def test_a_claim_keeps_its_form(frank, claim, spec, settings):
    frank.live[f"PersistentVolumeClaim/{claim}"]["spec"] |= spec
    assert frank.is_cleared_by(settings)


def test_a_smaller_live_claim_grows_and_what_the_cluster_assigned_is_no_difference(frank):
    frank.live["PersistentVolumeClaim/ruflo-data"]["spec"] |= {
        "volumeName": "pvc-1",
        "resources": {"requests": {"storage": "1024Mi"}},
    }
    frank.live["Service/ruflo-web"]["spec"]["clusterIP"] = "10.0.0.9"
    frank.live[SERVER]["spec"]["revisionHistoryLimit"] = 10
    assert frank.plan().refusals == []


def test_another_service_name_is_kept_with_a_patch(frank):
    frank.live[SERVER]["spec"]["serviceName"] = DATABASE
    assert frank.is_cleared_by({f"patches.{SERVER}": {"spec": {"serviceName": DATABASE}}})


def test_another_selector_is_kept_with_a_patch(frank):
    spec = frank.live["Deployment/ruflo"]["spec"]
    spec["selector"] = {"matchLabels": {"app": "ruflo"}}
    spec["template"]["metadata"]["labels"] = {"app": "ruflo"}
    assert frank.is_cleared_by(frank.refusal().settings)
    (patched,) = (
        it for s, it in frank.survey().declared.items() if s[::2] == ("Deployment", "ruflo")
    )
    assert patched.inputs["spec"]["selector"] == spec["selector"]


def test_a_claim_template_of_another_size_is_left_as_it_is(frank):
    (template,) = frank.live[SERVER]["spec"]["volumeClaimTemplates"]
    template["spec"]["resources"]["requests"]["storage"] = "1Gi"
    assert frank.plan().refusals == []


def test_a_claim_template_of_another_name_is_kept_with_a_patch(frank, postgres):
    (template,) = frank.live[SERVER]["spec"]["volumeClaimTemplates"]
    template["metadata"]["name"] = postgres["volumeMounts"][0]["name"] = "files"
    assert f"no longer be on the claim {PAPERCLIP}/files-{DATABASE}-0" in frank.refusal().causes[0]
    assert frank.is_cleared_by(frank.refusal().settings)


def test_another_major_version_is_kept(frank, postgres):
    postgres["image"] = postgres["image"].replace(":16.2.0", ":15.6.0")
    assert frank.is_cleared_by({"paperclip.database.image": postgres["image"]})


def test_another_uid_is_kept(frank, postgres):
    postgres["securityContext"]["runAsUser"] = 1002
    assert "uid 1002" in frank.refusal().causes[0]
    assert frank.is_cleared_by(frank.refusal().settings)


def test_another_data_path_is_kept(frank, postgres):
    by_name(postgres["env"])["PGDATA"]["value"] = "/bitnami/postgresql/16"
    assert "another folder" in frank.refusal().causes[0]
    assert frank.is_cleared_by(frank.refusal().settings)


def test_the_official_flavour_is_not_put_on_bitnamis_data(frank, postgres):
    frank.settings.append(("paperclip.database.flavour", "official"))
    wanted = {
        "paperclip.database.flavour": "bitnami",
        "paperclip.database.image": postgres["image"],
    }
    assert frank.is_cleared_by(wanted)


def test_another_role_is_kept(frank):
    frank.settings.append(("paperclip.database.user", "other"))
    refusals = frank.refusals()
    assert refusals["unsafe-change", DATABASE].settings == {"paperclip.database.user": "paperclip"}


def test_the_password_secret_is_sealed_once(frank):
    assert [it.name for it in frank.plan().made_immutable] == [DATABASE]
    frank.live[f"Secret/{DATABASE}"]["immutable"] = True
    assert frank.plan().made_immutable == []


def test_an_existing_password_needs_no_seal(frank):
    frank.settings.append(("paperclip.database.password", {"existing": DATABASE}))
    assert (frank.plan().refusals, frank.plan().made_immutable) == ([], [])


@pytest.mark.parametrize("key", PASSWORDS)
def test_both_passwords_must_be_there(frank, key):
    del frank.live[f"Secret/{DATABASE}"]["data"][key]
    refusal = frank.refusal()
    assert refusal.check == "database-password"
    assert f"{DATABASE} --from-file={key} --dry-run" in refusal.commands[0]


def test_no_password_is_generated_for_data_that_has_lost_its_secret(frank):
    del frank.live[f"Secret/{DATABASE}"], frank.live[SERVER]
    assert ("database-password", DATABASE) in frank.refusals()


def test_passwords_in_a_secret_of_another_name_are_used_where_they_are(frank):
    frank.live = json.loads(
        json.dumps(frank.live).replace(f'"name": "{DATABASE}", "key"', '"name": "old", "key"')
    )
    frank.live[f"Secret/{DATABASE}"]["metadata"]["name"] = "old"
    settings = frank.refusals()["unsafe-change", DATABASE].settings
    assert settings["paperclip.database.password"] == {"existing": "old", "key": "password"}
    frank.settings += settings.items()
    assert frank.plan().refusals == []


@pytest.mark.parametrize("source", [{"store": "ANOTHER_KEY"}, {"generate": True}])
def test_the_signing_secret_keeps_its_source(frank, source):
    frank.settings.append(("paperclip.authSecret", source))
    settings = frank.refusals()["signing-secret", "paperclip"].settings
    assert settings == {"paperclip.authSecret": {"store": "PAPERCLIP_AUTH_SECRET"}}
    frank.settings += settings.items()
    assert frank.plan().refusals == []


def test_a_signing_secret_made_by_hand_is_not_overwritten_from_the_store(frank):
    del frank.live["ExternalSecret/paperclip-auth"]
    existing = {"existing": "paperclip-auth", "key": "BETTER_AUTH_SECRET"}
    assert frank.is_cleared_by({"paperclip.authSecret": existing})


def test_a_master_key_from_a_secret_is_kept(frank):
    frank.live["Secret/key"] = live_frank.secret("key", PAPERCLIP, {"hex": "0" * 64})
    reference = {"secretKeyRef": {"name": "key", "key": "hex"}}
    variable = {"name": "PAPERCLIP_SECRETS_MASTER_KEY", "valueFrom": reference}
    frank.container("Deployment/paperclip", "paperclip")["env"].append(variable)
    assert frank.is_cleared_by({"paperclip.masterKey": {"existing": "key", "key": "hex"}})


def test_a_loss_that_no_setting_prevents_takes_a_token(frank):
    mount = {"name": "shell-home", "mountPath": "/extra"}
    frank.container("Deployment/paperclip", "paperclip")["volumeMounts"].append(mount)
    token = frank.refusal().advice.rpartition("--accept ")[2]
    assert frank.plan(Consent(AGREED.retired, True, frozenset({token}))).refusals == []


def test_each_retired_container_needs_consent(frank):
    assert frank.refusal(Consent(migration=True)).flags == (
        "--retire hermes-init --retire paperclip-shell"
    )
    half = Consent(frozenset({"hermes-init"}), migration=True)
    assert frank.refusal(half).flags == "--retire paperclip-shell"


def test_another_paperclip_image_needs_a_dump_or_is_kept(frank):
    unagreed = Consent(AGREED.retired)
    refusal = frank.refusal(unagreed)
    assert f"exec {DATABASE}-0 -c postgresql" in refusal.commands[0]
    assert f"paperclip.image: {OLD_PAPERCLIP}" in refusal.advice
    frank.settings.append(("paperclip.image", OLD_PAPERCLIP))
    assert frank.plan(unagreed).refusals == []


def test_the_live_image_under_another_tag_needs_no_dump(frank):
    live = frank.container("Deployment/paperclip", "paperclip")
    live["image"] = "registry.example.test/paperclipai/paperclip:2026.916.1"
    assert frank.plan(Consent(AGREED.retired)).refusals == []


def test_an_older_paperclip_than_the_live_one_is_refused_even_with_a_dump(frank):
    live = frank.container("Deployment/paperclip", "paperclip")
    live["image"] = "ghcr.io/paperclipai/paperclip:2026.1117.0"
    assert "downgrade" in frank.refusal().causes[0]


def test_a_workload_of_another_name_must_let_go_of_the_stacks_claims(frank):
    old = frank.live["Deployment/ruflo"]
    old["metadata"]["name"] = "chat"
    assert frank.refusal().commands == (
        "kubectl -n ruflo-system scale Deployment chat --replicas=0",
    )
    old["spec"]["replicas"] = 0
    assert frank.plan().refusals == []
    assert any("could not be compared" in note for note in frank.plan().notes)


def test_an_object_on_its_way_out_is_refused(frank):
    frank.live["PersistentVolumeClaim/ruflo-data"]["metadata"]["deletionTimestamp"] = "now"
    assert frank.refusal().check == "being-deleted"


def test_what_the_pack_would_stop_is_refused_before_anything_changes(frank):
    patch = {"spec": {"template": {"spec": {"shareProcessNamespace": True}}}}
    frank.settings.append(("patches.Deployment/ruflo", patch))
    assert frank.refusal().check == "s6-shared-pid-namespace"


def test_an_application_is_deleted_only_after_root_is_paused_and_its_finalizer_is_gone(frank):
    pause, unhook, delete = frank.with_argo().refusals()["argo-cd", "ruflo"].commands
    assert pause.endswith("""root --type=merge -p '{"spec":{"syncPolicy":{"automated":null}}}'""")
    assert unhook.endswith("""ruflo --type=merge -p '{"metadata":{"finalizers":null}}'""")
    assert delete == "kubectl -n argocd delete applications.argoproj.io ruflo"


def test_the_tracking_annotation_is_enough_to_show_an_owner(frank):
    del frank.with_argo().applications["ruflo"]["status"]
    assert ("argo-cd", "ruflo") in frank.refusals()


def test_shared_objects_stay_with_their_applications(frank):
    refusals = [it for it in frank.with_argo().plan().refusals if it.check == "shared-object"]
    settings = {path: value for it in refusals for path, value in it.settings.items()}
    sections = ("ipPool", "paperclip.route", "ruflo.route", "secretStore")
    assert settings == {f"{it}.manage": False for it in sections}
    assert not any(it.commands for it in refusals)
    frank.settings += settings.items()
    assert {name for _, name in frank.refusals()} == {"paperclip", "paperclip-db", "ruflo"}


def test_root_must_not_bring_a_deleted_application_back(frank):
    root = frank.with_argo().applications["root"]
    frank.applications = {"root": root}
    assert "will create" in frank.refusal().causes[0]
    root["spec"]["syncPolicy"] = {}
    assert (frank.plan().refusals, "still lists" in frank.plan().notes[-1]) == ([], True)


def test_an_application_with_other_duties_is_never_to_be_deleted(frank):
    listed = [frank.live[f"Namespace/{PAPERCLIP}"], live_frank.application("grafana", [])]
    frank.applications = {"root": live_frank.application("root", listed)}
    _, untrack = frank.refusal().commands
    assert untrack == f"kubectl annotate Namespace {PAPERCLIP} argocd.argoproj.io/tracking-id-"


def test_a_generated_application_is_left_to_its_generator(frank):
    metadata = frank.with_argo().applications["ruflo"]["metadata"]
    metadata["ownerReferences"] = [{"kind": "ApplicationSet", "name": "apps"}]
    refusal = frank.refusals()["argo-cd", "ruflo"]
    assert (refusal.commands, "ApplicationSet apps" in refusal.advice) == ((), True)


def test_what_the_stack_lacks_is_listed_and_never_changed(frank):
    plan = frank.plan()
    lacking = {"ruflo-db-postgresql", "paperclip-shell-home", "paperclip-shell", DATABASE}
    assert lacking <= {it.name for it in plan.survey.leftovers}
    touched = {*plan.imported, *plan.handed_over, *(it.subject for it in plan.changes)}
    assert touched.isdisjoint(plan.survey.leftovers)
    assert {it.action for it in plan.changes} == {"create", "update"}


def test_what_the_state_has_is_not_imported_again(frank):
    subject = ObjectName.of(frank.live["Deployment/ruflo"])
    assert subject in frank.plan().imported
    frank.recorded[subject] = PulumiResource(frank.live["Deployment/ruflo"], field_manager=MANAGER)
    assert subject not in frank.plan().imported


def test_what_only_the_state_still_has_is_not_deleted(frank):
    route = frank.live["IngressRoute/ruflo"]
    frank.recorded[ObjectName.of(route)] = PulumiResource(route, "urn:a$b", field_manager=MANAGER)
    frank.settings.append(("ruflo.route.manage", False))
    assert frank.refusal().commands == ("pulumi state delete --force 'urn:a$b'",)


def test_no_secret_value_is_printed_or_imported(frank):
    pasted = {"name": "SMTP_PASSWORD", "value": "pasted-by-hand"}
    frank.container("Deployment/paperclip", "paperclip")["env"].append(pasted)
    plan = frank.plan()
    written = as_text(plan) + json.dumps(import_file(plan.survey, plan.imported)) + repr(plan)
    assert "SMTP_PASSWORD" in written
    encoded = frank.live[f"Secret/{DATABASE}"]["data"].values()
    assert [it for it in (pasted["value"], *PASSWORDS.values(), *encoded) if it in written] == []


def test_imported_inputs_have_no_field_that_would_replace_an_object(frank):
    frank.live[f"PersistentVolumeClaim/data-{DATABASE}-0"]["spec"]["volumeName"] = "pvc-1"
    frank.live[SERVER]["spec"]["revisionHistoryLimit"] = 10
    plan = frank.plan()
    written = json.dumps(import_file(plan.survey, plan.imported))
    assert "volumeName" not in written
    assert "revisionHistoryLimit" not in written
