"""The ``.npz`` archive: a format version, the sets' form, and the arrays of that form."""

from collections.abc import Mapping
from dataclasses import fields
from itertools import count, takewhile
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

import randset as rs
from randset.atomic import atomic_write
from randset.convex import ConvexSetArray, wrap
from randset.forms.base import Form, count_of, spread
from randset.forms.boxes import Box
from randset.forms.ellipsoids import Ball, Ellipsoid
from randset.forms.explicit import Empty, Explicit
from randset.forms.halfspaces import BoundedHalfspaces, Halfspaces, explore, locate
from randset.forms.images import Image
from randset.forms.limits import MAX_EAGER_DIMENSION
from randset.forms.mixed import Mixed, Stored, assemble, pieces
from randset.forms.points import Points
from randset.forms.products import Product
from randset.forms.sums import Sum, Total
from randset.forms.unions import ConvexUnion
from randset.forms.zonotopes import Zonotope
from randset.geometry.arguments import check_coordinates, check_dimension
from randset.geometry.hulls import derived_hulls
from randset.polytope import PolytopeArray
from randset.types import FilePath, Floats, Ints

VERSION = 2

Arrays = Mapping[str, NDArray[Any]]

# Each form's fields. An array has a letter for each axis after K, and a form one for its dimension.
_SYSTEM = {"normals": "mp", "limits": "m", "tolerances": "p"}
_FORMS: dict[str, tuple[type[Form], dict[str, str]]] = {
    "empty": (Empty, {"shape": "0p"}),
    "points": (Points, {"points": "np", "tolerances": "p"}),
    "box": (Box, {"lower": "p", "upper": "p"}),
    "zonotope": (Zonotope, {"centres": "p", "generators": "gp"}),
    "ball": (Ball, {"centres": "p", "radii": ""}),
    "ellipsoid": (Ellipsoid, {"centres": "p", "radii": "", "matrices": "pn"}),
    "halfspaces": (Halfspaces, _SYSTEM),
    "bounded halfspaces": (BoundedHalfspaces, _SYSTEM),
    "image": (Image, {"base": "q", "matrices": "pq", "shifts": "p"}),
    "sum": (Sum, {"summands": "p"}),
    "total": (Total, {"sets": "p"}),
    "product": (Product, {"left": "p", "right": "q"}),
    "union": (ConvexUnion, {"left": "p", "right": "p"}),
}
_DAMAGED = "the file is damaged, or was not written by randset.save"


def write_archive(path: FilePath, sets: ConvexSetArray) -> None:
    arrays = _arrays(sets._settled, "")
    with atomic_write(path) as scratch, scratch.open("wb") as file:
        np.savez(file, randset_version=VERSION, **arrays)


def _arrays(piece: Any, prefix: str) -> dict[str, Any]:
    if isinstance(piece, np.ndarray):
        return {prefix.removesuffix("."): piece}
    own: dict[str, Any]
    if isinstance(piece, tuple):
        own = {str(index): form for index, form in enumerate(piece)}
    elif isinstance(piece, Explicit):
        batch = piece.batch
        own = {"form": np.array("vertices"), "vertices": batch.vertices, "offsets": batch.offsets}
        if batch.rounding is not None:
            own["rounding"] = batch.rounding
    elif isinstance(piece, Mixed):
        own = {"form": np.array("mixed"), "parts": piece.parts, "kinds": piece.kinds}
    else:
        name, layout = next((k, x[1]) for k, x in _FORMS.items() if x[0] is type(piece))
        own = {"form": np.array(name)} | {field: getattr(piece, field) for field in layout}
        if isinstance(piece, Halfspaces):
            own["limits"] = spread(piece.limits, len(piece))
    return {
        k: x for name, each in own.items() for k, x in _arrays(each, f"{prefix}{name}.").items()
    }


def read_archive(path: FilePath) -> PolytopeArray:
    with Path(path).open("rb") as file:
        try:
            with np.load(file, allow_pickle=False) as archive:
                version = archive["randset_version"].item()
                if version <= VERSION:
                    arrays = dict(archive)
        except Exception as error:  # zipfile and NumPy answer damage with a dozen kinds of error
            raise ValueError(_DAMAGED) from error
    if version > VERSION:
        raise ValueError(
            f"the archive has format version {version}, and this randset reads up to version "
            f"{VERSION}; upgrade randset"
        )
    try:
        if version == 1:
            return rs.from_ragged(*_runs(arrays, ""))
        return cast(PolytopeArray, wrap(_sets(arrays, ""), False))
    except (KeyError, TypeError, RecursionError) as error:
        raise ValueError(_DAMAGED) from error


def _require(holds: object) -> None:
    """Kernels check no bounds, so an edited file must not give a malformed set."""
    if not holds:
        raise ValueError(_DAMAGED)


def _numbered(arrays: Arrays, prefix: str) -> list[str]:
    return list(takewhile(lambda x: f"{x}form" in arrays, (f"{prefix}.{i}." for i in count())))


def _runs(arrays: Arrays, prefix: str) -> tuple[Floats, Ints]:
    vertices = arrays[f"{prefix}vertices"].astype(np.float64, "C", casting="safe")
    return vertices, arrays[f"{prefix}offsets"].astype(np.int64, casting="safe")


def _built(arrays: Arrays, prefix: str) -> Form:
    """Hulls are taken again, with the rounding that each set had inherited."""
    (vertices, offsets), rounding = _runs(arrays, prefix), arrays.get(f"{prefix}rounding")
    _require(vertices.ndim == 2 and 0 < vertices.shape[1] <= MAX_EAGER_DIMENSION)
    _require(offsets.ndim == 1 and len(offsets) and (np.diff(offsets) >= 0).all())
    _require(offsets[0] == 0 and offsets[-1] == len(vertices))
    check_coordinates(vertices, offsets)
    if rounding is not None:
        rounding = rounding.astype(np.float64, "C", casting="safe")
        _require(rounding.shape == (len(offsets) - 1, vertices.shape[1]))
        _require((np.isfinite(rounding) & (rounding >= 0)).all())
    return Explicit(derived_hulls(vertices, offsets, rounding))


def _sets(arrays: Arrays, prefix: str) -> Stored:
    name = str(arrays[f"{prefix}form"])
    if name == "vertices":
        return _built(arrays, prefix)
    if name != "mixed":
        return _form(arrays, prefix, *_FORMS[name])
    parts = [_sets(arrays, each) for each in _numbered(arrays, f"{prefix}parts")]
    kinds = arrays[f"{prefix}kinds"]
    placed = [(np.flatnonzero(kinds == kind), sets) for kind, sets in enumerate(parts)]
    _require(kinds.ndim == 1 and sum(map(len, parts)) == len(kinds))
    _require(len({x.p for x in parts}) == 1 and all(len(at) == len(x) for at, x in placed))
    return assemble(placed, len(kinds), parts[0].p)


def _operand(arrays: Arrays, prefix: str) -> Form:
    found = pieces(_sets(arrays, prefix))
    _require(len(found) == 1 and not isinstance(found[0][1], Empty))
    return found[0][1]


def _form(arrays: Arrays, prefix: str, kind: type[Form], layout: dict[str, str]) -> Form:
    values: dict[str, Any] = {}
    sizes, counts = {"0": 0}, set()
    for field in (field for field in fields(kind) if field.name in layout):
        key, letters = prefix + field.name, layout[field.name]
        if field.type == "Floats":
            values[field.name] = array = arrays[key].astype(np.float64, "C", casting="safe")
            _require(np.isfinite(array).all())
            _require(field.name not in ("radii", "tolerances") or (array >= 0).all())
            shapes = [array.shape]
        else:
            keys = [f"{key}."] if field.type == "Form" else _numbered(arrays, key)
            forms = tuple(_operand(arrays, each) for each in keys)
            values[field.name] = forms[0] if field.type == "Form" else forms
            shapes = [(len(form), form.p) for form in forms]
        _require(shapes and all(len(shape) == len(letters) + 1 for shape in shapes))
        for length, *rest in shapes:
            counts.add(length)
            _require(all(sizes.setdefault(*x) == x[1] for x in zip(letters, rest, strict=True)))
    _require(len(counts - {1}) <= 1 and sizes.get("n") != 0)
    check_dimension(sizes["p"], "the archive")
    if issubclass(kind, Halfspaces):
        limits = spread(values["limits"], count_of(*values.values()))
        system, filled = locate(values["normals"], limits, values["tolerances"])
        _require(filled.all())
        if kind is not Halfspaces:
            system, unbounded = explore(system, filled)
            _require(not unbounded.any())
        return kind(*system.contents())
    form = kind(**values)
    _require(not isinstance(form, Box) or (form.lower <= form.upper).all())
    check_dimension(form.p, "the archive")
    for array in form.coordinates():
        check_coordinates(array, name="the archive")
    return form
