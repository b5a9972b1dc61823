"""Runs a kernel over the face lattices of a batch, in workspaces that grow as needed."""

from collections.abc import Callable
from typing import Any

from randset.errors import LimitError, PrecisionError
from randset.geometry.batch import Batch
from randset.geometry.ragged import longest
from randset.geometry.threads import in_chunks
from randset.kernels import status
from randset.kernels.faces.lattice import Sets
from randset.tolerances import MAX_FACES, MAX_SCRATCH_BYTES
from randset.types import Floats

Allocator = Callable[[int], Any]
Kernel = Callable[..., tuple[int, int]]

FIRST_ROOM = 256


def as_sets(batch: Batch) -> Sets:
    _, offsets, sizes, members, member_offsets = batch.facets
    faces = offsets, sizes, members, member_offsets
    return Sets(batch.vertices, batch.offsets, batch.dims, *faces, batch.rounding_from(0))


def as_pair(left: Batch, right: Batch) -> tuple[tuple[Sets, ...], tuple[Floats, ...]]:
    """Both `Sets` and both arrays of planes, in one layout so that a kernel can index the pairs."""

    def plain(array: Any) -> Any:
        return array if array.flags.carray else array.copy()

    both = tuple(Sets(*map(plain, as_sets(batch))) for batch in (left, right))
    return both, (plain(left.facets.planes), plain(right.facets.planes))


def mean_incidences(batch: Batch) -> float:
    return 1.0 + len(batch.facets.members) / max(len(batch), 1)


class LatticeRunner:
    """Calls ``kernel(workspace, sets, start, stop, ...)`` until it has done every set."""

    def __init__(self, kernel: Kernel, batch: Batch, allocate: Allocator) -> None:
        self._kernel, self._sets, self._allocate = kernel, as_sets(batch), allocate
        self._needed = FIRST_ROOM, 0  # The room that sets of so many incidences have needed.

    def run(self, start: int, stop: int, *arguments: Any) -> None:
        size = longest(self._sets.member_offsets[start : stop + 1])
        room = self._needed[0] if 4 * size >= self._needed[1] else FIRST_ROOM
        while True:
            work = self._allocate(room)
            start, outcome = self._kernel(work, self._sets, start, stop, *arguments)
            if outcome == status.DONE:
                return
            if outcome == status.UNCLEAR:
                raise PrecisionError(f"rounding leaves the faces of set {start} in doubt")
            largest = max(getattr(array, "nbytes", 0) for array in work)
            if outcome != status.FULL or room >= MAX_FACES or 4 * largest > 2 * MAX_SCRATCH_BYTES:
                raise LimitError(
                    f"set {start} is past the limit of {MAX_FACES:,} faces, or as costly: "
                    "use fewer points, fewer dimensions or a lower degree, or else estimate_volume"
                )
            self._needed = room, _ = 4 * room, size

    def run_all(self, cost: float, *arguments: Any) -> None:
        in_chunks(lambda start, stop: self.run(start, stop, *arguments), len(self._sets.dims), cost)
