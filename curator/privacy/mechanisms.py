"""The mechanisms. Each is written once, and runs on real noise or on its seeded twin."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from decimal import ROUND_DOWN, Context

import numpy as np

from curator.privacy.budget import Budget
from curator.privacy.noise import AdditiveNoise, Exponential, Gaussian, Laplace, Noise, noise_for
from curator.privacy.statistics import Frame, MeanStatistic, Statistic
from curator.privacy.sums import STEP_BITS, RowTerms, Steps
from randset.types import Floats


class Mechanism(ABC):
    """A private function of the sums of `terms` over `blocks` random blocks of rows."""

    terms: RowTerms
    noise: Noise
    budget: Budget
    blocks = 1

    @abstractmethod
    def prepare(self, sums: Steps) -> Steps:
        """From sums (..., B, S), the integers that one row moves by `noise.sensitivity` at most."""

    @abstractmethod
    def finish(self, noisy: Floats) -> Floats:
        """The output. It sees only what has been through the noise."""

    def release(self, sums: Steps) -> Floats:
        """The output from a real table's exact sums, (B, S)."""
        return self.finish(np.apply_along_axis(self.noise.draw, -1, self.prepare(sums)))

    def simulate(self, sums: Steps, rng: np.random.Generator) -> Floats:
        """Outputs with the law of `release`, from simulated sums (K, B, S)."""
        return self.finish(self.noise.simulate(self.prepare(sums), rng))


class NoisySums(Mechanism):
    """The sums themselves, with Laplace noise, or Gaussian noise if the budget has a δ."""

    noise: AdditiveNoise

    def __init__(self, terms: RowTerms, budget: Budget) -> None:
        self.terms, self.budget, self.noise = terms, budget, noise_for(terms, budget)

    @property
    def noise_sd(self) -> float:
        """The standard deviation of the noise in each sum."""
        return self.noise.sd * self.terms.step

    def prepare(self, sums: Steps) -> Steps:
        return sums[..., 0, :]

    def finish(self, noisy: Floats) -> Floats:
        return noisy * self.terms.step


class NoisyStatistic(NoisySums):
    """The Laplace or Gaussian mechanism: a statistic finished from its noisy sums."""

    terms: Statistic

    def __init__(self, statistic: Statistic, frame: Frame, budget: Budget) -> None:
        super().__init__(statistic, budget)
        self.frame = frame

    def finish(self, noisy: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return self.frame.project(self.terms.finish(super().finish(noisy), self.noise_sd))


class SubsampleAndAggregate(Mechanism):
    """The noisy mean of the blocks' estimates, each clipped to Θ.

    With one block, this is noise on the finished estimate.
    """

    terms: Statistic
    noise: AdditiveNoise

    def __init__(self, statistic: Statistic, frame: Frame, budget: Budget, blocks: int) -> None:
        self.terms, self.frame, self.budget, self.blocks = statistic, frame, budget, blocks
        self.step = (frame.upper - frame.lower) / 2**STEP_BITS
        p = len(self.step)
        if budget.delta:
            self.noise = Gaussian(math.ceil(math.sqrt(p) * 2**STEP_BITS), budget)
        else:
            self.noise = Laplace(p * 2**STEP_BITS, budget)

    def prepare(self, sums: Steps) -> Steps:
        with np.errstate(all="ignore"):  # a warning would tell of a block's rows
            estimates = self.terms.finish(sums.astype(float) * self.terms.step, 0.0)
        steps = np.rint((self.frame.project(estimates) - self.frame.lower) / self.step)
        total: Steps = steps.clip(0, 2**STEP_BITS).astype(np.int64).sum(axis=-2)
        return total

    def finish(self, noisy: Floats) -> Floats:
        return self.frame.project(self.frame.lower + self.step * noisy / self.blocks)


class ExponentialOnGrid(Mechanism):
    """The exponential mechanism for a mean, a coordinate at a time.

    The objective at a grid point g is -|Σ (value - g)| over the kept rows, which is 0 at the mean.
    """

    terms: MeanStatistic

    def __init__(self, statistic: MeanStatistic, frame: Frame, budget: Budget, points: int) -> None:
        self.terms, self.budget = statistic, budget
        ends = frame.project(statistic.low), frame.project(statistic.high)
        self.grid = np.linspace(*ends, points, axis=-1)
        scaled = (self.grid - statistic.center[:, None]) / statistic.width[:, None]
        lowest, highest = statistic.lowest[:-1], statistic.highest[:-1]
        # With g inside the values' range, so is the 0 that a dropped row adds to Σ (value - g).
        steps = np.rint(scaled / statistic.step).clip(lowest[:, None], highest[:, None])
        self._grid_steps = steps.astype(np.int64)
        share = Context(rounding=ROUND_DOWN).divide(budget.epsilon, len(self.grid))
        self.noise = Exponential(int((highest - lowest).max()), Budget(share))

    def prepare(self, sums: Steps) -> Steps:
        totals, weighted_count = sums[..., 0, :-1, None], sums[..., 0, -1:, None]
        per_row = int(self.terms.highest[-1])
        rows = (weighted_count + per_row // 2) // per_row
        scores: Steps = -abs(totals - rows * self._grid_steps)
        return scores

    def finish(self, noisy: Floats) -> Floats:
        return self.grid[np.arange(len(self.grid)), noisy.astype(np.int64)]
