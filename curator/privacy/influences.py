"""The sampling variances of least-squares coefficients, from their rows' squared influences.

A row v moves coefficient j by (a_j·v)(r·v), for vectors a_j and r that a noisy fit gives. White's
variance is the sum of the squares. Their worst case is far above any usual one, so the rows are
divided into strata by the size of their influence, and each stratum has noise of its own size.
"""

from __future__ import annotations

from functools import reduce
from typing import NamedTuple

import numpy as np

from curator.privacy.gram import VectorTally
from curator.privacy.sums import Steps
from randset.types import Floats

STRATA = 10
LARGEST_WEIGHT = 2**41
"""A slice of rows with terms up to this adds up without rounding."""
_RATIO = 4.0
_FIRST_NOISE, _FIRST_TOP = 0.02, 0.002
"""The most that the first stratum's noise and its top may be, as shares of a variance."""
_CHEAP, _STEEPNESS = 0.33, 1.5
"""A stratum whose noise is this share of the variance so far has even odds of holding rows. The
odds fall with this power of its noise."""
_LARGEST_MULTIPLIER = 2**26  # so that a product with a row is a whole number below 2⁵³


class Influences(NamedTuple):
    """What the noisy strata show for each coefficient, (..., p)."""

    squares: Floats
    """The sum of the rows' squared influences."""
    doubt: Floats
    """The deviation of that sum's noise."""
    fourth_powers: Floats
    """About the sum of the influences' fourth powers, which is large if a few rows decide."""

    @classmethod
    def of(cls, strata: Floats, sd: float, largest: Floats) -> Influences:
        """From what `stratum_sums` gave (..., STRATA, p) over its weight, with noise of `sd`.

        Each stratum counts by the chance that it holds rows, so that the noise of the empty ones
        stays out. No row's total exceeds `largest` (..., 1).
        """
        squares, doubt, fourth = np.zeros((3, *strata[..., 0, :].shape))
        for step, top in enumerate(stratum_tops(sd)):
            own, against = strata[..., step, :], (sd * top / (1 + squares) / _CHEAP) ** _STEEPNESS
            chance = (top / _RATIO < largest) / (1 + against * np.exp(-(2**0.5) * own / sd))
            added = top * (chance * own.clip(0) if step else own)
            squares, doubt = (squares + added).clip(0), doubt + (chance * sd * top) ** 2
            fourth = fourth + added * top / 2 * bool(step)
        return cls(squares, np.sqrt(doubt), fourth)


def stratum_tops(sd: float) -> Floats:
    """The largest total of squared influences in each stratum, where a count has noise of `sd`."""
    return np.asarray(min(_FIRST_NOISE / max(sd, 1e-300), _FIRST_TOP) * _RATIO ** np.arange(STRATA))


def exact_multipliers(vectors: Floats) -> Floats:
    """Public vectors (..., d), each rounded to whole multiples of a power of two.

    Their products with rows are then exact, so no row's terms depend on its place in the table.
    """
    vectors = np.nan_to_num(vectors).clip(-1e60, 1e60)
    exponents = np.frexp(abs(vectors).max(axis=-1, keepdims=True).clip(1e-60))[1]
    units = np.ldexp(1 / _LARGEST_MULTIPLIER, exponents)
    return np.asarray(np.rint(vectors / units) * units)


def stratum_sums(tally: VectorTally, multipliers: Floats, tops: Floats, weight: int) -> Steps:
    """The sums (STRATA, p) of the squared influences, each over the top of its row's stratum.

    The p + 1 `multipliers` are the a_j and then r. A row's terms are whole numbers, none negative,
    that add up to at most `weight`. A row beyond the last stratum is scaled down into it.
    """
    parts = []
    for vectors, counts in tally.slices():
        products = multipliers @ vectors
        np.square(products, out=products)
        terms, residual = products[:-1], products[-1]
        size = reduce(np.add, terms) * residual  # in one order, however many rows there are
        later = np.flatnonzero(size > tops[0])  # few rows are past the first stratum
        stratum, top = tops[:-1].searchsorted(size[later]), np.full(len(size), tops[0])
        top[later] = np.maximum(tops[stratum], size[later])
        terms *= weight * residual / top
        np.floor(terms, out=terms)
        if counts is not None:
            terms *= counts
        sums = np.equal.outer(np.arange(STRATA), stratum) @ terms.take(later, axis=1).T
        terms[:, later] = 0
        sums[0] = terms.sum(axis=1)
        parts.append(sums)
    return tally.total(parts)
