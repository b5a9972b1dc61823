"""The coefficients of a linear regression."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
from pydantic import model_validator

from curator.estimands.base import Estimand
from curator.estimands.columns import Bound, Column, Names, plain_name, require_distinct
from curator.estimands.design import Design
from curator.estimands.least_squares import LeastSquares
from curator.estimands.linear_populations import LinearPopulations, RegressionSimulation
from curator.estimands.populations import PILOT_SLACK, around, spread_over
from curator.estimands.tuning import PenaltiesKey, Tuning, round_numbers
from curator.privacy.statistics import Frame, Statistic, SumNoise
from curator.privacy.sums import Columns, Table
from randset.types import Floats

MAX_COVARIATES = 50
_STEEPEST = 1000.0
"""Without [space], a slope may take the outcome across its bounds this many times over."""


class RegressionTuning(Tuning):
    level_key = "ridge"

    ridge: PenaltiesKey | None = None
    """The penalty on the squared slopes, beside the mean squared residual, with bounds of ±1."""


class Regression(Estimand[RegressionTuning, RegressionSimulation]):
    """The least-squares coefficients of `outcome` on a constant and the `covariates`."""

    tuning_table = RegressionTuning
    simulation_table = RegressionSimulation

    kind: Literal["regression"]
    outcome: str
    covariates: Names
    bounds: dict[str, tuple[Bound, Bound]]

    @model_validator(mode="after")
    def _has_bounds(self) -> Self:
        if len(self.covariates) > MAX_COVARIATES:
            raise ValueError(
                f"a regression takes up to {MAX_COVARIATES} covariates, not {len(self.covariates)}"
            )
        used = [*self.covariates, self.outcome]
        require_distinct(used)
        require_distinct(list(self.bounds))
        given = {plain_name(name): ends for name, ends in self.bounds.items()}
        if lacking := [name for name in used if plain_name(name) not in given]:
            raise ValueError(
                f"bounds lacks {', '.join(lacking)}: the outcome and each covariate need public "
                "bounds, as in bounds = { age = [16, 100] }"
            )
        if spare := [name for name in self.bounds if plain_name(name) not in map(plain_name, used)]:
            raise ValueError(f"bounds names {', '.join(spare)}, which the regression does not use")
        # In one order and spelling, so that the same query has the same key.
        vars(self)["bounds"] = {name: given[plain_name(name)] for name in used}
        _ = self.design
        return self

    @property
    def design(self) -> Design:
        *covariates, outcome = (Column(name, *ends) for name, ends in self.bounds.items())
        return Design(tuple(covariates), outcome)

    @property
    def names(self) -> list[str]:
        return ["(constant)" if "constant" in self.covariates else "constant", *self.covariates]

    @property
    def part_dims(self) -> list[int]:
        return [self.dim]

    @property
    def units(self) -> list[str]:
        slopes = [f"{self.outcome} per unit of {name}" for name in self.covariates]
        return [f"those of {self.outcome}", *slopes]

    @property
    def summary(self) -> str:
        return f"regression of {self.outcome} on {', '.join(self.covariates)}"

    @property
    def column_bounds(self) -> Columns:
        return self.bounds

    def levels(self, tuning: RegressionTuning) -> Floats:
        automatic = np.r_[0, round_numbers(1e-6, 20)]
        penalties = automatic[:1] if tuning.ridge is None else tuning.listed_or(automatic)
        return np.tile(penalties[::-1, None], self.dim)

    def implied_space(self, levels: Floats) -> tuple[Floats, Floats]:
        """No bounds confine the coefficients of collinear covariates, so this is merely wide."""
        middle = self.design.unscaled(np.zeros(self.dim))
        reach = _STEEPEST * abs(self.design.readout).sum(axis=1)
        return middle - reach, middle + reach

    def expected(self, simulation: RegressionSimulation, frame: Frame, thetas: Floats) -> Floats:
        simulation.require_size(len(self.covariates))
        if not np.array_equal(self.implied_space(thetas), [frame.lower, frame.upper]):
            return thetas
        signed = (2 * (thetas - frame.lower) / (frame.upper - frame.lower) - 1).clip(-1, 1)
        if simulation.coefficients:  # with the pilot's fit at its means
            pilot = self.design.scaled(np.array(simulation.coefficients))
            coefficients = pilot * PILOT_SLACK**signed
            means = np.array(simulation.means)
            coefficients[:, 0] = pilot[0] + (pilot - coefficients)[:, 1:] @ means
            return self.design.unscaled(coefficients)
        # The later digits of the first coordinate give a size that all the slopes share.
        size = spread_over(0.1, 3, (64 * signed[:, :1]) % 1) / np.sqrt(self.dim - 1)
        coefficients = size * np.sign(signed) * spread_over(0.03, 1, abs(signed) ** 0.5)
        coefficients[:, 0] = 0.9 * signed[:, 0]
        return self.design.unscaled(coefficients)

    def attainable(self, thetas: Floats) -> Floats:
        """Somewhere within the covariates' bounds, the fit must lie within the outcome's."""
        coefficients = self.design.scaled(thetas)
        reach = 0.999 + abs(coefficients[:, 1:]).sum(axis=1)
        excess = coefficients[:, 0] - coefficients[:, 0].clip(-reach, reach)
        return np.column_stack([thetas[:, 0] - excess * self.design.outcome.radius, thetas[:, 1:]])

    def statistics(
        self, tuning: RegressionTuning, levels: Floats, frame: Frame, noise: SumNoise
    ) -> Sequence[Statistic]:
        noise.require("a regression")
        unit = noise._replace(sd=noise.sd / len(frame.lower) ** (1 / noise.norm))
        return [LeastSquares(self.design, levels[:, 0], frame, unit)]

    def populations(
        self,
        simulation: RegressionSimulation,
        tunings: Sequence[RegressionTuning],
        frame: Frame,
        thetas: Floats,
        rng: np.random.Generator,
    ) -> LinearPopulations:
        simulation.require_size(len(self.covariates))
        return LinearPopulations(self.design, thetas, simulation, rng)

    def value(self, rows: Table, tuning: RegressionTuning) -> Floats:
        z = self._scaled(rows)
        means = z.mean(axis=0)
        x, y = z[:, :-1] - means[:-1], z[:, -1] - means[-1]
        lengths = np.linalg.norm(x, axis=0).clip(1e-300)
        slopes, _, rank, _ = np.linalg.lstsq(x / lengths, y, rcond=1e-7)
        if rank < len(slopes) or not np.ptp(z[:, :-1], axis=0).all():
            raise ValueError(
                f"the {self.summary} is undefined in this table: within its bounds, a covariate "
                "is constant or follows from the others"
            )
        slopes = slopes / lengths
        return self.design.unscaled(np.r_[means[-1] - slopes @ means[:-1], slopes])

    def learn(self, pilot: Table, tuning: RegressionTuning) -> dict[str, Any]:
        theta, z = self.value(pilot, tuning), self._scaled(pilot)
        x, y = z[:, :-1], z[:, -1]
        explained = np.var(x @ self.design.scaled(theta)[1:]) / max(y.var(), 1e-300)
        return {
            "coefficients": theta.tolist(),
            "means": x.mean(axis=0).tolist(),
            "covariances": np.cov(x, rowvar=False).ravel().tolist(),
            "r_squared": around(explained, 1e-9, 1),
        }

    def _scaled(self, rows: Table) -> Floats:
        return np.column_stack([each.scaled(rows[each.name]) for each in self.design.columns])
