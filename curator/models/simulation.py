"""Laying θ out over the space, and drawing a set at each."""

from __future__ import annotations

import warnings
from concurrent.futures import Executor
from functools import partial
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

import randset as rs
from curator.models.members import Members
from curator.models.protocol import Model, checked_thetas
from curator.models.shapes import FEW_DIMENSIONS, are_boxes, facet_slacks
from randset.types import Floats, Progress, Seed

_CHUNK_SIZE = 2048
_LEAST_SHARE = 0.01
"""A space that fills less of its bounding box than this is sampled directly."""


def lay_out(
    space: rs.Polytope,
    size: int,
    layout: Literal["sobol", "grid"] = "sobol",
    *,
    margin: float = 0.0,
    rng: Seed = None,
) -> Floats:
    """Spread values of θ strictly inside `space`, (K, p).

    Parameters
    ----------
    size
        How many. A grid has the same number of cells on each axis, so it gives about as many.
    layout
        A scrambled Sobol sequence, or the midpoints of a grid's cells. A flat space, or one that
        fills under 1% of its bounding box, gets uniform draws instead. So does any but a box above
        8 dimensions.
    margin
        Shrink the space about its centre first, by this share of its width on each side.

    Examples
    --------
    >>> import curator
    >>> import randset as rs
    >>> curator.models.lay_out(rs.box([0], [1]), 4, "grid").ravel()
    array([0.125, 0.375, 0.625, 0.875])
    """
    if layout not in ("sobol", "grid"):
        raise ValueError(f'layout must be "sobol" or "grid", not {layout!r}')
    if not size >= 1 or not 0 <= margin < 0.5:
        raise ValueError(f"need size ≥ 1 and 0 ≤ margin < 0.5, not {size} and {margin}")
    size, generator = int(size), np.random.default_rng(rng)
    lower, upper = space.bounds
    share = _share_of_box(space)
    if share < _LEAST_SHARE:
        with warnings.catch_warnings(action="ignore", category=rs.ApproximationWarning):
            thetas = space.sample(size, rng=generator)  # nearly uniform is even enough
    else:
        normals, offsets = space.halfspaces
        if layout == "grid":
            unit = _midpoints(size / share, len(lower))
        else:
            unit = _sobol((1.05 * size + 64) / share, len(lower), generator)
        thetas = lower + unit * (upper - lower)
        thetas = thetas[(thetas @ normals.T < offsets - facet_slacks(space)).all(axis=1)]
        thetas = thetas if layout == "grid" else thetas[:size]
    return np.asarray(thetas + 2 * margin * (space.centroid - thetas) if margin else thetas)


def _share_of_box(space: rs.Polytope) -> float:
    """How much of its bounding box Θ fills. In many dimensions, it is 0 unless Θ is a box."""
    lower, upper = space.bounds
    if space.dim < len(lower):
        return 0.0
    if len(lower) > FEW_DIMENSIONS:
        return float(are_boxes(space))
    return float(space.volume / np.prod(upper - lower))


def simulate_sets(
    model: Model,
    thetas: ArrayLike,
    *,
    rng: Seed = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
    stage: str = "Simulating",
) -> rs.PolytopeArray | Members:
    """Draw one set at each of the (K, p) `thetas`. The result does not depend on `executor`.

    Examples
    --------
    >>> import curator
    >>> import randset as rs
    >>> model = curator.models.RegimeLimit(rs.box([0], [1]))
    >>> curator.models.simulate_sets(model, [[0.5], [0.5]], rng=0).volume
    array([0.5, 0.5])
    """
    values = checked_thetas(thetas, model.space)
    starts = range(0, len(values), _CHUNK_SIZE)
    seeds = _seeds(rng, len(starts))
    jobs = (
        partial(_simulate, model, values[start : start + _CHUNK_SIZE], seed)
        for start, seed in zip(starts, seeds, strict=True)
    )
    parts = list(rs.run_chunks(jobs, len(values), _CHUNK_SIZE, executor, progress, stage))
    members = [part for part in parts if isinstance(part, Members)]
    if members:
        return type(members[0]).concatenate(members)
    return rs.concatenate([part for part in parts if not isinstance(part, Members)])


def simulate_pairs(
    model: Model,
    size: int,
    *,
    layout: Literal["sobol", "grid"] = "sobol",
    margin: float = 0.0,
    rng: Seed = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> tuple[Floats, rs.PolytopeArray | Members]:
    """The input of `curator.calibrate`: θ's from `lay_out`, and a set drawn at each.

    Examples
    --------
    >>> import curator
    >>> import randset as rs
    >>> model = curator.models.RegimeLimit(rs.box([0], [1]))
    >>> thetas, sets = curator.models.simulate_pairs(model, 100, rng=0)
    >>> thetas.shape, bool(sets.contains(thetas).all())
    ((100, 1), True)
    """
    for_thetas, for_sets = _seeds(rng, 2)
    thetas = lay_out(model.space, size, layout, margin=margin, rng=for_thetas)
    if hasattr(model, "stretch"):
        thetas = model.stretch(thetas)
    return thetas, simulate_sets(model, thetas, rng=for_sets, executor=executor, progress=progress)


def _seeds(rng: Seed, count: int) -> list[np.random.SeedSequence]:
    entropy = np.random.default_rng(rng).integers(2**63, size=4).tolist()
    return np.random.SeedSequence(entropy).spawn(count)


def _simulate(model: Model, thetas: Floats, seed: Seed) -> rs.PolytopeArray | Members:
    sets = model.simulate(thetas.copy(), np.random.default_rng(seed))
    if not isinstance(sets, rs.PolytopeArray | Members):
        raise ValueError(
            f"the model must simulate a PolytopeArray or Members, not {type(sets).__name__}"
        )
    if (len(sets), sets.ambient_dim) != thetas.shape:
        raise ValueError(
            f"the model simulated {len(sets)} sets of dimension {sets.ambient_dim} "
            f"for {len(thetas)} values of θ of dimension {thetas.shape[1]}"
        )
    return sets


def _midpoints(about: float, p: int) -> Floats:
    cells = max(2, round(about ** (1 / p)))
    if p > FEW_DIMENSIONS and cells**p > 4 * about:
        raise rs.LimitError(
            f"a grid in {p} dimensions would have {cells}^{p} points, far more than the "
            f'{about:,.0f} asked for; use the layout "sobol"'
        )
    return (np.indices((cells,) * p).reshape(p, -1).T + 0.5) / cells


def _sobol(least: float, p: int, rng: np.random.Generator) -> Floats:
    from scipy.stats import qmc

    return np.asarray(qmc.Sobol(p, rng=rng).random_base2(int(np.ceil(np.log2(least)))))
