"""Backups on a claim, which `backup.volume` asks for."""

import pytest

from agent_stack.components import SettingsError, parse_settings
from agent_stack.policies import check
from tests.support.stacks import pod_template, render_settings, settings_of

BACKUP = {"volume": {"size": "1Gi"}, "password": {"store": "BACKUP_PASSWORD"}}
TASKS = {
    "save": "CronJob/{}-backup",
    **{task: f"PodTemplate/{{}}-backup-{task}" for task in ("list", "verify", "repair", "restore")},
}


@pytest.fixture(scope="module")
def frank():
    return render_settings(settings_of("frank", backup=BACKUP))


def pod_of(rendered, task, application="paperclip"):
    return pod_template(rendered[TASKS[task].format(application)])


def claims(pod):
    sources = {each["name"]: each.get("persistentVolumeClaim") for each in pod["spec"]["volumes"]}
    return {name: source["claimName"] for name, source in sources.items() if source}


def mounts_of(claim, pod):
    return [
        mount
        for container in [*pod["spec"].get("initContainers", []), *pod["spec"]["containers"]]
        for mount in container["volumeMounts"]
        if claims(pod).get(mount["name"]) == claim
    ]


@pytest.mark.parametrize("application", ["paperclip", "ruflo"])
def test_each_application_gets_a_protected_claim_that_it_does_not_mount(frank, application):
    target = f"PersistentVolumeClaim/{application}-backup"
    assert frank[target]["metadata"]["namespace"] == f"{application}-system"
    assert frank[target]["spec"]["resources"]["requests"] == {"storage": "1Gi"}
    assert frank.resource(target).protect
    assert target in frank.waits_for(f"CronJob/{application}-backup")
    server = pod_template(frank[f"Deployment/{application}"])
    assert f"{application}-backup" not in claims(server).values()


@pytest.mark.parametrize("task", TASKS)
def test_the_claim_is_outside_what_is_saved_and_a_restore_cannot_write_to_it(frank, task):
    mounts = mounts_of("paperclip-backup", pod_of(frank, task))
    assert {(it["mountPath"], it.get("readOnly", False)) for it in mounts} == {
        ("/repository", task not in ("save", "repair"))
    }


@pytest.mark.parametrize("task", ["list", "verify", "repair"])
def test_a_pod_that_needs_only_the_repository_is_scheduled_as_a_backup_is(frank, task):
    pod, saving = pod_of(frank, task), pod_of(frank, "save")
    assert pod["metadata"]["labels"] == saving["metadata"]["labels"]
    assert pod["spec"]["affinity"] == saving["spec"]["affinity"]
    assert claims(pod) == claims(saving)
    assert mounts_of("paperclip-data", pod) == []


def test_the_policies_find_nothing_more(frank):
    def found(rendered):
        return sorted(finding.rule for finding in check(rendered.objects).findings)

    assert found(frank) == found(render_settings(settings_of("frank")))


def test_the_backup_pods_may_reach_only_dns_and_the_database():
    rendered = render_settings(settings_of("production", backup=None) | {"backup": BACKUP})
    rules = rendered["NetworkPolicy/paperclip-backup"]["spec"]["egress"]
    assert {port["port"] for rule in rules for port in rule["ports"]} == {53, 5432}


def test_a_patch_may_not_mount_the_claim_in_the_application():
    pod = {
        "volumes": [{"name": "old", "persistentVolumeClaim": {"claimName": "paperclip-backup"}}],
        "containers": [{"name": "paperclip", "volumeMounts": [{"name": "old", "mountPath": "/o"}]}],
    }
    patches = {"Deployment/paperclip": {"spec": {"template": {"spec": pod}}}}
    with pytest.raises(Exception, match=r"Deployment/paperclip.*paperclip-backup holds the back"):
        render_settings(settings_of("frank", backup=BACKUP, patches=patches))


KEYS = {"accessKeyId": {"existing": "s3"}, "secretAccessKey": {"existing": "s3"}}


@pytest.mark.parametrize(
    "given",
    [
        {"bucket": "backups"},
        {"prefix": "desk"},
        {"endpoint": "https://s3.example.test"},
        {"region": "us-east-1"},
        KEYS,
        {"accessKeyId": KEYS["accessKeyId"]},
        {"serviceAccount": {}},
    ],
    ids=" ".join,
)
def test_the_settings_of_a_bucket_are_refused_beside_it(given):
    with pytest.raises(SettingsError) as refusal:
        parse_settings(settings_of("frank", backup=BACKUP | given))
    for key in given:
        assert f"backup.{key}: is for a bucket" in str(refusal.value)


@pytest.mark.parametrize(
    ("missing", "problem"),
    [("volume", "backup: set bucket, or set volume"), ("password", "backup.password: required")],
)
def test_a_place_and_a_password_are_required(missing, problem):
    backup = {key: value for key, value in BACKUP.items() if key != missing}
    with pytest.raises(SettingsError, match=problem):
        parse_settings(settings_of("frank", backup=backup))
