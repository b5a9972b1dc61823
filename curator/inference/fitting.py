"""Fit mixtures to weighted points of the unit cube by EM."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from curator.inference.frame import Frame, sobol
from curator.inference.mixture import Mixture
from curator.inference.parts import effective_size
from randset.types import Bools, Floats

_NARROWEST = 1e-6
"""The least spread of a component, relative to that of all the points."""
_PROBES, _FINE_PROBES = 1024, 16_384
"""How many points measure a component's share inside Θ: in each step, and to judge a fit."""
_LEAST_INSIDE = 0.02


def fit_mixture(
    frame: Frame,
    units: Floats,
    weights: Floats,
    rng: np.random.Generator,
    *,
    most: int = 16,
    steps: int = 60,
    narrowest: float = _NARROWEST,
) -> tuple[Mixture, Floats]:
    """The density of (n, p) points, with integral 1 over Θ; and the (p,) least spread allowed."""
    from scipy.special import ndtri

    probes = ndtri(sobol(_FINE_PROBES, frame.p, rng))
    sample = _Sample(frame, units, weights, units[:, :0], narrowest, probes)
    state = sample.fit(most, steps)
    mixture = Mixture(
        state.masses / sample.probe(state, _FINE_PROBES)[2],
        sample.centre + sample.scale * state.lines[:, :, 0],
        np.outer(sample.scale, sample.scale) * state.covariances,
    )
    return mixture, sample.scale * sample.floor


def without_offsets(
    frame: Frame, units: Floats, weights: Floats, offsets: Floats, *, steps: int = 25
) -> Floats:
    """Move each point to where it would be if its offset were zero, by local linear regression.

    This takes out the blur of a window to first order, and all of it where θ is pinned.
    """
    if not offsets.any():
        return units
    sample = _Sample(frame, units, weights, offsets, _NARROWEST, None)
    state = sample.fit(4, steps)
    slopes = state.lines[sample.log_claims(state, 1.0).argmax(axis=0), :, 1:]
    moved = units - sample.scale * (slopes @ sample.offsets[:, :, None])[:, :, 0]
    # A point that left Θ is reflected back in.
    inner = frame.to_unit(frame.pull_in(frame.from_unit(moved)))
    return np.where(frame.holds(2 * inner - moved)[:, None], 2 * inner - moved, inner)


class _State(NamedTuple):
    masses: Floats
    """(K,) each component's mass inside Θ."""
    lines: Floats
    """(K, p, 1 + q) its mean, and its slopes in the offsets."""
    covariances: Floats
    """(K, p, p) about those lines."""


class _Sample:
    """Standardised points, with the products of their coordinates that EM keeps summing.

    With `probes`, which are standard normal points, components are cut off at Θ.
    """

    def __init__(
        self,
        frame: Frame,
        units: Floats,
        weights: Floats,
        offsets: Floats,
        narrowest: float,
        probes: Floats | None,
    ) -> None:
        self.frame, self.p, self.head, self.probes = frame, frame.p, 1 + offsets.shape[1], probes
        self.weights = weights / weights.sum()
        self.centre = self.weights @ units
        spread = np.sqrt(self.weights @ np.square(units - self.centre))
        self.scale = np.maximum(spread, frame.tolerance)
        self.floor = np.maximum(narrowest, frame.tolerance / self.scale)
        self.offsets = offsets / np.maximum(abs(offsets).max(axis=0), frame.tolerance)
        rows = np.c_[np.ones(len(units)), self.offsets, (units - self.centre) / self.scale].T
        self.products = (rows[:, None] * rows).reshape(-1, len(units))

    def fit(self, most: int, steps: int) -> _State:
        """Double the components, up to `most`, for as long as they pay for their parameters."""
        state = _State(np.ones(1), np.zeros((1, self.p, self.head)), np.eye(self.p)[None])
        size, each = effective_size(self.weights), 1 + self.p * (self.head + (self.p + 1) / 2)
        best, best_score = state, -np.inf
        for level in range(most.bit_length()):
            for _ in range(steps):
                state = self._step(state)
            claims = self.log_claims(state, self.probe(state, _FINE_PROBES)[2])
            likelihood = self.weights @ np.logaddexp.reduce(claims, axis=0)
            count = each * len(state.masses)
            # Akaike's small-sample criterion, made stricter: an overfit region covers too little.
            score = size * likelihood - 1.5 * count * size / max(size - 2 * count, 1.0)
            if score > best_score:
                best, best_score = state, score
            elif level > 1:
                break
            state = _split(state)
        return best

    def log_claims(self, state: _State, inside: Floats | float) -> Floats:
        """(K, n) each component's log density at each point, up to a constant."""
        roots = np.linalg.cholesky(state.covariances)
        identity = np.broadcast_to(np.eye(self.p), roots.shape)
        scores = np.linalg.solve(roots, np.concatenate([-state.lines, identity], axis=2))
        forms = -(scores.mT @ scores) / 2
        forms[:, 0, 0] += np.log(state.masses / inside / roots.diagonal(0, 1, 2).prod(axis=1))
        return np.asarray(forms.reshape(len(forms), -1) @ self.products)

    def probe(self, state: _State, count: int) -> tuple[Floats, Bools, Floats]:
        """Fixed draws from each component, which of them leave Θ, and the share that stay."""
        probes = np.zeros((1, self.p)) if self.probes is None else self.probes[:count]
        draws = state.lines[:, None, :, 0] + probes @ np.linalg.cholesky(state.covariances).mT
        outside = ~self.frame.holds(self.centre + self.scale * draws) & (self.probes is not None)
        return draws, outside, np.maximum(1 - outside.mean(axis=1), _LEAST_INSIDE)

    def _step(self, state: _State) -> _State:
        draws, outside, inside = self.probe(state, _PROBES)
        claims = self.log_claims(state, inside)
        claims = np.exp(np.maximum(claims - claims.max(axis=0), -60))
        claims *= self.weights / claims.sum(axis=0)
        moments = (claims @ self.products.T).reshape(len(claims), self.head + self.p, -1)
        masses = moments[:, 0, 0].copy()
        if outside.any():
            # What Θ cuts off is missing data: fill it in from the component itself.
            missing = np.insert(draws, 0, 1.0, axis=2) * outside[..., None]
            moments += (masses / inside / _PROBES)[:, None, None] * (missing.mT @ missing)
        support = masses**2 / np.einsum("kn,kn->k", claims, claims)
        lines, covariances = self._regress(moments / moments[:, :1, :1], support)
        if outside.any():
            # A mean that ran far outside would leave too few probes to measure what is inside.
            means = self.frame.from_unit(self.centre + self.scale * lines[:, :, 0])
            shift = (self.frame.pull_in(means) - means) / self.frame.width / self.scale
            lines[:, :, 0] += shift
            covariances += shift[:, :, None] * shift[:, None]
        # A component that rests on a few points would collapse on them, so it keeps its shape.
        few = support < 4 * (self.head + self.p)
        lines[few], covariances[few] = state.lines[few], state.covariances[few]
        kept = masses > 1e-6
        return _State(masses[kept], lines[kept], covariances[kept])

    def _regress(self, moments: Floats, support: Floats) -> tuple[Floats, Floats]:
        head, slopes = self.head, np.arange(1, self.head)
        gram, cross = moments[:, :head, :head].copy(), moments[:, :head, head:]
        gram[:, slopes, slopes] += 1e-12 * gram[:, slopes, slopes] + 1e-24
        lines = np.linalg.solve(gram, cross).mT.astype(np.float64)
        values, vectors = np.linalg.eigh(moments[:, head:, head:] - lines @ cross)
        values = np.maximum(values, 1e-14 * abs(values[:, -1:]))
        values *= (support / np.maximum(support - head, 1))[:, None]
        return lines, (vectors * values[:, None]) @ vectors.mT + np.diag(self.floor**2)


def _split(state: _State) -> _State:
    """Cut each component in two along its long axis, one half sharper than the other."""
    values, vectors = np.linalg.eigh(state.covariances)
    shift = np.zeros_like(state.lines)
    shift[:, :, 0] = 0.5 * np.sqrt(values[:, -1:]) * vectors[:, :, -1]
    return _State(
        np.tile(state.masses / 2, 2),
        np.r_[state.lines - shift, state.lines + shift],
        np.r_[0.4 * state.covariances, 1.2 * state.covariances],
    )
