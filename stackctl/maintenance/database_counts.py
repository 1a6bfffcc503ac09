"""Counts what a database holds, in a way that gives the same numbers on every major version."""

from collections.abc import Mapping

from .postgres import Postgres

ROWS, CONSTRAINTS = "rows in", "constraints on"
# NOT NULL is counted by column, since only PostgreSQL 18 and later list it in pg_constraint.
_COUNTS = f"""
SELECT format($$SELECT %L, count(*) FROM ONLY %s$$, '{ROWS} ' || name, name),
  format('SELECT %L, %s', '{CONSTRAINTS} ' || name,
    (SELECT count(*) FROM pg_constraint WHERE conrelid = id AND contype <> 'n')
    + (SELECT count(*) FROM pg_attribute
       WHERE attrelid = id AND attnum > 0 AND attnotnull AND NOT attisdropped))
FROM (
  SELECT class.oid AS id, format('%I.%I', nspname, relname) AS name
  FROM pg_class AS class JOIN pg_namespace AS schema ON schema.oid = relnamespace
  WHERE relkind IN ('r', 'p') AND nspname !~ '^(pg_|information_schema$)'
    -- An extension makes and fills its own tables.
    AND class.oid NOT IN (SELECT objid FROM pg_depend WHERE deptype = 'e')
) AS tables \\gexec
"""
_SHOWN = 5


def counts_of(database: Postgres) -> dict[str, int]:
    """Returns the number of rows and of constraints of each table, such as `rows in public.x`."""
    lines = (line.rpartition("|") for line in database.rows(_COUNTS))
    return {label: int(number) for label, separator, number in lines if separator}


def total(counts: Mapping[str, int], what: str) -> int:
    """Returns the sum of the `ROWS` or of the `CONSTRAINTS`."""
    return sum(number for label, number in counts.items() if label.startswith(what))


def differences(old: Mapping[str, int], new: Mapping[str, int]) -> str:
    """Describes the first few counts that differ, or returns "" if all are the same."""
    found = [
        f"{label}: {old.get(label, 'no table')} before, {new.get(label, 'no table')} after"
        for label in sorted({*old, *new})
        if old.get(label) != new.get(label)
    ]
    more = [f"and {len(found) - _SHOWN} more"] if len(found) > _SHOWN else []
    return "; ".join([*found[:_SHOWN], *more])
