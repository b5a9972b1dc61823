"""What every study has: a space, a model, and the settings of its calibration."""

from __future__ import annotations

from abc import abstractmethod
from concurrent.futures import Executor
from dataclasses import replace
from typing import Annotated, Literal, Self

from pydantic import Field, JsonValue, model_validator

import randset as rs
from curator.mappings.fit import Fit
from curator.mappings.record import MAX_DEGREE, FamilyName
from curator.models.protocol import Model
from curator.records import Record, parse_record
from randset.types import Progress

VERSION = 1
MAX_DIMENSION = 1000
MAX_DRAWS = 10_000_000


class SpaceTable(Record):
    """The ``[space]`` table: Θ, as a box."""

    lower: tuple[float, ...] = Field(min_length=1, max_length=MAX_DIMENSION)
    upper: tuple[float, ...] = Field(min_length=1, max_length=MAX_DIMENSION)

    @model_validator(mode="after")
    def _is_a_box(self) -> Self:
        if len(self.lower) != len(self.upper):
            raise ValueError(f"lower has {len(self.lower)} values and upper has {len(self.upper)}")
        if any(low >= high for low, high in zip(self.lower, self.upper, strict=True)):
            raise ValueError("each value of lower must be below that of upper")
        return self


class CalibrationTable(Record):
    """The ``[calibration]`` table."""

    draws: int = Field(default=10_000, ge=10, le=MAX_DRAWS)
    layout: Literal["sobol", "grid"] = "sobol"
    margin: float = Field(default=0.0, ge=0, lt=0.5)
    """The share of Θ's width, on each side, in which no θ is laid."""
    family: Literal["auto", FamilyName] = "auto"
    degree: Literal["auto"] | Annotated[int, Field(ge=0, le=MAX_DEGREE)] = "auto"
    tolerance: float = Field(default=0.05, gt=0)
    seed: int = Field(default=0, ge=0)


class Study(Record):
    """The contents of a study file. A subclass supplies the model.

    Examples
    --------
    >>> import curator
    >>> study = curator.load_study("running-example")
    >>> study.with_calibration(draws=100, family="vertex", degree=1).calibrate().within_tolerance
    True
    """

    version: Literal[1] = 1
    title: str = ""
    description: str = ""
    bounds: SpaceTable = Field(alias="space")
    calibration: CalibrationTable = CalibrationTable()

    @property
    def space(self) -> rs.Polytope:
        """Θ."""
        box: rs.Polytope = rs.box(self.bounds.lower, self.bounds.upper)
        return box

    @property
    @abstractmethod
    def model(self) -> Model:
        """The law of the study's set at each θ."""

    @property
    def draws(self) -> int:
        """How many sets a calibration simulates."""
        return self.calibration.draws

    @property
    def fingerprint(self) -> JsonValue:
        """What a mapping must have been calibrated for to suit this study."""
        return self.model_dump(
            mode="json", exclude={"version", "title", "description", "calibration"}
        )

    def with_calibration(self, **settings: object) -> Self:
        """The same study with some keys of ``[calibration]`` changed."""
        content = self.calibration.model_dump() | settings
        table = parse_record(CalibrationTable, content, "calibration", version=VERSION)
        return self.model_copy(update={"calibration": table})

    def calibrate(
        self, *, executor: Executor | None = None, progress: Progress | None = None
    ) -> Fit:
        """Simulate the model and fit a mapping, as ``[calibration]`` says. No data is read."""
        return self.fit(executor=executor, progress=progress)

    def fit(self, *, executor: Executor | None = None, progress: Progress | None = None) -> Fit:
        """The part of `calibrate` that finds the mapping."""
        from curator.mappings.calibration import calibrate
        from curator.models.simulation import simulate_pairs

        model, settings = self.model, self.calibration
        thetas, sets = simulate_pairs(
            model,
            self.draws,
            layout=settings.layout,
            margin=settings.margin,
            rng=settings.seed,
            executor=executor,
            progress=progress,
        )
        fit = calibrate(
            thetas,
            sets,
            model.space,
            settings.family,
            settings.degree,
            tolerance=settings.tolerance,
            rng=settings.seed,
            executor=executor,
            progress=progress,
        )
        return replace(
            fit.with_record(study=self.fingerprint),
            title=self.title or fit.title,
            description=self.description,
            settings={key: str(value) for key, value in settings.model_dump().items()},
        )
