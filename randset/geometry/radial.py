"""Radial integrals: in floats, then in wide precision, then simplex by simplex."""

from typing import Any

import numpy as np

from randset.errors import PrecisionError
from randset.geometry import intervals
from randset.geometry.batch import Batch
from randset.geometry.hulls import derived_hulls
from randset.geometry.lattices import lattice_runner, mean_incidences
from randset.geometry.measures import measures_and_centroids, triangulate
from randset.geometry.ragged import check_size, counts_of, owners
from randset.geometry.threads import in_chunks
from randset.kernels.faces.feet import allocate_radial
from randset.kernels.faces.radial import Request, radial_integrals
from randset.tolerances import EPSILON
from randset.types import Bools, Floats


def integrate_radially(
    batch: Batch, degree: int, t_min: float, t_max: float, derivative: bool
) -> tuple[Floats, Floats]:
    """∫ f_r, of shape (K, degree + 1), and ∫ ζ f_r, for f_r = h_r or else 2 h_r′."""
    check_size(8.0 * len(batch) * (degree + 1) * (batch.p + 1))
    if degree < derivative:
        return np.zeros((len(batch), 1)), np.zeros((len(batch), 1, batch.p))
    request = Request(degree - derivative, t_min, t_max, derivative, EPSILON)
    if batch.p == 1:
        scalars, vectors = intervals.radial_integrals(batch, degree, t_min, t_max, derivative)
        settled = np.isfinite(scalars[:, -1]) & np.isfinite(vectors[:, -1, 0])
    else:
        scalars, vectors, settled = attempt(batch, request, np.zeros(len(batch)))
    wide = request._replace(epsilon=4 * EPSILON**2)
    for safer in (_in_one_piece, _by_simplices) if batch.p > 1 else ():
        again = np.flatnonzero(~settled)
        if len(again):
            scalars[again], vectors[again], settled[again] = safer(batch.take(again), wide)
    if not settled.all():
        raise PrecisionError(
            f"set {np.argmin(settled)} is too thin, or too far outside the domain, "
            f"for its integrals of degree {degree} to be accurate"
        )
    return scalars, vectors


def attempt(batch: Batch, request: Request, measures: Floats) -> tuple[Floats, Floats, Bools]:
    """The integrals in the request's precision, and the sets for which they are accurate."""
    count, terms = len(batch), request.degree + 1 + request.derivative
    scalars, vectors = np.zeros((count, terms)), np.zeros((count, terms, batch.p))
    settled = np.ones(count, np.bool_)
    precision = np.float64 if request.epsilon == EPSILON else np.complex128

    def allocate(room: int, batch: Batch) -> Any:
        return allocate_radial(room, batch.p, precision)

    arguments = request, measures, scalars, vectors, settled
    task = lattice_runner(radial_integrals, batch, allocate, arguments)
    in_chunks(task, count, (40 + 3 * terms) * mean_incidences(batch))
    return scalars, vectors, settled & np.isfinite(scalars[:, -1] + vectors[:, -1, 0])


def _in_one_piece(batch: Batch, request: Request) -> tuple[Floats, Floats, Bools]:
    return attempt(batch, request, measures_and_centroids(batch)[0])


def _by_simplices(batch: Batch, request: Request) -> tuple[Floats, Floats, Bools]:
    """The faces of a simplex are exactly flat, so wide precision has its full effect."""
    simplices, offsets = triangulate(batch)
    owner = owners(offsets)
    corners = batch.vertices[simplices.reshape(-1)]
    pieces = derived_hulls(corners, np.arange(len(simplices) + 1) * (batch.p + 1))
    measures = (measures_and_centroids(batch)[0] / counts_of(offsets))[owner]
    scalars, vectors, settled = attempt(pieces, request, measures)
    flat = pieces.dims < batch.dims[owner]
    scalars[flat], vectors[flat], settled[flat] = 0.0, 0.0, True
    starts = offsets[:-1]
    return (
        np.add.reduceat(scalars, starts),
        np.add.reduceat(vectors, starts),
        np.logical_and.reduceat(settled, starts),
    )
