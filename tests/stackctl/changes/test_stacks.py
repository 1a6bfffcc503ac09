"""Edits to frank's settings, through the real program."""

import functools

import pytest

from agent_stack.components.core.patches import merge
from stackctl.changes import plan, review
from stackctl.changes.versions import version_of
from stackctl.project.rendering import render
from stackctl.project.stack_files import find_stack
from tests.support.changes import reasons
from tests.support.stacks import ROOT, settings_of, write_stack

pytestmark = pytest.mark.slow

DATABASE = "StatefulSet/paperclip-db-postgresql"
EXTERNAL = dict.fromkeys(["flavour", "volume", "resources"]) | {"external": {"secret": "pg-app"}}


@functools.cache
def frank():
    return version_of(render(find_stack(None, ROOT / "Pulumi.frank.yaml")))


@pytest.fixture
def edit(tmp_path):
    def version(settings):
        path = write_stack(tmp_path / "Pulumi.frank.yaml", settings)
        return version_of(render(find_stack(None, path)))

    def reviewed(start=None, **changes):
        settings = settings_of("frank", **start or {})
        old = version(settings) if start else frank()
        new = version(merge(settings, changes))
        return review(plan(old.declared, new.declared), held=old.held)

    return reviewed


def paperclip(**settings):
    return {"paperclip": settings}


def database(**settings):
    return paperclip(database=settings)


def patch(target, container, **fields):
    pod = {"containers": [{"name": container, **fields}]}
    return {"patches": {target: {"spec": {"template": {"spec": pod}}}}}


def backup(**settings):
    """An edit to a frank that already has backups."""
    keys = {name: {"store": name} for name in ("password", "accessKeyId", "secretAccessKey")}
    return {"start": {"backup": {"bucket": "backups", **keys}}, "backup": settings}


def on_a_volume(**changes):
    """An edit to a frank that already has backups on a volume."""
    return {"start": {"backup": {"volume": {}, "password": {"store": "password"}}}, **changes}


BUCKET = backup()["start"]["backup"]
TO_A_VOLUME = dict.fromkeys(["bucket", "accessKeyId", "secretAccessKey"]) | {"volume": {}}
OTHER_ENVIRONMENT = {"secretStore": {"infisical": {"environment": "staging"}}}
SHELL_DROPPED = {
    "start": paperclip(shell={"sshKeys": {"existing": "keys"}}),
    **paperclip(shell=None),
}
LOSSES = {
    "backups' bucket": (backup(bucket="other"), "another repository"),
    "backups to a volume": (backup(**TO_A_VOLUME), "another repository"),
    "backups to a bucket": (on_a_volume(backup=BUCKET | {"volume": None}), "claim is deleted"),
    "backups' volume dropped": (on_a_volume(backup=None), "for as long as that exists"),
    "backups' class": (
        on_a_volume(backup={"volume": {"storageClass": "other"}}),
        "spec.storageClassName",
    ),
    "backups' password": (backup(password={"store": "OTHER"}), "another password"),
    "backups' retention": (backup(keep={"days": 1}), "prunes"),
    "backups' contents": (backup(exclude=["instances"]), "leave out instances"),
    "backups' store": (backup() | OTHER_ENVIRONMENT, "the same RESTIC_PASSWORD"),
    "master key's store": (
        {"start": paperclip(masterKey={"store": "KEY"}), **OTHER_ENVIRONMENT},
        "the same PAPERCLIP_SECRETS_MASTER_KEY",
    ),
    "Paperclip dropped": ({"paperclip": None}, "Namespace is deleted"),
    "shell dropped": (SHELL_DROPPED, "claim is deleted"),
    "namespace": (paperclip(namespace="other"), "metadata.namespace"),
    "namespace disowned": (paperclip(createNamespace=False), "Namespace is deleted"),
    "storage class": ({"cluster": {"storageClass": "other"}}, "spec.storageClassName"),
    "storage class unnamed": ({"cluster": {"storageClass": None}}, "spec.storageClassName"),
    "access mode": (paperclip(volume={"accessMode": "ReadWriteMany"}), "spec.accessModes"),
    "context": ({"cluster": {"context": "other"}}, "set cluster.id"),
    "flavour": (database(flavour="official", image="postgres:16.2"), "another folder"),
    "major version": (database(image="bitnamilegacy/postgresql:17.2.0"), "17 takes over from 16"),
    "rebuilt image's version": (database(image="acme/db:17"), "17 takes over from 16"),
    "database name": (database(name="other"), "another database"),
    "database user": (database(user="other"), "POSTGRES_USER"),
    "password from the store": (database(password={"store": "PW"}), "made anew"),
    "existing password": (database(password={"existing": "pw"}), "POSTGRES_PASSWORD"),
    "admin password": (database(adminPassword={"store": "PW"}), "postgres-password"),
    "external database": (database(**EXTERNAL), "another database"),
    "master key": (paperclip(masterKey={"store": "KEY"}), "decrypted"),
    "master key as a feature": (
        paperclip(secrets={"key": {"store": {"PAPERCLIP_SECRETS_MASTER_KEY": "KEY"}}}),
        "decrypted",
    ),
    "signing key": (paperclip(authSecret={"store": None, "generate": True}), "made anew"),
    "instance": (paperclip(env={"PAPERCLIP_INSTANCE_ID": "other"}), "elsewhere"),
    "uploads": (paperclip(env={"PAPERCLIP_STORAGE_PROVIDER": "s3"}), "elsewhere"),
    "PGDATA": (
        patch(DATABASE, "postgresql", env=[{"name": "PGDATA", "value": "/tmp/data"}]),
        "no longer be on the claim",
    ),
    "workspace": (
        patch(
            "Deployment/ruflo", "ruflo", volumeMounts=[{"mountPath": "/workspace", "subPath": "a"}]
        ),
        "another folder",
    ),
    "home": (
        {"patches": {"ConfigMap/paperclip-config": {"data": {"PAPERCLIP_HOME": "/paperclip/b"}}}},
        "PAPERCLIP_HOME",
    ),
    "passwords refreshed": (
        {
            "patches": {
                "ExternalSecret/paperclip-db-postgresql": {
                    "spec": {"refreshPolicy": "Periodic", "target": {"immutable": False}}
                }
            }
        },
        "made anew",
    ),
}
OTHERS = {
    "backups' volume grown": ("none", on_a_volume(backup={"volume": {"size": "30Gi"}}), "grows"),
    "longer retention": ("none", backup(keep={"days": 90}), "in place"),
    "backups paused": (
        "none",
        backup() | {"patches": {"CronJob/paperclip-backup": {"spec": {"suspend": True}}}},
        "Backups stop",
    ),
    "store that no data depends on": ("none", OTHER_ENVIRONMENT, "may get new values"),
    "shrunk": ("rejected", paperclip(volume={"size": "5Gi"}), "cannot shrink"),
    "pool's version": ("rejected", {"ipPool": {"apiVersion": "cilium.io/v2"}}, "alias"),
    "host": ("exposure", paperclip(route={"host": "new.example.test"}), "new.example.test"),
    "sign-on": ("exposure", {"routing": {"traefik": {"middlewares": []}}}, "authentik-forwardauth"),
    "trust": ("exposure", paperclip(trustProxy=["uniquelocal"]), "192.168.0.0/16"),
    "traffic policy": ("exposure", paperclip(service={"externalTrafficPolicy": None}), "proxies"),
    "mosh": ("exposure", {"ruflo": {"shell": {"mosh": {"count": 17}}}}, "60032/UDP"),
    "image": ("downtime", paperclip(image="ghcr.io/paperclipai/paperclip:sha-1"), "migrations"),
    "address": ("downtime", paperclip(service={"address": "192.168.55.230"}), "address changes"),
    "minor version": ("downtime", database(image="bitnamilegacy/postgresql:16.4.0"), "only pod"),
    "pool": (
        "downtime",
        {"ipPool": {"blocks": [{"start": "192.168.55.201", "stop": "192.168.55.254"}]}},
        "192.168.55.200 (Argo CD)",
    ),
    "database grown": ("none", database(volume={"size": "9Gi"}), "told to ignore"),
    "pool disowned": ("none", {"ipPool": {"manage": False}}, "stays in the cluster"),
    "context renamed": ("none", {"cluster": {"context": "b", "id": "frank"}}, "the same cluster"),
    "store key": (
        "none",
        paperclip(secrets={"brave": {"store": {"BRAVE_API_KEY": "OTHER"}}}),
        "will not reach Deployment paperclip",
    ),
}


@pytest.mark.parametrize(("changes", "phrase"), LOSSES.values(), ids=LOSSES)
def test_no_loss_is_reported_as_less(edit, changes, phrase):
    report = edit(**changes)
    assert (report.impact, report.blocks) == ("data-loss", True), reasons(report)
    assert phrase in reasons(report)


@pytest.mark.parametrize(("impact", "changes", "phrase"), OTHERS.values(), ids=OTHERS)
def test_other_edits_get_their_impact(edit, impact, changes, phrase):
    report = edit(**changes)
    assert report.impact == impact, reasons(report)
    assert phrase in reasons(report)


def test_the_same_settings_are_no_change(edit):
    assert edit().changes == []


def test_protection_is_told_beside_the_loss(edit):
    (claim,) = [it for it in edit(**SHELL_DROPPED).changes if it.protected]
    assert claim.subject.name == "paperclip-shell-home"
    assert [effect.impact for effect in claim.effects] == ["data-loss", "rejected"]
