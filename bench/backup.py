"""The rendered backup and restore pods, against the bare programs that they run."""

import os
import random
import statistics
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from tests.support.backups import Instance, new_bucket
from tests.support.s3 import moto_server

from .kit import Command, Result, Timing, ratio, time_once

_RUNS = 5
_ROWS = "CREATE TABLE rows AS SELECT n, repeat(md5(n::text), 31) FROM generate_series(1, {}) n"
_DUMP = "point/database.dump"


def run(folder: Path) -> Iterator[Result]:
    small, large = _measure(folder / "small", 100, runs=1), _measure(folder / "large", 1000, _RUNS)
    for work, bare in (("backup", "`pg_dump` and restic"), ("restore", "restic and `pg_restore`")):
        yield ratio(
            f"A {work} of 1 GB, against bare {bare}", large[work], large[f"bare {work}"], 1.2
        )
        at_1000, at_100 = large[work].megabytes, small[work].megabytes
        detail = f"{at_1000:.0f} MB against {at_100:.0f} MB"
        yield Result(
            f"Its peak memory, against a {work} of 100 MB", at_1000 / at_100, 1.25, "x", detail
        )


def _measure(folder: Path, megabytes: int, runs: int) -> dict[str, Timing]:
    """Puts a fifth of the data in the database, and the rest in random files."""
    with moto_server() as store:
        instance = Instance(folder, store, new_bucket(store))
        for number in range(megabytes * 4):
            (instance.volume / str(number)).write_bytes(random.Random(number).randbytes(200_000))
        with instance.database() as database:
            database.sql(_ROWS.format(megabytes * 200))
            rounds = [_round(instance, database, attempt) for attempt in range(runs)]
    return {
        work: Timing(*map(statistics.median, zip(*(each[work] for each in rounds), strict=True)))
        for work in rounds[0]
    }


def _round(instance: Any, database: Any, attempt: int) -> dict[str, Timing]:
    pod = instance.pod("save")
    restic, postgres = pod.container("save"), pod.container("dump-database")
    url = postgres.env["DATABASE_URL"].replace(f":{postgres.env['PG_PASSWORD']}", "")
    # New repositories, so that nothing is deduplicated against an earlier round.
    ours, theirs = (
        {"RESTIC_REPOSITORY": f"{restic.env['RESTIC_REPOSITORY']}-{attempt}-{side}"}
        for side in ("ours", "bare")
    )
    theirs["PGPASSWORD"] = postgres.env["PG_PASSWORD"]
    for env in (ours, theirs):
        restic.run(["restic", "init"], env)

    def bare(*commands: list[str]) -> Timing:
        fresh = instance.pod("save").container("save")  # For an empty cache, as every pod has.
        return _in_turn([_command(fresh, theirs, each) for each in commands])

    def rendered(task: str, **env: str) -> Timing:
        return _in_turn([_command(each, ours | env) for each in instance.pod(task).containers])

    def from_nothing(restore: Callable[[], Timing]) -> Timing:
        database.sql("DROP TABLE rows")
        for file in instance.volume.iterdir():
            file.unlink()
        return restore()

    dump = ["pg_dump", "-Fc", "-Z0", "-f", _DUMP, "-d", url]
    load = ["pg_restore", "-d", url, _DUMP]
    fetch = ["restic", "restore", "latest", "--target", "."]
    return {
        "bare backup": bare(dump, ["restic", "backup", "point", "volumes"]),
        "backup": rendered("save", REASON="manual"),
        # Ours waits for the disk before it calls the data whole, so this does too.
        "bare restore": from_nothing(lambda: bare(fetch, load, ["sync"])),
        "restore": from_nothing(lambda: rendered("restore", POINT="latest")),
    }


def _command(container: Any, env: dict[str, str], command: list[str] | None = None) -> Command:
    container.pod.volumes.attach(container.spec)
    return Command(container.arguments(command), container.folder, container.env | env)


def _in_turn(commands: list[Command]) -> Timing:
    os.sync()  # Or the step before would still be writing.
    timings = [time_once(command) for command in commands]
    return Timing(sum(each.seconds for each in timings), max(each.megabytes for each in timings))
