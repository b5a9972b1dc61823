"""Linear programs over halfspaces, by the simplex method with the steepest edge.

It starts at a known point of the set, where every axis is an edge that may be followed either way,
so the set may be flat or unbounded. Each answer is checked against the rows themselves.

Most of the work is in finding the row that an edge meets first. That is done in single precision,
and the few rows that its rounding leaves in the running are then measured exactly.
"""

import math
from typing import Any, NamedTuple

import numpy as np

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
    minus,
    over,
    plus,
    store,
    times,
    total,
)
from randset.kernels.packed import PACK, allocate_packs, fetch, put, times_plus
from randset.kernels.packed import times as packed_times
from randset.kernels.status import DONE, UNBOUNDED, UNCLEAR
from randset.types import Floats, Ints

_LEVEL = 1e-12  # An edge with a smaller slope gains nothing.
_PARALLEL = 1e-11  # A row that an edge nears more slowly does not stop it.
_NUDGE = 1e-13  # Rows move out by about this, each differently, so that ties cannot cycle.
_ACCURACY = 1e-10
_STEEP = 0.03  # A shorter ascent has lost digits to its updates, and is found afresh.
_PANEL = 4 * PACK
_SINGLE = 2.0**-24  # the rounding of one operation
_TOUCHING = 1e-100  # Among rows so near, the one that is met most squarely comes first.


class Tableau(NamedTuple):
    """Rows have unit length, in scaled coordinates whose origin is the known point."""

    rows: Floats
    panels: Any  # the same in single precision, in runs of `_PANEL` that are each transposed
    heading: Any  # the direction of travel, of unit length and in single precision
    products: Any  # of the panels with it
    depths: Floats
    slacks: Floats  # as the products give them, and infinite for a tight row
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
    ascent: Floats  # the objective's projection on the two-way edges, while they are orthonormal


def allocate_tableau(m: int, p: int) -> Tableau:
    panels = -(-m // _PANEL)
    long, short = aligned_zeros(4, panels * _PANEL), aligned_zeros(9, p)
    singles = allocate_packs(panels * p * _PANEL // PACK)[: panels * p * _PANEL]
    rough = np.empty(p, np.float32), np.empty(panels * _PANEL, np.float32)
    rows, edges = aligned_zeros(m, p), aligned_zeros(padded(p), p)
    return Tableau._make((rows, singles.reshape(panels, p, _PANEL), *rough, *long, edges, *short))


@step
def _estimate_rates(work: Tableau, length: float) -> None:
    """How fast each row is neared along the edge, which has this length."""
    heading, products, rates = work.heading, work.products, work.rates
    for i in range(len(heading)):
        heading[i] = work.edge[i] / length
    for first in range(0, len(rates), _PANEL):
        panel = work.panels[first // _PANEL]
        a = b = c = d = packed_times(fetch(panel, 0), 0.0)
        for i in range(len(heading)):
            at, weight = i * _PANEL, heading[i]
            a = times_plus(fetch(panel, at), weight, a)
            b = times_plus(fetch(panel, at + PACK), weight, b)
            c = times_plus(fetch(panel, at + 2 * PACK), weight, c)
            d = times_plus(fetch(panel, at + 3 * PACK), weight, d)
        put(products, first, a)
        put(products, first + PACK, b)
        put(products, first + 2 * PACK, c)
        put(products, first + 3 * PACK, d)
    for i in range(len(rates)):
        rates[i] = products[i]


@inlined
def _aim(work: Tableau, is_steep: bool) -> tuple[int, float]:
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
    if is_steep and total(ascents) > _STEEP * _STEEP:
        set_scaled(work.edge, 1.0, work.ascent)
        return -1, math.sqrt(total(ascents))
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
def _nudged(work: Tableau, row: int) -> float:
    return float(work.depths[row] + _NUDGE * (1.0 + (row * 40503 & 65535) / 65536))


@inlined
def _approach(work: Tableau, row: int, length: float) -> tuple[float, float]:
    """A row's exact urgency, which is 0 if it does not stop the edge, and the stride to it."""
    rate = inner(work.rows[row], work.edge)
    slack = _nudged(work, row) - inner(work.rows[row], work.point)
    if not rate > _PARALLEL * length:
        return 0.0, 0.0
    return rate / length / max(slack, _TOUCHING), max(slack, 0.0) / rate


@step
def _first_row(work: Tableau, length: float, blur: float, doubt: float) -> tuple[int, float]:
    """The row that the edge meets first, or -1, and the stride to it.

    The rates may be out by `blur`, and the slacks by `doubt`.
    """
    urgencies = work.urgencies
    for i in range(0, len(urgencies), LANES):
        least_slack = larger(minus(load(work.slacks, i), doubt), _TOUCHING)
        store(urgencies, i, over(plus(load(work.rates, i), blur), least_slack))
    first = greatest(urgencies, 0.0)
    if first < 0:
        return -1, 0.0
    most, stride = _approach(work, first, length)
    urgencies[first] = 0.0
    for row in range(len(work.rows) if greatest(urgencies, most) >= 0 else 0):
        if urgencies[row] > most:
            urgency, own = _approach(work, row, length)
            if urgency > most:
                first, most, stride = row, urgency, own
    return first if most > 0.0 else -1, stride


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
def _reflect(work: Tableau, i: int) -> tuple[float, float]:
    """Make `work.edge` Householder's combination of the two-way edges, with edge i as its axis.

    Pivoting on it keeps the others orthonormal, which saves steps. Returns its pivot and its gain.
    """
    p, weights = work.panels.shape[1], work.scores
    for j in range(0, len(weights), LANES):
        store(weights, j, if_greater(0.0, load(work.tight, j), load(work.pivots, j), 0.0))
    square = inner(weights, weights)
    lift, share = math.copysign(math.sqrt(square), weights[i]), inner(weights, work.gains) / square
    weights[i] += lift
    times_vector(work.edge, work.edges, len(weights), weights)
    for c in range(p):
        work.ascent[c] -= share * (work.edge[c] - lift * work.edges[c, i])
    return inner(weights, work.pivots), inner(weights, work.gains)


@inlined
def _pivot(work: Tableau, i: int, row: int) -> None:
    """Make every edge run along the row, but edge i, or for -1 the most oblique two-way edge."""
    p, edges, pivots = work.panels.shape[1], work.edges, work.pivots
    fill(pivots, 0.0)
    add_rows(pivots, 1.0, work.rows[row], edges, p)
    if i >= 0:  # `work.edge` is that edge already.
        pivot, gain = pivots[i], work.gains[i]
    else:
        i = _most_oblique(work)
        if i < 0:
            return  # Only NaN gets here, and the count of steps ends that.
        pivot, gain = _reflect(work, i)
    work.tight[i], inverse = row, 1.0 / pivot
    set_scaled(pivots, -inverse, pivots)
    pivots[i], work.gains[i] = -inverse, 0.0
    add_scaled(work.gains, gain, pivots)
    for c in range(p):
        edges[c, i] = 0.0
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
    times_vector(work.rates, work.rows, len(work.rows), point)
    allowed = _ACCURACY * (1.0 + math.sqrt(inner(point, point)))
    for row in range(len(work.rows)):
        stationary &= work.depths[row] - work.rates[row] >= -allowed
    return stationary


@step
def _maximise(work: Tableau) -> int:
    p, m = work.panels.shape[1], len(work.rows)
    for i in range(len(work.edges)):
        fill(work.edges[i], 0.0)
        work.edges[i, i], work.squares[i], work.tight[i] = 1.0, 1.0, -1
    fill(work.slacks, math.inf)
    for row in range(m):
        work.slacks[row] = _nudged(work, row)
    set_scaled(work.gains, 1.0, work.objective)
    fill(work.point, 0.0)
    set_scaled(work.ascent, 1.0, work.objective)
    blur, travelled, is_steep = (p + 4) * _SINGLE, 0.0, True
    for _ in range(100 + 30 * p + 2 * m):
        i, length = _aim(work, is_steep)
        is_steep &= i < 0
        if length == 0.0:
            return DONE if _is_optimal(work) else UNCLEAR
        _estimate_rates(work, length)
        row, stride = _first_row(work, length, blur, blur * travelled)
        if row < 0:
            return UNBOUNDED if inner(work.edge, work.objective) > _ACCURACY * length else UNCLEAR
        travelled += stride * length
        add_scaled(work.point, stride, work.edge)
        add_scaled(work.slacks, -stride * length, work.rates)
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
            is_blank = inner(work.rows[row], work.rows[row]) == 0.0
            work.depths[row] = math.inf if is_blank else depths[k, row] / length
            for c in range(p):
                work.panels[row // _PANEL, c, row % _PANEL] = work.rows[row, c]
        for j in range(points.shape[1]):
            _set_unit(work.objective, directions[k if len(directions) > 1 else 0, j], scales[k])
            outcomes[k, j] = _maximise(work)
            for c in range(p):
                points[k, j, c] = work.point[c] * scales[k, c]
