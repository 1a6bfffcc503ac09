"""A value from Pulumi's own secrets, held so that nothing can print it by accident."""

import re
from collections.abc import Mapping
from typing import Annotated, Any

import pulumi
import pydantic
from pydantic_core import core_schema

from .credentials import PLAIN_TEXT
from .manifests import checksum
from .outputs import TextInput, derive
from .problems import InvalidSetting, SettingsError

_STILL_ENCRYPTED = "a `secure` value was not decrypted: get the settings from read_settings()"


class SecretValue:
    """One secret value: a `secure` value of a stack file, or an Output of the program's."""

    # It is no dataclass, because pydantic would take one apart when it dumps the settings.
    def __init__(self, text: TextInput | None, ciphertext: str | None = None) -> None:
        self.text = text
        """The value, or None where only the ciphertext can be read, as in the offline commands."""
        self.ciphertext = ciphertext

    def __repr__(self) -> str:
        return "[secret]"

    @classmethod
    def of(cls, given: Any) -> "SecretValue":
        """Wraps an Output or a `{secure: ...}` mapping. Plain text raises `ValueError`."""
        if isinstance(given, SecretValue):
            return given
        if isinstance(given, pulumi.Output):
            return cls(given)
        if ciphertext := ciphertext_of(given):
            return cls(None, ciphertext)
        raise ValueError(PLAIN_TEXT)

    def output(self) -> pulumi.Output[str]:
        """Returns the value, marked so that Pulumi encrypts it in the state and masks it."""
        if self.text is None and not pulumi.runtime.is_dry_run():
            raise SettingsError([InvalidSetting((), _STILL_ENCRYPTED)])
        # With the ciphertext in the value's place, an offline review sees that it has changed.
        return pulumi.Output.secret(self.revision if self.text is None else self.text)

    @property
    def revision(self) -> TextInput:
        """Text that changes when the value does.

        A checksum of a weak password would give the password away, so this is the ciphertext's.
        An Output has no ciphertext, and its checksum is a secret itself.
        """
        return checksum(self.ciphertext) if self.ciphertext else derive(checksum, self.output())

    def is_same(self, other: "SecretValue") -> bool:
        """Returns whether the two are known to be one value."""
        if isinstance(self.text, str) and isinstance(other.text, str):
            return self.text == other.text
        return self.text is other.text and self.ciphertext == other.ciphertext

    def matching(self, pattern: str, expected: str) -> "SecretValue":
        """Returns this value, held to a pattern as soon as it can be read."""

        def check(text: str) -> str:
            if not re.fullmatch(pattern, text):
                raise SettingsError([InvalidSetting((), f"a secret value must be {expected}")])
            return text

        if isinstance(self.text, pulumi.Output):
            return SecretValue(self.text.apply(check))
        if self.text is not None and not re.fullmatch(pattern, self.text):
            raise ValueError(f"the secret value must be {expected}")
        return self


def ciphertext_of(written: Any) -> str | None:
    """Returns the ciphertext if this is how a stack file writes an encrypted value."""
    is_secure = isinstance(written, Mapping) and written.keys() == {"secure"}
    return str(written["secure"]) if is_secure and isinstance(written["secure"], str) else None


def _schema(*_: Any) -> core_schema.CoreSchema:
    masked = core_schema.plain_serializer_function_ser_schema(
        lambda value, info: repr(value) if info.mode == "json" else value, info_arg=True
    )
    return core_schema.no_info_plain_validator_function(SecretValue.of, serialization=masked)


SecretInput = Annotated[
    SecretValue | pulumi.Output[str],
    pydantic.GetPydanticSchema(_schema),
    pydantic.WithJsonSchema(
        {
            "type": "object",
            "format": "secure",
            "properties": {"secure": {"type": "string"}},
            "required": ["secure"],
            "additionalProperties": False,
        }
    ),
]
"""Marks a setting that takes a secret value itself. Once validated, it is a `SecretValue`."""
