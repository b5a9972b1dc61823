"""Gaussian mixtures cut off at Θ: a density estimate that works at any scale and on faces.

Everything here is in the unit cube of a `Frame`.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from curator.inference.frame import Frame, sobol
from curator.inference.parts import effective_size
from randset.types import Bools, Floats

_NARROWEST = 1e-6
"""The least spread of a component, relative to that of all the points."""
_PROBES = 512
_LEAST_INSIDE = 0.02
_COST_OF_PARAMETER = 1.0
"""In log likelihood, as in Akaike's criterion."""


@dataclass(frozen=True)
class Mixture:
    """K Gaussians and a constant, as a function on the unit cube."""

    weights: Floats
    means: Floats
    covariances: Floats
    constant: float = 0.0

    @classmethod
    def flat(cls, p: int) -> Mixture:
        return cls(np.empty(0), np.empty((0, p)), np.empty((0, p, p)), 1.0)

    def __add__(self, other: Mixture) -> Mixture:
        return Mixture(
            np.r_[self.weights, other.weights],
            np.r_[self.means, other.means],
            np.r_[self.covariances, other.covariances],
            self.constant + other.constant,
        )

    def __getitem__(self, kept: Bools) -> Mixture:
        return Mixture(self.weights[kept], self.means[kept], self.covariances[kept])

    def scaled(self, weight: float, spread: float = 1.0) -> Mixture:
        """The mixture with this total weight, and each component `spread` times as wide."""
        factor = weight / (self.weights.sum() + self.constant)
        return Mixture(
            factor * self.weights, self.means, spread**2 * self.covariances, factor * self.constant
        )

    def log_density(self, units: Floats) -> Floats:
        total = np.full(len(units), np.log(self.constant) if self.constant else -np.inf)
        for weight, mean, root in zip(self.weights, self.means, self._roots, strict=True):
            scores = (units - mean) @ np.linalg.inv(root).T
            peak = np.log(weight) - np.log(np.sqrt(2 * np.pi) * root.diagonal()).sum()
            total = np.logaddexp(total, peak - np.einsum("ni,ni->n", scores, scores) / 2)
        return total

    def cover(self, frame: Frame, size: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """About `size` evenly spread draws in Θ, and the log volume that each stands for."""
        inside = frame.holds(self._draw(1024, rng)[0]).mean()
        units, drawn = self._draw(int(size / max(inside, 1 / 64)), rng)
        units = units[frame.holds(units)]
        return units, -drawn.log_density(units)

    def _draw(self, size: int, rng: np.random.Generator) -> tuple[Floats, Mixture]:
        """Draws, and the mixture whose weights are the number taken from each component."""
        from scipy.special import ndtri

        whole = self.scaled(size)
        counts = np.ceil(np.r_[whole.weights, whole.constant]).astype(int)
        *blocks, even = np.split(
            sobol(counts.sum(), self.means.shape[1], rng), counts.cumsum()[:-1]
        )
        draws = [
            mean + ndtri(block) @ root.T
            for block, mean, root in zip(blocks, self.means, self._roots, strict=True)
        ]
        drawn = replace(self, weights=counts[:-1].astype(float), constant=float(counts[-1]))
        return np.concatenate([*draws, even]), drawn

    @property
    def _roots(self) -> Floats:
        return np.asarray(np.linalg.cholesky(self.covariances), dtype=np.float64)


class Estimate(NamedTuple):
    """What `fit_mixture` found."""

    adjusted: Mixture
    """The density where the offset is zero. Its integral over Θ is 1."""
    raw: Mixture
    """The density of the points whatever their offsets."""
    floor: Floats
    """(p,) the spread of a component that has collapsed to a point."""


def fit_mixture(
    frame: Frame,
    units: Floats,
    weights: Floats,
    rng: np.random.Generator,
    *,
    offsets: Floats | None = None,
    most: int = 16,
    steps: int = 40,
    narrowest: float = _NARROWEST,
) -> Estimate:
    """Fit weighted (n, p) points by EM, doubling the components for as long as that pays.

    Each component's mean is linear in the points' (n, q) `offsets`.
    """
    offsets = np.empty((len(units), 0)) if offsets is None else offsets
    sample = _Sample(frame, units, weights, offsets, narrowest, rng)
    state = sample.first_state()
    best, best_score = state, -np.inf
    for level in range(most.bit_length()):
        for _ in range(steps):
            state, fit = sample.step(state)
        score = sample.size * fit - _COST_OF_PARAMETER * sample.parameters(state)
        if score > best_score:
            best, best_score = state, score
        elif level > 1:
            break
        state = sample.split(state)
    return sample.estimate(best)


class _State(NamedTuple):
    masses: Floats
    """(K,) each component's mass inside Θ."""
    lines: Floats
    """(K, p, 1 + q) its mean and its slopes."""
    covariances: Floats
    """(K, p, p) about those lines."""
    spreads: Floats
    """(K, p, p) about the mean alone."""


class _Sample:
    """Standardised points, with the products of their coordinates that EM keeps summing."""

    def __init__(
        self,
        frame: Frame,
        units: Floats,
        weights: Floats,
        offsets: Floats,
        narrowest: float,
        rng: np.random.Generator,
    ) -> None:
        from scipy.special import ndtri

        self.frame, self.p, self.head = frame, frame.p, 1 + offsets.shape[1]
        self.weights = weights / weights.sum()
        self.size = effective_size(weights)
        self.centre = self.weights @ units
        spread = np.sqrt(self.weights @ np.square(units - self.centre))
        self.scale = np.maximum(spread, frame.tolerance)
        self.floor = np.maximum(narrowest, frame.tolerance / self.scale)
        offsets = offsets / np.maximum(abs(offsets).max(axis=0), frame.tolerance)
        rows = np.c_[np.ones(len(units)), offsets, (units - self.centre) / self.scale].T
        self.products = (rows[:, None] * rows).reshape(-1, len(units))
        self.probes = ndtri(sobol(_PROBES, self.p, rng))

    def first_state(self) -> _State:
        covariance = np.eye(self.p)[None]
        return _State(np.ones(1), np.zeros((1, self.p, self.head)), covariance, covariance)

    def parameters(self, state: _State) -> float:
        return len(state.masses) * (1 + self.p * self.head + self.p * (self.p + 1) / 2)

    def step(self, state: _State) -> tuple[_State, float]:
        """One step of EM, and the mean log likelihood before it."""
        count, side = len(state.masses), self.head + self.p
        roots = np.linalg.cholesky(state.covariances)
        draws, outside, inside = self._probe(state)
        identity = np.broadcast_to(np.eye(self.p), roots.shape)
        scores = np.linalg.solve(roots, np.concatenate([-state.lines, identity], axis=2))
        forms = -(scores.mT @ scores) / 2
        forms[:, 0, 0] += np.log(state.masses / inside / roots.diagonal(0, 1, 2).prod(axis=1))
        claims = forms.reshape(count, -1) @ self.products
        top = claims.max(axis=0)
        claims = np.exp(np.maximum(claims - top, -60))
        total = claims.sum(axis=0)
        claims *= self.weights / total
        moments = (claims @ self.products.T).reshape(count, side, side)
        masses = moments[:, 0, 0].copy()

        # What Θ cuts off is missing data: fill it in from the component itself.
        ones, zeros = np.ones((count, _PROBES, 1)), np.zeros((count, _PROBES, self.head - 1))
        missing = np.concatenate([ones, zeros, draws], axis=2) * outside[..., None]
        moments += (masses / inside / _PROBES)[:, None, None] * (missing.mT @ missing)

        # A component that rests on a few points would collapse on them.
        support = masses**2 / np.einsum("kn,kn->k", claims, claims)
        kept = ((support >= 6 * (self.p + 1)) & (masses > 1e-6)) | (masses == masses.max())
        fit = float(self.weights @ (top + np.log(total)))
        return self._regress(masses[kept], moments[kept], support[kept]), fit

    def split(self, state: _State) -> _State:
        """Cut each component in two along its long axis, one half sharper than the other."""
        values, vectors = np.linalg.eigh(state.covariances)
        shift = np.zeros_like(state.lines)
        shift[:, :, 0] = 0.5 * np.sqrt(values[:, -1:]) * vectors[:, :, -1]
        covariances = np.r_[0.4 * state.covariances, 1.2 * state.covariances]
        lines = np.r_[state.lines - shift, state.lines + shift]
        return _State(np.tile(state.masses / 2, 2), lines, covariances, covariances)

    def estimate(self, state: _State) -> Estimate:
        means = self.centre + self.scale * state.lines[:, :, 0]
        weights, scales = state.masses / self._probe(state)[2], np.outer(self.scale, self.scale)
        return Estimate(
            Mixture(weights, means, scales * state.covariances),
            Mixture(weights, means, scales * state.spreads),
            self.scale * self.floor,
        )

    def _probe(self, state: _State) -> tuple[Floats, Bools, Floats]:
        """Fixed draws from each component, which of them leave Θ, and the share that stay."""
        draws = state.lines[:, None, :, 0] + self.probes @ np.linalg.cholesky(state.covariances).mT
        outside = ~self.frame.holds(self.centre + self.scale * draws)
        return draws, outside, np.maximum(1 - outside.mean(axis=1), _LEAST_INSIDE)

    def _regress(self, masses: Floats, moments: Floats, support: Floats) -> _State:
        moments = moments / moments[:, :1, :1]
        head = self.head
        gram, cross = moments[:, :head, :head].copy(), moments[:, :head, head:]
        slopes = np.arange(1, head)
        gram[:, slopes, slopes] += 1e-12 * gram[:, slopes, slopes] + 1e-24
        lines = np.linalg.solve(gram, cross).mT
        unbiased = (support / np.maximum(support - head, 1))[:, None, None]
        covariances = unbiased * (moments[:, head:, head:] - lines @ cross)
        about = cross[:, 0] - lines[:, :, 0]
        spreads = moments[:, head:, head:] - cross[:, :1].mT @ cross[:, :1]
        spreads += about[:, :, None] * about[:, None]
        return _State(
            masses / masses.sum(), lines, self._floored(covariances), self._floored(spreads)
        )

    def _floored(self, covariances: Floats) -> Floats:
        values, vectors = np.linalg.eigh(covariances)
        values = np.maximum(values, 1e-14 * values[:, -1:].clip(min=0))
        return np.asarray((vectors * values[:, None]) @ vectors.mT + np.diag(self.floor**2))
