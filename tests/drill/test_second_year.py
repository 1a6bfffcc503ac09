"""Real Paperclip through an upgrade, a rollback, a new password and a new PostgreSQL.

Each command is killed several times before it may finish. The tests share one instance, in order.
"""

import re
import shlex
import sys
from types import SimpleNamespace

import pytest

from tests.support.applications import DATABASE
from tests.support.browser import Browser
from tests.support.maintenance import FAILS, DeployedStack, removed_lines
from tests.support.sandbox import wait_for
from tests.support.terminal import converse

OLD, PINNED = (f"ghcr.io/paperclipai/paperclip:{it}" for it in ("2026.824.1", "2026.916.1"))
LATER = "ghcr.io/paperclipai/paperclip:2026.1123.0"  # The sandbox runs the pinned release for it.
FIRST_PASSWORD = "the-first-password"
HISTORY = "drizzle.__drizzle_migrations"
MIGRATIONS = f"SELECT count(*) FROM {HISTORY}"
SHORT_WAIT = (
    "  agent-stack:patches: {Deployment/paperclip: {spec: {progressDeadlineSeconds: 10}}}\n"
)


@pytest.fixture(scope="module")
def filled(start_sandbox):
    with start_sandbox(applications=True) as cluster:
        stack = DeployedStack(cluster, "second-year", OLD)
        stack.set_secret("paperclip.database.password.value", FIRST_PASSWORD)
        stack.deploy()
        browser = Browser.at(stack.stackctl("sandbox", "url").stdout.strip())
        browser.become_admin()
        company = browser.post("companies", name="Before")["id"]
        asset = browser.upload(company, b"from before")

        def serves(*companies):
            assert sorted(it["name"] for it in browser.get("companies")) == sorted(companies)
            assert browser.send("GET", f"assets/{asset}/content").body == b"from before"

        yield SimpleNamespace(stack=stack, browser=browser, company=company, serves=serves)


def image_of(stack):
    return stack.get("deployment", "paperclip")["spec"]["template"]["spec"]["containers"][0][
        "image"
    ]


def test_a_migration_that_fails_is_undone_by_the_command_that_up_prints(filled):
    stack = filled.stack
    assert "no restore point from before" in stack.stackctl("rollback", "--yes", status=1).stderr
    schema = int(stack.sql(MIGRATIONS))
    stack.sql(f"ALTER TABLE {HISTORY} ADD CONSTRAINT breaks CHECK (id <= {schema + 2})")
    stack.replace(OLD, PINNED)
    stack.replace("config:\n", f"config:\n{SHORT_WAIT}")
    failed = stack.stackctl("up", "--yes", status=FAILS).stderr
    assert "before the upgrade: stackctl rollback" in failed
    assert wait_for(lambda: int(stack.sql(MIGRATIONS)) > schema, 120)
    # A second try must not make the half-migrated data the way back.
    stack.replace(PINNED, LATER)
    failed = stack.stackctl("up", "--yes", status=FAILS).stderr
    stack.replace(SHORT_WAIT, "")

    command = shlex.split(failed.rpartition("before the upgrade: stackctl ")[2])
    question = [("Type the stack's name", "dev")]
    program = stack.program
    done = converse(
        [sys.executable, "-m", "stackctl", *command], program.env, program.folder, question, 900
    )
    assert done.returncode == 0, done.stdout
    assert f"goes from {LATER} back to {OLD}" in done.stdout
    assert int(stack.sql(MIGRATIONS)) == schema
    filled.serves("Before")
    stack.sql(f"ALTER TABLE {HISTORY} DROP CONSTRAINT breaks")


def test_an_upgrade_is_rolled_back_and_made_again(filled):
    stack, browser = filled.stack, filled.browser
    old_schema, old_text = int(stack.sql(MIGRATIONS)), stack.file.read_text()
    stack.replace(OLD, PINNED)
    stack.stackctl("up", "--yes")
    new_schema, upgraded = int(stack.sql(MIGRATIONS)), stack.file.read_text()
    assert new_schema > old_schema
    browser.post("companies", name="After")
    later = browser.upload(filled.company, b"from after")
    volume = (
        stack.cluster.sandbox.volumes / stack.get("pvc", "paperclip-data")["spec"]["volumeName"]
    )

    def has_later_upload():
        return any(it.read_bytes() == b"from after" for it in volume.rglob("*.png"))

    assert has_later_upload()
    stack.file.write_text(old_text)
    assert "stackctl rollback" in stack.stackctl("up", "--yes", status=1).stdout
    stack.file.write_text(upgraded)

    stack.kill("rollback", "--yes", when=stack.starts_job("restore"))
    assert stack.replicas == 0
    assert "a rollback of paperclip is unfinished" in stack.stackctl("up", "-y", status=1).stderr
    assert "stackctl rollback --app paperclip" in stack.stackctl("doctor", status=1).stdout
    stack.kill("rollback", "--yes", when=lambda: image_of(stack) == OLD, with_pulumi=True)
    done = stack.stackctl("rollback", "--yes").stdout
    assert done.startswith(f"Rolled paperclip back to {OLD}")
    filled.serves("Before")
    assert (int(stack.sql(MIGRATIONS)), has_later_upload()) == (old_schema, False)
    (changed,) = removed_lines(old_text, stack.file.read_text())
    assert changed.startswith("rolledBack: dev at ")
    assert "`stackctl rollback` has restored" in stack.diff_from(upgraded)
    stack.assert_in_agreement()
    assert "already rolled back" in stack.stackctl("rollback", "--yes").stdout

    stack.replace(OLD, PINNED)
    stack.stackctl("up", "--yes")
    assert int(stack.sql(MIGRATIONS)) == new_schema
    filled.serves("Before")

    # What was written between the upgrade and the rollback was saved.
    stack.stackctl("rollback", re.search(r"To undo: stackctl rollback (\w+)", done)[1], "--yes")
    filled.serves("Before", "After")
    assert browser.send("GET", f"assets/{later}/content").body == b"from after"


def test_a_pulumi_secret_is_rotated(filled):
    stack, command = filled.stack, ("database", "rotate-password", "--yes")
    before, secret = stack.file.read_text(), f"{DATABASE}-values"
    companies = [it["name"] for it in filled.browser.get("companies")]
    stack.kill(*command, when="Editing")
    assert (stack.replicas, stack.refuses(FIRST_PASSWORD)) == (0, True)
    stack.kill(*command, when=stack.replaces("secret", secret), with_pulumi=True)
    done = stack.stackctl(*command)

    password = stack.secret(secret)["password"]
    assert (stack.refuses(FIRST_PASSWORD), stack.refuses(password)) == (True, False)
    filled.serves(*companies)
    (changed,) = removed_lines(before, stack.file.read_text())
    assert changed.startswith("secure: ")
    assert "has given PostgreSQL the new password" in stack.diff_from(before)
    stack.assert_in_agreement()
    files = [stack.file, *stack.program.backend.rglob("*"), *stack.cluster.sandbox.logs.glob("*")]
    visible = [done.output, *(it.read_text("latin-1") for it in files if it.is_file())]
    assert not any(password in it for it in visible)


def test_the_database_moves_from_17_to_18(filled):
    stack, before = filled.stack, filled.stack.file.read_text()
    command = ("database", "upgrade", "--image", "docker.io/library/postgres:18.1", "--yes")
    companies = [it["name"] for it in filled.browser.get("companies")]
    assert stack.major_version == 17
    stack.kill(*command, when=stack.starts_job("before"))
    stack.kill(*command, when=lambda: stack.get("pvc", f"{DATABASE}-pg18"), with_pulumi=True)
    stack.kill(*command, when=stack.starts_job("restore"))
    assert stack.replicas == 0
    done = stack.stackctl(*command).stdout

    rows, constraints = (int(it.replace(",", "")) for it in re.findall(r"([\d,]+) (?:ro|co)", done))
    assert rows > 250 and constraints > 2000
    assert stack.major_version == 18
    filled.serves(*companies)
    assert removed_lines(before, stack.file.read_text()) == []
    assert "has copied the database" in stack.diff_from(before)
    stack.assert_in_agreement()
    old = stack.get("pvc", f"data-{DATABASE}-0")
    folder = stack.cluster.sandbox.volumes / old["spec"]["volumeName"]
    assert (folder / "pgdata/PG_VERSION").read_text() == "17\n"
    stack.stackctl("backup", "now")
    stack.stackctl("doctor")
