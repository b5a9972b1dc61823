"""Runs a kernel over the face lattices of a batch, in workspaces that grow as needed."""

from collections.abc import Callable
from typing import Any, cast

from randset.errors import LimitError, PrecisionError
from randset.geometry.batch import Batch
from randset.geometry.ragged import longest, plain
from randset.kernels import status
from randset.kernels.runs import Sets
from randset.tolerances import MAX_FACES, MAX_SCRATCH_BYTES
from randset.types import Floats

Allocator = Callable[[int, Batch], Any]
Kernel = Callable[..., tuple[int, int]]

FIRST_ROOM = 256


def as_sets(batch: Batch) -> Sets:
    """For kernels, as a plain tuple."""
    (vertices, offsets, rounding), (_, ends, sizes, members, starts) = batch.hulls, batch.facets
    return cast(Sets, (vertices, offsets, batch.dims, ends, sizes, members, starts, rounding))


def as_pair(left: Batch, right: Batch) -> tuple[tuple[Any, Any], tuple[Floats, Floats]]:
    """Both `Sets` and both arrays of planes, in one layout so that a kernel can index the pairs."""
    both = tuple(map(plain, as_sets(left))), tuple(map(plain, as_sets(right)))
    return both, (plain(left.facets.planes), plain(right.facets.planes))


def mean_incidences(batch: Batch) -> float:
    return 1.0 + len(batch.facets.members) / (len(batch.dims) or 1)


def lattice_runner(
    kernel: Kernel, batch: Batch, allocate: Allocator, arguments: tuple[Any, ...] = ()
) -> Callable[..., None]:
    """A task that calls ``kernel(workspace, sets, start, stop, ...)`` until its sets are done."""
    sets, needed = as_sets(batch), [FIRST_ROOM, 0]  # The room that so many incidences have needed.

    def size(start: int, stop: int) -> int:
        return longest(batch.facets.member_offsets[start : stop + 1])

    def run(start: int, stop: int, *own: Any) -> None:
        room = needed[0] if needed[1] and 4 * size(start, stop) >= needed[1] else FIRST_ROOM
        done = start
        while True:
            work = allocate(room, batch)
            done, outcome = kernel(work, sets, done, stop, *arguments, *own)
            if outcome == status.DONE:
                return
            if outcome == status.UNCLEAR:
                raise PrecisionError(f"rounding leaves the faces of set {done} in doubt")
            largest = max(getattr(array, "nbytes", 0) for array in work)
            if outcome != status.FULL or room >= MAX_FACES or 4 * largest > 2 * MAX_SCRATCH_BYTES:
                raise LimitError(
                    f"set {done} is past the limit of {MAX_FACES:,} faces, or as costly: "
                    "use fewer points, fewer dimensions or a lower degree, or else estimate_volume"
                )
            needed[:] = room, _ = 4 * room, size(start, stop)

    return run
