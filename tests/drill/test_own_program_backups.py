"""`backup`, `restore` and `rollback` in someone else's program, on real restic and PostgreSQL."""

from stackctl.backups.upgrades import save_before_upgrade
from stackctl.cli import main
from stackctl.live import LiveStack
from stackctl.project.rendering import render
from stackctl.project.stack_files import find_stack
from tests.support.own_program import own_program


def test_a_paperclip_of_any_name_is_saved_and_restored(start_sandbox, monkeypatch, capfd):
    def stackctl(*words):
        status = main([*words, "--stack", "test"])
        printed = capfd.readouterr()
        assert status == 0, printed
        return printed.out

    with start_sandbox(applications=True) as sandbox:
        namespace = sandbox.namespace()
        program = own_program(sandbox, namespace)
        program.up()
        program.enter(monkeypatch)
        psql = "PGPASSWORD=$APP_PASSWORD psql -h127.0.0.1 -Upaperclip -c 'CREATE TABLE notes ()'"
        sandbox.kubectl("exec", "-n", namespace, "desk-db-postgresql-0", "--", "sh", "-c", psql)
        claim = sandbox.get("pvc", "desk-data", namespace)
        file = sandbox.sandbox.volumes / claim["spec"]["volumeName"] / "file"
        file.parent.mkdir(exist_ok=True)
        file.write_text("first")

        point = stackctl("backup", "now", "--app", "desk").split()[-1]
        file.write_text("second")
        # Its image is an Output, so any deploy may change it.
        save_before_upgrade(LiveStack.of(render(find_stack("test", None))))
        listed = stackctl("backup", "list")
        assert (point in listed, "before-upgrade" in listed) == (True, True)
        assert stackctl("backup", "verify", point) == f"desk: {point} is whole\n"
        assert stackctl("restore", point, "--yes", "--no-save").startswith("Restored desk")
        assert file.read_text() == "first"

        # A rollback needs a plain image. To the same image, its deploy has nothing to change.
        source = program.folder / "__main__.py"
        output = 'seed.apply(lambda name: f"example.test/stood-in:{name}")'
        source.write_text(source.read_text().replace(output, '"example.test/stood-in:1"'))
        program.up()
        point = stackctl("backup", "now", "--app", "desk").split()[-1]
        file.write_text("third")
        assert stackctl("rollback", point, "--yes", "--no-save").startswith("Rolled desk back")
        assert file.read_text() == "first"
        assert sandbox.get("deployment", "desk", namespace)["status"].get("readyReplicas") == 1
