"""`stackctl up`: previews, stops at what blocks, backs up, and deploys what it showed."""

import argparse

from ..backups.upgrades import save_before_upgrade
from ..deploy.session import Session, add_session_arguments, open_session
from ..doctor.failed_deploy import explain_failure
from ..errors import Failure
from ..live import LiveStack
from ..live.fixes import Fixes
from ..live.hold import refuse_if_held
from ..live.ownership import finish_handovers
from ..maintenance.rollback_advice import advice_after_failure, live_images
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
        _refuse_while_held(session.stack)
        _, status = session.review(read_only=False)
        if status:
            raise Stopped("nothing was deployed", status)
        if not (args.yes or _is_confirmed(session.stack)):
            raise Failure("declined, so nothing was deployed")
        _refuse_while_held(session.stack)  # The question may have stood for hours.
        if not args.skip_backup:
            _back_up(session.stack)
        began = {} if args.skip_backup else live_images(session.stack)
        if status := session.engine.update():
            who = "the doctor" if explain_failure(session.stack) else "Pulumi"
            lines = [f"the deploy did not finish; {who} says why above"]
            raise Stopped("\n".join([*lines, *advice_after_failure(session.stack, began)]), status)
        _hand_over_new_objects(session)
    return 0


def _hand_over_new_objects(session: Session) -> None:
    """Finishes the handover of field managers, so that a plain `pulumi up` previews rightly."""
    try:
        finish_handovers(session.engine.pulumi, session.stack)
    except Failure as failure:
        progress(f"The deploy is done, and the next one finishes the handover: {failure}")


def _refuse_while_held(stack: LiveStack) -> None:
    for live in filter(None, map(stack.cluster.live, stack.rendered("Deployment"))):
        refuse_if_held(live, Fixes(stack.rendering))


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
