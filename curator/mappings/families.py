"""The families of mappings. Most turn a set into features that are linear in the weight."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.polynomial import Legendre

import randset as rs
from curator.mappings.bases import bernstein, bernstein_in_legendre, elevation
from curator.mappings.checks import SetsOrMembers
from curator.mappings.levels import choose_levels
from curator.mappings.record import FamilyName
from curator.models.members import MeasuredMembers, Members, as_sets
from curator.models.shapes import FEW_DIMENSIONS, axis_slacks, facet_slacks, listed_vertices
from randset.types import Floats

_LARGEST_MEASURE = 1e140
NEEDS_A_LADDER = (
    "the levels family needs the measurement behind each set, which comes from a private study "
    'whose clip, trim, bandwidth or ridge is a list or "auto"'
)


def chunk_size(p: int) -> int:
    """How many sets have their features computed together."""
    return min(2048, 32_768 // p)


class Features(NamedTuple):
    """Each set's mass and first moment under each of n basis weights.

    The axiswise family counts each side of a set as a set of its own, with p = 1.
    """

    anchor: Floats
    """(K, p): the target of a set that gets no weight."""
    mass: Floats
    """(n, K)"""
    moment: Floats
    """(n, K, p), about the anchor where the target is a weighted mean, else about the origin."""

    @classmethod
    def join(cls, parts: Iterable[Features]) -> Features:
        anchors, masses, moments = zip(*parts, strict=True)
        return cls(np.concatenate(anchors), np.hstack(masses), np.hstack(moments))

    def combined(self, matrix: Floats) -> Features:
        """The features of the weights that are the columns of `matrix`."""
        return Features(self.anchor, matrix.T @ self.mass, np.tensordot(matrix.T, self.moment, 1))


def weighted_sum(coefficients: Floats, terms: Floats) -> Floats:
    """Σ c_j terms[j] in a fixed order: a matrix product's rounding would depend on the batch."""
    total = np.zeros(terms.shape[1:])
    for coefficient, term in zip(coefficients, terms, strict=True):
        if coefficient:
            total += coefficient * term
    return total


class Family(ABC):
    """Mappings whose target is a mean under non-negative weights, unless a subclass differs."""

    name: ClassVar[FamilyName]
    degrees: ClassVar[tuple[int, ...]]
    """The degrees that ``degree="auto"`` tries."""
    is_mean: ClassVar[bool] = True
    least_mass: ClassVar[float] = 0.0
    """A mass at or below this share of the largest coefficient is rounding, and counts as none."""

    def __init__(self, space: rs.Polytope, domain: tuple[float, float] | None = None) -> None:
        self.domain = domain or rs.squared_norm_range(space)

    @abstractmethod
    def features(self, sets: SetsOrMembers, degree: int) -> Features:
        """The features of a chunk of valid sets."""

    def lowered(self, features: Features, degree: int) -> Features:
        """The features of a lower degree, without another look at the sets."""
        top = len(features.mass) - 1
        return features if degree == top else features.combined(elevation(degree, top))

    def masses(self, features: Features, coefficients: Floats) -> Floats:
        """Each set's mass, (K,), and infinity for a set that gets none."""
        mass = weighted_sum(coefficients, features.mass)
        return np.where(mass > self.least_mass * coefficients.max(), mass, np.inf)

    def target(self, features: Features, coefficients: Floats) -> Floats:
        """M̂(T), (K, p)."""
        mass = self.masses(features, coefficients)
        return features.anchor + weighted_sum(coefficients, features.moment) / mass[:, None]

    def locate(self, sets: SetsOrMembers, degree: int, coefficients: Floats) -> Floats:
        """M̂(T), (K, p), from the sets themselves."""
        return self.target(self.features(sets, degree), coefficients)

    def select(self, sets: SetsOrMembers, target: Floats) -> Floats:
        """τ(T): the point of each set nearest its target, (K, p)."""
        return np.asarray(as_sets(sets).nearest(target))

    def weight(self, argument: Floats, coefficients: Floats) -> Floats:
        """The weight function at values of its argument."""
        low, high = self.domain
        basis = bernstein((argument.ravel() - low) / (high - low), len(coefficients) - 1)
        return (basis @ coefficients).reshape(argument.shape)


class MembersFamily(Family):
    """A fixed convex combination of the labelled estimators."""

    name: ClassVar[FamilyName] = "members"
    degrees = (0,)

    def __init__(self, space: object = None, domain: object = None) -> None:
        """It needs no geometry, and its weights have no argument."""

    def features(self, sets: SetsOrMembers, degree: int) -> Features:
        assert isinstance(sets, Members)
        points = sets.points.swapaxes(0, 1)
        return Features(points[0], np.ones(points.shape[:2]), points - points[0])

    def lowered(self, features: Features, degree: int) -> Features:
        return features

    def select(self, sets: SetsOrMembers, target: Floats) -> Floats:
        assert isinstance(sets, Members)
        return np.clip(target, sets.points.min(axis=1), sets.points.max(axis=1))

    def weight(self, argument: Floats, coefficients: Floats) -> Floats:
        raise ValueError(f"a {self.name} mapping has no weight function; see its coefficients")


class LevelsFamily(MembersFamily):
    """One level of a ladder, picked by what its measurement shows: see `levels.py`."""

    name = "levels"

    def locate(self, sets: SetsOrMembers, degree: int, coefficients: Floats) -> Floats:
        if not (isinstance(sets, MeasuredMembers) and sets.is_ladder):
            raise ValueError(NEEDS_A_LADDER)
        return sets.at(choose_levels(sets, coefficients))


class VertexFamily(Family):
    """The mean of the vertices, weighted by a polynomial in their distance to Θ's boundary."""

    name = "vertex"
    degrees = (0, 1, 2, 4, 8, 16, 32)

    def __init__(self, space: rs.Polytope, domain: tuple[float, float] | None = None) -> None:
        normals, offsets = space.halfspaces
        slacks = facet_slacks(space)
        widths = offsets + space.support(-normals)
        # The equalities of a flat space hold everywhere on it, and are no part of its boundary.
        bounding = widths > np.minimum(4 * slacks, widths.max() / 2)
        self.normals, self.offsets = normals[bounding], offsets[bounding]
        self.slacks = slacks[bounding]
        self.domain = domain or (0.0, float(widths[bounding].min() / 2))

    def features(self, sets: SetsOrMembers, degree: int) -> Features:
        from scipy.sparse import csr_array

        vertices, offsets = listed_vertices(as_sets(sets))
        counts = np.diff(offsets)
        index = np.arange(len(vertices))

        def summed(values: Floats, basis: Floats) -> Floats:
            shape = len(counts), len(vertices)
            return np.asarray(csr_array((values, index, offsets), shape=shape) @ basis)

        ones = np.ones(len(vertices))
        anchor = summed(ones, vertices) / counts[:, None]
        shifts = vertices - np.repeat(anchor, counts, axis=0)
        basis = np.ascontiguousarray(bernstein(self._depth(vertices), degree))
        moment = np.stack([summed(shift, basis).T for shift in shifts.T], axis=-1)
        return Features(anchor, summed(ones, basis).T, moment)

    def _depth(self, points: Floats) -> Floats:
        """The distance of each point to the boundary, on the scale where the domain is [0, 1]."""
        columns = np.ascontiguousarray(points.T)
        depth = np.full(len(points), np.inf)
        for normal, offset, slack in zip(self.normals, self.offsets, self.slacks, strict=True):
            gaps = offset - weighted_sum(normal, columns)
            gaps[gaps <= slack] = 0.0
            np.minimum(depth, gaps, out=depth)
        low, high = self.domain
        return np.asarray(np.clip((depth - low) / (high - low), 0.0, 1.0))


class AxiswiseFamily(Family):
    """The vertex family on each axis by itself: a weighted mean of the set's two ends there.

    One weight serves all axes, as a function of an end's distance to the nearer end of Θ, over
    Θ's width on that axis. A box costs 2p numbers, where its vertices would cost 2^p.
    """

    name = "axiswise"
    degrees = VertexFamily.degrees

    def __init__(self, space: rs.Polytope, domain: tuple[float, float] | None = None) -> None:
        self.lower, self.upper = space.bounds
        self.slacks = axis_slacks(space)
        self.domain = domain or (0.0, 0.5)

    def features(self, sets: SetsOrMembers, degree: int) -> Features:
        lower, upper = as_sets(sets).bounds
        low, high = (bernstein(self._depth(end).ravel(), degree).T for end in (lower, upper))
        half = ((upper - lower) / 2).reshape(-1, 1)
        return Features(lower.reshape(-1, 1) + half, low + high, (high - low)[..., None] * half)

    def locate(self, sets: SetsOrMembers, degree: int, coefficients: Floats) -> Floats:
        return super().locate(sets, degree, coefficients).reshape(len(sets), -1)

    def _depth(self, ends: Floats) -> Floats:
        widths, (low, high) = self.upper - self.lower, self.domain
        depth = np.minimum(ends - self.lower, self.upper - ends)
        shares = np.where(depth > self.slacks, depth, 0.0) / np.where(widths > 0, widths, 1.0)
        return np.asarray(np.clip((shares - low) / (high - low), 0.0, 1.0))


class CentroidFamily(Family):
    """The centroid in the set's own dimension, weighted by a polynomial in ‖ζ‖²."""

    name = "centroid"
    degrees = (0, 1, 2, 4, 8)
    least_mass = 1e-11

    def features(self, sets: SetsOrMembers, degree: int) -> Features:
        polytopes = as_sets(sets)
        anchor = polytopes.centroid
        if degree == 0:
            return Features(anchor, np.ones((1, len(anchor))), np.zeros((1, *anchor.shape)))
        _check_measures(polytopes)
        moments = rs.radial_moments(polytopes, degree=degree, domain=self.domain)
        # Dividing by the measure lets sets of every size and dimension count alike.
        measure = np.where(moments.mass[:, :1] > 0, moments.mass[:, :1], np.inf)
        mass = np.ascontiguousarray((moments.mass / measure).T)
        first = (moments.first / measure[..., None]).swapaxes(0, 1)
        moment = np.ascontiguousarray(first - mass[..., None] * anchor)
        columns = bernstein_in_legendre(degree).T
        return Features(
            anchor,
            np.stack([weighted_sum(column, mass) for column in columns]),
            np.stack([weighted_sum(column, moment) for column in columns]),
        )


class DivergenceFamily(Family):
    """The paper's Σ α_r H_r(T). The integrals vanish on a flat set, which gets its centroid."""

    name = "divergence"
    degrees = (1, 2, 3, 4, 6, 8, 12, 16)
    is_mean = False

    def features(self, sets: SetsOrMembers, degree: int) -> Features:
        polytopes = as_sets(sets)
        _check_measures(polytopes)
        integrals = rs.surface_integrals(polytopes, degree=degree, domain=self.domain)
        flat = polytopes.dim < polytopes.ambient_dim
        anchor = np.zeros((len(polytopes), polytopes.ambient_dim))
        mass = integrals.normalization.T.copy()
        moment = integrals.flux.swapaxes(0, 1).copy()
        # H_0 and Q_0 vanish by the divergence theorem. Q_0's place marks the sets with volume.
        mass[0], moment[0] = ~flat, 0.0
        if flat.any():
            anchor[flat] = polytopes[flat].centroid
            mass[:, flat] = moment[:, flat] = 0.0
        return Features(anchor, mass, moment)

    def lowered(self, features: Features, degree: int) -> Features:
        return Features(features.anchor, features.mass[: degree + 1], features.moment[: degree + 1])

    def target(self, features: Features, coefficients: Floats) -> Floats:
        return features.anchor + weighted_sum(coefficients[1:], features.moment[1:])

    def weight(self, argument: Floats, coefficients: Floats) -> Floats:
        return np.asarray(2 * Legendre(coefficients, domain=self.domain).deriv()(argument))


def _check_measures(sets: rs.PolytopeArray) -> None:
    """In many dimensions a measure, or its square in the fit, can leave the range of floats."""
    if sets.ambient_dim > FEW_DIMENSIONS and (sets.measure > _LARGEST_MEASURE).any():
        raise rs.PrecisionError("the sets' volumes are too large to integrate over in floats")


FAMILIES: dict[FamilyName, type[Family]] = {
    "members": MembersFamily,
    "vertex": VertexFamily,
    "axiswise": AxiswiseFamily,
    "centroid": CentroidFamily,
    "divergence": DivergenceFamily,
    "levels": LevelsFamily,
}
"""From the simplest to the most involved, which is the order of preference in a tie."""
