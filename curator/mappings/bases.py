"""Bernstein polynomials, whose non-negative combinations are the fitted weights."""

from functools import cache
from math import comb

import numpy as np
from numpy.polynomial import legendre

from randset.types import Floats


def bernstein(x: Floats, degree: int) -> Floats:
    """The Bernstein basis at n points of [0, 1], (n, degree + 1)."""
    basis = np.empty((degree + 1, len(x)))
    basis[0] = 1.0
    for j in range(degree):
        np.multiply(basis[j], x, out=basis[j + 1])
    rest, power = 1.0 - x, np.ones_like(x)
    for j in range(degree - 1, -1, -1):
        power *= rest
        basis[j] *= comb(degree, j) * power
    return basis.T


@cache
def elevation(degree: int, top: int) -> Floats:
    """Column j is the j-th Bernstein polynomial of `degree` in the basis of degree `top`."""
    matrix = np.zeros((top + 1, degree + 1))
    for j in range(degree + 1):
        for i in range(top - degree + 1):
            matrix[i + j, j] = comb(degree, j) * comb(top - degree, i) / comb(top, i + j)
    return matrix


@cache
def bernstein_in_legendre(degree: int) -> Floats:
    """Column j is the j-th Bernstein polynomial in Legendre's basis, shifted to [0, 1]."""
    nodes, weights = legendre.leggauss(degree + 1)
    projection = legendre.legvander(nodes, degree).T * weights
    norms = np.arange(degree + 1)[:, None] + 0.5
    return np.asarray(norms * (projection @ bernstein((nodes + 1) / 2, degree)))
