"""A database that someone else runs, and in which the application's role may do less."""

import shutil
import subprocess
from types import SimpleNamespace

import pytest

from tests.support.applications import DATABASE
from tests.support.backups import Instance, new_bucket

ADMINISTRATORS_WORK = """
    ALTER SCHEMA public OWNER TO postgres;
    GRANT CREATE ON SCHEMA public TO paperclip;
    CREATE EXTENSION pg_stat_statements;
"""
APPLICATIONS_WORK = """
    CREATE EXTENSION pg_trgm;
    CREATE TYPE mood AS ENUM ('calm');
    CREATE TABLE notes (id serial, other int GENERATED ALWAYS AS IDENTITY, text text, mood mood);
    CREATE INDEX ON notes USING gin (text gin_trgm_ops);
    CREATE VIEW texts AS SELECT text FROM notes;
    CREATE FUNCTION feel(mood) RETURNS int RETURN 1;
    INSERT INTO notes (text) VALUES ('saved');
"""


@pytest.fixture(scope="module")
def external(store, tmp_path_factory):
    folder, bucket = tmp_path_factory.mktemp("external"), new_bucket(store)
    server = Instance(folder / "server", store, bucket)
    server.node.secrets[DATABASE]["password"] = "p@ss/w\\x41 %@secret"
    with server.database() as database:
        admin = database.container.variables["POSTGRES_PASSWORD"]
        psql = ["psql", "-h", "127.0.0.1", "-p", database.port, "-c", ADMINISTRATORS_WORK]
        done = database.container.run([*psql, "paperclip", "postgres"], {"PGPASSWORD": admin})
        assert done.returncode == 0, done.stdout + done.stderr
        database.sql(APPLICATIONS_WORK)
        login = "paperclip:p%40ss%2Fw\\x41%20%25@secret"
        url = f"postgresql://{login}@127.0.0.1:{database.port}/paperclip\n"

        def client_with(major_version):
            return Instance(
                folder / f"client-{major_version}",
                store,
                bucket,
                more_secrets={"app": {"uri": url}},
                paperclip={"database": {"external": {"secret": "app"}}},
                backup={"postgresImage": f"postgres:{major_version}"},
            )

        yield SimpleNamespace(database=database, client=client_with(17), client_with=client_with)


@pytest.fixture
def dump_with(external, tmp_path):
    """Runs the dump with some shell code ahead of the real pg_dump."""

    def dump(code):
        path = external.client.node.search_path
        real = shutil.which("pg_dump", path=path)
        (tmp_path / "pg_dump").write_text(f'#!/bin/sh\n{code}\nexec {real} "$@"\n')
        (tmp_path / "pg_dump").chmod(0o755)
        step = external.client.pod("save").container("dump-database")
        return step.run(env={"PATH": f"{tmp_path}:{path}"})

    return dump


def test_a_restore_replaces_what_is_the_applications_and_leaves_the_rest(external):
    point, sql = external.client.save(), external.database.sql
    sql("UPDATE notes SET text = 'newer'; CREATE TABLE later (); CREATE EXTENSION fuzzystrmatch")
    external.client.succeed("restore", POINT=point)
    assert sql("SELECT text, to_regclass('later') FROM texts") == ["saved|"]
    extensions = sql("SELECT extname FROM pg_extension ORDER BY 1")
    assert extensions == ["pg_stat_statements", "pg_trgm", "plpgsql"]


def test_its_password_is_on_no_command_line(dump_with):
    result = dump_with('echo "$@" >&2')
    assert result.returncode == 0, result.stdout + result.stderr
    assert "postgresql://paperclip@127.0.0.1" in result.stderr


@pytest.mark.parametrize("major_version", [16, 18])
def test_a_client_of_another_major_version_is_refused(external, major_version):
    result = external.client_with(major_version).pod("save").container("dump-database").run()
    assert result.returncode == 1
    assert "the database is PostgreSQL 17: set backup.postgresImage" in result.stderr


def test_the_dump_waits_for_a_database_that_it_cannot_reach_yet(external):
    external.database.stop()
    with external.client.pod("save").container("dump-database").start() as dump:
        with pytest.raises(subprocess.TimeoutExpired):
            dump.wait(1)
        external.database.start()
        assert dump.wait() == 0
