"""Calibration: from simulated pairs (θ, T) to a mapping and its honest error."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import suppress
from numbers import Integral
from typing import Any, Literal, cast

import numpy as np
from numpy.polynomial import Legendre
from numpy.typing import ArrayLike

import randset as rs
from curator.mappings.checks import SetsLike, SetsOrMembers, checked_sets, checked_space
from curator.mappings.choosing import Contender, Contest, Sample, check_enough
from curator.mappings.families import FAMILIES
from curator.mappings.fit import Fit, HeldOut, rmse
from curator.mappings.fitting import refit, stream_features
from curator.mappings.levels import fit_levels
from curator.mappings.mapping import DecisionMapping
from curator.mappings.record import MAX_DEGREE, FamilyName, MappingRecord
from curator.mappings.split import split_by_theta
from curator.mappings.units import axis_weights
from curator.models.members import MeasuredMembers, Members, as_sets
from curator.models.protocol import checked_thetas
from curator.models.shapes import FEW_DIMENSIONS, are_boxes, has_few_faces
from randset.types import Floats, Progress, Seed

_MOST_INTEGRATED_DIMENSIONS = 16


def calibrate(
    thetas: ArrayLike,
    sets: SetsLike,
    space: rs.Polytope,
    family: FamilyName | Literal["auto"] = "auto",
    degree: int | Literal["auto"] = "auto",
    *,
    tolerance: float = 0.05,
    rng: Seed = 0,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Fit:
    """Fit a decision mapping τ so that τ(T_k) is near θ_k, and check it on unseen sets.

    The distinct θ's are dealt out at random: 60% to fit each candidate, 20% to choose among them,
    and 20% to measure the winner, which is first refitted on the other 80%.

    Parameters
    ----------
    thetas : (K, p) array_like
        The parameter behind each set.
    sets : PolytopeArray or Members
        K non-empty sets.
    space : Polytope
        Θ, which holds every set and every θ.
    family : {"auto", "divergence", "centroid", "vertex", "axiswise", "members", "levels"}
        ``"auto"`` tries all that apply, and the plain centroid. For a ladder it takes ``"levels"``.
    degree : int or "auto"
        The degree of the family's polynomial, up to 40.
    tolerance
        The error that counts as recovering θ, as a share of the spread of `thetas`.
    rng
        The seed of the split and of the uniform baseline.
    executor
        Where the sets' features are computed. The result is the same on any.
    progress
        Called as ``progress(stage, done, total)``.

    Returns
    -------
    Fit
        ``.mapping``, ``.rmse``, ``.baselines`` and ``.within_tolerance``, among others.

    Examples
    --------
    >>> import curator
    >>> import randset as rs
    >>> model = curator.models.RegimeLimit(rs.box([0], [1]))
    >>> thetas, sets = curator.models.simulate_pairs(model, 100, rng=0)
    >>> fit = curator.calibrate(thetas, sets, model.space, family="vertex", degree=1)
    >>> fit.rmse < 1e-8, fit.baselines["centroid"] > 0.1
    (True, True)
    """
    _check_settings(family, degree, tolerance, rng)
    degree = degree if degree == "auto" else int(degree)
    batch = checked_sets(sets, checked_space(space))
    values = checked_thetas(thetas, space)
    if len(values) != len(batch):
        raise ValueError(f"there are {len(values)} thetas for {len(batch)} sets")
    generator = np.random.default_rng(rng)
    split = split_by_theta(values, generator)
    seen = np.concatenate([split.fitting, split.choosing])
    spread = rmse(values.mean(axis=0), values)
    candidates: list[Contender] = []
    skipped: dict[FamilyName, str] = {}
    limit, weights, stored = len(values), axis_weights(values[seen], space), _space_keys(space)
    if _is_ladder(batch) and family in ("auto", "levels"):
        ladders = cast(MeasuredMembers, batch[seen])
        coefficients = fit_levels(ladders, values[seen]).tolist()
        record = MappingRecord(family="levels", degree=0, coefficients=coefficients, **stored)
    elif _is_one_member(batch) and family == "auto":
        record = MappingRecord(family="members", degree=0, coefficients=(1.0,), **stored)
    else:
        if family != "members":
            check_enough(len(split.fitting), degree)
        # A few dozen coefficients are settled by thousands of sets. Only the winner sees them all.
        limit = _sample_limit(batch[split.fitting[:256]])
        fitting, choosing = split.fitting[:limit], split.choosing[: limit // 2]
        contest = Contest(
            space,
            Sample(values[fitting], batch[fitting]),
            Sample(values[choosing], batch[choosing]),
            weights,
            exact=1e-12 * spread + 1e-14 * float(abs(values * weights).max()),
            executor=executor,
            progress=progress,
        )
        candidates, skipped = contest.run(family, degree)
        winner = contest.winner(candidates)
        refitted = _refitted(contest, winner, Sample(values[seen], batch[seen]))
        record = _record(winner, refitted, stored, batch)
    mapping = DecisionMapping(record)

    unseen = batch[split.held_out]
    held_out = HeldOut(values[split.held_out], unseen, mapping(unseen, progress=progress))
    fit = Fit(
        mapping=mapping,
        rmse=rmse(held_out.selected, held_out.thetas),
        baselines=baselines_on(held_out, limit // 3, generator),
        spread=spread,
        tolerance=tolerance * spread,
        axis_weights=weights,
        trials=tuple(candidate.trial for candidate in candidates),
        skipped=skipped,
        held_out=held_out,
        size=len(values),
        seed=int(rng) if isinstance(rng, Integral) else None,
        settings={"family": family, "degree": str(degree), "tolerance": str(tolerance)},
    )
    return fit.with_record(accuracy=fit.accuracy)


def _is_ladder(sets: SetsOrMembers) -> bool:
    return isinstance(sets, MeasuredMembers) and sets.is_ladder


def _is_one_member(sets: SetsOrMembers) -> bool:
    return isinstance(sets, Members) and len(sets.names) == 1


def _space_keys(space: rs.Polytope) -> dict[str, Any]:
    """The keys of mapping.json that hold Θ."""
    if space.ambient_dim > FEW_DIMENSIONS and are_boxes(space):
        return {"space": np.array(space.bounds).tolist(), "corners": True}
    return {"space": space.vertices.tolist()}


def _check_settings(family: object, degree: object, tolerance: float, rng: Seed) -> None:
    if family not in ("auto", *FAMILIES):
        raise ValueError(f"family must be one of auto, {', '.join(FAMILIES)}, not {family!r}")
    if degree != "auto" and not (isinstance(degree, Integral) and 0 <= int(degree) <= MAX_DEGREE):
        raise ValueError(
            f'degree must be "auto" or a whole number from 0 to {MAX_DEGREE}, not {degree!r}'
        )
    if not 0 < tolerance < np.inf:
        raise ValueError(f"tolerance must be a positive share of θ's spread, not {tolerance}")
    if isinstance(rng, Integral) and int(rng) < 0:
        raise ValueError(f"the seed must be 0 or more, not {rng}")


def _sample_limit(some: SetsOrMembers) -> int:
    """How many sets to fit each candidate on: fewer where each takes more work."""
    sets, p = as_sets(some), some.ambient_dim
    if p <= FEW_DIMENSIONS:
        return int(np.clip(100_000 / sets.n_vertices.mean(), 1500, 12_000))
    limit, dim = 24_000 // p, int(sets.dim.max())  # each set gives p equations
    if FEW_DIMENSIONS < dim <= _MOST_INTEGRATED_DIMENSIONS and not are_boxes(sets):
        limit >>= dim - FEW_DIMENSIONS  # each dimension doubles the faces to integrate over
    return max(limit, 100)


def _refitted(contest: Contest, winner: Contender, seen: Sample) -> Floats:
    """The winner's coefficients after one streamed pass over every set that is not held out."""
    family, previous, trial = winner
    if len(previous) == 1 or (family.is_mean and trial.rmse <= contest.exact):
        return previous
    chunks = stream_features(
        family, seen.sets, trial.degree, contest.executor, contest.progress, "Fitting on all sets"
    )
    coefficients = refit(family, chunks, seen.thetas, contest.weights, previous)
    if family.name in ("members", "divergence"):
        return coefficients
    # For a ratio the pass is one step of a descent, which may overshoot.
    features = contest.features(family, contest.choosing, trial.degree)
    return coefficients if contest.error(family, features, coefficients) < trial.rmse else previous


def _record(
    winner: Contender, coefficients: Floats, space: dict[str, Any], sets: SetsOrMembers
) -> MappingRecord:
    family, labels = winner.family, None
    if family.name == "members":
        assert isinstance(sets, Members)
        coefficients, labels = coefficients / coefficients.sum(), sets.labels
    elif family.is_mean:
        coefficients = coefficients / coefficients.max()
    else:
        # μ(0) = 0 fixes α_0. It plays no part in the target, so an overflow is stored as 0.
        with np.errstate(over="ignore", invalid="ignore"):
            at_zero = Legendre(coefficients, domain=family.domain)(0.0)
        coefficients = np.append(-at_zero if np.isfinite(at_zero) else 0.0, coefficients[1:])
    return MappingRecord(
        family=family.name,
        degree=winner.trial.degree,
        coefficients=tuple(coefficients.tolist()),
        **space,
        domain=None if family.name == "members" else family.domain,
        members=labels,
    )


def baselines_on(held_out: HeldOut, limit: int, rng: np.random.Generator) -> dict[str, float]:
    """The errors of simple rules. The two costly ones use at most `limit` sets."""
    if _is_ladder(held_out.sets) or _is_one_member(held_out.sets):
        return {}  # the middle of a ladder is no rule at all, and one point leaves no choice
    thetas, sets = held_out.thetas, as_sets(held_out.sets)
    some = sets[:limit]
    rules: dict[str, Callable[[], Floats]] = {
        "centroid": lambda: sets.centroid,
        "steiner": lambda: some.steiner_point,
        "uniform": lambda: some.sample(1, rng=rng, method="exact")[:, 0],
    }
    errors = {}
    for name, rule in rules.items() if has_few_faces(sets) else ():
        with suppress(rs.LimitError):
            points = rule()
            errors[name] = rmse(points, thetas[: len(points)])
    if isinstance(held_out.sets, Members):
        for name, points in zip(
            held_out.sets.names, held_out.sets.points.swapaxes(0, 1), strict=True
        ):
            errors[f"member {name}"] = rmse(points, thetas)
    return errors
