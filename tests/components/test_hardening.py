"""What holds for every pod of every stack, and what agents may not be given."""

import pytest

from agent_stack.components import SettingsError
from agent_stack.policies.kube.pods.pod_security import violations
from agent_stack.policies.kube.resources import as_resource
from tests.support.stacks import ROOT, pod_template, render_settings, render_stack, settings_of

STACKS = sorted(path.name.split(".")[1] for path in ROOT.glob("Pulumi.*.yaml"))
PINNED = f"registry.example.test/image@sha256:{'0' * 64}"


def pods(rendered):
    found = {
        obj["metadata"]["name"]: template["spec"]
        for obj in rendered.objects
        if (template := pod_template(obj))
    }
    assert found
    return found


def containers(pod):
    return pod.get("initContainers", []) + pod["containers"]


def is_restricted(pod, container):
    spec = pod | {"containers": [container], "initContainers": []}
    alone = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "alone"}, "spec": spec}
    return not any(violations(as_resource(alone, "default"), "restricted"))


@pytest.mark.parametrize("stack", STACKS)
def test_every_container_is_restricted_but_a_server_that_opts_out(stack):
    settings = settings_of(stack)
    opted_out = {
        name
        for name in ("paperclip", "ruflo")
        if settings.get(name, {}).get("podSecurity") == "baseline"
    }
    assert opted_out == {
        container["name"]
        for pod in pods(render_stack(stack)).values()
        for container in containers(pod)
        if not is_restricted(pod, container)
    }


@pytest.mark.parametrize("stack", STACKS)
def test_no_pod_has_a_service_account_token(stack):
    for pod in pods(render_stack(stack)).values():
        assert pod["automountServiceAccountToken"] is False
        assert "serviceAccountToken" not in str(pod)


@pytest.mark.parametrize("stack", STACKS)
def test_every_image_can_be_pinned_by_digest(stack):
    image = {"image": PINNED}
    pins = {
        "paperclip": image | {"shell": image, "database": image | {"exporterImage": PINNED}},
        "ruflo": image | {"shell": image},
        "backup": image,
    }
    sections = {name: pins[name] for name in pins.keys() & settings_of(stack).keys()}
    rendered = render_settings(settings_of(stack, **sections))
    images = {each["image"] for pod in pods(rendered).values() for each in containers(pod)}
    assert images == {PINNED}


def test_agents_get_the_keys_of_the_uploads_and_none_of_the_backups():
    agents = pods(render_stack("production"))
    assert "paperclip-uploads" in str(agents["paperclip"])
    assert "-backup" not in str([agents["paperclip"], agents["ruflo"]])


def uploads(**keys):
    return {"paperclip": {"uploads": {key: {"store": None} | keys[key] for key in keys}}}


BACKUP_IN_A_SECRET = {"backup": {"secretAccessKey": {"store": None, "existing": "s3"}}}


@pytest.mark.parametrize(
    ("changes", "setting"),
    [
        (uploads(accessKeyId={"store": "BACKUP_ACCESS_KEY_ID"}), "uploads.accessKeyId"),
        (uploads(secretAccessKey={"existing": "paperclip-backup"}), "uploads.secretAccessKey"),
        (
            BACKUP_IN_A_SECRET
            | uploads(secretAccessKey={"existing": "s3", "key": "AWS_SECRET_ACCESS_KEY"}),
            "uploads.secretAccessKey",
        ),
        (BACKUP_IN_A_SECRET | {"ruflo": {"secrets": {"s3": {"existing": "s3"}}}}, "secrets.s3"),
        ({"paperclip": {"secrets": {"x": {"store": {"X": "BACKUP_PASSWORD"}}}}}, "secrets.x"),
        ({"ruflo": {"llm": {"extraKeys": {"X": "BACKUP_PASSWORD"}}}}, "llm.extraKeys.X"),
    ],
)
def test_a_secret_of_the_backup_is_refused_to_agents(changes, setting):
    with pytest.raises(SettingsError, match=f"{setting}: this is one of the backup's own"):
        render_settings(settings_of("production", **changes))


def test_another_key_of_the_same_secret_is_not_the_backups():
    changes = BACKUP_IN_A_SECRET | uploads(secretAccessKey={"existing": "s3", "key": "uploads"})
    rendered = render_settings(settings_of("production", **changes))
    sources = [
        it.get("valueFrom") for it in rendered.container("Deployment/paperclip", "paperclip")["env"]
    ]
    assert {"secretKeyRef": {"name": "s3", "key": "uploads"}} in sources
