"""An outcome with public bounds, whose simulated mean differs from row to row."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from curator.estimands.bounded import BoundedColumns
from randset.types import Floats


@dataclass(frozen=True)
class Outcome:
    """The column `name`, clipped to [lower, upper]."""

    name: str
    lower: float
    upper: float

    def __post_init__(self) -> None:
        BoundedColumns.of([self.name], [self.lower], [self.upper])

    @property
    def middle(self) -> float:
        return (self.lower + self.upper) / 2

    @property
    def radius(self) -> float:
        return (self.upper - self.lower) / 2

    def scaled(self, values: Floats) -> Floats:
        """The values on a scale where the bounds are ±1."""
        return ((values - self.middle) / self.radius).clip(-1, 1)


@dataclass(frozen=True)
class OutcomeLaw:
    """A beta law on the bounds with any given mean, which is clipped to them.

    Its variance is `sd`² where the bounds allow; without `sd`, a share `dispersion` of the most
    that they allow.
    """

    outcome: Outcome
    dispersion: float
    sd: float | None = None

    def _shape(self, means: Floats) -> tuple[Floats, Floats]:
        share = (self.outcome.scaled(means) + 1) / 2
        if self.sd is None:
            return share, np.full_like(share, self.dispersion)
        variance = max((self.sd / (2 * self.outcome.radius)) ** 2, 1e-30)
        return share, variance / np.maximum(share * (1 - share), variance)

    def sample(self, means: Floats, rng: np.random.Generator) -> Floats:
        share, dispersion = self._shape(means)
        size = np.maximum(1 / dispersion - 1, 1e-9)  # so small a size leaves only the two bounds
        draws = rng.beta(np.maximum(share * size, 1e-30), np.maximum((1 - share) * size, 1e-30))
        return self.outcome.lower + 2 * self.outcome.radius * draws

    def nodes(self, means: Floats) -> tuple[Floats, Floats]:
        """Two values with the first two moments of `sample`, and their weights, on a last axis."""
        share, dispersion = (part[..., None] for part in self._shape(means))
        points = share + np.sqrt(dispersion) * (np.arange(2) - share)
        weights = np.concatenate([1 - share, share], axis=-1)
        return self.outcome.lower + 2 * self.outcome.radius * points, weights
