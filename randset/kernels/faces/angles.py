"""The Steiner point up to three dimensions: the vertices weighted by their external angles."""

import math

from randset.kernels.compiler import inlined, loop
from randset.kernels.faces.cones import Cones
from randset.kernels.faces.lattice import (
    ALL_FACES,
    build_lattice,
    corners,
    level_of,
    sides,
)
from randset.kernels.runs import Sets
from randset.kernels.status import DONE
from randset.kernels.vectors import assign, mean, normalise, subtract
from randset.types import Floats


@inlined
def _angle(one: Floats, other: Floats) -> float:
    """Between unit vectors, by Kahan's formula, which is accurate near 0 and π."""
    apart = along = 0.0
    for c in range(len(one)):
        apart += (one[c] - other[c]) ** 2
        along += (one[c] + other[c]) ** 2
    return 2.0 * math.atan2(math.sqrt(apart), math.sqrt(along))


@loop
def steiner_points(work: Cones, sets: Sets, start: int, stop: int, out: Floats) -> tuple[int, int]:
    lattice, p, edge = work.lattice, sets.vertices.shape[1], work.vector
    for k in range(start, stop):
        d, vertices = sets.dims[k], sets.vertices[sets.offsets[k] : sets.offsets[k + 1]]
        if 0 <= d <= 1:
            mean(out[k], vertices, p)
        if not 2 <= d <= 3:
            continue
        status = build_lattice(lattice, sets, k, ALL_FACES)
        if status != DONE:
            return k, status
        # By Descartes' theorem the angle defects add up to 4π. A polygon has two sides.
        defects, waiting = work.measures, work.shares
        for vertex in range(len(vertices)):
            defects[vertex], waiting[vertex] = 2.0 * math.pi, 0.0
        for polygon in level_of(lattice, d - 2):
            for side in sides(lattice, polygon):
                ends = corners(lattice, side)
                for end in range(2):
                    vertex = ends[end]
                    subtract(edge, vertices[ends[1 - end]], vertices[vertex], p)
                    normalise(edge, p)
                    if waiting[vertex]:
                        defects[vertex] -= (4 - d) * _angle(edge, work.local[vertex])
                    assign(work.local[vertex], edge, p)
                    waiting[vertex] = 1.0 - waiting[vertex]
        for c in range(p):
            total = 0.0
            for vertex in range(len(vertices)):
                total += defects[vertex] * (vertices[vertex, c] - vertices[0, c])
            out[k, c] = vertices[0, c] + total / (4.0 * math.pi)
    return stop, DONE
