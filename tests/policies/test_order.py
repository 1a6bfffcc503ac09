"""The order of files, and of a program's resources, must never show in a finding."""

from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from agent_stack.policies import check
from agent_stack.policies.arrivals import Arrivals
from agent_stack.policies.config import Config
from agent_stack.policies.rules import RULES
from tests.policies.test_pages import example

BAD_EXAMPLES = [example(rule, "Bad example") for rule in RULES.values()]


def with_copies(objects):
    """Adds a renamed copy of each object, so that rules have related objects to choose from."""
    names = ({"name": f"{each['metadata']['name']}-2"} for each in objects)
    copies = [
        it | {"metadata": it["metadata"] | name} for it, name in zip(objects, names, strict=True)
    ]
    return [*objects, *copies]


def in_two_orders(objects):
    return st.tuples(st.just(objects), st.permutations(objects))


# Examples reuse names, so a mixture also holds objects that are defined twice.
MIXTURES = st.lists(st.sampled_from(BAD_EXAMPLES), min_size=1, max_size=12).map(
    lambda examples: with_copies([each for objects in examples for each in objects])
)


def said(findings):
    return Counter((it.rule, it.level, it.message, it.fix, it.path) for it in findings)


def test_no_rule_minds_its_own_example_in_reverse():
    for objects in map(with_copies, BAD_EXAMPLES):
        assert said(check(objects).findings) == said(check(objects[::-1]).findings)


@settings(max_examples=60)
@given(MIXTURES.flatmap(in_two_orders))
def test_any_order_gives_the_same_findings_word_for_word(orders):
    one, other = (said(check(objects).findings) for objects in orders)
    assert one == other


@settings(max_examples=40)
@given(MIXTURES.flatmap(in_two_orders))
def test_any_order_of_arrival_gives_the_warnings_of_check_word_for_word(orders):
    """An error is given at once, so it can name only a neighbour that has arrived."""
    objects, shuffled = orders
    arrivals = Arrivals(Config())
    for at, each in enumerate(shuffled):
        arrivals.admit(str(at), each)
    streamed = [verdict.finding for verdict in arrivals.conclude()]
    offline = check(objects).findings
    one, other = ([it for it in each if not it.blocks] for each in (streamed, offline))
    assert said(one) == said(other)
