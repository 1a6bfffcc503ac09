"""Makes a line of a log or an event safe to print."""

import base64
import re
from collections.abc import Iterable
from urllib.parse import quote

from agent_stack.policies.kube import Manifest
from agent_stack.policies.kube.credentials import LONGEST_LINE, credential_spans

from ..terminal import printable

HIDDEN = "[hidden]"
_SHORTEST_SECRET = 4
_LONGEST_QUOTE = 300
# Messages of Kubernetes and External Secrets that read like `key: SECRET`, but where the next word
# is the name of a key or the kind of an error.
_EVIDENCE = re.compile(
    r"(?:(?:\(|\], |non-existent (?:secret|config) )key: "
    r"|: (?=(?:Required|Invalid|Unsupported|Duplicate) value|Forbidden:))(\S+)"
)


def secret_values(secrets: Iterable[Manifest]) -> set[str]:
    """Returns each line of each Secret's values, also as it looks in a URL and in base64."""
    values = set()
    for secret in secrets:
        for encoded in (secret.get("data") or {}).values():
            lines = base64.b64decode(encoded or "").decode(errors="replace").splitlines()
            for line in filter(lambda it: len(it) >= _SHORTEST_SECRET, map(str.strip, lines)):
                values |= {line, quote(line, safe=""), encoded}
    return values


def redact(text: str, values: Iterable[str]) -> str:
    """Returns the text as one short line, without these values or anything like a credential."""
    for value in sorted(values, key=len, reverse=True):
        text = text.replace(value, HIDDEN)
    # Shortened only afterwards, since the first half of a credential may not look like one.
    text = _without_credentials(text.strip()[:LONGEST_LINE])
    return printable(text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}...")


def _without_credentials(line: str) -> str:
    """Hides what is in no Secret any more, such as a key that was just rotated."""
    evidence = {it.span(1) for it in _EVIDENCE.finditer(line) if not credential_spans(it[1])}
    shown, hidden_until = [], 0
    for start, end in sorted(credential_spans(line) - evidence):
        if start >= hidden_until:
            shown.append(line[hidden_until:start])
        hidden_until = max(hidden_until, end)
    return HIDDEN.join([*shown, line[hidden_until:]])
