"""`stackctl database` for each source of the password, and on upgrades that go wrong.

PostgreSQL and restic are real. Paperclip is stood in for, as test_second_year.py has the real one.
"""

import shlex

import pytest

from stackctl.cli import main
from stackctl.maintenance import database_upgrade
from stackctl.sandbox.standins import STORE_REVISION
from tests.support.applications import DATABASE
from tests.support.maintenance import DeployedStack, removed_lines
from tests.support.sandbox import wait_for
from tests.support.workloads import secret

ROTATE, UPGRADE = ("database", "rotate-password", "--yes"), ("database", "upgrade", "--yes")
STORE = """
  agent-stack:secretStore:
    name: drill
    provider: {fake: {data: []}}
"""
NOTES = "CREATE TABLE notes (id int PRIMARY KEY, text text NOT NULL CHECK (text <> ''));"
FIRST_CLAIM = f"data-{DATABASE}-0"


@pytest.fixture(scope="module")
def cluster(start_sandbox):
    with start_sandbox(applications=True) as cluster:
        yield cluster


def with_notes(stack):
    stack.sql(f"{NOTES} INSERT INTO notes VALUES (1, 'one'), (2, 'two');")
    return stack


def test_a_generated_password_is_rotated_with_no_edit_even_if_a_thief_has_changed_it(cluster):
    stack = DeployedStack(cluster, "generated").deploy()
    text, before = stack.file.read_text(), stack.secret(DATABASE)
    stack.sql("ALTER ROLE paperclip PASSWORD 'stolen'")
    stack.kill(*ROTATE, when="Changing the password")
    stack.kill(*ROTATE, when=stack.replaces("secret", DATABASE))
    assert (
        "rotate-password of paperclip is unfinished"
        in stack.stackctl("restore", "-y", status=1).stderr
    )
    stack.stackctl(*ROTATE)

    after = stack.secret(DATABASE)
    assert [stack.refuses(it) for it in ("stolen", before["password"])] == [True, True]
    assert not stack.refuses(after["password"])
    assert after["postgres-password"] == before["postgres-password"]
    assert stack.get("secret", DATABASE)["immutable"]
    assert (stack.file.read_text(), stack.replicas, stack.sql("SELECT 1")) == (text, 1, "1")
    stack.assert_in_agreement()
    stack.stackctl("doctor")


def test_a_password_in_the_store_is_changed_there_first(cluster):
    stack = DeployedStack(cluster, "stored", database="      password: {store: DB}", sections=STORE)
    old = stack.deploy().secret(DATABASE)["password"]
    assert "in the secret store first" in stack.stackctl(*ROTATE, status=1).stderr
    cluster.kubectl("annotate", "clustersecretstore", "drill", f"{STORE_REVISION}=2")
    stack.stackctl(*ROTATE)
    assert (stack.refuses(old), stack.sql("SELECT 1")) == (True, "1")
    # Only the store's own value is found to be in use.
    assert "in the secret store first" in stack.stackctl(*ROTATE, status=1).stderr
    stack.assert_in_agreement()


def test_a_password_in_an_existing_secret_is_changed_there_first(cluster):
    namespace = cluster.namespace()

    def write(password):
        values = {"password": password, "postgres-password": "admin"}
        cluster.apply(secret("mine", **values), namespace=namespace)

    write("first")
    own = "      password: {existing: mine}\n    createNamespace: false"
    stack = DeployedStack(cluster, namespace, database=own).deploy()
    assert "in that Secret first" in stack.stackctl(*ROTATE, status=1).stderr
    write("second\n")
    assert "no line break at its end" in stack.stackctl(*ROTATE, status=1).stderr
    assert (stack.replicas, stack.refuses("first")) == (1, False)
    write("second")
    stack.stackctl(*ROTATE)
    assert (stack.refuses("first"), stack.refuses("second")) == (True, False)

    # No rotation could lock anyone out of this server.
    write("third")
    trust = 'echo "host all all all trust" > "$PGDATA/pg_hba.conf" && pg_ctl reload'
    cluster.kubectl("exec", "-n", namespace, f"{DATABASE}-0", "--", "sh", "-c", trust)
    assert wait_for(lambda: not stack.refuses("anything"), 30)
    assert "accepts any password" in stack.stackctl(*ROTATE, status=1).stderr


def test_bitnami_moves_to_the_official_image_and_the_old_claim_is_removed_as_printed(cluster):
    stack = with_notes(
        DeployedStack(cluster, "bitnami", database="      flavour: bitnami").deploy()
    )
    stack.sql("CREATE DATABASE other")
    before = stack.file.read_text()
    for image, cause in (
        ("postgres:15.1", "cannot load a dump of 16"),
        ("postgres:latest", "must show"),
    ):
        assert cause in stack.stackctl(*UPGRADE, "--image", image, status=2).stderr
    stack.replace("    # About the image.", "    graceSeconds: 5")
    assert "changes that are not deployed" in stack.stackctl(*UPGRADE, status=1).stderr
    stack.file.write_text(before)

    # Pulumi outlives the command here, and the next run waits for it.
    stack.kill(*UPGRADE, when=lambda: stack.get("pvc", f"{DATABASE}-pg17"))
    done = stack.stackctl(*UPGRADE)
    assert "2 rows and 4 constraints match" in done.stdout
    assert (stack.major_version, stack.sql("SELECT count(*) FROM notes")) == (17, "2")
    assert removed_lines(before, stack.file.read_text()) == ["flavour: bitnami"]
    assert stack.diff_from(before).startswith("OK")
    assert "already runs" in stack.stackctl(*UPGRADE).stdout

    stack.replace(f"      formerVolumes:\n        {FIRST_CLAIM}:\n          size: 1Gi\n", "")
    stack.program.pulumi(*shlex.split(done.stdout.splitlines()[-1])[1:], "--yes")
    token = stack.stackctl("up", "--yes", status=1).stdout.split("Accept: ")[1].split()[0]
    stack.stackctl("up", "--yes", "--accept", token)
    assert FIRST_CLAIM not in stack.names("pvc")
    assert stack.sql("SELECT count(*) FROM notes") == "2"


@pytest.mark.parametrize(
    ("patch", "cause"),
    [
        ("persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}", "would delete the old"),
        (
            "template: {spec: {containers: [{name: postgresql, image: 'postgres:17.1'}]}}",
            "sets its image",
        ),
    ],
)
def test_a_patch_that_would_spoil_an_upgrade_is_refused_first(cluster, patch, cause):
    patches = f"  agent-stack:patches:\n    StatefulSet/{DATABASE}:\n      spec:\n        {patch}"
    own = "    createNamespace: false"
    stack = DeployedStack(cluster, cluster.namespace(), database=own, sections=patches).deploy()
    assert cause in stack.stackctl(*UPGRADE, "--image", "postgres:18.1", status=2).stderr
    assert stack.replicas == 1


def test_an_upgrade_that_goes_wrong_ends_on_the_old_database(cluster, monkeypatch, capfd):
    stack = with_notes(DeployedStack(cluster, "mismatch").deploy())
    before, claims = stack.file.read_text(), stack.names("pvc")
    command = (*UPGRADE, "--image", "postgres:18.1")

    def assert_as_it_was():
        assert (stack.major_version, stack.sql("SELECT count(*) FROM notes")) == (17, "2")
        assert (stack.file.read_text(), stack.names("pvc"), stack.replicas) == (before, claims, 1)
        stack.assert_in_agreement()

    stack.kill(*command, when=stack.starts_job("restore"))
    assert "--abort" in stack.stackctl(*UPGRADE, "--image", "postgres:18.2", status=2).stderr
    stack.stackctl(*UPGRADE, "--abort")
    assert_as_it_was()

    counts_of = database_upgrade.counts_of

    def after_a_faulty_load(database):
        if stack.major_version == 18:
            stack.sql("DELETE FROM notes WHERE id = 2; ALTER TABLE notes ALTER text DROP NOT NULL")
        return counts_of(database)

    monkeypatch.setattr(database_upgrade, "counts_of", after_a_faulty_load)
    stack.program.enter(monkeypatch)
    assert main(command) == 1
    said = capfd.readouterr().err
    assert "on public.notes: 4 before, 3 after; rows in public.notes: 2 before, 1 after" in said
    assert_as_it_was()
