"""Advice for the syntax mistakes that parsers describe badly."""

import re

_PASTED = {
    r"^```": "remove the Markdown fence",
    r"^(?:<{7}|={7}|>{7})": "resolve the merge conflict",
    r"(?:^ *|:)\xa0": "replace the no-break space with a space",
}
YAML_HINTS = {r"^ *\t": "indent with spaces, not tabs", **_PASTED}
JSON_HINTS = {
    r",\s*[\]}]": "remove the comma before the closing bracket",
    r"(?:^|\s)(?://|/\*|#)": "JSON has no comments",
    **_PASTED,
}


def hint(near_error: str, hints: dict[str, str]) -> str:
    """Returns the advice that fits the text near an error, to append to its message, or nothing."""
    for pattern, advice in hints.items():
        if re.search(pattern, near_error, re.MULTILINE):
            return f"; {advice}"
    return ""
