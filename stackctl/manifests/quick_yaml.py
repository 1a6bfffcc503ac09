"""The fast YAML reader, for documents on which it is sure to agree with the exact one.

ryaml is about ten times as fast, but it has no limits, gives no lines and reads a few scalars
otherwise than Kubernetes. Declining a document is always safe: it only costs time.
"""

import functools
import re
import sys
from importlib import import_module
from typing import Any

from . import scalars
from .limits import is_json_data


def _import_ryaml() -> Any:
    """Imports ryaml without PyYAML, whose import would take a tenth of a `check`.

    It relies on a private detail, which a test holds: ryaml wants PyYAML only as a base for its
    exception classes, and does without it.
    """
    if "yaml" in sys.modules:
        return import_module("ryaml")
    sys.modules["yaml"] = None  # type: ignore[assignment]  # Importing it now fails.
    try:
        return import_module("ryaml")
    finally:
        del sys.modules["yaml"]


ryaml = _import_ryaml()

DECLINED = Ellipsis  # No YAML value is one, and it stays the same object when it is pickled.

# Together these bound the parser's time, which is tokens times the depth of brackets.
_MAX_CHARACTERS = 256 * 1024
_MAX_BRACKETS = 256

# What the two readers may take differently. A match in a comment or a string is harmless.
_SUSPECT = re.compile(
    r"""
    [-:,\[{?\n\r\x85\u2028\u2029\ufeff] [ \t]*+       # After a sign or a line break, unlike prose,
    (?=( [-+.0-9yYnN&!<]                              # a first character
    (?<![^\s\ufeff\[{,:?].) (?<![^\s"'\[{,]:.)        # where a value can start, and the rest of
    (?: (?<=&)[\w-] | (?<=!)(?!=) | (?<=<)<\s*:       # an anchor, a tag or a merge key,
      | (?: (?<=[yYnN])                               # or of y or n,
          | (?!(?<=-)\s) (?!(?<=[1-9])[0-9]{0,15}\s)  # or, dashes and plain integers apart,
            (?<=[-+.0-9]) [-+.0-9_:a-fA-FoOxXiInN]*+  # of something like a number.
        ) (?=:?[\s,\]}]|:?\Z)
    )))
    """,
    re.VERBOSE,
)
# Whole-line comments and the bodies of block scalars, which are most of a hand-written file.
_PROSE = re.compile(
    r"""
    \n (\ *+) (?: \#.* (?:\n\ *+\#.*)*+
                | ( [\w./-]++ :\ [|>][-+]? ) (?= \n (\1\ ++) [^\n] )  # A block's header,
                  (?: \n+ \3 .* )++                                  # and its body.
              )
    """,
    re.VERBOSE,
)
# A quote that may open a string of several lines. Inside one, `_PROSE` could match real content.
_OPEN_QUOTE = re.compile(
    r"""
    ["'] (?<![^\s\ufeff\[{,:?].)
    (?: (?<=") (?! (?:[^"\\\n]|\\.)*+ " ) | (?<=') (?! (?:[^'\n]|'')*+ ' ) )
    """,
    re.VERBOSE,
)
_OTHER_LINE_BREAKS = "\r\x85\u2028\u2029"
_SHORT = 512


def read(text: str) -> Any:
    """Returns the value of the one document in `text`, or DECLINED."""
    if len(text) > _MAX_CHARACTERS:
        return DECLINED
    syntax = f"\n{text}" if len(text) < _SHORT else _without_prose(f"\n{text}")
    if (
        syntax.count("[") + syntax.count("{") > _MAX_BRACKETS
        or not all(map(_read_alike, _SUSPECT.findall(syntax)))
        or syntax.count("\nkind:") > 1
    ):
        return DECLINED
    try:
        value = ryaml.loads(text)
    except (ValueError, OverflowError):
        return DECLINED
    return value if is_json_data(value) else DECLINED


def _without_prose(text: str) -> str:
    """Returns the text without its comments and block scalars, if it is certain where they are."""
    if any(map(text.__contains__, _OTHER_LINE_BREAKS)):
        return text
    rest = _PROSE.sub(lambda match: f"\n{match[2] or ''}", text)
    return text if len(rest) == len(text) or _OPEN_QUOTE.search(rest) else rest


@functools.lru_cache(maxsize=4096)
def _read_alike(word: str) -> bool:
    if word[0] in "&!<" or len(word) > 100:
        return False
    word = word.removesuffix(":")
    try:
        (quick,) = ryaml.loads(f"- {word}") if word != "-" else (word,)
    except (ValueError, OverflowError):
        return False
    exact = scalars.resolve(word)
    return type(quick) is type(exact) and bool(quick == exact)
