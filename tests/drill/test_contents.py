"""What a restore point holds, and what a restore does with it."""

import json
import os
import shutil
import stat

import pytest

from tests.support.backups import Instance, tree

RUFLO = {"ruflo": {"llm": {"key": {"existing": "llm"}}}, "litellmUrl": "http://litellm.test"}


@pytest.fixture
def ruflo(store, bucket, tmp_path):
    backup = {"exclude": ["a project/**/target"], "keep": {"days": 2, "weeks": 0, "months": 1}}
    return Instance(tmp_path, store, bucket, "ruflo", backup=backup, **RUFLO)


def write(path, text="text"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def test_ruflos_three_volumes_come_back_exactly(ruflo):
    volumes = [
        ruflo.node.claim_folder(f"ruflo-{name}") for name in ("data", "workspace", "shell-home")
    ]
    for volume in volumes:
        write(volume / "odd $(name) *" / "é\nfile", volume.name)
        write(volume / "private")
        (volume / "private").chmod(0o600)
        (volume / "link").symlink_to("private")
        os.mkfifo(volume / "pipe")
    saved = [tree(volume) for volume in volumes]
    os.mknod(ruflo.volume / "socket", stat.S_IFSOCK | 0o600)
    point = ruflo.save()
    for volume in volumes:
        (volume / "link").unlink()
        write(volume / "link/now a folder")
        shutil.rmtree(volume / "odd $(name) *")
        write(volume / "private", "edited")
        write(volume / "go/pkg/mod/file")
        (volume / "go/pkg/mod").chmod(0o555)
    ruflo.restore(point)
    assert [tree(volume) for volume in volumes] == saved


def test_what_is_left_out_is_neither_saved_nor_deleted(ruflo):
    left_out = ["lost+found/1", ".cache/pip/wheel", "a project/crate/target/binary"]
    for path in [*left_out, "a project/crate/.cache/kept"]:
        write(ruflo.volume / path)
    point = ruflo.save()
    files = [json.loads(line) for line in ruflo.restic("ls", "--json", point).splitlines()]
    assert [each["name"] for each in files if each.get("type") == "file"] == ["about", "kept"]
    (ruflo.volume / "lost+found").chmod(0)
    ruflo.restore(point)
    # It is root's on a real volume, and so cannot be opened up.
    assert stat.S_IMODE((ruflo.volume / "lost+found").stat().st_mode) == 0
    (ruflo.volume / "lost+found").chmod(0o700)
    assert all((ruflo.volume / path).exists() for path in left_out)


def test_pruning_thins_this_stacks_points_and_no_others(ruflo):
    write(ruflo.volume / "file")
    ruflo.save()

    def old_point(day, stack, reason):
        when = ["--time", f"2020-01-{day} 00:00:00", "--host", stack]
        ruflo.restic("backup", *when, "--tag", f"agent-stack,{reason}", "volumes")

    old_point(10, "offline", "scheduled")
    old_point(11, "offline", "before-restore")
    old_point(12, "other", "scheduled")
    old_point(13, "other", "scheduled")
    old_point(14, "offline", "scheduled")
    ruflo.save("scheduled")
    days = [each["time"][:10] for each in json.loads(ruflo.succeed("list"))]
    assert [day for day in days if day < "2021"] == ["2020-01-11", "2020-01-12", "2020-01-13"]


def test_empty_volumes_are_no_restore_point(ruflo):
    write(ruflo.volume / "lost+found/1")
    assert "volumes are empty" in ruflo.refuse("save")


def test_a_torn_state_file_stops_the_backup_but_not_the_restore_that_cures_it(ruflo):
    state, whole = ruflo.volume / "ruvocal.rvf.json", '{"collections":{}}'
    write(state, whole)
    point = ruflo.save()
    for length in (0, 15, len(whole) - 1):
        write(state, whole[:length])
        assert "data/ruvocal.rvf.json is not whole JSON" in ruflo.refuse("save")
    assert ruflo.points() == [point]
    ruflo.save("before-restore")
    ruflo.succeed("restore", POINT=point)
    assert state.read_text() == whole


def test_format_1_as_documented_is_restored(store, bucket, tmp_path):
    """Made without the backup's scripts, so that it stays format 1 whatever becomes of them."""
    instance = Instance(tmp_path, store, bucket)
    with instance.database() as database:
        database.sql("CREATE TABLE notes AS SELECT 'old' AS text")
        write(instance.volume / "upload", "old")
        pod = instance.pod("save")
        client = pod.container("dump-database")
        point = client.path("/backup/point")
        write(point / "about", "format=1\nimage=paperclip:old\nvolumes=data\n")
        write(point / "keys/MASTER_KEY", "old")
        client.run(["sh", "-c", 'pg_dump -Fc -f point/database.dump "$DATABASE_URL"'])
        for step in (["init"], ["backup", "--tag", "agent-stack,manual", "point", "volumes"]):
            pod.container("save").run(["restic", *step])
        database.sql("DROP TABLE notes")
        write(instance.volume / "upload", "new")
        instance.restore(*instance.points())
        assert database.sql("SELECT text FROM notes") == ["old"]
    for path in ("upload", "instances/default/secrets/master.key"):
        assert (instance.volume / path).read_text() == "old"


def test_a_later_format_is_refused(ruflo):
    write(ruflo.volume / "file")
    ruflo.save()
    save = ruflo.pod("save").container("save")
    write(save.path("/backup/point/about"), "format=2\n")
    save.run(["restic", "backup", "--tag", "agent-stack", "point", "volumes"])
    assert "has format 2" in ruflo.refuse("restore", POINT=ruflo.points()[-1])


@pytest.mark.parametrize("saved_in", ["volume", "Secret"])
def test_another_master_key_is_refused(store, bucket, tmp_path, saved_in):
    def instance(name, key):
        settings = {"masterKey": {"existing": "master"}} if key else {}
        given = {"master": {"master-key": key}}
        return Instance(tmp_path / name, store, bucket, more_secrets=given, paperclip=settings)

    old = instance("old", "right" if saved_in == "Secret" else None)
    if saved_in == "volume":
        write(old.volume / "instances/default/secrets/master.key", "right")
    with old.database():
        point = old.save("before-upgrade")
    assert "another master key" in instance("wrong", "wrong").refuse("verify", POINT=point)
    instance("right", "right").succeed("verify", POINT=point)
