"""Ways to put off work until it is needed, since most checks never need most of it."""

from collections.abc import Callable
from re import Pattern, compile
from typing import Any, Generic, TypeVar, cast

T = TypeVar("T")


class lazy_property(Generic[T]):
    """Works like `functools.cached_property`, without the lock that makes it slow on 3.11."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, instance: object, owner: object = None) -> T:
        if instance is None:
            return cast(T, self)
        value = self._compute(instance)
        setattr(instance, self._compute.__name__, value)
        return value


class _LazyPattern:
    def __init__(self, source: str, flags: int) -> None:
        self._arguments = source, flags

    def __getattr__(self, name: str) -> Any:
        method = getattr(compile(*self._arguments), name)
        setattr(self, name, method)
        return method


def lazy_pattern(source: str, flags: int = 0) -> Pattern[str]:
    """Returns a regular expression that is compiled when one of its methods is first used."""
    return cast(Pattern[str], _LazyPattern(source, flags))
