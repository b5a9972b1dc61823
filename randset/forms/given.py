"""Forms from the arrays that users give. Polytopes whose faces are cheap are built at once."""

import math
from typing import NamedTuple

import numpy as np

from randset.errors import UnboundedError
from randset.forms.algebra import where_filled
from randset.forms.base import part
from randset.forms.boxes import Box
from randset.forms.explicit import Empty, Explicit, built_if_small
from randset.forms.halfspaces import BoundedHalfspaces, explore, locate
from randset.forms.limits import (
    MAX_EAGER_BOX_DIMENSION,
    MAX_EAGER_CLOUD_DIMENSION,
    MAX_EAGER_DIMENSION,
    MAX_QUICK_FACES,
)
from randset.forms.mixed import Stored, assemble, by_size
from randset.forms.points import Points, padded_runs
from randset.geometry import halfspaces
from randset.geometry.arguments import check_coordinates
from randset.geometry.hulls import hulls
from randset.geometry.ragged import counts_of, gather, longest
from randset.types import Floats, Ints


class System(NamedTuple):
    """Runs of normals and of their limits. Either may have a single run, which all sets share."""

    normals: Floats
    normal_offsets: Ints
    limits: Floats  # a column
    limit_offsets: Ints


def stacked_clouds(points: Floats) -> Stored:
    """The hulls of (K, n, p) points, unbuilt. They keep the array, which must then not change."""
    count, n, p = points.shape
    check_coordinates(points.reshape(count * n, p), n * np.arange(count + 1))
    return Points.of(points) if n and count else built_if_small(Empty.of(count, p))


def _most_points(p: int) -> float:
    """Of a cloud whose hull is built at once."""
    if p <= MAX_EAGER_CLOUD_DIMENSION:
        return math.inf
    return float(MAX_QUICK_FACES ** (1 / (p // 2))) if p <= MAX_EAGER_DIMENSION else -1.0


def clouds(rows: Floats, offsets: Ints, tolerance: Floats | None) -> Stored:
    p = rows.shape[1]
    if len(rows) <= (most := _most_points(p)) or longest(offsets) <= most:
        return Explicit(hulls(rows, offsets, tolerance=tolerance))
    check_coordinates(rows, offsets)
    counts, placed = counts_of(offsets), list[tuple[Ints, Stored]]()
    if len(few := np.flatnonzero(counts <= most)):
        placed.append((few, clouds(*gather(rows, offsets, few), tolerance)))
    tolerances = np.zeros((1, p)) if tolerance is None else tolerance[None]
    many = np.flatnonzero(counts > most)
    for chosen in (many[group] for group in by_size(counts[many])):
        if not counts[chosen[0]]:
            placed.append((chosen, Empty.of(len(chosen), p)))
            continue
        points = padded_runs(rows, offsets, chosen, repeat=True)
        is_point = points.shape[1] == 1 and tolerance is None
        placed.append(
            (chosen, Box.at(points[:, 0]) if is_point else Points(points, tolerances).as_given())
        )
    return assemble(placed, len(counts), p)


def boxes(lower: Floats, upper: Floats) -> Stored:
    form = Box(lower, upper)
    return Explicit(form.build()) if form.p <= MAX_EAGER_BOX_DIMENSION else form


def _each(rows: Floats, offsets: Ints, count: int) -> tuple[Floats, Ints]:
    shared = len(offsets) != count + 1
    return gather(rows, offsets, np.zeros(count, np.int64)) if shared else (rows, offsets)


def polyhedra(system: System, count: int, tolerance: Floats | None, *, bounded: bool) -> Stored:
    """The sets that the systems describe. With `bounded`, it is an error if one is not."""
    normals, normal_offsets, limits, limit_offsets = system
    p = normals.shape[1]
    most = longest(normal_offsets)
    if bounded and p <= MAX_EAGER_DIMENSION and (p <= 3 or most ** (p // 2) <= MAX_QUICK_FACES):
        normals, offsets = _each(normals, normal_offsets, count)
        rows = np.concatenate([normals, _each(limits, limit_offsets, count)[0]], axis=1)
        return Explicit(halfspaces.from_halfspaces(rows, offsets, tolerance))
    own, ends = (np.arange(count) % max(len(x) - 1, 1) for x in (normal_offsets, limit_offsets))
    tolerances, placed = np.zeros((1, p)) if tolerance is None else tolerance[None], []
    for chosen in by_size(counts_of(normal_offsets)[own]):
        runs = part(np.arange(len(normal_offsets) - 1), chosen)
        form, filled = locate(
            padded_runs(normals, normal_offsets, runs, repeat=False),
            padded_runs(limits, limit_offsets, ends[chosen], repeat=False)[..., 0],
            tolerances,
        )
        if bounded:
            form, unbounded = explore(form, filled)
            for index in chosen[unbounded][:1]:
                which = f" of set {index}" if count > 1 else ""
                raise UnboundedError(f"the halfspaces{which} describe an unbounded set")
            form = BoundedHalfspaces(*form.contents())
        placed.append((chosen, where_filled(form, filled)))
    return assemble(placed, count, p)
