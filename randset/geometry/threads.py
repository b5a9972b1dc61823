"""Short chunks of serial kernels on a thread pool, which lets Ctrl-C through between chunks."""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from randset.kernels.jobs import as_chunk, chunk_count
from randset.types import Floats

Result = TypeVar("Result")

_CHUNK_NANOSECONDS = 2e6
MOST_WORK = 1e7  # comparisons for one item, past which it is itself split into chunks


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


def in_chunks(task: Callable[[int, int], Result], count: int, cost: float | Floats) -> list[Result]:
    """Call ``task(start, stop)`` over `count` items that take about `cost` nanoseconds each.

    The chunks do not depend on the number of threads, and there is always at least one.
    """
    if count <= 1:
        return [task(0, count)]
    if isinstance(cost, np.ndarray):
        slots = np.cumsum(cost) // _CHUNK_NANOSECONDS
        starts = [0, *(np.flatnonzero(slots[1:] != slots[:-1]) + 1).tolist()]
    else:
        starts = list(range(0, count, max(1, int(_CHUNK_NANOSECONDS / max(cost, 1.0)))))
    if len(starts) == 1:
        return [task(0, count)]
    chunk = functools.partial(as_chunk, chunk_count.get() * len(starts), task)
    threads = thread_count()
    apply = map if threads == 1 else _pool(threads, os.getpid()).map
    return list(apply(chunk, starts, [*starts[1:], count]))
