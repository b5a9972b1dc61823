"""Integrals over sets on the line, which need no faces and so nothing compiled."""

from collections.abc import Iterator
from itertools import count

import numpy as np
from numpy.polynomial import legendre

from randset.geometry.batch import Batch
from randset.geometry.threads import in_chunks
from randset.types import Floats

_BLOCK_NUMBERS = 2**13  # which stay in the cache


def lengths_and_middles(batch: Batch) -> tuple[Floats, Floats]:
    """A point has measure 1. The empty set has measure 0, and NaN for a middle."""
    ends, empty = np.append(batch.vertices, np.nan), batch.dims < 0
    lower = ends[np.where(empty, -1, batch.offsets[:-1])]
    lengths = ends[batch.offsets[1:] - 1] - lower
    return np.where(batch.dims > 0, lengths, ~empty), (lower + lengths / 2)[:, None]


def radial_integrals(
    batch: Batch, degree: int, t_min: float, t_max: float, derivative: bool
) -> tuple[Floats, Floats]:
    """As `integrate_radially` gives them, by a Gauss rule that is exact for the degree."""
    (measures, middles), solid = lengths_and_middles(batch), batch.dims > 0
    halves, middles = solid * measures / 2, np.nan_to_num(middles[:, 0])
    masses = halves * (4 / (t_max - t_min)) if derivative else measures / 2
    nodes, weights = legendre.leggauss(degree + 1 - derivative)
    moments, block = np.zeros((2, degree + 1, len(batch))), _BLOCK_NUMBERS // len(nodes)

    @np.errstate(over="ignore", invalid="ignore")
    def integrate(start: int, stop: int) -> None:
        for own in (slice(at, min(at + block, stop)) for at in range(start, stop, block)):
            points = middles[own, None] + halves[own, None] * nodes
            shares, out = masses[own, None] * weights, moments[:, derivative:, own]
            heights = (2 * ((points * points - t_min) / (t_max - t_min)) - 1) * (shares > 0)
            factors = np.stack([shares, shares * points])
            for r, values in zip(range(len(nodes)), _polynomials(heights), strict=False):
                out[:, r] = np.einsum("ikn,kn->ik", factors, values)
                if derivative:  # P′ of degree r + 1 is that of degree r - 1, plus (2r + 1) P.
                    out[:, r] = (2 * r + 1) * out[:, r] + (out[:, r - 2] if r > 1 else 0.0)

    in_chunks(integrate, len(batch), 2.0 * len(nodes) ** 2)
    return moments[0].T.copy(), moments[1].T[..., None].copy()


def _polynomials(x: Floats) -> Iterator[Floats]:
    """Legendre's, by rising degree. They take turns in two arrays."""
    older, old = np.zeros_like(x), np.ones_like(x)
    for r in count():
        yield old
        older *= -r / (2 * r + 1)
        older += x * old
        older *= (2 * r + 1) / (r + 1)
        older, old = old, older
