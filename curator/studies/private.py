"""A study of a confidential data set: its public facts, and the model that they imply."""

from __future__ import annotations

from concurrent.futures import Executor
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Self, cast

import numpy as np
from pydantic import (
    Field,
    JsonValue,
    PlainValidator,
    SerializeAsAny,
    TypeAdapter,
    ValidationInfo,
    field_validator,
    model_validator,
)

from curator.estimands.columns import in_words
from curator.estimands.populations import Simulation
from curator.estimands.tuning import Tuning
from curator.mechanisms.base import Candidate, PrivateEstimator
from curator.models.finite import DataModel, FiniteSample
from curator.models.layouts import Layout
from curator.privacy.budget import Budget
from curator.privacy.ledger import Query
from curator.privacy.statistics import Frame
from curator.privacy.sums import Neighbours
from curator.records import parse_record
from curator.studies.base import VERSION, SpaceTable, Study
from curator.studies.candidates import read_candidate
from curator.studies.data import DataTable
from curator.studies.estimands import AnyEstimand
from curator.studies.keys import candidate_key, estimand_key, later_fields, without_negative_zeros
from curator.studies.pilot import narrowed_by_pilot
from randset.types import Floats, Progress

if TYPE_CHECKING:
    from curator.mappings.fit import Fit

MAX_CANDIDATES = 16
MAX_ROWS = 10**9  # so that the sums fit the 64 bits that OpenDP adds noise to
_FEWEST_DRAWS = 20


class PrivateStudy(Study):
    """The contents of a study file with a ``dataset`` key. All of it is public.

    Examples
    --------
    >>> import curator
    >>> study = curator.load_study("mean")
    >>> study.dataset, study.rows
    ('my-survey', 10000)
    >>> print(study.cost)
    ε = 0.5, δ = 0
    """

    dataset: str = Field(min_length=1)
    rows: int = Field(ge=1, le=MAX_ROWS)
    bounds: SpaceTable = Field(default=cast(SpaceTable, None), alias="space")
    """If it is not given, validation puts in the box that the estimand's bounds imply."""
    data: DataTable = DataTable()
    estimand: AnyEstimand
    candidates: tuple[SerializeAsAny[Candidate], ...] = Field(alias="candidate")
    simulation: SerializeAsAny[Simulation] = Field({}, validate_default=True)

    @field_validator("candidates", mode="before")
    @classmethod
    def _tuned_for_the_estimand(cls, tables: Any, info: ValidationInfo) -> Any:
        if "estimand" not in info.data:  # its own fault is reported
            return ()
        if not isinstance(tables, list | tuple) or not 1 <= len(tables) <= MAX_CANDIDATES:
            raise ValueError(f"write 1 to {MAX_CANDIDATES} tables, each headed [[candidate]]")
        read = PlainValidator(partial(read_candidate, info.data["estimand"].tuning_table))
        return TypeAdapter(list[Annotated[Any, read]]).validate_python(tables)

    @field_validator("simulation", mode="before")
    @classmethod
    def _simulates_the_estimand(cls, table: Any, info: ValidationInfo) -> Any:
        if not {"estimand", "candidates", "data"} <= info.data.keys():
            return Simulation()
        estimand, (tuning, *_), data = (info.data[k] for k in ("estimand", "candidates", "data"))
        simulation = estimand.simulation_table.model_validate(table)
        return narrowed_by_pilot(simulation, estimand, tuning, data, info.context)

    @model_validator(mode="after")
    def _can_be_released(self) -> Self:
        if len(self.levels) > len(self.candidates) > 1:
            raise ValueError(
                "a candidate with several levels must be the only one: its levels share the whole "
                "budget, where candidates would divide it"
            )
        if self.bounds is None:
            lower, upper = self.estimand.implied_space(self.levels)
            vars(self)["bounds"] = SpaceTable(lower=lower.tolist(), upper=upper.tolist())
        if len(self.bounds.lower) * self.estimand.group_count == self.estimand.dim:
            corners = np.array([self.bounds.lower, self.bounds.upper])  # one box for every group
            lower, upper = self.estimand.in_every_group(corners).tolist()
            vars(self)["bounds"] = SpaceTable(lower=lower, upper=upper)
        if self.estimand.dim != len(self.bounds.lower):
            raise ValueError(
                f"the estimand has dimension {self.estimand.dim}, "
                f"but the space has {len(self.bounds.lower)}"
            )
        if max(map(abs, self.bounds.lower + self.bounds.upper)) > 1e100:
            raise ValueError("the space must lie within ±1e100")
        _ = self.model
        return self

    @property
    def levels(self) -> Floats:
        """Each member's clipping level, trimming level or bandwidth on each axis, (J, p)."""
        return np.vstack([self.estimand.levels(each) for each in self.candidates])

    @property
    def draws(self) -> int:
        """The groups are alike to a mapping, so each of them counts as a draw."""
        draws = self.calibration.draws
        return max(draws // self.estimand.group_count, min(draws, _FEWEST_DRAWS))

    @property
    def frame(self) -> Frame:
        """The public facts, with neighbours that replace rows."""
        return self.frame_for(add_remove=False)

    def frame_for(self, add_remove: bool) -> Frame:
        lower, upper = np.array(self.bounds.lower), np.array(self.bounds.upper)
        return Frame(lower, upper, self.rows, Neighbours(add_remove, self.data.max_rows))

    @property
    def cost(self) -> Budget:
        """What a release charges: the sum over the candidates."""
        return sum((candidate.budget for candidate in self.candidates), Budget())

    @property
    def labels(self) -> list[str]:
        """A name for each member."""
        if len(levels := self.levels) == len(self.candidates):
            return [f"{j}: {candidate}" for j, candidate in enumerate(self.candidates, 1)]
        key = cast(Tuning, self.candidates[0]).level_key
        names = [", ".join(map(in_words, dict.fromkeys(each[:3]))) for each in levels.tolist()]
        return [f"{j}: {key} {name}" for j, name in enumerate(names, 1)]

    @property
    def fingerprint(self) -> dict[str, JsonValue]:
        """The public parameters that shape the members' law, however they were spelt."""
        key = {
            "rows": self.rows,
            "space": self.bounds.model_dump(mode="json"),
            "estimand": estimand_key(self.estimand),
            "candidate": [candidate_key(each, each.sizes(self.rows)) for each in self.candidates],
        }
        return without_negative_zeros(key)

    @property
    def query(self) -> Query:
        """What the ledger knows a release by."""
        subject = self.estimand.summary + self.data.conditions
        description = f"{subject}: {'; '.join(map(str, self.candidates))}"
        return self.query_for(self.fingerprint, description, self.cost)

    def query_for(self, key: dict[str, Any], description: str, cost: Budget) -> Query:
        """A query on the rows that this study uses."""
        data = later_fields({"data": self.data.key} if self.data.key else {})
        return Query(self.dataset, key | data, description, cost)

    @property
    def model(self) -> FiniteSample:
        """The random set T_N, on the populations that ``[simulation]`` allows."""
        return self.model_for(add_remove=False)

    def model_for(self, add_remove: bool) -> FiniteSample:
        """The same, under the neighbours that the ledger names."""
        estimand, frame = self.estimand, self.frame_for(add_remove)
        populations = partial(estimand.populations, self.simulation, self.candidates, frame)
        data = DataModel(
            self.rows,
            estimand.column_bounds,
            populations,
            self.simulation,
            len(estimand.part_dims),
            estimand.coded_columns,
        )
        mechanisms = [self._apply(each, estimand.levels(each), frame) for each in self.candidates]
        levels = self.levels
        layout = Layout(estimand, self.simulation, frame, levels, len(levels) > len(mechanisms))
        return FiniteSample(frame, data, mechanisms, self.labels, layout)

    def alone(self, frame: Frame) -> list[PrivateEstimator]:
        """Each member as a study's only one, with the whole budget."""
        whole = [each.model_copy(update=self.cost.as_floats()) for each in self.candidates]
        return [
            self._apply(each, level[None], frame)
            for each in whole
            for level in self.estimand.levels(each)
        ]

    def with_simulation(self, **settings: object) -> Self:
        """The same study with some keys of ``[simulation]`` changed."""
        content: dict[str, Any] = self.model_dump() | {"estimand": self.estimand}
        content["simulation"] |= ({"pilot_rows": None} if "pilot" in settings else {}) | settings
        return parse_record(type(self), content, "the study", version=VERSION)

    def calibrate(
        self, *, executor: Executor | None = None, progress: Progress | None = None
    ) -> Fit:
        """Fit a mapping, and try it beside each member alone. No confidential data is read."""
        from curator.studies.briefing import with_briefing

        return with_briefing(self, super().calibrate(executor=executor, progress=progress))

    def _apply(self, candidate: Candidate, levels: Floats, frame: Frame) -> PrivateEstimator:
        noise = candidate.sum_noise(frame)
        return candidate.apply_to(self.estimand.statistics(candidate, levels, frame, noise), frame)
