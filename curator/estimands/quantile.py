"""Quantiles of bounded columns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from curator.estimands.clipping import clipped_range, origin_of
from curator.estimands.columns import Column, in_words, listed
from curator.estimands.mean import MeanTuning
from curator.estimands.of_columns import OfColumns
from curator.estimands.populations import Populations, Simulation, around, trait
from curator.estimands.tables import Sampling
from curator.estimands.tuning import round_numbers
from curator.privacy.quantiles import Quantiles
from curator.privacy.statistics import Frame, Statistic, SumNoise
from curator.privacy.sums import RowTerms, Steps, Table
from curator.privacy.tallies import ExactTally, SketchedTally
from randset.types import Floats

MAX_QUANTILES = 99
_LOOSEST = 1e9
"""Sizes are told apart down to the public bound over this."""
_NAMES = {0.25: "first quartile", 0.5: "median", 0.75: "third quartile"}


def _in_order(shares: tuple[float, ...]) -> tuple[float, ...]:
    if not all(0 < share < 1 for share in shares):
        raise ValueError("each q must lie strictly between 0 and 1, such as 0.5 for the median")
    if not (np.diff(shares) > 0).all():
        raise ValueError("list each q once, in increasing order")
    return shares


Shares = Annotated[
    tuple[float, ...],
    BeforeValidator(listed),
    Field(min_length=1, max_length=MAX_QUANTILES),
    AfterValidator(_in_order),
]


class QuantileSimulation(Simulation):
    variation: Annotated[Any, trait(1e-15, 1e15)] = None
    """The standard deviation of a normal law with the column's density at a quantile, over the
    quantile's distance from 0 or from the bound nearest 0."""

    @model_validator(mode="after")
    def _has_no_dispersion(self) -> Self:
        if self.dispersion is not None:
            raise ValueError("a quantile's error does not turn on dispersion; give variation")
        return self


@dataclass(frozen=True)
class QuantileLaw:
    """K laws of one column, as values (K, m) that are linear between m normal `scores`."""

    column: Column
    shares: Floats
    scores: Floats
    values: Floats

    @classmethod
    def through(cls, column: Column, shares: Floats, quantiles: Floats, variation: Floats) -> Self:
        """With these (K, k) `quantiles`. Equal ones make a heap, as does a tail past a bound."""
        from scipy.special import ndtri

        z = ndtri(shares)
        secants = np.pad(np.diff(quantiles) / np.diff(z), [(0, 0), (1, 1)], constant_values=np.inf)
        slopes = variation * abs(quantiles - origin_of(column))
        slopes = np.minimum(slopes, 1.5 * np.minimum(secants[:, 1:], secants[:, :-1]))
        gaps = np.r_[30, np.diff(z), 30] / 3
        offsets = np.stack([-gaps[:-1], 0 * z, gaps[1:]], axis=-1)
        values = quantiles[..., None] + slopes[..., None] * offsets
        return cls(column, shares, (z[:, None] + offsets).ravel(), values.reshape(len(values), -1))

    def at(self, shares: Floats) -> Floats:
        """The values at `shares` (R, K, n) of the way through each law."""
        from scipy.special import ndtri

        each = zip(ndtri(shares).swapaxes(0, 1), self.values, strict=True)
        values = np.stack([np.interp(z, self.scores, own) for z, own in each], axis=1)
        return np.asarray(values.clip(*self.column.bounds))


@dataclass(frozen=True)
class DrawnTallies:
    tallies: Steps

    def sums(self, terms: RowTerms, blocks: int, rng: np.random.Generator) -> Steps:
        return self.tallies


@dataclass(frozen=True)
class QuantilePopulations(Populations):
    """Independent columns."""

    laws: Sequence[QuantileLaw]

    def sample(self, rows: int, rng: np.random.Generator) -> Table:
        return {law.column.name: law.at(rng.random((1, 1, rows)))[0, 0] for law in self.laws}

    def tables(self, part: int, sampling: Sampling, rng: np.random.Generator) -> DrawnTallies:
        """Order statistics, from their gamma spacings: evenly spread, and close near each q."""
        law, shape = self.laws[part], (sampling.repeats, *sampling.complete.shape)
        rows = rng.binomial(sampling.rows, sampling.complete, shape)
        near = np.sinh(np.linspace(-3, 3, 2 * max(36 // len(law.shares), 1) + 1)) / 2
        close = (law.shares[:, None] + near / sampling.rows**0.5).ravel()
        shares = np.sort(np.r_[np.linspace(0, 1, 33), close].clip(0, 1))
        ranks = np.ceil(shares * rows).clip(np.minimum(rows, 1))
        sums = rng.standard_gamma(np.diff(ranks, prepend=0, append=rows + 1)).cumsum(axis=-1)
        values = law.at(sums[..., :-1] / sums[..., -1:])
        pairs = (each.reshape(-1, len(shares)) for each in (values, ranks))
        return DrawnTallies(np.array(list(map(SketchedTally, *pairs))).reshape(-1, 1, 1))


class Quantile(OfColumns[MeanTuning, QuantileSimulation]):
    """For each of the `columns` and each `q`, the least x with P(X ≤ x) ≥ q."""

    tuning_table = MeanTuning
    simulation_table = QuantileSimulation

    kind: Literal["quantile"]
    q: Shares

    def _by_column(self, values: Floats) -> Floats:
        """From (..., p) to (columns, ..., k)."""
        return np.moveaxis(values.reshape(*values.shape[:-1], len(self.columns), -1), -2, 0)

    @property
    def names(self) -> list[str]:
        return [f"{name} {in_words(100 * q)}%" for name in self.columns for q in self.q]

    @property
    def part_dims(self) -> list[int]:
        return [len(self.q)] * len(self.columns)

    @property
    def units(self) -> list[str]:
        return [f"those of {name}" for name in self.columns for _ in self.q]

    @property
    def summary(self) -> str:
        several = f"{', '.join(map(in_words, self.q))} quantiles"
        return (
            f"{_in_words(self.q[0]) if len(self.q) == 1 else several} of {', '.join(self.columns)}"
        )

    def levels(self, tuning: MeanTuning) -> Floats:
        each = []
        for column in self._bounded():
            bound, origin = max(map(abs, column.bounds)), abs(origin_of(column))
            top = np.ceil(np.log10((bound - origin) / 1.25))
            steps = (10 ** np.arange(top - 7, top)).clip(origin * 1e-14)
            automatic = np.r_[origin + steps, bound]
            each.append(automatic[-1:] if tuning.clip is None else tuning.listed_or(automatic))
        return np.column_stack(each).repeat(len(self.q), axis=1)

    def implied_space(self, levels: Floats) -> tuple[Floats, Floats]:
        widest = self._by_column(levels).max(axis=(1, 2))
        lower, upper = np.repeat(
            list(map(clipped_range, self._bounded(), widest)), len(self.q), 0
        ).T
        return lower, upper

    def plausible_sizes(self, levels: Floats) -> tuple[Floats, Floats]:
        lower, upper = self.implied_space(levels)
        origins = np.clip(0, lower, upper)
        largest = np.maximum(upper - origins, origins - lower)
        return largest * 1e-5, largest / 2

    def attainable(self, thetas: Floats) -> Floats:
        return np.hstack(list(np.sort(self._by_column(thetas), axis=-1)))

    def statistics(
        self, tuning: MeanTuning, levels: Floats, frame: Frame, noise: SumNoise
    ) -> Sequence[Statistic]:
        # `noise` supposes a sensitivity of 1 for each quantile. A column's histograms have one.
        per_column = (1 if frame.neighbours.add_remove else 2) / len(self.q)
        signal = frame.rows / max(noise.sd * per_column ** (1 / noise.norm), 1e-300)
        statistics = []
        for column, own in zip(self._bounded(), self._by_column(levels)[..., 0], strict=True):
            ranges = np.array([clipped_range(column, level) for level in own])
            words = [[_quantity(column, q, *each) for q in self.q] for each in ranges]
            spikes = np.unique([origin_of(column), *ranges[-1]])
            statistics.append(
                Quantiles(
                    column.name,
                    np.array(self.q),
                    _knots(origin_of(column), *ranges[-1]),
                    spikes,
                    ranges,
                    words,
                    signal,
                    noise.norm,
                    frame.neighbours,
                )
            )
        return statistics

    def populations(
        self,
        simulation: QuantileSimulation,
        tunings: Sequence[MeanTuning],
        frame: Frame,
        thetas: Floats,
        rng: np.random.Generator,
    ) -> QuantilePopulations:
        laws = []
        for column, own in zip(self._bounded(), self._by_column(thetas), strict=True):
            variation = simulation.draw("variation", (0.1, 2), (len(own), 1), rng)
            laws.append(QuantileLaw.through(column, np.array(self.q), np.sort(own), variation))
        return QuantilePopulations(laws)

    def value(self, rows: Table, tuning: MeanTuning) -> Floats:
        shares = np.array(self.q)
        return np.concatenate([ExactTally([rows[name]]).quantiles(shares) for name in self.columns])

    def learn(self, pilot: Table, tuning: MeanTuning) -> dict[str, Any]:
        from scipy.special import ndtr, ndtri

        scales, variations = [], []
        for column in self._bounded():
            values = pilot[column.name]
            step = 2 * len(values) ** (-1 / 3)
            shares = ndtr(ndtri(self.q) + np.array([[-step], [0], [step]]))
            low, middle, high = np.quantile(values, shares)
            least = max(1e-3 * values.std(), column.radius / _LOOSEST)
            scales.append(abs(middle - origin_of(column)).clip(least))
            variations.append((high - low) / (2 * step) / scales[-1])
        spread = [each for each in np.ravel(variations) if each > 0] or [1e-6]
        return {"scale": around(scales), "variation": around(spread, 1e-15, 1e15)}


def _knots(origin: float, low: float, high: float) -> Floats:
    room = max(high - origin, origin - low)
    steps = round_numbers(max(room / _LOOSEST, abs(origin) * 1e-14), room)
    return np.unique(np.r_[low, origin - steps, origin, origin + steps, high].clip(low, high))


def _in_words(q: float) -> str:
    return _NAMES.get(q, f"{in_words(q)} quantile")


def _quantity(column: Column, q: float, low: float, high: float) -> str:
    clipping = f", clipped to between {in_words(low)} and {in_words(high)}"
    return f"{_in_words(q)} of {column.name}" + clipping * ((low, high) != column.bounds)
