"""From halfspaces to vertices, by polarity.

A linear program finds a point deep inside, and any equalities that the rows imply. Seen from that
point each row is a point, its pole, and the facets of their hull are the vertices that we want.
The vertices are then checked against the rows. A system that fails any check is `UNCLEAR`.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from randset.kernels.compiler import inlined, loop, step
from randset.kernels.convex.ascent import (
    Program,
    binding,
    combined,
    deepen,
    dimension,
    residual,
    room,
)
from randset.kernels.forms.lanes import LANES, copies, fused, highest, larger, load, store
from randset.kernels.intrinsics import bits, fma, from_bits, select
from randset.kernels.runs import Sets
from randset.kernels.slack import INHERITED, magnitude_of, point_error, survey, width_of
from randset.kernels.status import DONE, EMPTY, UNCLEAR
from randset.kernels.vectors import (
    SEPARATIONS,
    assign,
    clear,
    correct,
    dot,
    extend_basis,
    normalise,
    reject,
    rescale,
)
from randset.tolerances import (
    COPLANAR_THIN,
    EPSILON,
    MAX_ASPECT,
    MAX_COORDINATE,
    NEGLIGIBLE,
    ROUNDING,
    THICKNESS,
    VERTEX_ERROR,
)
from randset.types import Bools, Floats, Ints

VERDICT = np.dtype(
    [("status", np.int64), ("dim", np.int64), ("poles", np.int64), ("largest", np.float64)]
)

_CLEARLY_TILTED = 1e-4  # from the equalities, for a row that is not implied by them
_DENOMINATOR = 63e6  # of round numbers: six decimal places, thirds and sevenths
_WHOLE = 1.5 * 2.0**52  # Adding this rounds to a whole number.
_MOST_CHECKS = 100_000_000  # Past so many pairs, a vertex is checked against its own rows alone.


class Systems(NamedTuple):
    """Runs of rows (a normal, an offset and a slack), each with a frame to solve it in."""

    rows: Floats
    offsets: Ints
    centres: Floats
    units: Floats
    rounding: Floats  # that the result inherits


class Interiors(NamedTuple):
    """What the linear programs find."""

    verdicts: Any
    equalities: Ints  # for each system, the rows that fix its affine hull
    tight: Bools  # for each row, whether it was taken to hold with equality
    errors: Floats  # of each system's poles


@loop
def keep_binding_rows(
    rows: Floats, offsets: Ints, rounding: Floats, out: Floats, ends: Ints, possible: Ints
) -> int:
    """List the systems that no single row makes empty, and return their number.

    Their rows that exclude anything are scaled by powers of two, which is exact, and given slacks.
    """
    p, count = rounding.shape[1], 0
    for k in range(len(rounding)):
        used, empty = ends[count], False
        for i in range(offsets[k], offsets[k + 1]):
            largest, slack = 0.0, 0.0
            for c in range(p):
                largest = max(largest, abs(rows[i, c]))
            # In two steps, since the whole factor for a subnormal row would overflow.
            boost = 2.0**100 if largest < 2.0**-900 else 1.0
            factor = from_bits((2045 - (bits(largest * boost) >> 52)) << 52)
            for c in range(p):
                out[used, c] = rows[i, c] * boost * factor
                slack += abs(out[used, c]) * rounding[k, c]
            limit = rows[i, p] * boost * factor if largest else rows[i, p]
            out[used, p], out[used, p + 1] = limit, 2.0 * slack
            empty |= limit == -math.inf or (largest == 0.0 and limit < 0.0)
            used += largest > 0.0 and abs(limit) < math.inf
        if not empty:
            possible[count], ends[count + 1] = k, used
            count += 1
    return count


@loop
def guess_units(systems: Systems, exponents: Ints) -> None:
    """Along each axis, the median distance from the centre to the planes that do not touch it."""
    p = systems.units.shape[1]
    for k in range(len(systems.units)):
        rows, x = systems.rows[systems.offsets[k] : systems.offsets[k + 1]], systems.centres[k]
        for c in range(p):
            count = 0
            for row in rows:
                gap, size = abs(row[p] - dot(row, x, p)), abs(row[p])
                for axis in range(p):
                    size += abs(row[axis] * x[axis])
                exponents[count] = bits(gap / abs(row[c])) >> 52
                count += (row[c] != 0.0) & (gap > 8.0 * ROUNDING * size)
            median = 0
            for bit in range(10, -1, -1):
                below = 0
                for i in range(count):
                    below += exponents[i] < median + (1 << bit)
                median += (2 * below <= count) << bit
            unit = from_bits(median << 52) if count else abs(x[c]) or 1.0
            systems.units[k, c] = min(max(unit, NEGLIGIBLE), MAX_COORDINATE)


@inlined
def _normalise_rows(work: Program, count: int, p: int) -> None:
    for i in range(count):
        inverse = 1.0 / normalise(work.rows[i], p)
        work.rows[i, p] *= inverse
        work.rows[i, p + 1] *= inverse


@inlined
def _load(work: Program, rows: Floats, x: Floats, units: Floats, rounding: Floats) -> None:
    p, margins = dimension(work), work.vectors[1]
    for c in range(p):
        margins[c] = THICKNESS * units[c] + point_error(abs(x[c]), rounding[c])
    for i in range(len(rows)):
        row, slack = work.rows[i], rows[i, p + 1]
        for c in range(p):
            row[c] = rows[i, c] * units[c]
            slack += abs(rows[i, c]) * margins[c]
        row[p], row[p + 1], work.sources[i] = room(rows[i], x, p), slack, i
    _normalise_rows(work, len(rows), p)
    clear(work.shift, p)


@inlined
def _proves_empty(work: Program, used: int, gap: float, bounded: bool, p: int) -> bool:
    """Farkas's lemma. Unless the frame bounds the set, each axis must cancel by itself."""
    if bounded:
        return bool(
            residual(work, used, p) * (1.0 + math.sqrt(dot(work.shift, work.shift, p))) < gap
        )
    for c in range(p):
        total, size = combined(work, used, c)
        if abs(total) > 8.0 * ROUNDING * size:
            return False
    return True


@inlined
def _impose(work: Program, count: int, known: int, row: int, p: int) -> int:
    """Make a row an equality. Returns how many rows it does not imply, or -1 if that is unclear."""
    assign(work.basis[known], work.rows[row], p)
    extend_basis(work.basis, known, p)
    kept, slack = 0, work.rows[row, p + 1]
    for i in range(count):
        for _ in range(2):
            reject(work.rows[i], work.basis, known + 1, p)
        tilt = math.sqrt(dot(work.rows[i], work.rows[i], p))
        parallel = 2.0 * (slack + work.rows[i, p + 1])
        if tilt > min(parallel, 0.01):
            if tilt < max(_CLEARLY_TILTED, 100.0 * parallel):
                return -1
            assign(work.rows[kept], work.rows[i], p + 2)
            work.sources[kept] = work.sources[i]
            kept += 1
    return kept


@inlined
def _find_interior(
    work: Program, count: int, bounded: bool, verdict: Any, equalities: Ints, tight: Bools
) -> int:
    """Take one equality at a time until the rest leave room. Returns how many rows remain."""
    p = dimension(work)
    verdict.dim, verdict.status = p, UNCLEAR
    while verdict.dim:
        known = p - verdict.dim
        status, depth, noise, used = deepen(work, count, known)
        if status != DONE:
            return 0
        doubt = combined(work, used, p + 1)[0] + 4.0 * noise
        if depth < -doubt:
            if not known and _proves_empty(work, used, -depth - doubt, bounded, p):
                verdict.status = EMPTY
            return 0
        if depth > doubt:
            if known:  # Room so far was a distance in the whole space.
                _normalise_rows(work, count, p)
                status, depth, _, _ = deepen(work, count, known)
            verdict.status = status if depth > 0.0 else UNCLEAR
            return count if verdict.status == DONE else 0
        heaviest, most = 0, 0.0
        for i in range(used):
            row, weight = binding(work, i)
            tight[work.sources[row]] |= weight > 1e-6
            heaviest, most = (row, weight) if weight > most else (heaviest, most)
        equalities[known] = work.sources[heaviest]
        count = _impose(work, count, known, heaviest, p)
        if count < 0:
            return 0
        verdict.dim -= 1
    verdict.status = DONE
    return 0


@loop
def find_poles(
    work: Program,
    systems: Systems,
    found: Interiors,
    start: int,
    stop: int,
    bounded: bool,
    poles: Floats,
    sources: Ints,
) -> int:
    """Move each centre inside, write the rows' poles one system after another, and count them.

    With `bounded`, each set is known to lie within a unit of its centre along every axis.
    """
    p, used = dimension(work), 0
    for k in range(start, stop):
        first, last, verdict = systems.offsets[k], systems.offsets[k + 1], found.verdicts[k]
        x, units, rounding = systems.centres[k], systems.units[k], systems.rounding[k]
        _load(work, systems.rows[first:last], x, units, rounding)
        own = found.equalities[k]
        count = _find_interior(work, last - first, bounded, verdict, own, found.tight[first:])
        error, largest, least = 0.0, 0.0, math.inf
        for c in range(p):
            moved = x[c] + work.shift[c] * units[c]
            x[c] = moved if abs(moved) <= MAX_COORDINATE else x[c]
            error = max(error, max(EPSILON * abs(x[c]), rounding[c]) / units[c])
        for i in range(count):
            length = 1.0 / work.rows[i, p]
            largest, least = max(largest, length), min(least, length)
            assign(poles[used], work.rows[i], p)
            rescale(poles[used], length, p)
            sources[used] = first + work.sources[i]
            used += 1
        verdict.poles, verdict.largest = count, largest
        # What rounding in the offsets does to the poles. As in hulls, thinness has a cap.
        share = min(error * largest, max(4.0 * error * least, COPLANAR_THIN / 8.0))
        for c in range(p):
            found.errors[k, c] = max(share, 4.0 * EPSILON) * largest if count else 0.0
        for i in range(p - verdict.dim):
            own[i] += first
    return used


@loop
def count_corners(verdicts: Any, dims: Ints, plane_offsets: Ints, offsets: Ints, p: int) -> None:
    """The offsets of the vertices: one for each facet of the polar, or one for a point."""
    offsets[0] = 0
    for k in range(len(dims)):
        facets = (plane_offsets[k + 1] - plane_offsets[k] - 2 * (p - dims[k])) * (dims[k] > 0)
        offsets[k + 1] = offsets[k] + (facets if verdicts[k].dim > 0 else 1)


@inlined
def _needs_polish(rows: Floats, tight: Ints, x: Floats, p: int) -> bool:
    """Whether a vertex misses a row by more than rounding, or is nearly a round number.

    A row that has a single axis sets that coordinate, which takes no more than a division.
    """
    for source in tight:
        row, used, axis = rows[source], 0, 0
        gap, size = row[p], abs(row[p])
        for c in range(p):
            gap, size = gap - row[c] * x[c], size + abs(row[c] * x[c])
            used, axis = used + (row[c] != 0.0), select(row[c] != 0.0, c, axis)
        if not abs(gap) <= 16.0 * EPSILON * size:
            return True
        if used == 1:
            x[axis] = row[p] / row[axis] + 0.0
    is_round = False
    for c in range(p):
        scaled = x[c] * _DENOMINATOR
        is_round |= abs(scaled - ((scaled + _WHOLE) - _WHOLE)) <= 1e-4 + 1e-13 * abs(scaled)
    return is_round


@step
def _polish(work: Program, rows: Floats, tight: Ints, units: Floats, x: Floats) -> None:
    """One Newton step onto well-separated tight rows, so that a round answer comes out exact."""
    p, basis, change, rank = len(x), work.basis, work.vectors[1], 0
    clear(change, p)
    for separation in SEPARATIONS:
        for source in tight:
            if rank < p:
                for c in range(p):
                    basis[rank, c] = rows[source, c] * units[c]
                rank = correct(basis, rank, change, room(rows[source], x, p), separation)
    residue = 1e-9 * math.sqrt(dot(change, change, p))
    for c in range(p):
        moved = x[c] + change[c] * units[c]
        x[c] = moved if abs(moved) > residue * units[c] else 0.0


@inlined
def _lay_out_checks(work: Program, rows: Floats, tight: Bools, x: Floats) -> bool:
    """Scale the rows so that a step from `x` that meets one has a product of at most 1 with it.

    A step that is on the plane has at least the product that follows the row's normal.
    """
    p, margins, columns = dimension(work), work.vectors[1], work.columns
    for c in range(p):
        error = point_error(magnitude_of(work.box, c), work.box[INHERITED, c])
        margins[c] = max(THICKNESS * width_of(work.box, c), error) + NEGLIGIBLE
    for i in range(len(rows)):
        gap, slack = room(rows[i], x, p), rows[i, p + 1]
        for c in range(p):
            slack += abs(rows[i, c]) * margins[c]
        if not gap + slack > 0.0 or (tight[i] and gap > slack):
            return False
        inverse = 1.0 / (gap + slack)
        for c in range(p):
            columns[c, i] = rows[i, c] * inverse
        columns[p, i] = (gap - slack) * inverse - VERTEX_ERROR
    for c in range(p):
        store(columns[c], len(rows), copies(0.0))
    return True


@inlined
def _product(work: Program, row: int, step: Floats, p: int) -> float:
    total = 0.0
    for c in range(p):
        total = fma(work.columns[c, row], step[c], total)
    return total


@inlined
def _largest_product(work: Program, count: int, step: Floats, p: int) -> Any:
    """Keeps all the products, in the last row of the columns."""
    largest = copies(0.0)
    for i in range(0, count, LANES):
        products = copies(0.0)
        for c in range(p):
            products = fused(load(work.columns[c], i), step[c], products)
        store(work.columns[p + 1], i, products)
        largest = larger(largest, products)
    return highest(largest)


@step
def _check(
    work: Program, rows: Floats, tight: Bools, x: Floats, vertices: Floats, sizes: Any, members: Any
) -> bool:
    """Whether each vertex is inside every row, and on its own and on those that are tight.

    One that is barely outside, since nearly equal vertices were merged, is drawn toward `x`.
    """
    p, step, member, flat = dimension(work), work.vectors[2], 0, 0
    if not _lay_out_checks(work, rows, tight, x):
        return False
    for i in range(len(rows)):
        work.active_rows[flat] = i
        flat += tight[i]
    check_all = len(rows) * len(vertices) <= _MOST_CHECKS
    for v in range(len(vertices)):
        vertex, size, furthest = vertices[v], sizes[v] if len(members) else 0, 0.0
        for c in range(p):
            step[c] = vertex[c] - x[c]
        if check_all:
            furthest = _largest_product(work, len(rows), step, p)
        for i in range(size + flat):
            row = work.sources[members[member + i]] if i < size else work.active_rows[i - size]
            product = work.columns[p + 1, row] if check_all else _product(work, row, step, p)
            if not product >= work.columns[p, row]:
                return False
            furthest = max(furthest, product)
        member += size
        if not furthest <= 1.0 + VERTEX_ERROR:
            return False
        for c in range(p if furthest > 1.0 else 0):
            vertex[c] = x[c] + step[c] / (2.0 * furthest - 1.0)
    return True


@inlined
def _note_noise(work: Program, x: Floats, units: Floats, size: float, rounding: Floats) -> None:
    """A flat set's coordinates that should be zero come out as noise, which it then inherits."""
    for c in range(len(x)):
        size = max(size, abs(x[c]) / units[c])
    for c in range(len(x)):
        magnitude = magnitude_of(work.box, c)
        if magnitude <= 2.0 * ROUNDING * size * units[c]:
            rounding[c] = work.box[INHERITED, c] = max(rounding[c], magnitude)


@loop
def read_vertices(
    work: Program,
    systems: Systems,
    found: Interiors,
    start: int,
    stop: int,
    poles: Floats,
    pole_offsets: Ints,
    sources: Ints,
    polar: Sets,
    planes: Floats,
    out: Floats,
    offsets: Ints,
    facet_rows: Ints,
) -> None:
    """Turn the facets of the poles' hulls, given as `Sets` and their planes, into vertices.

    `facet_rows` gets the row that each vertex of those hulls is the pole of.
    """
    p, rows, tight = dimension(work), systems.rows, work.active_rows
    for k in range(start, stop):
        verdict, vertices = found.verdicts[k], out[offsets[k] : offsets[k + 1]]
        if verdict.status != DONE:
            continue
        verdict.status = UNCLEAR
        if verdict.dim and polar.dims[k] != verdict.dim:
            continue
        x, units, known = systems.centres[k], systems.units[k], p - verdict.dim
        first, last, at = systems.offsets[k], systems.offsets[k + 1], pole_offsets[k]
        own_rows = facet_rows[polar.offsets[k] : polar.offsets[k + 1]]
        for i in range(len(own_rows)):  # Hulls keep the input's order.
            c, pole = 0, polar.vertices[polar.offsets[k] + i]
            while c < p:
                at, c = (at, c + 1) if poles[at, c] == pole[c] else (at + 1, 0)
            own_rows[i], work.sources[i] = sources[at], sources[at] - first
        assign(tight, found.equalities[k], known)
        if known:
            _polish(work, rows, tight[:known], units, x)
        assign(vertices[0], x, p)
        sizes, facets = polar.sizes[polar.plane_offsets[k] :], planes[polar.plane_offsets[k] :]
        members = polar.members[polar.member_offsets[k] : polar.member_offsets[k + 1]]
        member, nearest = 0, math.inf
        for v in range(len(vertices) if verdict.dim else 0):
            nearest = min(nearest, facets[v, p])
            for i in range(sizes[v]):
                tight[known + i] = own_rows[members[member + i]]
            member += sizes[v]
            for c in range(p):
                vertices[v, c] = x[c] + units[c] * (facets[v, c] / facets[v, p])
            if _needs_polish(rows, tight[: known + sizes[v]], vertices[v], p):
                _polish(work, rows, tight[: known + sizes[v]], units, vertices[v])
        # Poles that barely surround the origin belong to a set that is very long, or unbounded.
        if verdict.largest <= MAX_ASPECT * nearest:
            magnitude = survey(work.box, vertices, systems.rounding, k, p)
            if known:
                _note_noise(work, x, units, 1.0 / nearest, systems.rounding[k])
            own, fixed = rows[first:last], found.tight[first:]
            if magnitude <= MAX_COORDINATE and _check(
                work, own, fixed, x, vertices, sizes, members
            ):
                verdict.status = DONE
