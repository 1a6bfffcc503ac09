"""Shares a long list of independent work with one forked process, if there is a second core."""

import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import BinaryIO, TypeVar

T = TypeVar("T")
R = TypeVar("R")

_MANY_ITEMS = 2_000  # For fewer, a second process costs more than it saves.
_MOST_BATCHES = 128  # A batch's number must fit in one byte.


def parallel_map(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Returns the result of `function` for each item, in order.

    The function's side effects may be lost, and its results may be pickled copies. If the child
    fails for any reason, this process does the child's share too, and so meets any error itself.
    """
    if len(items) < _MANY_ITEMS or not _can_fork():
        return [function(item) for item in items]
    size = len(items) // _MOST_BATCHES + 1
    batches = [items[start : start + size] for start in range(0, len(items), size)]
    done = _share(function, batches)
    return [
        result
        for number, batch in enumerate(batches)
        for result in done.get(number) or map(function, batch)
    ]


def _share(function: Callable[[T], R], batches: list[Sequence[T]]) -> dict[int, list[R]]:
    """Returns the results of the batches that were finished, by number."""
    import pickle  # Small inputs need not pay for the import.

    def work() -> Iterator[tuple[int, list[R]]]:
        # Each process takes the next number from one queue, so a busy core just does less.
        while number := queue.read(1):
            yield ord(number), [function(item) for item in batches[ord(number)]]

    queue, to_queue = _pipe()
    with to_queue:
        to_queue.write(bytes(range(len(batches))))
    from_child, to_parent = _pipe()
    with queue, from_child, to_parent:
        try:
            child = os.fork()
        except OSError:
            return {}
        if not child:
            try:
                from_child.close()  # So that writing fails, and does not wait, if the parent dies.
                # Each batch is pickled as it is finished, while the parent is still at work.
                pickle.dump([pickle.dumps(each) for each in work()], to_parent)
                to_parent.close()
            finally:
                os._exit(0)
        try:
            to_parent.close()
            done, sent = dict(work()), from_child.read()
        finally:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
    with suppress(EOFError, pickle.UnpicklingError):
        done.update(map(pickle.loads, pickle.loads(sent)))
    return done


def _pipe() -> tuple[BinaryIO, BinaryIO]:
    reading, writing = os.pipe()
    return os.fdopen(reading, "rb", buffering=0), os.fdopen(writing, "wb")


def _can_fork() -> bool:
    """Returns whether this is Linux with a second core, and one thread, so forking is safe."""
    if sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2:
        return False
    # A caller may have left SIGCHLD ignored, and then the child could not be waited for.
    if signal.getsignal(signal.SIGCHLD) is signal.SIG_IGN:
        return False
    try:
        return len(os.listdir("/proc/self/task")) == 1  # noqa: PTH208
    except OSError:
        return False
