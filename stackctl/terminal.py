"""Progress messages, prompts, and helpers for text that people read."""

import sys

from .errors import BadInput, Failure


def printable(text: str) -> str:
    """Returns the text as one line, with control characters and direction marks escaped."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def progress(message: str) -> None:
    """Prints on stderr, since stdout is for results."""
    # One write, so that the lines of several threads do not run into each other.
    print(f"{message}\n", end="", file=sys.stderr, flush=True)


def require_terminal() -> None:
    """Fails if nobody could answer a prompt. Call it before the work that leads up to one."""
    if not sys.stdin.isatty():
        raise BadInput("there is no terminal to ask on: add --yes")


def ask(question: str) -> str:
    progress(question)
    return sys.stdin.readline().strip()


def confirm_plan(plan: str, stack: str, *, yes: bool) -> None:
    """Prints a command's plan, and raises `Failure` unless the user types the stack's name."""
    progress(plan)
    if not yes and ask(f"Type the stack's name, {stack}, to go on:") != stack:
        raise Failure("not confirmed")


def ask_secretly(prompt: str) -> str:
    """Reads one line without showing what is typed."""
    import getpass  # Every command imports this module, and few of them ask.

    try:
        return getpass.getpass(prompt)
    except EOFError:
        raise BadInput("the input ended before the answer") from None


def count(number: int, noun: str) -> str:
    """Returns a phrase such as `1 object` or `3 objects`."""
    return f"{number} {noun}{'' if number == 1 else 's'}"
