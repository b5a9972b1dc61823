"""The mean of the treated rows less that of the others."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from operator import itemgetter
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import model_validator

from curator.estimands.clipping import clipped_mean, origin_of
from curator.estimands.columns import require_distinct, weighted_mean
from curator.estimands.effects import Effect, EffectSimulation
from curator.estimands.group_populations import GroupPopulations
from curator.estimands.mean import Mean, MeanSimulation, MeanTuning
from curator.estimands.populations import around, trait
from curator.privacy.evidence import Evidence
from curator.privacy.groups import GroupedSums
from curator.privacy.statistics import Frame, Statistic, SumNoise
from curator.privacy.sums import Columns, Table
from randset.types import Floats


class DifferenceSimulation(EffectSimulation, MeanSimulation):
    treated_share: Annotated[Any, trait(1e-9, 1 - 1e-9)] = None


class MeanDifference(GroupedSums):
    def __init__(self, mean: Statistic, treatment: str, phrase: str) -> None:
        super().__init__(mean, itemgetter(treatment), 2)
        self.quantities = [f"{quantity}, {phrase}" for quantity in mean.quantities]
        self.counts_beyond = mean.counts_beyond

    def evidence(self, sums: Floats, noise: SumNoise) -> Evidence:
        shown = self.group_evidence(sums, noise)
        control, treated = (shown.map(itemgetter((..., arm, slice(None), 0))) for arm in (0, 1))
        return treated.minus(control)

    def estimate(self, sums: Floats) -> Floats:
        return np.diff(self.each.estimate(self.by_group(sums)), axis=-2)[..., 0, :]


class Difference(Effect[MeanTuning, DifferenceSimulation]):
    """E[Y | treated] − E[Y | control], which is the average effect in a randomised experiment."""

    tuning_table = MeanTuning
    simulation_table = DifferenceSimulation

    kind: Literal["difference"]
    treatment: str

    @model_validator(mode="after")
    def _has_two_columns(self) -> Self:
        require_distinct([self.outcome, self.treatment])
        return self

    @property
    def _mean(self) -> Mean:
        return Mean(kind="mean", columns=(self.outcome,), lower=(self.lower,), upper=(self.upper,))

    @property
    def summary(self) -> str:
        return f"difference in mean {self.outcome} by {self.treatment}"

    @property
    def column_bounds(self) -> Columns:
        return {self.outcome: (self.lower, self.upper), self.treatment: (0, 1)}

    def levels(self, tuning: MeanTuning) -> Floats:
        return self._mean.levels(tuning)

    def plausible_sizes(self, levels: Floats) -> tuple[Floats, Floats] | None:
        return self._mean.plausible_sizes(levels)

    def statistics(
        self, tuning: MeanTuning, levels: Floats, frame: Frame, noise: SumNoise
    ) -> Sequence[Statistic]:
        noise.require("a difference")
        outcome = self.bounded_outcome
        mean = clipped_mean(outcome, levels[:, 0], outcome.bounds, frame.rows, noise)
        phrase = f"where {self.treatment} = {self.treated}, less that where it is {self.control}"
        return [MeanDifference(mean, self.treatment, phrase)]

    def populations(
        self,
        simulation: DifferenceSimulation,
        tunings: Sequence[MeanTuning],
        frame: Frame,
        thetas: Floats,
        rng: np.random.Generator,
    ) -> GroupPopulations:
        outcome, half = self.bounded_outcome, abs(thetas) / 2
        level = simulation.draw_level(outcome, thetas, rng)
        if simulation.level is None and len(self.levels(tunings[0])) > 1:
            # The bounds may be loose, so the means are sized by their difference.
            away = np.sign(level - origin_of(outcome))
            level = origin_of(outcome) + away * half * 100 ** rng.random(thetas.shape)
        level = level.clip(outcome.lower + half, outcome.upper - half)
        means = (level + thetas * [-0.5, 0.5]).reshape(-1, 1)
        treated = simulation.draw("treated_share", (0.05, 0.5), thetas.shape, rng)
        own = replace(frame, lower=np.array([outcome.lower]), upper=np.array([outcome.upper]))
        each = partial(self._mean.populations, simulation, tunings, own)
        return GroupPopulations(each, self.treatment, means, np.c_[1 - treated, treated], rng)

    def value(self, rows: Table, tuning: MeanTuning) -> Floats:
        y, d = rows[self.outcome], rows[self.treatment]
        return np.array([weighted_mean(y, d) - weighted_mean(y, 1 - d)])

    def learn(self, pilot: Table, tuning: MeanTuning) -> dict[str, Any]:
        treated = around(pilot[self.treatment].mean(), 1e-9, 1 - 1e-9)
        learnt = self._mean.learn(pilot, tuning) | self.learn_effect(pilot, tuning)
        return learnt | {"treated_share": treated}
