"""Lets code that is written for plain values take `pulumi.Output`s too.

Settings and manifests stay ordinary Python data, with an Output only at the leaves that need one.
`derive` computes such a leaf, and `check_when_known` validates one. Neither makes an Output when
it is given none, so a program with plain settings stays synchronous.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, partial
from typing import Any, TypeAlias, TypeVar, cast

from pulumi import Output
from pydantic import BaseModel
from pydantic.alias_generators import to_camel

from .problems import InvalidSetting, KeyPath, raise_if_any

T = TypeVar("T")

TextInput: TypeAlias = str | Output[str]
TextResult: TypeAlias = str | Any
"""A `str` if the settings that it follows from are plain, and otherwise an `Output[str]`. `Any`
stands for the Output, so that code with plain settings needs no cast to use it as a `str`."""

MUST_BE_PLAIN = (
    "must be a plain value, not an Output, because it is needed to decide which resources exist "
    "and how they are named and laid out. Only a single host, image, variable's value, "
    "bucket, name of a secret or LiteLLM URL can be an Output"
)
# What `str(output)` and an f-string give in place of the value.
_STRINGIFIED = "Calling __str__ on an Output"
_key_of = cache(to_camel)


def derive(function: Callable[..., T], *arguments: Any) -> T | Output[T]:
    """Returns `function(*arguments)`, as an Output if there is one anywhere in the arguments.

    The function sees plain values only. Its result is unknown or secret if any of those Outputs
    is, and depends on their resources, so pass no more than the function reads.
    """
    outputs = outputs_in(arguments)
    if not outputs:
        return function(*arguments)

    def call(values: list[Any]) -> T:
        return function(*replaced(arguments, dict(zip(outputs, values, strict=True))))

    return Output.all(*outputs.values()).apply(call)


def concat(*parts: TextInput) -> TextInput:
    """Joins text, in place of an f-string. The result is an Output only if a part is one."""
    return derive("".join, parts)


def check_when_known(value: T, check: Callable[[T], T]) -> T:
    """Returns the value with each Output in it replaced by one that has passed `check`.

    `check` runs whenever one of them becomes known, on the value with all that are known by then
    filled in. It raises an error, or returns the value, which it may normalise. No Output waits
    for another, so each keeps its own dependencies and secrecy, and an unknown one hides no other.
    A whole number is taken as an `int`, because the engine sends every number as a float.
    """
    known: dict[KeyPath, Any] = {}

    def arrive(path: KeyPath, result: Any) -> Any:
        known[path] = int(result) if isinstance(result, float) and result.is_integer() else result
        found: Any = check(replaced(value, known))
        for key in path:
            found = (entries_of(found) or {})[key]
        return found

    checked = {path: it.apply(partial(arrive, path)) for path, it in outputs_in(value).items()}
    return replaced(value, checked) if checked else value


def without_problems(value: T, problems_in: Callable[[T], Iterable[InvalidSetting]]) -> T:
    """Returns the value. Raises its problems now, and again as each Output in it becomes known."""

    def check(known: T) -> T:
        raise_if_any(problems_in(known))
        return known

    return check_when_known(check(value), check)


def if_plain(text: TextInput | None) -> str:
    """Returns the text, or "" for an Output, so that a check can skip what it cannot read yet."""
    return text if isinstance(text, str) else ""


def outputs_in(value: Any) -> dict[KeyPath, Output[Any]]:
    """Returns the Outputs in nested settings, mappings and lists, by their paths."""
    return {path: leaf for path, leaf in leaves_of(value) if isinstance(leaf, Output)}


def stringified_outputs(value: Any, path: KeyPath = ()) -> Iterator[InvalidSetting]:
    """Finds text that was made from an Output by `str()` or an f-string."""
    for place, leaf in leaves_of(value, path):
        if isinstance(leaf, str) and _STRINGIFIED in leaf:
            cause = "was made by turning an Output into text: use Output.concat or Output.format"
            yield InvalidSetting(place, cause)


def replaced(value: T, leaves: Mapping[KeyPath, Any], path: KeyPath = ()) -> T:
    """Returns a deep copy with other values at these paths. `deepcopy` fails on an Output."""
    if (entries := entries_of(value)) is None:
        return cast(T, leaves.get(path, value))
    copy = {key: replaced(inner, leaves, (*path, key)) for key, inner in entries.items()}
    if isinstance(value, BaseModel):
        return value.model_copy(update={it: copy[_key_of(it)] for it in value.model_fields_set})
    return cast(T, copy if isinstance(value, Mapping) else cast(Any, type(value))(copy.values()))


def leaves_of(value: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    """Yields each single value in nested settings, mappings and lists, with its path."""
    if (entries := entries_of(value)) is None:
        yield path, value
    else:
        for key, inner in entries.items():
            yield from leaves_of(inner, (*path, key))


def entries_of(value: Any) -> Mapping[Any, Any] | None:
    """Returns what a model, a mapping or a list holds, by key, and None for a single value."""
    if isinstance(value, BaseModel):
        return {_key_of(name): inner for name, inner in value if name in value.model_fields_set}
    if isinstance(value, list) or type(value) is tuple:  # A NamedTuple is a single value.
        return dict(enumerate(value))
    return value if isinstance(value, Mapping) else None
