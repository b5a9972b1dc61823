"""From halfspaces to vertices, by polarity.

A linear program finds a point deep inside, and any equalities that the rows imply. Seen from that
point each row is a point, and the facets of their hull are the vertices that we want.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from randset.kernels.compiler import inlined, loop, step
from randset.kernels.convex.wolfe import Corral, allocate_corral, shortest
from randset.kernels.status import DONE, EMPTY, UNBOUNDED, UNCLEAR
from randset.kernels.vectors import (
    SEPARATIONS,
    add_multiple,
    assign,
    clear,
    correct,
    dot,
    extend_basis,
    normalise,
    reject,
    rescale,
)
from randset.kernels.wide import narrow, widen
from randset.tolerances import ROUNDING, THICKNESS
from randset.types import Floats, Ints

SYSTEM = np.dtype(
    [
        ("flat", np.float64),  # a depth up to this is none
        ("empty", np.float64),  # a depth below minus this leaves no point
        ("parallel", np.float64),  # a row that tilts less from the equalities is implied by them
        ("forgiven", np.float64),  # the largest depth that was taken as none, beyond rounding
        ("thin", np.float64),  # a depth up to this proved too small beside the set's length
        ("depth", np.float64),
        ("status", np.int64),
        ("dim", np.int64),
        ("poles", np.int64),
    ]
)


class Program(NamedTuple):
    corral: Corral
    rows: Floats  # normal, and slack at the present point
    sources: Ints
    active: Floats
    active_rows: Ints
    basis: Floats
    vectors: Floats


def allocate_program(rows: int, p: int) -> Program:
    return Program(
        corral=allocate_corral(p),
        rows=np.empty((rows, p + 1)),
        sources=np.empty(rows, np.int64),
        active=np.empty((rows, p)),
        active_rows=np.empty(rows, np.int64),
        basis=np.empty((p + 1, p)),
        vectors=np.zeros((2, p)),
    )


@step
def _deepen(work: Program, count: int, known: int, x: Floats) -> tuple[int, float, float, int]:
    """Move `x` by steepest ascent until its least slack is greatest, keeping `known` equalities.

    Returns a status, that slack, its rounding, and the row with the largest multiplier.
    """
    rows, p, corral, scale = work.rows, len(x), work.corral, 0.0
    for _ in range(200 + 2 * count):
        least = math.inf
        for i in range(count):
            least = min(least, rows[i, p])
        if least == math.inf:
            return UNBOUNDED, least, 0.0, 0
        scale = max(scale, abs(least), math.sqrt(dot(x, x, p)))
        noise, active = ROUNDING * scale, 0
        for i in range(count):
            if rows[i, p] <= least + noise:
                assign(work.active[active], rows[i], p)
                work.active_rows[active] = i
                active += 1
        corral.left[0] = corral.right[0] = 0
        rate, used = shortest(corral, work.active[:active], work.vectors[:1], 0.0, math.inf, p)
        reject(corral.gap, work.basis, known, p)
        if rate <= THICKNESS / 10.0:
            heaviest = 0
            for i in range(used):
                heaviest = i if corral.weights[i] > corral.weights[heaviest] else heaviest
            return DONE, least, noise, work.active_rows[corral.left[heaviest]]
        rescale(corral.gap, -1.0 / rate, p)
        stride = math.inf
        for i in range(count):
            closing = rate + dot(rows[i], corral.gap, p)
            if rows[i, p] > least + noise and closing > ROUNDING:
                stride = min(stride, (rows[i, p] - least) / closing)
        if stride == math.inf:
            return UNBOUNDED, least, 0.0, 0
        add_multiple(x, stride, corral.gap, p)
        for i in range(count):
            rows[i, p] -= stride * dot(rows[i], corral.gap, p)
    return UNCLEAR, 0.0, 0.0, 0


@inlined
def _slack(row: Floats, x: Floats, p: int) -> float:
    total = widen(row[p])
    for c in range(p):
        total -= widen(row[c]) * x[c]
    return float(narrow(total))


@inlined
def _load(work: Program, rows: Floats, x: Floats, p: int) -> None:
    for i in range(len(rows)):
        assign(work.rows[i], rows[i], p)
        work.rows[i, p], work.sources[i] = _slack(rows[i], x, p), i
    _normalise_rows(work, len(rows), p)


@inlined
def _normalise_rows(work: Program, count: int, p: int) -> None:
    for i in range(count):
        work.rows[i, p] /= normalise(work.rows[i], p)


@inlined
def _find_interior(work: Program, rows: Floats, system: Any, x: Floats, equalities: Ints) -> int:
    """Take one equality at a time until the rest leave room. Returns how many rows remain."""
    p, count = len(x), len(rows)
    _load(work, rows, x, p)
    system.dim, system.forgiven, system.status = p, 0.0, DONE
    while system.dim:
        system.status, depth, noise, row = _deepen(work, count, p - system.dim, x)
        if system.status == DONE and system.dim == p and depth < -max(system.empty, 4.0 * noise):
            system.status = EMPTY
        if system.status != DONE:
            return 0
        system.depth, unavoidable = depth, max(system.thin, 4.0 * noise)
        if depth > max(system.flat, unavoidable):
            if system.dim < p:  # Slacks so far were distances in the whole space.
                _normalise_rows(work, count, p)
                system.status = _deepen(work, count, p - system.dim, x)[0]
            return count
        if abs(depth) > unavoidable:
            system.forgiven = max(system.forgiven, abs(depth))
        known, kept = p - system.dim, 0
        equalities[known] = work.sources[row]
        assign(work.basis[known], work.rows[row], p)
        extend_basis(work.basis, known, p)
        system.dim -= 1
        for i in range(count):
            for _ in range(2):
                reject(work.rows[i], work.basis, known + 1, p)
            if dot(work.rows[i], work.rows[i], p) > system.parallel**2:
                assign(work.rows[kept], work.rows[i], p + 1)
                work.sources[kept] = work.sources[i]
                kept += 1
        count = kept
    return 0


@loop
def find_poles(
    work: Program,
    rows: Floats,
    offsets: Ints,
    systems: Any,
    inner: Floats,
    equalities: Ints,
    poles: Floats,
    sources: Ints,
) -> None:
    """Move each `inner` point inside, and write the rows' poles one system after another."""
    p, used = inner.shape[1], 0
    for k in range(len(systems)):
        own = rows[offsets[k] : offsets[k + 1]]
        count = _find_interior(work, own, systems[k], inner[k], equalities[k])
        systems[k].poles = count
        for i in range(count):
            assign(poles[used], work.rows[i], p)
            rescale(poles[used], 1.0 / work.rows[i, p], p)
            sources[used] = offsets[k] + work.sources[i]
            used += 1
        for i in range(p - systems[k].dim):
            equalities[k, i] += offsets[k]


@inlined
def _polish(work: Program, rows: Floats, tight: Ints, x: Floats) -> None:
    """One Newton step onto well-separated tight rows, so that a round answer comes out exact."""
    p, basis, change, rank = len(x), work.basis, work.vectors[1], 0
    clear(change, p)
    for separation in SEPARATIONS:
        for source in tight:
            if rank < p:
                assign(basis[rank], rows[source], p)
                rank = correct(basis, rank, change, _slack(rows[source], x, p), separation)
    residue = 1e-9 * math.sqrt(dot(change, change, p))
    for c in range(p):
        x[c] = x[c] + change[c] if abs(x[c] + change[c]) > residue else 0.0


@loop
def read_vertices(
    work: Program,
    rows: Floats,
    systems: Any,
    inner: Floats,
    equalities: Ints,
    poles: Floats,
    sources: Ints,
    polar: Any,
    planes: Floats,
    out: Floats,
    counts: Ints,
) -> None:
    """Turn the facets of the poles' hulls, given as `Sets` and their planes, into vertices."""
    p, used, pole = inner.shape[1], 0, 0
    for k in range(len(systems)):
        system, first, tight = systems[k], used, work.active_rows
        at, pole = pole, pole + system.poles
        if system.status == DONE and system.dim and polar.dims[k] < system.dim:
            system.status = UNBOUNDED
        counts[k], known = 0, p - system.dim
        if system.status != DONE:
            continue
        assign(tight, equalities[k], known)
        if not system.dim:
            assign(out[used], inner[k], p)
            _polish(work, rows, tight[:known], out[used])
            used += 1
        for i in range(polar.offsets[k], polar.offsets[k + 1]):  # Hulls keep the input's order.
            c = 0
            while c < p:
                at, c = (at, c + 1) if poles[at, c] == polar.vertices[i, c] else (at + 1, 0)
            work.sources[i - polar.offsets[k]] = sources[at]
        member = polar.member_offsets[k]
        for row in range(polar.plane_offsets[k], polar.plane_offsets[k + 1]):
            size = polar.sizes[row]
            if size and planes[row, p] <= planes[row, p + 1]:
                system.status, used = UNBOUNDED, first
                break
            if size:
                for i in range(size):
                    tight[known + i] = work.sources[polar.members[member + i]]
                member += size
                assign(out[used], inner[k], p)
                add_multiple(out[used], 1.0 / planes[row, p], planes[row], p)
                _polish(work, rows, tight[: known + size], out[used])
                used += 1
        counts[k] = used - first


@loop
def deepest_points(
    work: Program, planes: Floats, offsets: Ints, counts: Ints, points: Floats, depths: Floats
) -> int:
    """Move each point to where it is furthest from its set's facets. Returns a set that fails."""
    p = points.shape[1]
    for k in range(len(points)):
        if counts[k]:
            _load(work, planes[offsets[k] : offsets[k] + counts[k]], points[k], p)
            shift = work.vectors[1]  # Starting from zero keeps a far set's digits.
            clear(shift, p)
            equalities = planes[offsets[k] + counts[k] : offsets[k + 1] : 2]
            for row in range(len(equalities)):
                assign(work.basis[row], equalities[row], p)
            status, depths[k], _, _ = _deepen(work, counts[k], len(equalities), shift)
            if status != DONE:
                return k
            add_multiple(points[k], 1.0, shift, p)
    return -1
