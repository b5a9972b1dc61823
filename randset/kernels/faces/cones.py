"""Measures, moments and uniform points, from cones.

A face is the union of the cones from its lowest vertex over the facets that miss that vertex.
Every term is positive, so nothing cancels however thin the set.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from randset.kernels.compiler import inlined, loop, step
from randset.kernels.faces.lattice import (
    CONES,
    FACET_CONES,
    Lattice,
    allocate_lattice,
    build_lattice,
    corners,
    level_of,
    links_of,
    sides,
)
from randset.kernels.intrinsics import bits, fma, from_bits, section, unsigned, width
from randset.kernels.runs import Sets
from randset.kernels.slack import TOLERANCE, allocate_box, survey, width_of
from randset.kernels.status import DONE
from randset.kernels.vectors import (
    add_multiple,
    assign,
    clear,
    fixed_axes,
    normalise,
    orthonormalise,
    reject,
    rescale,
    subtract,
)
from randset.tolerances import NEGLIGIBLE
from randset.types import Axes, Floats, Ints

_ALIKE = 16.0  # Axes whose widths are within this factor share a unit.
_LEAST_WEIGHT = 1e-300  # so that a face which rounding has crushed still has cones


class Cones(NamedTuple):
    axes: Axes
    lattice: Lattice
    box: Floats
    units: Floats  # a power of two for each axis, of about the set's width along it
    local: Floats  # the vertices, from the first and in those units
    measures: Floats
    centroids: Floats
    matrices: Floats  # each face's orthonormal basis, and later its covariance
    shares: Floats  # for each link, the share of its face in the cones up to and including it
    vector: Floats
    simplex: Any


def allocate_cones(room: int, p: int) -> Cones:
    lattice = allocate_lattice(room)
    return Cones(
        axes=fixed_axes(p),
        lattice=lattice,
        box=allocate_box(p),
        units=np.empty(p),
        local=np.empty((room, p)),
        measures=np.empty(room),
        centroids=np.empty((room, p)),
        matrices=np.empty((room, p, p)),
        shares=np.empty(len(lattice.links)),
        vector=np.empty(p),
        simplex=np.zeros(p + 1, np.uint32),
    )


@inlined
def _measure_simplex(work: Cones, face: int, dim: int, p: int) -> None:
    own, basis, centroid = corners(work.lattice, face), work.matrices[face], work.centroids[face]
    first, measure = work.local[own[0]], 1.0
    assign(centroid, first, p)
    for row in range(dim):
        add_multiple(centroid, 1.0, work.local[own[row + 1]], p)
        subtract(basis[row], work.local[own[row + 1]], first, p)
        reject(basis[row], basis, row, p)
        measure *= normalise(basis[row], p) / (row + 1)
    rescale(centroid, 1.0 / (dim + 1), p)
    work.measures[face] = measure


@inlined
def _measure_cones(work: Cones, face: int, dim: int, p: int) -> None:
    faces, centroid, rise = work.lattice.faces, work.centroids[face], work.vector
    record, apex = faces[face], work.local[faces[face].apex]
    total, largest, base = 0.0, -1.0, 0
    clear(centroid, p)
    for link in links_of(record):
        side = work.lattice.links[link]
        if faces[side].apex != record.apex:
            subtract(rise, apex, work.local[faces[side].apex], p)
            reject(rise, work.matrices[side], dim - 1, p)
            weight = max(normalise(rise, p) * work.measures[side], _LEAST_WEIGHT)
            total += weight
            add_multiple(centroid, weight, work.centroids[side], p)
            if weight > largest:
                largest, base = weight, side
                assign(work.matrices[face, dim - 1], rise, p)
        work.shares[link] = total
    for row in range(dim - 1):
        assign(work.matrices[face, row], work.matrices[base, row], p)
    inverse = 1.0 / total
    rescale(work.shares[record.first :], inverse, record.links)
    rescale(centroid, inverse * dim / (dim + 1), p)
    add_multiple(centroid, 1.0 / (dim + 1), apex, p)
    work.measures[face] = total / dim


@inlined
def _power_above(value: float) -> Any:
    return 2.0 * from_bits(bits(max(value, NEGLIGIBLE)) & (0x7FF << 52))


@inlined
def _choose_units(work: Cones, flat: bool, p: int) -> None:
    widest = 0.0
    for c in range(p):
        widest = max(widest, width_of(work.box, c))
    for c in range(p):
        # An axis that is mostly rounding would bend a flat set if it were stretched.
        own = max(width_of(work.box, c), 1e6 * work.box[TOLERANCE, c] if flat else 0.0)
        apart = _ALIKE * own < widest and width_of(work.box, c) > 0.0
        work.units[c] = _power_above(own if apart else widest)


@inlined
def _true_measure(work: Cones, face: int, dim: int, p: int) -> float:
    """A face's measure in the user's units. It uses up the face's basis."""
    measure, alike = work.measures[face], True
    for c in range(p):
        alike &= work.units[c] == work.units[0]
    if dim < p and not alike:
        return float(measure * orthonormalise(work.matrices[face], work.units, dim))
    for c in range(dim):
        measure *= work.units[c]
    return float(measure)


@step
def _measure(work: Cones, sets: Sets, index: int, depth: int) -> int:
    """Measure every face in use, in the workspace's units. Returns a status."""
    lattice, d, p = work.lattice, sets.dims[index], width(work.axes, sets.vertices.shape[1])
    status = build_lattice(lattice, sets, index, depth)
    if status != DONE:
        return status
    vertices = sets.vertices[sets.offsets[index] : sets.offsets[index + 1]]
    survey(work.box, vertices, sets.rounding, index, p)
    _choose_units(work, d < p, p)
    for c in range(p):
        shrink = 1.0 / work.units[c]
        for i in range(len(vertices)):
            work.local[i, c] = (vertices[i, c] - vertices[0, c]) * shrink
    for level in range(d, -1, -1):
        for face in level_of(lattice, level):
            if lattice.faces[face].links:
                _measure_cones(work, face, d - level, p)
            elif lattice.faces[face].needed:
                _measure_simplex(work, face, d - level, p)
    return DONE


@loop
def measure_sets(
    work: Cones, sets: Sets, start: int, stop: int, measures: Floats, centroids: Floats
) -> tuple[int, int]:
    """Like every loop over lattices, returns the first set not finished and its status."""
    p = width(work.axes, sets.vertices.shape[1])
    for k in range(start, stop):
        if sets.dims[k] >= 0:
            status = _measure(work, sets, k, CONES)
            if status != DONE:
                return k, status
            measures[k] = _true_measure(work, 0, sets.dims[k], p)
            origin = sets.vertices[sets.offsets[k]]
            for c in range(p):
                centroids[k, c] = fma(work.centroids[0, c], work.units[c], origin[c])
        else:
            measures[k] = 0.0
            for c in range(p):
                centroids[k, c] = math.nan
    return stop, DONE


@loop
def measure_boundaries(
    work: Cones, sets: Sets, start: int, stop: int, measures: Floats
) -> tuple[int, int]:
    for k in range(start, stop):
        if sets.dims[k] > 0:
            status = _measure(work, sets, k, FACET_CONES)
            if status != DONE:
                return k, status
            for facet in sides(work.lattice, 0):
                measures[k] += _true_measure(work, facet, sets.dims[k] - 1, len(work.units))
    return stop, DONE


@inlined
def _add_square(matrix: Floats, weight: float, point: Floats, centre: Floats) -> None:
    for a in range(len(point)):
        for b in range(len(point)):
            matrix[a, b] += weight * ((point[a] - centre[a]) * (point[b] - centre[b]))


@inlined
def _covariance(work: Cones, face: int, dim: int, p: int) -> None:
    record, matrix, centroid = work.lattice.faces[face], work.matrices[face], work.centroids[face]
    for row in range(p):
        clear(matrix[row], p)
    if not record.links:
        for corner in corners(work.lattice, face):
            _add_square(matrix, 1.0 / ((dim + 1) * (dim + 2)), work.local[corner], centroid)
        return
    apex, before = work.local[record.apex], 0.0
    for link in links_of(record):
        weight, side = (work.shares[link] - before) * dim / (dim + 2), work.lattice.links[link]
        before = work.shares[link]
        if weight > 0.0:
            _add_square(matrix, weight, work.centroids[side], apex)
            for row in range(p):
                add_multiple(matrix[row], weight, work.matrices[side, row], p)
    _add_square(matrix, -1.0, centroid, apex)


@loop
def covariances(work: Cones, sets: Sets, start: int, stop: int, out: Floats) -> tuple[int, int]:
    lattice, p = work.lattice, width(work.axes, sets.vertices.shape[1])
    for k in range(start, stop):
        d = sets.dims[k]
        if d >= 0:
            status = _measure(work, sets, k, CONES)
            if status != DONE:
                return k, status
            for level in range(d, -1, -1):
                for face in level_of(lattice, level):
                    if lattice.faces[face].needed:
                        _covariance(work, face, d - level, p)
            for row in range(p):
                for c in range(p):
                    out[k, row, c] = work.matrices[0, row, c] * work.units[row] * work.units[c]
    return stop, DONE


@inlined
def _descend(work: Cones, share: float) -> None:
    """Write the corners of the simplex in which the running share of the set passes `share`."""
    faces, face, count = work.lattice.faces, unsigned(0), 0
    while faces[face].links:
        record, link = faces[face], 0
        shares, span = section(work.shares, record.first, record.links), np.int64(record.links)
        share = min(share, shares[span - 1] * (1.0 - 2.0**-52))
        while span > 1:
            half = span >> 1
            link += half * (section(shares, link + half - 1, 1)[0] <= share)
            span -= half
        work.simplex[count], face = (
            record.apex,
            section(work.lattice.links, record.first + link, 1)[0],
        )
        count += 1
        if faces[face].links:
            before = shares[link - 1] if link else 0.0
            share = (share - before) / (shares[link] - before)
    own, rest = corners(work.lattice, face), section(work.simplex, count, faces[face].count)
    for i in range(width(work.axes, len(own) - 1) + 1):
        if i < len(own):
            rest[i] = own[i]


@loop
def sample_sets(
    work: Cones,
    sets: Sets,
    start: int,
    stop: int,
    first: int,
    uniforms: Floats,
    out: Floats,
) -> tuple[int, int]:
    """Of each p + 1 uniforms, the last picks a simplex and the gaps between the others a point.

    Row 0 of `uniforms` and `out` is set `first`.
    """
    p = width(work.axes, sets.vertices.shape[1])
    for k in range(start, stop):
        status = _measure(work, sets, k, CONES)
        if status != DONE:
            return k, status
        d, origin = sets.dims[k], sets.vertices[sets.offsets[k]]
        clear(work.simplex, p + 1)
        draws, points = uniforms[k - first], out[k - first]
        for draw in range(len(draws)):
            cuts, point = draws[draw], points[draw]
            _descend(work, cuts[p])
            for i in range(p):  # Insertion sort without branches. A flat set's spare cuts are 1.
                value = cuts[i] if i < d else 1.0
                for j in range(i):
                    other = cuts[j]
                    cuts[j] = other if other < value else value
                    value = value if other < value else other
                cuts[i] = value
            cuts[p] = 1.0
            for corner in range(p, 0, -1):
                cuts[corner] -= cuts[corner - 1]
            for c in range(p):
                mixed = 0.0
                for corner in range(p + 1):
                    mixed = fma(cuts[corner], work.local[work.simplex[corner], c], mixed)
                point[c] = fma(mixed, work.units[c], origin[c])
    return stop, DONE


@loop
def triangulate_sets(
    work: Cones, sets: Sets, start: int, stop: int, offsets: Ints, out: Any
) -> tuple[int, int]:
    """Write each simplex's rows of vertices. With no `out`, count the simplices into `offsets`."""
    lattice, counts = work.lattice, work.measures
    for k in range(start, stop):
        if sets.dims[k] < 0:
            continue
        status = build_lattice(lattice, sets, k, CONES)
        if status != DONE:
            return k, status
        for face in range(lattice.state[0].faces - 1, -1, -1):
            record, total = lattice.faces[face], 0.0
            for link in links_of(record):
                if lattice.faces[lattice.links[link]].apex != record.apex:
                    total += counts[lattice.links[link]]
                work.shares[link] = total
            counts[face] = max(total, 1.0)
            rescale(work.shares[record.first :], 1.0 / counts[face], record.links)
        if not len(out):
            offsets[k] = int(counts[0])
            continue
        for rank in range(int(counts[0])):
            _descend(work, (rank + 0.5) / counts[0])
            for corner in range(out.shape[1]):  # A flat set's simplices repeat their last corner.
                vertex = work.simplex[min(corner, sets.dims[k])]
                out[offsets[k] + rank, corner] = sets.offsets[k] + vertex
    return stop, DONE
