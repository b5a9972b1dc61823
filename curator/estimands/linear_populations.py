"""Simulated populations with given least-squares coefficients."""

from __future__ import annotations

from typing import Annotated, Any

import numpy as np

from curator.estimands.design import Design
from curator.estimands.laws import two_points
from curator.estimands.populations import PILOT_SLACK, NodePopulations, Simulation, trait
from curator.privacy.sums import Table
from randset.types import Floats

_INSIDE = 0.999
"""The fit at the covariates' means stays within this share of the outcome's bounds."""


class RegressionSimulation(Simulation):
    correlation: Annotated[Any, trait(0, 0.999)] = None
    """The most that two covariates are correlated."""
    binary: Annotated[Any, trait(0, 1)] = None
    """The share of the covariates that only take their two bounds."""
    skew: Annotated[Any, trait(0, 3)] = None
    """The others are log-normal, and their logarithms have a deviation of up to this."""
    looseness: Annotated[Any, trait(1, 1e6)] = None
    """Their bounds are up to this many times as wide as their values."""
    r_squared: Annotated[Any, trait(1e-9, 1)] = None
    """The share of the outcome's variance that the fit explains, where its bounds allow."""
    heteroskedasticity: Annotated[Any, trait(0, 3)] = None
    """The deviation of the logarithm of the residuals' variance, which follows a covariate."""
    coefficients: tuple[float, ...] | None = None
    """A pilot's θ. The simulated ones lie near it."""
    means: tuple[float, ...] | None = None
    covariances: tuple[float, ...] | None = None
    """A pilot's moments of the covariates, row by row, on the scale where their bounds are ±1."""

    def require_size(self, k: int) -> None:
        """Refuse a pilot's keys unless they are all there, and are for k covariates."""
        sizes = [len(each or ()) for each in (self.coefficients, self.means, self.covariances)]
        if any(sizes) and sizes != [k + 1, k, k * k]:
            raise ValueError(
                f"in [simulation], coefficients, means and covariances go together, with {k + 1}, "
                f"{k} and {k * k} values; a pilot table sets all three"
            )


class LinearPopulations(NodePopulations):
    """A few hundred points of covariates, each with two outcomes whose mean is the fit there."""

    def __init__(
        self,
        design: Design,
        thetas: Floats,
        simulation: RegressionSimulation,
        rng: np.random.Generator,
    ) -> None:
        coefficients = design.scaled(thetas).T[..., None]
        shape = len(design.covariates), len(thetas), 4 * len(design.covariates) + 24
        x = (_like_pilot if simulation.means else _covariates)(simulation, shape, rng)
        fit = _fit_within_bounds(x, coefficients[0], coefficients[1:])

        each = len(thetas), 1
        explained = simulation.draw("r_squared", (0.02, 0.9), each, rng)
        driver = (x[0] - x[0].mean(1, keepdims=True)) / x[0].std(1, keepdims=True).clip(1e-300)
        uneven = np.exp(simulation.draw("heteroskedasticity", (0, 1), each, rng) * driver)
        variance = fit.var(1, keepdims=True) * (1 / explained - 1) * uneven
        variance /= uneven.mean(1, keepdims=True)
        if simulation.dispersion is not None:
            variance = simulation.draw("dispersion", (1, 1), each, rng) * (1 - fit**2)
        y, self.weights = two_points(-1.0, 1.0, fit, variance)
        scaled = zip(design.columns, [*x[..., None], y], strict=True)
        self.table = {column.name: column.middle + column.radius * z for column, z in scaled}

    def nodes(self, part: int) -> tuple[Table, Floats]:
        return self.table, self.weights

    def sample(self, rows: int, rng: np.random.Generator) -> Table:
        weights = self.weights.ravel()
        picked = rng.choice(len(weights), rows, p=weights / weights.sum())
        return {
            name: np.broadcast_to(values, self.weights.shape).ravel()[picked]
            for name, values in self.table.items()
        }


def _covariates(
    simulation: RegressionSimulation, shape: tuple[int, int, int], rng: np.random.Generator
) -> Floats:
    """Points (k, K, m) in [−1, 1], from normal variables with a common factor."""
    each, own = (shape[1], 1), (*shape[:2], 1)
    common = simulation.draw("correlation", (0, 0.95), each, rng) * rng.random(own) ** 0.5
    x: Floats = rng.standard_normal(shape) * np.sqrt(1 - common)
    x += rng.choice([-1, 1], own) * np.sqrt(common) * rng.standard_normal(shape[1:])
    x *= 0.01 + simulation.draw("skew", (0, 1.5), each, rng) * rng.random(own)
    np.exp(x, out=x)
    is_binary = rng.random(shape[:2]) < simulation.draw("binary", (0, 0.8), each, rng).T
    # Cut between two points, so that both values occur: up to 97% of the rows take the lower.
    ranks = (shape[2] * rng.uniform(0.3, 0.97, (is_binary.sum(), 1))).astype(int)
    latent = x[is_binary]
    x[is_binary] = latent >= np.take_along_axis(np.sort(latent), ranks, axis=1)
    x -= x.min(axis=2, keepdims=True)
    looseness = simulation.draw("looseness", (1, 10), each, rng) ** rng.random(own)
    width = np.where(is_binary[..., None], 2, 2 / looseness)
    x *= width / x.max(axis=2, keepdims=True)
    x += (2 - width) * rng.random(own) ** 3 - 1
    return x


def _like_pilot(
    simulation: RegressionSimulation, shape: tuple[int, int, int], rng: np.random.Generator
) -> Floats:
    """Points with the pilot's moments, by matching those and clipping in turn."""
    means = np.array(simulation.means)[:, None]
    target = _power(np.array(simulation.covariances).reshape(shape[0], -1), 0.5)
    x = rng.standard_normal((shape[0], shape[2]))
    for _ in range(30):
        x -= x.mean(axis=1, keepdims=True)
        x = (means + target @ _power(x @ x.T / shape[2], -0.5) @ x).clip(-1, 1)
    narrowing = PILOT_SLACK ** -rng.random((*shape[:2], 1))
    return np.asarray(means[:, None] + (x - means)[:, None] * narrowing)


def _power(matrix: Floats, power: float) -> Floats:
    values, vectors = np.linalg.eigh(matrix)
    return np.asarray(vectors * values.clip(1e-18) ** power @ vectors.T)


def _fit_within_bounds(x: Floats, constant: Floats, slopes: Floats) -> Floats:
    """Move the points `x` in place until the fit (K, m) lies in [−1, 1] at each, and return it."""
    middle = constant + (slopes * x.mean(axis=2, keepdims=True)).sum(axis=0)
    # First all of them, towards the corner that brings the mean of the fit back.
    side = np.sign(middle)
    corner = -side * np.sign(slopes)
    at_corner = constant + (slopes * corner).sum(axis=0)
    wanted = side * ((1 + side * at_corner) / 2).clip(0.8, _INSIDE)
    share = np.where(abs(middle) > _INSIDE, (middle - wanted) / (middle - at_corner + 1e-300), 0)
    x += share.clip(0, 1) * (corner - x)
    # Then each that is still outside, towards the mean.
    means = x.mean(axis=2, keepdims=True)
    x -= means
    middle, offsets = constant + (slopes * means).sum(axis=0), np.einsum("jki,jkm->km", slopes, x)
    kept = ((1 - np.sign(offsets) * middle) / abs(offsets).clip(1e-300)).clip(0, 1)
    x *= kept
    x += means
    return np.asarray(middle + kept * offsets).clip(-1, 1)
