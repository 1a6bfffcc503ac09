"""Runs `preview` and `up` for a workflow, and adds their report to the job's summary."""

import contextlib
import io
import sys
from collections.abc import Callable

from ..changes import accepted_in
from ..changes.formats.markdown import code
from ..terminal import printable
from . import runner

RunCommand = Callable[[str, list[str]], int]
"""Runs a command of stackctl with these arguments, and returns its exit status."""

_HOW_TO_DEPLOY = "\nTo deploy it now, run this workflow by hand with those tokens in `accept`.\n"


def preview(run: RunCommand, stack: str) -> int:
    """Previews a stack. The output `pending` says whether there is anything to approve."""
    status, report = _report_of(run, "preview", stack, "--expect-no-changes")
    pending = status == 1
    if pending:  # Any change gives that status, so run again to learn whether it blocks.
        status, report = _report_of(run, "preview", stack, *_accept_flags())
    runner.set_output("pending", pending)
    if accepted_in(report):
        report += _HOW_TO_DEPLOY
    return _publish("Preview", stack, status, report)


def deploy(run: RunCommand, stack: str) -> int:
    """Deploys a stack with no question asked, since the workflow has had its approval."""
    return _publish("Deploy", stack, *_report_of(run, "up", stack, "--yes", *_accept_flags()))


def drift(run: RunCommand, stack: str) -> int:
    """Previews a stack, and fails if it has drifted or has changes to deploy."""
    return _publish("Drift", stack, *_report_of(run, "preview", stack, "--expect-no-changes"))


def _accept_flags() -> list[str]:
    return [f"--accept={token}" for token in sorted(runner.accepted_tokens())]


def _report_of(run: RunCommand, command: str, stack: str, *options: str) -> tuple[int, str]:
    """Returns a command's exit status and its report in Markdown."""
    with contextlib.redirect_stdout(io.StringIO()) as report:
        status = run(command, [f"--stack={stack}", "--format=markdown", *options])
    return status, report.getvalue()


def _publish(title: str, stack: str, status: int, report: str) -> int:
    outcome = "failed" if status else "passed"
    details = report or "There is no report: see the job's log.\n"
    runner.add_summary(f"## {title} of {code(printable(stack))} {outcome}\n\n{details}")
    sys.stdout.write(report)
    return status
