"""Coordinates in which any cloud is round: flat, thin, far and huge sets become ordinary ones.

Pivoted Gram-Schmidt picks a large simplex among the points. Each axis is then divided by the
simplex's height along it, and the simplex's centroid becomes the origin.
"""

import math

from randset.kernels.compiler import inlined, step
from randset.kernels.hulls.workspace import Workspace
from randset.kernels.intrinsics import bits, fma, section
from randset.kernels.vectors import add_multiple, assign, clear, extend_basis, width
from randset.kernels.wide import numbers
from randset.types import Floats


@inlined
def _longest(residuals: Floats, n: int, p: int) -> tuple[int, float]:
    squares, largest = residuals[p], 0
    for i in range(n):
        square = 0.0
        for c in range(p):
            square = fma(residuals[c, i], residuals[c, i], square)
        squares[i] = square
        largest = max(largest, bits(square))  # Unlike that of floats, this maximum vectorises.
    best = n
    for i in range(n):
        best = min(best, i if bits(squares[i]) == largest else n)
    return best, math.sqrt(squares[best])


@step
def fit_frame(work: Workspace, points: Floats, size: float, flat: float) -> int:
    """Fill in the basis, heights (as shares of `size`), pivots and coordinates.

    Returns the affine dimension, counting heights up to `flat` as none.
    """
    n, residuals, basis = len(points), work.residuals, work.basis
    coordinates, p = numbers(work.coordinates), width(work.axes, points.shape[1])
    work.pivots[0] = origin = 0
    if size <= flat:
        return 0
    start, flattened = basis[p], section(points[0], 0, n * p)
    for _ in range(2):  # The point furthest from any other is a vertex.
        work.pivots[0] = origin
        assign(start, points[origin], p)
        for i in range(n):
            for c in range(p):
                residuals[c, i] = (flattened[i * p + c] - start[c]) * (1.0 / size)
        origin, height = _longest(residuals, n, p)
    pivot, dim, alongs = origin, 0, residuals[p + 1 :]
    while height * size > flat:
        direction, along = basis[dim], alongs[dim]
        for c in range(p):
            direction[c] = residuals[c, pivot]
        extend_basis(basis, dim, p)
        for i in range(n):
            total = 0.0
            for c in range(p):
                total = fma(direction[c], residuals[c, i], total)
            along[i] = total
        work.heights[dim], work.pivots[dim + 1] = height, pivot
        dim += 1
        if dim == p:
            break
        for c in range(p):
            add_multiple(residuals[c], -direction[c], along, n)
        pivot, height = _longest(residuals, n, p)

    for c in range(width(work.axes, dim)):
        if c >= dim:  # Unrolled loops read these.
            for i in range(n):
                coordinates[i, c] = 0.0
            continue
        along, stretch, centroid = alongs[c], 1.0 / work.heights[c], 0.0
        for corner in range(1, dim + 1):
            if c >= corner:  # The simplex is triangular by construction, but for rounding.
                along[work.pivots[corner]] = 0.0
            centroid += along[work.pivots[corner]] / (dim + 1)
        for i in range(n):
            coordinates[i, c] = (along[i] - centroid) * stretch
    return dim


@step
def complete_basis(basis: Floats, dim: int, p: int) -> None:
    """Extend `dim` orthonormal rows to `p`, each time by the axis furthest from their span."""
    for row in range(dim, p):
        best, least = 0, math.inf
        for axis in range(p):
            inside = 0.0
            for known in range(row):
                inside += basis[known, axis] ** 2
            if inside < least:
                best, least = axis, inside
        clear(basis[row], p)
        basis[row, best] = 1.0
        extend_basis(basis, row, p)
