"""`stackctl explain`: prints a rule's page, or lists the rules."""

import argparse

from agent_stack.policies.kube.strict import suggestion
from agent_stack.policies.rules import RULES

from ..errors import BadInput


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("rule", nargs="?", metavar="RULE", help="a rule id; omit it to list them")


def run(args: argparse.Namespace) -> int:
    if args.rule is None:
        width = max(map(len, RULES))
        for rule in RULES.values():
            print(f"{rule.id:{width}}  {rule.summary}")
        return 0
    # CrossGuard reports a rule under these names too.
    names = (args.rule, args.rule.removesuffix("-warning"), args.rule.removesuffix("-stack"))
    for name in names:
        if name in RULES:
            print(RULES[name].page, end="")
            return 0
    raise BadInput(f"{args.rule} is not a rule: {suggestion(args.rule, RULES)}")
