"""Long runs in fixed chunks, with results that do not depend on who computes them."""

import operator
import pickle
import sys
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from typing import TypeVar

import cloudpickle
import numpy as np

from randset.kernels.jobs import as_chunk
from randset.types import Progress, Seed

Result = TypeVar("Result")

CHUNK_SIZE = 4096
"""Draws to a chunk. It is part of what a seed means: another size gives other draws."""

_PENDING_PER_WORKER = 4
_WORKERS_IF_UNKNOWN = 64


def map_chunks(
    task: Callable[[int, int, np.random.Generator], Result],
    size: int,
    *,
    rng: Seed,
    executor: Executor | None = None,
    progress: Progress | None = None,
    stage: str = "Simulating",
    chunk_size: int = CHUNK_SIZE,
) -> Iterator[Result]:
    """Yield ``task(start, stop, generator)`` for each chunk of ``range(size)``, in order.

    A chunk's generator depends only on `rng` and the chunk's index, so every executor gives the
    same results. Only a few chunks for each worker are pending at a time.

    Parameters
    ----------
    task
        Any callable, lambdas and closures included. It travels with each chunk, so it should
        not hold much data.
    size
        The number of items in all.
    rng
        A seed. A ``Generator`` is advanced once, by this call.
    executor
        Where the chunks run; by default in the calling thread. If a pool loses a worker and
        breaks, the remaining chunks run in the calling thread, with a warning.
    progress, stage
        ``progress(stage, done, size)`` is called as each result arrives.
    chunk_size
        Items to a chunk.

    Examples
    --------
    >>> import randset as rs
    >>> def total(start, stop, generator):
    ...     return generator.random(stop - start).sum()
    >>> round(float(sum(rs.map_chunks(total, 100_000, rng=0))) / 100_000, 2)
    0.5
    """
    size = checked_count("size", size, least=0)
    chunk_size = checked_count("chunk_size", chunk_size)
    entropy = np.random.default_rng(rng).integers(2**63, size=4).tolist()
    jobs = (
        partial(
            _run_chunk,
            task,
            start,
            min(start + chunk_size, size),
            np.random.SeedSequence(entropy, spawn_key=(index,)),
        )
        for index, start in enumerate(range(0, size, chunk_size))
    )
    return run_chunks(jobs, size, chunk_size, executor, progress, stage)


def run_chunks(
    jobs: Iterable[Callable[[], Result]],
    size: int,
    chunk_size: int,
    executor: Executor | None,
    progress: Progress | None,
    stage: str,
) -> Iterator[Result]:
    """Yield the result of each job in order, where a job covers `chunk_size` of `size` items.

    Examples
    --------
    >>> import randset as rs
    >>> jobs = [lambda: sum(range(5)), lambda: sum(range(5, 10))]
    >>> list(rs.run_chunks(jobs, 10, 5, None, None, "Adding"))
    [10, 35]
    """
    if executor is not None and not hasattr(executor, "submit"):
        raise ValueError(
            f"executor must be a concurrent.futures.Executor, not {executor!r}; "
            "for a Dask scheduler's address, use connect(address)"
        )
    chunks = (partial(as_chunk, size // max(chunk_size, 1) or 1, job) for job in jobs)
    results = (chunk() for chunk in chunks) if executor is None else _run_on(executor, chunks)
    with closing(results):
        for finished, result in enumerate(results, start=1):
            if progress is not None:
                progress(stage, min(finished * chunk_size, size), size)
            yield result


def checked_count(name: str, value: float, *, least: int = 1) -> int:
    """Return `value` as an int. Whole floats pass, since people write ``size=1e6``."""
    try:
        whole = int(value) if isinstance(value, float) and value.is_integer() else value
        count = operator.index(whole)  # type: ignore[arg-type]
    except TypeError:
        raise ValueError(f"{name} must be a whole number, not {value!r}") from None
    if count < least:
        raise ValueError(f"{name} must be at least {least}, not {count}")
    return count


def _run_chunk(
    task: Callable[[int, int, np.random.Generator], Result],
    start: int,
    stop: int,
    seed: np.random.SeedSequence,
) -> Result:
    return task(start, stop, np.random.default_rng(seed))


@contextmanager
def _lost_interrupts() -> Iterator[list[BaseException]]:
    """Python drops a Ctrl-C that lands in a callback of the garbage collector, and Dask has one."""
    lost, previous = list[BaseException](), sys.unraisablehook

    def note(failure: "sys.UnraisableHookArgs") -> None:
        if isinstance(failure.exc_value, KeyboardInterrupt):
            lost.append(failure.exc_value)
        else:
            previous(failure)

    sys.unraisablehook = note
    try:
        yield lost
    finally:
        if sys.unraisablehook is note:
            sys.unraisablehook = previous


def _run_on(
    executor: Executor, jobs: Iterator[Callable[[], Result]]
) -> Generator[Result, None, None]:
    window = _PENDING_PER_WORKER * getattr(executor, "_max_workers", _WORKERS_IF_UNKNOWN)
    unfinished: deque[Callable[[], Result]] = deque()
    futures: deque[Future[Result]] = deque()

    def oldest() -> Result:
        result = futures[0].result()
        futures.popleft()
        unfinished.popleft()
        return result

    try:
        with _lost_interrupts() as lost:
            for job in jobs:
                unfinished.append(job)
                futures.append(_submit(executor, job))
                while futures and not lost and (len(futures) >= window or futures[0].done()):
                    yield oldest()
                if lost:
                    raise KeyboardInterrupt
        while futures:
            yield oldest()
    except BrokenExecutor:
        warnings.warn(
            "the executor lost a worker; finishing the run in this process",
            RuntimeWarning,
            stacklevel=2,
        )
        yield from (job() for job in unfinished)
        yield from (job() for job in jobs)
    except Exception as error:
        if type(error).__name__ != "KilledWorker":  # Dask's, which need not be installed.
            raise
        raise ValueError(
            "Dask gave up on a chunk, since every worker that ran it died: "
            "the sampler may crash its process, or need more memory than a worker has"
        ) from error
    finally:
        for future in futures:
            future.cancel()


def _submit(executor: Executor, job: Callable[[], Result]) -> Future[Result]:
    if isinstance(executor, ThreadPoolExecutor):
        return executor.submit(job)
    try:
        pickled = cloudpickle.dumps(job)
    except (TypeError, pickle.PicklingError) as error:
        raise ValueError(
            f"the sampler cannot be sent to another process ({error}); "
            "create that object inside the sampler, or use a ThreadPoolExecutor"
        ) from error
    return executor.submit(_run_pickled, pickled)


def _run_pickled(pickled: bytes) -> Result:  # type: ignore[type-var]
    job: Callable[[], Result] = pickle.loads(pickled)
    try:
        return job()
    except Exception as error:
        # An error that cannot make the trip back would break the pool and lose its message.
        try:
            pickle.loads(pickle.dumps(error))
        except Exception:
            stand_in = RuntimeError(f"{type(error).__name__}: {error}")
            stand_in.__traceback__ = error.__traceback__
        else:
            raise
    # Raised out here so as not to chain the original, which Dask's pickler would take along.
    raise stand_in
