"""Sets given by the labelled estimators whose hull they are."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import randset as rs
from randset.types import Floats


class Members:
    """K sets, each the hull of the same J estimators.

    Parameters
    ----------
    points : (K, J, p) array_like
        The value of each estimator in each set.
    labels : sequence of J str, optional
        The estimators' names. Without them, estimators are told apart by position.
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

    def __repr__(self) -> str:
        return f"<Members: {len(self)} sets of {', '.join(self.names)} in {self.ambient_dim}-D>"


def as_sets(
    sets: Members | rs.PolytopeArray | rs.Polytope | Sequence[rs.Polytope],
) -> rs.PolytopeArray:
    """Return the polytopes of whatever a model simulates."""
    return sets.sets if isinstance(sets, Members) else rs.as_array(sets)
