"""Writes objects as YAML that Kubernetes reads back unchanged, except for the values of Secrets."""

import re
from collections.abc import Iterable
from typing import Any

import yaml

from agent_stack.policies.kube import Manifest, Unknown

from . import scalars

# Not base64, on purpose: the API server refuses it, so a render cannot overwrite a real Secret.
REDACTED = "(redacted)"

_SECRET_FIELDS = ("data", "stringData")
_COPY_OF_SECRET = re.compile(r'"(?:data|stringData)"\s*:')


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True  # Every unknown value is one object, which would be written as an alias.


def _represent_text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    text = text.encode(errors="replace").decode()  # JSON can hold half a surrogate pair.
    style = "|" if "\n" in text else None if scalars.resolve(text) is text else '"'
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _represent_text)
_Dumper.add_representer(Unknown, lambda dumper, _: _represent_text(dumper, "(unknown)"))


def to_yaml(objects: Iterable[Manifest]) -> str:
    return "".join(_document(without_secret_values(obj)) for obj in objects)


def _document(obj: Manifest) -> str:
    def dump(allow_unicode: bool) -> str:
        return "---\n" + yaml.dump(
            obj, Dumper=_Dumper, sort_keys=False, width=2**30, allow_unicode=allow_unicode
        )

    readable = dump(allow_unicode=True)
    # libyaml lets direction marks through, and they can reorder what a terminal shows.
    return readable if readable.replace("\n", "").isprintable() else dump(allow_unicode=False)


def without_secret_values(value: Any) -> Any:
    """Returns a deep copy in which each Secret, even a nested one, keeps only its keys."""
    if isinstance(value, list):
        return [without_secret_values(item) for item in value]
    if not isinstance(value, dict):
        return value
    copy = {key: without_secret_values(item) for key, item in value.items()}
    if copy.get("kind") == "Secret":
        _redact(copy)
    return copy


def _redact(secret: Manifest) -> None:
    fields = [secret.pop(name) for name in _SECRET_FIELDS if name in secret]
    if fields:
        keys = (key for field in fields if isinstance(field, dict) for key in field)
        secret["data"] = dict.fromkeys(keys, REDACTED)
    metadata = secret.get("metadata")
    annotations = metadata.get("annotations") if isinstance(metadata, dict) else None
    if isinstance(annotations, dict):
        # kubectl and kapp keep the whole applied object in an annotation.
        for key, text in annotations.items():
            if _COPY_OF_SECRET.search(str(text)):
                annotations[key] = REDACTED
