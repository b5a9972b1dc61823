"""Noise on sums that are taken in rounds, each of which depends on the noisy ones before it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np

from curator.mechanisms.base import PrivateEstimator
from curator.mechanisms.noise import AdditiveNoise
from curator.privacy.adaptive import AdaptiveStatistic, AddNoise
from curator.privacy.evidence import Evidence
from curator.privacy.statistics import Frame, SumNoise
from curator.privacy.sums import Steps
from randset.types import Floats


class NoisyRounds(PrivateEstimator):
    """All rounds get noise of one scale, which covers the most that a row adds to them together."""

    parts: Sequence[AdaptiveStatistic]
    noise: AdditiveNoise
    publishes_sums = True

    def __init__(
        self, parts: Sequence[AdaptiveStatistic], frame: Frame, noise: AdditiveNoise, each: SumNoise
    ) -> None:
        self.parts, self.frame, self.noise, self.sum_noise = parts, frame, noise, each

    def prepare(self, sums: Steps) -> Steps:
        return sums[..., 0, :]

    noiseless = prepare

    def finish(self, noisy: Floats) -> Floats:
        return noisy

    def release(self, sums: Steps) -> Floats:
        return self.measure(sums, self.noise.draw)

    def simulate(self, sums: Steps, rng: np.random.Generator) -> Floats:
        return self.measure(sums, partial(self.noise.simulate, rng=rng))

    @np.errstate(all="ignore")  # a warning would tell of a row's value
    def measure(self, sums: Steps, add_noise: AddNoise) -> Floats:
        pairs = zip(self.parts, self.by_part(self.prepare(sums)), strict=True)
        each = [part.measure(own, add_noise, self.sum_noise) for part, own in pairs]
        return np.concatenate(each, axis=-1)

    @np.errstate(all="ignore")
    def evidence(self, output: Floats) -> Evidence:
        outputs = np.split(output, np.cumsum([part.outputs for part in self.parts])[:-1], axis=-1)
        pairs = zip(self.parts, outputs, strict=True)
        each = [part.evidence_by_axis(own, self.sum_noise) for part, own in pairs]
        return Evidence.join(each, partial(np.concatenate, axis=-1))

    def describe(self) -> tuple[str, list[float]]:
        scales = self.noise.scale / self.parts[0].weights
        return f"{type(self.noise).__name__} noise on sums, by round", scales.tolist()
