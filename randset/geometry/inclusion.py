"""Whether points, sets and unbuilt Minkowski sums lie inside other sets."""

from collections.abc import Sequence

import numpy as np

from randset.geometry.batch import Batch
from randset.geometry.extents import axes_of, supports
from randset.geometry.ragged import check_size, join, one_run, owners
from randset.geometry.thin import guarded_rows
from randset.geometry.threads import MOST_WORK, in_chunks
from randset.kernels.convex import support
from randset.kernels.forms.dense import aligned_zeros
from randset.kernels.runs import Hulls
from randset.kernels.slack import NO_ROUNDING
from randset.tolerances import ROUNDING
from randset.types import Bools, Floats, Ints


def find_outside(
    batch: Batch, inner: Hulls, count: int, most: float = MOST_WORK
) -> tuple[Ints, Bools]:
    """For each pair, the row of an inner point that is outside, or -1; and whether it is -1."""
    rows, inside, p = np.empty(count, np.int64), np.empty(count, np.bool_), batch.p
    (planes, ends), (points, offsets, rounding) = guarded_rows(batch), inner

    def search(start: int, stop: int) -> None:
        support.find_outside(
            planes, ends, batch.hulls, inner, start, stop, rows, inside, most, np.empty(p)
        )

    sides = len(planes) / (len(ends) - 1 or 1)
    sides = 32.0 if p == 2 and sides > 32 else sides
    in_chunks(search, count, 10 + p * sides * len(points) / (len(offsets) - 1 or 1))
    if len(planes) * len(points) <= most:
        return rows, inside
    for k in (rows == support.TOO_COSTLY).nonzero()[0]:  # A large pair goes a point at a time.
        own = k % (len(offsets) - 1)
        runs = np.arange(offsets[own], offsets[own + 1] + 1)
        each = points, runs, rounding[own : own + 1]
        rows[k] = find_outside(batch.pick(np.array([k])), each, len(runs) - 1, np.inf)[0].max()
    return rows, rows < 0


def includes(outer: Batch, inner: Batch, count: int) -> Bools:
    return find_outside(outer, inner.hulls, count)[1]


def holds(batch: Batch, points: Floats, count: int) -> Bools:
    offsets = one_run(1) if len(points) == 1 else np.arange(len(points) + 1)
    return find_outside(batch, (points, offsets, NO_ROUNDING), count)[1]


def inside_pairs(summands: Sequence[Batch], tests: Batch, count: int) -> Bools:
    check_size(count * len(tests))
    p, (planes, ends) = tests.p, guarded_rows(tests)
    starts = np.empty((count, len(summands)), np.int64)
    stops = np.empty_like(starts)
    centres, base = np.zeros((len(summands), p)), 0
    for term, summand in enumerate(summands):
        starts[:, term], stops[:, term] = base + summand.offsets[:-1], base + summand.offsets[1:]
        base += len(summand.vertices)
        if len(summand.vertices):
            centres[term] = _middle(summand.vertices[:2048])
    vertices = join([summand.vertices for summand in summands])
    given = [each.rounding for each in summands if each.rounding is not None]
    rounding = sum(given, np.zeros((count, p))) if given else NO_ROUNDING

    errors = np.abs(planes) @ np.append(ROUNDING * np.abs(centres).sum(axis=0), [0.0, 0.0])
    depths = planes[:, p] - planes[:, :p] @ centres.sum(axis=0) - errors
    depths[planes[:, p + 1] < 0] = -np.inf  # An empty test holds no ball.
    order = np.argsort(depths)
    columns = aligned_zeros(p + 2, len(order))  # Vectors that straddle cache lines cost double.
    columns[:, : len(order)] = planes.take(order, axis=0).T
    normals, limits = columns[:p], columns[p] + columns[p + 1]
    depths, owner = depths[order], owners(ends)[order]
    inside = np.empty((count, len(tests)), np.bool_)

    def check(start: int, stop: int) -> None:
        support.inside_all_pairs(
            vertices,
            starts[start:],
            stops[start:],
            rounding[start:],
            centres,
            normals,
            limits,
            depths,
            owner,
            inside[start:stop],
            aligned_zeros(4, max(support.BLOCK, len(summands))),
            axes_of(tests),
        )

    in_chunks(check, count, sum(each.mean_count for each in summands) * (10 + len(planes) / 10))
    return inside


def _middle(points: Floats) -> Floats:
    """The median of eight means, which one far set cannot move."""
    parts = min(len(points), 8)
    means = points[: len(points) // parts * parts].reshape(parts, -1, points.shape[1]).mean(axis=1)
    means.sort(axis=0)
    return np.asarray((means[(parts - 1) // 2] + means[parts // 2]) / 2)


def gauges(summands: Sequence[Batch], test: Batch, centre: Floats, count: int) -> Floats:
    """The least factor by which the test, scaled about a point of it, holds each sum."""
    p, planes = test.p, guarded_rows(test)[0]
    normals, slack = planes[:, :p], planes[:, p + 1]
    at_centre = normals @ centre
    depths = planes[:, p] - at_centre
    roomy = depths > slack
    factors, block = np.empty(count), max(1, 2**20 // len(planes))
    for start in range(0, count, block):
        chosen = slice(start, min(start + block, count))
        parts = (each if len(each) == 1 else each.run(start, chosen.stop) for each in summands)
        excess = sum((supports(part, normals) for part in parts), start=-at_centre)
        # Half the slack lets a set that touches a copy count as inside it.
        scaled = ((excess[:, roomy] - slack[roomy] / 2) / depths[roomy]).max(axis=1, initial=0.0)
        factors[chosen] = np.where((excess[:, ~roomy] > slack[~roomy]).any(axis=1), np.inf, scaled)
    return factors
