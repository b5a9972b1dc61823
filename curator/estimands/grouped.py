"""Any estimand in each of the public groups of a column: the keys ``by`` and ``levels``."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from operator import itemgetter
from typing import Annotated, Any, Self

import numpy as np
from pydantic import (
    Field,
    SerializerFunctionWrapHandler,
    create_model,
    field_validator,
    model_serializer,
    model_validator,
)

from curator.estimands.base import Estimand, SomeEstimand
from curator.estimands.columns import Categories, Labels, require_distinct
from curator.estimands.group_populations import GroupPopulations
from curator.estimands.populations import Populations, Simulation, around, trait
from curator.estimands.tuning import Tuning
from curator.privacy.adaptive import AdaptiveStatistic
from curator.privacy.adaptive_groups import AdaptiveByGroup
from curator.privacy.groups import ByGroup
from curator.privacy.statistics import Frame, Statistic, SumNoise
from curator.privacy.sums import Columns, Table, split_rows
from randset.types import Floats, Ints

MAX_COORDINATES = 1000


class GroupSimulation(Simulation):
    imbalance: Annotated[Any, trait(0, 10)] = None
    """The standard deviation of the logarithms of the groups' sizes."""


@cache
def _with_groups(table: type[Simulation]) -> type[Simulation]:
    joined: Any = create_model(table.__name__, __base__=(table, GroupSimulation))
    joined.__reduce__ = lambda self: (_read_simulation, (table, self.model_dump()))  # for pickle
    return joined  # type: ignore[no-any-return]


def _read_simulation(table: type[Simulation], keys: dict[str, Any]) -> Simulation:
    return _with_groups(table).model_validate(keys)


class Grouped(Estimand[Any, Any]):
    """θ holds the coordinates of `each` in every group: by statistic, and then by group."""

    in_groups = True

    each: SomeEstimand
    by: str
    groups: Labels = Field(alias="levels")

    @field_validator("by", mode="before")
    @classmethod
    def _is_one_column(cls, given: Any) -> Any:
        if isinstance(given, list):
            raise ValueError("by names one column; for two, add a column that combines them")
        return given

    @model_validator(mode="after")
    def _has_few_enough(self) -> Self:
        require_distinct([*self.each.column_bounds, self.by])
        if len(self.groups) * self.each.dim > MAX_COORDINATES:
            raise ValueError(
                f"a release has at most {MAX_COORDINATES:,} estimates, and {len(self.groups):,} "
                f"levels of {self.by} with {self.each.dim} each are more"
            )
        return self

    @model_serializer(mode="wrap")
    def _as_one_table(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        keys = dump(self)
        return dict(keys.pop("each", {}) | keys)

    @property
    def tuning_table(self) -> type[Tuning]:  # type: ignore[override]
        return self.each.tuning_table

    @property
    def simulation_table(self) -> type[Simulation]:  # type: ignore[override]
        return _with_groups(self.each.simulation_table)

    @property
    def _order(self) -> Ints:
        """For each coordinate, its place in an array (G, the dimension of `each`)."""
        places = np.arange(len(self.groups) * self.each.dim).reshape(len(self.groups), -1)
        parts = np.split(places, np.cumsum(self.each.part_dims)[:-1], axis=1)
        return np.concatenate(parts, axis=None)

    def _split(self, thetas: Floats) -> Floats:
        """From (K, p), the θ of each group: (K·G, the dimension of `each`)."""
        return thetas[:, self._order.argsort()].reshape(-1, self.each.dim)

    def in_every_group(self, values: Any) -> Any:
        return np.asarray(values)[..., self._order % self.each.dim]

    @property
    def group_count(self) -> int:
        return len(self.groups)

    @property
    def labels(self) -> list[str]:
        """Each coordinate's group."""
        words = list(map(str, self.groups))
        return [words[group] for group in self._order // self.each.dim]

    def phrase(self, label: str) -> str:
        return f"in the group {self.by} = {label}"

    @property
    def dim(self) -> int:
        return len(self.groups) * self.each.dim

    @property
    def names(self) -> list[str]:
        pairs = zip(self.in_every_group(self.each.names), self.labels, strict=True)
        return [f"{name} ({self.by} = {label})" for name, label in pairs]

    @property
    def part_dims(self) -> list[int]:
        return [len(self.groups) * dim for dim in self.each.part_dims]

    @property
    def units(self) -> list[str]:
        return self.each.units

    @property
    def summary(self) -> str:
        return f"{self.each.summary} by {self.by}"

    @property
    def counted(self) -> str:
        return self.each.counted

    @property
    def code(self) -> tuple[Any, ...]:
        return self.each.code

    @property
    def column_bounds(self) -> Columns:
        return {**self.each.column_bounds, self.by: (0, len(self.groups) - 1)}

    @property
    def coded_columns(self) -> dict[str, Categories]:
        return self.each.coded_columns | {self.by: Categories(self.groups, exhaustive=False)}

    def levels(self, tuning: Any) -> Floats:
        return np.asarray(self.in_every_group(self.each.levels(tuning)))

    def _own(self, values: Floats) -> Floats:
        """From (..., p), what the first group has."""
        return values[..., self._order.argsort()[: self.each.dim]]

    def implied_space(self, levels: Floats) -> tuple[Floats, Floats]:
        return tuple(self.in_every_group(self.each.implied_space(self._own(levels))))

    def plausible_sizes(self, levels: Floats) -> tuple[Floats, Floats] | None:
        sizes = self.each.plausible_sizes(self._own(levels))
        return None if sizes is None else tuple(self.in_every_group(sizes))

    def expected(self, simulation: Any, frame: Frame, thetas: Floats) -> Floats:
        own = self.each.expected(simulation, self._own_frame(frame), self._split(thetas))
        return own.reshape(thetas.shape)[:, self._order]

    def attainable(self, thetas: Floats) -> Floats:
        return self.each.attainable(self._split(thetas)).reshape(thetas.shape)[:, self._order]

    def listed_values(self, simulation: Any) -> Floats | None:
        if (own := self.each.listed_values(simulation)) is None:
            return None
        picks = np.random.default_rng(0).integers(len(own), size=(len(own), len(self.groups)))
        return np.asarray(own[picks].reshape(len(own), -1)[:, self._order])

    def _own_frame(self, frame: Frame) -> Frame:
        corners = self._split(frame.lower[None]).min(0), self._split(frame.upper[None]).max(0)
        return replace(frame, lower=corners[0], upper=corners[1])

    def statistics(
        self, tuning: Any, levels: Floats, frame: Frame, noise: SumNoise
    ) -> Sequence[Statistic]:
        # The groups share one sensitivity, which a row that changes its group doubles.
        shares = len(self.groups) / (1 if frame.neighbours.add_remove else 2)
        own_noise = noise._replace(sd=noise.sd / shares ** (1 / noise.norm))
        parts = self.each.statistics(tuning, self._own(levels), self._own_frame(frame), own_noise)
        if not noise.sd or parts[0].noise_on_estimate:
            raise ValueError(
                "by needs Laplace or Gaussian noise on the sums, which alone keeps a group's error "
                "from growing with the number of groups"
            )
        phrases = [self.phrase(str(code)) for code in self.groups]
        return [
            AdaptiveByGroup(part, itemgetter(self.by), phrases)
            if isinstance(part, AdaptiveStatistic)
            else ByGroup(part, itemgetter(self.by), phrases)
            for part in parts
        ]

    def populations(
        self,
        simulation: GroupSimulation,
        tunings: Sequence[Any],
        frame: Frame,
        thetas: Floats,
        rng: np.random.Generator,
    ) -> Populations:
        imbalance = simulation.draw("imbalance", (0, 1.5), (len(thetas), 1), rng)
        sizes = np.exp(imbalance * rng.standard_normal((len(thetas), len(self.groups))))
        each = partial(self.each.populations, simulation, tunings, self._own_frame(frame))
        return GroupPopulations(each, self.by, self._split(thetas), sizes, rng)

    def value(self, rows: Table, tuning: Any) -> Floats:
        values = [
            self.each.value(table, tuning)
            if len(table[self.by])
            else np.full(self.each.dim, np.nan)
            for table in split_rows(rows, rows[self.by], len(self.groups))
        ]
        return np.concatenate(values)[self._order]

    def learn(self, pilot: Table, tuning: Any) -> dict[str, Any]:
        sizes = np.bincount(pilot[self.by].astype(int), minlength=len(self.groups))
        imbalance = around(np.log(sizes + 0.5).std(), 0, 10)
        return self.each.learn(pilot, tuning) | {"imbalance": imbalance}
