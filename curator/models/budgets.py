"""Budget sequences: the regime of each mechanism as N grows, and the limiting random set."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

import randset as rs
from curator.mechanisms.kinds import MECHANISMS, find_mechanism
from curator.models.members import Members
from curator.models.protocol import Atoms, ModelBase, checked_thetas
from curator.models.regimes import RegimeLimit
from curator.privacy.statistics import Frame
from randset.types import Floats, Seed

_SAME_POWER = 1e-9  # so that powers such as 1/3 and 2/3 cancel


def regime_of(power: float) -> int:
    """The regime of noise that is inversely proportional to this power of N."""
    return 3 if abs(power) < _SAME_POWER else 2 if power > 0 else 1


@dataclass(frozen=True)
class Rate:
    """The sequence ``constant * N**power``. Call it on N for its value.

    Examples
    --------
    >>> import curator
    >>> curator.models.Rate(2, 0.5)(100)
    20.0
    """

    constant: float = 1.0
    power: float = 0.0

    def __post_init__(self) -> None:
        if not (0 < self.constant < math.inf and math.isfinite(self.power)):
            raise ValueError(f"a rate needs a positive constant and a finite power, not {self}")

    def __call__(self, rows: float) -> float:
        return float(self.constant * rows**self.power)

    def __mul__(self, other: Rate) -> Rate:
        return Rate(self.constant * other.constant, self.power + other.power)

    def __pow__(self, exponent: float) -> Rate:
        return Rate(self.constant**exponent, self.power * exponent)


@dataclass(frozen=True, kw_only=True)
class BudgetSequence:
    """How a candidate's budget and tuning change with N.

    Attributes
    ----------
    epsilon, kept, trim : Rate
        ε_N; n_N, the number of rows kept; and the trimming level ω_N. By default 1, N and 1.
    level : Rate, optional
        For `curator.identify`: a study's clip, trim, bandwidth or ridge. By default `trim` if that
        is given, and otherwise the study's own, which stays fixed.
    blocks : Rate
        K_N, for subsample and aggregate. By default √N.
    gamma : float
        The Gaussian mechanism's δ_N falls like exp(−n_N^(2γ) / 2), for γ from 0 to ½.

    Examples
    --------
    >>> import curator
    >>> from curator.models import BudgetSequence, Rate
    >>> BudgetSequence(epsilon=Rate(1, -1)).regime("laplace")
    3
    """

    epsilon: Rate = Rate()
    kept: Rate = Rate(1, 1)
    trim: Rate = Rate()
    blocks: Rate = Rate(1, 0.5)
    gamma: float = 0.0
    level: Rate | None = None

    def __post_init__(self) -> None:
        for name in "epsilon", "kept", "trim", "blocks":
            if not isinstance(getattr(self, name), Rate):
                raise ValueError(f"{name} must be a Rate(constant, power)")
        if not isinstance(self.level, Rate | None):
            raise ValueError("level must be a Rate(constant, power)")
        if not 0 < self.kept.power <= 1:
            raise ValueError("kept must grow with N, and no faster: its power must be in (0, 1]")
        if self.trim.power > 0 or self.blocks.power < 0:
            raise ValueError("trim must not grow with N, and blocks must not shrink")
        if not 0 <= self.gamma <= 0.5:
            raise ValueError(f"gamma must be from 0 to 0.5, not {self.gamma}")

    def precision(self, mechanism: str) -> Rate:
        """The sequence that the mechanism's noise is inversely proportional to."""
        return find_mechanism(mechanism).precision(self)

    def regime(self, mechanism: str) -> int:
        """1 if the mechanism's noise explodes, 2 if it vanishes, and 3 if it settles."""
        return regime_of(self.precision(mechanism).power)

    @property
    def regimes(self) -> dict[str, int]:
        """The regime of each mechanism."""
        return {mechanism: self.regime(mechanism) for mechanism in MECHANISMS}


class BudgetLimit(ModelBase):
    """The limit of T_N for a trimmed mean: one candidate for each sequence and mechanism.

    ``random_set(theta)`` gives the limiting random set.

    Parameters
    ----------
    space : Polytope
        Θ, a box.
    sequences : BudgetSequence, or several
    mechanisms : str, or several
        By default Laplace alone.
    width : float or (p,) array
        The range of a numerator, taken with 0, which sets the scale of the noise in regime 3.

    Attributes
    ----------
    regimes : dict
        Each candidate's regime, by label.

    Examples
    --------
    >>> import curator
    >>> import randset as rs
    >>> from curator.models import BudgetLimit, BudgetSequence, Rate
    >>> sequences = [BudgetSequence(epsilon=Rate(1, -2)), BudgetSequence()]
    >>> BudgetLimit(rs.box([0], [1]), sequences).regimes
    {'sequence 1, laplace': 1, 'sequence 2, laplace': 2}
    """

    def __init__(
        self,
        space: rs.Polytope,
        sequences: BudgetSequence | Sequence[BudgetSequence],
        mechanisms: str | Sequence[str] = "laplace",
        *,
        width: ArrayLike = 1.0,
    ) -> None:
        listed = [sequences] if isinstance(sequences, BudgetSequence) else list(sequences)
        names = [mechanisms] if isinstance(mechanisms, str) else list(dict.fromkeys(mechanisms))
        if not listed or not names:
            raise ValueError("give at least one sequence and one mechanism")
        if "subsample" in names and any(each.blocks.power >= each.kept.power for each in listed):
            raise ValueError("blocks must grow more slowly than kept, or the blocks run empty")
        self.space, self._candidates = space, list(product(listed, names))
        self.regimes = {
            f"sequence {number}, {name}": sequence.regime(name)
            for (number, sequence), name in product(enumerate(listed, 1), names)
        }
        self._plain = RegimeLimit(space, list(self.regimes.values()), shared=True)
        self._frame = Frame(*space.bounds, rows=0)
        self._width = np.asarray(width, dtype=float)
        fits = self._width.shape in ((), (space.ambient_dim,))
        if not fits or not np.all(np.isfinite(self._width) & (self._width > 0)):
            raise ValueError(f"width must be one positive number, or one for each axis: {width!r}")

    def members(self, thetas: ArrayLike, rng: Seed = None) -> Members:
        """Draw each candidate's limit at each of the (K, p) `thetas`."""
        values, generator = checked_thetas(thetas, self.space), np.random.default_rng(rng)
        points = [self._limit(*candidate, values, generator) for candidate in self._candidates]
        return Members(np.stack(points, axis=1), list(self.regimes))

    def simulate(self, thetas: ArrayLike, rng: Seed = None) -> rs.PolytopeArray:
        """Draw one set for each of the (K, p) `thetas`."""
        return self.members(thetas, rng).sets

    def atoms(self, thetas: ArrayLike) -> Atoms | None:
        """The exact law, if every candidate tends to θ or to the corners of Θ."""
        values, rng = checked_thetas(thetas, self.space), np.random.default_rng(0)
        for sequence, name in self._candidates:
            spread = MECHANISMS[name].exploded(values[:1], self._frame, rng)
            if sequence.regime(name) == 1 and spread is not None:
                return None
        return self._plain.atoms(thetas)

    def __repr__(self) -> str:
        return f"<BudgetLimit: {self.regimes}>"

    def _limit(
        self, sequence: BudgetSequence, name: str, thetas: Floats, rng: np.random.Generator
    ) -> Floats:
        mechanism, frame, regime = MECHANISMS[name], self._frame, sequence.regime(name)
        if regime == 2:
            return thetas
        if regime == 3:
            precision = sequence.precision(name).constant
            return mechanism.settled(thetas, frame, self._width, precision, rng)
        if (points := mechanism.exploded(thetas, frame, rng)) is not None:
            return points
        return np.where(rng.random(thetas.shape) < 0.5, frame.lower, frame.upper)
