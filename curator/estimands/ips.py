"""The average treatment effect by inverse propensity scores (section 5.1 of the paper)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AliasChoices, Field, model_validator

from curator.estimands.columns import Column, in_words, require_distinct, weighted_mean
from curator.estimands.effects import Effect, EffectSimulation
from curator.estimands.hajek import HajekEstimator
from curator.estimands.laws import BetaLaw, PowerLaw
from curator.estimands.populations import NodePopulations, around, trait
from curator.estimands.trimming import TrimmedValue
from curator.estimands.tuning import LevelsKey, Tuning, round_numbers
from curator.privacy.statistics import Frame, Statistic, SumNoise
from curator.privacy.sums import Columns, Table
from randset.types import Floats

AUTO_TRIMS = np.r_[round_numbers(1e-4, 0.2), 0.3, 0.4]
_OVERLAPS = 0.1, 100.0
_FINER_BREAKS = 0.5 ** np.arange(2, 10)  # the outcome changes with p, also between the levels


class PropensityTuning(Tuning):
    level_key = "trim"

    trim: LevelsKey
    """Rows are kept if their propensity lies in [trim, 1 − trim]."""

    @model_validator(mode="after")
    def _keeps_some_rows(self) -> Self:
        levels = AUTO_TRIMS if self.trim is None else self.listed_or(AUTO_TRIMS)
        if not 1e-15 < levels[0] <= levels[-1] < 0.5:
            raise ValueError("trim must be greater than 1e-15 and less than 0.5")
        return self


class PropensitySimulation(EffectSimulation):
    """The propensity p is symmetric about ½, with P(min(p, 1 − p) ≤ t) = (t / balance)^overlap."""

    overlap: Annotated[Any, trait(*_OVERLAPS)] = None
    balance: Annotated[Any, trait(1e-12, 0.5)] = None
    """The largest min(p, 1 − p), which is small for a rare treatment. ½ if `overlap` is given."""
    confounding: Annotated[Any, trait(-1, 1)] = None
    """How far both potential outcomes rise with p, as a share of the room that the bounds leave."""
    heterogeneity: Annotated[Any, trait(-1, 1)] = None
    """Likewise, how much larger the effect is where p is near ½. It makes trimming biased."""

    @model_validator(mode="after")
    def _stays_within_bounds(self) -> Self:
        if self.size_of("confounding") + self.size_of("heterogeneity") > 1 + 1e-12:
            raise ValueError("the sizes of confounding and heterogeneity must add up to at most 1")
        return self

    def size_of(self, key: str) -> float:
        return float(np.abs(getattr(self, key) or 0).max())


@dataclass(frozen=True)
class WeightedOutcome(TrimmedValue):
    """(y − m)(d/p − (1 − d)/(1 − p)), with m the middle of y's bounds.

    Taking m away halves the sensitivity and adds no bias, since the second factor has mean 0.
    """

    estimand: InversePropensity

    def values(self, rows: Table) -> Floats:
        names = self.estimand
        p, centered = rows[names.propensity], rows[names.outcome] - names.bounded_outcome.middle
        return centered * (rows[names.treatment] - p) / (p * (1 - p))

    def scores(self, rows: Table) -> Floats:
        p = rows[self.estimand.propensity]
        return np.minimum(p, 1 - p + 2e-16)  # 1 − 0.93 rounds to less than 0.07

    def bounds(self, level: float) -> tuple[float, float]:
        largest = self.estimand.bounded_outcome.radius / level
        return -largest, largest

    def quantity(self, level: float) -> str:
        within = f"{in_words(level)} ≤ {self.estimand.propensity} ≤ {in_words(1 - level)}"
        return f"{self.estimand.summary} where {within}"


class PropensityPopulations(NodePopulations):
    names: Any

    def __init__(
        self,
        estimand: Effect[Any, Any],
        simulation: PropensitySimulation,
        trims: Floats,
        thetas: Floats,
        rng: np.random.Generator,
    ) -> None:
        self.names, self.trims, self.thetas, each = estimand, trims, thetas, thetas.shape
        self.outcome = estimand.bounded_outcome
        # Half of the designs reach p = ½. The rest stay short of it, but not of every level.
        least = 0.5 if simulation.overlap is not None else min(max(0.02, 2 * trims[0]), 0.5)
        balance = simulation.draw("balance", (least, 0.25 / least), each, rng).clip(max=0.5)
        self.law = PowerLaw(simulation.draw("overlap", (0.5, 20), each, rng), balance)
        self.mean_evenness = self.law.shape / (self.law.shape + 1)
        self.level = simulation.draw_level(self.outcome, thetas, rng)
        self.dispersion = simulation.draw("dispersion", (0.02, 1), each, rng)
        room = (self.outcome.radius - abs(self.level - self.outcome.middle) - abs(thetas) / 2).clip(
            0
        )
        keys = "confounding", "heterogeneity"
        free = min(0.5, 1 - sum(map(simulation.size_of, keys)))
        self.confounding, self.heterogeneity = (
            room * simulation.draw(key, (-free, free), each, rng) for key in keys
        )

    def _outcomes(self, p: Floats, d: Floats) -> BetaLaw:
        """The laws of y in each population, for rows (K, m)."""
        evenness = np.minimum(p, 1 - p) / self.law.top - self.mean_evenness
        effect = self.thetas + 2 * self.heterogeneity * evenness
        means = self.level + self.confounding * (2 * p - 1) + (d - 0.5) * effect
        return BetaLaw.dispersed(*self.outcome.bounds, means, self.dispersion)

    def _table(self, y: Floats, d: Floats, p: Floats) -> Table:
        return {self.names.outcome: y, self.names.treatment: d, self.names.propensity: p}

    def sample(self, rows: int, rng: np.random.Generator) -> Table:
        tail = self.law.sample(rows, rng)
        p = np.where(rng.random(rows) < 0.5, tail, 1 - tail)
        d = (rng.random(rows) < p).astype(float)
        return self._table(self._outcomes(p, d).sample(None, rng)[0], d, p)

    def nodes(self, part: int) -> tuple[Table, Floats]:
        tail, mass = self.law.nodes_between(np.union1d(self.trims, _FINER_BREAKS))
        p = np.tile(np.c_[tail, 1 - tail], 2)
        d = np.repeat([0.0, 1.0], p.shape[1] // 2)
        y, weights = self._outcomes(p, d).nodes()
        shares = np.tile(mass / 2, 4) * np.where(d, p, 1 - p)
        return self._table(y, d[:, None], p[..., None]), shares[..., None] * weights


class InversePropensity(Effect[PropensityTuning, PropensitySimulation]):
    """E[Y₁ − Y₀], for an `outcome` in [lower, upper] and a `treatment` with two codes.

    The column `propensity` must come from the design or from a public model: a model fitted to the
    same table lets one row change every row's value, and voids the guarantee.
    """

    tuning_table = PropensityTuning
    simulation_table = PropensitySimulation

    kind: Literal["ips"]
    treatment: str
    propensity: str
    normalise: bool = Field(False, validation_alias=AliasChoices("normalise", "normalize"))
    """Divide each arm's weighted sum by the sum of its weights, and not by the number of rows."""

    @model_validator(mode="after")
    def _has_three_columns(self) -> Self:
        require_distinct([self.outcome, self.treatment, self.propensity])
        return self

    @property
    def summary(self) -> str:
        return f"average effect of {self.treatment} on {self.outcome}"

    @property
    def column_bounds(self) -> Columns:
        unit = (0.0, 1.0)
        return {self.outcome: (self.lower, self.upper), self.treatment: unit, self.propensity: unit}

    def levels(self, tuning: PropensityTuning) -> Floats:
        return tuning.listed_or(AUTO_TRIMS)[::-1, None]

    def statistics(
        self, tuning: PropensityTuning, levels: Floats, frame: Frame, noise: SumNoise
    ) -> Sequence[Statistic]:
        if self.normalise:
            noise.require("a self-normalised effect")
            return [HajekEstimator(WeightedOutcome(self), levels[:, 0], frame.rows, noise)]
        span = frame.lower[0], frame.upper[0]
        return [WeightedOutcome(self).statistic(levels[:, 0], span, frame.rows, noise)]

    def populations(
        self,
        simulation: PropensitySimulation,
        tunings: Sequence[PropensityTuning],
        frame: Frame,
        thetas: Floats,
        rng: np.random.Generator,
    ) -> PropensityPopulations:
        trims = np.unique(np.vstack(list(map(self.levels, tunings))))
        return PropensityPopulations(self, simulation, trims, thetas, rng)

    def value(self, rows: Table, tuning: PropensityTuning) -> Floats:
        if not self.normalise:
            return np.array([WeightedOutcome(self).untrimmed_mean(rows)])
        defined = WeightedOutcome(self).scores(rows) > 1e-15
        y, d, p = (rows[name][defined] for name in self.column_bounds)
        return np.array([weighted_mean(y, d / p) - weighted_mean(y, (1 - d) / (1 - p))])

    def learn(self, pilot: Table, tuning: PropensityTuning) -> dict[str, Any]:
        tails = WeightedOutcome(self).scores(pilot)
        return self.learn_effect(pilot, tuning) | learn_propensities(
            tails, self.bounded_outcome, pilot
        )


def learn_propensities(tails: Floats, outcome: Column, pilot: Table) -> dict[str, Any]:
    """The keys of ``[simulation]`` for a pilot whose rows have these min(p, 1 − p)."""
    tails = tails.clip(1e-15)
    return {
        "overlap": around(1 / max(np.log(tails.max() / tails).mean(), 1e-9), *_OVERLAPS),
        "balance": float(tails.max().clip(1e-12, 0.5)),
        "dispersion": around(outcome.dispersion(pilot[outcome.name]), 1e-9, 1),
    }
