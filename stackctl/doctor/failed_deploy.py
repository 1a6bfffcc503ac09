"""The doctor's account of a deploy that failed."""

from ..errors import Failure
from ..live import LiveStack
from ..live.fixes import Fixes
from ..terminal import progress
from . import diagnose
from .checks import not_deployed
from .report import as_text


def explain_failure(stack: LiveStack) -> bool:
    """Prints the root causes on stderr, since stdout holds the report. False if there are none."""
    try:
        findings = diagnose(stack.rendering, stack.cluster)
    except Failure as failure:
        progress(f"The doctor could not look for the cause: {failure}")
        return False
    # Whatever the deploy did not reach is missing because it failed, and not the other way round.
    causes = [it for it in findings if it.status == "failed" and it.id != not_deployed.ID]
    if causes:
        command = Fixes(stack.rendering).stackctl("doctor")
        progress(f"\n`{command}` finds:\n\n{as_text(causes)}")
    return bool(causes)
