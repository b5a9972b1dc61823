"""Whether a limiting random set identifies a parameter (Definitions 5 and 6 of the paper)."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

import randset as rs
from randset.forms.queries import slacks
from randset.random.curves import ContainmentCurve, curve_from_scales
from randset.random.families import box_family
from randset.random.frames import frame
from randset.random.functionals import FunctionalEstimate, from_tally, tally
from randset.random.intervals import binomial_lower, binomial_upper, error_rate
from randset.random.stream import Masses, Source, Stream, checked_margin, checked_point
from randset.types import Floats, Progress, Seed

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

Verdict = Literal["identified", "biased", "inconsistent", "not refuted"]

TOLERANCES_APART = 8
"""A set differs from a point once a witness fits between them, clear of both tolerances."""

NEAR_MISS = 0.05
"""Sets nearly shrink to θ₀ if 99% lie within this share of the problem's scale from it."""


@dataclass(frozen=True, eq=False, repr=False)
class Identification:
    """A verdict on whether a random set T is the single point θ₀. Print it for the reasons.

    Attributes
    ----------
    verdict
        ``"identified"``: T = {θ₀} surely, which only an exact random set can show.
        ``"biased"``: T misses θ₀ with positive probability.
        ``"inconsistent"``: every realization holds θ₀, but not all shrink to it.
        ``"not refuted"``: every realization in a sample was {θ₀}.
    witness, beta
        When not identified, a polytope K that holds θ₀ and has P(T ⊂ K) ≤ 1 − β; otherwise None.
        β is exact for an exact random set, where 1 means that every β in (0, 1) serves. From a
        sample it is a lower confidence limit at `level`, which allows for the choice of K.
    coverage
        P(θ₀ ∈ T), as an estimate with m = 1.
    curve
        P(T ⊂ K) for the cubes K around θ₀, by half-width.
    explanation
        What has and has not been established.

    Examples
    --------
    >>> import randset as rs
    >>> result = rs.identify(rs.RandomSet.constant(rs.box([0, 0], [1, 1])), [2, 2])
    >>> result.verdict, result.identified, result.beta
    ('biased', False, 1.0)
    """

    verdict: Verdict
    witness: rs.Polytope | None
    beta: float | None
    coverage: FunctionalEstimate
    curve: ContainmentCurve
    level: float
    explanation: str

    @property
    def identified(self) -> bool | None:
        """True or False where that is established, and None for ``"not refuted"``."""
        return None if self.verdict == "not refuted" else self.verdict == "identified"

    def __bool__(self) -> bool:
        return self.verdict == "identified"

    def to_frame(self) -> pd.DataFrame:
        """Return one row: the verdict, β, and P(θ₀ ∈ T) with its limits, low and high."""
        low, high = self.coverage.confidence_interval(self.level)
        beta = np.nan if self.beta is None else self.beta
        columns = {"beta": beta, "coverage": self.coverage.estimate, "low": low, "high": high}
        return frame(columns, verdict=[self.verdict])

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the containment of cubes around θ₀, which is 1 throughout if θ₀ is identified."""
        from randset.plots.functionals import plot_identification

        return plot_identification(self, ax)

    def __repr__(self) -> str:
        return f"{self.verdict}: {self.explanation}"


def identify(
    source: Source,
    theta: ArrayLike,
    *,
    margin: float | None = None,
    space: rs.Polytope | None = None,
    level: float = 0.95,
    weights: ArrayLike | None = None,
    clusters: ArrayLike | None = None,
    size: int | None = None,
    rng: Seed = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Identification:
    """Decide whether P(T ⊂ K) = 1 for every polytope K that holds `theta`.

    A sample can refute that, since one realization other than {θ₀} is enough. It cannot prove it.

    Parameters
    ----------
    source
        The *limiting* random set, in any form that `containment` takes. No realization may be
        empty.
    theta
        The (p,) true parameter θ₀.
    margin
        Points within this of θ₀ in every coordinate count as θ₀. Use it when a large finite
        sample size stands in for the limit. By default there is none, and the verdict suggests
        one if the sets stay near θ₀. Give 0 if `source` is the limit itself.
    space
        The parameter space, if the witness should lie in it.
    level
        The confidence of statements made from a sample.
    weights, clusters, size, rng, executor, progress
        As for `containment`.

    Examples
    --------
    >>> import randset as rs
    >>> rs.identify(rs.RandomSet.constant(rs.hull([[0, 0]])), [0, 0]).verdict
    'identified'
    >>> rs.identify(rs.RandomSet.constant(rs.box([-1, -1], [1, 1])), [0, 0]).verdict
    'inconsistent'
    """
    point, error = checked_point("theta", theta), error_rate(level)
    is_limit, margin = margin == 0, margin or 0.0
    near, cube = box_family(point, [checked_margin(margin)]), box_family(point, [1.0])[0]
    if space is not None and (space.ambient_dim != len(point) or not space.contains(point)):
        raise ValueError(f"theta must be a point of space, and {point.tolist()} is not")
    stream = Stream.of(source, size, rng, executor, progress, weights, clusters)

    def examine(sets: rs.PolytopeArray, masses: Masses) -> tuple[Floats, Masses, NDArray[Any]]:
        if sets.is_empty.any():
            raise ValueError("a realization is empty, and so says nothing about theta")
        lower, upper = sets.bounds
        along = np.maximum(upper - point, point - lower)
        if not np.isfinite(along).all():
            raise ValueError("a realization is unbounded: cut it to the parameter space with &")
        astray = along > margin + TOLERANCES_APART * (slacks(sets._given) + slacks(near._given))
        strays = astray.any(axis=1)
        reach = np.where(astray, along, np.minimum(along, margin)).max(axis=1)
        holds = ~strays | rs.meeting_pairs(sets, near)[:, 0]
        events = tally(np.column_stack([strays, holds, ~holds]), masses)
        return reach, masses, events

    total = np.zeros(1, dtype=np.int64)
    least_stray = np.inf

    def reaches() -> Iterator[tuple[Floats, Masses]]:
        nonlocal total, least_stray
        for reach, masses, events in stream.summarise(
            examine, "Identification", len(point), "theta"
        ):
            total = total + events
            least_stray = reach.min(initial=least_stray, where=reach > margin)
            yield reach, masses

    curve = curve_from_scales(cube, point, stream, reaches())
    shares = from_tally("events", stream, total)
    stray_share, _, miss_share = shares.estimate
    coverage = from_tally("coverage", stream, total[..., 1:2])
    draws = stream.size if stream.design is None else stream.design.effective_clusters
    rare = float(binomial_upper(0, draws, error))
    confidence = f"with {100 * level:g}% confidence"
    target = f"within {margin:g} of θ₀" if margin else "{θ₀}"

    if stray_share == 0:
        if stream.exact:
            reason = f"T is {target} with probability 1."
            return Identification("identified", None, None, coverage, curve, level, reason)
        reason = (
            f"All {stream.size:,} realizations were {target}. A sample cannot prove "
            f"identification, but {confidence} no witness has β above {rare:.3g}."
        )
        return Identification("not refuted", None, None, coverage, curve, level, reason)

    half_width = (margin + least_stray) / 2
    witness = box_family(point, [half_width])[0]
    beta = float(stray_share) if stream.exact else _sampled_beta(shares, error)
    if miss_share > 0 and shares.counts is None:
        reason = f"T misses θ₀ with probability {miss_share:.4g}."
    elif miss_share > 0 and shares.counts is not None:
        misses = "all" if shares.counts[2] == stream.size else f"{shares.counts[2]:,} of the"
        reason = f"T missed θ₀ in {misses} {stream.size:,} realizations."
    elif stream.exact:
        reason = "T always holds θ₀ but does not shrink to it."
    else:
        reason = (
            f"All {stream.size:,} realizations held θ₀, but not all shrank to it. A sample cannot "
            f"rule out misses, but {confidence} their probability is below {rare:.3g}."
        )
    reason += (
        f" The cube of half-width {half_width:.4g} around θ₀ is a witness, with β = {beta:.8g}"
    )
    reason += "." if stream.exact else f" ({100 * level:g}% lower limit)."
    return Identification(
        "biased" if miss_share > 0 else "inconsistent",
        witness if space is None else witness & space,
        beta,
        coverage,
        curve,
        level,
        reason if is_limit else reason + _margin_advice(curve, space),
    )


def _margin_advice(curve: ContainmentCurve, space: rs.Polytope | None) -> str:
    """Suggest a margin if the sets stay as near θ₀ as a consistent estimator's would."""
    scale = max(np.abs(curve.center).max(), 1) if space is None else np.ptp(space.bounds, 0).max()
    if curve.smallest_scale(0.99) > NEAR_MISS * scale:
        return ""
    reach = curve.scales[-1]
    unit = 10 ** np.floor(np.log10(reach))
    return (
        f" Every realization lies within {reach:.3g} of θ₀, as those of a consistent estimator do "
        f"at a large finite sample size. If that is near enough to count as θ₀, pass "
        f"margin={(reach // unit + 1) * unit:.1g}."
    )


def _sampled_beta(shares: FunctionalEstimate, error: float) -> float:
    """Bound from below the chance of leaving a cube chosen to exclude all the stray realizations.

    Half the error bounds the chance q of straying. Given their number k, the strays are k
    independent draws, so a share u of q or more reaches as far as the least of them, except with
    probability u^k: the other half.
    """
    strays, size = (each[0] for each in shares.binomial_counts(error / 2))
    return float(binomial_lower(strays, size, error / 2) * (error / 2) ** (1 / strays))
