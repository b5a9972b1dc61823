"""cdd's files, which hold one polyhedron: its inequalities in ``.ine``, its points in ``.ext``."""

from pathlib import Path
from typing import cast

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

import randset as rs
from randset.atomic import atomic_write
from randset.convex import ConvexSet, ConvexSetArray
from randset.files.cdd_syntax import CddMatrix, parse, unparse
from randset.files.text import as_utf8
from randset.forms.explicit import Explicit
from randset.forms.mixed import pieces
from randset.geometry.arguments import as_tolerance
from randset.polytope import Polytope
from randset.tolerances import ROUNDING
from randset.types import FilePath, Floats

SUFFIXES = (".ine", ".ext")

_PARALLEL = 1e-9  # of the set's size: a ray that climbs a row by less runs along it


def read_cdd(path: FilePath, tolerance: ArrayLike | None) -> ConvexSet:
    # Only a comment can hold anything but ASCII, so no encoding need be known.
    data = as_utf8(pa.py_buffer(Path(path).read_bytes()), "utf-8")
    matrix = parse(str(data, "utf-8", "replace"), Path(path).suffix.lower() == ".ext")
    rounding = as_tolerance(tolerance, matrix.rows.shape[1] - 1)
    return (_from_generators if matrix.are_generators else _from_inequalities)(matrix, rounding)


def _from_inequalities(matrix: CddMatrix, tolerance: Floats | None) -> ConvexSet:
    rows = np.vstack([matrix.rows, -matrix.rows[matrix.linear]])
    normals, limits = -rows[:, 1:], rows[:, 0]
    try:
        return cast(ConvexSet, rs.from_halfspaces(normals, limits, tolerance=tolerance))
    except rs.UnboundedError:
        return rs.halfspaces(normals, limits, tolerance=tolerance)


def _from_generators(matrix: CddMatrix, tolerance: Floats | None) -> ConvexSet:
    is_point, coordinates = matrix.rows[:, 0] > 0, matrix.rows[:, 1:]
    if (matrix.linear & is_point).any():
        raise ValueError("linearity names a point; it may name only rows that start with 0")
    if not len(coordinates):
        return rs.empty(coordinates.shape[1])
    # With no point, cdd's rays start at the origin.
    points = coordinates[is_point] if is_point.any() else np.zeros_like(coordinates[:1])
    rays = np.vstack([coordinates[~is_point], -coordinates[matrix.linear]])
    if rays.any():
        return _with_rays(points, rays[rays.any(axis=1)], tolerance)
    return cast(ConvexSet, rs.hull(points, tolerance=tolerance))


def _with_rays(points: Floats, rays: Floats, tolerance: Floats | None) -> ConvexSet:
    """Go some way along each ray from each point. The facets that no ray crosses are the set's."""
    widths = np.ptp(points, axis=0)
    sizes = np.where(widths > 0, widths, np.maximum(np.abs(points[0]), np.abs(rays).max(axis=0)))
    steps = rays / (np.abs(rays) / np.where(sizes > 0, sizes, 1.0)).max(axis=1, keepdims=True)
    cloud = np.vstack([points, *(points + step for step in steps)])
    normals, limits = rs.hull(cloud, tolerance=tolerance).halfspaces
    slack = _PARALLEL * np.ptp(cloud, axis=0) + (0.0 if tolerance is None else 4 * tolerance)
    kept = (normals @ steps.T).max(axis=1) <= np.abs(normals) @ slack
    return rs.halfspaces(normals[kept], limits[kept], tolerance=tolerance)


def write_cdd(path: FilePath, sets: ConvexSetArray) -> None:
    if len(sets) != 1:
        raise ValueError(
            f"cannot write {path}: cdd's files hold one set, not {len(sets):,}; "
            "save each by itself, or all as .npz"
        )
    if Path(path).suffix.lower() == ".ine":
        text = unparse(_inequalities(sets[0]), ROUNDING)
    elif isinstance(one := sets[0], Polytope):
        rows = np.column_stack([np.ones(len(one.vertices)), one.vertices])
        text = unparse(CddMatrix(True, rows, np.zeros(len(rows), np.bool_)), 0.0)
    else:
        raise ValueError(
            f"cannot write {path}: only a polytope has vertices to list; "
            "save halfspaces as .ine, and a curved set as .npz"
        )
    with atomic_write(path) as scratch:
        scratch.write_text(text, encoding="ascii", newline="\n")


def _inequalities(one: ConvexSet) -> CddMatrix:
    """The rows that the set was given by, or else its facets. Opposite rows become an equality."""
    form = pieces(one._settled)[0][1]
    if not isinstance(form, Explicit) and form.rows is not None:
        normals, limits = form.rows.normals[0], form.rows.limits[0]
    elif isinstance(one, Polytope):
        normals, limits = _facets(one)
    else:
        raise ValueError("only a polytope or halfspaces can be saved as .ine; use .npz")
    largest = np.abs(normals).max(axis=1)
    rows = np.column_stack([limits, -normals])[largest > 0] / largest[largest > 0, None]
    linear = dict[tuple[float, ...], bool]()
    for row in rows:
        if tuple(-row) in linear:
            linear[tuple(-row)] = True
        else:
            linear.setdefault(tuple(row), False)
    kept = np.array(list(linear)).reshape(-1, rows.shape[1])
    return CddMatrix(False, kept, np.array(list(linear.values()), np.bool_))


def _facets(polytope: Polytope) -> tuple[Floats, Floats]:
    """Its halfspaces, without the terms that are only rounding and would hide short fractions."""
    normals, limits = polytope.halfspaces
    terms = np.abs(normals) * np.abs(polytope.bounds).max(axis=0)
    noise = ROUNDING * terms.sum(axis=1)
    return normals * ~((terms > 0) & (terms < noise[:, None])), limits * ~(np.abs(limits) < noise)
