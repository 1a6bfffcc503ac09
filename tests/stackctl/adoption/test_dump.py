"""The dump that a refusal asks for, taken from real PostgreSQL."""

import pytest

from stackctl.adoption.containers import DUMP, check_dump
from tests.support.applications import Postgres, new_node
from tests.support.stacks import render_stack

pytestmark = pytest.mark.slow


def test_the_printed_command_dumps_the_applications_data(tmp_path):
    with Postgres(new_node(tmp_path, render_stack("frank"))) as database:
        database.start()
        database.sql("create table issues as select 'still here' as title")
        script = f"{DUMP} > $PGDATA/../dump && pg_restore -f - $PGDATA/../dump"
        restored = database.container.run(["sh", "-c", script])
    assert "still here" in restored.stdout, restored.stderr
    check_dump(database.data.parent / "dump")
