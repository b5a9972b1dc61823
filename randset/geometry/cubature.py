"""Adaptive cubature over simplices, by pairs of Grundmann–Möller rules."""

import functools
import math
from collections.abc import Callable
from itertools import combinations_with_replacement

import numpy as np

from randset.geometry.batch import Batch
from randset.geometry.measures import triangulate
from randset.geometry.ragged import owners
from randset.types import Floats, Ints

Integrand = Callable[[Floats], Floats]
"""From points (n, p) to values (n, q)."""

_BLOCK_POINTS = 2**17


@functools.cache
def _rules(d: int, order: int) -> tuple[Floats, Floats]:
    """Barycentric nodes, and weights for the mean of degree 2·order + 1, then 2 and 4 less."""
    nodes, weights = [], []
    for level in range(order + 1):
        denominator = d + 1 + 2 * level
        row = [
            (-1) ** (s - level)
            * (denominator ** (2 * s + 1) * math.factorial(d))
            / (4**s * math.factorial(s - level) * math.factorial(d + s + level + 1))
            if s >= level
            else 0.0
            for s in (order, order - 1, order - 2)
        ]
        for picks in combinations_with_replacement(range(d + 1), level):
            nodes.append([(2 * picks.count(corner) + 1) / denominator for corner in range(d + 1)])
            weights.append(row)
    return np.array(nodes), np.array(weights).T


def _estimate(f: Integrand, simplices: Floats, measures: Floats, order: int) -> Floats:
    """For each simplex: the integral, its error, and about the integral of |f|."""
    nodes, weights = _rules(simplices.shape[1] - 1, order)
    block, parts = max(1, _BLOCK_POINTS // len(nodes)), []
    for start in range(0, len(simplices), block):
        corners = simplices[start : start + block]
        points = corners[:, :1] + nodes @ (corners - corners[:, :1])
        values = f(points.reshape(-1, points.shape[2])).reshape(len(corners), len(nodes), -1)
        best, lower, lowest = np.moveaxis(weights @ values, 1, 0)
        # Two rules can agree by chance, so a fraction of the step before them is a floor.
        error = np.maximum(np.abs(best - lower), 1e-3 * np.abs(lower - lowest))
        parts.append(np.stack([best, error, np.abs(values).mean(axis=1)], axis=1))
    return np.asarray(np.concatenate(parts) * measures[:, None, None])


def _bisect(simplices: Floats) -> Floats:
    """Cut each simplex across its longest edge. All first halves come before the second."""
    count, corners, _ = simplices.shape
    one, other = np.triu_indices(corners, 1)
    longest = np.square(simplices[:, one] - simplices[:, other]).sum(axis=2).argmax(axis=1)
    rows, one, other = np.arange(count), one[longest], other[longest]
    halves = np.stack([simplices, simplices])
    halves[0, rows, one] = halves[1, rows, other] = (
        simplices[rows, one] + simplices[rows, other]
    ) / 2
    return halves.reshape(2 * count, corners, -1)


def _sum_by(owner: Ints, rows: Floats, count: int) -> Floats:
    totals = np.zeros((count, *rows.shape[1:]))
    np.add.at(totals, owner, rows)
    return totals


def integrate_over(
    f: Integrand, batch: Batch, d: int, rtol: float, atol: float, budget: int
) -> tuple[Floats, Floats]:
    """Integrals and errors, each (K, q), over sets that all have dimension `d`."""
    rows, offsets = triangulate(batch)
    count, owner, simplices = len(batch), owners(offsets), batch.vertices[rows[:, : d + 1]]
    heights = np.linalg.qr((simplices[:, 1:] - simplices[:, :1]).transpose(0, 2, 1), mode="r")
    measures = np.abs(np.diagonal(heights, axis1=1, axis2=2)).prod(axis=1) / math.factorial(d)
    order = 7 if d <= 2 else 6 if d <= 4 else 5 if d <= 6 else 4
    cost = len(_rules(d, order)[0])
    estimates, spent = _estimate(f, simplices, measures, order), cost * np.diff(offsets)
    results = np.empty((count, *estimates.shape[1:]))
    while len(owner):
        totals, pieces = _sum_by(owner, estimates, count), np.bincount(owner, minlength=count)
        results[pieces > 0] = totals[pieces > 0]
        allowed = np.maximum(atol, rtol * totals[:, 2])
        unfinished = ((totals[:, 1] > allowed).any(axis=1) & (spent < budget) & (d > 0))[owner]
        share = np.maximum(allowed, totals[:, 1] / 2)[owner] / pieces[owner, None]
        split = unfinished & (estimates[:, 1] >= share).any(axis=1)
        if not split.any():
            break
        kept = unfinished & ~split
        halves, sizes = _bisect(simplices[split]), np.tile(measures[split] / 2, 2)
        spent += 2 * cost * np.bincount(owner[split], minlength=count)
        owner = np.concatenate([owner[kept], owner[split], owner[split]])
        simplices = np.concatenate([simplices[kept], halves])
        measures = np.concatenate([measures[kept], sizes])
        estimates = np.concatenate([estimates[kept], _estimate(f, halves, sizes, order)])
    rounding = np.finfo(float).eps * np.abs(_rules(d, order)[1][0]).sum()
    return results[:, 0], results[:, 1] + rounding * results[:, 2]
