"""Nearest points and distances. A tuple `axes` of length p fixes p at compile time.

Each kernel marks as doubtful the sets whose lengths are too unlike for its precision.
"""

import math

from randset.kernels.compiler import inlined, loop, step
from randset.kernels.convex.rings import hausdorff_of_rings, nearest_on_ring
from randset.kernels.convex.wolfe import Corral, rounding_of, shortest, start_near
from randset.kernels.intrinsics import width
from randset.kernels.vectors import assign, ends, run
from randset.kernels.wide import like, muladd, narrow, numbers
from randset.tolerances import ILL_SCALED, ROUNDING
from randset.types import Axes, Bools, Floats, Ints


@inlined
def distance_between(
    work: Corral, a: Floats, b: Floats, enough: float, beyond: float, axes: Axes
) -> tuple[float, int, float]:
    """What `shortest` returns, and what `start_near` does."""
    p = width(axes, a.shape[1])
    furthest = start_near(work, a, b, p)
    distance, count = shortest(work, a, b, enough, beyond, p)
    return distance, count, furthest


@step
def _is_ill_scaled(work: Corral, a: Floats, b: Floats, enough: float, distance: float) -> bool:
    """Whether the pair's extent dwarfs `enough`, and also a width of theirs or their distance."""
    extent, finest, own, other = 0.0, math.inf, 0.0, 0.0
    for c in range(a.shape[1]):
        (a0, a1, am), (b0, b1, bm) = ends(a, c), ends(b, c)
        extent, own, other = max(extent, max(a1, b1) - min(a0, b0)), max(own, am), max(other, bm)
        finest = min(finest, a1 - a0 or math.inf, b1 - b0 or math.inf)
    least = max(enough, min(finest, max(distance, min(own, other), 1.0)))
    return bool(extent * rounding_of(work) > ILL_SCALED * ROUNDING * least)


@inlined
def _looks_ordinary(own: Floats, furthest: float, p: int) -> bool:
    """Whether a few vertices show that no axis is dwarfed, which spares a pass over them all."""
    least, n = math.inf, len(own)
    for c in range(p):
        first = own[0, c]
        spread = abs(own[n >> 1, c] - first) + abs(own[n - 1, c] - first)
        least = min(least, spread + abs(own[n >> 2, c] - first))
    return bool(furthest < (ILL_SCALED * min(least, 1.0)) ** 2)


@loop
def nearest_points(
    work: Corral,
    vertices: Floats,
    offsets: Ints,
    queries: Floats,
    out: Floats,
    doubtful: Bools,
    axes: Axes,
) -> None:
    p, weights = width(axes, out.shape[1]), numbers(work.weights)
    for k in range(len(out)):
        start, stop = run(offsets, k)
        own, query = vertices[start:stop], queries[k if len(queries) > 1 else 0 :]
        if start == stop:
            for c in range(p):
                out[k, c] = math.nan
        elif p == 1:
            out[k, 0] = min(max(query[0, 0], own[0, 0]), own[-1, 0])
        elif p == 2:
            out[k, 0], out[k, 1] = nearest_on_ring(own, query[0, 0], query[0, 1])
        else:
            distance, count, furthest = distance_between(work, own, query[:1], 0.0, math.inf, axes)
            first = own[work.left[0]]
            for c in range(p):
                total = like(weights, 0.0)
                for i in range(1, count):
                    edge = like(weights, own[work.left[i], c]) - first[c]
                    total = muladd(weights[i], edge, total)
                out[k, c] = narrow(total + first[c])
            if distance == 0.0:
                assign(out[k], query[0], p)
            if not _looks_ordinary(own, furthest, p):
                doubtful[k] = _is_ill_scaled(work, own, query[:1], 0.0, distance)


@inlined
def _nearest_vertices(a: Floats, b: Floats, squares: Floats, p: int) -> float:
    """Each vertex's squared distance to the other set's nearest, with those of `b` first.

    Returns the largest square between any two vertices.
    """
    extent, of_a = 0.0, squares[len(b) :]
    for i in range(len(a)):
        of_a[i] = math.inf
    for j in range(len(b)):
        least = math.inf
        for i in range(len(a)):
            square = 0.0
            for c in range(p):
                square += (a[i, c] - b[j, c]) ** 2
            of_a[i] = square if square < of_a[i] else of_a[i]
            least, extent = square if square < least else least, max(extent, square)
        squares[j] = least
    return extent


@inlined
def _furthest_vertex(work: Corral, a: Floats, b: Floats, squares: Floats, axes: Axes) -> float:
    """The largest distance from a vertex that has one of the `squares` to the other set.

    They bound those distances, so only the first few in decreasing order need be tried.
    """
    known = 0.0
    while True:
        best, bound = -1, known * known
        for i in range(len(squares)):
            best = i if squares[i] > bound else best
            bound = squares[i] if squares[i] > bound else bound
        if best < 0:
            return known
        own, vertex = (a, b[best:]) if best < len(b) else (b, a[best - len(b) :])
        distance = distance_between(work, own, vertex[:1], known, math.inf, axes)[0]
        known, squares[best] = max(known, distance), 0.0


@loop
def hausdorff_distances(
    work: Corral,
    left: Floats,
    left_offsets: Ints,
    right: Floats,
    right_offsets: Ints,
    out: Floats,
    doubtful: Bools,
    squares: Floats,
    axes: Axes,
    most: float,
    both_ways: bool,
) -> None:
    """From the right sets to the left, or both ways. Past `most` pairs of vertices it gives NaN."""
    for k in range(len(out)):
        (a0, a1), (b0, b1) = run(left_offsets, k), run(right_offsets, k)
        a, b = left[a0:a1], right[b0:b1]
        if a0 == a1 or b0 == b1:
            out[k] = 0.0 if a1 - a0 == b1 - b0 else math.inf
        elif width(axes, left.shape[1]) == 1:
            out[k] = max(abs(a[0, 0] - b[0, 0]), abs(a[-1, 0] - b[-1, 0]))
        elif width(axes, left.shape[1]) == 2:
            out[k] = hausdorff_of_rings(a, b)
        elif len(a) * len(b) > most:
            out[k] = math.nan
        else:
            extent = _nearest_vertices(a, b, squares, width(axes, left.shape[1]))
            out[k] = _furthest_vertex(work, a, b, squares[: len(b) + both_ways * len(a)], axes)
            if extent > (ILL_SCALED * out[k]) ** 2:
                doubtful[k] = _is_ill_scaled(work, a, b, out[k], out[k])


@loop
def set_distances(
    work: Corral,
    left: Floats,
    left_offsets: Ints,
    right: Floats,
    right_offsets: Ints,
    out: Floats,
    doubtful: Bools,
    axes: Axes,
) -> None:
    for k in range(len(out)):
        (a0, a1), (b0, b1) = run(left_offsets, k), run(right_offsets, k)
        out[k] = math.inf
        if a0 < a1 and b0 < b1:
            a, b = left[a0:a1], right[b0:b1]
            out[k] = distance_between(work, a, b, 0.0, math.inf, axes)[0]
            doubtful[k] = _is_ill_scaled(work, a, b, out[k], out[k])
