"""Surface integrals by Qhull and the smallest exact rule on each simplicial facet."""

from functools import cache
from math import factorial

import modepy
import numpy as np
from numpy.polynomial import Chebyshev, Legendre, legendre
from scipy.spatial import ConvexHull
from scipy.special import roots_jacobi

from randset.types import Floats

_BLOCK_ENTRIES = 1 << 15


@cache
def _rule(dim: int, degree: int) -> tuple[Floats, Floats]:
    """Products λ_i λ_j of each node's barycentric coordinates, and weights that sum to 1."""
    if dim == 1:
        nodes, weights = legendre.leggauss(degree + 1)
    else:
        rule = (
            modepy.XiaoGimbutasSimplexQuadrature(2 * degree, dim)
            if dim == 2
            else modepy.GrundmannMoellerSimplexQuadrature(degree, dim)
        )
        nodes, weights = rule.nodes, rule.weights
    unit = (np.atleast_2d(nodes) + 1) / 2
    barycentric = np.vstack([unit, 1 - unit.sum(axis=0)])
    i, j = np.triu_indices(dim + 1)
    return (1 + (i != j))[:, None] * barycentric[i] * barycentric[j], weights / weights.sum()


@cache
def _from_chebyshev(ambient_dim: int, degree: int, t_max: float) -> tuple[Floats, Floats]:
    """Rows of Chebyshev coefficients, of each h_r and of q_r(t) = ∫₀¹ s^(p/2 − 1) h_r′(st) ds."""
    nodes, weights = roots_jacobi(degree, 0, ambient_dim / 2 - 1)
    scales, weights = (nodes + 1) / 2, weights / 2 ** (ambient_dim / 2)
    domain = [0, t_max]
    h, q = [], []
    for order in range(degree + 1):
        basis = Legendre.basis(order, domain)
        h.append(Chebyshev.interpolate(basis, degree, domain).coef)
        q.append(
            Chebyshev.interpolate(
                lambda t, slope: slope(np.outer(t, scales)) @ weights,
                degree,
                domain,
                args=(basis.deriv(),),
            ).coef
        )
    return np.array(h), np.array(q)


def _chebyshev_means(facets: Floats, degree: int, t_max: float) -> Floats:
    """Chebyshev's recurrence takes one operation fewer than Legendre's."""
    products, weights = _rule(facets.shape[2] - 1, degree)
    i, j = np.triu_indices(facets.shape[2])
    gram = (facets @ facets.transpose(0, 2, 1))[:, i, j] * (2 / t_max) - 1
    means = np.ones((len(facets), degree + 1))
    step = max(1, _BLOCK_ENTRIES // len(weights))
    for start in range(0, len(facets), step):
        current = gram[start : start + step] @ products
        doubled, previous, spare = 2 * current, np.ones_like(current), np.empty_like(current)
        means[start : start + step, 1] = current @ weights
        for order in range(2, degree + 1):
            np.subtract(np.multiply(doubled, current, out=spare), previous, out=previous)
            previous, current = current, previous
            means[start : start + step, order] = current @ weights
    return means


def surface_integrals(clouds: Floats, degree: int, t_max: float) -> tuple[Floats, Floats]:
    """H, of shape (K, R + 1, p), and Q, of shape (K, R + 1), on the domain (0, t_max)."""
    ambient_dim = clouds.shape[2]
    hulls = list(map(ConvexHull, clouds))
    facets = np.concatenate([hull.points[hull.simplices] for hull in hulls])
    equations = np.concatenate([hull.equations for hull in hulls])
    starts = np.cumsum([0, *(hull.nsimplex for hull in hulls[:-1])])
    normals, distances = equations[:, :-1], -equations[:, -1]
    frames = np.concatenate([facets[:, 1:] - facets[:, :1], normals[:, None]], axis=1)
    areas = np.abs(np.linalg.det(frames)) / factorial(ambient_dim - 1)
    integrals = areas[:, None] * _chebyshev_means(facets, degree, t_max)
    h, q = _from_chebyshev(ambient_dim, degree, t_max)
    flux = h @ np.add.reduceat(integrals[:, :, None] * normals[:, None], starts)
    return flux, np.add.reduceat(integrals * distances[:, None], starts) @ q.T
