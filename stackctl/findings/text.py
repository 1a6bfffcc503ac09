"""Writes the result of a check as text. Editors and terminals link each finding's `file:line:`."""

from ..terminal import count, printable
from .results import Results


def as_text(results: Results) -> str:
    entries = [(it, str(it.level), f"fix: {it.fix}") for it in results.findings]
    entries += [(it, "waived", f"reason: {it.reason}") for it in results.waived]
    lines = []
    for finding, label, remark in entries:
        heading = f"{finding.file}:{finding.line}: {label}: {finding.rule}"
        lines += [heading, f"  {finding.message}", f"  {remark}", ""]
    return "".join(f"{printable(line)}\n" for line in [*lines, summary(results)])


def summary(results: Results) -> str:
    """Returns the last line, which counts what was read and what was found."""
    verdicts = [count(results.errors, "error"), count(results.warnings, "warning")]
    if results.waived:
        verdicts.append(f"{len(results.waived)} waived")
    if results.problems:
        verdicts.append(f"{count(len(results.problems), 'problem')} reading the input")
    checked = f"{count(results.objects, 'object')} in {count(results.files, 'file')}"
    sentence = f"Checked {checked}: {', '.join(verdicts)}."
    if results.skipped:
        sentence += f" Skipped {count(len(results.skipped), 'file')} with no manifest."
    if results.unread:
        sentence += f" Could not look into {', '.join(results.unread)}."
    return sentence
