"""Runs the doctor after a deploy has failed, to say why."""

from ..errors import Failure
from ..live import LiveStack
from ..live.fixes import Fixes
from ..terminal import progress
from . import diagnose
from .checks import not_deployed, sign_up
from .report import as_text


def explain_failure(stack: LiveStack) -> bool:
    """Prints the root causes on stderr, and returns whether there were any."""
    try:
        findings = diagnose(stack.rendering, stack.cluster)
    except Failure as failure:
        progress(f"The doctor could not look for the cause: {failure}")
        return False
    # An object that the deploy never reached is a result of the failure, and not its cause.
    # Nor does an instance that has no admin stop a deploy.
    unrelated = (not_deployed.ID, sign_up.CHECK.id)
    causes = [it for it in findings if it.status == "failed" and it.id not in unrelated]
    if causes:
        command = Fixes(stack.rendering).stackctl("doctor")
        progress(f"\n`{command}` finds:\n\n{as_text(causes)}")
    return bool(causes)
