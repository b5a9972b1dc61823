"""Statistics that add up rows in several rounds, each chosen from the noisy sums before it."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from curator.privacy.statistics import Statistic, SumNoise
from curator.privacy.sums import STEP, Steps, Table, Terms
from randset.types import Floats, Ints

AddNoise: TypeAlias = Callable[[Steps], Floats]
"""Adds independent noise to each of some integers."""


class AdaptiveStatistic(Statistic):
    """In each round a row adds at most that round's weight, unless `sensitivity` says otherwise.

    What to add up is not known when the table is read, so each of its `size` sums is a tally of
    values. `exact_evidence` takes those, and `evidence` takes what `measure` makes of them.
    """

    adaptive = True
    outputs: int
    """How many numbers `measure` gives."""

    def __init__(self, weights: Floats, size: int = 1) -> None:
        self.weights: Ints = np.floor(weights / STEP).astype(np.int64)
        """Of each round, in steps."""
        super().__init__(self.weights[:, None] * STEP, size)

    def terms(self, rows: Table) -> Terms:
        raise TypeError("a row's terms are not known until the rounds before have been measured")

    def for_share(self, share: float) -> AdaptiveStatistic:
        """The same statistic, with rounds that suit this share of the study's rows."""
        return self

    @abstractmethod
    def add_up(self, rows: Table, block: Ints | None = None, blocks: int = 1) -> Steps:
        """The tallies (B, size) of a chunk of rows."""

    @abstractmethod
    def resampled(self, rows: Table, counts: Floats) -> Steps:
        """The tallies (R·K, size) of tables with K·m `rows` as often as `counts` (R, K, m)."""

    @abstractmethod
    def measure(self, sums: Steps, add_noise: AddNoise, noise: SumNoise) -> Floats:
        """From tallies (..., size), the noisy sums and what was chosen: (..., outputs)."""
