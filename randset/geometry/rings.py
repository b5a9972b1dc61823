"""Runs the kernels that write intervals and polygons: hulls, sums and intersections."""

from collections.abc import Callable
from typing import Any

import numpy as np

from randset.errors import LimitError
from randset.geometry.arguments import check_coordinates
from randset.geometry.batch import Batch
from randset.geometry.ragged import join
from randset.geometry.threads import in_chunks
from randset.geometry.workspaces import with_room
from randset.kernels.hulls.clipping import clip_rings
from randset.kernels.hulls.polygons import allocate_workspace, hull_intervals, hull_polygons
from randset.kernels.slack import NO_ROUNDING
from randset.kernels.status import DONE, FULL, NOISY
from randset.kernels.sums.rings import add_rings
from randset.tolerances import MAX_COORDINATE
from randset.types import Floats, Ints

Piece = tuple[int, int, Floats]
"""The first set, the one after the last, and their vertices."""

_SETS_AT_ONCE = 2048


class NoisyAxisError(Exception):
    """A kernel met a cloud with an axis whose whole extent is noise beside the others."""


def rings(points: Floats, offsets: Ints, rounding: Floats | None, noise: float = 0.0) -> Batch:
    count, p = len(offsets) - 1, points.shape[1]
    inputs, rows = ((points, offsets, NO_ROUNDING), noise), len(points) / (count or 1)
    if p == 1:
        return _build(hull_intervals, inputs, count, p, rounding, 2.0, 5 + rows)
    return _build(hull_polygons, inputs, count, p, rounding, rows, 50 + 10 * rows)


def add_polygons(left: Batch, right: Batch, count: int, rounding: Floats | None) -> Batch:
    rows = left.mean_count + right.mean_count
    return _build(add_rings, (left.hulls, right.hulls), count, 2, rounding, rows, 20 * rows)


def clip_polygons(left: Batch, right: Batch, count: int) -> Batch:
    inputs, rounding = (left.hulls, right.hulls), np.empty((count, 2))
    rows, cost = 2 * (left.mean_count + right.mean_count + 8), left.mean_count * right.mean_count
    return _build(clip_rings, inputs, count, 2, rounding, rows, 100 + 10 * cost)


def _build(
    kernel: Callable[..., tuple[int, int]],
    inputs: tuple[Any, ...],
    count: int,
    p: int,
    rounding: Floats | None,
    rows: float,
    cost: float,
) -> Batch:
    """Call ``kernel(*inputs, start, stop, workspace, table)``. A set needs about so many `rows`."""
    offsets, dims = np.zeros(count + 1, np.int64), np.empty(count, np.int64)
    table = NO_ROUNDING if rounding is None else rounding, offsets, dims

    def build(start: int, stop: int) -> list[Piece]:
        pieces, sets = [], stop - start if stop - start < _SETS_AT_ONCE else _SETS_AT_ONCE
        work = with_room(allocate_workspace, int(rows * sets) + 2, p)
        while True:
            done, outcome = kernel(*inputs, start, stop, work, table)
            pieces.append(
                (start, done, work[0][: offsets.item(done) if done > start else 0].copy())
            )
            if outcome == DONE:
                return pieces
            if outcome != FULL:
                raise _refusal(outcome, *inputs[0][:2])
            if done == start:
                work = allocate_workspace(4 * len(work[0]), p)
            start = done

    chunks = in_chunks(build, count, cost)
    vertices = chunks[0][0][2] if len(chunks) == 1 == len(chunks[0]) else _joined(chunks, offsets)
    return Batch(vertices, offsets, dims, None, rounding)


def _joined(chunks: list[list[Piece]], offsets: Ints) -> Floats:
    """Also mends the offsets, which each piece counts from its own first row."""
    pieces, used = [piece for chunk in chunks for piece in chunk], 0
    for start, stop, vertices in pieces:
        offsets[start + 1 : stop + 1] += used
        used += len(vertices)
    return join([vertices for _, _, vertices in pieces])


def _refusal(outcome: int, points: Floats, offsets: Ints) -> Exception:
    check_coordinates(points, offsets)
    if outcome == NOISY:
        return NoisyAxisError()
    return LimitError(f"a coordinate in the result is beyond the limit of ±{MAX_COORDINATE:g}")
