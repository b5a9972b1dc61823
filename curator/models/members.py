"""Sets given by the labelled estimators whose hull they are."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, reduce
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import randset as rs
from curator.privacy.evidence import Evidence
from randset.types import Floats, Ints


class Members:
    """K sets, each the hull of the same J estimators.

    Parameters
    ----------
    points : (K, J, p) array_like
        The value of each estimator in each set.
    labels : sequence of J str, optional
        The estimators' names. Without them, estimators are told apart by position.

    Examples
    --------
    >>> import curator
    >>> members = curator.Members([[[0, 0], [3, 4]]], labels=["precise", "noisy"])
    >>> members.sets.measure
    array([5.])
    """

    def __init__(self, points: ArrayLike, labels: Sequence[str] | None = None) -> None:
        values = np.array(points, dtype=np.float64)
        if values.ndim != 3 or 0 in values.shape[1:]:
            raise ValueError(f"members must have shape (K, J, p), not {values.shape}")
        if not np.isfinite(values).all():
            index = np.argwhere(~np.isfinite(values))[0, 0]
            raise ValueError(f"set {index} has a member with a NaN or infinite coordinate")
        names = None if labels is None else tuple(map(str, labels))
        if names is not None and not len(names) == len(set(names)) == values.shape[1]:
            raise ValueError(f"{values.shape[1]} members need as many distinct labels: {names}")
        values.flags.writeable = False
        self._points = values
        self._labels = names

    @property
    def points(self) -> Floats:
        """The estimators' values, (K, J, p)."""
        return self._points

    @property
    def labels(self) -> tuple[str, ...] | None:
        """The J estimators' names, if they were given."""
        return self._labels

    @property
    def names(self) -> tuple[str, ...]:
        """The labels, or else the positions counted from 1."""
        return self._labels or tuple(str(j + 1) for j in range(self._points.shape[1]))

    @property
    def ambient_dim(self) -> int:
        return int(self._points.shape[2])

    @cached_property
    def sets(self) -> rs.PolytopeArray:
        """The hull of each set's members."""
        count, members, p = self._points.shape
        return rs.from_ragged(self._points.reshape(-1, p), members * np.arange(count + 1))

    def __len__(self) -> int:
        return len(self._points)

    def __getitem__(self, index: Any) -> Members:
        """Select sets by slice, mask or indices. An integer gives a batch of one."""
        return Members(self._points[index].reshape(-1, *self._points.shape[1:]), self._labels)

    @classmethod
    def concatenate(cls, parts: Sequence[Any]) -> Members:
        """Batches of this class with the same estimators, one after another."""
        return Members(np.concatenate([part.points for part in parts]), parts[0].labels)

    def __repr__(self) -> str:
        return f"<Members: {len(self)} sets of {', '.join(self.names)} in {self.ambient_dim}-D>"


class MeasuredMembers(Members):
    """The members of a private study, with what their measurement shows about each.

    In a ladder, the members are the levels of one measurement, and each run of `level_dim`
    coordinates takes its own level. A set is then the product of the runs' hulls: a box if each
    coordinate is alone, and the members' hull if all go together.
    """

    def __init__(
        self,
        points: Floats,
        labels: Sequence[str] | None,
        evidence: Evidence,
        is_ladder: bool,
        level_dim: int = 1,
    ) -> None:
        super().__init__(points, labels)
        self.evidence, self.is_ladder, self.level_dim = evidence, is_ladder, level_dim

    @cached_property
    def sets(self) -> rs.PolytopeArray:
        if not self.is_ladder or 1 < self.level_dim == self.ambient_dim:
            return Members(self.points).sets
        if self.level_dim > 1:
            runs = np.split(self.points, self.ambient_dim // self.level_dim, axis=2)
            return reduce(rs.PolytopeArray.product, (Members(run).sets for run in runs))
        boxes: rs.PolytopeArray = rs.box(self.points.min(axis=1), self.points.max(axis=1))
        return boxes

    def at(self, levels: Ints) -> Floats:
        """The points (K, p) that take each coordinate from the member with the given index."""
        return np.take_along_axis(self.points, levels[:, None], axis=1)[:, 0]

    def __getitem__(self, index: Any) -> MeasuredMembers:
        rows = np.atleast_1d(np.arange(len(self))[index])
        evidence = self.evidence.map(lambda field: field[rows])
        return MeasuredMembers(
            self.points[rows], self.labels, evidence, self.is_ladder, self.level_dim
        )

    @classmethod
    def concatenate(cls, parts: Sequence[Any]) -> MeasuredMembers:
        evidence = Evidence.join([part.evidence for part in parts], np.concatenate)
        points = np.concatenate([part.points for part in parts])
        return cls(points, parts[0].labels, evidence, parts[0].is_ladder, parts[0].level_dim)


def as_sets(
    sets: Members | rs.PolytopeArray | rs.Polytope | Sequence[rs.Polytope],
) -> rs.PolytopeArray:
    """Return the polytopes of whatever a model simulates."""
    return sets.sets if isinstance(sets, Members) else rs.as_array(sets)
