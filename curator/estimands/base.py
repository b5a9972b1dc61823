"""What a private study asks of an estimand."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

import numpy as np
from pydantic import InstanceOf, SerializeAsAny, model_validator

from curator.estimands.columns import Categories
from curator.estimands.populations import Populations, Simulation
from curator.estimands.tuning import Tuning
from curator.privacy.statistics import Frame, Statistic, SumNoise
from curator.privacy.sums import Columns, Table
from curator.records import Record
from randset.types import Floats

AnyTuning = TypeVar("AnyTuning", bound=Tuning)
AnySimulation = TypeVar("AnySimulation", bound=Simulation)


class Estimand(Record, Generic[AnyTuning, AnySimulation]):
    """An ``[estimand]`` table. A subclass has a ``kind``, and is in ``studies/estimands.py``."""

    tuning_table: ClassVar[type[Tuning]]
    simulation_table: ClassVar[type[Simulation]]
    in_groups: ClassVar[bool] = False

    @model_validator(mode="before")
    @classmethod
    def _takes_its_weights(cls, table: Any) -> Any:
        if isinstance(table, dict) and "weight" in table and "weight" not in cls.model_fields:
            raise ValueError('survey weights are for kind = "mean" alone')
        return table

    @property
    @abstractmethod
    def names(self) -> list[str]:
        """A short name for each coordinate of θ."""

    @property
    def dim(self) -> int:
        return len(self.names)

    @property
    def part_dims(self) -> list[int]:
        """How many coordinates each of the `statistics` estimates."""
        return [1] * self.dim

    @property
    @abstractmethod
    def units(self) -> list[str]:
        """The units of each coordinate, in words."""

    @property
    @abstractmethod
    def summary(self) -> str:
        """A few words for the ledger, such as ``mean of age``."""

    @property
    @abstractmethod
    def column_bounds(self) -> Columns:
        """The columns to read, each with the bounds that it is clipped to, or `UNBOUNDED`."""

    @property
    def coded_columns(self) -> dict[str, Categories]:
        """Those that hold categories."""
        return {}

    @property
    def counted(self) -> str:
        """What the measurement's count is of: "rows", or "weight"."""
        return "rows"

    @property
    def code(self) -> tuple[Any, ...]:
        """A user's functions, which no file holds. In a study that was read back they are None."""
        return ()

    @property
    def group_count(self) -> int:
        return 1

    def in_every_group(self, values: Any) -> Any:
        """From values on the last axis for one group's coordinates, those for all of θ's."""
        return values

    @abstractmethod
    def levels(self, tuning: AnyTuning) -> Floats:
        """The levels (J, p) that `tuning` asks for, from the most biased to the noisiest."""

    @abstractmethod
    def implied_space(self, levels: Floats) -> tuple[Floats, Floats]:
        """The corners of the box that the bounds confine θ to, at any of these levels."""

    def plausible_sizes(self, levels: Floats) -> tuple[Floats, Floats] | None:
        """A range for |θ| on each axis, where the implied space is too wide to take evenly."""
        return None

    def expected(self, simulation: AnySimulation, frame: Frame, thetas: Floats) -> Floats:
        """Move (K, p) values that are spread evenly over Θ, where no range of sizes will do."""
        return thetas

    def attainable(self, thetas: Floats) -> Floats:
        """Values near the (K, p) `thetas` that the simulated populations can have."""
        return thetas

    def listed_values(self, simulation: AnySimulation) -> Floats | None:
        """The θ (M, p) of all the populations, if they are a fixed list."""
        return None

    @abstractmethod
    def statistics(
        self, tuning: AnyTuning, levels: Floats, frame: Frame, noise: SumNoise
    ) -> Sequence[Statistic]:
        """The estimators of the coordinates at `levels`, for both releases and simulations."""

    @abstractmethod
    def populations(
        self,
        simulation: AnySimulation,
        tunings: Sequence[AnyTuning],
        frame: Frame,
        thetas: Floats,
        rng: np.random.Generator,
    ) -> Populations:
        """Draw one of the populations that `simulation` allows at each of the (K, p) `thetas`."""

    @abstractmethod
    def value(self, rows: Table, tuning: AnyTuning) -> Floats:
        """θ (p,) in a public table of complete, clipped rows, with no noise and no level."""

    @abstractmethod
    def learn(self, pilot: Table, tuning: AnyTuning) -> dict[str, Any]:
        """Ranges for the keys of ``[simulation]`` that take in populations like a pilot table."""


if TYPE_CHECKING:
    SomeEstimand = Estimand[Any, Any]
else:  # To pydantic, a class with other type arguments is another class.
    SomeEstimand = SerializeAsAny[InstanceOf[Estimand]]
