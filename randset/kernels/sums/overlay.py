"""The facets of a sum in 3 or 4 dimensions, from the overlay of its summands' normal fans.

In so few dimensions, every facet of a sum holds a facet or a ridge of a summand. A ridge's normals
form an arc between those of its two facets. Along the arc the other summand's highest vertex
changes from time to time, and each change is a facet of the sum.
"""

from typing import Any

import numpy as np

from randset.kernels.compiler import inlined, step
from randset.kernels.intrinsics import section, unsigned
from randset.kernels.masks import WORD, lowest_bit
from randset.kernels.status import DONE, FULL, UNCLEAR
from randset.kernels.sums.faces import (
    MARGIN,
    Workspace,
    add_plane,
    dimension,
    expose,
    face,
    has_room,
    height,
    rescale_normal,
)
from randset.kernels.vectors import clear
from randset.types import Floats

_PARALLEL = 4.0  # the most that two vertices' gap changes along an arc on which both are highest


@inlined
def _is_new(work: Workspace, facet: int, side: int) -> bool:
    """A facet that holds a facet or a ridge of both summands is taken from the left one."""
    return bool(side == 0 or work.faces[facet, 0].count < dimension(work) - 1)


@inlined
def add_own_facets(work: Workspace, side: int, planes: Floats, sizes: Any) -> int:
    """Each facet of a summand, plus the face of the other that has its normal."""
    for row in range(len(planes)):
        facet = add_plane(work, planes[row])
        if facet < 0:
            return FULL
        if work.faces[facet, side].count != sizes[row]:
            return UNCLEAR
        work.state[0].tied |= work.faces[facet, 1 - side].count > 1
        work.kept[facet] = _is_new(work, facet, side)
    return DONE


@inlined
def _first_and_last(
    work: Workspace, facet: int, side: int, start: int, end: int
) -> tuple[int, int, float]:
    """Of a face on an arc: the vertices that lead before it and after it, and how they part."""
    vertices = face(work, facet, side)
    first = last = np.int64(vertices[0])
    if len(vertices) == 1:
        return int(first), int(last), 0.0
    least, most = np.inf, -np.inf
    for vertex in vertices:
        slope = height(work, end, side, vertex) - height(work, start, side, vertex)
        first, last = vertex if slope < least else first, vertex if slope > most else last
        least, most = min(least, slope), max(most, slope)
    return int(first), int(last), most - least


@inlined
def _follow_arc(work: Workspace, side: int, start: int, end: int, holds_end: Any) -> int:
    """Add the facets between two neighbours. `holds_end` has a word of bits for each vertex.

    Take the vertices that lead at the two ends of a stretch, and the normal along which they are
    level. Either they lead there too, or another vertex does and splits the stretch in two.
    """
    p, state, other, stack = dimension(work), work.state[0], unsigned(1 - side), work.pairs
    stack[0, 0] = _first_and_last(work, start, other, start, end)[1]
    stack[0, 1] = _first_and_last(work, end, other, start, end)[0]
    pending, tries = int(stack[0, 0] != stack[0, 1]), 0
    while pending:
        pending, tries = unsigned(pending - 1), tries + 1
        early, late = stack[pending, 0], stack[pending, 1]
        lead = height(work, start, other, early) - height(work, start, other, late)
        lag = height(work, end, other, late) - height(work, end, other, early)
        if abs(lead) + abs(lag) <= _PARALLEL:
            state.tied = True
            continue
        state.closest = min(state.closest, lead, lag)
        if not state.closest > MARGIN or tries > 4 * work.counts[other]:
            return UNCLEAR
        if not has_room(work) or pending + 2 > len(stack):
            return FULL
        facet, pool = unsigned(state.facets), state.pool
        for c in range(p):
            work.normals[facet, c] = lag * work.normals[start, c] + lead * work.normals[end, c]
        rescale_normal(work, facet)
        count = expose(work, facet, other)
        if not count:
            return UNCLEAR
        first, last, parting = _first_and_last(work, facet, other, start, end)
        for one, two in (np.int64(early), first), (last, np.int64(late)):
            stack[pending, 0], stack[pending, 1] = one, two
            pending = unsigned(pending + (one != two))
        state.tied |= count > (2 if parting > _PARALLEL else 1)
        if parting <= _PARALLEL:
            state.pool = pool
            continue
        state.closest, ridge = min(state.closest, parting), 0
        for vertex in face(work, start, side):
            ridge += int(np.int64(holds_end[vertex]) >> (end & (WORD - 1))) & 1
        if expose(work, facet, side) != ridge:
            return UNCLEAR
        work.kept[facet] = _is_new(work, facet, side)
        state.facets += 1
    return DONE


@step
def cross_ridges(work: Workspace, side: int, first: int, stop: int) -> int:
    """Follow the arc of each ridge of a summand, whose facets are those from `first` to `stop`.

    Two facets meet in a ridge if they share p - 1 vertices, since no three vertices are in line.
    """
    p, count, side = dimension(work), work.counts[side], unsigned(side)
    base = first // WORD
    size = count * (stop // WORD + 1 - base)
    if size > len(work.table):
        return FULL
    clear(work.table, size)
    for facet in range(unsigned(first), stop):
        vertices, own = face(work, facet, side), facet // WORD
        for word in range(base, own + 1):
            masks = section(work.table, (word - base) * count, count)  # of the facets so far
            once = twice = thrice = 0
            for vertex in vertices:
                mask = int(np.int64(masks[vertex]))
                once, twice, thrice = once | mask, twice | once & mask, thrice | twice & mask
            neighbours = twice if p == 3 else thrice
            while neighbours:
                neighbour = unsigned(word * WORD + lowest_bit(neighbours))
                neighbours &= neighbours - 1
                status = _follow_arc(work, side, facet, neighbour, masks)
                if status != DONE:
                    return status
        masks = section(work.table, (own - base) * count, count)
        for vertex in vertices:
            masks[vertex] |= 1 << (facet & (WORD - 1))
    return DONE
