"""Writes the rule pages from the rules' docstrings: `python -m policies.pages docs/rules`."""

import sys
from pathlib import Path

from .rules import RULES

_NOTICE = "<!-- Generated from policies/rules/ by `python -m policies.pages docs/rules`. -->\n"


def pages() -> dict[str, str]:
    """Returns the text of each page, by file name."""
    rows = "".join(f"| [{rule.id}]({rule.id}.md) | {rule.summary} |\n" for rule in RULES.values())
    texts = {f"{rule.id}.md": rule.page for rule in RULES.values()}
    texts["README.md"] = f"# Rules\n\n| Rule | What it asks |\n|---|---|\n{rows}"
    return {name: _NOTICE + text for name, text in texts.items()}


def write_pages(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in pages().items():
        (folder / name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    write_pages(Path(sys.argv[1] if sys.argv[1:] else "docs/rules"))
