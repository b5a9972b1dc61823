"""The protocol for questions about faces, and its answers for sets that have been built."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from randset.caching import cached_property
from randset.geometry import centres, extents, measures
from randset.geometry.batch import Batch
from randset.geometry.radial import integrate_radially
from randset.types import Floats, Ints

Ragged: TypeAlias = tuple[Floats, Ints]
Pair: TypeAlias = tuple[Floats, Floats]


class Radial(NamedTuple):
    """Legendre's polynomials of ‖ζ‖² up to `degree`, or twice their derivatives."""

    degree: int
    t_min: float
    t_max: float
    derivative: bool


class Model(ABC):
    """What an affine map carries over. Results have a leading axis K, or come with offsets."""

    p: int

    @abstractmethod
    def dims(self) -> Ints: ...

    def vertex_counts(self) -> NDArray[Any]:
        """Counts too large for 64 bits are Python's integers."""
        return np.diff(self.vertices()[1])

    @abstractmethod
    def facet_counts(self) -> NDArray[Any]: ...

    @abstractmethod
    def vertices(self) -> Ragged: ...

    @abstractmethod
    def planes(self) -> Ragged:
        """Rows of a unit normal and its limit: the facets, then each equality both ways."""

    @abstractmethod
    def facets(self) -> list[Ints]:
        """For a single set, the vertices on each facet."""

    @abstractmethod
    def moments(self) -> Pair:
        """Measures, in each set's own dimension, and centroids."""

    def volumes(self) -> Floats:
        solid = self.dims() == self.p
        if not np.count_nonzero(solid):
            return np.zeros(len(solid))
        return np.where(solid, self.moments()[0], 0.0)

    def centroids(self) -> Floats:
        return self.moments()[1]

    @abstractmethod
    def covariances(self) -> Floats: ...

    @abstractmethod
    def sample(self, size: int, rng: np.random.Generator) -> Floats: ...


class Faces(Model):
    """Those questions, and the ones about lengths and angles."""

    @property
    def are_quick(self) -> bool:
        """Whether counts and measures take no long search."""
        return True

    @abstractmethod
    def boundary_measures(self) -> Floats: ...

    @abstractmethod
    def steiner(self) -> Pair: ...

    @abstractmethod
    def chebyshev(self) -> Pair: ...

    @abstractmethod
    def diameters(self) -> Floats: ...

    @abstractmethod
    def radial(self, request: Radial) -> Pair:
        """∫ f_r and ∫ ζ f_r. With `derivative`, both vanish on flat sets."""

    @abstractmethod
    def patches(self) -> list[Patch]:
        """The sets as built in orthonormal coordinates of their own."""


class Patch(NamedTuple):
    """Set ``places[k]`` is ``origins[k] + y @ bases[k]`` for y in set k of the batch."""

    places: Ints
    batch: Batch
    origins: Floats | None = None
    bases: Floats | None = None


class BuiltFaces(Faces):
    def __init__(self, batch: Batch) -> None:
        self.batch, self.p = batch, batch.p

    def dims(self) -> Ints:
        return self.batch.dims

    def vertex_counts(self) -> Ints:
        return self.batch.counts

    def facet_counts(self) -> Ints:
        return self.batch.facet_counts

    def vertices(self) -> Ragged:
        return self.batch.vertices, self.batch.offsets

    def planes(self) -> Ragged:
        planes, offsets = self.batch.rows
        return planes[:, : self.p + 1], offsets

    def facets(self) -> list[Ints]:
        facets = self.batch.facets
        ends = np.cumsum(facets.sizes[: self.batch.facet_counts[0]])
        return np.split(facets.members.astype(np.int64), ends)[:-1]

    @cached_property
    def _moments(self) -> Pair:
        return measures.measures_and_centroids(self.batch)

    def moments(self) -> Pair:
        return self._moments

    def volumes(self) -> Floats:
        return self._moments[0] if self.batch.least_dim == self.p else super().volumes()

    def covariances(self) -> Floats:
        return measures.covariances(self.batch)

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        return measures.sample(self.batch, size, rng)

    def boundary_measures(self) -> Floats:
        return measures.boundary_measures(self.batch)

    def steiner(self) -> Pair:
        return centres.steiner(self.batch)

    def chebyshev(self) -> Pair:
        return centres.chebyshev(self.batch)

    def diameters(self) -> Floats:
        return extents.diameters(self.batch)

    def radial(self, request: Radial) -> Pair:
        return integrate_radially(self.batch, *request)

    def patches(self) -> list[Patch]:
        return [Patch(np.arange(len(self.batch)), self.batch)]
