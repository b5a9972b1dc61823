"""The finite-sample random set T_N: the hull of a study's members, on simulated data."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

import randset as rs
from curator.estimands.columns import Categories
from curator.estimands.populations import Populations, Simulation
from curator.estimands.tables import Sampling
from curator.mechanisms.base import Mechanism, PrivateEstimator
from curator.models.layouts import Layout
from curator.models.members import MeasuredMembers
from curator.models.protocol import ModelBase, checked_thetas
from curator.models.samples import RowSamples, Samples, SumSamples
from curator.privacy.evidence import Evidence
from curator.privacy.statistics import Frame
from curator.privacy.sums import Columns, Steps, Table
from randset.types import Floats, Seed

NORMAL_FROM_ROWS = 30
"""The fewest rows in a block whose sums ``method = "auto"`` takes to be normal."""
CHUNK_DRAWS = 256
_CHUNK_SUMS = 30_000  # A study with few sums takes more draws at a time.


@dataclass(frozen=True, eq=False)
class DataModel:
    """Tables of N rows, from populations that differ in all that `simulation` leaves open."""

    rows: int
    columns: Columns
    populations: Callable[[Floats, np.random.Generator], Populations]
    simulation: Simulation
    parts: int = 1
    """How many statistics the estimand has."""
    coded: Mapping[str, Categories] = field(default_factory=dict)

    def method(self, mechanisms: Sequence[Mechanism]) -> str:
        """``"rows"`` if every row is drawn, or ``"normal"`` if only the sums are."""
        if any(part.is_black_box for each in mechanisms for part in each.parts):
            return "rows"
        if self.simulation.method != "auto":
            return self.simulation.method
        blocks = max(mechanism.blocks for mechanism in mechanisms)
        return "rows" if blocks > 1 and self.rows < NORMAL_FROM_ROWS * blocks else "normal"

    def samples(
        self, thetas: Floats, repeats: int, method: str, rng: np.random.Generator
    ) -> Samples:
        """Draw a population at each of a few hundred `thetas`, and `repeats` tables from each."""
        if method == "rows":
            tables = partial(self._tables, thetas, repeats, int(rng.integers(2**63)))
            return RowSamples(tables, self.columns)
        populations = self.populations(thetas, rng)
        complete = 1 - self.simulation.draw_missing(len(thetas), rng)[:, None]
        sampling = Sampling(self.columns, self.rows, complete, repeats)
        return SumSamples([populations.tables(part, sampling, rng) for part in range(self.parts)])

    def table(self, theta: Floats, rng: np.random.Generator) -> dict[str, NDArray[Any]]:
        """One table as a curator would hold it, with the study's codes in place of 0, 1, ..."""
        table = dict(next(self._tables(theta[None], 1, int(rng.integers(2**63)))))
        for name, (codes, _) in self.coded.items():
            has_words = any(isinstance(code, str) for code in codes)
            cells = np.array([*map(str, codes), ""] if has_words else [*codes, np.nan])
            table[name] = cells[np.nan_to_num(table[name], nan=-1).astype(int)]
        return table

    def _tables(self, thetas: Floats, repeats: int, seed: int) -> Iterator[Table]:
        rng = np.random.default_rng(seed)
        populations = [self.populations(theta[None], rng) for theta in thetas]
        missing = self.simulation.draw_missing(len(thetas), rng)
        for population, share in list(zip(populations, missing, strict=True)) * repeats:
            table, absent = population.sample(self.rows, rng), rng.random(self.rows) < share
            yield {name: np.where(absent, np.nan, table[name]) for name in self.columns}


@dataclass(frozen=True, eq=False)
class FiniteSample(ModelBase):
    """The members of a private study at its N. Get one from ``study.model``.

    Each draw takes a fresh population. The candidates share its table and have independent noise,
    as in a release.

    Examples
    --------
    >>> import curator
    >>> model = curator.load_study("mean").model
    >>> model.simulate([[30.0], [50.0]], rng=0).points.round(-1).ravel()
    array([30., 50.])
    """

    frame: Frame
    data: DataModel
    mechanisms: Sequence[PrivateEstimator]
    labels: Sequence[str]
    layout: Layout

    @cached_property
    def space(self) -> rs.Polytope:  # type: ignore[override]
        """Θ."""
        space: rs.Polytope = rs.box(self.frame.lower, self.frame.upper)
        return space

    @property
    def columns(self) -> Columns:
        return self.data.columns

    @property
    def method(self) -> str:
        """``"rows"`` if every row is drawn, or ``"normal"`` if only the sums are."""
        return self.data.method(self.mechanisms)

    def stretch(self, thetas: Floats) -> Floats:
        """Move (K, p) values that are spread evenly over Θ to where the study expects θ."""
        return self.layout.stretch(thetas)

    def simulate(self, thetas: ArrayLike, rng: Seed = None) -> MeasuredMembers:
        """Draw each member at each of the (K, p) `thetas`: points (K, J, p) in Θ."""
        values, generator = checked_thetas(thetas, self.space), np.random.default_rng(rng)
        sums = sum(each.blocks * part.size for each in self.mechanisms for part in each.parts)
        size, parts = max(CHUNK_DRAWS, _CHUNK_SUMS // sums), []
        for chunk in np.split(values, range(size, len(values), size)):
            samples = self.data.samples(chunk, 1, self.method, generator)
            parts.append(self.measure(samples.sums(self.mechanisms, generator), generator))
        return MeasuredMembers.concatenate(parts)

    def measure(self, sums: Sequence[Steps], rng: np.random.Generator) -> MeasuredMembers:
        """The members, from each mechanism's simulated sums and its seeded noise."""
        pairs = zip(self.mechanisms, sums, strict=True)
        return self.members([each.evidence(each.simulate(own, rng)) for each, own in pairs])

    def members(self, evidence: Sequence[Evidence]) -> MeasuredMembers:
        """The members that each mechanism's evidence (K, J, p) gives."""
        joined = Evidence.join(evidence, partial(np.concatenate, axis=1))
        is_ladder = len(self.labels) > len(self.mechanisms)
        points, level_dim = (
            self.frame.project(joined.estimate),
            self.mechanisms[0].parts[0].level_dim,
        )
        return MeasuredMembers(points, self.labels, joined, is_ladder, level_dim)

    def table(self, theta: ArrayLike, *, rng: Seed = None) -> dict[str, NDArray[Any]]:
        """Draw a population at one (p,) `theta`, and a synthetic table of N rows from it."""
        (value,) = checked_thetas(np.reshape(theta, (1, -1)), self.space)
        return self.data.table(value, np.random.default_rng(rng))
