"""Saving and loading sets, in the format that the file's suffix names."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

import randset as rs
from randset.convex import ConvexSet
from randset.files import cdd
from randset.files.archive import write_archive
from randset.files.tables import read_table
from randset.files.writers import WRITERS
from randset.polytope import PolytopeArray
from randset.types import FilePath, Floats, Ints

Sets = ConvexSet | Sequence[ConvexSet]


def save(path: FilePath, sets: Sets) -> None:
    """Save one set or many as ``.npz``, ``.csv``, ``.parquet`` or ``.dta``.

    A table keeps the vertices exactly, and empty sets too. An archive keeps each set's form, so it
    also holds balls, halfspaces and polytopes with too many vertices to list. The write is atomic.
    To store ids or parameters as well, see `write_table`. cdd's ``.ine`` (halfspaces) and ``.ext``
    (vertices) hold a single set.

    Examples
    --------
    >>> import randset as rs
    >>> rs.save("discs.npz", rs.ball([0, 0], [1, 2]))
    >>> rs.load("discs.npz")
    <ConvexSetArray of 2 in 2-D: ball>
    """
    if (suffix := _suffix(path, [".npz", *WRITERS, *cdd.SUFFIXES])) == ".npz":
        write_archive(path, rs.as_array(sets))
    elif suffix in cdd.SUFFIXES:
        cdd.write_cdd(path, rs.as_array(sets))
    else:
        write_table(path, sets)


def load(
    path: FilePath,
    tolerance: ArrayLike | None = None,
    *,
    encoding: str | None = None,
    decimal: str | None = None,
) -> PolytopeArray:
    """Load the sets in an archive, a table or one of cdd's files, as an array.

    The one exception is an unbounded ``.ine`` or ``.ext`` file, which gives a single set, as
    `halfspaces` does. `tolerance` says how far the file's numbers were rounded, as in `hull`.
    Loading never runs code.

    Examples
    --------
    >>> import randset as rs
    >>> rs.save("square.csv", rs.box([0, 0], [2, 2]))
    >>> rs.load("square.csv").volume
    array([4.])
    """
    sets = read_table(path, tolerance=tolerance, encoding=encoding, decimal=decimal).sets
    is_cdd = isinstance(path, str | PathLike) and Path(path).suffix.lower() in cdd.SUFFIXES
    return sets[0] if is_cdd and not isinstance(sets, PolytopeArray) else sets


def write_table(
    path: FilePath,
    sets: Sets | Floats,
    ids: Sequence[object] | None = None,
    thetas: ArrayLike | None = None,
    member_labels: Sequence[object] | None = None,
) -> None:
    """Write a table of sets, which `read_table` reads back exactly. The write is atomic.

    Parameters
    ----------
    path : path
        Ends in ``.csv``, ``.parquet`` or ``.dta``.
    sets : Polytope, PolytopeArray, or (K, J, p) array
        The sets or, with `member_labels`, each set's J labelled points.
    ids : sequence of length K, optional
        Distinct labels for the sets. They count from 0 by default.
    thetas : (K, p) array, optional
        Each set's parameter.
    member_labels : sequence of length J, optional
        Distinct labels for the points.

    Examples
    --------
    >>> import randset as rs
    >>> rs.write_table("sets.csv", rs.box_family([0, 0], [1, 2]), ids=["small", "large"])
    >>> rs.read_table("sets.csv").ids
    ['small', 'large']
    """
    write = WRITERS[_suffix(path, list(WRITERS))]
    if member_labels is None:
        points, offsets = _vertices(rs.as_array(cast(Sets, sets)))
        counts = np.diff(offsets)
    else:
        members = np.asarray(sets)
        if members.ndim != 3 or not np.isfinite(members).all():
            raise ValueError("with member_labels, sets must be a finite array of shape (K, J, p)")
        points = members.reshape(-1, members.shape[2]).astype(float)
        counts = np.full(len(members), members.shape[1])
    size, ambient_dim = len(counts), points.shape[1]
    if not size:
        raise ValueError("a table needs at least one set; only .npz can hold an array of none")

    owner = np.repeat(np.arange(size), np.maximum(counts, 1))
    empty = counts[owner] == 0
    coordinates = np.full((len(owner), ambient_dim), np.nan)
    coordinates[~empty] = points
    columns = {"set": owner if ids is None else _labels("ids", ids, size)[owner]}
    if member_labels is not None:
        columns["member"] = np.tile(_labels("member_labels", member_labels, counts[0]), size)
    columns |= _numbered("x", coordinates)
    if thetas is not None:
        thetas = np.asarray(thetas, dtype=float)
        if thetas.shape != (size, ambient_dim) or not np.isfinite(thetas).all():
            raise ValueError(f"thetas must be a finite array of shape ({size}, {ambient_dim})")
        columns |= _numbered("theta", thetas[owner])
    if empty.any():
        columns["empty"] = empty.astype(np.int8)
    write(path, columns)


def _vertices(sets: ConvexSet) -> tuple[Floats, Ints]:
    advice = "a table lists vertices, and these sets have {}: save them as .npz"
    if not isinstance(sets, PolytopeArray):
        raise ValueError(advice.format("none, being curved or unbounded"))
    try:
        return sets.to_ragged()
    except rs.LimitError as error:
        raise rs.LimitError(advice.format("too many")) from error


def _suffix(path: FilePath, allowed: list[str]) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in allowed:
        raise ValueError(f"cannot write {path}: the name must end in one of {', '.join(allowed)}")
    return suffix


def _labels(name: str, labels: Sequence[object], count: int) -> NDArray[Any]:
    texts = [str(label).strip() for label in labels]
    if len(texts) != count or len(set(texts) - {""}) != count:
        raise ValueError(f"{name} must be {count} distinct labels, none of them blank")
    return np.array(texts, dtype=object)


def _numbered(stem: str, block: Floats) -> dict[str, NDArray[Any]]:
    return {f"{stem}{axis}": column for axis, column in enumerate(block.T, start=1)}
