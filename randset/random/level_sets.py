"""Exact upper level sets of the coverage function of finitely many weighted sets."""

from __future__ import annotations

import numpy as np

import randset as rs
from randset.types import Bools, Floats

MAX_DISTINCT_SETS = 256
MAX_INTERSECTIONS = 1000


def line_coverage(sets: rs.PolytopeArray, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the intervals' n sorted ends, the coverage at them, and that in the n - 1 gaps."""
    present = ~sets.is_empty
    lower, upper = (bound[present, 0] for bound in sets.bounds)
    slack = sets.tolerance[present]
    ends = np.unique(np.concatenate([lower, upper]))

    def mass_up_to(values: Floats, limits: Floats) -> Floats:
        order = np.argsort(values)
        cumulative = np.append(0.0, np.cumsum(weights[present][order]))
        return cumulative[np.searchsorted(values[order], limits, side="right")]

    begun = mass_up_to(lower - slack, ends)
    over = mass_up_to(np.nextafter(upper + slack, np.inf), ends)
    # A set covers a gap if it covers both of its ends.
    return (
        ends,
        (begun - over) / weights.sum(),
        np.maximum(begun[:-1] - over[1:], 0) / weights.sum(),
    )


def covered_intervals(sets: rs.PolytopeArray, weights: Floats, level: float) -> rs.PolytopeArray:
    """Return the maximal intervals of the line on which the coverage is at least `level`."""
    ends, at_ends, in_gaps = line_coverage(sets, weights)
    joined = in_gaps >= level
    kept = at_ends >= level
    first, last = kept & ~np.append(False, joined), kept & ~np.append(joined, False)
    corners = np.column_stack([ends[first], ends[last]]).reshape(-1, 1)
    return rs.from_ragged(corners, np.arange(0, len(corners) + 1, 2))


def covered_intersections(
    sets: rs.PolytopeArray, weights: Floats, level: float
) -> rs.PolytopeArray:
    """Return the maximal intersections of sets whose probabilities add up to `level` or more."""
    atoms, masses = _distinct(sets, weights / weights.sum())
    still_to_come = np.append(np.cumsum(masses[::-1])[::-1][1:], 0.0)
    pieces, gathered = atoms[:0], np.zeros(0)
    for index, (mass, rest) in enumerate(zip(masses, still_to_come, strict=True)):
        growing = gathered < level
        pieces = rs.concatenate([pieces, pieces[growing] & atoms[index], atoms[index : index + 1]])
        gathered = np.minimum(np.concatenate([gathered, gathered[growing] + mass, [mass]]), level)
        hopeful = ~pieces.is_empty & (gathered + rest >= level)
        pieces, gathered = pieces[hopeful], gathered[hopeful]
        needed = ~_dominated(pieces, gathered)
        pieces, gathered = pieces[needed], gathered[needed]
        if len(pieces) > MAX_INTERSECTIONS:
            raise _too_many(f"{MAX_INTERSECTIONS:,} intersections")
    return pieces


def _dominated(pieces: rs.PolytopeArray, gathered: Floats) -> Bools:
    """Mark the pieces inside another that has as much probability; of equals, all but the first."""
    covered = rs.inside_pairs(pieces, pieces) & (gathered[:, None] <= gathered)
    return np.asarray((covered & (~covered.T | np.tri(len(pieces), k=-1, dtype=bool))).any(axis=1))


def _distinct(sets: rs.PolytopeArray, probabilities: Floats) -> tuple[rs.PolytopeArray, Floats]:
    """Merge repeated realizations, and put the likeliest first."""
    vertices, offsets = sets.to_ragged()
    first_seen: dict[bytes, int] = {}
    masses = np.zeros(len(sets))
    for index, probability in enumerate(probabilities):
        key = vertices[offsets[index] : offsets[index + 1]].tobytes()
        masses[first_seen.setdefault(key, index)] += probability
        if len(first_seen) > MAX_DISTINCT_SETS:
            raise _too_many(f"{MAX_DISTINCT_SETS} distinct realizations")
    order = np.argsort(-masses, kind="stable")[: len(first_seen)]
    return sets[order], masses[order]


def _too_many(what: str) -> rs.LimitError:
    return rs.LimitError(f"exact pieces are limited to {what}; use .contains(points) instead")
