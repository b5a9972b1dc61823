"""The linear program for a point deep inside a system of halfspaces, by steepest ascent.

It runs in a frame: x = centre + units * shift, with units of about the set's widths. Each verdict
is checked against the multipliers that end the ascent, and one that they do not prove is `UNCLEAR`.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from randset.kernels.compiler import inlined, loop, step
from randset.kernels.convex.wolfe import Corral, allocate_corral, shortest
from randset.kernels.forms.lanes import LANES
from randset.kernels.intrinsics import width
from randset.kernels.slack import allocate_box, survey, width_of
from randset.kernels.status import DONE, UNCLEAR
from randset.kernels.vectors import (
    add_multiple,
    assign,
    clear,
    dot,
    extend_basis,
    fixed_axes,
    reject,
    rescale,
)
from randset.kernels.wide import narrow, widen
from randset.tolerances import ROUNDING, THICKNESS
from randset.types import Axes, Bools, Floats, Ints

_RADIUS_ERROR = 1e-9


class Program(NamedTuple):
    axes: Axes
    corral: Corral
    rows: Floats  # in the frame: the normal, the room at the present point, and the slack
    sources: Ints
    active: Floats
    active_rows: Ints
    columns: Floats  # scratch, with a column for each row
    basis: Floats
    box: Floats
    shift: Floats
    vectors: Floats  # the first is zero


def allocate_program(rows: int, p: int) -> Program:
    rows += p + LANES
    return Program(
        axes=fixed_axes(p),
        corral=allocate_corral(p),
        rows=np.empty((rows, p + 2)),
        sources=np.empty(rows, np.int64),
        active=np.empty((rows, p)),
        active_rows=np.empty(rows, np.int64),
        columns=np.zeros((p + 2, rows)),
        basis=np.empty((p + 1, p)),
        box=allocate_box(p),
        shift=np.empty(p),
        vectors=np.zeros((3, p)),
    )


@inlined
def dimension(work: Program) -> Any:
    return width(work.axes, len(work.shift))


@inlined
def room(row: Floats, x: Floats, p: int) -> float:
    """How far a point is on the inner side of a row, with no loss to cancellation."""
    total = widen(row[p])
    for c in range(p):
        total -= widen(row[c]) * x[c]
    return float(narrow(total))


@step
def deepen(work: Program, count: int, known: int) -> tuple[int, float, float, int]:
    """Move the shift until the least room is greatest, keeping `known` equalities.

    Returns a status, that room, its rounding, and the number of multipliers: see `binding`.
    """
    rows, x, p, corral, scale = work.rows, work.shift, dimension(work), work.corral, 1.0
    for _ in range(200 + 2 * count):
        least = math.inf
        for i in range(count):
            least = min(least, rows[i, p])
        if least == math.inf:
            break
        scale = max(scale, abs(least), math.sqrt(dot(x, x, p)))
        noise, active = ROUNDING * scale, 0
        for i in range(count):
            if rows[i, p] <= least + noise:
                assign(work.active[active], rows[i], p)
                work.active_rows[active] = i
                active += 1
        if not active:
            break
        corral.left[0] = corral.right[0] = 0
        rate, used = shortest(corral, work.active[:active], work.vectors[:1], 0.0, math.inf, p)
        reject(corral.gap, work.basis, known, p)
        if rate <= THICKNESS / 10.0:
            return DONE, least, noise, used
        rescale(corral.gap, -1.0 / rate, p)
        stride = math.inf
        for i in range(count):
            closing = rate + dot(rows[i], corral.gap, p)
            if rows[i, p] > least + noise and closing > ROUNDING:
                stride = min(stride, (rows[i, p] - least) / closing)
        if stride == math.inf:
            break
        add_multiple(x, stride, corral.gap, p)
        for i in range(count):
            rows[i, p] -= stride * dot(rows[i], corral.gap, p)
    return UNCLEAR, 0.0, 0.0, 0


@inlined
def binding(work: Program, i: int) -> tuple[int, float]:
    """A row that ended the ascent, and its multiplier. These add up to 1."""
    return work.active_rows[work.corral.left[i]], work.corral.weights[i]


@inlined
def combined(work: Program, used: int, column: int) -> tuple[float, float]:
    """One column of the binding rows summed with their multipliers, and the same without signs."""
    total = size = 0.0
    for i in range(used):
        row, weight = binding(work, i)
        total += weight * work.rows[row, column]
        size += weight * abs(work.rows[row, column])
    return total, size


@inlined
def residual(work: Program, used: int, p: int) -> float:
    """The fastest that the binding rows' combined room can grow, for each unit along every axis."""
    total = 0.0
    for c in range(p):
        total += abs(combined(work, used, c)[0])
    return total


@inlined
def _inscribe(work: Program, planes: Floats, count: int, centre: Floats) -> tuple[float, bool]:
    """Move the centre. Returns the radius, and whether the multipliers show that it is largest."""
    p, units, known, widest = dimension(work), work.vectors[1], (len(planes) - count) // 2, 0.0
    for c in range(p):
        widest = max(widest, width_of(work.box, c))
    for c in range(p):
        units[c] = width_of(work.box, c) or widest
    for i in range(known):
        for c in range(p):
            work.basis[i, c] = planes[count + 2 * i, c] * units[c]
        extend_basis(work.basis, i, p)
    unit = math.inf
    for i in range(count):
        row = work.rows[i]
        for c in range(p):
            row[c] = planes[i, c] * units[c]
        reject(row, work.basis, known, p)
        row[p], row[p + 1] = room(planes[i], centre, p), planes[i, p + 1]
        unit = min(unit, math.sqrt(dot(row, row, p)))
    for i in range(count):
        rescale(work.rows[i], 1.0 / unit, p + 2)
    clear(work.shift, p)
    status, radius, _, used = deepen(work, count, known)
    for c in range(p):
        centre[c] += work.shift[c] * units[c]
    bound = combined(work, used, p)[0] + residual(work, used, p)
    error = _RADIUS_ERROR * radius + min(combined(work, used, p + 1)[0], THICKNESS)
    return radius * unit, status == DONE and radius > 0.0 and bound - radius <= error


@loop
def inscribe_balls(
    work: Program,
    vertices: Floats,
    offsets: Ints,
    planes: Floats,
    plane_offsets: Ints,
    counts: Ints,
    centres: Floats,
    radii: Floats,
    settled: Bools,
) -> None:
    """Move each centre to where it is furthest from its set's `counts[k]` facets."""
    for k in range(len(centres)):
        if counts[k]:
            own = vertices[offsets[k] : offsets[k + 1]]
            survey(work.box, own, work.rows[:0], k, centres.shape[1])
            rows = planes[plane_offsets[k] : plane_offsets[k + 1]]
            radii[k], settled[k] = _inscribe(work, rows, counts[k], centres[k])
