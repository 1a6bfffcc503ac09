"""Works out how long a cron schedule can go without a run."""

_HOUR, _DAY, _WEEK, _MONTH = 1, 24, 7 * 24, 31 * 24
_NAMED = {"@hourly": _HOUR, "@daily": _DAY, "@weekly": _WEEK, "@monthly": _MONTH}


def hours_between_runs(schedule: str) -> int | None:
    """Returns an upper bound on the hours between two runs, or None if a month may be skipped."""
    match schedule.replace("?", "*").split():
        case [_, "*", "*", "*", "*"]:
            return _HOUR
        case [_, _, "*", "*", "*"]:
            return _DAY
        case [_, _, "*", "*", _]:
            return _WEEK
        case [_, _, day, "*", "*"] if day.isdigit() and int(day) <= 28:
            return _MONTH
        case _:
            return _NAMED.get(schedule)
