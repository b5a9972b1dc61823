"""Noise on integers. `draw` is OpenDP's and cannot be seeded; `simulate` is its NumPy twin."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from curator.privacy.budget import Budget
from curator.privacy.sums import RowTerms, Steps
from randset.types import Floats

if TYPE_CHECKING:
    from opendp.mod import Measurement

_LARGEST = 2**63 - 1  # OpenDP's integers saturate here
_MOST_GAUSSIAN_EPSILON = 1e4  # OpenDP's privacy curve overflows not far above this


@dataclass(frozen=True)
class Noise(ABC):
    """Noise that spends `budget` on integers that one row moves by at most `sensitivity`."""

    sensitivity: int
    budget: Budget

    @property
    @abstractmethod
    def scale(self) -> float:
        """The scale parameter of the noise, in steps."""

    @abstractmethod
    def measurement(self) -> Measurement:
        """OpenDP's mechanism, whose own privacy map has confirmed the budget."""

    @abstractmethod
    def simulate(self, values: Steps, rng: np.random.Generator) -> Floats:
        """Draws with the law of `draw`, for any leading axes. They protect nothing."""

    def draw(self, values: Steps) -> Floats:
        """Real noise on (S,) integers. Clamping them to 64 bits brings no neighbours apart."""
        clamped = [max(-_LARGEST, min(_LARGEST, value)) for value in values.tolist()]
        return np.array(self.measurement()(clamped), dtype=float)


class AdditiveNoise(Noise):
    """Independent noise of one scale, added to each integer."""

    @property
    @abstractmethod
    def sd(self) -> float:
        """The standard deviation, in steps."""

    @abstractmethod
    def _standard(self, shape: tuple[int, ...], rng: np.random.Generator) -> Floats: ...

    def simulate(self, values: Steps, rng: np.random.Generator) -> Floats:
        noisy: Floats = values.astype(float) + self.scale * self._standard(values.shape, rng)
        return noisy.clip(-_LARGEST, _LARGEST)


class Laplace(AdditiveNoise):
    """Discrete Laplace noise, for a sensitivity in L1."""

    @property
    def scale(self) -> float:
        return self.sensitivity / float(self.budget.epsilon)

    @property
    def sd(self) -> float:
        return math.sqrt(2) * self.scale

    def measurement(self) -> Measurement:
        from opendp.measurements import make_laplace
        from opendp.metrics import l1_distance

        def build(scale: float) -> Measurement:
            return make_laplace(_integers(), l1_distance(T="i64"), scale)

        return build(_nudged(self, build))

    def _standard(self, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
        return rng.laplace(size=shape)


class Gaussian(AdditiveNoise):
    """Discrete Gaussian noise, for a sensitivity in L2."""

    @cached_property
    def scale(self) -> float:
        # ρ-zCDP bounds the Rényi divergence of each order α by αρ. Take the largest ρ that some α
        # converts to (ε, δ), as Canonne, Kamath and Steinke (2020) do. Then σ = Δ / √(2ρ).
        excess = np.geomspace(0.02, 1e36, 4000)  # α - 1
        slack = np.log1p(1 / excess) + (np.log1p(excess) + float(self.budget.delta.ln())) / excess
        rho = np.max((self._epsilon + slack) / (1 + excess))
        return 1.0001 * self.sensitivity / math.sqrt(2 * rho)

    @property
    def sd(self) -> float:
        return self.scale

    @property
    def _epsilon(self) -> float:
        return min(self.budget.rounded_down()[0], _MOST_GAUSSIAN_EPSILON)

    def measurement(self) -> Measurement:
        from opendp.combinators import make_zCDP_to_approxDP
        from opendp.measurements import make_gaussian
        from opendp.metrics import l2_distance

        concentrated = make_gaussian(_integers(), l2_distance(T="f64"), self.scale)
        curve = make_zCDP_to_approxDP(concentrated).map(float(self.sensitivity))
        if not curve.delta(self._epsilon) <= self.budget.rounded_down()[1]:
            raise ValueError(f"OpenDP cannot confirm Gaussian noise for {self.budget}")
        return concentrated

    def _standard(self, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
        return rng.standard_normal(shape)


class Exponential(Noise):
    """The exponential mechanism: index j with probability ∝ exp(ε score_j / 2Δ)."""

    @property
    def scale(self) -> float:
        return 2 * self.sensitivity / float(self.budget.epsilon)

    def measurement(self) -> Measurement:
        from opendp.measurements import make_noisy_max
        from opendp.measures import max_divergence, zero_concentrated_divergence
        from opendp.metrics import linf_distance

        space = _integers(), linf_distance(T="i64")
        scale = _nudged(self, lambda scale: make_noisy_max(*space, max_divergence(), scale))
        # Both kinds of noisy max spend ε = 2Δ/scale, but only this one uses Gumbel noise, which
        # makes it the exponential mechanism. The other is permute-and-flip.
        return make_noisy_max(*space, zero_concentrated_divergence(), scale)

    def simulate(self, values: Steps, rng: np.random.Generator) -> Floats:
        scores = np.maximum(values.astype(float), -_LARGEST)
        scores -= scores.max(axis=-1, keepdims=True)
        mass = np.exp(np.maximum(scores / self.scale, -100)).cumsum(axis=-1)
        threshold = rng.random((*mass.shape[:-1], 1)) * mass[..., -1:]
        return np.asarray(np.count_nonzero(mass < threshold, axis=-1), dtype=float)


def noise_for(terms: RowTerms, budget: Budget) -> AdditiveNoise:
    """Noise for the sums of `terms`: Gaussian if the budget has a δ, and otherwise Laplace."""
    return Gaussian(terms.l2_steps, budget) if budget.delta else Laplace(terms.l1_steps, budget)


def _integers() -> Any:
    from opendp.domains import atom_domain, vector_domain
    from opendp.mod import enable_features

    enable_features("contrib")
    return vector_domain(atom_domain(T="i64"))


def _nudged(noise: Noise, build: Callable[[float], Measurement]) -> float:
    """The formula's scale overspends by a rounding error half of the time."""
    scale = noise.scale
    while build(scale).map(noise.sensitivity) > noise.budget.rounded_down()[0]:
        scale = math.nextafter(scale, math.inf)
    return scale
