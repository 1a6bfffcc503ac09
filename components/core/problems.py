"""Errors in settings. Each names its path and its cause, and they are reported together."""

import difflib
import typing
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import pulumi
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails, InitErrorDetails

KeyPath = tuple[str | int, ...]

EMPTY_SECTION = "is empty: fill it in, write {} for the defaults, or remove the key"
QUOTE_IT = "expected text: put it in quotes"


class InvalidSetting(NamedTuple):
    """One thing that is wrong with the settings: the keys that lead to it, and why it is wrong."""

    path: KeyPath
    cause: str

    def __str__(self) -> str:
        text = f"{dotted(self.path) or 'settings'}: {self.cause}"
        return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def dotted(path: KeyPath) -> str:
    """Returns a path as text, such as `paperclip.tolerations[0].key`."""
    steps = (f"[{key}]" if isinstance(key, int) else f".{key}" for key in path)
    return "".join(steps).removeprefix(".")


class SettingsError(pulumi.RunError):
    """Raised when settings are invalid. `problems` lists each `path` with its `cause`.

    It is a `RunError`, because Pulumi prints those without a traceback.
    """

    def __init__(self, problems: Iterable[InvalidSetting]) -> None:
        self.problems = list(problems)
        super().__init__("\n  ".join(["invalid settings:", *map(str, self.problems)]))


def raise_if_any(problems: Iterable[InvalidSetting]) -> None:
    """Raises one `SettingsError` with all the problems, if there are any."""
    if found := list(problems):
        raise SettingsError(found)


def refuse(problems: Iterable[InvalidSetting]) -> None:
    """Fails a pydantic validator with all these problems, if there are any.

    Each path is relative to the value that is being validated.
    """
    details = [
        InitErrorDetails(type="value_error", loc=path, input=None, ctx={"error": cause})
        for path, cause in problems
    ]
    if details:
        raise ValidationError.from_exception_data("settings", details)


def suggest(word: str, choices: Iterable[str], *, listing: str) -> str:
    """Returns a hint that names the choice nearest to the word or, if none is near, lists them
    all."""
    by_folded = {choice.lower(): choice for choice in choices}
    nearest = difflib.get_close_matches(word.lower(), by_folded, n=1)
    if nearest:
        return f"did you mean {by_folded[nearest[0]]}?"
    return f"{listing}: {', '.join(by_folded.values()) or 'none'}"


def problems_of(
    error: ValidationError, model: type[BaseModel], *top: str
) -> Iterator[InvalidSetting]:
    """Yields pydantic's errors in plain words, at their paths in a stack file below `top`."""
    for detail in error.errors():
        if detail["type"] == "too_short" and detail["input"]:
            continue  # Only an echo of its items' own errors.
        path = [key for key in detail["loc"] if key != "[key]"]
        yield InvalidSetting((*top, *path), _cause(detail, model))


def _cause(detail: ErrorDetails, model: type[BaseModel]) -> str:
    path = detail["loc"]
    match detail["type"]:
        case "extra_forbidden":
            return f"unknown key; {_nearest_key(str(path[-1]), model_at(model, path[:-1]))}"
        case "model_type" if detail["input"] is None:
            return EMPTY_SECTION
        case "dict_type" | "tuple_type" | "string_type" if detail["input"] is None:
            return "is empty: fill it in, or remove the key"
        case "string_type" if isinstance(detail["input"], int | float):
            return QUOTE_IT
        case "model_type":
            return f"expected a mapping; valid keys: {', '.join(_keys(model_at(model, path)))}"
        case "missing":
            return "required, but not set"
        case "too_short":
            return "needs at least one item"
        case "dict_type":
            return "expected a mapping"
        case "tuple_type":
            return "expected a list"
        case _:
            return detail["msg"].removeprefix("Value error, ").replace("Input should", "should")


def _nearest_key(key: str, model: type[BaseModel]) -> str:
    if key.partition(".")[0] in _keys(model):
        return "nest the keys in place of the dots, as `pulumi config set --path` does"
    one_level_down = [
        f"{field.alias}.{key}"
        for field in model.model_fields.values()
        if key in _keys(nested_model(field.annotation))
    ]
    if one_level_down:
        return f"did you mean {' or '.join(one_level_down)}?"
    return suggest(key, _keys(model), listing="valid keys")


def _keys(model: type[BaseModel] | None) -> list[str]:
    return [str(field.alias) for field in model.model_fields.values()] if model else []


def model_at(model: type[BaseModel], path: KeyPath) -> type[BaseModel]:
    """Returns the model at this path. List indices and mapping keys name no field, and are
    skipped."""
    keys = iter(path)
    for key in keys:
        if field := next((f for f in model.model_fields.values() if f.alias == key), None):
            model = nested_model(field.annotation) or model
            if typing.get_origin(field.annotation) is dict:
                next(keys, None)
    return model


def nested_model(annotation: Any) -> type[BaseModel] | None:
    """Returns the model in `Model`, `Model | None`, `tuple[Model, ...]` or `dict[str, Model]`."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(nested_model, typing.get_args(annotation))), None)
