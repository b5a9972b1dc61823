"""The containment functional along the scaled copies of one test set."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

import randset as rs
from randset.forms.gauges import scale_slack
from randset.geometry.arguments import as_floats
from randset.random.chunks import CHUNK_SIZE
from randset.random.design import SurveyDesign
from randset.random.families import scaled_copies, scaling_center
from randset.random.frames import frame
from randset.random.functionals import basis
from randset.random.intervals import (
    PROBABILITY_SLACK,
    ConfidenceInterval,
    band_half_width,
    checked_probability,
    error_rate,
)
from randset.random.sets import chunk_size
from randset.random.stream import Masses, Source, Stream
from randset.types import Floats, Progress, Seed

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

CHUNKS_KEPT = 256
"""A simulated curve has a step for each draw of this many full chunks. Later draws join them."""

SCALE_SLACK = 1e-12
"""A copy holds a set that needs a scale larger by no more than this share."""

_BAND_QUANTILES = np.linspace(0, 1, 41)[1:-1]


@dataclass(frozen=True, eq=False, repr=False)
class ContainmentCurve:
    """The step function s ↦ P(T ⊂ center + s (test − center)). Call it to evaluate it.

    Attributes
    ----------
    test, center
        The set that is scaled, and the (p,) point that stays fixed.
    scales, estimate
        (n,) increasing scales at which the curve steps, and its value from each one on. The last
        value is below 1 if some realizations fit no copy, as happens with a flat test set.
    size, exact
        The number of realizations or atoms, and whether there is no sampling error.
    resolution
        The most by which merging steps has lowered the curve between two `scales`. It is 0 up to
        a million draws, about 1e-5 beyond, and allowed for in the band.
    survey
        For a sample with weights or clusters, those and each realization's least scale.

    Examples
    --------
    >>> import randset as rs
    >>> T = rs.RandomSet.discrete(rs.box_family([0, 0], [1, 2]), [0.75, 0.25])
    >>> curve = rs.containment_curve(T, rs.box([-1, -1], [1, 1]))
    >>> round(curve.smallest_scale(0.9), 6)
    2.0
    """

    test: rs.Polytope
    center: Floats
    scales: Floats
    estimate: Floats
    size: int
    exact: bool
    resolution: float
    survey: tuple[SurveyDesign, Floats] | None = None

    def __call__(self, scales: ArrayLike) -> Floats:
        """Evaluate the curve at `scales`, of any shape."""
        at = as_floats(scales, "scales")
        if not (at >= 0).all():
            raise ValueError("scales must not be negative or NaN")
        steps = np.searchsorted(self.scales, at * (1 + SCALE_SLACK), side="right")
        values: Floats = np.append(0.0, self.estimate)[steps]
        return values

    def confidence_band(
        self, level: float = 0.95, *, scales: ArrayLike | None = None
    ) -> ConfidenceInterval:
        """Return limits that hold at every scale at once, at `scales` or at the curve's steps.

        This is the Dvoretzky–Kiefer–Wolfowitz band, which is valid at any sample size. With
        weights or clusters it is approximate: it is the band of the simple random sample whose
        largest variance along the curve is the same.
        """
        error = error_rate(level)
        values = self.estimate if scales is None else self(scales)
        width = 0.0 if self.exact else band_half_width(self._band_size(error), error)
        return ConfidenceInterval(
            np.maximum(values - width, 0.0), np.minimum(values + width + self.resolution, 1.0)
        )

    def _band_size(self, error: float) -> float:
        if self.survey is None:
            return self.size
        design = self.survey[0]
        largest = self._survey_shares(_BAND_QUANTILES, *self.survey)[1].max()
        if largest == 0:
            return design.effective_clusters
        return float(design.effective_size(0.5, largest, error / 2))

    def _survey_shares(
        self, probabilities: ArrayLike, design: SurveyDesign, needed: Floats
    ) -> tuple[Floats, Floats]:
        """Return the curve's values and variances where it first reaches each probability."""
        steps = np.searchsorted(self.estimate, np.subtract(probabilities, PROBABILITY_SLACK))
        scales = np.append(self.scales, np.finfo(float).max)[steps]
        return design.proportions(np.hstack([design.tally(needed[:, None] <= s) for s in scales]))

    def smallest_scale(self, probability: float, *, confidence: float | None = None) -> float:
        """Return the least scale whose copy holds T with `probability`; inf if none does.

        By default that is the sample's quantile, which falls short about half the time. With
        `confidence`, it is the least scale that suffices with that confidence.
        """
        share = checked_probability("probability", probability)
        if confidence is not None:
            error = error_rate(confidence, "confidence")
            if not self.exact:
                from scipy.stats import binom

                size = self.size
                if self.survey is not None:
                    shares = self._survey_shares([share], *self.survey)
                    size = max(round(self.survey[0].effective_size(*shares, error)[0]), 1)
                share = (float(binom.isf(error, size, share)) + 1) / size
        step = np.searchsorted(self.estimate, share - PROBABILITY_SLACK)
        if step == len(self.scales):
            return np.inf
        # The steps lean on the test set's tolerance, which a smaller copy does not have.
        return float(self.scales[step] + scale_slack(self.test._settled, self.center))

    def smallest_copy(self, probability: float, *, confidence: float | None = None) -> rs.Polytope:
        """Return the test set scaled by `smallest_scale`."""
        scale = self.smallest_scale(probability, confidence=confidence)
        if np.isfinite(scale):
            return scaled_copies(self.test, [scale], center=self.center)[0]
        if np.isfinite(self.smallest_scale(probability)):
            raise ValueError(
                f"{self.size:,} realizations are too few to reach probability {probability} "
                f"with confidence {confidence}"
            )
        raise ValueError(
            f"no copy of the test set holds the random set with probability {probability}; "
            f"the most is {float(self(np.inf)):.6g}"
        )

    def round_scales(self) -> Floats:
        """Return at most 26 evenly spaced round scales, from 0 to where the curve stops rising."""
        top = float(self.scales.max(initial=0.0)) / (1 + SCALE_SLACK) or 1.0
        exponent = int(np.floor(np.log10(top))) - 1
        digit = next(digit for digit in (1, 2, 5) if 25 * digit * 10.0**exponent >= top)
        steps = int(np.ceil(top / (digit * 10.0**exponent)))
        return np.array([float(f"{step * digit}e{exponent}") for step in range(steps + 1)])

    def to_frame(self, level: float = 0.95, *, scales: ArrayLike | None = None) -> pd.DataFrame:
        """Return the estimate and its band, low and high, at `scales` or at `round_scales`."""
        at = self.round_scales() if scales is None else np.ravel(scales)
        low, high = self.confidence_band(level, scales=at)
        return frame({"estimate": self(at), "low": low, "high": high}, scale=at.tolist())

    def plot(
        self, ax: Axes | None = None, *, level: float = 0.95, label: str | None = None
    ) -> Axes:
        """Draw the curve in its uniform band. Further curves on `ax` get other dashes."""
        from randset.plots.functionals import plot_curve

        return plot_curve(self, ax, level=level, label=label)

    def __repr__(self) -> str:
        return f"<containment curve, {basis(self.exact, self.size)}: {self(1.0):.4g} at scale 1>"


def containment_curve(
    source: Source,
    test: rs.ConvexSet,
    *,
    center: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    clusters: ArrayLike | None = None,
    size: int | None = None,
    rng: Seed = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> ContainmentCurve:
    """Estimate P(T ⊂ K) for every scaled copy K of `test`, in one pass.

    Each realization has a least scale at which it fits. The curve is that scale's distribution
    function.

    Parameters
    ----------
    test
        One non-empty set, the copy at scale 1.
    center
        The (p,) point of `test` about which it is scaled; by default its centroid, or a
        central point if the centroid would take a search for faces.
    source, weights, clusters, size, rng, executor, progress
        As for `containment`.

    Examples
    --------
    >>> import randset as rs
    >>> T = rs.RandomSet.discrete(rs.box_family([0, 0], [1, 2]), [0.75, 0.25])
    >>> rs.containment_curve(T, rs.box([-1, -1], [1, 1]))([0.5, 1.5, 2.5])
    array([0.  , 0.75, 1.  ])
    """
    test, point = scaling_center(test, center)
    stream = Stream.of(source, size, rng, executor, progress, weights, clusters)
    chunks = stream.summarise(
        lambda sets, masses: (rs.gauge(sets, test, point), masses),
        "Containment curve",
        test.ambient_dim,
        "the test set",
    )
    return curve_from_scales(test, point, stream, chunks)


def curve_from_scales(
    test: rs.Polytope,
    center: Floats,
    stream: Stream,
    chunks: Iterator[tuple[Floats, Masses]],
) -> ContainmentCurve:
    """Build the curve from each chunk's least scales and masses, in bounded memory."""
    kept = CHUNKS_KEPT * CHUNK_SIZE // chunk_size(len(center)) if stream.simulated else None
    needed, masses = zip(*islice(chunks, kept), strict=True)
    steps, step_of = np.unique(np.concatenate(needed), return_inverse=True)
    weights, survey = np.concatenate(masses) if stream.exact else None, None
    if stream.design is not None:
        weights, survey = stream.design.weights, (stream.design, np.concatenate(needed))
    # Two more steps: the largest scale still to come, and the sets that fit no copy.
    finite = steps[np.isfinite(steps)]
    steps = np.append(finite, [np.finfo(float).max, np.inf])
    mass = np.bincount(step_of + (step_of == len(finite)), weights, len(steps))

    rounded_up = np.zeros(len(steps), dtype=np.int64)
    largest = 0.0
    for later, _ in chunks:
        step_of = np.searchsorted(steps, later)
        np.add.at(mass, step_of, 1)
        np.add.at(rounded_up, step_of[steps[step_of] > later], 1)
        largest = later.max(initial=largest, where=np.isfinite(later))
    steps[-2] = largest

    cumulative = np.cumsum(mass)
    taken = np.flatnonzero(mass[:-1])
    return ContainmentCurve(
        test,
        center,
        steps[taken],
        cumulative[taken] / cumulative[-1],
        stream.size,
        stream.exact,
        float(rounded_up.max() / stream.size),
        survey,
    )
