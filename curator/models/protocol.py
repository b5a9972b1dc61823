"""What calibration and inference ask of a model."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

import randset as rs
from curator.models.members import Members, as_sets
from curator.models.shapes import in_space
from randset.types import Floats, Seed


class Model(Protocol):
    """Any object with a parameter space and a way to draw one set for each θ.

    A discrete model also has ``atoms(thetas) -> Atoms``. A model that expects θ in some parts
    of Θ more than in others has ``stretch(thetas)``, which moves evenly spread values there.

    Examples
    --------
    >>> import curator
    >>> import randset as rs
    >>> class Blurred:
    ...     space = rs.box([0, 0], [1, 1])
    ...     def simulate(self, thetas, rng):
    ...         return rs.box(thetas * rng.random(thetas.shape), thetas)
    >>> curator.models.simulate_sets(Blurred(), [[0.5, 0.5]], rng=0).contains([0.5, 0.5])
    array([ True])
    """

    @property
    def space(self) -> rs.Polytope:
        """Θ, which holds every set."""

    def simulate(self, thetas: Floats, rng: np.random.Generator) -> rs.PolytopeArray | Members:
        """Draw one set for each of the (K, p) `thetas`."""


class Atoms(NamedTuple):
    """The A sets that a discrete model can give at each of K values of θ.

    Examples
    --------
    >>> import curator
    >>> import randset as rs
    >>> model = curator.models.RegimeLimit(rs.box([0], [1]))
    >>> sets, probabilities = model.atoms([[0.3]])
    >>> sets.volume, probabilities
    (array([0.3, 0.7]), array([[0.5, 0.5]]))
    """

    sets: rs.PolytopeArray
    """K·A sets: those of the first θ, then those of the second, and so on."""
    probabilities: Floats
    """(K, A), each row adding up to 1."""


class ModelBase(ABC):
    """Gives a model that defines `space` and `simulate` the built-in models' other methods.

    Examples
    --------
    >>> import curator
    >>> import randset as rs
    >>> class Exact(curator.models.ModelBase):
    ...     space = rs.box([0, 0], [1, 1])
    ...     def simulate(self, thetas, rng=None):
    ...         return rs.box(thetas, thetas)
    >>> Exact().random_set([0.2, 0.5]).sample(1)[0]
    <Polytope in 2-D: the point [0.2, 0.5]>
    """

    space: rs.Polytope

    @abstractmethod
    def simulate(self, thetas: ArrayLike, rng: Seed = None) -> rs.PolytopeArray | Members:
        """Draw one set for each of the (K, p) `thetas`."""

    def atoms(self, thetas: ArrayLike) -> Atoms | None:
        """The exact law at each of the (K, p) `thetas`, or None if it is not discrete."""
        return None

    def random_set(self, theta: ArrayLike) -> rs.RandomSet:
        """The random set at one (p,) `theta`, exact where the model is discrete."""
        return random_set(self, theta)


def atoms_of(model: Model, thetas: Floats) -> Atoms | None:
    """The atoms of any model at (K, p) `thetas`, or None if it has none."""
    found = model.atoms(thetas) if hasattr(model, "atoms") else None
    return None if found is None else Atoms(*found)


def random_set(model: Model, theta: ArrayLike) -> rs.RandomSet:
    """The random set of any model at one (p,) `theta`, exact where the model is discrete.

    Examples
    --------
    >>> import curator
    >>> import randset as rs
    >>> model = curator.models.RegimeLimit(rs.box([0], [1]))
    >>> curator.models.random_set(model, [0.3])
    <RandomSet: 2 atoms, p = 1>
    """
    row = checked_thetas(np.reshape(theta, (1, -1)), model.space)
    atoms = atoms_of(model, row)
    if atoms is not None:
        return rs.RandomSet.discrete(atoms.sets, atoms.probabilities[0])
    return rs.RandomSet(partial(_draw, model, row), ambient_dim=row.shape[1])


def checked_thetas(thetas: ArrayLike, space: rs.Polytope) -> Floats:
    """Return `thetas` as (K, p) points of `space`, or name the first that is not one."""
    values = np.asarray(thetas, dtype=np.float64)
    p = space.ambient_dim
    if values.ndim != 2 or values.shape[1] != p:
        raise ValueError(f"thetas must have shape (K, {p}) to match the space, not {values.shape}")
    finite = np.isfinite(values).all(axis=1)
    if not finite.all():
        raise SetError(int(finite.argmin()), "has a θ with a NaN or infinite coordinate")
    inside = in_space(space, values)
    if not inside.all():
        index = int(inside.argmin())
        raise SetError(index, f"has θ = {values[index].tolist()}, outside the space")
    return values


class SetError(ValueError):
    """A fault in one set of a batch. A caller that knows the sets' names can put one in."""

    def __init__(self, index: int, fault: str) -> None:
        super().__init__(index, fault)
        self.index = index
        self.fault = fault

    def __str__(self) -> str:
        return f"set {self.index} {self.fault}"


def _draw(model: Model, row: Floats, size: int, rng: np.random.Generator) -> rs.PolytopeArray:
    return as_sets(model.simulate(np.repeat(row, size, axis=0), rng))
