"""Short chunks of serial kernels on a thread pool, which lets Ctrl-C through between chunks."""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Result = TypeVar("Result")

_CHUNK_NANOSECONDS = 2e6


def thread_count() -> int:
    """``RANDSET_THREADS``, or else the number of cores that this process may use."""
    text = os.environ.get("RANDSET_THREADS", "").strip()
    if not text:
        usable = getattr(os, "sched_getaffinity", None)
        return len(usable(0)) if usable else os.cpu_count() or 1
    if not text.isdecimal() or int(text) < 1:
        raise ValueError(f"RANDSET_THREADS must be a positive whole number, not {text!r}")
    return int(text)


@functools.cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """One pool for each process: a forked child does not inherit its parent's threads."""
    return ThreadPoolExecutor(threads, thread_name_prefix="randset")


def in_chunks(task: Callable[[int, int], Result], count: int, cost: float) -> list[Result]:
    """Call ``task(start, stop)`` over `count` items that take about `cost` nanoseconds each.

    The chunks do not depend on the number of threads, and there is always at least one.
    """
    length = max(1, int(_CHUNK_NANOSECONDS / max(cost, 1.0)))
    if count <= length:
        return [task(0, count)]
    starts = range(0, count, length)
    stops = [min(start + length, count) for start in starts]
    threads = thread_count()
    apply = map if threads == 1 else _pool(threads, os.getpid()).map
    return list(apply(task, starts, stops))
