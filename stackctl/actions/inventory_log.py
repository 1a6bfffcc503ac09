"""Parses the output of the shell image's reconcile command, which exits 0 even if it fails."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple


class _Labels(NamedTuple):
    """How the log names a tool that is already present, being installed or being removed."""

    present: str
    install: str
    remove: str


_SECTIONS = {
    "mise": _Labels("mise", "mise install", "mise uninstall"),
    "npm-global": _Labels("npm", "npm i -g", "npm rm -g"),
    "pipx": _Labels("pipx", "pipx install", "pipx uninstall"),
    "cargo": _Labels("cargo", "cargo install", "cargo uninstall"),
}
_ACTIVATE = "mise use -g"
# The pattern is not tied to the start of a line, where an installer may have left its progress bar.
_STEP = re.compile(r"([=✓✗]) ((?:mise|npm|pipx|cargo) [ -~]+?)(?: \(rc=\d+\))?$", re.MULTILINE)
_SUMMARY = re.compile(r"=== summary: installed=(\d+) already=(\d+) removed=(\d+) failed=(\d+) ===")


@dataclass(frozen=True)
class InventoryLog:
    """The steps that one run reported, to be compared with the inventory that it was given."""

    inventory: dict[str, Any]
    marks: dict[str, str]
    """The mark (`=`, `✓` or `✗`) of each step, by the step's label."""
    summary: str
    failed: int

    @classmethod
    def read(cls, output: str, inventory: dict[str, Any]) -> "InventoryLog | None":
        """Parses the output. Returns None if it lacks the summary that ends a complete run."""
        if not (summary := _SUMMARY.search(output)):
            return None
        marks = {label: mark for mark, label in _STEP.findall(output)}
        counts = "{} installed, {} already there, {} removed".format(*summary.groups())
        return cls(inventory, marks, counts, int(summary[4]))

    def failures(self) -> list[str]:
        """Returns a line for each failure. It never quotes the log, which may hold a secret."""
        found = list(self._tool_failures())
        if self.failed and not found:
            return [f"steps that failed and name no tool of the inventory: {self.failed}"]
        return found

    def runtimes_not_seen_activated(self) -> list[str]:
        """Returns the runtimes with no activation in the log. Older images never activate one."""
        return [
            tool
            for tool in self.inventory["mise"]
            if self._is_installed("mise", tool) and self.marks.get(f"{_ACTIVATE} {tool}") != "✓"
        ]

    def _is_installed(self, section: str, tool: str) -> bool:
        labels = _SECTIONS[section]
        is_new = self.marks.get(f"{labels.install} {tool}") == "✓"
        return is_new or f"{labels.present} {tool}" in self.marks

    def _tool_failures(self) -> Iterator[str]:
        for section, labels in _SECTIONS.items():
            skipped = f"skipped; is {labels.present} installed and active?"
            for tool in self.inventory[section]:
                if not self._is_installed(section, tool):
                    was_tried = f"{labels.install} {tool}" in self.marks
                    yield f"{section} {tool}: {'the install failed' if was_tried else skipped}"
                elif section == "mise" and self.marks.get(f"{_ACTIVATE} {tool}") == "✗":
                    yield f"{section} {tool}: the activation failed"
            for tool in self.inventory["removed"][section]:
                if (mark := self.marks.get(f"{labels.remove} {tool}")) != "✓":
                    failed = "the removal failed; if it is gone, take it out of `removed`"
                    yield f"{section} {tool}: {failed if mark else skipped}"
