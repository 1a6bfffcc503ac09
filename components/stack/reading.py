"""Turns Pulumi's configuration into settings, and reports every error in it at once."""

import difflib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pulumi
from pydantic import ValidationError

from ..core.credentials import pasted_secrets
from ..core.outputs import check_when_known
from ..core.problems import InvalidSetting, SettingsError, problems_of
from ..core.settings import FROM_A_FILE
from .consistency import inconsistencies
from .files import UNREADABLE, stack_files, written_settings
from .pulumi_config import all_config, is_secret
from .reservations import reserved_twice
from .secure_values import with_advice, with_secret_values
from .settings import StackSettings
from .spelling import misread

# The offline commands name the stack file here. The engine does not say which one it read.
_STACK_FILE = "stackctl:stackFile"


def read_settings() -> StackSettings:
    """Returns the current stack's settings from Pulumi's configuration, or raises
    `SettingsError`."""
    project = pulumi.get_project()
    raw: dict[str, Any] = {}
    problems: list[InvalidSetting] = []
    config = all_config()
    written = _as_written(config.get(_STACK_FILE))
    for full_key, text in config.items():
        prefix, _, key = full_key.partition(":")
        if full_key in ("kubernetes:context", "kubernetes:kubeconfig"):
            cause = "would be ignored: the cluster is cluster.context, in $KUBECONFIG"
            problems.append(InvalidSetting((full_key,), cause))
        elif prefix != project:
            if difflib.get_close_matches(prefix, [project], cutoff=0.8):
                problems.append(InvalidSetting((full_key,), f"did you mean {project}:{key}?"))
        elif is_secret(full_key):
            raw[key], found = with_secret_values(key, _decode(text), (written or {}).get(key))
            problems += found
        else:
            raw[key] = _decode(text)
    return parse_settings(raw, problems, written=written)


def parse_settings(
    raw: Mapping[str, Any],
    found: Iterable[InvalidSetting] = (),
    *,
    written: Mapping[str, Any] | None = None,
) -> StackSettings:
    """Returns validated settings, or raises one `SettingsError` with everything that is wrong.

    `raw` is a stack file's `config`, without the keys' prefix. `found` holds errors to report along
    with its own. `written` is `raw` with every scalar as it is spelt in the file, if that is known.
    """
    settings = _parse(raw, found, written)
    settings = check_when_known(settings, lambda known: _parse(known.as_given(), (), None))
    return settings.with_checked_outputs()


def _parse(
    raw: Mapping[str, Any], found: Iterable[InvalidSetting], written: Mapping[str, Any] | None
) -> StackSettings:
    problems = [*found, *pasted_secrets(raw)]
    others = list(inconsistencies(raw))
    try:
        settings = StackSettings.model_validate(raw, by_name=False, context=FROM_A_FILE)
    except ValidationError as error:
        problems += _outside(problems, misread(written, raw, None))
        others = [*problems_of(error, StackSettings), *others]
    else:
        parsed = settings.model_dump(mode="json", by_alias=True) if written else None
        problems += _outside(problems, misread(written, raw, parsed))
        others = others or list(reserved_twice(settings))
        if not problems and not others:
            return settings
    raise SettingsError(map(with_advice, [*problems, *_outside(problems, others)]))


def _outside(
    reported: list[InvalidSetting], others: Iterable[InvalidSetting]
) -> list[InvalidSetting]:
    """Returns the other problems, without those at or below a reported path, which may hold a
    secret."""
    paths = [problem.path for problem in reported]
    return [it for it in others if not any(it.path[: len(path)] == path for path in paths)]


def _as_written(file: str | None) -> dict[str, Any] | None:
    """Returns the stack file's settings with every scalar as it is spelt, if the file can be
    read."""
    folder = Path.cwd()
    try:
        path = Path(file) if file else stack_files(folder).get(pulumi.get_stack())
        return written_settings(path, folder) if path else None
    except UNREADABLE:
        return None  # Pulumi has read the settings, so only their spelling goes unchecked.


def _decode(text: str) -> Any:
    """Decodes a config value. Pulumi passes structures as JSON, and an empty key as empty text."""
    try:
        return json.loads(text)
    except ValueError:
        return text or None
