"""How kernels take a batch of sets: as runs of vertices, or with their facets too."""

from typing import Any, NamedTuple

from randset.kernels.compiler import view
from randset.kernels.vectors import run
from randset.types import Floats, Ints

Hulls = tuple[Floats, Ints, Floats]
"""Vertices, their offsets, and the rounding that they inherit."""


class Sets(NamedTuple):
    vertices: Floats
    offsets: Ints
    dims: Ints
    plane_offsets: Ints
    sizes: Any
    members: Any
    member_offsets: Ints
    rounding: Floats


@view
def run_of(sets: Hulls, k: int) -> Floats:
    """The vertices of set `k`. A single set stands for all."""
    start, stop = run(sets[1], k)
    return sets[0][start:stop]
