"""The limit of a private study's own members as N grows, and whether it identifies θ."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

import randset as rs
from curator.estimands.columns import in_words
from curator.estimands.tuning import Tuning
from curator.mechanisms.base import Candidate, PrivateEstimator
from curator.mechanisms.exponential import ExponentialCandidate
from curator.mechanisms.gaussian import Gaussian, GaussianCandidate
from curator.mechanisms.subsample import SubsampleCandidate
from curator.models.budgets import BudgetSequence, Rate, regime_of
from curator.models.finite import FiniteSample
from curator.models.members import Members
from curator.models.protocol import Atoms, ModelBase, checked_thetas
from curator.privacy.budget import Budget
from curator.privacy.sums import STEP, Steps
from curator.studies.base import Study
from curator.studies.candidates import read_candidate
from curator.studies.load import private_study
from curator.studies.private import MAX_ROWS, PrivateStudy
from randset.types import FilePath, Floats, Seed

_POPULATION_ROWS = 10**15
"""A table this long stands for its population."""
_MOST_DRAWN_ROWS = 100_000
_FARTHEST_LEVEL = 1e-4
"""A level is followed down to this share of the study's own, which the terms still resolve."""
_LEAST_BUDGET = 1e-29
_NOISE = {1: "explodes", 2: "vanishes", 3: "settles"}


class CandidateLimit:
    """One of a study's candidates along a sequence, from the study's own simulated releases."""

    def __init__(
        self, study: PrivateStudy, candidate: Candidate, sequence: BudgetSequence, theta: Floats
    ) -> None:
        self._study, self._sequence, self._theta = study, sequence, theta
        self._keys = candidate.model_dump()
        self._tuning = cast(Tuning, candidate)
        self._in_blocks = isinstance(candidate, SubsampleCandidate)
        self._is_gaussian = isinstance(candidate, GaussianCandidate)
        self._on_grid = isinstance(candidate, ExponentialCandidate)
        if self._in_blocks:  # their mean has the noise of one block with all the blocks' ε
            self._keys["blocks"] = 1
        self._rows, self._shrinking = MAX_ROWS, 0.0
        if sequence.level is not None:
            self._follow(sequence.level)
        self.is_unbiased = not self._on_grid and (
            self._shrinking < 0 or not self._keys.get(self._level_key)
        )
        self.power = self._precision_power()
        self.regime = regime_of(self.power)

    @property
    def _level_key(self) -> str:
        return getattr(self._tuning, "level_key", "")

    def _follow(self, level: Rate) -> None:
        """Go as far along the level's sequence as stands for its limit."""
        key = self._level_key
        if key not in self._keys:
            raise ValueError(f"the {self._study.estimand.summary} has no level to tune")
        if not level.power:
            self._keys[key] = level.constant
            return
        own = float(self._study.levels.min()) or level(self._study.rows)
        pair = self._study_at(self._rows, **{key: (own, own / 2)})
        grows = pair.levels[-1, 0] > pair.levels[0, 0]
        if grows != (level.power > 0):
            direction = "grow" if grows else "shrink"
            raise ValueError(
                f"{key} must {direction} with N or stay fixed, or nothing is left of θ"
            )
        if grows:  # it passes the public bounds
            self._keys[key] = None
            return
        farthest = np.log(_FARTHEST_LEVEL * own / level.constant) / level.power
        self._rows = round(np.exp(np.clip(farthest, np.log(1e5), np.log(MAX_ROWS))))
        self._keys[key], self._shrinking = level(self._rows), level.power

    def _study_at(self, rows: int, **keys: Any) -> PrivateStudy:
        candidate = read_candidate(self._study.estimand.tuning_table, self._keys | keys)
        simulation = self._study.simulation.model_copy(update={"method": "auto"})
        update = {"rows": rows, "candidates": (candidate,), "simulation": simulation}
        return self._study.model_copy(update=update)

    def _model(self, rows: int, **keys: Any) -> FiniteSample:
        return self._study_at(rows, **keys).model

    def _precision_power(self) -> float:
        """The power of N that the noise is inversely proportional to."""
        sequence = self._sequence
        power = sequence.epsilon.power
        if self._is_gaussian:  # A fixed δ bounds σ, however small ε becomes.
            power = power - sequence.gamma if sequence.gamma else 0
        rows = 1 + self._shrinking * self._level_exponent() if self._shrinking else 1
        if self._in_blocks:
            if sequence.blocks.power >= rows:
                raise ValueError("blocks must grow more slowly than the rows that the level keeps")
            return power + sequence.blocks.power
        (mechanism,) = self._model(self._rows).mechanisms
        return power + rows * (not mechanism.parts[0].noise_on_estimate)

    def _level_exponent(self) -> float:
        """The a, to the nearest half, for which noise on sums gives an error like level**-a."""
        key, variances = self._level_key, []
        plain = {"mechanism": "laplace", "epsilon": 1e6, "delta": 0, "blocks": None, "grid": None}
        level = (float(self._study.levels.min()) or self._keys[key]) / 16
        for each in level, level / 16:
            model = self._model(MAX_ROWS, **plain, **{key: each})
            thetas = np.tile(self._theta, (8, 1))
            evidence = model.simulate(thetas, 0).evidence
            variances.append(evidence.noise)
        growth = np.median(np.log(variances[1] / variances[0]), axis=0).max() / np.log(16)
        return round(float(growth)) / 2

    def _budget(self) -> dict[str, float]:
        """A budget at the farthest N that gives the limit's noise, where it does not vanish."""
        sequence, rows = self._sequence, self._rows
        epsilon = sequence.epsilon(rows)
        if self._in_blocks:
            epsilon *= sequence.blocks(rows) / self._study.data.max_rows
        if self.regime != 3:
            epsilon = 1e6 if self.regime == 2 else min(epsilon, 1 / rows) * 1e-9
        if self._is_gaussian and (sequence.gamma or self.regime == 1):
            sd = rows**sequence.gamma / epsilon
            for _ in range(4):
                epsilon *= (
                    Gaussian(1, Budget.of(max(epsilon, _LEAST_BUDGET), _LEAST_BUDGET)).sd / sd
                )
            return {"epsilon": max(epsilon, _LEAST_BUDGET), "delta": _LEAST_BUDGET}
        if self._is_gaussian and sequence.epsilon.power:
            epsilon = 0
        return {"epsilon": max(epsilon, _LEAST_BUDGET)}

    @cached_property
    def _farthest(self) -> FiniteSample:
        if self.regime == 2 and not self._on_grid:
            return self._model(_POPULATION_ROWS)
        if self._model(self._rows).method == "rows":  # a black box must be given every row
            self._rows = _MOST_DRAWN_ROWS
        return self._model(self._rows, **self._budget())

    def points(self, thetas: Floats, rng: np.random.Generator) -> Floats:
        """The limits (K, J, p) of its members, each in a population of its own."""
        if self.regime == 2 and self.is_unbiased:
            return thetas[:, None]
        model = self._farthest
        if self.regime != 2 or self._on_grid:
            return model.simulate(thetas, rng).points
        (mechanism,), repeats = model.mechanisms, 4
        (sums,) = model.data.samples(thetas, repeats, "normal", rng).sums([mechanism], rng)
        values = _without_noise(mechanism, sums).reshape(repeats, len(thetas), -1, thetas.shape[1])
        doubt = 10 * np.ptp(values, axis=0) + 4 * STEP * (model.frame.upper - model.frame.lower)
        points, thetas = model.frame.project(values.mean(axis=0)), thetas[:, None]
        unpenalised = self._study_at(self._rows).levels == 0
        return np.where((abs(points - thetas) <= doubt) | unpenalised, thetas, points)

    def __str__(self) -> str:
        noise = f"the noise {_NOISE[self.regime]}"
        if self.regime != 3:
            noise += f" like N^{in_words(round(-self.power, 6))}"
        if self.is_unbiased:
            return noise
        if not self._on_grid and not isinstance(self._keys[self._level_key], float):
            return f"{noise}, and each {self._level_key} of the ladder keeps any bias that it has"
        fixed = "grid" if self._on_grid else self._level_key
        return f"{noise}, and the fixed {fixed} keeps any bias that it has"


@np.errstate(all="ignore")
def _without_noise(mechanism: PrivateEstimator, sums: Steps) -> Floats:
    """Every level's estimates, (K, J, p)."""
    pairs = zip(mechanism.parts, mechanism.by_part(mechanism.noiseless(sums)), strict=True)
    each = [(part.exact_evidence(own).estimate, part.dim) for part, own in pairs]
    return np.concatenate([values.reshape(len(sums), -1, dim) for values, dim in each], axis=-1)


class LimitOfStudy(ModelBase):
    """The hull of the candidates' limits. A ladder gives the box that its levels span."""

    def __init__(self, space: rs.Polytope, limits: Sequence[CandidateLimit], boxed: bool) -> None:
        self.space, self._limits, self._boxed = space, limits, boxed

    def simulate(self, thetas: ArrayLike, rng: Seed = None) -> rs.PolytopeArray:
        """Draw one set for each of the (K, p) `thetas`."""
        values, generator = checked_thetas(thetas, self.space), np.random.default_rng(rng)
        points = np.hstack([limit.points(values, generator) for limit in self._limits])
        if self._boxed:
            return cast(rs.PolytopeArray, rs.box(points.min(axis=1), points.max(axis=1)))
        return Members(points).sets

    def atoms(self, thetas: ArrayLike) -> Atoms | None:
        """The exact law, if every member tends to θ."""
        if not all(limit.regime == 2 and limit.is_unbiased for limit in self._limits):
            return None
        sets = self.simulate(thetas)
        return Atoms(sets, np.ones((len(sets), 1)))


@dataclass(frozen=True, eq=False, repr=False)
class StudyIdentification:
    """What a private study's members tend to as N grows. Print it for the reasons.

    Attributes
    ----------
    regimes, reasons
        For each sequence and candidate, by label: 1 if its noise explodes, 2 if it vanishes and 3
        if it settles, and the same in words.
    model
        The limit at every θ, which `curator.calibrate` can be given draws of.
    theta, random_set, identification
        The θ that was tried, the limiting random set there, and `randset.identify`'s verdict on it.

    Examples
    --------
    >>> import curator
    >>> curator.identify("mean").regimes
    {'candidate 1 (laplace)': 2}
    """

    regimes: dict[str, int]
    reasons: dict[str, str]
    model: LimitOfStudy
    theta: Floats
    random_set: rs.RandomSet
    identification: rs.Identification

    @property
    def verdict(self) -> str:
        """``"identified"``, ``"biased"``, ``"inconsistent"`` or ``"not refuted"``."""
        return self.identification.verdict

    def __bool__(self) -> bool:
        return bool(self.identification)

    def __repr__(self) -> str:
        lines = [f"{label}: {reason}" for label, reason in self.reasons.items()]
        theta = ", ".join(f"{value:.6g}" for value in self.theta[:6]) + ", …" * (
            len(self.theta) > 6
        )
        return "\n".join([*lines, f"At θ₀ = {theta}, {self.identification}"])


def identify(
    study: Study | FilePath,
    sequences: BudgetSequence | Sequence[BudgetSequence] | None = None,
    theta: ArrayLike | None = None,
    *,
    size: int = 400,
    rng: Seed = 0,
) -> StudyIdentification:
    """The limiting random set of a private study as N grows, and whether it identifies θ.

    No data are read and no budget is spent.

    Parameters
    ----------
    sequences : BudgetSequence, or several
        How ε and the level change with N. Every candidate follows each of them, and the set is
        the hull of all their limits. By default the candidates stay as they are.
    theta : (p,) array_like, optional
        The true value. By default one in the middle of those that the study expects.
    size
        The number of sets to draw, where the law is not exact.

    Examples
    --------
    >>> import curator
    >>> curator.identify("quantile").verdict
    'identified'
    """
    study = private_study(study)
    frame, model = study.frame, study.model
    if theta is None:
        # Steps of the golden ratio keep coordinates apart, as distinct quantiles must be.
        shares = 0.55 + 0.15 * ((1 / 3 + 0.618034 * np.arange(len(frame.lower))) % 1)
        point = model.stretch((frame.lower + shares * (frame.upper - frame.lower))[None])[0]
    else:
        (point,) = checked_thetas(np.reshape(theta, (1, -1)), study.space)
        if not np.allclose(study.estimand.attainable(point[None]), point, rtol=1e-9, atol=0):
            raise ValueError(f"no population has {point.tolist()} as its {study.estimand.summary}")
    listed = [sequences] if isinstance(sequences, BudgetSequence | None) else list(sequences)
    if not listed:
        raise ValueError("give at least one sequence")
    limits = {
        f"sequence {i}, " * (len(listed) > 1) + f"candidate {j} ({each.mechanism})": CandidateLimit(
            study, each, _for_candidate(sequence, each), point
        )
        for i, sequence in enumerate(listed, 1)
        for j, each in enumerate(study.candidates, 1)
    }
    is_ladder = len(study.labels) > len(study.candidates)
    limit = LimitOfStudy(study.space, list(limits.values()), is_ladder and len(limits) == 1)
    random_set = limit.random_set(point)
    drawn: dict[str, Any] = {} if limit.atoms(point[None]) else {"size": size, "rng": rng}
    return StudyIdentification(
        regimes={label: each.regime for label, each in limits.items()},
        reasons={label: str(each) for label, each in limits.items()},
        model=limit,
        theta=point,
        random_set=random_set,
        identification=rs.identify(random_set, point, margin=0, space=study.space, **drawn),
    )


def _for_candidate(sequence: BudgetSequence | None, candidate: Candidate) -> BudgetSequence:
    if sequence is None:
        blocks = getattr(candidate, "blocks", None)
        sequence = BudgetSequence(epsilon=Rate(candidate.epsilon))
        return replace(sequence, blocks=Rate(blocks)) if blocks else sequence
    if not isinstance(sequence, BudgetSequence):
        raise ValueError(f"a sequence must be a BudgetSequence, not {type(sequence).__name__}")
    if sequence.epsilon.power > 0:
        raise ValueError("epsilon must not grow with N: in the limit it would protect nothing")
    if sequence.kept != BudgetSequence().kept:
        raise ValueError("a study's own level decides how many rows are kept; leave out kept")
    if sequence.level is None and sequence.trim != Rate():
        return replace(sequence, level=sequence.trim)
    return sequence


def sequence_from(
    study: PrivateStudy, epsilon_power: float, level_power: float
) -> BudgetSequence | None:
    """The sequence with these powers that has the study's own ε and level at its own N."""
    if not epsilon_power and not level_power:
        return None
    (candidate, *others), levels = study.candidates, np.unique(study.levels[-1])
    if others or (level_power and len(levels) > 1):
        raise ValueError("powers need one candidate and one level to start from; use Python")
    if not max(abs(epsilon_power), abs(level_power)) <= 10:
        raise ValueError("a power must be from -10 to 10")
    epsilon = Rate(candidate.epsilon / study.rows**epsilon_power, epsilon_power)
    level = Rate(levels[0] / study.rows**level_power, level_power) if level_power else None
    return replace(_for_candidate(None, candidate), epsilon=epsilon, level=level)
