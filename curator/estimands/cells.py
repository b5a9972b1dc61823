"""The average treatment effect, with propensities that are measured in public cells."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, TypeAdapter, field_validator, model_validator

from curator.estimands.cell_means import CellEffect
from curator.estimands.clipping import ClippedMean
from curator.estimands.columns import Bound, Categories, Labels, in_words, listed, require_distinct
from curator.estimands.effects import Effect
from curator.estimands.ips import (
    AUTO_TRIMS,
    PropensityPopulations,
    PropensitySimulation,
    PropensityTuning,
    learn_propensities,
)
from curator.estimands.tuning import LevelsKey
from curator.privacy.statistics import Frame, Statistic, SumNoise
from curator.privacy.sums import UNBOUNDED, Columns, Table
from curator.records import Record
from randset.types import Floats, Ints

MAX_CELLS = 1000


class Cuts(Record):
    """Ranges of a number. Each cut is the first value of a range."""

    cuts: Annotated[tuple[Bound, ...], BeforeValidator(listed), Field(min_length=1)]

    @field_validator("cuts")
    @classmethod
    def _in_order(cls, cuts: tuple[float, ...]) -> tuple[float, ...]:
        return tuple(sorted(set(cuts)))


def _read_division(given: Any) -> Any:
    is_numeric = isinstance(given, dict | Cuts)
    return Cuts.model_validate(given) if is_numeric else TypeAdapter(Labels).validate_python(given)


Division = Annotated[Cuts | Labels, BeforeValidator(_read_division)]


class CellTuning(PropensityTuning):
    trim: LevelsKey | None = None
    """Cells are kept if their measured propensity lies in [trim, 1 − trim]. By default all are."""


class CellPopulations(PropensityPopulations):
    """Cells of unequal sizes, each with one propensity from the law of a ready column."""

    names: CellPropensity

    def __init__(
        self,
        estimand: CellPropensity,
        simulation: PropensitySimulation,
        thetas: Floats,
        rng: np.random.Generator,
    ) -> None:
        super().__init__(estimand, simulation, np.zeros(1), thetas, rng)
        shape = len(thetas), math.prod(estimand.shape)
        sizes = np.exp(rng.random(thetas.shape) * rng.standard_normal(shape))
        self.shares = sizes / sizes.sum(axis=1, keepdims=True)
        tail = self.law.top * rng.random(shape) ** (1 / self.law.shape)
        self.p = np.where(rng.random(shape) < 0.5, tail, 1 - tail)
        self.mean_evenness = np.vecdot(self.shares, tail / self.law.top)[:, None]

    def _rows(self, y: Floats, d: Floats, cell: Ints) -> Table:
        return {self.names.outcome: y, self.names.treatment: d, **self.names.row_in(cell)}

    def sample(self, rows: int, rng: np.random.Generator) -> Table:
        cell = rng.choice(self.shares.shape[1], rows, p=self.shares[0])
        d = (rng.random(rows) < self.p[0, cell]).astype(float)
        return self._rows(self._outcomes(self.p[:, cell], d).sample(None, rng)[0], d, cell)

    def nodes(self, part: int) -> tuple[Table, Floats]:
        cell, arm = np.divmod(np.arange(2 * self.shares.shape[1]), 2)
        p, d = self.p[:, cell], arm.astype(float)
        y, weights = self._outcomes(p, d).nodes()
        shares = self.shares[:, cell] * np.where(d, p, 1 - p)
        return self._rows(y, d[:, None], cell[:, None]), shares[..., None] * weights


class CellPropensity(Effect[CellTuning, PropensitySimulation]):
    """E[Y₁ − Y₀], where the treatment is as good as random within each of the public `cells`."""

    tuning_table = CellTuning
    simulation_table = PropensitySimulation

    kind: Literal["ips"]
    treatment: str
    cells: dict[str, Division] = Field(min_length=1)
    """For each covariate, its codes or its cuts. The cells are all their combinations."""

    @model_validator(mode="before")
    @classmethod
    def _has_no_ready_propensity(cls, table: Any) -> Any:
        if "propensity" in table:
            raise ValueError("give either cells or a propensity column, not both")
        # In cells the weights of either arm add up to the rows, so the two forms are one.
        forms = [key for key in ("normalise", "normalize") if isinstance(table.get(key), bool)]
        return {key: table[key] for key in table if key not in forms}

    @model_validator(mode="after")
    def _has_few_cells(self) -> Self:
        require_distinct([self.outcome, self.treatment, *self.cells])
        if (count := math.prod(self.shape)) > MAX_CELLS:
            raise ValueError(f"these make {count:,} cells, and the most is {MAX_CELLS:,}")
        return self

    @property
    def _divisions(self) -> dict[str, Cuts | Labels]:
        """In one order however they were written, since it decides where the sums are stored."""
        return dict(sorted(self.cells.items()))

    @property
    def shape(self) -> list[int]:
        return [
            len(d.cuts) + 1 if isinstance(d, Cuts) else len(d) for d in self._divisions.values()
        ]

    def cell_of(self, rows: Table) -> Ints:
        places = [
            np.searchsorted(d.cuts, rows[name], "right") if isinstance(d, Cuts) else rows[name]
            for name, d in self._divisions.items()
        ]
        return np.asarray(np.ravel_multi_index(np.array(places, dtype=int), self.shape))

    def row_in(self, cell: Ints) -> Table:
        """The covariates of a row in each of these cells."""
        places = zip(self._divisions.items(), np.unravel_index(cell, self.shape), strict=True)
        return {
            name: np.r_[d.cuts[0] - max(abs(d.cuts[0]) / 2, 1), d.cuts][place]
            if isinstance(d, Cuts)
            else place.astype(float)
            for (name, d), place in places
        }

    def _arm_of(self, rows: Table) -> Floats:
        return 2 * self.cell_of(rows) + rows[self.treatment]

    @property
    def summary(self) -> str:
        adjusted = f"within cells of {', '.join(self._divisions)}"
        return f"average effect of {self.treatment} on {self.outcome}, {adjusted}"

    @property
    def column_bounds(self) -> Columns:
        covariates = dict.fromkeys(self._divisions, UNBOUNDED)
        return {self.outcome: (self.lower, self.upper), self.treatment: (0, 1), **covariates}

    @property
    def coded_columns(self) -> dict[str, Categories]:
        listed_codes = {name: d for name, d in self._divisions.items() if not isinstance(d, Cuts)}
        categories = {name: Categories(d, exhaustive=False) for name, d in listed_codes.items()}
        return super().coded_columns | categories

    def levels(self, tuning: CellTuning) -> Floats:
        if tuning.trim is None:
            return np.zeros((1, 1))
        return tuning.listed_or(np.r_[0, AUTO_TRIMS[AUTO_TRIMS >= 0.01]])[::-1, None]

    def statistics(
        self, tuning: CellTuning, levels: Floats, frame: Frame, noise: SumNoise
    ) -> Sequence[Statistic]:
        noise.require("an effect from cells")
        outcome, trims = self.bounded_outcome, levels[:, 0]
        mean = ClippedMean(outcome, np.inf, outcome.bounds, frame.rows, noise)
        quantities = [
            f"{self.summary}, over the listed cells "
            + (
                f"where {in_words(t)} ≤ the share treated ≤ {in_words(1 - t)}"
                if t
                else "that hold both arms"
            )
            for t in trims
        ]
        return [CellEffect(mean, self._arm_of, math.prod(self.shape), trims, quantities)]

    def populations(
        self,
        simulation: PropensitySimulation,
        tunings: Sequence[CellTuning],
        frame: Frame,
        thetas: Floats,
        rng: np.random.Generator,
    ) -> CellPopulations:
        return CellPopulations(self, simulation, thetas, rng)

    def _propensities(self, rows: Table) -> Floats:
        cell = self.cell_of(rows)
        return np.bincount(cell, rows[self.treatment])[cell] / np.bincount(cell)[cell]

    def value(self, rows: Table, tuning: CellTuning) -> Floats:
        """Over the cells that hold both treated rows and others."""
        p = self._propensities(rows)
        y, d, p = (each[p % 1 > 0] for each in (rows[self.outcome], rows[self.treatment], p))
        return np.array([np.sum(y * (d - p) / (p * (1 - p))) / (len(y) or np.nan)])

    def learn(self, pilot: Table, tuning: CellTuning) -> dict[str, Any]:
        p = self._propensities(pilot)
        return self.learn_effect(pilot, tuning) | learn_propensities(
            np.minimum(p, 1 - p), self.bounded_outcome, pilot
        )
