"""Means at a whole ladder of clipping or trimming levels, from one set of sums.

The levels divide the rows into strata. A row spreads a weight of 1 over the two ends of its
stratum's range of values, so the sensitivity does not grow with the number of levels.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from curator.privacy.evidence import CLEAR_OF_ZERO, VARIANCE_MARGIN, Evidence
from curator.privacy.statistics import SumNoise
from randset.types import Bools, Floats, Ints

VARIANCE_WEIGHT = 0.2
"""The weight of u(1 − u), which the variance needs. It adds 5% to the sensitivity in L1."""
VISIBLE = 5.0
"""A total of this many deviations holds rows. Laplace noise alone gives it once in 2,400 tries."""
_CERTAIN, _LIKELY = 17.0, 3.0
"""Laplace noise gives totals of this many deviations once in 5e10 tries, and once in 140."""
_DOUBT_A_STEP = 1.3
"""A step up makes a false total's squared error 4.6 times as large, and this, 6 times rarer."""
NEARBY = 3
"""Rows that are too few to show are allowed for up to this many strata from those that are read."""


def hat_terms(position: Floats) -> Floats:
    """The terms (3, n) of rows at these positions u in [0, 1]: 1 − u, λu(1 − u) and u."""
    terms = np.empty((3, len(position)))
    np.clip(position, 0, 1, out=terms[2])
    np.subtract(1, terms[2], out=terms[0])
    np.multiply(VARIANCE_WEIGHT * terms[0], terms[2], out=terms[1])
    return terms


HAT_EXTREMES = hat_terms(np.array([0, 0.5, 1]))


def scores(counts: Floats, sd: Floats | float) -> Floats:
    """Counts in deviations of their noise. Without noise, one row is as good as any number."""
    return counts / np.maximum(sd, 1e-3)


def occupied(z: Floats) -> Bools:
    """From the scores of strata in order, the runs of strata that hold rows.

    Reading only these and their neighbours keeps the noise of empty strata out of an estimate.
    The runs are the best path of Viterbi's algorithm: a stratum gains its score less 1, and a run
    must gain enough to pay for its start, so that a lone stratum has to be `VISIBLE`.
    """
    gains, start = np.moveaxis(z, -1, 0) - 1, VISIBLE - 1

    def leads(gains: Floats) -> Floats:
        """How far the best path that is in a run at each stratum leads the best that is not."""
        lead = gains - start
        for i in range(1, len(gains)):
            lead[i] = gains[i] + lead[i - 1].clip(-start, 0)
        return lead

    inside = leads(gains) + leads(gains[::-1])[::-1] - gains + start > 0
    return np.asarray(np.moveaxis(inside, 0, -1) | (z == z.max(axis=-1, keepdims=True)))


def doubtful(z: Floats, ranks: Ints) -> Bools:
    """The strata past a gap whose scores are too low for what a false total there would cost.

    `ranks` counts each stratum's steps from the value 0. The gap starts after the last stratum that
    a chain of likely ones joins to a certain one, or to the fullest.
    """
    fullest = np.where(ranks > 0, z, -np.inf).max(axis=-1, keepdims=True)
    certain = z >= np.minimum(fullest, _CERTAIN)
    linked = certain | (z >= _LIKELY)
    chain = np.cumsum(~linked, axis=-1)
    before = np.maximum.accumulate(np.where(certain, chain, -1), axis=-1)
    after = np.minimum.accumulate(np.where(certain, chain, len(ranks))[..., ::-1], axis=-1)
    joined = linked & ((before == chain) | (after[..., ::-1] == chain))
    gap = ranks - (joined * ranks).max(axis=-1, keepdims=True)
    believed = (gap > 1) & (z >= VISIBLE + _DOUBT_A_STEP * (gap - 1))
    return np.asarray((gap > 1) & ~widened(believed))


def widened(marked: Bools, by: int = 1) -> Bools:
    """The marked strata, and those up to `by` places from one."""
    wider = marked.copy()
    for step in range(1, by + 1):
        wider[..., step:] |= marked[..., :-step]
        wider[..., :-step] |= marked[..., step:]
    return wider


def mean_evidence(
    totals: Floats,
    values: Floats,
    read: Bools,
    passed: Bools,
    gaps: Floats,
    widths: Floats,
    noise: SumNoise,
) -> Evidence:
    """The evidence (..., J) about means of `values` (J, G), weighted by noisy `totals` (..., G).

    Level j uses only the totals that `read` (..., J, G) marks. `gaps` (..., T) are the strata's
    sums of λu(1 − u), and `widths` (..., J, T) their ranges at each level, or 0 if not read.
    The `passed` totals belong in the mean too, but showed too few rows to be read.
    """
    weights, terms = read * totals[..., None, :], read.sum(axis=-1)
    measured, count_sd = weights.sum(axis=-1), noise.sd * np.sqrt(terms)
    count = np.maximum(measured, np.maximum(count_sd, 0.5))
    mean = np.vecdot(weights, values) / count
    deviations = read * (values - mean[..., None])
    squares, gap_weights = deviations**2, widths**2 / VARIANCE_WEIGHT
    spread, fourth = squares.sum(axis=-1), np.vecdot(squares, squares)
    # Moving a row to the two ends of its stratum adds width² u(1 − u) to its squared deviation.
    scatter = np.vecdot(weights, squares) - np.vecdot(gap_weights, gaps[..., None, :])
    doubt = noise.sd * np.sqrt(fourth + np.vecdot(gap_weights, gap_weights))
    scatter = scatter.clip(0) + VARIANCE_MARGIN * doubt
    # A mean that came out low has missed large values, and so has its variance.
    skew = np.vecdot(weights.clip(0) * squares, deviations)
    skew *= scatter / np.maximum(np.vecdot(weights.clip(0), squares), scatter).clip(1e-300) ** 2
    unit = (noise.sd / count) ** 2
    hidden = np.vecdot(
        passed * (totals - noise.sd / 2).clip(0)[..., None, :], values - mean[..., None]
    )
    return Evidence.of(
        mean,
        noise=unit * spread + (hidden / count) ** 2,
        allowance=(hidden / count) ** 2,
        sampling=scatter / count**2,
        slope=skew / count - 2 * unit * deviations.sum(axis=-1),
        curvature=unit * terms,
        kurtosis=noise.kurtosis * fourth / np.maximum(spread**2, 1e-300),
        swamped=measured < np.maximum(CLEAR_OF_ZERO * count_sd, 0.5),
        rows=measured.clip(0),
    )


class Occupancy(NamedTuple):
    """Which of a ladder's strata (..., G) hold rows, judged from their noisy totals."""

    scores: Floats
    """The totals in deviations of their noise. A doubtful one is at most 0, so that no mapping
    climbs to it."""
    seen: Bools
    """Those that seem to hold rows."""
    trusted: Bools
    """Those that are not `doubtful`."""

    @classmethod
    def of(cls, z: Floats, ranks: Ints | None = None) -> Occupancy:
        """From their scores. By default the strata are in order, each a step further from 0."""
        trusted = ~doubtful(z, 1 + np.arange(z.shape[-1]) if ranks is None else ranks)
        return cls(np.where(trusted, z, z.clip(max=0)), occupied(z), trusted)

    @property
    def shown(self) -> Bools:
        return self.seen & self.trusted

    @property
    def near(self) -> Bools:
        """Those that are near enough to rows to be read."""
        return widened(self.shown)


def nested_scores(z: Floats) -> tuple[Floats, Floats, Bools]:
    """For levels that each add a stratum with these scores: `added_z`, `beyond_z`, and which
    strata are near enough to rows to be read."""
    strata, later = Occupancy.of(z), 1 - np.tri(z.shape[-1])
    added, near = strata.scores, strata.near
    return added, (near * added) @ later.T / np.sqrt(near @ later.T).clip(1), near
