"""Containment along a sequence of random sets, beside its limit (Theorem 2 of the paper)."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

import numpy as np
from numpy.typing import ArrayLike

import randset as rs
from randset.forms.faces.routes import facet_rows
from randset.forms.mixed import pieces
from randset.forms.queries import middle
from randset.random.families import enlarge
from randset.random.frames import checked_labels, frame
from randset.random.functionals import FunctionalEstimate, containment
from randset.random.intervals import ConfidenceInterval, error_rate
from randset.random.sets import RandomSet
from randset.random.stream import Sets, Source
from randset.types import Floats, Progress, Seed

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

BOUNDARY_WIDTH = 1e-7
"""A set touches a test set's boundary if it comes within this share of the set's size."""


@dataclass(frozen=True, eq=False, repr=False)
class Convergence:
    """The containment functional of n random sets, at m test sets.

    Attributes
    ----------
    sample_sizes
        (n,) increasing values of N.
    steps
        The estimate at each N.
    tests
        The test sets, after any enlargement.
    limit
        The limit's containment functional, if a limit was given.
    touching
        (m,) probabilities that the limit lies in the test set and touches its boundary relative
        to the parameter space. Where this is positive, the sequence may settle as much below the
        limit although the random sets converge.

    Examples
    --------
    >>> import randset as rs
    >>> shrinking = {n: rs.box_family([0, 0], [1 / n, 2 / n]) for n in (1, 10)}
    >>> result = rs.convergence(shrinking, rs.box([-1, -1], [1, 1]))
    >>> result.sample_sizes, result.steps[0].estimate
    (array([ 1., 10.]), array([0.5]))
    """

    sample_sizes: Floats
    steps: tuple[FunctionalEstimate, ...]
    tests: rs.PolytopeArray
    limit: FunctionalEstimate | None
    touching: Floats | None

    @property
    def estimate(self) -> Floats:
        """(n, m) estimates, a row for each N."""
        return np.array([step.estimate for step in self.steps])

    def confidence_interval(
        self, level: float = 0.95, *, simultaneous: bool = False
    ) -> ConfidenceInterval:
        """Return the (n, m) limits of the `steps`, which all hold at once if `simultaneous`."""
        each = 1 - error_rate(level) / len(self.steps) if simultaneous else level
        limits = [step.confidence_interval(each, simultaneous=simultaneous) for step in self.steps]
        return ConfidenceInterval(*np.stack(limits, axis=1))

    def to_frame(
        self, level: float = 0.95, *, labels: Sequence[object] | None = None
    ) -> pd.DataFrame:
        """Return the estimate, low and high for each N and test set. The limit has N = inf."""
        sizes, steps = self.sample_sizes.tolist(), self.steps
        if self.limit is not None:
            sizes, steps = [*sizes, np.inf], (*steps, self.limit)
        estimate, low, high = np.hstack(
            [(step.estimate, *step.confidence_interval(level)) for step in steps]
        )
        tests = checked_labels(labels, len(self.tests), "test sets")
        return frame({"estimate": estimate, "low": low, "high": high}, N=sizes, test=tests)

    def plot(
        self, ax: Axes | None = None, *, labels: Sequence[object] | None = None, level: float = 0.95
    ) -> Axes:
        """Draw each test set's containment against N, with the limit's at the right."""
        from randset.plots.functionals import plot_convergence

        return plot_convergence(self, ax, labels=labels, level=level)

    def __repr__(self) -> str:
        rows = [
            (f"N = {n:.12g}", row) for n, row in zip(self.sample_sizes, self.estimate, strict=True)
        ]
        if self.limit is not None and self.touching is not None:
            rows += [("limit", self.limit.estimate), ("touching", self.touching)]
        width = max(len(name) for name, _ in rows)
        return "\n".join(
            name.ljust(width) + "".join(f"  {value:.4f}" for value in row) for name, row in rows
        )


def convergence(
    sequence: Mapping[int, Source],
    tests: Sets,
    *,
    limit: Source | None = None,
    margin: float = 0.0,
    space: rs.Polytope | None = None,
    weights: Mapping[int, ArrayLike] | None = None,
    clusters: Mapping[int, ArrayLike] | None = None,
    size: int | None = None,
    rng: Seed = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Convergence:
    """Estimate P(T_N ⊂ K) for each N and each test set K, and the same for the limit.

    Weak convergence implies convergence at K only if the limit does not touch K's boundary from
    inside. The result's ``touching`` shows where it does, and a small `margin` is the remedy.

    Parameters
    ----------
    sequence
        ``{N: random set}``, each in any form that `containment` takes. They are drawn
        independently.
    limit
        The limiting random set.
    margin
        Enlarge each test set by this much in every coordinate.
    space
        The parameter space that holds every realization. Touching its boundary does no harm.
    weights, clusters
        ``{N: values}``, for those of the `sequence` that are samples with weights or clusters.
    tests, size, rng, executor, progress
        As for `containment`.

    Examples
    --------
    >>> import randset as rs
    >>> shrinking = {n: rs.box_family([0, 0], [1 / n, 2 / n]) for n in (1, 10)}
    >>> rs.convergence(shrinking, rs.box([-1, -1], [1, 1])).estimate.ravel()
    array([0.5, 1. ])
    """
    if not isinstance(sequence, Mapping) or not sequence or not all(n > 0 for n in sequence):
        raise ValueError("sequence must be a dict from positive sample sizes N to random sets")
    surveys = {"weights": weights, "clusters": clusters}
    for name, given in surveys.items():
        if given is not None and not (isinstance(given, Mapping) and set(given) <= set(sequence)):
            raise ValueError(f"{name} must be a dict whose keys are sample sizes of the sequence")
    enlarged = enlarge(tests, margin)
    generator = np.random.default_rng(rng)

    def run(source: Source, sets: rs.PolytopeArray, seed: Seed, n: int = 0) -> FunctionalEstimate:
        draws = size if isinstance(source, RandomSet) else None
        survey = {name: given.get(n) for name, given in surveys.items() if given}
        return containment(
            source, sets, **survey, size=draws, rng=seed, executor=executor, progress=progress
        )

    order = sorted(sequence)
    steps = tuple(run(sequence[n], enlarged, generator, n) for n in order)
    at_limit = touching = None
    if limit is not None:
        same_draws = int(generator.integers(2**63))
        at_limit = run(limit, enlarged, same_draws)
        interiors = rs.as_array([_interior(test, space) for test in enlarged])
        touching = at_limit.estimate - run(limit, interiors, same_draws).estimate
    return Convergence(np.array(order, dtype=float), steps, enlarged, at_limit, touching)


def _interior(test: rs.Polytope, space: rs.Polytope | None) -> rs.Polytope:
    """Move inwards the facets of `test` that a point of `space` can cross."""
    if test.is_empty:
        return test
    form = pieces(test._settled)[0][1]
    if form.is_curved or (form.rows is None and not test._faces.are_quick):
        center = middle(form)
        return cast("rs.Polytope", (test - center) * (1 - BOUNDARY_WIDTH) + center)
    if not form.is_bounded:
        rows = facet_rows(form)
        step = BOUNDARY_WIDTH * np.maximum(np.abs(rows.limits[0]), 1.0)
        crossed = space is None or space.support(rows.normals[0]) > (rows.limits + rows.slacks)[0]
        return cast("rs.Polytope", rs.halfspaces(rows.normals[0], rows.limits[0] - step * crossed))
    normals, offsets = test.halfspaces
    crossed = np.ones(len(offsets), dtype=bool)
    if space is not None:
        crossed = space.support(normals) > offsets + test.tolerance + space.tolerance
    if not crossed.any():
        return test
    if test.dim == 0:
        return rs.empty(test.ambient_dim)
    width = max(
        BOUNDARY_WIDTH * float(np.linalg.norm(np.ptp(test.bounds, axis=0))), 16 * test.tolerance
    )
    return rs.from_halfspaces(normals, offsets - width * crossed)
