"""`stackctl adopt`: makes a stack the owner of objects that already run."""

import argparse
import sys
from functools import partial
from pathlib import Path

from ..adoption.containers import check_dump
from ..adoption.importing import require_providers
from ..adoption.planning import plan_adoption
from ..adoption.pulumi_commands import Engine
from ..adoption.refusal import Consent
from ..adoption.survey import take_survey
from ..adoption.takeover import take_over
from ..adoption.text import as_text
from ..changes import read_token
from ..changes.arguments import add_accept_argument
from ..live import LiveStack
from ..live.ownership import finish_handovers
from ..project.arguments import add_stack_arguments
from ..project.checking import add_policy_argument, load_policy
from ..terminal import count


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "If it is interrupted, run it again. See docs/adoption.md."
    add_stack_arguments(parser)
    parser.add_argument(
        "--apply", action="store_true", help="carry out the plan, and deploy the stack"
    )
    parser.add_argument(
        "--retire",
        action="append",
        default=[],
        metavar="CONTAINER",
        help="agree that a live container which the stack lacks goes (repeatable)",
    )
    parser.add_argument(
        "--migrate",
        type=Path,
        metavar="DUMP",
        help="agree to another Paperclip image; DUMP is your pg_dump of its database",
    )
    add_accept_argument(
        parser, "agree to a loss that no setting prevents; the plan gives the token"
    )
    parser.add_argument(
        "--policy-pack",
        type=Path,
        metavar="DIR",
        help="the pack for the deploy (default: this project's)",
    )
    add_policy_argument(parser)


def run(args: argparse.Namespace) -> int:
    if args.migrate:
        check_dump(args.migrate)
    tokens = frozenset(map(read_token, args.accept))
    consent = Consent(frozenset(args.retire), args.migrate is not None, tokens)
    config = load_policy(args).for_pulumi()
    stack = LiveStack.open(args)
    file = stack.rendering.stack_file
    engine = Engine(file, file.full_name)
    state = engine.state()
    survey = take_survey(stack, state)
    if not survey.present:
        print("None of the stack's objects exists, so there is nothing to adopt: run `pulumi up`.")
        return 0

    plan = plan_adoption(survey, consent, config)
    if plan.imported:
        # Before the plan, whose commands would take the objects from Argo CD for nothing.
        engine.require_import()
        require_providers(survey, plan.imported)
    sys.stdout.write(as_text(plan))
    if plan.refusals:
        print(f"{count(len(plan.refusals), 'refusal')}. Nothing was changed.")
        return 1
    if args.apply:
        sys.stdout.flush()
        deploy = partial(engine.up, args.policy_pack, args.policy_config)
        take_over(plan, stack.cluster, engine, state, deploy)
        finish_handovers(engine, stack)
        print("Adopted. Every claim and write-once Secret is the one that was there before.")
    elif plan.made_immutable or plan.imported or plan.handed_over or plan.changes:
        print("Nothing stands in the way. Add --apply to carry this out.")
    elif state.pending or state.has_failures:
        print("The last deploy did not finish. Add --apply to go on with it.")
    else:
        print("Already adopted.")
    return 0
