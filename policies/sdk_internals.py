"""The pack's only reliance on the internals of Pulumi's policy SDK: its loop and its proxies."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Generic, TypeVar

from pulumi_policy import Policy
from pulumi_policy.proxy import UnknownValueError

from .kube import UNKNOWN

T = TypeVar("T")


class SkippingPolicies(list[Policy], Generic[T]):
    """A list of policies that share one evaluation of each request from the engine.

    The SDK walks this list for every request and decodes the whole request again for each policy,
    which costs far more than the rules do. So the first policy evaluates them all, and the walk
    then skips the policies with nothing to report.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._request = threading.local()

    def __iter__(self) -> Iterator[Policy]:
        request = self._request
        request.subject = None
        for policy in super().__iter__():
            if request.subject is None or policy.name in request.results:
                yield policy

    def evaluate_once(self, subject: str, evaluate: Callable[[], dict[str, T]]) -> dict[str, T]:
        """Returns the current request's results by policy name, calling `evaluate` only once."""
        request = self._request
        if getattr(request, "subject", None) != subject:
            with self._lock:
                request.results, request.subject = evaluate(), subject
        results: dict[str, T] = request.results
        return results


def plain(value: Any) -> Any:
    """Turns the SDK's proxies into what the same manifest would be if read from a file."""
    if isinstance(value, Mapping):
        return {key: plain_item(value, key) for key in value}
    if isinstance(value, Sequence) and not isinstance(value, str):
        return [plain_item(value, position) for position in range(len(value))]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def plain_item(container: Any, key: str | int) -> Any:
    """Returns one member of a proxy as plain data: `UNKNOWN` if unknown, and None if absent."""
    try:
        return plain(container[key])
    except UnknownValueError:
        return UNKNOWN
    except KeyError:
        return None
