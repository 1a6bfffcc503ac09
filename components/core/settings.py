"""The base of every settings model."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, ClassVar, Self, TypeVar, get_args, get_origin

import pydantic
from pulumi import Output
from pydantic.alias_generators import to_camel
from pydantic_core import core_schema

from . import problems
from .field_docs import field_docstrings
from .outputs import MUST_BE_PLAIN, check_when_known, leaves_of, outputs_in, stringified_outputs
from .problems import InvalidSetting, KeyPath, SettingsError

T = TypeVar("T")

FROM_A_FILE = "from a file"
"""The validation context of a stack file, where None means a key with nothing after it."""


def _schema_that_passes_outputs(union: Any, handler: Any) -> core_schema.CoreSchema:
    return core_schema.no_info_wrap_validator_function(
        lambda value, validate: value if isinstance(value, Output) else validate(value),
        handler.generate_schema(get_args(union)[0]),
        serialization=core_schema.simple_ser_schema("any"),
    )


OrOutput = Annotated[T | Output[str], pydantic.GetPydanticSchema(_schema_that_passes_outputs)]
"""Marks a text setting that also takes an Output. Its JSON Schema is that of the plain type.

The model's validators must skip the Output. `with_checked_outputs` runs them again on its value.
"""


def text_or(mapping: Any) -> Any:
    """Returns the annotation for `text | mapping`, whose errors are those of the form written.

    A plain union would report every mistake twice, once for each form.
    """

    def schema(union: Any, handler: Any) -> core_schema.CoreSchema:
        def validate(value: Any, as_text: Any, info: Any) -> Any:
            if isinstance(value, Mapping | pydantic.BaseModel):
                options = {"context": info.context, "by_name": info.context != FROM_A_FILE}
                return pydantic.TypeAdapter(mapping).validate_python(value, **options)
            return as_text(value)

        text = handler.generate_schema(get_args(union)[0])
        return core_schema.with_info_wrap_validator_function(
            validate,
            text,
            json_schema_input_schema=core_schema.union_schema(
                [text, handler.generate_schema(mapping)]
            ),
            serialization=core_schema.simple_ser_schema("any"),
        )

    return pydantic.GetPydanticSchema(schema)


class Settings(pydantic.BaseModel):
    """A frozen model that refuses unknown keys: camelCase in a stack file, snake_case in Python."""

    model_config = pydantic.ConfigDict(
        frozen=True,
        extra="forbid",
        alias_generator=to_camel,
        validate_by_name=True,
        # A rejected value may be a secret that was pasted in the wrong place.
        hide_input_in_errors=True,
        defer_build=True,
    )

    extends_default: ClassVar[bool] = False
    """Whether a partial value is merged over the field's default, so that raising a memory limit
    keeps the default requests."""

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        docstrings = field_docstrings(cls)
        for name, field in cls.model_fields.items():
            field.description = docstrings.get(name, field.description)

    @pydantic.field_validator("*", mode="before")
    @classmethod
    def _prepare(cls, value: Any, info: pydantic.ValidationInfo) -> Any:
        """Refuses common mistakes in a field's value, and applies `extends_default`."""
        field = cls.model_fields[str(info.field_name)]
        problems.refuse(_misplaced_outputs(value, field.annotation))
        if isinstance(value, bool) and field.annotation is int:
            raise ValueError("expected a number")
        # `traefik:` alone reads as "use Traefik", and would do the opposite.
        is_optional_section = field.default is None and problems.nested_model(field.annotation)
        if value is None and is_optional_section and info.context == FROM_A_FILE:
            raise ValueError(problems.EMPTY_SECTION)
        is_partial = isinstance(field.default, Settings) and field.default.extends_default
        return _overlay(field.default, value) if is_partial else value

    def with_checked_outputs(self, *path: str) -> Self:
        """Returns these settings with each Output validated, once known, as a plain value is.

        Every component calls this on the settings that it is given. Messages start with `path`.
        """
        outputs = outputs_in(self)

        def validate(settings: Self) -> Self:
            try:
                valid = self.model_validate(settings.as_given())
            except pydantic.ValidationError as error:
                raise SettingsError(problems.problems_of(error, type(self), *path)) from None
            # None would be valid for an optional setting, but resources were declared for a value.
            cause = "is an Output whose value is None; to leave the setting out, pass no Output"
            empty = (place for place, leaf in leaves_of(valid) if leaf is None and place in outputs)
            problems.raise_if_any(InvalidSetting((*path, *place), cause) for place in empty)
            return valid

        return check_when_known(self, validate)

    def as_given(self) -> dict[str, Any]:
        """Returns the settings that were set, as they would be written in a stack file."""
        return self.model_dump(by_alias=True, exclude_unset=True, warnings=False)

    def require_one_of(self, *names: str) -> None:
        """Raises `ValueError` unless exactly one of these fields is set."""
        if sum(bool(getattr(self, name)) for name in names) != 1:
            raise ValueError(f"set exactly one of {', '.join(map(to_camel, names))}")


def _misplaced_outputs(value: Any, annotation: Any) -> Iterator[InvalidSetting]:
    """Yields each Output in a field that takes none there. A nested model checks its own."""
    is_collection = get_origin(annotation) in (dict, Mapping, tuple)
    items: dict[KeyPath, Any] = {(): value}
    if is_collection and isinstance(value, Mapping | list | tuple):
        pairs = list(value.items() if isinstance(value, Mapping) else enumerate(value))
        if any(isinstance(key, Output) for key, _ in pairs):
            yield InvalidSetting((), f"each key {MUST_BE_PLAIN}")
            return
        items, is_collection = {(key,): item for key, item in pairs}, False
    for path, item in items.items():
        if isinstance(item, str):
            yield from stringified_outputs(item, path)
        elif isinstance(item, Output) and (is_collection or not _mentions_output(annotation)):
            yield InvalidSetting(path, MUST_BE_PLAIN)


def _mentions_output(annotation: Any) -> bool:
    return get_origin(annotation) is Output or any(map(_mentions_output, get_args(annotation)))


def _overlay(default: Any, given: Any) -> Any:
    """Merges mappings by key.

    A patch's `merge` would drop a null, so the default would return when the result is validated
    again. Here nulls and wrong types are left for the model.
    """
    default, given = (it.as_given() if isinstance(it, Settings) else it for it in (default, given))
    if not (isinstance(default, Mapping) and isinstance(given, Mapping)):
        return given
    return {**default, **{key: _overlay(default.get(key), value) for key, value in given.items()}}
