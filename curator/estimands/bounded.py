"""Columns with public bounds, and the law that simulations give them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import Field

from curator.estimands.base import Simulation
from curator.privacy.sums import Columns
from randset.types import Floats


class BoundedSimulation(Simulation):
    """The ``[simulation]`` keys for bounded columns."""

    dispersion: float = Field(1 / 3, gt=0, le=1)
    """The variance, as a share of the largest that the bounds and the mean allow."""

    def departures(self) -> Mapping[str, Mapping[str, Any]]:
        return {
            "a quarter of the variance": {"dispersion": self.dispersion / 4},
            "every value at one of its bounds": {"dispersion": 1.0},
            **super().departures(),
        }


@dataclass(frozen=True)
class BoundedColumns:
    """The columns `names`, with (p,) bounds."""

    names: Sequence[str]
    lower: Floats
    upper: Floats

    @classmethod
    def of(
        cls, names: Sequence[str], lower: Sequence[float], upper: Sequence[float]
    ) -> BoundedColumns:
        """Check the bounds, of which one may stand for every column."""
        for key, bounds in ("lower", lower), ("upper", upper):
            if len(bounds) not in (1, len(names)):
                raise ValueError(f"{key} has {len(bounds)} values for {len(names)} columns")
        columns = cls(names, np.resize(lower, len(names)), np.resize(upper, len(names)))
        for name, (low, high) in columns.bounds.items():
            if not high - low > 1e-100:
                raise ValueError(f"the lower bound of {name!r} must be below its upper bound")
        return columns

    @property
    def bounds(self) -> Columns:
        pairs = zip(self.lower.tolist(), self.upper.tolist(), strict=True)
        return dict(zip(self.names, pairs, strict=True))

    def sample(
        self, means: Floats, dispersion: float, rows: int, rng: np.random.Generator
    ) -> dict[str, Floats]:
        """Independent beta columns. One whose mean is not inside its bounds is constant."""
        table, size = {}, 1 / dispersion - 1
        for (name, (low, high)), mean in zip(self.bounds.items(), means, strict=True):
            share = (mean - low) / (high - low)
            if not 0 < share < 1:
                table[name] = np.full(rows, mean)
            elif size == 0:
                table[name] = np.where(rng.random(rows) < share, high, low)
            else:
                table[name] = low + (high - low) * rng.beta(share * size, (1 - share) * size, rows)
        return table

    def nodes(self, means: Floats, dispersion: float) -> tuple[dict[str, Floats], Floats]:
        """2p + 1 rows within the bounds that have the first two moments of `sample`, (K, 2p + 1).

        Each column in turn moves towards each of its bounds, and the last row is the mean.
        """
        count, p = means.shape
        inside = means.clip(self.lower, self.upper)
        share = (inside - self.lower) / (self.upper - self.lower)
        table = {}
        for j, (name, bounds) in enumerate(self.bounds.items()):
            table[name] = np.repeat(means[:, j, None], 2 * p + 1, axis=1)
            table[name][:, [j, p + j]] += dispersion**0.5 * (bounds - inside[:, j, None])
        return table, np.column_stack([1 - share, share, np.full(count, 1.0 - p)])
