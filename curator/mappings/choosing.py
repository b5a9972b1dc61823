"""Choosing a family and a degree by validation."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

import randset as rs
from curator.mappings.checks import SetsOrMembers
from curator.mappings.families import FAMILIES, NEEDS_A_LADDER, Family, Features
from curator.mappings.fit import Trial, rmse
from curator.mappings.fitting import fit_coefficients, stream_features
from curator.mappings.record import FamilyName
from curator.models.members import Members, as_sets
from curator.models.shapes import FEW_DIMENSIONS, are_boxes, has_few_faces
from randset.types import Floats, Progress

_TIE = 1.005
"""A simpler candidate wins if its error is within this factor of the least."""


class Sample(NamedTuple):
    thetas: Floats
    sets: SetsOrMembers


class Contender(NamedTuple):
    family: Family
    coefficients: Floats
    trial: Trial


class NotApplicableError(ValueError):
    """A family cannot be fitted to these sets."""


@dataclass(frozen=True)
class Contest:
    """Fits candidates on one sample and grades them on another."""

    space: rs.Polytope
    fitting: Sample
    choosing: Sample
    weights: Floats
    """The factor on the error in each coordinate."""
    exact: float
    """An error that is only rounding."""
    executor: Executor | None
    progress: Progress | None

    def run(
        self, family: FamilyName | Literal["auto"], degree: int | Literal["auto"]
    ) -> tuple[list[Contender], dict[FamilyName, str]]:
        """Every candidate, the simplest first, and why each other family does not apply."""
        if family != "auto":
            return list(self._candidates(family, degree)), {}
        candidates: list[Contender] = []
        skipped: dict[FamilyName, str] = {}
        entries: list[tuple[FamilyName, int | Literal["auto"]]] = [("centroid", 0)]
        for name, wanted in entries + [(name, degree) for name in FAMILIES if name != "levels"]:
            try:
                self._check_worth_trying(name)
                for candidate in self._candidates(name, wanted):
                    if not candidates or candidate.trial != candidates[0].trial:
                        candidates.append(candidate)
            except (NotApplicableError, rs.LimitError, rs.PrecisionError) as error:
                skipped[name] = str(error)
        if not candidates:
            raise NotApplicableError(f"no family can be fitted: {'; '.join(skipped.values())}")
        return candidates, skipped

    def winner(self, candidates: list[Contender]) -> Contender:
        enough = _TIE * min(candidate.trial.rmse for candidate in candidates) + self.exact
        return next(candidate for candidate in candidates if candidate.trial.rmse <= enough)

    def error(self, family: Family, features: Features, coefficients: Floats) -> float:
        """The error of τ on the choosing sample, whose `features` these are."""
        thetas, sets = self.choosing
        target = family.target(features, coefficients).reshape(thetas.shape)
        return rmse(family.select(sets, target), thetas, self.weights)

    def features(self, family: Family, sample: Sample, degree: int) -> Features:
        sets = sample.sets if family.name == "members" else as_sets(sample.sets)
        stage = f"Measuring the sets for {family.name}"
        return Features.join(
            stream_features(family, sets, degree, self.executor, self.progress, stage)
        )

    def _check_worth_trying(self, name: FamilyName) -> None:
        """Raise if "auto" should leave out a family, although it could be asked for by name."""
        sets = as_sets(self.fitting.sets)
        if name in ("centroid", "divergence") and not has_few_faces(sets):
            raise NotApplicableError(
                f"the {name} family integrates over each set, and these have too many faces"
            )
        p = sets.ambient_dim
        if name == "axiswise" and p <= FEW_DIMENSIONS and (p == 1 or not are_boxes(sets)):
            raise NotApplicableError("the axiswise family is for products of several intervals")

    def _candidates(self, name: FamilyName, degree: int | Literal["auto"]) -> Iterator[Contender]:
        degrees = self._degrees(name, degree)
        family = FAMILIES[name](self.space)
        fitting = self.features(family, self.fitting, degrees[-1])
        choosing = self.features(family, self.choosing, degrees[-1])
        coefficients = None
        for done, each in enumerate(degrees, start=1):
            coefficients = fit_coefficients(
                family,
                family.lowered(fitting, each),
                self.fitting.thetas,
                self.weights,
                coefficients,
                self.exact,
            )
            error = self.error(family, family.lowered(choosing, each), coefficients)
            if self.progress is not None:
                self.progress(f"Fitting {name}", done, len(degrees))
            yield Contender(family, coefficients, Trial(name, each, error))

    def _degrees(self, name: FamilyName, degree: int | Literal["auto"]) -> list[int]:
        """The degrees to try, if the family applies at all."""
        sets = self.fitting.sets
        if name == "levels":
            raise NotApplicableError(NEEDS_A_LADDER)
        if name == "members":
            if not isinstance(sets, Members):
                raise NotApplicableError(
                    "the members family needs the estimators behind each set "
                    "(curator.Members, or a table's member column), and only sets were given"
                )
            return [0]
        usable = len(sets)
        if name == "divergence":
            usable = int(np.sum(as_sets(sets).dim == sets.ambient_dim))
            if 2 * usable < len(sets):
                raise NotApplicableError(
                    "the divergence family needs sets with volume, since its surface integrals "
                    f"vanish on flat ones, and {1 - usable / len(sets):.0%} of these are flat; "
                    "the vertex, centroid and members families accept flat sets"
                )
            if degree == 0:
                raise NotApplicableError("the divergence family needs a degree of at least 1")
        wanted = FAMILIES[name].degrees if degree == "auto" else (degree,)
        if usable <= wanted[0]:
            raise NotApplicableError(_too_few(usable, wanted[0]))
        return [each for each in wanted if each < usable]


def check_enough(fitting_sets: int, degree: int | Literal["auto"]) -> None:
    """Refuse a degree with more coefficients than there are sets to fit them."""
    if degree != "auto" and fitting_sets <= degree:
        raise ValueError(_too_few(fitting_sets, degree))


def _too_few(usable: int, degree: int) -> str:
    return (
        f"too few sets for degree {degree}: it has {degree + 1} coefficients, and {usable} sets "
        "are left to fit them once the rest are kept for checking; add sets or lower the degree"
    )
