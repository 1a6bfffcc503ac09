"""The decorators that declare a rule. Its id is its file's name, and its page is the docstring."""

import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial, wraps
from typing import Any, NamedTuple, TypeVar

from .findings import Level as Level
from .findings import Problem as Problem
from .kube import Index, Resource, Unreadable, Workload, is_whole, skip_unknown
from .kube.kinds import WORKLOADS
from .kube.pods.process import Process, processes

R = TypeVar("R", bound=Resource)
Problems = Iterator[Problem]
"""What a rule returns: it yields each problem that it finds."""


class Outcome(NamedTuple):
    """What the ordinary rules did on one object, for the `review` rules that run after them."""

    rule_ids: Collection[str]
    disabled: Collection[str]
    fired: set[str]
    stopped: dict[str, Exception]
    """The error of each rule that could not finish, which is usually an `Unreadable` value."""


class Rule(NamedTuple):
    """A declared rule: its page, the kinds that it applies to and the function that checks them."""

    id: str
    summary: str
    body: str
    kinds: tuple[str, ...]
    """The qualified kinds that the rule is called for. If it is empty, all kinds are checked."""
    function: Callable[[Any, Any], Iterable[Problem]]
    is_review: bool
    needs_whole_stack: bool = False
    needs_pulumi: bool = False

    @property
    def page(self) -> str:
        return f"# {self.id}\n\n{self.summary}\n\n{self.body}\n"


def rule(*kinds: str) -> Callable[[Callable[[R, Index], Iterable[Problem]]], Rule]:
    """Declares a module's `check(resource, index)`, called once for each object of these kinds."""
    return lambda function: _declare(function, kinds, is_review=False)


def stack_rule(*kinds: str) -> Callable[[Callable[[R, Index], Iterable[Problem]]], Rule]:
    """Declares a `rule` that must see every object before it can tell that one is missing.

    CrossGuard hands over objects one at a time, so it runs such a rule only at the end.
    """
    return lambda function: rule(*kinds)(function)._replace(needs_whole_stack=True)


def pulumi_rule(*kinds: str) -> Callable[[Callable[[R, Index], Iterable[Problem]]], Rule]:
    """Declares a `rule` about how Pulumi deploys an object. It is not run on plain manifests."""
    return lambda function: rule(*kinds)(function)._replace(needs_pulumi=True)


def container_rule(judge: Callable[[Process], Iterable[Problem]]) -> Rule:
    """Declares a module's `check(process)`, which is called once for each container.

    A value that is not known yet ends the check of that container alone.
    """

    @wraps(judge)
    def check(workload: Workload, index: Index) -> Iterator[Problem]:
        for process in processes(workload, index):
            with skip_unknown:
                yield from judge(process)

    return rule(*WORKLOADS)(check)


def review(function: Callable[[Resource, Outcome], Iterable[Problem]]) -> Rule:
    """Declares a rule about the checking itself, called for each object after the other rules."""
    return _declare(function, (), is_review=True)


warning = partial(Problem, "warning")
"""Makes the `Problem` of something that may go wrong, from its message, fix and place."""


def error_if_whole(index: Index, *resources: Resource) -> Level:
    """Returns "error" if each of these objects is a complete definition, and otherwise "warning".

    An object that is a patch, or that is defined twice, may be put right by its other part.
    """
    return "error" if all(is_whole(each, index) for each in resources) else "warning"


def undecided(error: Unreadable, consequence: str, fix: str) -> Problem:
    """Returns a warning that a value is not known yet. For a malformed value it raises `error`."""
    if not error.unknown:
        raise error
    return warning(f"{consequence}: {error}.", fix, error.field)


def _declare(
    function: Callable[[Any, Any], Iterable[Problem]], kinds: tuple[str, ...], is_review: bool
) -> Rule:
    module = function.__module__
    summary, _, body = (sys.modules[module].__doc__ or "").strip().partition("\n\n")
    rule_id = module.rpartition(".")[2].replace("_", "-")
    return Rule(rule_id, summary, body, kinds, function, is_review)
