"""The shortest differences between pairs of sums of boxes, segments and hulls."""

import math
from typing import Any, NamedTuple

from randset.kernels.compiler import inlined, loop, step
from randset.kernels.forms.active_set import Problem, shorten
from randset.kernels.forms.dense import add_scaled, fill, set_scaled
from randset.kernels.forms.lanes import (
    LANES,
    absolute,
    copies,
    larger,
    load,
    load_first,
    minus,
    plus,
    store,
    times,
)
from randset.kernels.forms.relaxation import place_box, relax
from randset.kernels.forms.sifting import (
    Sieve,
    choose_lowest,
    count_missed,
    find_middle,
    measure_heights,
)
from randset.tolerances import ROUNDING
from randset.types import Floats, Ints

_MOST_SWEEPS = 200
_SIFTINGS = 3


class Sums(NamedTuple):
    """Each array has a leading axis with an entry for each pair, or one entry for all."""

    lower: Floats
    upper: Floats
    generators: Floats
    points: Floats
    hulls: Ints  # the offsets of each hull's points, the same in every sum


class Question(NamedTuple):
    """With `units`, gaps are measured in them, and one within a unit along every axis is none."""

    units: Floats  # a row for each pair, or no rows
    enough: Floats
    beyond: Floats
    rays: bool  # whether the generators are rays, and not the halves of segments


@inlined
def _own(array: Floats, k: int) -> int:
    return k if len(array) > 1 else 0


@inlined
def _copy_lanes(out: Floats, rows: Floats, i: int, c: int, origin: Any, factors: Any) -> Any:
    p = rows.shape[1]
    lanes = times(minus(load_first(rows, i * p + c, p - c), origin), factors)
    store(out, i * out.shape[1] + c, lanes)
    return lanes


@step
def _copy_rows(
    out: Floats, rows: Floats, origin: Floats, factors: Floats, reach: Floats, sums: Floats
) -> None:
    """``out = (rows - origin) * factors``, whose sizes raise `reach` and which add to `sums`.

    Four rows go at a time, and the first stands in for those past the end.
    """
    n, p = rows.shape
    for i in range(0, n, 4):
        j, k, m = (i + 1) * (i + 1 < n), (i + 2) * (i + 2 < n), (i + 3) * (i + 3 < n)
        for at in range(0, p, LANES):
            start, scale = load_first(origin, at, p - at), load(factors, at)
            a = _copy_lanes(out, rows, i, at, start, scale)
            b = _copy_lanes(out, rows, j, at, start, scale)
            c = _copy_lanes(out, rows, k, at, start, scale)
            d = _copy_lanes(out, rows, m, at, start, scale)
            size = larger(larger(absolute(a), absolute(b)), larger(absolute(c), absolute(d)))
            store(reach, at, larger(size, load(reach, at)))
            store(sums, at, plus(plus(plus(a, b), plus(c, d)), load(sums, at)))


@inlined
def _start(work: Problem, first: int, stop: int, low: float, high: float) -> None:
    """Bound a run of variables and make them 0. Runs go in order, since lanes pass their ends."""
    for j in range(first, stop, LANES):
        store(work.low, j, copies(low))
        store(work.high, j, copies(high))
        store(work.values, j, copies(0.0))


@inlined
def _enter_segments(work: Problem, generators: Floats, first: int, scratch: Floats) -> None:
    scales, zeros, unused = scratch[0], scratch[2], scratch[3]
    _copy_rows(work.columns[first:], generators, zeros, scales, work.noise, unused)


@inlined
def _enter_hulls(
    work: Problem, sums: Sums, k: int, first: int, sign: float, scratch: Floats
) -> None:
    """Each hull's points as steps from its first, which goes to `work.edge`. Its mean is last."""
    axes, points, factors, rest = (
        len(work.gap),
        sums.points[_own(sums.points, k)],
        scratch[3],
        scratch[1],
    )
    set_scaled(factors, sign, scratch[0])
    for hull in range(len(sums.hulls) - 1):
        own, start = points[sums.hulls[hull] : sums.hulls[hull + 1]], work.starts[first + hull]
        mean = work.columns[start + len(own) - axes]
        fill(mean, 0.0)
        _copy_rows(work.columns[start - axes :], own, own[0], factors, work.noise, mean)
        set_scaled(mean, 1.0 / len(own), mean)
        add_scaled(rest, 1.0, mean)
        work.bases[first + hull], work.values[start + len(own)] = start + len(own), 1.0
        for c in range(own.shape[1]):
            work.edge[c] += sign * own[0, c]


@inlined
def _write_point(work: Problem, sums: Sums, k: int, scales: Floats, out: Floats) -> None:
    """The left operand's point, without its box."""
    axes, values = len(work.gap), work.values
    generators = sums.generators[_own(sums.generators, k)]
    points = sums.points[_own(sums.points, k)]
    for c in range(len(out)):
        out[c] = 0.0
    for i in range(len(generators)):
        for c in range(len(out)):
            out[c] += values[axes + i] * generators[i, c]
    for hull in range(len(sums.hulls) - 1):
        own, start = points[sums.hulls[hull] : sums.hulls[hull + 1]], work.starts[hull]
        weights, mean = values[start:], len(own)
        base = work.bases[hull] - start if work.bases[hull] - start < mean else 0
        for i in range(len(own)):
            if weights[i] > 0.0:
                for c in range(len(out)):
                    out[c] += weights[i] * (own[i, c] - own[base, c])
        steps = work.columns[start - axes :]
        for c in range(len(out) if weights[mean] > 0.0 else 0):
            out[c] += weights[mean] * (steps[mean, c] - steps[base, c]) / scales[c]
        for c in range(len(out)):
            out[c] += own[base, c]


@inlined
def _box_between(left: Sums, right: Sums, k: int, c: int) -> tuple[float, float]:
    low = left.lower[_own(left.lower, k), c] - right.upper[_own(right.upper, k), c]
    return low, left.upper[_own(left.upper, k), c] - right.lower[_own(right.lower, k), c]


@inlined
def _solve_pair(
    work: Problem, left: Sums, right: Sums, question: Question, k: int, scratch: Floats
) -> None:
    p, axes, scales, rest = left.lower.shape[1], len(work.gap), scratch[0], scratch[1]
    fill(work.noise, 0.0)
    fill(work.edge, 0.0)
    fill(rest, 0.0)
    low, high = (0.0, math.inf) if question.rays else (-1.0, 1.0)
    segments = left.generators.shape[1]
    _start(work, axes, axes + segments, low, high)
    _start(work, axes + segments, work.starts[0], -1.0, 1.0)
    _start(work, work.starts[0], len(work.hull), 0.0, 1.0)
    _enter_segments(work, left.generators[_own(left.generators, k)], 0, scratch)
    _enter_segments(work, right.generators[_own(right.generators, k)], segments, scratch)
    _enter_hulls(work, left, k, 0, 1.0, scratch)
    _enter_hulls(work, right, k, len(left.hulls) - 1, -1.0, scratch)
    sides = 0
    for c in range(p):
        low, high = _box_between(left, right, k, c)
        work.low[c] = (low + work.edge[c]) * scales[c]
        work.high[c] = (high + work.edge[c]) * scales[c]
        work.noise[c] = 1.0 if len(question.units) else 4.0 * ROUNDING * work.noise[c]
        sides += high > low
    place_box(work, rest)
    enough, beyond = question.enough[k], question.beyond[k]
    sweeps = min(sides * sides // (1 + len(work.columns)), _MOST_SWEEPS)
    if not relax(work, rest, sweeps, enough, beyond):
        shorten(work, p, enough, beyond)


@loop
def shortest_gaps(
    work: Problem,
    left: Sums,
    right: Sums,
    question: Question,
    sieve: Sieve,
    scratch: Floats,
    gaps: Floats,
    points: Floats,
) -> None:
    """Each pair's shortest ``x - y``, and unless `points` is empty that x less its box's part.

    If the sieve has clouds, they are the left hulls, and `left` has room for a few of their points.
    """
    p, scales, sifts = gaps.shape[1], scratch[0], len(sieve.clouds) > 0
    for k in range(len(gaps)):
        for c in range(p):
            scales[c] = 1.0 / question.units[k, c] if len(question.units) else 1.0
        own, coming = _own(sieve.clouds, k), min(k + 1, len(sieve.clouds) - 1)
        if sifts:
            find_middle(sieve, sieve.clouds[own])
            for c in range(p):
                middle, (low, high) = sieve.origin[c], _box_between(left, right, k, c)
                sieve.direction[c] = (middle + min(max(-middle, low), high)) * scales[c] * scales[c]
            measure_heights(sieve, sieve.clouds[own], sieve.clouds[own])
        for _ in range(_SIFTINGS):
            if sifts:
                choose_lowest(sieve, sieve.clouds[own], left.points[0])
            _solve_pair(work, left, right, question, k, scratch)
            if not sifts:
                break
            for c in range(p):
                sieve.direction[c] = work.gap[c] * scales[c]
            measure_heights(sieve, sieve.clouds[own], sieve.clouds[coming])
            missed = count_missed(sieve)
            sieve.settled[k] = missed == 0.0
            if missed == 0.0 or 4.0 * missed > len(sieve.chosen):
                break
        for c in range(p):
            gaps[k, c] = work.gap[c] / scales[c]
        if len(points):
            _write_point(work, left, k, scales, points[k])
