"""A calibrated decision mapping, and its file."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from pydantic import JsonValue

import randset as rs
from curator.mappings.checks import SetsLike, SetsOrMembers, checked_sets, checked_space
from curator.mappings.families import FAMILIES, Family, MembersFamily, chunk_size
from curator.mappings.record import VERSION, Accuracy, FamilyName, MappingRecord
from curator.models.members import Members, as_sets
from curator.records import load_record
from randset.types import FilePath, Floats, Progress


class DecisionMapping:
    """The rule τ(T) = argmin of f̂ over T, where f̂(z) = ‖z − M̂(T)‖².

    Get one from `curator.calibrate` or `curator.load_mapping`, and call it on sets. It succeeds
    on every non-empty set inside its space, and a set's result does not depend on its batch.

    Examples
    --------
    >>> import curator
    >>> import randset as rs
    >>> model = curator.models.RegimeLimit(rs.box([0], [1]))
    >>> thetas, sets = curator.models.simulate_pairs(model, 100, rng=0)
    >>> fit = curator.calibrate(thetas, sets, model.space, family="vertex", degree=1)
    >>> fit.mapping(rs.box([[0], [0.7]], [[0.2], [1]])).round(6).ravel()
    array([0.2, 0.7])
    """

    def __init__(self, record: MappingRecord) -> None:
        self._record = record

    @property
    def record(self) -> MappingRecord:
        """The contents of mapping.json."""
        return self._record

    @property
    def family(self) -> FamilyName:
        return self._record.family

    @property
    def degree(self) -> int:
        return self._record.degree

    @property
    def coefficients(self) -> Floats:
        """α_0..α_R for ``divergence``, a weight for each member or feature, or Bernstein's."""
        return np.array(self._record.coefficients)

    @property
    def domain(self) -> tuple[float, float] | None:
        """The range of the weight's argument: ‖ζ‖², or the distance to the boundary of Θ."""
        return self._record.domain

    @property
    def accuracy(self) -> Accuracy | None:
        """The error on held-out sets, as calibration found it."""
        return self._record.accuracy

    @property
    def study(self) -> JsonValue:
        """The fingerprint of the study that the mapping was calibrated for, or None."""
        return self._record.study

    @cached_property
    def space(self) -> rs.Polytope:
        """Θ."""
        points = np.array(self._record.space)
        if self._record.corners:
            return checked_space(rs.box(points.min(axis=0), points.max(axis=0)))
        return checked_space(rs.hull(points))

    def __call__(self, sets: SetsLike, *, progress: Progress | None = None) -> Floats:
        """τ(T), the point of each set nearest its target: (K, p), or (p,) for one Polytope."""
        return self._by_chunk(
            lambda chunk: self._family.select(chunk, self._target(chunk)), sets, progress
        )

    def target(self, sets: SetsLike) -> Floats:
        """M̂(T), which may lie outside T: (K, p), or (p,) for one Polytope.

        Examples
        --------
        >>> import curator
        >>> import randset as rs
        >>> model = curator.models.RegimeLimit(rs.box([0], [1]))
        >>> thetas, sets = curator.models.simulate_pairs(model, 100, rng=0)
        >>> fit = curator.calibrate(thetas, sets, model.space, family="vertex", degree=1)
        >>> fit.mapping.target(rs.box([0], [0.2])).round(6)
        array([0.2])
        """
        return self._by_chunk(self._target, sets, None)

    def combine(self, members: Members) -> Floats:
        """τ(T) of a ``members`` mapping, (K, p), for members already known to lie in Θ.

        It equals calling the mapping, but skips that check and so loads no compiled code.
        """
        if self.family != "members":
            raise ValueError(f"only a members mapping can combine, and this is {self.family}")
        family, ordered = MembersFamily(), self._in_own_order(members)
        return family.select(ordered, family.locate(ordered, 0, self.coefficients))

    def objective(self, sets: SetsLike) -> Callable[[ArrayLike], Floats]:
        """f̂ for these sets: it takes (K, p) points, or one (p,) point, to (K,) values.

        Examples
        --------
        >>> import curator
        >>> import randset as rs
        >>> model = curator.models.RegimeLimit(rs.box([0], [1]))
        >>> thetas, sets = curator.models.simulate_pairs(model, 100, rng=0)
        >>> fit = curator.calibrate(thetas, sets, model.space, family="vertex", degree=1)
        >>> f = fit.mapping.objective(rs.box([0], [0.2]))
        >>> round(float(f([0.7])), 6)  # the squared distance to the target, 0.2
        0.25
        """
        target = self.target(sets)
        return lambda points: np.square(np.asarray(points, dtype=np.float64) - target).sum(axis=-1)

    def weight(self, argument: ArrayLike) -> Floats:
        """The fitted weight at values of its argument, whose range is `domain`.

        Examples
        --------
        >>> import curator
        >>> import randset as rs
        >>> model = curator.models.RegimeLimit(rs.box([0], [1]))
        >>> thetas, sets = curator.models.simulate_pairs(model, 100, rng=0)
        >>> fit = curator.calibrate(thetas, sets, model.space, family="vertex", degree=1)
        >>> fit.mapping.weight([0, 0.5]).round(6)  # none on the boundary of the space
        array([0., 1.])
        """
        return self._family.weight(np.asarray(argument, dtype=np.float64), self.coefficients)

    def save(self, path: FilePath) -> None:
        """Write the mapping as JSON, atomically.

        Examples
        --------
        >>> import curator
        >>> import randset as rs
        >>> model = curator.models.RegimeLimit(rs.box([0], [1]))
        >>> thetas, sets = curator.models.simulate_pairs(model, 100, rng=0)
        >>> fit = curator.calibrate(thetas, sets, model.space, family="vertex", degree=1)
        >>> fit.mapping.save("mapping.json")
        """
        self._record.save(path)

    def __repr__(self) -> str:
        name = describe(self.family, self.degree)
        return f"<DecisionMapping: {name} in {len(self._record.space[0])}-D>"

    @cached_property
    def _family(self) -> Family:
        return FAMILIES[self.family](self.space, self.domain)

    def _target(self, chunk: SetsOrMembers) -> Floats:
        try:
            return self._family.locate(chunk, self.degree, self.coefficients)
        except rs.PrecisionError:
            # A release must not fail after its charge: a set too thin to integrate counts as flat.
            if len(chunk) == 1:
                return as_sets(chunk).centroid
            half = len(chunk) // 2
            return np.vstack([self._target(chunk[:half]), self._target(chunk[half:])])

    def _by_chunk(
        self, task: Callable[[SetsOrMembers], Floats], sets: SetsLike, progress: Progress | None
    ) -> Floats:
        batch = checked_sets(sets, self.space)
        if self.family == "members":
            batch = self._in_own_order(batch)
        points = np.empty((len(batch), batch.ambient_dim))
        size = chunk_size(batch.ambient_dim)
        for start in range(0, len(batch), size):
            stop = min(start + size, len(batch))
            points[start:stop] = task(batch[start:stop])
            if progress is not None:
                progress("Selecting", stop, len(batch))
        return points[0] if isinstance(sets, rs.Polytope) else points

    def _in_own_order(self, batch: SetsOrMembers) -> Members:
        if not isinstance(batch, Members):
            raise ValueError(
                "a members mapping needs each set's estimators: "
                "pass curator.Members, or a table with a member column"
            )
        own, given = self._record.members, batch.labels
        if own is not None and given is not None:
            if set(own) != set(given):
                raise ValueError(f"the mapping is for the members {list(own)}, not {list(given)}")
            return Members(batch.points[:, [given.index(label) for label in own]], own)
        count = len(self._record.coefficients)
        if batch.points.shape[1] != count:
            raise ValueError(f"the mapping is for {count} members, not {batch.points.shape[1]}")
        return batch


def describe(family: FamilyName, degree: int) -> str:
    """A mapping's name in tables."""
    if (family, degree) == ("centroid", 0):
        return "plain centroid"
    return family if family in ("members", "levels") else f"{family}, degree {degree}"


def load_mapping(path: FilePath) -> DecisionMapping:
    """Read a mapping.json. A damaged file, or one in a newer format, raises ``ValueError``.

    Examples
    --------
    >>> import curator
    >>> import randset as rs
    >>> model = curator.models.RegimeLimit(rs.box([0], [1]))
    >>> thetas, sets = curator.models.simulate_pairs(model, 100, rng=0)
    >>> fit = curator.calibrate(thetas, sets, model.space, family="vertex", degree=1)
    >>> fit.mapping.save("mapping.json")
    >>> curator.load_mapping("mapping.json")
    <DecisionMapping: vertex, degree 1 in 1-D>
    """
    return DecisionMapping(load_record(MappingRecord, path, "mapping", version=VERSION))
