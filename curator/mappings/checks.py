"""What makes a batch of sets valid input to a mapping."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

import randset as rs
from curator.models.members import Members
from curator.models.protocol import SetError
from curator.models.shapes import in_space

SetsOrMembers: TypeAlias = "rs.PolytopeArray | Members"
SetsLike: TypeAlias = "SetsOrMembers | rs.Polytope | Sequence[rs.Polytope]"


def checked_space(space: rs.Polytope) -> rs.Polytope:
    """Return `space` if it can be Θ."""
    if not isinstance(space, rs.Polytope):
        raise ValueError(
            "space must be one Polytope, such as randset.box(lower, upper), "
            f"not {type(space).__name__}"
        )
    if space.dim < 1:
        raise ValueError("space must hold more than one point")
    return space


def checked_sets(sets: SetsLike, space: rs.Polytope | None = None) -> SetsOrMembers:
    """Return `sets` as a batch, or name the first that is empty or not inside `space`."""
    if isinstance(sets, np.ndarray):
        raise ValueError(
            "sets must be randset.hull(points) or curator.Members(points), not an array"
        )
    batch = sets if isinstance(sets, Members) else rs.as_array(sets)
    if not isinstance(batch, Members) and batch.is_empty.any():
        raise SetError(int(batch.is_empty.argmax()), "is empty, so it has no point to select")
    if space is None:
        return batch
    p = space.ambient_dim
    if batch.ambient_dim != p:
        raise ValueError(f"the sets have dimension {batch.ambient_dim}, but the space has {p}")
    if isinstance(batch, Members):
        each = in_space(space, batch.points.reshape(-1, p))
        inside = np.asarray(each.reshape(batch.points.shape[:2]).all(axis=1))
    else:
        inside = np.asarray(space.contains(batch))
    if not inside.all():
        raise SetError(int(inside.argmin()), f"reaches outside the space ({_extent(space)})")
    return batch


def _extent(space: rs.Polytope) -> str:
    return ",".join(f"{low:.12g}:{high:.12g}" for low, high in zip(*space.bounds, strict=True))
