"""A regression's columns, and least squares and ridge from their Gram matrix."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from curator.estimands.columns import Column
from randset.types import Floats


class Design(NamedTuple):
    """A regression's columns. Inside, each is scaled so that its bounds are ±1."""

    covariates: tuple[Column, ...]
    outcome: Column

    @property
    def columns(self) -> tuple[Column, ...]:
        return *self.covariates, self.outcome

    @property
    def readout(self) -> Floats:
        """The matrix (p, p) from scaled coefficients to θ, less the outcome's middle."""
        middles, radii = np.transpose([(each.middle, each.radius) for each in self.covariates])
        matrix = np.diag(np.r_[1, 1 / radii])
        matrix[0, 1:] = -middles / radii
        return np.asarray(self.outcome.radius * matrix)

    def unscaled(self, coefficients: Floats) -> Floats:
        thetas = coefficients @ self.readout.T
        thetas[..., 0] += self.outcome.middle
        return thetas

    def scaled(self, thetas: Floats) -> Floats:
        middles, radii = np.transpose([(each.middle, each.radius) for each in self.covariates])
        constant = thetas[..., :1] + thetas[..., 1:] @ middles[:, None] - self.outcome.middle
        coefficients: Floats = np.concatenate([constant, thetas[..., 1:] * radii], axis=-1)
        return coefficients / self.outcome.radius


class CentredMoments(NamedTuple):
    """The covariates' covariance C by its eigenvectors, and what a fit needs beside it."""

    rows: Floats
    means: Floats
    """Those of the covariates, and then the outcome's."""
    values: Floats
    vectors: Floats
    cross: Floats
    """The covariances with the outcome, along the eigenvectors."""

    @classmethod
    def of(cls, gram: Floats, least_count: float) -> CentredMoments:
        count = gram[..., 0, :1].clip(least_count)
        means = gram[..., 0, 1:] / count
        covariance = gram[..., 1:, 1:] / count[..., None] - means[..., None] * means[..., None, :]
        values, vectors = np.linalg.eigh(covariance[..., :-1, :-1])
        return cls(count, means, values, vectors, np.vecmat(covariance[..., -1, :-1], vectors))

    def inverses(self, penalties: Floats) -> Floats:
        """The eigenvalues (..., J, k) of (C + λ)⁻¹. A ridge first raises C's own to 0 or more."""
        values, ridge = self.values[..., None, :], penalties[:, None]
        return 1 / np.where(ridge > 0, values.clip(0) + ridge, values)

    def coefficients(self, inverses: Floats) -> Floats:
        """(..., J, p). The constant is not penalised."""
        slopes = (inverses * self.cross[..., None, :]) @ self.vectors.mT
        constant = self.means[..., None, -1:] - slopes @ self.means[..., :-1, None]
        return np.concatenate([constant, slopes], axis=-1)

    def levers(self, readout: Floats) -> Floats:
        """How each coordinate of θ depends on the slopes along the eigenvectors, (..., p, k)."""
        return (readout[:, 1:] - readout[:, :1] * self.means[..., None, :-1]) @ self.vectors

    def influences(self, readout: Floats) -> Floats:
        """The rows of ``readout @ inv(X′X)``, (..., p, p)."""
        slopes = (self.levers(readout) / self.values[..., None, :]) @ self.vectors.mT
        constant = readout[:, :1] - slopes @ self.means[..., :-1, None]
        return np.concatenate([constant, slopes], axis=-1) / self.rows[..., None]
