"""What a company's cluster asks of pods, given with settings and no patch."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_stack import components as c
from agent_stack import policies
from agent_stack.policies.kube.image_reference import parse_image
from tests.support.stacks import (
    LITELLM_AGENTS,
    pod_template,
    render_minimal,
    render_settings,
    settings_of,
)

MIRROR = "registry.example.test/mirror"
CLUSTER = {"imageRegistry": MIRROR, "imagePullSecrets": ["mirror"], "labels": {"team": "ai"}}
ROLE = {"annotations": {"eks.amazonaws.com/role-arn": "arn:aws:iam::111122223333:role/backups"}}
KEYLESS = {"bucket": "backups", "password": {"existing": "restic"}, "serviceAccount": ROLE}
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
ZONES = [
    {"matchExpressions": [{"key": "zone", "operator": "In", "values": [zone]}]} for zone in "ab"
]
IN_TWO_ZONES = {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": ZONES}}}


def problems(**sections):
    with pytest.raises(c.SettingsError) as error:
        render_minimal(**sections)
    return [str(problem) for problem in error.value.problems]


def templates(rendered):
    return {
        f"{obj['kind']}/{obj['metadata']['name']}": template
        for obj in rendered.objects
        if (template := pod_template(obj)) and "spec" in template
    }


def containers(template):
    return template["spec"]["containers"] + template["spec"].get("initContainers", [])


def test_every_pod_gets_the_mirror_the_pull_secret_and_the_labels_once():
    sidecar = {
        "spec": {"template": {"spec": {"containers": [{"name": "a", "image": "busybox:1"}]}}}
    }
    settings = settings_of(
        "production",
        paperclip={"litellmAgents": LITELLM_AGENTS, "shell": {}},
        patches={"Deployment/paperclip": sidecar},
    )
    plain = render_settings(settings)
    rendered = render_settings(settings | {"cluster": settings["cluster"] | CLUSTER})
    pods = templates(rendered)
    assert {"PodTemplate/paperclip-backup-restore", "CronJob/ruflo-backup"} < pods.keys()
    for target, template in pods.items():
        assert template["spec"]["imagePullSecrets"] == [{"name": "mirror"}]
        assert template["metadata"]["labels"]["team"] == "ai"
        for now, was in zip(
            containers(template), containers(templates(plain)[target]), strict=True
        ):
            image = parse_image(was["image"])
            digest = f"@{image.digest}" if image.digest else ""
            assert now["image"] == f"{MIRROR}/{image.repository}:{image.tag}{digest}"
    for obj, before in zip(rendered.objects, plain.objects, strict=True):
        assert obj["metadata"]["labels"]["team"] == "ai"
        for fixed in ("selector", "podSelector", "volumeClaimTemplates"):
            assert obj.get("spec", {}).get(fixed) == before.get("spec", {}).get(fixed)


def test_the_rules_still_know_the_images_in_a_mirror():
    def rules(cluster):
        mistakes = {
            "Deployment/paperclip": {"spec": {"replicas": 2}},
            "Deployment/ruflo": {"spec": {"template": {"spec": {"shareProcessNamespace": True}}}},
            "StatefulSet/paperclip-db-postgresql": {
                "spec": {
                    "template": {
                        "spec": {"containers": [{"name": "postgresql", "command": ["postgres"]}]}
                    }
                }
            },
        }
        rendered = render_settings(settings_of("production", cluster=cluster, patches=mistakes))
        return {finding.rule for finding in policies.check(rendered.objects).findings}

    assert rules({"imageRegistry": MIRROR}) == rules({})
    assert {
        "single-instance-scaled",
        "s6-shared-pid-namespace",
        "command-replaces-entrypoint",
    } <= rules({})


@pytest.mark.parametrize(
    ("mirror", "image", "expected"),
    [
        (MIRROR, "postgres:17", f"{MIRROR}/library/postgres:17"),
        (MIRROR, "index.docker.io/restic/restic", f"{MIRROR}/restic/restic"),
        (MIRROR, f"ghcr.io/a/b:1@sha256:{'0' * 64}", f"{MIRROR}/a/b:1@sha256:{'0' * 64}"),
        (MIRROR, "registry.example.test/team/own:1", "registry.example.test/team/own:1"),
        ("ghcr.io/acme", "ghcr.io/paperclipai/paperclip:1", "ghcr.io/acme/paperclipai/paperclip:1"),
        ("localhost:5000", "quay.io/a/b", "localhost:5000/a/b"),
        ({"ghcr.io": f"{MIRROR}/github"}, "ghcr.io/a/b", f"{MIRROR}/github/a/b"),
        ({"ghcr.io": f"{MIRROR}/github"}, "postgres:17", "postgres:17"),
    ],
)
def test_a_mirror_takes_the_place_of_the_registry(mirror, image, expected):
    assert c.Conventions(image_registry=mirror).mirrored(image) == expected


HOSTS = st.sampled_from(["docker.io", "ghcr.io", "registry.example.test", "localhost:5000"])
PATHS = st.lists(st.sampled_from(["a", "b", "library"]), min_size=1, max_size=3).map("/".join)
NAMES = st.tuples(HOSTS, PATHS).map("/".join)


@given(
    HOSTS.filter(lambda it: it != "docker.io") | NAMES | st.dictionaries(HOSTS, NAMES),
    PATHS | NAMES,
)
def test_an_image_is_mirrored_once_though_backups_copy_it_from_the_pod(mirror, image):
    mirrored = c.Conventions(image_registry=mirror).mirrored
    assert mirrored(mirrored(image)) == mirrored(image)


@pytest.mark.parametrize(
    ("cluster", "expected"),
    [
        ({"imageRegistry": "https://registry.example.test"}, "cluster.imageRegistry: expected a"),
        ({"imageRegistry": "mirror"}, "cluster.imageRegistry: expected a registry's host"),
        ({"imageRegistry": {"ghcr.io": "a b"}}, "cluster.imageRegistry.ghcr.io: expected a"),
        ({"labels": {"app.kubernetes.io/name": "a"}}, "find their pods by it"),
    ],
)
def test_a_convention_that_cannot_work_is_refused(cluster, expected):
    (problem,) = problems(cluster={"context": "a", **cluster})
    assert expected in problem


def test_a_pod_gets_its_annotations_affinity_priority_and_disk():
    options = {"podAnnotations": {"mesh": "on"}, "priorityClassName": "agents"}
    rendered = render_minimal(
        paperclip=options
        | {
            "affinity": IN_TWO_ZONES,
            "shell": {},
            "resources": {
                "requests": {"ephemeralStorage": "1Gi"},
                "limits": {"ephemeral-storage": "9Gi"},
            },
            "database": options,
        },
        backup=KEYLESS | {"podAnnotations": {"mesh": "off"}, "priorityClassName": "batch"},
    )
    for target, template in templates(rendered).items():
        seen = template["metadata"]["annotations"]["mesh"], template["spec"]["priorityClassName"]
        assert seen == (("off", "batch") if "backup" in target else ("on", "agents"))
        if "postgresql" not in target:
            terms = template["spec"]["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"]
            keys = [[it["key"] for it in term["matchExpressions"]] for term in terms]
            assert keys == [["zone", "kubernetes.io/arch"]] * 2
    assert rendered.container("Deployment/paperclip", "paperclip")["resources"] == {
        "requests": {"cpu": "250m", "memory": "512Mi", "ephemeral-storage": "1Gi"},
        "limits": {"memory": "12Gi", "ephemeral-storage": "9Gi"},
    }
    # The one Secret that the user makes is not among the objects.
    assert {it.rule for it in policies.check(rendered.objects).findings} == {"dangling-reference"}


@pytest.mark.parametrize(
    ("paperclip", "expected"),
    [
        ({"affinity": {"nodeAfinity": {}}}, "paperclip.affinity.nodeAfinity: unknown key"),
        ({"affinity": {"nodeAffinity": {REQUIRED: ZONES}}}, f"{REQUIRED}: expected a mapping"),
        ({"affinity": {"nodeAffinity": None}, "shell": {}}, "affinity.nodeAffinity: "),
        (
            {
                "resources": {
                    "requests": {"ephemeralStorage": "2Gi"},
                    "limits": {"ephemeralStorage": "1Gi"},
                }
            },
            "the ephemeral-storage request 2Gi is above the limit",
        ),
        ({"uploads": {"bucket": "uploads"}}, "or give Paperclip a serviceAccount"),
        (
            {"uploads": {"bucket": "uploads", "accessKeyId": {"existing": "a"}}},
            "paperclip.uploads.secretAccessKey: required",
        ),
        ({"serviceAccount": ROLE}, "this is the backup's own role"),
    ],
)
def test_pod_settings_that_cannot_work_are_refused(paperclip, expected):
    (problem,) = problems(paperclip=paperclip, backup=KEYLESS)
    assert expected in problem


def test_a_backup_needs_keys_or_a_role():
    assert render_minimal(paperclip={}, backup=KEYLESS | {"serviceAccount": {}}).names("CronJob")
    (problem,) = problems(paperclip={}, backup={"bucket": "abc", "password": {"existing": "a"}})
    assert "or a serviceAccount with a role" in problem


def test_the_server_and_the_backups_each_run_with_a_role_of_their_own_and_no_static_key():
    own = {"annotations": {"eks.amazonaws.com/role-arn": "arn:aws:iam::111122223333:role/uploads"}}
    rendered = render_minimal(
        paperclip={"serviceAccount": own, "uploads": {"bucket": "uploads"}}, backup=KEYLESS
    )
    for target, template in templates(rendered).items():
        name = template["spec"]["serviceAccountName"]
        assert f"ServiceAccount/{name}" in rendered.waits_for(target)
        role = rendered[f"ServiceAccount/{name}"]["metadata"].get("annotations")
        expected = ROLE if "backup" in target else {} if "postgresql" in target else own
        assert role == expected.get("annotations")
        assert template["spec"]["automountServiceAccountToken"] is False
    assert "AWS_ACCESS_KEY_ID" not in str(rendered.objects)
