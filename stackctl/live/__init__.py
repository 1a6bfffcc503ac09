"""A running cluster: the client, exec, field ownership and the commands that fixes print."""

from .stack import LiveStack

__all__ = ["LiveStack"]
