"""Linear programs over halfspaces, by the simplex method with the steepest edge.

It starts at a known point of the set, where every axis is an edge that may be followed either way,
so the set may be flat or unbounded. Each answer is checked against the rows themselves.
"""

import math
from typing import NamedTuple

from randset.kernels.compiler import inlined, loop, step
from randset.kernels.forms.dense import (
    add_rows,
    add_scaled,
    aligned_zeros,
    fill,
    greatest,
    inner,
    padded,
    set_scaled,
    times_vector,
)
from randset.kernels.forms.lanes import (
    LANES,
    copies,
    fused,
    if_greater,
    larger,
    load,
    over,
    store,
    times,
    total,
)
from randset.kernels.intrinsics import section
from randset.kernels.status import DONE, UNBOUNDED, UNCLEAR
from randset.types import Floats, Ints

_LEVEL = 1e-12  # An edge with a smaller slope gains nothing.
_PARALLEL = 1e-11  # A row that an edge nears more slowly does not stop it.
_NUDGE = 1e-13  # Rows move out by about this, each differently, so that ties cannot cycle.
_ACCURACY = 1e-10
_PANEL = 8 * LANES
_TOUCHING = 1e-100  # Among rows so near, the one that is met most squarely comes first.


class Tableau(NamedTuple):
    """Rows have unit length, in scaled coordinates whose origin is the known point."""

    rows: Floats
    panels: Floats  # the same in runs of `_PANEL`, each transposed, so they are read in order
    depths: Floats
    slacks: Floats
    rates: Floats
    urgencies: Floats
    edges: Floats  # one to a column
    tight: Floats  # the row that each edge leaves, or -1 where it may be followed either way
    objective: Floats
    gains: Floats
    squares: Floats
    point: Floats
    edge: Floats
    pivots: Floats
    scores: Floats


def allocate_tableau(m: int, p: int) -> Tableau:
    panels = -(-m // _PANEL)
    long, short = aligned_zeros(4, panels * _PANEL), aligned_zeros(8, p)
    matrices = aligned_zeros(m, p), aligned_zeros(panels, p, _PANEL)
    return Tableau._make((*matrices, *long, aligned_zeros(padded(p), p), *short))


@step
def _add_products(out: Floats, factor: float, panels: Floats, vector: Floats) -> None:
    """``out += factor * rows @ vector``."""
    for panel in range(len(panels)):
        own = section(out, panel * _PANEL, _PANEL)
        add_rows(own, factor, vector, panels[panel], panels.shape[1])


@inlined
def _aim(work: Tableau) -> tuple[int, float]:
    """Set the direction: up all the two-way edges at once, or else along the steepest edge.

    Returns that edge, or -1 for the former, and the direction's length, which is 0 at the optimum.
    """
    width, ascents = len(work.edge), copies(0.0)
    for i in range(0, width, LANES):
        gain, tight = load(work.gains, i), load(work.tight, i)
        weight = over(gain, load(work.squares, i))
        two_way = if_greater(0.0, tight, weight, 0.0)
        store(work.pivots, i, two_way)
        store(work.scores, i, if_greater(0.0, tight, 0.0, times(larger(weight, 0.0), gain)))
        ascents = fused(two_way, gain, ascents)
    if total(ascents) > _LEVEL * _LEVEL:
        times_vector(work.edge, work.edges, width, work.pivots)
        return -1, math.sqrt(max(inner(work.edge, work.edge), total(ascents)))
    best = greatest(work.scores, _LEVEL * _LEVEL)
    if best < 0:
        return -1, 0.0
    for c in range(width):
        work.edge[c] = work.edges[c, best]
    return best, math.sqrt(work.squares[best])


@inlined
def _first_row(work: Tableau, least_rate: float) -> int:
    """The row that the edge meets first, or -1."""
    for i in range(0, len(work.rates), LANES):
        rate = load(work.rates, i)
        urgency = over(rate, larger(load(work.slacks, i), _TOUCHING))
        store(work.urgencies, i, if_greater(rate, least_rate, urgency, 0.0))
    return greatest(work.urgencies, 0.0)


@inlined
def _most_oblique(work: Tableau) -> int:
    for j in range(0, len(work.edge), LANES):
        pivot = load(work.pivots, j)
        score = over(times(pivot, pivot), load(work.squares, j))
        store(work.scores, j, if_greater(0.0, load(work.tight, j), score, 0.0))
    return greatest(work.scores, 0.0)


@step
def _add_outer(edges: Floats, edge: Floats, factors: Floats, squares: Floats) -> None:
    """Add a multiple of `edge` to each of the `edges`, and find their squared lengths."""
    width = len(edge)
    fill(squares, 0.0)
    for i in range(0, width, 4):
        first, second, third, fourth = edge[i], edge[i + 1], edge[i + 2], edge[i + 3]
        for j in range(0, width, LANES):
            at, lanes = i * width + j, load(factors, j)
            a = fused(first, lanes, load(edges, at))
            b = fused(second, lanes, load(edges, at + width))
            c = fused(third, lanes, load(edges, at + 2 * width))
            d = fused(fourth, lanes, load(edges, at + 3 * width))
            store(edges, at, a)
            store(edges, at + width, b)
            store(edges, at + 2 * width, c)
            store(edges, at + 3 * width, d)
            store(squares, j, fused(a, a, fused(b, b, fused(c, c, fused(d, d, load(squares, j))))))


@inlined
def _pivot(work: Tableau, i: int, row: int) -> None:
    """Make every edge run along the row, but edge i, or for -1 the most oblique two-way edge."""
    p, edges, pivots = work.panels.shape[1], work.edges, work.pivots
    fill(pivots, 0.0)
    add_rows(pivots, 1.0, work.rows[row], edges, p)
    i = _most_oblique(work) if i < 0 else i
    if i < 0:
        return  # Only NaN gets here, and the count of steps ends that.
    work.tight[i], inverse = row, 1.0 / pivots[i]
    set_scaled(pivots, -inverse, pivots)
    pivots[i], gain = -inverse, work.gains[i]
    work.gains[i] = 0.0
    add_scaled(work.gains, gain, pivots)
    for c in range(p):
        work.edge[c], edges[c, i] = edges[c, i], 0.0
    _add_outer(edges, work.edge, pivots, work.squares)


@inlined
def _is_optimal(work: Tableau) -> bool:
    """Put the point on its tight rows, then check it and the multipliers."""
    p, point, rest = work.panels.shape[1], work.point, work.edge
    set_scaled(rest, 1.0, work.objective)
    fill(work.pivots, 0.0)
    for i in range(p):
        row = int(work.tight[i])
        if row >= 0:
            work.pivots[i] = inner(point, work.rows[row]) - work.depths[row]
            add_scaled(rest, min(work.gains[i], 0.0), work.rows[row])
    stationary = inner(rest, rest) <= _ACCURACY * _ACCURACY
    times_vector(rest, work.edges, p, work.pivots)
    add_scaled(point, 1.0, rest)
    set_scaled(work.slacks, 1.0, work.depths)
    _add_products(work.slacks, -1.0, work.panels, point)
    allowed = _ACCURACY * (1.0 + math.sqrt(inner(point, point)))
    for row in range(len(work.rows)):
        stationary &= work.slacks[row] >= -allowed
    return stationary


@step
def _maximise(work: Tableau) -> int:
    p, m = work.panels.shape[1], len(work.rows)
    for i in range(len(work.edges)):
        fill(work.edges[i], 0.0)
        work.edges[i, i], work.squares[i], work.tight[i] = 1.0, 1.0, -1
    for row in range(m):
        work.slacks[row] = work.depths[row] + _NUDGE * (1.0 + (row * 40503 & 65535) / 65536)
    set_scaled(work.gains, 1.0, work.objective)
    fill(work.point, 0.0)
    for _ in range(100 + 30 * p + 2 * m):
        i, length = _aim(work)
        if length == 0.0:
            return DONE if _is_optimal(work) else UNCLEAR
        fill(work.rates, 0.0)
        _add_products(work.rates, 1.0, work.panels, work.edge)
        row = _first_row(work, _PARALLEL * length)
        if row < 0:
            return UNBOUNDED if inner(work.edge, work.objective) > _ACCURACY * length else UNCLEAR
        stride = max(work.slacks[row], 0.0) / work.rates[row]
        add_scaled(work.point, stride, work.edge)
        add_scaled(work.slacks, -stride, work.rates)
        if i >= 0:
            work.slacks[int(work.tight[i])] = stride
        work.slacks[row] = math.inf
        _pivot(work, i, row)
    return UNCLEAR


@inlined
def _set_unit(target: Floats, source: Floats, scales: Floats) -> float:
    """Scale a row's columns, and then the row to unit length. Returns the length that it had."""
    largest = 0.0
    for c in range(len(source)):
        target[c] = source[c] * scales[c]
        largest = max(largest, abs(target[c]))
    if largest == 0.0:
        return 1.0
    set_scaled(target, 1.0 / largest, target)
    length = math.sqrt(inner(target, target))
    set_scaled(target, 1.0 / length, target)
    return largest * length


@loop
def maximise_all(
    work: Tableau,
    normals: Floats,
    depths: Floats,
    scales: Floats,
    directions: Floats,
    points: Floats,
    outcomes: Ints,
) -> None:
    """For each set ``normals @ x <= depths``, which holds 0, its furthest point in each direction.

    `normals` and `directions` have an entry for each set, or one for all.
    """
    p = scales.shape[1]
    for k in range(len(points)):
        own = normals[k if len(normals) > 1 else 0]
        for row in range(len(own)):
            length = _set_unit(work.rows[row], own[row], scales[k])
            work.depths[row] = depths[k, row] / length
            for c in range(p):
                work.panels[row // _PANEL, c, row % _PANEL] = work.rows[row, c]
        for j in range(points.shape[1]):
            _set_unit(work.objective, directions[k if len(directions) > 1 else 0, j], scales[k])
            outcomes[k, j] = _maximise(work)
            for c in range(p):
                points[k, j, c] = work.point[c] * scales[k, c]
