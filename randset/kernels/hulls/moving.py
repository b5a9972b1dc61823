"""Moved and scaled copies, made in place. A single scale or shift stands for all."""

import math
from typing import Any

from randset.kernels.compiler import inlined, loop
from randset.kernels.hulls.polygons import CLEARLY, copy_ring
from randset.kernels.runs import Hulls, run_of
from randset.kernels.slack import TOLERANCE, inherited, magnitude_of, plane_slack, survey, width_of
from randset.kernels.vectors import add_multiple, dot, ends
from randset.tolerances import EPSILON, FAR, MAX_COORDINATE, ROUNDING, VERTEX_ERROR
from randset.types import Bools, Floats, Ints

_CLEARLY_THICK = 1e4  # slacks

ROUNDED, BLURRED, HUGE = 1, 2, 4
"""What a move reports of any set: it inherits rounding, is not intact, or is past the limit."""


@inlined
def _place(sets: Hulls, k: int, scale: float, shift: Floats, rounding: Floats, box: Floats) -> int:
    """Move a set's vertices, and fill in its rounding and its box.

    A far set that comes near the origin keeps the errors of its old place.
    """
    own, size, report = run_of(sets, k), abs(scale), 0
    for c in range(len(shift)):
        rounding[k, c], travel = size * inherited(sets[2], k, c), abs(shift[c])
        if len(own) and travel > 0.0:
            low, high, _ = ends(own, c)
            if travel > max(FAR * size * (high - low), 4.0 * abs(low * scale + shift[c])):
                rounding[k, c] = max(rounding[k, c], EPSILON * travel)
        report |= ROUNDED * (rounding[k, c] > 0.0)
        for i in range(len(own)):
            own[i, c] = own[i, c] * scale + shift[c]
    return report | HUGE * int(not survey(box, own, rounding, k, len(shift)) <= MAX_COORDINATE)


@loop
def move_rings(
    rings: Hulls, scales: Floats, shifts: Floats, rounding: Floats, intact: Bools, box: Floats
) -> int:
    """A ring is `intact` if it is clearly still the hull of its points, in the same order."""
    report = 0
    for k in range(len(intact)):
        ring, scale = run_of(rings, k), scales[min(k, len(scales) - 1)]
        report |= _place(rings, k, scale, shifts[min(k, len(shifts) - 1)], rounding, box)
        slack = CLEARLY * box[TOLERANCE, 0], CLEARLY * box[TOLERANCE, -1]
        if len(ring) > 2:
            clear = copy_ring(ring, 0, slack, ring)
        else:
            clear = width_of(box, 0) > slack[0] or width_of(box, -1) > slack[1]
        intact[k] = (clear and scale > 0.0) or len(ring) < 2
        report |= BLURRED * (not intact[k])
    return report


@inlined
def _is_thick(plane: Floats, corners: Floats, p: int) -> bool:
    for i in range(len(corners)):
        if plane[p] - dot(plane, corners[i], p) > _CLEARLY_THICK * plane[p + 1]:
            return True
    return False


@inlined
def _flatten(corners: Floats, plane: Floats, shift: Floats, box: Floats) -> None:
    """Brought near the origin, a flat set would look as thick as its old rounding.

    It is left so if the cure would spill one axis's rounding onto a finer axis.
    """
    p, miss = len(shift), 0.0
    for i in range(len(corners)):
        miss = max(miss, abs(plane[p] - dot(plane, corners[i], p)))
    for c in range(p):
        if miss * abs(plane[c]) > ROUNDING * abs(shift[c]) + VERTEX_ERROR * width_of(box, c):
            return
    for i in range(len(corners)):
        add_multiple(corners[i], plane[p] - dot(plane, corners[i], p), plane, p)


@loop
def move_solids(
    sets: Hulls,
    scales: Floats,
    shifts: Floats,
    rounding: Floats,
    intact: Bools,
    box: Floats,
    planes: Floats,
    plane_offsets: Ints,
    sizes: Any,
) -> int:
    """A set is `intact` if it is so thick that rounding cannot have changed its shape."""
    p, report = box.shape[1], 0
    for k in range(len(intact)):
        scale, shift = scales[min(k, len(scales) - 1)], shifts[min(k, len(shifts) - 1)]
        corners, intact[k] = run_of(sets, k), True
        report |= _place(sets, k, scale, shift, rounding, box)
        if not len(corners):
            continue
        for row in range(plane_offsets[k], plane_offsets[k + 1]):
            plane, travel, reach = planes[row], 0.0, 0.0
            for c in range(p):
                plane[c] = plane[c] * math.copysign(1.0, scale) + 0.0
                travel += abs(plane[c] * shift[c])
                reach += abs(plane[c]) * magnitude_of(box, c)
            plane[p] = plane[p] * abs(scale) + dot(plane, shift, p)
            plane[p + 1] = max(plane[p + 1] * abs(scale), plane_slack(plane, box, p))
            plane[p + 1] += EPSILON * (abs(plane[p]) + travel)
            if sizes[row]:
                intact[k] &= _is_thick(plane, corners, p)
            elif reach < 0.01 * travel:
                _flatten(corners, plane, shift, box)
        report |= BLURRED * (scale == 0.0)
    return report
