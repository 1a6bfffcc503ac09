"""Reads a container's command line: what it runs, and how it starts s6-overlay's `/init`."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from enum import IntEnum
from posixpath import basename, dirname

from ..lazy import lazy_pattern

Command = Sequence[str]

INIT = "/init"
REAPERS = {"tini", "tini-static", "dumb-init", "catatonit", "docker-init"}

_SHELLS = {"sh", "bash", "dash", "ash", "ksh", "zsh"}
_FORKING = {*REAPERS, "timeout", "sudo"}
_EXECING = {"env", "nice", "ionice", "nohup", "setpriv", "gosu", "su-exec", "busybox"}
_SYSTEM_FOLDERS = {"", "/bin", "/sbin", "/usr/bin", "/usr/sbin"}
_KEYWORDS = {"if", "then", "elif", "else", "while", "until", "do", "{", "!"}
_SCRIPT_NAME = lazy_pattern(r"\.(sh|bash|py)$|entrypoint|^(\.|source|eval|unshare)$|[$`]")
_ASSIGNMENT = lazy_pattern(r"\w+=")
_REDIRECTION = lazy_pattern(r"(?<=[<>])&|&(?=>)")
_COMMENT = lazy_pattern(r"(?m)(?:^|(?<=\s))#[^\n'\"]*$|^\s*#.*$")
_HERE_DOCUMENT = lazy_pattern(r"(?ms)<<-?\s*['\"]?(\w+)['\"]?([^\n]*)$.*?^\s*\1$")
_OPERATORS = ";&|()\n"
_MAX_NESTING = 8


class Launch(IntEnum):
    """How a command line starts `/init`, from harmless to fatal. A script counts as its worst."""

    PLAIN_PROGRAM = 0
    OPAQUE_SCRIPT = 1
    INIT_KEEPS_PID = 2
    INIT_MAYBE_CHILD = 3
    INIT_AS_CHILD = 4


def launch(argv: Sequence[str], depth: int = 0) -> Launch:
    """Returns how this command line starts s6-overlay's `/init`, if it does."""
    if not argv:
        return Launch.PLAIN_PROGRAM
    if depth > _MAX_NESTING:
        return Launch.OPAQUE_SCRIPT
    program, arguments = argv[0], argv[1:]
    name = basename(program)
    if program == INIT:
        return Launch.INIT_KEEPS_PID
    if name in _SHELLS:
        return _shell(arguments, depth + 1)
    if name in _EXECING:
        return launch(_wrapped(name, arguments), depth + 1)
    if name in _FORKING:
        return _forked(launch(_wrapped(name, arguments), depth + 1))
    if _SCRIPT_NAME.search(name) or dirname(program) not in _SYSTEM_FOLDERS:
        # An entrypoint script that is handed /init runs it, with or without `exec`.
        handed_init = INIT in arguments[:2] and name != "unshare"
        return Launch.INIT_MAYBE_CHILD if handed_init else Launch.OPAQUE_SCRIPT
    return Launch.PLAIN_PROGRAM


def commands(argv: Command, depth: int = 0) -> Iterator[Command]:
    """Yields the command itself, and then each command that it runs as a shell or a wrapper."""
    if not argv or depth > _MAX_NESTING:
        return
    yield argv
    name, arguments = basename(argv[0]), argv[1:]
    inner: list[Command] = []
    if name in _EXECING or name in _FORKING or name == "exec":
        inner = [_wrapped(name, arguments)]
    elif name in _SHELLS:
        is_script, operands = _shell_operands(arguments)
        with suppress(ValueError):  # shlex cannot follow the quoting.
            script = _commands(operands[0], operands[1:]) if is_script else [(operands, False)]
            inner = [words for words, _ in script]
    for command in inner:
        yield from commands(command, depth + 1)


def _forked(inner: Launch) -> Launch:
    return Launch.INIT_AS_CHILD if inner >= Launch.INIT_KEEPS_PID else inner


def _wrapped(wrapper: str, arguments: Sequence[str]) -> Sequence[str]:
    """Returns the command that follows a wrapper's own options, variables and user name."""
    start = 1 if wrapper in ("gosu", "su-exec") else 0
    for position in range(start, len(arguments)):
        word = arguments[position]
        is_value = position > 0 and arguments[position - 1] in ("-u", "-p")
        if not (is_value or word.startswith("-") or word[:1].isdigit() or _ASSIGNMENT.match(word)):
            return arguments[position:]
    return ()


def _shell(arguments: Sequence[str], depth: int) -> Launch:
    is_script, operands = _shell_operands(arguments)
    if is_script:
        return _script(operands[0], operands[1:], depth)
    if operands:  # It runs a file. /init is itself a shell script that ends in `exec`.
        return max(launch(operands, depth), Launch.OPAQUE_SCRIPT)
    return Launch.PLAIN_PROGRAM


def _shell_operands(arguments: Sequence[str]) -> tuple[bool, Sequence[str]]:
    """Returns whether the shell is given a script with `-c`, and the words after its options."""
    has_script = takes_value = False
    for position, word in enumerate(arguments):
        if takes_value:
            takes_value = False
        elif word.startswith(("-", "+")):
            if not word.startswith("--"):
                has_script = has_script or "c" in word
                takes_value = word.endswith("o")  # as in `-euo pipefail`
        else:
            return has_script, arguments[position:]
    return False, ()


def _script(script: str, parameters: Sequence[str], depth: int) -> Launch:
    try:
        steps = list(_commands(script, parameters))
    except ValueError:  # shlex cannot follow the quoting.
        return Launch.OPAQUE_SCRIPT
    worst = Launch.PLAIN_PROGRAM
    for words, in_subshell in steps:
        replaces_shell = words[0] == "exec"
        result = launch(words[1:] if replaces_shell else words, depth)
        if in_subshell or (not replaces_shell and len(steps) > 1):
            result = _forked(result)
        elif not replaces_shell and result is Launch.INIT_KEEPS_PID:
            result = Launch.INIT_MAYBE_CHILD  # bash execs a lone command, dash forks it
        worst = max(worst, result)
    return worst


def _commands(script: str, parameters: Sequence[str]) -> Iterator[tuple[list[str], bool]]:
    """Yields each simple command's words, and whether the shell forks before running it."""
    script = _HERE_DOCUMENT.sub(r"\2", script).replace("\\\n", "")
    script = _REDIRECTION.sub("", _COMMENT.sub("", script))
    lexer = shlex.shlex(f"{script}\n", posix=True, punctuation_chars=_OPERATORS)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    expansions = {"$0": parameters[:1], "$1": parameters[1:2], "$@": parameters[1:]}
    words: list[str] = []
    after_pipe = False
    for token in lexer:
        if not token or token.strip(_OPERATORS):
            if words or not (token in _KEYWORDS or _ASSIGNMENT.match(token)):
                words.extend(expansions.get(token, [token]))
            continue
        operator = token.replace("&&", ";").replace("||", ";")
        if words:
            yield words, after_pipe or operator[0] in "&|)"
        words, after_pipe = [], "|" in operator
