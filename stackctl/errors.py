"""Errors that reach the user as a message and an exit status, never as a traceback."""


class Failure(Exception):
    """Something blocks or is unhealthy."""

    exit_status = 1


class BadInput(Failure):
    """A file, a setting or an argument is wrong. The message names the place and the cause."""

    exit_status = 2


class Unreachable(Failure):
    """A cluster's API server does not answer, or does not accept the credentials."""


class BrokenOldSide(BadInput):
    """The older of the two versions in a comparison cannot be rendered."""
