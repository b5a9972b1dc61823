"""Gathers into one batch what the kernels for hulls, sums and cuts write, a buffer at a time."""

from collections.abc import Callable
from itertools import chain
from typing import Any

import numpy as np

from randset.geometry.batch import Batch, Facets
from randset.geometry.ragged import check_size, join_each
from randset.geometry.threads import in_chunks
from randset.geometry.workspaces import kept
from randset.kernels.hulls.batch import (
    DIM,
    MEMBERS,
    PLANES,
    ROUTE,
    VERTICES,
    Output,
    allocate_output,
    tabulate,
)
from randset.kernels.slack import NO_ROUNDING
from randset.tolerances import MAX_FACETS
from randset.types import Floats

Piece = tuple[Floats, Floats, Any, Any]
Allocator = Callable[[int, int], Any]
"""Takes p and the room that is wanted, and gives a workspace."""

_FIRST_ROOM = 2048  # facets; the workspaces of this size are kept for the next call


class Results:
    """Holds a summary for each set, which the kernel fills in."""

    def __init__(self, count: int) -> None:
        self.summaries, self._bytes = np.zeros((count, ROUTE + 1), np.int64), 0

    def piece(self, out: Output) -> Piece:
        """A copy of the rows that are in use."""
        vertices, planes, sizes, members, used = out
        corners, rows, incidences = used.tolist()
        self._bytes += planes.strides[0] * (corners + rows) + 4 * incidences
        check_size(self._bytes)
        faces = planes[:rows].copy(), sizes[:rows].copy(), members[:incidences].copy()
        return vertices[:corners].copy(), *faces

    def batch(self, chunks: list[list[Piece]], rounding: Floats | None) -> Batch:
        count, pieces = len(self.summaries), chunks[0] if len(chunks) == 1 else [*chain(*chunks)]
        vertices, planes, sizes, members = join_each(pieces)
        ends, dims = np.empty((DIM, count + 1), np.int64), np.empty(count, np.int64)
        tabulate(self.summaries, ends, dims)
        facets = Facets(planes, ends[PLANES], sizes, members, ends[MEMBERS])
        return Batch(vertices, ends[VERTICES], dims, facets, rounding)


def build_sets(
    kernel: Callable[..., int],
    allocate: Allocator,
    inputs: tuple[Any, ...],
    shape: tuple[int, int],
    rounding: Floats | None,
    cost: float,
) -> Batch:
    """Call ``kernel(workspace, *inputs, rounding, start, output, summaries)`` for (K, p) sets.

    It returns how many sets it had room for. One that it doubts gets no rows, and dimension 0.
    """
    count, p = shape
    results, given = Results(count), NO_ROUNDING if rounding is None else rounding

    def build(start: int, stop: int) -> list[Piece]:
        pieces, room = [], _FIRST_ROOM
        work, out = kept(_buffers, allocate, p, room)
        while True:
            done = kernel(work, *inputs, given, start, out, results.summaries[start:stop])
            pieces.append(results.piece(out))
            start += done or room > MAX_FACETS  # One that outgrows every workspace is passed over.
            if start >= stop:
                return pieces
            if not done and room <= MAX_FACETS:
                work, out = _buffers(allocate, p, room := 4 * room)

    return results.batch(in_chunks(build, count, cost), rounding)


def _buffers(allocate: Allocator, p: int, room: int) -> tuple[Any, Output]:
    if room == _FIRST_ROOM:
        return allocate(p, room), kept(allocate_output, p, 8 * room)
    return allocate(p, room), allocate_output(p, 2 * room)
