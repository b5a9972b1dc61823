"""`curator.Estimator`: what a user writes, and the public facts about it that a file keeps."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from curator.estimands.base import Estimand
from curator.estimands.clipping import origin_of
from curator.estimands.columns import Bound, Code, Column, Names, require_distinct
from curator.estimands.custom.black_box import BlackBox
from curator.estimands.custom.calls import KnownTerms, each_row, results
from curator.estimands.custom.moments import FunctionOfMeans
from curator.estimands.custom.populations import (
    EstimatorSimulation,
    ListedPopulations,
    far_bound,
    listed_populations,
)
from curator.estimands.grouped import Grouped
from curator.estimands.mean import Mean, MeanTuning
from curator.estimands.populations import around
from curator.estimands.tuning import LevelsKey, Tuning, round_numbers
from curator.privacy.statistics import Frame, Statistic, SumNoise
from curator.privacy.sums import Columns, Table
from randset.types import Floats

MAX_TERMS = 20
_PROBE_ROWS = 64


def _pairs(given: Any) -> Any:
    """Let one range stand without its list."""
    return [given] if np.ndim(given) == 1 and len(given) else given


def _version(given: Any) -> Any:
    """A float is refused, since 1.10 would pass for 1.1."""
    return str(given) if isinstance(given, int) else given


Ranges = Annotated[tuple[tuple[Bound, Bound], ...], BeforeValidator(_pairs), Field(min_length=1)]
Function = Annotated[Callable[[Any], Any] | None, Field(exclude=True, repr=False)]


class EstimatorTuning(Tuning):
    level_key = "trim"

    trim: LevelsKey | None = None
    """Keep only the rows whose terms all lie within this share of their bounds."""

    @model_validator(mode="after")
    def _is_a_share(self) -> Self:
        if self.trim is not None and self.listed_or(np.ones(1))[-1] > 1:
            raise ValueError("trim is a share of the terms' bounds, and must be at most 1")
        return self


class Estimator(Estimand[EstimatorTuning, EstimatorSimulation]):
    """An estimator of one's own: bounded terms of a row, and a function of their means.

    It is the ``estimand`` of a `PrivateStudy`, which gives it the ledger, the noise, calibration
    and intervals. The bounds are enforced. The functions must keep no state between calls.

    Parameters
    ----------
    name, version
        They enter the query's key, in place of the code. Change the version with the terms.
    columns : dict
        The public (low, high) of each column to read.
    terms : callable
        From one row, as a dict, to its terms. A row that gives an error or a NaN adds nothing.
    bounds : list of (low, high)
        What each term is clipped to.
    combine : callable
        From the terms' noisy sums, divided by the noisy count of rows, to θ.
    statistic : callable
        In place of those three: from a DataFrame to θ. It needs the subsample mechanism.
    space : (low, high), or a list of them
        The range of each coordinate of θ.
    names : list of str, optional
        Those of the coordinates.
    powers : list of float, optional
        For ``trim``, each term's degree in the data, such as 2 for a square. By default 1.

    Examples
    --------
    >>> import curator
    >>> ratio = curator.Estimator(
    ...     name="pay an hour", version=1, columns={"pay": (0, 5000), "hours": (0, 80)},
    ...     terms=lambda row: (row["pay"], row["hours"]), bounds=[(0, 5000), (0, 80)],
    ...     combine=lambda means: means[0] / means[1], space=(0, 200),
    ... )
    >>> candidate = {"mechanism": "laplace", "epsilon": 1}
    >>> curator.PrivateStudy(dataset="pay", rows=9000, estimand=ratio, candidate=[candidate]).cost
    Budget(epsilon=Decimal('1.0'), delta=Decimal('0'))
    """

    tuning_table = EstimatorTuning
    simulation_table = EstimatorSimulation

    kind: Literal["custom"] = "custom"
    name: str = Field(min_length=1)
    version: Annotated[str, BeforeValidator(_version), Field(min_length=1)]
    columns: dict[str, tuple[Bound, Bound]] = Field(min_length=1)
    terms: Function = None
    bounds: Ranges | None = Field(None, max_length=MAX_TERMS)
    powers: tuple[Annotated[float, Field(ge=0, le=10)], ...] | None = None
    combine: Function = None
    statistic: Function = None
    space: Ranges
    coordinates: Names | None = Field(None, alias="names")

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        require_distinct([column.name for column in self.bounded_columns])
        for key in "bounds", "space":
            if any(high - low <= 1e-100 for low, high in getattr(self, key) or ()):
                raise ValueError(f"in {key}, each low end must be below its high end")
        if len(self.names) != len(self.space):
            raise ValueError(f"there are {len(self.names)} names for {len(self.space)} coordinates")
        if self.powers is not None and len(self.powers) != len(self.bounds or ()):
            raise ValueError("give a power for each term")
        given = [each is not None for each in (self.terms, self.bounds, self.combine)]
        if any(self.code) and given != [self.statistic is None] * 3:
            raise ValueError("give either terms, bounds and combine, or else statistic")
        if any(self.code):
            self._try_out()
        return self

    def _try_out(self) -> None:
        """A mistake in the code would otherwise show only as a release of no rows, once paid."""
        rng = np.random.default_rng(0)
        table = {c.name: rng.uniform(*c.bounds, _PROBE_ROWS) for c in self.bounded_columns}
        if self.terms is None:
            function, arguments, size, key = (
                self.statistic,
                self._frames([table]),
                self.dim,
                "space",
            )
        else:
            function, arguments, size = self.terms, each_row(table), len(self.bounds or ())
            key = "bounds"
        values = results(function, arguments, size)
        if np.isnan(values).any(axis=1).all():
            _require_size(function, arguments[0], size, key)
        if self.terms is not None:
            again = results(function, each_row(table)[::-1], size)[::-1]
            if not np.array_equal(values, again, equal_nan=True):
                raise ValueError("terms gave one row two results, and must keep no state")
            if len(kept := values[np.isfinite(values).all(axis=1)]):
                self._try_combining(kept.mean(axis=0))

    def _try_combining(self, means: Floats) -> None:
        if np.isnan(self.at(means)).any():
            _require_size(self.combine, means, self.dim, "space")

    def by(self, column: str, levels: Sequence[Code]) -> Grouped:
        """This estimator in each of a column's public groups, for one charge."""
        return Grouped.model_validate({"each": self, "by": column, "levels": levels})

    def __hash__(self) -> int:
        return hash((self.name, self.version))

    @property
    def code(self) -> tuple[Any, ...]:
        return self.terms, self.combine, self.statistic

    @property
    def bounded_columns(self) -> list[Column]:
        return [Column(name, *bounds) for name, bounds in sorted(self.columns.items())]

    @property
    def names(self) -> list[str]:
        numbered = [f"{self.name} {j + 1}" for j in range(len(self.space))]
        return list(self.coordinates or (numbered if len(numbered) > 1 else [self.name]))

    @property
    def part_dims(self) -> list[int]:
        return [self.dim]

    @property
    def units(self) -> list[str]:
        return [f"those of {self.name}"]

    @property
    def summary(self) -> str:
        return f"{self.name} (version {self.version})"

    @property
    def column_bounds(self) -> Columns:
        return {column.name: column.bounds for column in self.bounded_columns}

    def terms_of(self, rows: Table) -> Floats:
        """The rows' terms (n, m) within their bounds, or NaN."""
        if isinstance(rows, KnownTerms):
            return rows.terms
        low, high = np.transpose(self.bounds or ())
        own = {name: rows[name] for name in self.columns}
        return results(self.terms, each_row(own), len(low)).clip(low, high)

    def at(self, means: Floats) -> Floats:
        """θ (..., p) at these means (..., m) of the terms, or NaN."""
        values, known = np.full((*means.shape[:-1], self.dim), np.nan), ~np.isnan(means).any(-1)
        values[known] = results(self.combine, means[known], self.dim)
        return values

    def on(self, tables: Sequence[Table]) -> Floats:
        """`statistic` (n, p) on each table, or NaN."""
        return results(self.statistic, self._frames(tables), self.dim)

    def _frames(self, tables: Sequence[Table]) -> list[Any]:
        import pandas as pd

        return [pd.DataFrame({name: table[name] for name in self.columns}) for table in tables]

    def levels(self, tuning: EstimatorTuning) -> Floats:
        shares = [1.0] if tuning.trim is None else tuning.listed_or(round_numbers(1e-5, 1))
        return np.tile(np.reshape(shares, (-1, 1)), self.dim)

    def implied_space(self, levels: Floats) -> tuple[Floats, Floats]:
        lower, upper = np.transpose(self.space)
        return lower, upper

    def listed_values(self, simulation: EstimatorSimulation) -> Floats:
        return listed_populations(self, simulation).thetas

    def statistics(
        self, tuning: EstimatorTuning, levels: Floats, frame: Frame, noise: SumNoise
    ) -> Sequence[Statistic]:
        if self.bounds is not None:
            noise.require("an estimator with terms")
            return [FunctionOfMeans(self, levels[:, 0], noise.norm)]
        if noise.sd or tuning.trim is not None:
            raise ValueError(
                'a function of a whole table takes mechanism = "subsample", and no trim'
            )
        return [BlackBox(self)]

    def populations(
        self,
        simulation: EstimatorSimulation,
        tunings: Sequence[EstimatorTuning],
        frame: Frame,
        thetas: Floats,
        rng: np.random.Generator,
    ) -> ListedPopulations:
        return ListedPopulations.nearest(self, simulation, thetas)

    def value(self, rows: Table, tuning: EstimatorTuning | None) -> Floats:
        if self.bounds is None:
            return np.asarray(self.on([rows])[0])
        terms = self.terms_of(rows)
        terms = terms[np.isfinite(terms).all(axis=1)]
        return self.at(terms.sum(axis=0) / (len(terms) or np.nan))

    def learn(self, pilot: Table, tuning: EstimatorTuning) -> dict[str, Any]:
        columns = self.bounded_columns
        lower, upper = zip(*(column.bounds for column in columns), strict=True)
        mean = Mean(kind="mean", columns=tuple(self.column_bounds), lower=lower, upper=upper)
        fills = [
            abs((pilot[c.name].mean() - origin_of(c)) / (far_bound(c) - origin_of(c)))
            for c in columns
        ]
        return mean.learn(pilot, MeanTuning()) | {"scale": None, "fill": around(fills, 1e-12, 1)}


def _require_size(function: Any, argument: Any, size: int, key: str) -> None:
    """Call a function on made-up values, where its errors may show."""
    values = np.ravel(function(argument))
    if values.dtype.kind not in "biuf":
        raise ValueError(f"the function must return numbers, and gives {values.tolist()}")
    if len(values) != size:
        raise ValueError(f"the function gives {len(values)} values, and {key} has {size} ranges")
