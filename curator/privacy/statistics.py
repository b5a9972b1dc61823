"""Estimators of some coordinates of θ, written as bounded sums and a function of those sums."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from curator.privacy.evidence import Evidence
from curator.privacy.sums import Neighbours, RowTerms
from randset.types import Floats

_FIRMLY = 0.9999


@dataclass(frozen=True)
class Frame:
    """The public facts of a release: the box Θ, as (p,) corners, N, and the neighbours."""

    lower: Floats
    upper: Floats
    rows: int
    neighbours: Neighbours = field(default_factory=Neighbours)

    @property
    def middle(self) -> Floats:
        return (self.lower + self.upper) / 2

    def project(self, points: Floats) -> Floats:
        """The nearest points of Θ, with its midpoint for an undefined estimate."""
        return np.where(np.isnan(points), self.middle, points).clip(self.lower, self.upper)

    def interval(self, evidence: Evidence, points: Floats, level: float) -> tuple[Floats, Floats]:
        """Intervals around published points, cut to Θ unless they firmly contradict it."""
        (low, high), (least, most) = evidence.interval(level), evidence.interval(_FIRMLY)
        outside = (least > self.upper) | (most < self.lower)
        cut = np.minimum(self.project(low), points), np.maximum(self.project(high), points)
        return np.where(outside, low, cut[0]), np.where(outside, high, cut[1])


class SumNoise(NamedTuple):
    """The noise on each sum. By default there is none."""

    sd: float = 0.0
    kurtosis: float = 0.0
    norm: int = 1
    """The norm in which its sensitivity is measured."""

    def require(self, subject: str) -> None:
        """Refuse a mechanism that adds no noise to sums, for a `subject` that has no other way."""
        if not self.sd:
            raise ValueError(f"{subject} is made from noisy sums; choose laplace or gaussian")


class Statistic(RowTerms):
    """J estimators, one for each level of a tuning key, that need only the sums of the terms."""

    dim = 1
    """How many consecutive coordinates of θ they estimate."""
    level_dim = 1
    """How many consecutive coordinates must take the same level, which is then a penalty."""
    quantities: Sequence[str]
    """What each level estimates, in words."""
    largest_sd = math.inf
    """For a mean, the most that the standard deviation of one row's value can be."""
    counts_beyond = False
    """Whether a term counts the rows beyond the level."""
    noise_on_estimate = False
    """If set, the estimate is finished and clipped to Θ first, and that gets the noise."""

    def quantity(self, level: int, axis: int) -> str:
        """What a level estimates on one of the statistic's own axes, in words."""
        return self.quantities[level]

    @abstractmethod
    def evidence(self, sums: Floats, noise: SumNoise) -> Evidence:
        """The estimates and their errors, from sums (..., S) that carry this noise.

        They have the shape (..., J·dim), level by level. An estimate may be infinite, or NaN where
        it is undefined.
        """

    def evidence_by_axis(self, sums: Floats, noise: SumNoise) -> Evidence:
        """The same, as (..., J, dim)."""
        return self.evidence(sums, noise).map(lambda f: f.reshape(*f.shape[:-1], -1, self.dim))

    def exact_evidence(self, sums: Floats) -> Evidence:
        """The evidence (..., J·dim) from sums without noise."""
        return self.evidence(sums, SumNoise())

    def estimate(self, sums: Floats) -> Floats:
        """The quantity that each level names. A penalty only answers the noise, and is no part."""
        return self.exact_evidence(sums).without_shrinkage().estimate
