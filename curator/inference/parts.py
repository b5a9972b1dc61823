"""A posterior's building block: mass on a set of one dimension."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from curator.inference.frame import Frame
from randset.types import Floats

LogDensity: TypeAlias = Callable[[Floats], Floats]
"""Takes (n, p) points of Θ to (n,) values, -inf where there is no mass."""


class ImpossibleOutputError(ValueError):
    """No θ that the prior allows gives the published output, or does so often enough to find."""


@dataclass(frozen=True)
class Part:
    """Unnormalised mass on points, curves, surfaces or a solid, with a quadrature rule for it."""

    dim: int
    nodes: Floats
    """(n, p) points that together stand for the part."""
    log_masses: Floats
    """(n,) the mass that each node stands for."""
    log_values: Floats
    """(n,) `log_density` at the nodes."""
    log_density: LogDensity
    """Per unit of `dim`-dimensional measure, so for points it is their mass."""


def point_part(frame: Frame, points: Floats, log_masses: Floats, radius: float) -> Part:
    """Mass on (n, p) `points`. Those within `radius` of Θ's width of each other are one."""
    units = frame.to_unit(points)
    owner = (abs(units[:, None] - units).max(axis=2) <= radius).argmax(axis=1)
    kept, inverse = np.unique(owner, return_inverse=True)
    totals = np.full(len(kept), -np.inf)
    np.logaddexp.at(totals, inverse, log_masses)
    nodes = np.where(units <= frame.tolerance, frame.lower, points)
    nodes = np.where(units >= 1 - frame.tolerance, frame.upper, nodes)[kept]

    def log_density(thetas: Floats) -> Floats:
        near = (abs(thetas[:, None] - nodes) <= 2 * radius * frame.width).all(axis=2)
        return np.asarray(np.where(near, totals, -np.inf).max(axis=1))

    return Part(0, nodes, totals, totals, log_density)


def solid_part(nodes: Floats, log_cells: Floats, log_values: Floats, density: LogDensity) -> Part:
    """The part with a density in all p dimensions, from nodes and the volumes they stand for."""
    kept = log_values > -np.inf
    masses = (log_cells + log_values)[kept]
    return Part(nodes.shape[1], nodes[kept], masses, log_values[kept], density)


def safe_log(values: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(values)


def shares(log_weights: Floats) -> Floats:
    """Weights that add up to 1."""
    weights = np.exp(log_weights - log_weights.max())
    return np.asarray(weights / weights.sum())


def effective_size(weights: Floats) -> float:
    """How many equally weighted points would be as informative."""
    return float(weights.sum() ** 2 / np.square(weights).sum())
