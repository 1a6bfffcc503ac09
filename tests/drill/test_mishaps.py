"""What can go wrong in a backup or a restore. Each gives a clear error, and harms nothing."""

import os
import shutil
import signal
import socket
import stat
from types import SimpleNamespace

import pytest

from tests.support.backups import PASSWORD, Instance, tree
from tests.support.sandbox import wait_for

NOTES = "SELECT text FROM notes ORDER BY text"


@pytest.fixture
def live(store, bucket, tmp_path):
    """An instance with one restore point, and newer work that is in none."""
    instance = Instance(tmp_path, store, bucket)
    with instance.database() as database:
        database.sql("CREATE TABLE notes AS SELECT 'old' AS text")
        (instance.volume / "upload").write_bytes(os.urandom(100_000))
        saved = tree(instance.volume), database.sql(NOTES)
        point = instance.save()
        database.sql("INSERT INTO notes VALUES ('new')")
        (instance.volume / "newer").write_text("not saved")

        def state():
            return tree(instance.volume), database.sql(NOTES)

        yield SimpleNamespace(
            instance=instance,
            database=database,
            point=point,
            saved=saved,
            state=state,
            newer=state(),
        )


def objects_in(store, bucket, prefix=""):
    listed = store.client().list_objects_v2(Bucket=bucket, Prefix=prefix)
    return {each["Key"]: each["Size"] for each in listed.get("Contents", [])}


def test_a_wrong_password(live, store, bucket):
    before = objects_in(store, bucket)
    for task in ("save", "list", "verify", "restore"):
        message = live.instance.refuse(task, POINT=live.point, RESTIC_PASSWORD="wrong")
        assert "the backup password does not open" in message
    assert (live.state(), objects_in(store, bucket)) == (live.newer, before)


def test_a_missing_bucket_is_not_created(live, store):
    absent = {"RESTIC_REPOSITORY": f"s3:{store.endpoint}/absent/paperclip", "POINT": live.point}
    for task in ("save", "restore"):
        assert "/absent/paperclip does not exist" in live.instance.refuse(task, **absent)
    assert "absent" not in [each["Name"] for each in store.client().list_buckets()["Buckets"]]
    assert live.state() == live.newer


def test_a_store_that_does_not_answer(live):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        repository = f"s3:http://127.0.0.1:{closed.getsockname()[1]}/backups"
        message = live.instance.refuse("save", RESTIC_REPOSITORY=repository, CONNECT_SECONDS="2")
    assert f"cannot read {repository}" in message


def test_a_damaged_restore_point(live, store, bucket):
    packs, s3 = objects_in(store, bucket, "paperclip/data/"), store.client()
    largest = max(packs, key=packs.get)
    content = bytearray(s3.get_object(Bucket=bucket, Key=largest)["Body"].read())
    content[len(content) // 2] ^= 1
    s3.put_object(Bucket=bucket, Key=largest, Body=bytes(content))
    assert "missing or damaged" in live.instance.refuse("verify", POINT=live.point)
    assert "missing or damaged" in live.instance.refuse("restore", POINT="0" * 64)
    assert "no restore point was named" in live.instance.refuse("restore")
    assert live.state() == live.newer

    assert "is damaged" in live.instance.refuse("save", REASON="before-upgrade")
    live.instance.succeed("repair")
    live.instance.save("before-upgrade")


def test_a_backup_that_builds_on_what_the_store_has_lost_fails(live, store, bucket):
    packs = objects_in(store, bucket, "paperclip/data/")
    store.client().delete_object(Bucket=bucket, Key=max(packs, key=packs.get))
    assert "is damaged" in live.instance.refuse("save", REASON="before-restore")
    assert live.instance.points() == [live.point]
    assert "is damaged" in live.instance.refuse("save", REASON="scheduled")

    live.instance.succeed("repair")
    live.instance.succeed("verify", POINT=live.instance.save("scheduled"))


def test_a_failed_or_empty_dump_saves_nothing(live):
    live.database.sql("DROP TABLE notes")
    assert "has no tables" in live.instance.refuse("save")
    live.database.stop()
    result = live.instance.run("save", CONNECT_SECONDS="0")
    assert "could not be dumped" in result.stderr
    assert live.database.container.variables["APP_PASSWORD"] not in result.stdout + result.stderr
    assert "dump is missing" in live.instance.pod("save").container("save").run().stderr
    assert live.instance.points() == [live.point]


def test_an_unreadable_file_leaves_no_partial_restore_point(live):
    (live.instance.volume / "newer").chmod(0)
    result = live.instance.run("save")
    assert result.returncode == 1
    assert "newer: permission denied" in result.stderr
    assert PASSWORD not in result.stdout + result.stderr
    assert live.instance.points() == [live.point]


def test_files_of_another_user_stop_a_restore_before_it_begins(live, tmp_path):
    (tmp_path / "id").write_text("#!/bin/sh\necho 4242\n")
    (tmp_path / "id").chmod(0o755)
    path = f"{tmp_path}:{live.instance.node.search_path}"
    assert "another user" in live.instance.refuse("restore", POINT=live.point, PATH=path)
    assert live.state() == live.newer


@pytest.fixture
def on_a_claim(store, tmp_path):
    """Ruflo, with one restore point on `backup.volume`."""
    ruflo = {"llm": {"key": {"existing": "llm"}}}
    sections = {"backup": {"volume": {}}, "litellmUrl": "http://litellm.example.test"}
    instance = Instance(tmp_path, store, None, "ruflo", ruflo=ruflo, **sections)
    (instance.volume / "file").write_text("saved")
    instance.save()
    return instance


@pytest.mark.parametrize("step", ["backup", "check", "forget"])
def test_a_full_claim_is_named_and_is_not_taken_for_damage(on_a_claim, tmp_path, step):
    real = shutil.which("restic", path=on_a_claim.node.search_path)
    said = "write $RESTIC_REPOSITORY/locks/5e-tmp-1: no space left on device"
    (tmp_path / "restic").write_text(
        f'#!/bin/sh\n[ "$1" = {step} ] || exec {real} "$@"\necho "{said}" >&2\nexit 1\n'
    )
    (tmp_path / "restic").chmod(0o755)
    path = f"{tmp_path}:{on_a_claim.node.search_path}"
    assert "is full: raise backup.volume.size" in on_a_claim.refuse("save", PATH=path)


def test_another_user_of_the_pods_group_can_use_a_repository_on_a_claim(on_a_claim):
    paths = list(on_a_claim.node.claim_folder("ruflo-backup").rglob("*"))
    assert any(path.parent.name == "snapshots" for path in paths)
    for path in paths:
        needed = stat.S_IRWXG if path.is_dir() else stat.S_IRGRP
        assert path.stat().st_mode & needed == needed, path


def kill_when(process, condition):
    with process:
        wait_for(lambda: condition() or process.poll() is not None)
        os.killpg(process.pid, signal.SIGKILL)
    assert process.returncode == -signal.SIGKILL


def test_a_backup_killed_halfway(live, store, bucket):
    (live.instance.volume / "large").write_bytes(os.urandom(100_000_000))
    before, pod = objects_in(store, bucket, "paperclip/data/"), live.instance.pod("save")
    pod.container("dump-database").run()
    kill_when(
        pod.container("save").start(),
        lambda: objects_in(store, bucket, "paperclip/data/") != before,
    )
    assert objects_in(store, bucket, "paperclip/locks/")
    assert live.instance.points() == [live.point]

    (live.instance.volume / "large").unlink()
    # Scheduled, so that it has to prune past the lock that was left.
    live.instance.save("scheduled")
    live.instance.restore(live.point)
    assert live.state() == live.saved


def test_a_restore_killed_halfway(live):
    instance, volume = live.instance, live.instance.volume
    (volume / "large").write_bytes(os.urandom(100_000_000))
    wanted, point = live.state(), instance.save()
    (volume / "large").unlink()
    live.database.sql("DROP TABLE notes; CREATE TABLE later AS SELECT 1")

    pod = instance.pod("restore")
    for step in ("fetch", "load-database"):
        assert pod.container(step).run(env={"POINT": point}).returncode == 0
    kill_when(
        pod.container("put-back").start(env={"POINT": point}), lambda: (volume / "large").exists()
    )
    assert "a restore is unfinished" in instance.refuse("save")
    assert (volume / ".restore-unfinished").stat().st_size == 0

    instance.succeed("restore", POINT=point)
    assert live.state() == wanted
    assert live.database.sql("SELECT to_regclass('later')") == [""]
