"""How far sets reach: support functions, bounding boxes and balls, and tolerances."""

import numpy as np

from randset.geometry.batch import Batch, rounding_of
from randset.geometry.ragged import check_size, counts_of, offsets_of, owners, window
from randset.geometry.rings import add_polygons
from randset.geometry.threads import MOST_WORK, in_chunks
from randset.kernels.convex import support
from randset.kernels.slack import allocate_box
from randset.tolerances import axis_tolerance
from randset.types import Axes, Bools, Floats, Ints

_FEW_VERTICES = 32


def axes_of(batch: Batch) -> Axes:
    return (0,) * batch.p


def supports(batch: Batch, directions: Floats) -> Floats:
    check_size(8.0 * len(batch) * len(directions))
    columns, values = directions.T.copy(), np.empty((len(batch), len(directions)))

    def evaluate(start: int, stop: int) -> None:
        offsets = batch.offsets[start:]
        support.supports(batch.vertices, offsets, columns, values[start:stop], axes_of(batch))

    in_chunks(evaluate, len(batch), batch.mean_count * (5 + len(directions) / 2))
    return values


def support_points(batch: Batch, directions: Floats) -> Floats:
    check_size(8.0 * len(batch) * directions.size)
    columns, points = directions.T.copy(), np.empty((len(batch), *directions.shape))

    def find(start: int, stop: int) -> None:
        points[start:stop] = vertices_at(batch, extreme_vertices(batch, columns, start, stop))

    in_chunks(find, len(batch), (batch.mean_count + 10) * directions.size)
    return points


def extreme_vertices(batch: Batch, columns: Floats, start: int, stop: int) -> Ints:
    """For sets `start` to `stop`, the row of the furthest vertex along each column, or -1."""
    rows, best = np.empty((stop - start, columns.shape[1]), np.int64), np.empty(columns.shape[1])
    offsets = batch.offsets[start:]
    support.extreme_vertices(batch.vertices, offsets, columns, rows, best, axes_of(batch))
    return rows


def vertices_at(batch: Batch, rows: Ints) -> Floats:
    """The vertices in the given rows, and NaN for -1."""
    points = np.full((*rows.shape, batch.p), np.nan)
    points[rows >= 0] = batch.vertices[rows[rows >= 0]]
    return points


def bounds(batch: Batch) -> tuple[Floats, Floats]:
    lower, upper = np.empty((len(batch), batch.p)), np.empty((len(batch), batch.p))
    support.bounding_boxes(batch.vertices, batch.offsets, lower, upper)
    return lower, upper


def widths_and_magnitudes(batch: Batch) -> tuple[Floats, Floats]:
    """Along each axis, of shape (K, p). The empty set has zeros."""
    lower, upper = bounds(batch)
    return np.fmax(upper - lower, 0.0), np.fmax(np.maximum(upper, -lower), 0.0)


def axis_tolerances(batch: Batch) -> Floats:
    return np.asarray(axis_tolerance(*widths_and_magnitudes(batch), rounding_of(batch)))


def slacks(batch: Batch) -> Floats:
    """How far off each set a point may be and still count as on it, along its coarsest axis."""
    return np.where(batch.dims < 0, 0.0, 2.0 * axis_tolerances(batch).max(axis=1))


def are_boxes(left: Batch, right: Batch, count: int) -> Bools:
    """Whether both sets of each pair are."""
    found = np.empty(count, np.bool_)
    support.find_boxes(left.hulls, right.hulls, found, allocate_box(left.p))
    return found


def paired_supports(batch: Batch, rows: Floats, offsets: Ints) -> Floats:
    """Each set's support along the normals in its own run of rows."""
    values = np.empty(len(rows))

    def evaluate(start: int, stop: int) -> None:
        runs = batch.vertices, window(batch.offsets, start, stop)
        support.paired_supports(rows, offsets[start : stop + 1], *runs, values)

    in_chunks(evaluate, len(offsets) - 1, 1.0 * batch.p * batch.counts * counts_of(offsets))
    return values


def balls(batch: Batch) -> Floats:
    """Rows of mean vertex, inner radius, outer radius and slack."""
    rows = np.empty((len(batch), batch.p + 3))
    support.bounding_balls(batch.hulls, *batch.rows, rows, allocate_box(batch.p), axes_of(batch))
    return rows


def diameters(batch: Batch) -> Floats:
    counts, lengths = batch.counts, np.zeros(len(batch))
    walked = (counts > _FEW_VERTICES) & (batch.p == 2)
    if walked.any():  # The longest vertex of P + (-P), whose edges are those of P merged by angle.
        rings = batch.take(np.flatnonzero(walked))
        halves = (Batch(h * rings.vertices, rings.offsets, rings.dims, None) for h in (0.5, -0.5))
        sums = add_polygons(next(halves), next(halves), len(rings), None)
        lengths[walked] = 2 * np.maximum.reduceat(np.hypot(*sums.vertices.T), sums.offsets[:-1])

    # Other sets compare all pairs, and a large one does so a few vertices at a time.
    steps = np.maximum(MOST_WORK // 10 // np.maximum(counts, 1), 1).astype(np.int64)
    pieces = offsets_of(-(-counts // steps) * ~walked)
    owner = owners(pieces)
    firsts = batch.offsets[owner]
    starts = firsts + (np.arange(len(owner)) - pieces[owner]) * steps[owner]
    stops, found = np.minimum(starts + steps[owner], batch.offsets[owner + 1]), np.empty(len(owner))

    def measure(start: int, stop: int) -> None:
        runs = firsts[start:], starts[start:], stops[start:]
        support.diameters(batch.vertices, *runs, found[start:stop])

    in_chunks(measure, len(owner), 1.0 * batch.p * (stops - starts) * (stops - firsts))
    np.maximum.at(lengths, owner, found)
    return lengths
