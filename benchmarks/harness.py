"""The two kinds of job, a race against peers and an absolute limit, and how each is measured."""

import gc
import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Protocol
from unittest import mock

import numpy as np

REPEATS = 3
RUN_SECONDS = 0.1
SETUP_SECONDS = 0.5
FIRST_SIZE = 2
QUICK_SIZE = 1000


def unchanged(value: Any) -> Any:
    return value


@dataclass(frozen=True)
class Contender:
    """One way to do a job: ``answer(run(prepare(inputs)))``, of which only `run` is timed.

    `prepare` is called before every run, so that no run profits from an earlier one's caches.
    """

    run: Callable[[Any], Any]
    prepare: Callable[[Any], Any] = unchanged
    answer: Callable[[Any], Any] = unchanged
    threads: int = 1


@dataclass(frozen=True)
class Outcome:
    """A line of the table. `value` is in `unit`; `peers` holds each peer's, in the same unit."""

    value: float
    unit: str
    goal: float
    peers: Mapping[str, float] = field(default_factory=dict)
    faults: Sequence[str] = ()
    free: float = 0.0
    remarks: Sequence[str] = ()

    @property
    def ratio(self) -> float:
        return min(self.peers.values()) / self.value

    @property
    def met(self) -> bool:
        if not self.peers:
            return self.value <= self.goal
        return self.ratio >= self.goal or self.value <= self.free


class Job(Protocol):
    name: str

    def measure(self, quick: bool) -> Outcome: ...


@dataclass(frozen=True)
class Race:
    """A job that should be `goal` times faster than the fastest of its peers.

    ``inputs(size)`` makes a batch, always the same one for a given size. Each contender gets the
    batch size that keeps it busy for a tenth of a second, up to `max_size`, unless `size` fixes
    it. A contender may be a plain function of the batch. Answers are compared on the smallest
    batch, to within `tolerance` times the largest magnitude in ours, or by `agree(ours, theirs)`.
    A peer that differs is at fault itself only if another agrees with us on that same batch.
    A time within `free` microseconds meets the goal whatever the peers take.
    """

    name: str
    inputs: Callable[[int], Any]
    ours: Contender | Callable[[Any], Any]
    peers: Mapping[str, Contender | Callable[[Any], Any]]
    goal: float
    tolerance: float = 1e-8
    agree: Callable[[Any, Any], bool] | None = None
    size: int | None = None
    max_size: int = 50_000
    per: str = "set"
    free: float = 0.0

    def measure(self, quick: bool) -> Outcome:
        size, seconds = self._time(_contender(self.ours), quick)
        peers, faults, remarks = {}, [], []
        for name, entry in self.peers.items():
            peer_size, peer_seconds = self._time(_contender(entry), quick)
            peers[name] = 1e6 * peer_seconds / peer_size
            agrees = partial(self._agrees, self.inputs(min(size, peer_size)))
            if agrees(name):
                continue
            if witness := next(filter(agrees, self.peers.keys() - {name}), None):
                remarks.append(f"{name} differs from {witness} and from us")
            else:
                faults.append(f"disagrees with {name}")
        value, unit = 1e6 * seconds / size, f"µs/{self.per}"
        return Outcome(value, unit, self.goal, peers, faults, self.free, remarks)

    def _agrees(self, batch: Any, peer: str) -> bool:
        both = map(_contender, (self.ours, self.peers[peer]))
        return (self.agree or self._close)(*(each.answer(timed(each, batch)[0]) for each in both))

    def _close(self, ours: Any, theirs: Any) -> bool:
        ours, theirs = np.asarray(ours, float), np.asarray(theirs, float)
        slack = self.tolerance * np.abs(ours).max()
        return ours.shape == theirs.shape and bool(np.all(np.abs(ours - theirs) <= slack))

    def _time(self, contender: Contender, quick: bool) -> tuple[int, float]:
        """The batch size chosen, and the best time for it."""
        size = self.size or FIRST_SIZE
        if quick:
            size = min(size, QUICK_SIZE)
        batch = self.inputs(size)
        _, seconds = timed(contender, batch)
        if quick:
            return size, timed(contender, batch)[1]
        while self.size is None and size < self.max_size:
            start = time.perf_counter()
            _, seconds = timed(contender, batch)
            setup = time.perf_counter() - start - seconds
            room = min(RUN_SECONDS / seconds, SETUP_SECONDS / setup)
            if room < 1.5:
                break
            size = min(int(size * min(room, 16)), self.max_size)
            batch = self.inputs(size)
        return size, min(timed(contender, batch)[1] for _ in range(REPEATS))


@dataclass(frozen=True)
class Limit:
    """A job without a peer: ``value(quick)``, in `unit`, should be at most `limit`.

    With ``quick=True`` the job may be much smaller, since it is only being tried out.
    """

    name: str
    value: Callable[[bool], float]
    limit: float
    unit: str = "s"

    def measure(self, quick: bool) -> Outcome:
        return Outcome(self.value(quick), self.unit, self.limit)


def best_seconds(function: Callable[[], Any], quick: bool = False) -> float:
    """The best of a few calls, after one that warms up."""
    contender = Contender(lambda _: function())
    return min([timed(contender, None)[1] for _ in range(2 if quick else 1 + REPEATS)][1:])


def command_seconds(command: Sequence[str], quick: bool = False) -> float:
    """The best time of a fresh process that runs ``python``, ``randset`` or ``curator``."""
    program = Path(sys.executable).with_name(command[0])
    return best_seconds(
        lambda: subprocess.run([program, *command[1:]], check=True, capture_output=True), quick
    )


def peak_megabytes(code: str) -> float:
    """The most memory that a fresh interpreter holds while it runs `code` (Linux only)."""
    # ru_maxrss would not do: a child inherits its parent's.
    script = f"{code}\nprint(open('/proc/self/status').read())"
    status = subprocess.check_output([sys.executable, "-c", script], text=True)
    return int(status.rpartition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def _contender(entry: Contender | Callable[[Any], Any]) -> Contender:
    return entry if isinstance(entry, Contender) else Contender(entry)


def timed(contender: Contender, batch: Any) -> tuple[Any, float]:
    with mock.patch.dict(os.environ, RANDSET_THREADS=str(contender.threads)):
        prepared = contender.prepare(batch)
        gc.disable()
        try:
            start = time.perf_counter()
            result = contender.run(prepared)
            return result, time.perf_counter() - start
        finally:
            gc.enable()
