"""The mean of bounded columns."""

from __future__ import annotations

from collections.abc import Sequence
from operator import itemgetter
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from curator.estimands.clipping import (
    clipped_mean,
    clipped_range,
    knots_of,
    origin_of,
)
from curator.estimands.columns import Column, require_distinct, weighted_mean
from curator.estimands.laws import BetaLaw
from curator.estimands.of_columns import OfColumns
from curator.estimands.populations import (
    NodePopulations,
    Simulation,
    around,
    complement_around,
    trait,
)
from curator.estimands.tuning import LevelsKey, Tuning, round_numbers
from curator.privacy.statistics import Frame, Statistic, SumNoise
from curator.privacy.sums import Columns, Table, row_count
from curator.privacy.weights import WeightedMean
from randset.types import Floats

_AUTO_LEVELS = 27
"""Round numbers under the public bound: enough for one that is a billion times too loose."""
_TAIL_POINTS = 2.0 ** -np.arange(10)


class MeanTuning(Tuning):
    level_key = "clip"

    clip: LevelsKey | None = None
    """Values are clipped to ±clip. By default only to their public bounds."""


class MeanSimulation(Simulation):
    variation: Annotated[Any, trait(1e-15, 1e15)] = None
    """The standard deviation over the distance from the mean to 0 or to a bound, if nearer.
    It takes the place of `dispersion`."""
    zeros: Annotated[Any, trait(0, 1 - 1e-9)] = None
    """The share of the values that are exactly 0. The other traits describe the rest."""
    reach: Annotated[Any, trait(1, 1e100)] = None
    """How many times farther the values reach than their variance needs."""
    tail: Annotated[Any, trait(0.1, 20)] = None
    """The index of the power tail. At 1, each doubling holds half as many rows."""
    weight_share: Annotated[Any, trait(1e-9, 1)] = None
    """The mean weight, as a share of ``weight_max``."""
    weight_variation: Annotated[Any, trait(0, 1e3)] = None
    """The weights' standard deviation over their mean."""

    def draw_weights(self, largest: float, count: int, rng: np.random.Generator) -> BetaLaw:
        mean = largest * self.draw("weight_share", (0.03, 0.6), (count, 1), rng)
        variation = self.draw("weight_variation", (0.1, 1.5), (count, 1), rng)
        return BetaLaw(0, largest, mean, (variation * mean) ** 2)

    def draw_zeros(self, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
        """By default, half of the columns have some, and in those up to 99.7% of the values are."""
        if self.zeros is None and self.dispersion is None:  # they would add to a given dispersion
            return 1 - np.minimum(300.0 ** rng.uniform(-1, 1, shape), 1)
        return self.draw("zeros", (0, 0), shape, rng)


class SkewedColumn:
    """K laws of one column: zeros, a beta body and a power tail, with a given mean.

    The tail points away from 0 or from the nearer bound, and holds up to half of the variance
    of the values that are not 0.
    """

    def __init__(
        self, column: Column, means: Floats, simulation: MeanSimulation, rng: np.random.Generator
    ) -> None:
        self.origin, mean = origin_of(column), means.clip(*column.bounds)[:, None]
        room = np.where(mean < self.origin, column.lower, column.upper) - self.origin
        least = (mean - self.origin) / np.where(room == 0, 1, room)
        self.nonzero = np.maximum(1 - simulation.draw_zeros(mean.shape, rng), least)
        mean = (self.origin + (mean - self.origin) / self.nonzero).clip(*column.bounds)
        unit, sign = _from_nearest_anchor(column, mean)
        behind, ahead = mean - column.lower, column.upper - mean
        behind, ahead = np.where(sign > 0, [behind, ahead], [ahead, behind]).clip(1e-140)
        variance = (simulation.draw("variation", (0.1, 4), mean.shape, rng) * unit) ** 2
        if simulation.dispersion is not None and simulation.variation is None:
            variance = simulation.draw("dispersion", (1, 1), mean.shape, rng) * behind * ahead
        variance = variance.clip(1e-280, behind * ahead)
        least = 2 * np.sqrt(variance)
        behind = np.minimum(behind, np.maximum(np.maximum(unit, least), variance / ahead))
        reach = simulation.draw("reach", (1, 1000), mean.shape, rng)
        ahead = np.minimum(ahead, reach * np.maximum(variance / behind, least))

        excess = ahead * _TAIL_POINTS
        weights = _TAIL_POINTS ** -simulation.draw("tail", (1, 4), mean.shape, rng)
        weights = weights * (excess >= least)
        first, second = (np.vecdot(weights, excess**k)[:, None].clip(1e-280) for k in (1, 2))
        room = (ahead >= least) * (1 - variance / (behind * ahead)).clip(0) / 2
        factor = room * np.minimum(variance / second, behind / (2 * first))
        self.tail_values, self.tail_weights = mean + sign * excess, factor * weights

        self.body_weight = 1 - self.tail_weights.sum(axis=1, keepdims=True)
        shift = factor * first / self.body_weight
        left = (variance - factor * second) / self.body_weight - shift**2
        low, high = np.sort([mean - sign * behind, mean + sign * ahead], axis=0)
        self.body = BetaLaw(low, high, mean - sign * shift, left)

    def sample(self, rows: int, rng: np.random.Generator) -> Floats:
        values: Floats = self.body.sample((1, rows), rng)[0]
        point = np.searchsorted(self.tail_weights[0].cumsum(), rng.random(rows))
        in_tail = point < len(_TAIL_POINTS)
        values[in_tail] = self.tail_values[0, point[in_tail]]
        values[rng.random(rows) >= self.nonzero[0]] = self.origin
        return values

    def nodes(self, breaks: Floats) -> tuple[Floats, Floats]:
        if len(breaks):
            values, weights = self.body.nodes_between(breaks)
        else:
            values, weights = (each[:, 0] for each in self.body.nodes())
        weights = self.nonzero * np.c_[self.body_weight * weights, self.tail_weights]
        zeros = np.full_like(self.nonzero, self.origin)
        return np.c_[values, self.tail_values, zeros], np.c_[weights, 1 - self.nonzero]


def _from_nearest_anchor(column: Column, means: Floats) -> tuple[Floats, Floats]:
    """The distance of each mean from the nearest of its bounds and 0, and the direction away."""
    anchors = np.array([column.lower, origin_of(column), column.upper])
    nearest = anchors[abs(means[..., None] - anchors).argmin(axis=-1)]
    return abs(means - nearest), np.where((means < nearest) | (nearest == column.upper), -1.0, 1.0)


class MeanPopulations(NodePopulations):
    """Independent columns."""

    def __init__(
        self, laws: dict[str, SkewedColumn], breaks: Sequence[Floats], weights: dict[str, BetaLaw]
    ) -> None:
        self.laws, self.breaks, self.weights = laws, breaks, weights

    def sample(self, rows: int, rng: np.random.Generator) -> Table:
        table = {name: law.sample(rows, rng) for name, law in self.laws.items()}
        return table | {name: law.sample((1, rows), rng)[0] for name, law in self.weights.items()}

    def nodes(self, part: int) -> tuple[Table, Floats]:
        name = list(self.laws)[part]
        values, chances = self.laws[name].nodes(self.breaks[part])
        table = {name: values}
        for weight, law in self.weights.items():
            weights, shares = law.nodes()
            table, chances = {name: values[..., None], weight: weights}, chances[..., None] * shares
        return table, chances


class Mean(OfColumns[MeanTuning, MeanSimulation]):
    """E[X], for each of the `columns` X in [lower, upper]."""

    tuning_table = MeanTuning
    simulation_table = MeanSimulation

    kind: Literal["mean"]
    weight: str | None = None
    """A column of survey weights, which are clipped to between 0 and `weight_max`."""
    weight_max: float | None = Field(default=None, ge=1e-100, le=1e100)

    @model_validator(mode="after")
    def _has_a_bounded_weight(self) -> Self:
        if (self.weight is None) != (self.weight_max is None):
            raise ValueError("weight and weight_max, a public bound on the weights, go together")
        require_distinct([*self.columns, *(column.name for column in self._weights())])
        return self

    def _weights(self) -> list[Column]:
        return [] if self.weight is None else [Column(self.weight, 0, self.weight_max or 0)]

    @property
    def counted(self) -> str:
        return "rows" if self.weight is None else "weight"

    @property
    def names(self) -> list[str]:
        return list(self.columns)

    @property
    def units(self) -> list[str]:
        return [f"those of {name}" for name in self.columns]

    @property
    def summary(self) -> str:
        weighted = f", weighted by {self.weight}" * (self.weight is not None)
        return f"mean of {', '.join(self.columns)}{weighted}"

    @property
    def column_bounds(self) -> Columns:
        return {**super().column_bounds, **{each.name: each.bounds for each in self._weights()}}

    def levels(self, tuning: MeanTuning) -> Floats:
        each = []
        for column in self._bounded():
            bound, origin = max(map(abs, column.bounds)), abs(origin_of(column))
            room = bound - origin
            # Far from 0, the smallest steps must still be told apart from the origin.
            steps = round_numbers(room * 1e-10, room / 1.25)[-_AUTO_LEVELS:].clip(origin * 1e-14)
            automatic = np.r_[origin + steps, bound]
            each.append(automatic[-1:] if tuning.clip is None else tuning.listed_or(automatic))
        return np.column_stack(each)

    def implied_space(self, levels: Floats) -> tuple[Floats, Floats]:
        lower, upper = np.transpose(list(map(clipped_range, self._bounded(), levels.max(axis=0))))
        return lower, upper

    def plausible_sizes(self, levels: Floats) -> tuple[Floats, Floats] | None:
        if len(levels) == 1:
            return None
        origins = np.abs([origin_of(column) for column in self._bounded()])
        largest = np.abs(self.implied_space(levels)).max(axis=0) - origins
        smallest = np.minimum(levels[0] - origins, largest)
        return np.maximum(smallest / 10, largest * 1e-5), largest / 5

    def statistics(
        self, tuning: MeanTuning, levels: Floats, frame: Frame, noise: SumNoise
    ) -> Sequence[Statistic]:
        each = zip(self._bounded(), levels.T, frame.lower, frame.upper, strict=True)
        means = [clipped_mean(c, own, (low, high), frame.rows, noise) for c, own, low, high in each]
        for weight in self._weights():
            noise.require("a weighted mean")
            means = [
                WeightedMean(
                    mean, itemgetter(weight.name), weight.upper, f", weighted by {weight.name}"
                )
                for mean in means
            ]
        return means

    def populations(
        self,
        simulation: MeanSimulation,
        tunings: Sequence[MeanTuning],
        frame: Frame,
        thetas: Floats,
        rng: np.random.Generator,
    ) -> MeanPopulations:
        columns, levels = self._bounded(), np.sort(np.vstack(list(map(self.levels, tunings))), 0)
        laws = {
            column.name: SkewedColumn(column, means, simulation, rng)
            for column, means in zip(columns, thetas.T, strict=True)
        }
        weights = {
            column.name: simulation.draw_weights(column.upper, len(thetas), rng)
            for column in self._weights()
        }
        breaks = [knots[1:-1] for knots in map(knots_of, columns, levels.T)]
        return MeanPopulations(laws, breaks, weights)

    def value(self, rows: Table, tuning: MeanTuning) -> Floats:
        weights = rows[self.weight] if self.weight else np.ones(row_count(rows))
        return np.array([weighted_mean(rows[name], weights) for name in self.columns])

    def learn(self, pilot: Table, tuning: MeanTuning) -> dict[str, Any]:
        scales, shares, variations, reaches = [], [], [], []
        for column in self._bounded():
            values, origin = pilot[column.name], origin_of(column)
            scales.append(max(abs(values.mean() - origin), 1e-3 * values.std()))
            shares.append(np.mean(values != origin))
            values = values[values != origin] if shares[-1] else values
            mean, sd = values.mean(), max(values.std(), 1e-15 * column.radius)
            unit, sign = _from_nearest_anchor(column, np.array(mean))
            unit = np.maximum(unit, 1e-3 * sd)
            variations.append(sd / unit)
            behind = min(abs(mean - column.bounds[int(sign < 0)]), max(unit, 2 * sd))
            reaches.append((sign * (values - mean)).max() / max(sd**2 / max(behind, unit), 2 * sd))
        learnt = {
            "scale": around(scales),
            "zeros": complement_around(shares),
            "variation": around(variations, 1e-15, 1e15),
            "reach": around(reaches, least=1),
        }
        for column in self._weights():
            weights = pilot[column.name].clip(1e-6 * column.upper)
            learnt["weight_share"] = around(weights.mean() / column.upper, most=1)
            learnt["weight_variation"] = around(weights.std() / weights.mean(), 0, 1e3)
        return learnt
