"""Reads and builds the URNs by which Pulumi identifies resources."""

from typing import NamedTuple

STACK_TYPE = "pulumi:pulumi:Stack"
"""The type of the root resource, which is the parent of every resource that names no other."""

_PREFIX = "urn:pulumi:"


class Urn(NamedTuple):
    """The parts of `urn:pulumi:STACK::PROJECT::PARENT_TYPE$TYPE::NAME`."""

    stack: str
    project: str
    types: tuple[str, ...]
    """The types of the resource's parents, outermost first, and then its own type."""
    name: str

    @classmethod
    def parse(cls, text: str | None) -> "Urn":
        """Splits a URN. Any part that the text lacks is empty."""
        parts = (text or "").removeprefix(_PREFIX).split("::", 3)
        stack, project, types, name = parts + [""] * (4 - len(parts))
        return cls(stack, project, tuple(types.split("$")), name)

    @classmethod
    def under(cls, parent: str, stack: str, project: str, type_: str, name: str) -> "Urn":
        """Returns the URN that the engine gives a child of `parent`, which may be empty."""
        outer = (it for it in cls.parse(parent).types if it and it != STACK_TYPE)
        return cls(stack, project, (*outer, type_), name)

    @property
    def type(self) -> str:
        return self.types[-1]

    def inherited_alias(self, parent: "Urn", parent_alias: "Urn") -> "Urn":
        """Returns the URN that this resource had while its parent was known by an alias."""
        name = self.name
        if name.startswith(parent.name):
            name = parent_alias.name + name.removeprefix(parent.name)
        return parent_alias._replace(types=(*parent_alias.types, self.type), name=name)

    def __str__(self) -> str:
        return f"{_PREFIX}{self.stack}::{self.project}::{'$'.join(self.types)}::{self.name}"


def provider_urn(reference: str) -> str:
    """Returns the URN in a reference to a provider, which Pulumi writes as `URN::ID`."""
    return reference.rpartition("::")[0]
