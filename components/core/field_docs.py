"""Reads the docstrings of a model's fields into its JSON Schema.

Pydantic's `use_attribute_docstrings` would parse every model's source at import, in every run.
"""

import ast
import inspect
import textwrap
from contextlib import suppress
from itertools import pairwise
from typing import Any

from pydantic import BaseModel


def describe_fields(schema: dict[str, Any], model: type[BaseModel]) -> None:
    """Gives each property in the model's schema the docstring of its field as `description`."""
    docstrings: dict[str, str] = {}
    for base in reversed(model.__mro__[: model.__mro__.index(BaseModel)]):
        with suppress(OSError, TypeError):  # A class that was typed in has no source.
            docstrings |= _docstrings_in(textwrap.dedent(inspect.getsource(base)))
    for name, field in model.model_fields.items():
        if name in docstrings:
            properties = schema["properties"]
            (properties.get(field.alias) or properties[name])["description"] = docstrings[name]


def _docstrings_in(class_source: str) -> dict[str, str]:
    found = {}
    for pair in pairwise(ast.iter_child_nodes(ast.parse(class_source).body[0])):
        match pair:
            case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                found[name] = inspect.cleandoc(text)
    return found
