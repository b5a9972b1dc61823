"""The limit of smooth private estimators: a Minkowski sum (Theorem 4)."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

import randset as rs
from curator.models.protocol import Atoms, ModelBase, checked_thetas
from curator.models.shapes import are_boxes, listed_vertices
from randset.types import Floats, Seed


class MinkowskiLimit(ModelBase):
    """The set Ψ ⊕ A, where Ψ holds the limits of the statistic and A those of the noise.

    Parameters
    ----------
    space : Polytope
        Θ. A sum that reaches outside it has its vertices projected on it, as estimators are.
    psi : RandomSet or Polytope
        Ψ − θ, so that a consistent statistic is the origin alone.
    noise : RandomSet or Polytope
        A, drawn independently of Ψ.

    Examples
    --------
    >>> import curator
    >>> import randset as rs
    >>> psi, noise = rs.hull([[0, 0], [1, 1]]), rs.box([-1, -1], [1, 1])
    >>> model = curator.models.MinkowskiLimit(rs.box([0, 0], [9, 9]), psi, noise)
    >>> model.simulate([[4, 4]])[0]
    <Polytope in 2-D: 6 vertices, 6 facets, volume 8>
    """

    def __init__(
        self,
        space: rs.Polytope,
        psi: rs.RandomSet | rs.Polytope,
        noise: rs.RandomSet | rs.Polytope,
    ) -> None:
        self.space = space
        self._errors = _as_random("psi", psi, space) + _as_random("noise", noise, space)

    def simulate(self, thetas: ArrayLike, rng: Seed = None) -> rs.PolytopeArray:
        """Draw one set for each of the (K, p) `thetas`."""
        values = checked_thetas(thetas, self.space)
        return self._placed(self._errors.sample(len(values), rng=rng), values)

    def atoms(self, thetas: ArrayLike) -> Atoms | None:
        """The possible sets at each θ, or None unless both terms are discrete."""
        if self._errors.atoms is None:
            return None
        values = checked_thetas(thetas, self.space)
        errors, probabilities = self._errors.atoms
        each = np.tile(np.arange(len(errors)), len(values))
        sets = self._placed(errors[each], np.repeat(values, len(errors), axis=0))
        return Atoms(sets, np.tile(probabilities, (len(values), 1)))

    def __repr__(self) -> str:
        return f"<MinkowskiLimit in {self.space.ambient_dim}-D>"

    def _placed(self, errors: rs.PolytopeArray, thetas: Floats) -> rs.PolytopeArray:
        sets = errors + thetas
        if np.all(self.space.contains(sets)):
            return sets
        if are_boxes(self.space) and are_boxes(sets):
            boxes: rs.PolytopeArray = rs.box(*(end.clip(*self.space.bounds) for end in sets.bounds))
            return boxes
        try:
            vertices, offsets = listed_vertices(sets)
        except rs.LimitError:
            raise rs.LimitError(
                "a sum reaches outside the space, and has too many vertices to project on it; "
                "widen the space, or keep θ from its boundary with a margin"
            ) from None
        return rs.from_ragged(self.space.nearest(vertices), offsets)


def _as_random(name: str, term: rs.RandomSet | rs.Polytope, space: rs.Polytope) -> rs.RandomSet:
    if not isinstance(term, rs.RandomSet | rs.Polytope):
        raise ValueError(f"{name} must be a RandomSet or a Polytope, not {type(term).__name__}")
    if term.ambient_dim != space.ambient_dim:
        raise ValueError(
            f"{name} has dimension {term.ambient_dim}, but the space has {space.ambient_dim}"
        )
    return (
        term if isinstance(term, rs.RandomSet) else rs.RandomSet.discrete(rs.as_array(term), [1.0])
    )
