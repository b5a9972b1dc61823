"""Integrals of P_r(x) w^k over every face, from those over its facets.

Here x is the squared norm mapped to [-1, 1], at `slope` per unit, and w is the squared distance to
the anchor. With the origin as anchor w is a function of x, and one column (k = 0) is enough.
The manual's page on numerical methods states the recursion.
"""

from typing import Any

from randset.kernels.compiler import inlined, step
from randset.kernels.faces.feet import (
    CENTRE,
    LANES,
    NORMAL,
    TANGENT,
    Radial,
    dimension,
    reject_face,
    rise,
)
from randset.kernels.faces.lattice import level_of, sides
from randset.kernels.intrinsics import section, unsigned
from randset.kernels.vectors import assign, clear, dot, subtract
from randset.kernels.wide import like, muladd, numbers


@inlined
def locate_feet(work: Radial, at_centre: Any, slope: Any) -> None:
    centre, feet = numbers(work.vectors)[CENTRE], numbers(work.feet)
    for face in range(work.lattice.state[0].faces):
        gain = like(feet, 0.0)
        for c in range(dimension(work)):
            gain = muladd(muladd(2.0, centre[c], feet[face, c]), feet[face, c], gain)
        numbers(work.abscissas)[face] = muladd(slope, gain, at_centre)


@inlined
def _at_vertex(work: Radial, table: Any, x: Any, w: Any, top: int) -> None:
    rows, inverses = work.rows, numbers(work.inverses)
    table[0] = 1.0
    for k in range(1, rows[1]):
        table[k] = table[k - 1] * w
    previous, current = like(table, 1.0), x
    for r in range(1, top + 1):
        row = section(table, rows[r], rows[r + 1] - rows[r])
        for k in range(len(row)):
            row[k] = current * table[k]
        ratio = r * inverses[r + 1]
        previous, current = current, ((1.0 + ratio) * x) * current - ratio * previous


@inlined
def _one_column(work: Radial, tables: Any, xs: Any, dim: int, top: int) -> None:
    """Finish the tables of several faces. They advance together, since each is one long chain."""
    inverses, lanes = numbers(work.inverses), numbers(work.lanes)
    count, olders, olds = len(xs), lanes[0], lanes[1]
    for face in range(count):
        olders[face] = olds[face] = 0.0
        column = section(tables, face * (top + 1), 1)
        column[0] = column[0] * inverses[dim] if dim else 1.0
    for r in range(1, top + 1):
        factor, odd = inverses[dim + 2 * r], 2.0 * r - 1.0
        for face in range(count):
            last_two, older = section(tables, face * (top + 1) + r - 1, 2), olds[face]
            olds[face] = old = muladd(odd, last_two[0], olders[face])
            olders[face] = older
            last_two[1] = muladd(2.0, xs[face] * old - older, last_two[1]) * factor


@inlined
def _columns(work: Radial, table: Any, dim: int, x: Any, rho: Any, slope: Any, top: int) -> None:
    """Row r + 1 of the slopes is ∫ P_r'(x) w^k."""
    rows, inverses, slopes = work.rows, numbers(work.inverses), numbers(work.slopes)[0]
    shifted = x + slope * rho
    for r in range(top + 1):
        row, before, own, after = (
            section(table, rows[r], rows[r + 1] - rows[r]),
            slopes[r],
            slopes[r + 1],
            slopes[r + 2],
        )
        value = carry = like(table, 0.0)
        for k in range(len(row)):
            inverse = section(inverses, dim + 2 * k + r, 1)[0]
            known = muladd(shifted, own[k], muladd(-slope, own[k + 1], row[k] - before[k]))
            row[k] = value = muladd(carry * inverse, value, known * inverse)
            after[k] = muladd(2.0 * r + 1.0, value, before[k])
            carry += 2.0 * rho


@inlined
def _combine(table: Any, lower: Any, below: int, facets: Any, weights: Any) -> None:
    """The sum of the facets' tables, each times its weight. Two at a time halves the stores."""
    size, count = len(table), len(facets)
    if not count:
        clear(table, size)
    for i in range(0, count, 2):
        j = min(i + 1, count - 1)
        one = section(lower, (facets[i] - below) * size, size)
        other = section(lower, (facets[j] - below) * size, size)
        near, far = weights[i], weights[j] * (j - i)
        for entry in range(size):
            known = table[entry] if i else like(table, 0.0)
            table[entry] = muladd(near, one[entry], muladd(far, other[entry], known))


@step
def recurse(work: Radial, d: int, slope: Any, top: int) -> None:
    """Fill the tables, leaving the set's in level 0 and its facets' in level 1."""
    lattice, size, anchored = work.lattice, work.rows[top + 1], work.rows[1] > 1
    tables, feet, distances = numbers(work.tables), numbers(work.feet), numbers(work.distances)
    p = dimension(work)
    for r in range(top + 3 if anchored else 0):
        clear(numbers(work.slopes)[0, r], work.rows[1] + 1)
    for level in range(d, -1, -1):
        first, below = level_of(lattice, level).start, level_of(lattice, level).stop
        own, lower = tables[level & 1], tables[1 - (level & 1)]
        for start in range(first, below, LANES):
            xs = section(numbers(work.abscissas), start, min(LANES, below - start))
            block = section(own, (start - first) * size, len(xs) * size)
            for lane in range(len(xs)):
                face, table = unsigned(start + lane), section(block, lane * size, size)
                facets = sides(lattice, face)
                weights = section(distances, lattice.faces[face].first, len(facets))
                _combine(table, lower, below, facets, weights)
            if not anchored:
                _one_column(work, block, xs, d - level, top)
                continue
            for lane in range(len(xs)):
                foot, table = feet[start + lane], section(block, lane * size, size)
                if level == d:
                    _at_vertex(work, table, xs[lane], dot(foot, foot, p), top)
                else:
                    _columns(work, table, d - level, xs[lane], dot(foot, foot, p), slope, top)


@step
def gather_moments(work: Radial, slope: Any, top: int) -> None:
    """Write ∫ ζ_c P_r to row c of the moments, for r below `top`, and ∫ P_r to row p."""
    rows, size, anchored = work.rows, work.rows[top + 1], work.rows[1] > 1
    tables, moments, inverses = numbers(work.tables), numbers(work.moments), numbers(work.inverses)
    vectors, foot, p = numbers(work.vectors), numbers(work.feet)[0], dimension(work)
    centre, normal, tangent, mass = vectors[CENTRE], vectors[NORMAL], vectors[TANGENT], moments[p]
    for r in range(top):
        mass[r] = tables[0, rows[r]]
    facets, normals = sides(work.lattice, 0), numbers(work.normals)
    for facet in facets:
        rise(work, normal, 0, facet, p)
        for c in range(p):
            normals[c, facet - 1] = -normal[c]
    for c in range(p):
        _combine(section(moments[c], 0, size), tables[1], 1, facets, normals[c])
    assign(normal, centre, p)
    reject_face(work, normal, 0, p)
    subtract(tangent, centre, normal, p)

    for c in range(p):
        flux, position = moments[c], centre[c] + foot[c]
        if not anchored:  # The flux of an antiderivative of P_r.
            before, scale = like(flux, 0.0), 0.5 / slope
            for r in range(top):
                first = (flux[r + 1] - before) * inverses[2 * r + 1] * scale
                before, flux[r] = flux[r], first + position * mass[r]
            continue
        # The flux of P_r w^(k+1) gives the moments about the anchor, which do not cancel.
        plain, weighted = numbers(work.slopes)[0], numbers(work.slopes)[1]
        for r in range(top + 2):
            clear(weighted[r], rows[1] + 1)
        for r in range(top):
            first = like(flux, 0.0)
            for k in range(rows[r + 1] - rows[r] - 2, -1, -1):
                inner = tangent[c] * plain[r + 1, k + 1] + weighted[r + 1, k + 1]
                first = (0.5 * flux[rows[r] + k + 1] - slope * inner) * inverses[k + 1]
                weighted[r + 2, k] = weighted[r, k] + (2 * r + 1) * first
            flux[r] = first + position * mass[r]
