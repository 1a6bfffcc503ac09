"""`stackctl up`: previews, stops at what blocks, backs up, and deploys what it showed."""

import argparse

from agent_stack.policies.kube import annotations_of, name_of

from ..backups.upgrades import save_before_upgrade
from ..deploy.session import Session, add_session_arguments, open_session
from ..doctor.failed_deploy import explain_failure
from ..errors import Failure
from ..live import LiveStack
from ..live.fixes import Fixes
from ..live.hold import POINT
from ..live.ownership import finish_handovers
from ..project.engine.process import Stopped
from ..terminal import ask, progress, require_terminal


def configure(parser: argparse.ArgumentParser) -> None:
    add_session_arguments(parser)
    parser.add_argument("--yes", "-y", action="store_true", help="deploy without asking")
    parser.add_argument(
        "--skip-backup",
        action="store_true",
        help="take no backup before a new Paperclip or PostgreSQL image",
    )


def run(args: argparse.Namespace) -> int:
    if not args.yes:
        require_terminal()
    with open_session(args) as session:
        _refuse_during_restore(session.stack)
        _, status = session.review(read_only=False)
        if status:
            raise Stopped("nothing was deployed", status)
        if not (args.yes or _is_confirmed(session.stack)):
            raise Failure("declined, so nothing was deployed")
        _refuse_during_restore(session.stack)  # The question may have stood for hours.
        if not args.skip_backup:
            _back_up(session.stack)
        if status := session.engine.update():
            who = "the doctor" if explain_failure(session.stack) else "Pulumi"
            raise Stopped(f"the deploy did not finish; {who} says why above", status)
        _hand_over_new_objects(session)
    return 0


def _hand_over_new_objects(session: Session) -> None:
    """Finishes the handover of field managers, so that a plain `pulumi up` previews rightly."""
    try:
        finish_handovers(session.engine.pulumi, session.stack)
    except Failure as failure:
        progress(f"The deploy is done, and the next one finishes the handover: {failure}")


def _refuse_during_restore(stack: LiveStack) -> None:
    for live in filter(None, map(stack.cluster.live, stack.rendered("Deployment"))):
        if POINT in annotations_of(live):
            name = name_of(live)
            go_on = Fixes(stack.rendering).stackctl("restore", "--app", name)
            raise Failure(
                f"a restore of {name} is unfinished, so nothing was deployed:"
                f" let it end, or go on with `{go_on}`"
            )


def _is_confirmed(stack: LiveStack) -> bool:
    answer = ask(f"Deploy {stack.name} to {stack.cluster.context}? Type yes to go on.")
    return answer.lower() in ("y", "yes")


def _back_up(stack: LiveStack) -> None:
    try:
        save_before_upgrade(stack)
    except Failure as failure:
        raise Failure(
            f"the backup failed, so nothing was deployed: {failure}\n"
            "Add --skip-backup to deploy without one."
        ) from None
