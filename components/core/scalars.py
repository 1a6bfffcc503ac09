"""Types for single values in settings. Each says in plain words what it expects."""

import ipaddress
import re
from contextlib import suppress
from decimal import Decimal
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema

from .credentials import PLAIN_TEXT
from .problems import QUOTE_IT


class TextPattern:
    """An annotation that holds a string to a pattern, both in validation and in the JSON Schema.

    `expected` describes valid text for the error message. With `numbers`, an unquoted number is
    taken as its text.
    """

    def __init__(
        self, pattern: str, expected: str, *, numbers: bool = False, longest: int | None = None
    ) -> None:
        self.pattern, self.expected = pattern, expected
        self.numbers, self.longest = numbers, longest

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        return BeforeValidator(self.check).__get_pydantic_core_schema__(source, handler)

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> dict[str, Any]:
        kinds = ["string", "number"] if self.numbers else "string"
        return {"type": kinds, "pattern": f"^(?:{self.pattern})$"}

    def check(self, value: Any) -> str:
        """Returns the value as text, or raises `ValueError` with what was expected."""
        text = str(value)
        if not isinstance(value, str | int | float) or not re.fullmatch(self.pattern, text):
            raise ValueError(f"expected {self.expected}")
        if not (isinstance(value, str) or self.numbers):
            raise ValueError(QUOTE_IT)
        if self.longest and len(text) > self.longest:
            raise ValueError(f"is longer than {self.longest} characters")
        return text


_NUMBER = r"[0-9]{1,12}(?:\.[0-9]{1,6})?"
_SIZE = re.compile(rf"({_NUMBER})(Ki|Mi|Gi|Ti|M|G|T)")
_QUANTITY = re.compile(
    r"\+?([0-9]+\.?[0-9]*|\.[0-9]+)(?:([KMGTPE]i|[numkMGTPE])|([eE][-+]?[0-9]{1,3}))?"
)
_LABEL = r"[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?"
_DNS_NAME = rf"{_LABEL}(?:\.{_LABEL})*"
_IMAGE_PART = r"[a-z0-9][-a-z0-9._]*"
_LABEL_WORD = r"[A-Za-z0-9](?:[-A-Za-z0-9._]{0,61}[A-Za-z0-9])?"
_KEY_PREFIX = rf"(?![^/]{{254}}){_DNS_NAME}/"
_MAX_ANNOTATION_BYTES = 256 * 2**10

LABEL = TextPattern(_LABEL, "up to 63 lower-case letters, digits and hyphens")
KUBERNETES_NAME = TextPattern(
    _DNS_NAME, "a Kubernetes name: lower-case letters, digits, hyphens and dots", longest=253
)
DATA_KEY = TextPattern(
    r"(?!\.\.|\.$)[-._A-Za-z0-9]{1,253}", "a key of letters, digits, '-', '_' and '.'"
)
LABEL_KEY = TextPattern(
    rf"(?:{_KEY_PREFIX})?{_LABEL_WORD}", "a label's key, such as kubernetes.io/hostname"
)
LABEL_VALUE = TextPattern(
    rf"(?:{_LABEL_WORD})?",
    "a label's value: up to 63 letters, digits, '-', '_' and '.', "
    "with a letter or digit at each end",
)
# Unlike a label's key, it may have capitals in its prefix.
ANNOTATION_KEY = TextPattern(
    rf"(?:{_KEY_PREFIX.replace('a-z', 'A-Za-z')})?{_LABEL_WORD}",
    "an annotation's key, such as example.com/name, with up to 63 characters after the /",
)


def amount(quantity: Any) -> Decimal:
    """Converts a Kubernetes quantity, such as `250m` or `512Mi`, to a number."""
    if not (found := _QUANTITY.fullmatch(str(quantity).strip())):
        raise ValueError("expected a quantity, such as 500m, 2 or 512Mi")
    number, unit = Decimal(found[1] + (found[3] or "")), found[2] or " "
    if unit.endswith("i"):
        return number * Decimal(1024) ** " KMGTPE".index(unit[0])
    return number * Decimal(1000) ** ("num kMGTPE".index(unit) - 3)


def _check_size(value: Any) -> str:
    text = str(value)
    if _SIZE.fullmatch(text):
        if amount(text) < 1:
            raise ValueError("a size must be more than zero")
        return text
    if near_miss := re.fullmatch(rf"({_NUMBER}) ?([kmgt])i?b?", text, re.IGNORECASE):
        meant = f"{near_miss[1]}{near_miss[2].upper()}i"
        raise ValueError(f"{text} is not a Kubernetes size; did you mean {meant}?")
    raise ValueError("expected a size with a unit, such as 512Mi or 10Gi")


def _without_zone(address: str) -> str:
    """Refuses `fe80::1%eth0`, which Python takes for an address and Kubernetes does not."""
    if "%" in address:
        raise ValueError
    return address


def _check_address(value: str) -> str:
    try:
        return str(ipaddress.ip_address(_without_zone(value)))
    except ValueError:
        raise ValueError("expected an IP address, such as 192.0.2.10") from None


def check_network(value: str) -> str:
    """Returns the network in its canonical form, or raises `ValueError`."""
    try:
        return str(ipaddress.ip_network(_without_zone(value)))
    except ValueError:
        raise ValueError("expected a network with no host bits, such as 192.0.2.0/24") from None


def _check_store_key(key: str) -> str:
    """Refuses what `openssl rand` prints: it would be a valid name, but is surely a value."""
    # A name seldom has both a digit and one of + and =.
    is_base64 = len(key) % 4 == 0 and re.fullmatch(r"(?=.*\d)(?=.*[+=])[+/A-Za-z0-9]{22,}=*", key)
    if is_base64 or re.fullmatch(r"[0-9a-f]{32,}", key):
        raise ValueError(PLAIN_TEXT)
    return key


def _check_url(url: str) -> str:
    with suppress(ValueError):
        if (parts := urlsplit(url)).hostname and parts.port != 0:
            return url
    raise ValueError("expected a host, and at most a port from 1 to 65535")


def _check_gateway(url: str) -> str:
    base = url.rstrip("/")
    if base.endswith("/v1"):
        raise ValueError("leave out /v1: Claude Code adds it")
    return base


def check_annotation_size(annotations: dict[str, str]) -> dict[str, str]:
    """Returns the annotations, or raises `ValueError` if they exceed the API server's limit."""
    size = sum(len(f"{key}{value}".encode(errors="replace")) for key, value in annotations.items())
    if size > _MAX_ANNOTATION_BYTES:
        raise ValueError("annotations may hold 256 KiB in all")
    return annotations


def _as_text(value: Any) -> Any:
    """Turns YAML's `3` or `true` into the string that Kubernetes wants."""
    return str(value).lower() if isinstance(value, bool | int) else value


Size = Annotated[
    str,
    BeforeValidator(_check_size),
    WithJsonSchema({"type": "string", "pattern": f"^{_SIZE.pattern}$"}),
]
Cpu = Annotated[
    str, TextPattern(rf"[0-9]{{1,9}}m|{_NUMBER}", "cores, such as 2 or 250m", numbers=True)
]
Address = Annotated[str, AfterValidator(_check_address)]
Network = Annotated[str, AfterValidator(check_network)]
Port = Annotated[int, Field(ge=1, le=65535)]
Text = Annotated[
    str, BeforeValidator(_as_text), WithJsonSchema({"type": ["string", "integer", "boolean"]})
]
Label = Annotated[str, LABEL]
KubernetesName = Annotated[str, KUBERNETES_NAME]
Hostname = Annotated[
    str,
    TextPattern(
        _DNS_NAME, "a lower-case host name with no scheme, port, path or wildcard", longest=253
    ),
]
Url = Annotated[
    str,
    TextPattern(
        r"https?://[-A-Za-z0-9.\[\]:]+(?:/[-A-Za-z0-9._~/]*)?",
        "an http:// or https:// URL with no login or query",
    ),
    AfterValidator(_check_url),
]
GatewayUrl = Annotated[Url, AfterValidator(_check_gateway)]
Image = Annotated[
    str,
    TextPattern(
        rf"(?:{_IMAGE_PART}(?::[0-9]+)?/)?(?:{_IMAGE_PART}/)*{_IMAGE_PART}"
        r"(?::[A-Za-z0-9_][-A-Za-z0-9._]*)?(?:@sha256:[0-9a-f]{64})?",
        "an image reference, such as ghcr.io/owner/name:tag or name@sha256:...",
    ),
]
EnvName = Annotated[
    str, TextPattern(r"[A-Za-z_][A-Za-z0-9_]*", "a variable name, such as API_KEY", longest=253)
]
DataKey = Annotated[str, DATA_KEY]
StoreKey = Annotated[
    str,
    TextPattern(
        r"[-._/:@!+=A-Za-z0-9]{1,2048}", "the name of a key in the secret store, not its value"
    ),
    AfterValidator(_check_store_key),
]
LabelKey = Annotated[str, LABEL_KEY]
LabelValue = Annotated[Text, AfterValidator(LABEL_VALUE.check)]
Labels = dict[LabelKey, LabelValue]
Annotations = Annotated[
    dict[Annotated[str, ANNOTATION_KEY], Text], AfterValidator(check_annotation_size)
]
Duration = Annotated[str, TextPattern(r"(?:[0-9]+[hms])+", "a duration, such as 5m or 1h30m")]
