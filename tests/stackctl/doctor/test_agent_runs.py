"""The doctor's own command, on PostgreSQL with Paperclip's tables."""

import pytest

from stackctl.doctor.checks.agent_runs import LAST_RUN
from stackctl.doctor.database import psql
from stackctl.sandbox.runner.images import paperclip_packages
from tests.support.applications import Postgres, new_node
from tests.support.stacks import render_stack

pytestmark = pytest.mark.slow


def test_the_last_finished_run_of_a_claude_agent_is_read_and_nothing_can_be_written(tmp_path):
    migrations = sorted((paperclip_packages() / "@paperclipai/db/dist/migrations").glob("*.sql"))
    with Postgres(new_node(tmp_path, render_stack("dev"))) as database:
        database.start()

        def read(sql):
            return database.container.run(psql("APP_PASSWORD", "paperclip", "paperclip", sql))

        login = {"PGPASSWORD": database.container.variables["APP_PASSWORD"]}
        load = ["psql", "-Xq1", "-vON_ERROR_STOP=1", "-h127.0.0.1", "-Upaperclip"]
        loaded = database.container.run([*load, *(f"-f{it}" for it in migrations)], login)
        assert loaded.returncode == 0, loaded.stderr
        rights = "SELECT rolsuper, rolcreatedb, rolcreaterole FROM pg_roles WHERE rolname = user"
        assert database.sql(rights) == ["f|f|f"]
        assert read(LAST_RUN).stdout == ""
        database.sql("""
            INSERT INTO companies (name) VALUES ('Acme');
            INSERT INTO agents (company_id, name, adapter_type)
                SELECT id, kind, kind FROM companies, unnest('{claude_local,process}'::text[]) kind;
            INSERT INTO heartbeat_runs (company_id, agent_id, status, created_at)
                SELECT company_id, id, run.status, now() + run.minute * interval '1 minute'
                FROM agents JOIN (VALUES
                    ('claude_local', 'succeeded', 1), ('claude_local', 'failed', 2),
                    ('claude_local', 'running', 3), ('process', 'succeeded', 4)
                ) run (kind, status, minute) ON run.kind = adapter_type
        """)
        assert read(LAST_RUN).stdout == "failed\n"
        assert "read-only" in read("DELETE FROM heartbeat_runs").stderr
