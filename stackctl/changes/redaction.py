"""Hides secret values before two manifests are compared, so that no difference can show one."""

import re
from typing import Any

from agent_stack.policies.kube.fields import UNKNOWN, Manifest

from ..manifests.writing import REDACTED
from .compared_text import ComparedText

_PULUMI_SECRET_MARK = "4dabf18193072939515e22adb298388d"
_WORDS = r"pass(?:word|wd|phrase)|secret|token|credential|(?:api|access|private|master)[-_.]?key"
_SHORT_WORDS = r"(?<![a-z])(?:keys?|pass|pwd?|auth|authorization|cookie|dsn|salt|webhook)(?![a-z])"

# Names that people choose, of variables, headers and a ConfigMap's keys, are judged broadly.
_CHOSEN_NAME = re.compile(rf"{_WORDS}|{_SHORT_WORDS}", re.IGNORECASE)
_SCHEMA_KEY = re.compile(rf"(?:{_WORDS}|secret_?key)s?$|^kubeconfig$", re.IGNORECASE)
_CREDENTIAL = re.compile(
    rf"""
      ://[^/\s:@]{{0,256}}:(?!\$\(\w+\)@|\{{\{{)\S{{1,512}}@
    | (?:{_WORDS}|{_SHORT_WORDS})[-\w]{{0,64}}\\?["']?
      [ \t]{{0,64}}[=:>]\s{{0,64}}(?!\$|"\$|\{{\{{)\S
    | (?<!\S)-[-\w]{{0,64}}(?:pass|secret|token|key)[-\w]{{0,64}}[ \t]+[^-\s$]
    | (?:password|requirepass|bearer|basic)[ \t]+[^\s$]*[\d"'=]
    | PRIVATE\ KEY
    | (?<![-\w])(?:sk-|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|AKIA|ASIA|eyJ)[-\w]{{12}}
    """,
    re.VERBOSE | re.IGNORECASE,
)
_RANDOM_LOOKING = re.compile(r"(?<![A-Za-z0-9])(?=[A-Za-z]{0,64}[0-9])[A-Za-z0-9]{20}")
_CHOSEN_KEYS_UNDER = ("data", "annotations", "env", "headers", "customRequestHeaders")
_SECRET_FIELDS = ("data", "stringData", "binaryData")


class Hidden(ComparedText):
    """Still tells whether it changed."""


def hidden(value: Any) -> Any:
    return value if value is None or value is UNKNOWN else Hidden(REDACTED, value)


def redacted(manifest: Manifest) -> Manifest:
    copy: Manifest = _redact(manifest, "", "")
    return copy


def _redact(value: Any, key: str, under: str) -> Any:
    if isinstance(value, dict):
        return hidden(value) if _PULUMI_SECRET_MARK in value else _redact_mapping(value, key)
    if isinstance(value, list):
        words = [item for item in value if not isinstance(item, dict | list)]
        # In arguments, a flag and its value are separate items.
        if words and _CREDENTIAL.search(" ".join(map(str, words))):
            return hidden(value)
        return [_redact(item, key, under) for item in value]
    if isinstance(value, bool | ComparedText):
        return value
    return hidden(value) if _looks_secret(str(value), key, under) else value


def _redact_mapping(mapping: Manifest, under: str) -> Manifest:
    copy = {key: _redact(item, key, under) for key, item in mapping.items()}
    if "name" in mapping and "value" in mapping:
        copy["value"] = _redact(mapping["value"], str(mapping["name"]), "env")
    if "secretKey" in mapping and "remoteRef" in mapping:  # External Secrets' word for a key's name
        copy["secretKey"] = mapping["secretKey"]
    for key in mapping.keys() & _SECRET_FIELDS:
        # A `template` with data is that of a Secret, which a controller makes.
        if mapping.get("kind") == "Secret" or under == "template" or key != "data":
            copy[key] = _keys_only(mapping[key])
    return copy


def _keys_only(data: Any) -> Any:
    if isinstance(data, dict) and _PULUMI_SECRET_MARK not in data:
        return {key: hidden(item) for key, item in data.items()}
    return hidden(data)


def _looks_secret(text: str, key: str, under: str) -> bool:
    is_chosen = under in _CHOSEN_KEYS_UNDER
    is_name = (under, key) == ("env", "name") or (key == "image" and not is_chosen)
    if is_name or text in ("true", "false"):
        return False
    if (_CHOSEN_NAME if is_chosen else _SCHEMA_KEY).search(key):
        return True
    if is_chosen and under != "annotations" and _RANDOM_LOOKING.search(text):
        return True
    return len(text) > 4 and bool(_CREDENTIAL.search(text))
