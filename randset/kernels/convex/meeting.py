"""Whether each of many sets meets each of many tests.

Balls and the line between their middles settle the clear pairs. The simplex method settles most
others, but only with a certificate: a separating direction or a common point. What remains, such
as touching, is left to `touch`.
The certificates hold in any frame, so the one that the batch shares affects only the speed.
"""

from typing import Any, NamedTuple

import numpy as np

from randset.kernels.compiler import inlined, loop, view
from randset.kernels.convex.centre_line import Blocks, place, settle
from randset.kernels.convex.simplex import (
    BLUR,
    MAX_PACKED_DIMENSION,
    PACKS,
    PROGRAM,
    Side,
    aim,
    begin,
    choose_leaving,
    enter,
    express,
    furthest,
    has_common_point,
    is_separated,
    locate,
    pivot,
)
from randset.kernels.convex.touching import Touching, allocate_touching, touch
from randset.kernels.intrinsics import fma, section, unsigned, width
from randset.kernels.packed import PACK, TAGS, allocate_packs
from randset.kernels.vectors import assign
from randset.types import Axes, Ints

_PROGRAMS = 16  # They advance in turn, since each is one long chain of dependent steps.
_RANGE = 1e9  # of a pair's size either way from the frame's unit, which single precision can square


class Meeting(NamedTuple):
    touching: Touching
    programs: Any  # and one more, which only locates the test
    numbers: Any
    ended: Ints
    waiting: Ints
    steps: Any  # from each set to the test, with their slack, in blocks
    found: Any


def allocate_meeting(p: int, sets: int, points: int) -> Meeting:
    return Meeting(
        allocate_touching(points, p),
        np.empty(_PROGRAMS + 1, PROGRAM),
        allocate_packs(_PROGRAMS * PACKS),
        np.empty(_PROGRAMS, np.int64),
        np.empty(sets, np.int64),
        allocate_packs((sets // PACK + 1) * (p + 1)),
        allocate_packs(2),
    )


@inlined
def _sift(work: Meeting, sets: Side, tests: Side, j: int, out: Any, axes: Axes) -> int:
    """Settle what balls can, and list the sets for the simplex method. Returns their number."""
    p, other, waiting = width(axes, 0), tests.balls[j], 0
    own_inner, own_outer, own_slack = other[p], other[p + 1], other[p + 2]
    packed = p <= MAX_PACKED_DIMENSION and tests.offsets[j + 1] - tests.offsets[j] <= TAGS
    for k in range(len(sets.balls)):
        ball, square = sets.balls[k], 0.0
        for c in range(p):
            work.steps[place(k // PACK, c, k % PACK, p + 1)] = step = other[c] - ball[c]
            square = fma(step, step, square)
        inner, radii, slack = ball[p] + own_inner, ball[p + 1] + own_outer, ball[p + 2] + own_slack
        work.steps[place(k // PACK, p, k % PACK, p + 1)], outer = (
            BLUR * radii + slack,
            radii + slack,
        )
        out[k] = within = square <= inner * abs(inner)
        near = (not within) & (square <= outer * outer)
        suits = packed & (sets.offsets[k + 1] - sets.offsets[k] <= TAGS) & (inner > 1e-4 * outer)
        suits &= (outer > 1.0 / _RANGE) & (outer < _RANGE)
        if near & (not suits):
            out[k] = touch(work.touching, sets.hulls, k, tests.hulls, j, axes)
        work.waiting[waiting] = k
        waiting = unsigned(waiting + (near & suits))
    return waiting


@view
def _numbers(work: Meeting, slot: int) -> Any:
    return section(work.numbers, slot * PACKS * PACK, PACKS * PACK)


@inlined
def _advance(work: Meeting, slots: int, sets: Side, tests: Side, p: int) -> int:
    """One round of every program, in short loops that overlap. Returns how many have ended."""
    programs, test = section(work.programs, 0, slots), work.programs[_PROGRAMS]
    for slot in range(slots):
        aim(programs[slot], _numbers(work, slot), p)
    for slot in range(slots):
        program, numbers = programs[slot], _numbers(work, slot)
        program.own, program.theirs = (
            furthest(numbers, sets.packs, program, p),
            furthest(numbers, tests.packs, test, p),
        )
    for slot in range(slots):
        enter(programs[slot], _numbers(work, slot), sets, tests, test, p)
    for slot in range(slots):
        express(_numbers(work, slot), p)
    for slot in range(slots):
        choose_leaving(programs[slot], _numbers(work, slot), p)
    ended = 0
    for slot in range(slots):
        work.ended[ended] = slot
        ended = unsigned(ended + pivot(programs[slot], _numbers(work, slot), p))
    return ended


@loop
def meet_all_pairs(
    work: Meeting,
    sets: Side,
    own: Blocks,
    tests: Side,
    theirs: Blocks,
    out: Any,
    start: int,
    axes: Axes,
) -> None:
    """Fill a row of `out` for each test, with a column for each set from column `start` on."""
    p, programs, ended = width(axes, 0), work.programs, work.ended
    for j in range(len(out)):
        meets = section(out[j], start, len(sets.balls))
        near = work.waiting[: _sift(work, sets, tests, j, meets, axes)]
        waiting = settle(work.steps, work.found, near, own, theirs, j, meets, p)
        locate(programs[_PROGRAMS], tests, j, p)
        slots = free = min(waiting, _PROGRAMS)
        for slot in range(slots):
            ended[slot] = slot
        while slots:
            for i in range(free - 1, -1, -1):
                slot = unsigned(ended[i])
                if waiting:
                    waiting -= 1
                    k = unsigned(work.waiting[unsigned(waiting)])
                    locate(programs[slot], sets, k, p)
                    begin(programs[slot], _numbers(work, slot), sets, tests, j, p)
                else:
                    slots -= 1
                    programs[slot] = programs[slots]
                    assign(_numbers(work, slot), _numbers(work, slots), PACKS * PACK)
            free = _advance(work, slots, sets, tests, p)
            for i in range(free):
                program, numbers = programs[unsigned(ended[i])], _numbers(work, ended[i])
                meets[program.set] = common = program.reach <= program.height
                if not (
                    has_common_point(program, numbers, p)
                    if common
                    else is_separated(program, numbers, p)
                ):
                    meets[program.set] = touch(
                        work.touching, sets.hulls, program.set, tests.hulls, j, axes
                    )
