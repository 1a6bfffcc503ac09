import json

import pytest

from agent_stack.components import SettingsError, parse_settings
from agent_stack.components.core.patches import merge
from agent_stack.policies import check
from tests.support.stacks import render_settings, render_stack, settings_of

BACKUP = {
    "bucket": "backups",
    "password": {"store": "BACKUP_PASSWORD"},
    "accessKeyId": {"store": "BACKUP_KEY_ID"},
    "secretAccessKey": {"store": "BACKUP_KEY"},
}


@pytest.fixture(scope="module")
def frank():
    return render_settings(settings_of("frank", backup=BACKUP))


def job_pod(rendered, application):
    return rendered[f"CronJob/{application}-backup"]["spec"]["jobTemplate"]["spec"]["template"][
        "spec"
    ]


def claims(pod):
    return {
        each["persistentVolumeClaim"]["claimName"]
        for each in pod["volumes"]
        if "persistentVolumeClaim" in each
    }


@pytest.mark.parametrize("application", ["paperclip", "ruflo"])
def test_it_covers_what_the_application_mounts_from_wherever_that_may_run(frank, application):
    pod, covered = job_pod(frank, application), frank.pod(f"Deployment/{application}")
    assert claims(pod) == claims(covered)
    for field in ("nodeSelector", "tolerations"):
        assert pod.get(field) == covered.get(field)
    assert covered["affinity"].items() <= pod["affinity"].items()
    mounts = pod["containers"][0]["volumeMounts"]
    assert all(each["readOnly"] for each in mounts if "/volumes/" in each["mountPath"])


@pytest.mark.parametrize("application", ["paperclip", "ruflo"])
def test_its_credentials_stay_out_of_the_pods_where_agents_run(frank, application):
    secret = json.dumps(f"{application}-backup")
    assert secret in json.dumps(job_pod(frank, application)["containers"][0]["env"])
    assert secret not in json.dumps(frank[f"Deployment/{application}"])


def test_the_dump_is_made_by_the_databases_own_version(frank):
    (dump,) = job_pod(frank, "paperclip")["initContainers"]
    assert (
        dump["image"]
        == frank.container("StatefulSet/paperclip-db-postgresql", "postgresql")["image"]
    )


def test_no_service_sends_it_traffic(frank):
    labels = frank["PodTemplate/paperclip-backup-restore"]["template"]["metadata"]["labels"]
    assert not any(
        frank[f"Service/{name}"]["spec"]["selector"].items() <= labels.items()
        for name in frank.names("Service")
    )


def test_the_pack_accepts_it_only_beside_the_application(frank):
    def rules(rendered):
        return {finding.rule for finding in check(rendered.objects).findings}

    anywhere = {"spec": {"jobTemplate": {"spec": {"template": {"spec": {"affinity": None}}}}}}
    patches = {"patches": {"CronJob/ruflo-backup": anywhere}}
    astray = render_settings(settings_of("frank", backup=BACKUP) | patches)
    assert rules(frank) == rules(render_stack("frank"))
    assert rules(astray) - rules(frank) == {"shared-exclusive-claim"}


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        (
            {"backup": {"password": {"store": None, "generate": True}}},
            "backup.password: this value is issued",
        ),
        ({"backup": {"password": "hunter2"}}, "backup.password"),
        ({"backup": {"bucket": "s3://backups"}}, "backup.bucket"),
        ({"backup": {"schedule": "daily"}}, "backup.schedule"),
        ({"backup": {"exclude": ["/paperclip/tmp"]}}, "backup.exclude"),
        (
            {"paperclip": {"volume": {"accessMode": "ReadWriteOncePod"}}},
            "paperclip.volume.accessMode",
        ),
        ({"paperclip": {"database": {"external": {"secret": "app"}}}}, "backup.postgresImage"),
        ({"secretStore": None}, "backup.password: reads from the secret store"),
    ],
)
def test_settings_that_cannot_work_are_refused(changes, problem):
    with pytest.raises(SettingsError, match=problem):
        parse_settings(merge(settings_of("frank", backup=BACKUP), changes))


def with_schedule(schedule):
    return parse_settings(settings_of("frank", backup=BACKUP | {"schedule": schedule}))


@pytest.mark.parametrize("schedule", ["59 23 31 DEC sat", "*/15 0-6/2,22 ? 1-12 0", "@weekly"])
def test_a_schedule_may_use_names_lists_and_steps(schedule):
    assert with_schedule(schedule).backup.schedule == schedule


@pytest.mark.parametrize(
    ("schedule", "cause"),
    [
        ("3 30 * * *", "'30' is no hour: use 0 to 23"),
        ("0 3 * * 7", "'7' is no weekday: use 0 to 6"),
        ("0 3 0 * *", "is no day"),
        ("0 3 L * *", "is no day"),
        ("0 22-4 * * *", "is no hour"),
        ("*/0 * * * *", "is no minute"),
        ("0, 3 * * *", "is no minute"),
    ],
)
def test_a_schedule_that_kubernetes_would_refuse_is_refused(schedule, cause):
    with pytest.raises(SettingsError, match=f"backup.schedule: .*{cause}"):
        with_schedule(schedule)
