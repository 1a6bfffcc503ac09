"""Reads the docstrings of a model's fields.

Pydantic's `use_attribute_docstrings` parses the source, which doubles the time to import the
models. A test holds these patterns to the same result.
"""

import inspect
import re

_DOCUMENTED_FIELD = re.compile(
    r'''
    ^\ {4}(\w+):\ .*\n
    (?: \ {4}[\ )\]].*\n )*  # The rest of a declaration that takes several lines.
    \ {4}"""((?s:.*?))"""
    ''',
    re.MULTILINE | re.VERBOSE,
)


def field_docstrings(model: type) -> dict[str, str]:
    """Returns the docstrings in the body of a top-level class, by the names of their fields."""
    try:
        source = inspect.getsource(inspect.getmodule(model) or model)
    except (OSError, TypeError):  # Code that was typed in has no source.
        return {}
    body = re.split(r"\n\S", source.partition(f"\nclass {model.__name__}(")[2], maxsplit=1)[0]
    return {name: inspect.cleandoc(text) for name, text in _DOCUMENTED_FIELD.findall(body)}
