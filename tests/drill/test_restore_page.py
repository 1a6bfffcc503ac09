"""The shell blocks of docs/disaster-recovery.md, typed as they stand, with real restic."""

import json
import os
import re
import shutil
import sys
from itertools import pairwise
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from stackctl.sandbox import kubeconfig
from tests.support.applications import DATABASE
from tests.support.sandbox import DISTANT_SCHEDULE, PROJECT, run, wait_for
from tests.support.stacks import write_stack
from tests.support.terminal import converse

# The sandbox has no program for this image, which spares each restart a real server's boot.
# test_disaster.py restores the real Paperclip.
IMAGE = "example.test/stood-in:1"
SECTIONS = ["Bad data", "A damaged repository", "A lost cluster"]
PASSWORD = "opens-the-backups"


def blocks_by_heading():
    page = MarkdownIt().parse((PROJECT / "docs/disaster-recovery.md").read_text())
    found, heading = {}, None
    for before, token in pairwise(page):
        if before.type == "heading_open":
            heading = token.content
        elif token.type == "fence":
            found.setdefault(heading, []).append(token.content)
    return found


class Operator:
    """A shell in a project with the stack `production`, and a view of that stack's data."""

    def __init__(self, cluster, namespace, backup, **secrets):
        self.cluster, self.namespace = cluster, namespace
        self.program = cluster.project("production")
        for other in self.program.folder.glob("Pulumi.*.yaml"):
            other.unlink()
        shutil.copytree(PROJECT / "policies", self.program.folder / "policies")
        settings = {
            "cluster": {"context": "sandbox", "storageClass": "local-path"},
            "paperclip": {"namespace": namespace, "image": IMAGE},
            "backup": {"schedule": DISTANT_SCHEDULE, **backup},
        }
        write_stack(self.program.stack_file, settings)
        self.program.pulumi("stack", "init", "production")
        for key, value in {"password": PASSWORD, **secrets}.items():
            command = ["pulumi", "config", "set", "--secret", "--path", f"backup.{key}.value"]
            run(command, self.program.env, self.program.folder, input=value)
        self.program.up()

    def type(self, commands, *dialogue, status=0):
        # Pulumi's state and its passphrase outlive the cluster.
        kept = ("PULUMI_BACKEND_URL", "PULUMI_CONFIG_PASSPHRASE_FILE")
        env = self.cluster.env | {name: self.program.env[name] for name in kept}
        env["PATH"] = f"{self.cluster.sandbox.bin}:{Path(sys.executable).parent}:{os.defpath}"
        done = converse(["sh", "-ec", commands], env, self.program.folder, dialogue)
        assert done.returncode == status, done.stdout
        assert PASSWORD not in done.stdout
        return done.stdout

    def follow(self, heading, *dialogue):
        """Types every shell block under a heading of the page."""
        return self.type("".join(blocks_by_heading()[heading]), *dialogue)

    def kubectl(self, *arguments, input=""):
        return self.cluster.kubectl("-n", self.namespace, *arguments, input=input).stdout

    def claim(self, name):
        return self.cluster.get("pvc", name, self.namespace)

    def folder(self, claim):
        return self.cluster.sandbox.volumes / self.claim(claim)["spec"]["volumeName"]

    def sql(self, text):
        psql = "PGPASSWORD=$APP_PASSWORD psql -XAtq -h127.0.0.1 -Upaperclip -f- -vON_ERROR_STOP=1"
        return self.kubectl("exec", "-i", f"{DATABASE}-0", "--", "sh", "-c", psql, input=text)

    def write(self, text):
        self.sql(f"DROP TABLE IF EXISTS notes; CREATE TABLE notes AS SELECT '{text}' AS text")
        self.folder("paperclip-data").mkdir(exist_ok=True)
        (self.folder("paperclip-data") / "note").write_text(text)

    def read(self):
        """Returns the note in the database and the one on the volume."""
        file = self.folder("paperclip-data") / "note"
        return self.sql("SELECT text FROM notes").strip(), file.read_text()


@pytest.fixture(scope="module")
def cluster(start_sandbox):
    with start_sandbox(applications=True) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def on_a_volume(cluster):
    """A stack with `backup.volume`, and what happened before anything had used that claim."""
    operator = Operator(cluster, "on-a-volume", {"volume": {"size": "1Gi"}})
    assert operator.claim("paperclip-backup")["status"]["phase"] == "Pending"
    operator.first_diagnosis = operator.type("stackctl doctor --stack production")

    # As with k3s's local-path, only one node has the data. The scheduler would prefer any other.
    data = operator.claim("paperclip-data")
    node = node_of(data)
    only = {"key": "kubernetes.io/hostname", "operator": "In", "values": [node]}
    local = {"nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [only]}]}}}
    operator.kubectl("patch", "pv", data["spec"]["volumeName"], "-p", json.dumps({"spec": local}))
    operator.kubectl("taint", "node", node, "busy:PreferNoSchedule")
    operator.kubectl("scale", "deployment/paperclip", "--replicas=0")
    wait_for(lambda: not operator.kubectl("get", "pods", "-l", "agent-stack/volumes-of"))
    operator.first_listing = operator.type("stackctl backup list --stack production")
    operator.kubectl("scale", "deployment/paperclip", "--replicas=1")
    return operator


def node_of(claim):
    return claim["metadata"]["annotations"]["volume.kubernetes.io/selected-node"]


def test_every_block_of_the_page_is_drilled():
    assert list(blocks_by_heading()) == SECTIONS


def test_a_claim_that_waits_for_the_first_backup_is_no_fault(on_a_volume):
    assert "Failed: 0. Warnings: 0." in on_a_volume.first_diagnosis


def test_a_listing_binds_the_claim_beside_the_data_of_a_stopped_application(on_a_volume):
    assert "paperclip: no restore points" in on_a_volume.first_listing
    backups, data = map(on_a_volume.claim, ("paperclip-backup", "paperclip-data"))
    assert node_of(backups) == node_of(data)


def test_bad_data(on_a_volume):
    on_a_volume.write("good")
    on_a_volume.type("stackctl backup now --stack production")
    on_a_volume.write("bad")
    said = on_a_volume.follow("Bad data", ("Type the stack's name", "production"))
    assert on_a_volume.read() == ("good", "good")
    # The restore point that undoes it is newer than the restored one, and is still on the claim.
    undo = re.search(r"To undo: stackctl restore (\w+)", said)[1]
    assert list(on_a_volume.folder("paperclip-backup").glob(f"paperclip/snapshots/{undo}*"))


def test_a_damaged_repository(on_a_volume):
    on_a_volume.write("kept")
    repository = on_a_volume.folder("paperclip-backup") / "paperclip"
    on_a_volume.type("stackctl backup now --stack production")
    for pack in repository.glob("data/*/*"):
        pack.unlink()
    damaged = set(repository.glob("snapshots/*"))
    question = "Type the stack's name"
    on_a_volume.type("stackctl backup repair --stack production", (question, "no"), status=1)
    assert set(repository.glob("snapshots/*")) == damaged

    assert "is whole" in on_a_volume.follow("A damaged repository", (question, "production"))
    assert not damaged & set(repository.glob("snapshots/*"))


def test_a_lost_cluster(cluster, start_sandbox, store, bucket):
    keys = {
        "accessKeyId": store.env["AWS_ACCESS_KEY_ID"],
        "secretAccessKey": store.env["AWS_SECRET_ACCESS_KEY"],
    }
    backup = {"bucket": bucket, "endpoint": store.endpoint}
    operator = Operator(cluster, "in-a-bucket", backup, **keys)
    operator.write("survives")
    operator.type("stackctl backup now --stack production")

    # From here on, the kubeconfig knows only the new cluster.
    with start_sandbox(applications=True) as operator.cluster:
        kubeconfig.add_contexts(operator.cluster.sandbox.kubeconfig, ["new-cluster"])
        deploy = ("Deploy rebuilt to new-cluster?", "yes")
        said = operator.follow(
            "A lost cluster", deploy, ("Type the stack's name", "rebuilt"), deploy
        )
        assert "Failed: 0." in said
        assert operator.read() == ("survives", "survives")
        assert operator.kubectl("get", "deploy/paperclip", "-ojsonpath={..readyReplicas}") == "1"
