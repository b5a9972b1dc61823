"""Simulated releases of a private study, beside each of its members alone."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from curator.mappings.mapping import DecisionMapping
from curator.mappings.selection import Selection, select
from curator.mechanisms.base import PrivateEstimator
from curator.models.finite import FiniteSample
from curator.models.members import MeasuredMembers
from curator.models.samples import Samples
from curator.models.simulation import lay_out
from curator.privacy.evidence import Evidence
from curator.privacy.sums import Steps
from randset.types import Floats

if TYPE_CHECKING:
    from curator.studies.private import PrivateStudy

_POPULATIONS, _FEWEST_POPULATIONS, _REPEATS = 400, 40, 10
_POPULATIONS_FOR_A_BLACK_BOX = 10
_WIDE = 30


@dataclass(frozen=True)
class Trials:
    """R releases from each of K populations, on a first axis of length R·K."""

    thetas: Floats
    """(K, p). In a real table, NaN for a group that has no rows."""
    members: MeasuredMembers
    selection: Selection
    points: Floats
    """(R·K, p): what is published, which is NaN for a group that the noise swamps."""
    alone: Floats
    """(R·K, J, p): each member as the only one, with the whole budget, on the same tables."""
    noiseless: Floats
    """The same without noise."""
    is_relative: bool
    """Whether θ ranges over orders of magnitude, so that only a relative error says anything."""

    @classmethod
    def run(
        cls,
        model: FiniteSample,
        mapping: DecisionMapping | None,
        singles: list[PrivateEstimator],
        thetas: Floats,
        samples: Iterable[Samples],
        rng: np.random.Generator,
        in_groups: bool,
    ) -> Trials:
        """`singles` are the members alone. The `samples` are batches of repeats."""
        is_penalised = model.mechanisms[0].parts[0].level_dim > 1 and len(model.mechanisms) == 1
        measured = [*model.mechanisms, *([] if is_penalised else singles)]
        batches = (each.sums(measured, rng) for each in samples)
        sums, own = list(map(np.concatenate, zip(*batches, strict=True))), len(model.mechanisms)
        members = model.measure(sums[:own], rng)
        if is_penalised:  # a penalty alone would take the very same measurement
            shown, fit = members.evidence, without_noise(singles[0], sums[0])
            noiseless = np.repeat(fit[:, None], len(singles), axis=1)
        else:
            pairs = list(zip(singles, sums[own:], strict=True))
            evidence = [each.evidence(each.simulate(exact, rng)) for each, exact in pairs]
            shown = Evidence.join(evidence, np.hstack)
            noiseless = np.stack([without_noise(*pair) for pair in pairs], axis=1)
        selection, project = select(mapping, members, model.frame), model.frame.project
        sizes = abs(thetas)
        is_wide = model.layout.sizes and (sizes.max(axis=0) > _WIDE * sizes.min(axis=0)).any()
        points = np.where(in_groups & selection.evidence.swamped, np.nan, selection.points)
        alone = np.where(in_groups & shown.swamped, np.nan, project(shown.estimate))
        return cls(thetas, members, selection, points, alone, project(noiseless), bool(is_wide))

    def errors(self, points: Floats) -> Floats:
        """The RMSE (K, ..., p) in each population of points (R·K, ..., p)."""
        count, p = self.thetas.shape
        by_population = points.reshape(-1, count, *points.shape[1:])
        thetas = self.thetas.reshape(count, *[1] * (points.ndim - 2), p)
        return np.sqrt(known_mean(np.square(by_population - thetas), 0))

    def rmse(self, points: Floats) -> Floats:
        """The root of the mean squared distance to θ over all populations, for each of (...).

        Where θ may be of any size, the largest would decide it alone. Each error is then first
        scaled to a θ of the median size.
        """
        errors, sizes = self.errors(points), abs(self.thetas).clip(1e-300)
        if self.is_relative:
            factors = np.median(sizes, axis=0) / sizes
            errors = errors * factors.reshape(len(sizes), *[1] * (errors.ndim - 2), -1)
        return np.asarray(np.sqrt(np.nansum(known_mean(np.square(errors), 0), axis=-1)))

    def spread_of_errors(self) -> Floats:
        """The release's RMSE (3, p) at the 10th, 50th and 90th percentile of the populations."""
        return known_quantiles(self.errors(self.points))

    def ratios(self) -> Floats:
        """The geometric mean (J,) of the release's RMSE over that of each member alone."""
        own, alone = self.errors(self.points), self.errors(self.alone)
        floor = 1e-12 * abs(self.thetas) + 1e-300
        logs = np.log((own + floor)[:, None]) - np.log(alone + floor[:, None])
        return np.asarray(np.exp(known_mean(logs, (0, 2))))


@np.errstate(all="ignore")
def known_mean(values: Floats, axis: int | tuple[int, ...]) -> Floats:
    """The mean of those that are not NaN, if there are any."""
    return np.asarray(np.nansum(values, axis) / np.sum(~np.isnan(values), axis))


def known_quantiles(errors: Floats) -> Floats:
    """Likewise the 10th, 50th and 90th percentiles, over the first axis."""
    with warnings.catch_warnings(action="ignore"):
        return np.asarray(np.nanquantile(errors, [0.1, 0.5, 0.9], axis=0))


@np.errstate(all="ignore")
def without_noise(single: PrivateEstimator, sums: Steps) -> Floats:
    """What a mechanism with one level estimates, (..., p), from its exact sums (..., B, S)."""
    totals = single.by_part(single.noiseless(sums))
    each = [statistic.estimate(own) for statistic, own in zip(single.parts, totals, strict=True)]
    return np.concatenate(each, axis=-1)


def simulate_trials(
    study: PrivateStudy,
    model: FiniteSample,
    mapping: DecisionMapping | None,
    rng: np.random.Generator,
    theta: Floats | None = None,
) -> Trials:
    """Trials on fresh populations from the study's range: at one `theta`, or else across Θ."""
    fewest = max(_FEWEST_POPULATIONS // study.estimand.group_count, 2)
    count = max(_POPULATIONS // study.estimand.dim, fewest)
    if model.mechanisms[0].parts[0].is_black_box:  # a user's function runs on every block
        count = _POPULATIONS_FOR_A_BLACK_BOX
    if theta is None:
        thetas = model.stretch(
            lay_out(model.space, count, margin=study.calibration.margin, rng=rng)
        )
    else:
        thetas = model.layout.near(theta, count)
    samples = model.data.samples(thetas, _REPEATS, model.method, rng)
    return Trials.run(
        model, mapping, study.alone(model.frame), thetas, [samples], rng, study.estimand.in_groups
    )
