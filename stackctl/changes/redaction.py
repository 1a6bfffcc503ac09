"""Hides secret values before two manifests are compared, so that no difference can show one."""

import re
from functools import lru_cache
from typing import Any

from agent_stack.policies.kube import UNKNOWN, Manifest, credentials

from ..manifests.writing import REDACTED
from .compared_text import ComparedText

_PULUMI_SECRET_MARK = "4dabf18193072939515e22adb298388d"
_SECRET_FIELDS = ("data", "stringData", "binaryData")
# People choose the keys of these mappings, so any hint in a key counts.
_FREE_FORM_MAPPINGS = ("data", "annotations", "env", "headers", "customRequestHeaders")
# Fields and annotations in which random text is expected, and is what a reviewer wants to see.
_IDENTIFIER_KEY = re.compile(
    r"checksum|digest|hash|sha(?![a-z])|revision|commit|version|fingerprint|public"
    r"|(?:name|kind|tag|ref|id|handle|bundle|cert|certificate|crt|^ca)s?$",
    re.IGNORECASE,
)
_PUBLIC_MAPPINGS = ("labels", "matchLabels", "selector", "nodeSelector", "encryptedData")
# Text that only looks random: a digest, a git commit, part of a host name, or joined words.
_IDENTIFIER = re.compile(
    r"\b(?:sha\d+[-:=]\w+|[0-9a-f]{40}|[-a-z0-9]{1,63}(?=(?:\.[-a-z0-9]+){2})"
    r"|[a-z]*(?:[A-Z0-9]{0,4}[A-Z][a-z]{2,})+\d*|[a-z]+\d[a-z]*)\b"
)


class Hidden(ComparedText):
    """A secret value. It prints as `(redacted)`, and still compares as the value that it hides."""


def hidden(value: Any) -> Any:
    """Returns the value as a `Hidden`, unless it is absent or not known yet."""
    return value if value is None or value is UNKNOWN else Hidden(REDACTED, value)


def redacted(manifest: Manifest) -> Manifest:
    """Returns a copy that hides a Secret's values, and whatever looks like a credential."""
    copy: Manifest = _redact(manifest, "", "")
    return copy


def _redact(value: Any, key: str, parent_key: str) -> Any:
    if isinstance(value, dict):
        return hidden(value) if _PULUMI_SECRET_MARK in value else _redact_mapping(value, key)
    if isinstance(value, list):
        words = [item for item in value if not isinstance(item, dict | list)]
        # In arguments, a flag and its value are separate items.
        if words and credentials.holds_credential(" ".join(map(str, words))):
            return hidden(value)
        return [_redact(item, key, parent_key) for item in value]
    if isinstance(value, bool | ComparedText):
        return value
    return hidden(value) if _looks_secret(str(value), key, parent_key) else value


def _redact_mapping(mapping: Manifest, own_key: str) -> Manifest:
    copy = {key: _redact(item, key, own_key) for key, item in mapping.items()}
    if "name" in mapping and "value" in mapping:
        copy["value"] = _redact(mapping["value"], str(mapping["name"]), "env")
    if "secretKey" in mapping and "remoteRef" in mapping:  # External Secrets' word for a key's name
        copy["secretKey"] = mapping["secretKey"]
    for key in mapping.keys() & _SECRET_FIELDS:
        # A `template` that has `data` describes a Secret, which a controller makes.
        if mapping.get("kind") == "Secret" or own_key == "template" or key != "data":
            copy[key] = _keys_only(mapping[key])
    return copy


def _keys_only(data: Any) -> Any:
    if isinstance(data, dict) and _PULUMI_SECRET_MARK not in data:
        return {key: hidden(item) for key, item in data.items()}
    return hidden(data)


@lru_cache(maxsize=4096)  # Most values are on both sides, and in many objects.
def _looks_secret(text: str, key: str, parent_key: str) -> bool:
    is_free_form = parent_key in _FREE_FORM_MAPPINGS
    is_name = (parent_key, key) == ("env", "name") or (key == "image" and not is_free_form)
    if is_name or text in ("true", "false"):
        return False
    if (credentials.VARIABLE_NAME if is_free_form else credentials.FIELD_NAME).search(
        key
    ) or credentials.holds_credential(text):
        return True
    if not credentials.RANDOM_TEXT.search(text):
        return False
    if is_free_form and parent_key != "annotations":
        return True
    is_expected = parent_key in _PUBLIC_MAPPINGS or _IDENTIFIER_KEY.search(key)
    return not is_expected and bool(credentials.RANDOM_TEXT.search(_IDENTIFIER.sub("", text)))
