"""What a credential looks like, for every command that must not print one.

This is a guess from names and forms, and errs towards hiding. `components/core/credentials.py`
has a narrower copy, because it refuses a setting where this only hides a value.
"""

import re
from typing import NamedTuple

LONGEST_LINE = 3000
"""The most text to give `credential_spans`, which may scan the rest of it for each match."""

_WORDS = r"pass(?:word|wd|phrase)|secret|token|credential|(?:api|access|private|master)[-_.]?key"
_SHORT_WORDS = (
    r"(?<![a-z])(?:keys?|(?:pg)?pass|pwd?|auth|authorization|cookie|dsn|salt|webhook)(?![a-z])"
)
_VALUE = r"""(?:"[^"]*"|'[^']*'|\S+)"""
# How the tokens of OpenAI, GitHub, GitLab, Slack and AWS start, and JSON Web Tokens.
_PREFIX = r"(?:sk-|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|akia|eyj)"

VARIABLE_NAME = re.compile(rf"{_WORDS}|{_SHORT_WORDS}", re.IGNORECASE)
"""Finds a hint of a credential in a name that a person chose, such as `SMTP_PASS`."""
FIELD_NAME = re.compile(rf"(?:{_WORDS}|secret_?key)s?$|^kubeconfig$", re.IGNORECASE)
"""Finds a schema's field that holds a credential, such as `adminPassword` but not `secretName`."""
RANDOM_TEXT = re.compile(r"(?<![A-Za-z0-9+])(?=[A-Za-z+]*[0-9])[A-Za-z0-9+]{20,}=*")
"""Finds a long run of letters and digits, which may be a key but may also be a checksum."""


class _Form(NamedTuple):
    """One way in which a credential is written, as regular expressions in lower case."""

    before: str
    secret: str
    reference: str = "(?!)"
    """What starts a reference to a variable in the secret's place. By default, nothing does."""


_FORMS = (
    # postgres://me:SECRET@host. A long one ends at the next URL, which keeps a search linear.
    _Form(r"://[^/\s:@]*:", r"(?:\S{1,512}|(?:(?!://)\S)+)(?=@)", r"\$\(\w+\)@|\{\{"),
    # password: SECRET, "api_key" = "SECRET", <token>SECRET
    _Form(
        rf"""(?:{_WORDS}|{_SHORT_WORDS})[-\w]{{0,64}}\\?["']?[ \t]*+[=:>]"""
        r"(?:\s*+[|>=][-+]?\s)?\s*+",
        _VALUE,
        r'"?\$|\{\{',
    ),
    # --db-password SECRET
    _Form(r"(?<!\S)-[-\w]{0,64}(?:pass|secret|token|key)[-\w]{0,64}[ \t]++(?!-)", _VALUE, r"\$"),
    # requirepass SECRET1. With no digit or quote, the next word is probably prose.
    _Form(r"""(?:password|requirepass|bearer|basic)[ \t]++(?=[^\s$]*[\d"'=])""", _VALUE),
    # Bearer SECRET, but not "a bearer token"
    _Form(r"\bbearer\s++(?!auth|token|header|scheme|credential)", r"[-\w.~+/]{6,}"),
    # -----BEGIN RSA PRIVATE KEY-----
    _Form(r"private key", r"(?:(?: block)?-----[\s\S]*)?"),
    # sk-SECRET, sk-1234 and sk-...1234, but not sk-learn or shop-sk-deployment-config
    _Form(r"\b(?<!\w-)", rf"{_PREFIX}(?:[-\w]{{12}}|\w{{3,}}\d|\d\w{{3}}|[-\w]{{0,12}}[.*]{{3}})"),
    # A temporary AWS key, but not the zone asia-southeast1-a. A Resend key.
    _Form(r"\b", r"asia[0-9a-z]{12,}|re_[0-9a-z]{8}_\w{16,}"),
    # A Telegram bot's token, but not the end of an ARN, whose account has 12 digits
    _Form(r"(?<![0-9])", r"[0-9]{8,10}:[-\w]{35,}"),
)
# Hiding too much costs little in a log. In a manifest it hides what is being reviewed.
_LOG_FORMS = (
    *_FORMS,
    _Form(r"\b(?:bearer|basic)\s++", _VALUE),
    _Form(r"\b", rf"{_PREFIX}[-\w.*]{{4,}}"),
)
# Only the capitals inside it tell a login in base64 from a word, as in "basic installation".
_BASIC_LOGIN = re.compile(r"[Bb]asic\s++(?=\S{0,64}[a-z][A-Z])(?:[A-Za-z+/]{4}){3,}(?![\w+/])")
_LITERAL = re.compile("|".join(f"{it.before}(?!{it.reference})(?:{it.secret})" for it in _FORMS))


def holds_credential(text: str) -> bool:
    """Returns whether a manifest's value holds a credential. `$(PASSWORD)` only refers to one."""
    # Folding the case is twice as fast as `re.IGNORECASE`.
    return bool(_LITERAL.search(text.casefold()) or _BASIC_LOGIN.search(text))


def credential_spans(line: str) -> set[tuple[int, int]]:
    """Returns the start and end of each credential in a line of a log. They may overlap.

    A log has no references, so here a password may start with `$`. Random text counts too.
    """
    # The secret is in a lookahead so that it cannot swallow the name of the next one.
    patterns = (f"{it.before}(?=({it.secret}))" for it in _LOG_FORMS)
    matches = (found for it in patterns for found in re.finditer(it, line, re.IGNORECASE))
    spans = {found.span(1) for found in matches if found[1]}
    return spans | {found.span() for found in RANDOM_TEXT.finditer(line)}
