"""Radial moments of many sets, each by the cheaper anchor whose estimated error is small enough."""

import math
from typing import Any, NamedTuple

from randset.kernels.compiler import inlined, loop
from randset.kernels.faces.feet import ANCHOR, CENTRE, Radial, dimension, drop_feet, span_faces
from randset.kernels.faces.lattice import ALL_FACES, build_lattice, level_of, sides
from randset.kernels.faces.recursion import gather_moments, locate_feet, recurse
from randset.kernels.runs import Sets
from randset.kernels.status import DONE, FULL, UNCLEAR
from randset.kernels.vectors import dot, mean
from randset.kernels.wide import like, muladd, narrow, numbers, widen
from randset.tolerances import EPSILON, INTEGRAL_ERROR
from randset.types import Floats

# Fitted so that the estimate stays above the error against wide precision; the tests check it.
_SAFETY = 4.0
_SWELL = 0.8


class Request(NamedTuple):
    degree: int
    t_min: float
    t_max: float
    derivative: bool  # integrate 2 h_r' over solid sets, in place of h_r over any
    epsilon: float  # of the workspace's precision


@inlined
def _growth(real: float, imaginary: float, degree: int) -> float:
    """About the size of the Legendre polynomial at a complex point."""
    axis = (
        math.sqrt((real - 1) ** 2 + imaginary**2) + math.sqrt((real + 1) ** 2 + imaginary**2)
    ) / 2
    return float((axis + math.sqrt(max(axis * axis - 1.0, 0.0))) ** degree)


@inlined
def _lay_out_rows(work: Radial, top: int, spread: float, anchored: bool) -> None:
    """Keep the powers of w that matter, given that x varies by `spread` with w."""
    columns, term = 1, 1.0
    while anchored and columns <= top and (columns < 3 or term > EPSILON):
        term *= spread * (top + columns) * (top - columns + 1) / (4.0 * columns * columns)
        columns += 1
    work.rows[0] = 0
    for r in range(top + 1):
        work.rows[r + 1] = work.rows[r] + min(columns, top - r + 1)


@inlined
def _is_accurate(
    work: Radial, request: Request, d: int, slope: Any, radius: float, known: float
) -> bool:
    """Whether the present anchor gives the moments to within the error allowed."""
    lattice, top, p = work.lattice, request.degree + 1, dimension(work)
    centre = numbers(work.vectors)[CENTRE]
    at_vertices = at_feet = boundary = boundary_error = 0.0
    for level in range(d, -1, -1):
        for face in level_of(lattice, level):
            x = abs(narrow(numbers(work.abscissas)[face]))
            at_feet = x if x > at_feet else at_feet
        at_vertices = at_feet if level == d else at_vertices
    for facet in sides(lattice, 0):
        boundary += abs(work.faces[facet].measure)
        boundary_error += work.faces[facet].error

    anchored, spread = work.rows[1] > 1, narrow(slope) * radius * radius
    length = radius + math.sqrt(narrow(dot(centre, centre, p)))
    lever = radius * radius if anchored else 1.0 / narrow(slope)
    error = math.sqrt(work.faces[0].error) + math.sqrt(boundary_error) * lever / (2.0 * length)
    error *= _SAFETY / _growth(at_vertices, 0.0, top)
    plain = swollen = _growth(at_feet, 0.0, top)
    if anchored:
        swell = _SWELL * spread
        swollen = max(_growth(at_feet + swell, 0.0, top), _growth(at_feet, swell, top))
    allowed = INTEGRAL_ERROR * (known if known else work.faces[0].measure)
    # A face that is no simplex is flat only to rounding, whatever the precision. That leaves the
    # set itself in doubt by its boundary times the rounding, which no route can improve on.
    inherent = 100.0 * EPSILON * radius * boundary
    warped = 0.0 if lattice.state[0].simplicial else EPSILON * error * plain
    return bool(request.epsilon * error * swollen <= allowed and warped <= max(allowed, inherent))


@inlined
def _integrate(work: Radial, sets: Sets, index: int, request: Request, known: float) -> int:
    """Leave the moments in the workspace, in units of about the root of the domain's length."""
    lattice, d, p = work.lattice, sets.dims[index], dimension(work)
    status = build_lattice(lattice, sets, index, ALL_FACES)
    if status != DONE:
        return status
    vertices = sets.vertices[sets.offsets[index] : sets.offsets[index + 1]]
    local, vectors, top = numbers(work.local), numbers(work.vectors), request.degree + 1
    shrink = 1.0 / _unit(request)
    mean(work.centre, vertices, p)
    square, radius = widen(0.0), 0.0
    for c in range(p):
        vectors[CENTRE, c] = work.centre[c] * shrink
        square += widen(work.centre[c]) * work.centre[c]
    for i in range(len(vertices)):
        for c in range(p):
            local[i, c] = (like(local, vertices[i, c]) - work.centre[c]) * shrink
        radius = max(radius, narrow(dot(local[i], local[i], p)))
    radius, span = math.sqrt(radius), like(local, request.t_max) - request.t_min
    slope = 2.0 / (span * (shrink * shrink))
    # Far from the origin, this difference needs the extra digits even where nothing else does.
    above = square - request.t_min
    at_centre = 2.0 * (like(local, above.high) + above.low) / span - 1.0

    span_faces(work, d, radius, request.epsilon)
    near_origin = math.sqrt(square.high) * shrink <= 10.0 * radius
    for anchored in range(0 if near_origin else 1, 2):
        for c in range(p):
            vectors[ANCHOR, c] = vectors[CENTRE, c] * (anchored - 1.0)
        drop_feet(work, d, radius, request.epsilon)
        locate_feet(work, at_centre, slope)
        _lay_out_rows(work, top, narrow(slope) * radius * radius, anchored == 1)
        if d == 0 or _is_accurate(work, request, d, slope, radius, known * shrink**d):
            for level in range(d + 1):
                count = len(level_of(lattice, level))
                if count * work.rows[top + 1] > work.tables.shape[1]:
                    return FULL
            recurse(work, d, slope, top)
            gather_moments(work, slope, top)
            return DONE
    return UNCLEAR


@inlined
def _unit(request: Request) -> float:
    return math.ldexp(1.0, math.frexp(request.t_max - request.t_min)[1] // 2)


@loop
def radial_integrals(
    work: Radial,
    sets: Sets,
    start: int,
    stop: int,
    request: Request,
    measures: Floats,
    scalars: Floats,
    vectors: Floats,
    settled: Any,
) -> tuple[int, int]:
    """Errors are judged against `measures`, or where those are 0 against the measures found."""
    p, unit, moments = dimension(work), _unit(request), numbers(work.moments)
    inverses = numbers(work.inverses)
    for j in range(1, 3 * request.degree + max(p, 8) + 4):
        inverses[j] = like(inverses, 1.0) / j
    for k in range(start, stop):
        if sets.dims[k] < (p if request.derivative else 0):
            continue
        status = _integrate(work, sets, k, request, measures[k])
        if status == FULL:
            return k, status
        settled[k] = status == DONE
        for c in range(p + 1 if status == DONE else 0):
            out = scalars[k] if c == p else vectors[k, :, c]
            scale = unit ** (sets.dims[k] + (c < p))
            scale *= 4.0 / (request.t_max - request.t_min) if request.derivative else 1.0
            older = old = like(moments, 0.0)
            for r in range(request.degree + 1):
                if request.derivative:
                    older, old = old, muladd(2.0 * r + 1.0, moments[c, r], older)
                    out[r + 1] = narrow(old) * scale
                else:
                    out[r] = narrow(moments[c, r]) * scale
    return stop, DONE
