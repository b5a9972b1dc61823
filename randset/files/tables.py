"""Reading the table of sets: a row for each point, with columns ``set`` and ``x1`` to ``xp``."""

import re
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, cast

import numpy as np
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray

import randset as rs
from randset.files import cdd
from randset.files.archive import read_archive
from randset.files.cells import Cells
from randset.files.columns import TableSource, naming, read_cells
from randset.files.headers import ColumnRequest
from randset.files.labels import one_spelling
from randset.polytope import PolytopeArray
from randset.types import Bools, FilePath, Floats, Ints

# x2 and theta2, and near misses such as x_2, x[2], x2 (cm) and θ2
_NUMBERED = re.compile(r"(x|theta|θ)[\W_]*(\d+)[\W_]*(?:[(\[].*)?")
_COLUMNS = ColumnRequest(
    required=("set", "x1"),
    optional=re.compile(rf"{_NUMBERED.pattern}|member|empty"),
    text=("set", "member"),
)
_NOT_TABLES = (".npz", *cdd.SUFFIXES)
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class SetTable:
    """What a table of sets holds, with sets and members in order of first appearance.

    Attributes
    ----------
    sets : PolytopeArray
        The hull of each set's points.
    ids : list of str
        The K labels in the ``set`` column, as typed.
    thetas : (K, p) array or None
        Each set's parameter, if there are ``theta`` columns.
    members : (K, J, p) array or None
        Each set's points, in the order of `member_labels`, if there is a ``member`` column.
    member_labels : list of str or None
        The J labels in that column.
    weights : (K,) array or None
        Each set's sampling weight, if `read_table` was given their column.
    clusters : list of str or None
        The label of each set's cluster, likewise.

    Examples
    --------
    >>> import randset as rs
    >>> table = rs.read_table({"set": ["a", "a"], "x1": [0, 3], "x2": [0, 4]})
    >>> table.ids, table.sets.measure, table.thetas
    (['a'], array([5.]), None)
    """

    sets: PolytopeArray
    ids: list[str]
    thetas: Floats | None = None
    members: Floats | None = None
    member_labels: list[str] | None = None
    weights: Floats | None = None
    clusters: list[str] | None = None

    def __repr__(self) -> str:
        thetas = "" if self.thetas is None else ", with thetas"
        members = "" if self.member_labels is None else f", members {self.member_labels}"
        return f"<SetTable: {len(self.ids)} sets in {self.sets.ambient_dim}-D{thetas}{members}>"


def read_table(
    source: TableSource,
    *,
    weights: str | None = None,
    clusters: str | None = None,
    tolerance: ArrayLike | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
) -> SetTable:
    """Read a table of sets from a DataFrame, or from any file that `read_columns` reads.

    The table has a row for each point and the columns ``set`` and ``x1`` to ``xp``. It may add
    ``theta1`` to ``thetap``, ``member``, and ``empty``, which is 1 on the one row of an empty set.
    The rows of a set need not be adjacent. An ``.npz`` archive and cdd's ``.ine`` and ``.ext``
    files are read too, with ids from "0". `tolerance` says how far the numbers were rounded.
    `weights` and `clusters` name further columns, which are the same in all the rows of a set.
    `encoding` and `decimal` are those of `read_columns`.

    Raises
    ------
    ValueError
        Naming the cause, and the set or row where there is one.

    Examples
    --------
    >>> import randset as rs
    >>> rs.read_table({"set": ["a", "b", "a"], "x1": [0, 5, 1], "x2": [0, 5, 1]}).sets.dim
    array([1, 0])
    """
    with naming(source):
        if isinstance(source, str | PathLike) and Path(source).suffix.lower() in _NOT_TABLES:
            if weights or clusters:
                raise ValueError("the file has no columns of weights or clusters; use a table")
            sets = _read_sets(source, tolerance)
            return SetTable(sets, list(map(str, range(len(sets)))))
        required = list(dict.fromkeys(filter(None, [*_COLUMNS.required, weights, clusters])))
        text = [*_COLUMNS.text, *filter(None, [clusters])]
        cells = read_cells(
            source, ColumnRequest(required, _COLUMNS.optional, text, encoding, decimal)
        )
        rows = _Rows(cells, _numeric_columns(cells, weights), either_mark=not decimal)
        return replace(
            rows.table(tolerance),
            weights=rows.weights(weights) if weights else None,
            clusters=rows.clusters(clusters) if clusters else None,
        )


def _read_sets(path: FilePath, tolerance: ArrayLike | None) -> PolytopeArray:
    if Path(path).suffix.lower() in cdd.SUFFIXES:
        return cast(PolytopeArray, rs.as_array(cdd.read_cdd(path, tolerance)))
    if tolerance is not None:
        raise ValueError("an archive keeps its sets' own tolerance, so leave that option out")
    return read_archive(path)


def _numeric_columns(cells: Cells, weights: str | None) -> list[str]:
    """The columns of numbers. A misspelt one would otherwise cost the sets a dimension."""
    names = [
        name for name in cells.columns if _NUMBERED.fullmatch(name) or name in ("empty", weights)
    ]
    for found in filter(None, map(_NUMBERED.fullmatch, list(names))):
        name, meant = found[0], found[1].replace("θ", "theta") + found[2]
        if meant not in names:
            raise ValueError(f"column {name!r} looks like {meant!r}; rename it, or remove it")
        if name != meant:
            names.remove(name)
    return names


class _Rows:
    """The rows of a table, each knowing which set it belongs to."""

    def __init__(self, cells: Cells, numeric: list[str], either_mark: bool) -> None:
        if not len(cells.rows):
            raise ValueError("the table has no rows")
        self.cells = cells
        self.numbers = cells.numbers(numeric, either_mark)
        self.owner, self.ids = self._labels("set")
        self.order = np.argsort(self.owner, kind="stable")
        self.counts = np.bincount(self.owner)

    def table(self, tolerance: ArrayLike | None) -> SetTable:
        self._require_real_labels()
        points = self._numbered("x")
        empty = self._empty_marks(points)
        self._require_finite("x", points, excused=empty)
        thetas = self._thetas(points.shape[1])
        members, labels = self._members(points, empty)
        counts = np.bincount(self.owner[~empty], minlength=len(self.ids))
        offsets = np.r_[0, np.cumsum(counts)]
        sets = rs.from_ragged(points[self.order[~empty[self.order]]], offsets, tolerance=tolerance)
        return SetTable(sets, self.ids, thetas, members, labels)

    def weights(self, name: str) -> Floats:
        values = self.numbers[name]
        self._refuse(~(np.isfinite(values) & (values >= 0)), f"{name} must be a number, 0 or more")
        return self._of_each_set(name, values)

    def clusters(self, name: str) -> list[str]:
        codes, spellings = self._labels(name)
        return list(self._of_each_set(name, np.array(one_spelling(spellings), dtype=object)[codes]))

    def _of_each_set(self, name: str, column: NDArray[Any]) -> NDArray[Any]:
        """The one value that a column has in all the rows of each set."""
        values: NDArray[Any] = column[self.order[np.cumsum(self.counts) - self.counts]]
        self._refuse(column != values[self.owner], f"{name} differs from the set's first row")
        return values

    def _refuse(self, faulty: Bools, cause: str) -> None:
        if faulty.any():
            row = int(faulty.argmax())
            raise ValueError(
                f"set {self.ids[self.owner[row]]!r}, row {self.cells.rows[row]}: {cause}"
            )

    def _require_real_labels(self) -> None:
        """Refuse a spreadsheet's totals and R's missing labels, which would pass for sets."""
        last = self.owner[-1]
        if last and self.counts[last] == 1 and _TOTAL.fullmatch(self.ids[last]):
            self._refuse(self.owner == last, "this looks like totals; delete the row or rename it")
        # Among words, NA may be a name.
        for mark in {"NA", "NaN", "missing", "."}.intersection(self.ids):
            if len(self.ids) > 1 and all(label.isdigit() for label in self.ids if label != mark):
                self._refuse(self.owner == self.ids.index(mark), "the set's number is missing")

    def _labels(self, name: str) -> tuple[Ints, list[str]]:
        column = self.cells.text(name)
        encoded = column.dictionary_encode()
        labels = encoded.dictionary.to_pylist()
        if "" in labels:
            place = self.cells.place(name, pc.equal(column, ""))
            raise ValueError(f"{place} is blank; every row needs the label of its {name}")
        return np.asarray(encoded.indices, dtype=np.int64), labels

    def _numbered(self, stem: str) -> Floats:
        """The columns stem1, stem2, ... side by side."""
        present = {name for name in self.numbers if name.startswith(stem)}
        expected = [f"{stem}{number}" for number in range(1, len(present) + 1)]
        if stray := sorted(present.difference(expected)):
            raise ValueError(
                f"the {stem} columns must be numbered from 1 without gaps, but there is "
                f"{stray[0]} and no {min(set(expected) - present)}"
            )
        block = np.empty((len(self.owner), len(expected)))
        for axis, name in enumerate(expected):
            block[:, axis] = self.numbers[name]
        return block

    def _require_finite(self, stem: str, block: Floats, excused: Bools | bool = False) -> None:
        for axis, column in enumerate(block.T, start=1):
            self._refuse(np.isinf(column), f"{stem}{axis} is infinite")
            self._refuse(np.isnan(column) > excused, f"{stem}{axis} is missing or NaN")

    def _empty_marks(self, points: Floats) -> Bools:
        if "empty" not in self.cells.columns:
            return np.zeros(len(points), dtype=bool)
        empty: Bools = np.abs(self.numbers["empty"]) > 0
        has_points = ~np.isnan(points).all(axis=1) | (self.counts[self.owner] > 1)
        self._refuse(empty & has_points, "an empty set must have one row, with no coordinates")
        return empty

    def _thetas(self, ambient_dim: int) -> Floats | None:
        block = self._numbered("theta")
        if not block.size:
            return None
        if block.shape[1] != ambient_dim:
            raise ValueError(
                f"the coordinates run to x{ambient_dim} but the parameter to "
                f"theta{block.shape[1]}; they must have the same dimension"
            )
        self._require_finite("theta", block)
        return np.column_stack(
            [self._of_each_set(f"theta{axis}", column) for axis, column in enumerate(block.T, 1)]
        )

    def _members(self, points: Floats, empty: Bools) -> tuple[Floats | None, list[str] | None]:
        if "member" not in self.cells.columns:
            return None, None
        self._refuse(empty, "a table with a member column cannot hold an empty set")
        member, labels = self._labels("member")
        slots = self.owner * len(labels) + member
        order = np.argsort(slots, kind="stable")
        repeated = np.zeros(len(slots), dtype=bool)
        repeated[order[1:]] = np.diff(slots[order]) == 0
        self._refuse(repeated, f"member {labels[member[repeated.argmax()]]!r} appears twice")
        for short in np.flatnonzero(self.counts < len(labels))[:1]:
            absent = np.setdiff1d(np.arange(len(labels)), member[self.owner == short])[0]
            raise ValueError(
                f"set {self.ids[short]!r} has no row for member {labels[absent]!r}; "
                "give every set the same members, or drop the member column"
            )
        return points[order].reshape(len(self.ids), len(labels), -1), labels
