"""Makes a line of a log or an event safe to print."""

import base64
import re
from collections.abc import Iterable
from urllib.parse import quote

from agent_stack.policies.kube.fields import Manifest

from ..terminal import printable

HIDDEN = "[hidden]"
_SHORTEST_SECRET = 4
_LONGEST_QUOTE = 300
# For what is in no Secret any more, such as the key that was just rotated.
_CREDENTIAL = re.compile(
    r"""
      (?P<kept> ://[^/\s:@]*:(?=\S*@) | \b(?:Bearer|Basic)\s+
              | (?:passw(?:or)?d|secret|token|api[-_ ]?key|[-_]key)["']?\s*[=:]\s* )
      (?: "[^"]*" | '[^']*' | \S+(?=@) | \S+ )
    | \b(?:sk-|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|AKIA|eyJ)[-\w.*]{4,}
    | \b[0-9]{8,10}:[-\w]{35}
    | (?=[A-Za-z+]{0,64}[0-9])[A-Za-z0-9+]{24,}=*
    """,
    re.VERBOSE | re.IGNORECASE,
)


def secret_values(secrets: Iterable[Manifest]) -> set[str]:
    """Each line of each value, also as it looks in a URL and in base64."""
    values = set()
    for secret in secrets:
        for encoded in (secret.get("data") or {}).values():
            lines = base64.b64decode(encoded or "").decode(errors="replace").splitlines()
            for line in filter(lambda it: len(it) >= _SHORTEST_SECRET, map(str.strip, lines)):
                values |= {line, quote(line, safe=""), encoded}
    return values


def redact(text: str, values: Iterable[str]) -> str:
    for value in sorted(values, key=len, reverse=True):
        text = text.replace(value, HIDDEN)
    # Cut late, so that no part of a credential is left where the whole would have been seen.
    text = text.strip()[: _LONGEST_QUOTE * 10]
    text = _CREDENTIAL.sub(lambda found: (found["kept"] or "") + HIDDEN, text)
    return printable(text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}...")
