"""Whether points, sets and unbuilt Minkowski sums lie inside other sets."""

from collections.abc import Sequence

import numpy as np

from randset.geometry.batch import Batch
from randset.geometry.extents import axes_of, supports
from randset.geometry.ragged import check_size, join, owners, window
from randset.geometry.threads import in_chunks
from randset.kernels.convex import support
from randset.types import Bools, Floats, Ints


def find_outside(batch: Batch, points: Floats, offsets: Ints, count: int) -> Ints:
    """For each set, the row of a point of the matching run that is outside it, or -1."""
    rows, (planes, ends) = np.empty(count, np.int64), batch.rows

    def search(start: int, stop: int) -> None:
        own, runs = window(ends, start, stop), window(offsets, start, stop)
        support.find_outside(planes, own, points, runs, rows[start:stop])

    pairs = len(planes) / max(len(batch), 1) * len(points) / max(len(offsets) - 1, 1)
    in_chunks(search, count, 10 + batch.p * pairs)
    return rows


def includes(outer: Batch, inner: Batch, count: int) -> Bools:
    return find_outside(outer, inner.vertices, inner.offsets, count) < 0


def inside_pairs(summands: Sequence[Batch], tests: Batch, count: int) -> Bools:
    check_size(count * len(tests))
    p, (planes, ends) = tests.p, tests.rows
    starts = np.empty((count, len(summands)), np.int64)
    stops = np.empty_like(starts)
    centres, base = np.zeros((len(summands), p)), 0
    for term, summand in enumerate(summands):
        starts[:, term], stops[:, term] = base + summand.offsets[:-1], base + summand.offsets[1:]
        base += len(summand.vertices)
        if len(summand.vertices):
            centres[term] = summand.vertices[:2048].mean(axis=0)
    vertices = join([summand.vertices for summand in summands])

    depths = planes[:, p] - planes[:, :p] @ centres.sum(axis=0)
    order = np.argsort(depths)
    normals, limits = planes[order, :p].T.copy(), planes[order, p] + planes[order, p + 1]
    depths, owner = depths[order], owners(ends)[order]
    inside = np.empty((count, len(tests)), np.bool_)

    def check(start: int, stop: int) -> None:
        support.inside_all_pairs(
            vertices,
            starts[start:],
            stops[start:],
            centres,
            normals,
            limits,
            depths,
            owner,
            inside[start:stop],
            np.empty((2, support.BLOCK)),
            axes_of(tests),
        )

    in_chunks(check, count, sum(each.mean_count for each in summands) * (10 + len(planes) / 4))
    return inside


def gauges(summands: Sequence[Batch], test: Batch, centre: Floats, count: int) -> Floats:
    """The least factor by which the test, scaled about a point of it, holds each sum."""
    p, planes = test.p, test.rows[0]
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
