"""Simulated pairs whose right mapping is known."""

import numpy as np
from numpy.polynomial import Legendre, legendre

import curator
import randset as rs


def unit_box(p):
    return rs.box(np.zeros(p), np.ones(p))


def running_example(p=1, size=600, seed=0, **options):
    model = curator.models.RegimeLimit(unit_box(p), **options)
    return *curator.models.simulate_pairs(model, size, rng=seed), model.space


def laplace_members(scales, p=1, size=4000, seed=0, labels=None):
    rng = np.random.default_rng(seed)
    thetas = rng.random((size, p))
    noise = rng.laplace(size=(size, len(scales), p)) * np.reshape(scales, (-1, 1))
    return thetas, curator.Members(np.clip(thetas[:, None] + noise, 0, 1), labels), unit_box(p)


def clouds(p, size=300, seed=0, points=8):
    rng = np.random.default_rng(seed)
    thetas = rng.uniform(0.2, 0.8, (size, p))
    sets = rs.hull(thetas[:, None] + rng.uniform(-0.1, 0.2, (size, points, p)))
    return thetas, sets, unit_box(p)


def planted_polynomial(degree, domain):
    """μ with m = 2μ′ positive on the domain, and μ(0) = 0."""
    slope = np.append(1.0, 0.3 * (-0.7) ** np.arange(degree - 1))
    mu = Legendre(slope * 10, domain=domain).integ(lbnd=0)
    return mu, 2 * mu.deriv()


def planted(weight, lower, upper, size=400, seed=0):
    """Random simplices of mass 1 under `weight`, and their weighted centroids.

    The integrals are by a collapsed Gauss rule, and owe nothing to the library's.
    """
    lower, upper = np.asarray(lower, float), np.asarray(upper, float)
    p = len(lower)
    nodes, weights = legendre.leggauss(18)
    index = np.indices((len(nodes),) * p).reshape(p, -1).T
    cube = (nodes[index] + 1) / 2
    left = np.cumprod(np.column_stack([np.ones(len(cube)), 1 - cube[:, :-1]]), axis=1)
    nodes, weights = cube * left, np.prod(weights[index] / 2 * left, axis=1)

    rng = np.random.default_rng(seed)
    apex = lower + (upper - lower) * rng.uniform(0.02, 0.98, (size, 1, p))
    inward = np.where(apex < (lower + upper) / 2, 1, -1)
    edges = inward * (upper - lower) * (np.eye(p) + rng.uniform(0, 0.2, (size, p, p))) / 4
    for _ in range(200):
        points = apex + nodes @ edges
        density = weight((points**2).sum(axis=2)) * weights * abs(np.linalg.det(edges))[:, None]
        mass = density.sum(axis=1)
        if abs(mass - 1).max() < 1e-12:
            break
        edges = edges / mass[:, None, None] ** (0.7 / p)
    assert abs(mass - 1).max() < 1e-12
    thetas = np.einsum("kn,kni->ki", density, points)
    return thetas, rs.hull(np.concatenate([apex, apex + edges], axis=1)), rs.box(lower, upper)
