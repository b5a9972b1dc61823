"""Simulated tables that are never written out, since only their sums are needed."""

from __future__ import annotations

from typing import NamedTuple, Protocol

import numpy as np

from curator.privacy.adaptive import AdaptiveStatistic
from curator.privacy.sums import Columns, RowTerms, Steps, Table
from randset.types import Floats, Ints


class Sampling(NamedTuple):
    """How to draw R `repeats` of a table of N `rows` from each of K populations."""

    columns: Columns
    rows: int
    complete: Floats
    """(K, 1): the chance that a row adds to the sums."""
    repeats: int


class SimulatedTables(Protocol):
    def sums(self, terms: RowTerms, blocks: int, rng: np.random.Generator) -> Steps:
        """The sums (R·K, B, S) of these terms. Every call sees the same tables."""


class NodeCounts:
    """Tables of N rows, each given by how often it holds each of its population's m nodes.

    The cost does not depend on N. The `weights` (K, m) of a population add up to its share of
    complete rows. If whole units are drawn, the weights are theirs, and `units` gives each node's.
    """

    def __init__(
        self,
        nodes: Table,
        weights: Floats,
        rows: int,
        repeats: int,
        rng: np.random.Generator,
        units: Ints | slice = slice(None),
    ) -> None:
        self.nodes, self.weights, self.rows = nodes, weights[:, units], rows
        chances = np.c_[weights * (1 - 1e-12), np.zeros(len(weights))]  # the last takes the rest
        counts = rng.multinomial(rows, chances, (repeats, len(weights)))[..., :-1][..., units]
        self.counts = counts.reshape(repeats, -1).astype(float)

    def sums(self, terms: RowTerms, blocks: int, rng: np.random.Generator) -> Steps:
        from scipy.sparse import coo_array

        (count, m), size = self.weights.shape, terms.size
        if isinstance(terms, AdaptiveStatistic):
            return terms.resampled(self.nodes, self.counts.reshape(-1, count, m))[:, None]
        steps, starts, rows = terms.steps(self.nodes)
        rows = np.arange(count * m) if rows is None else rows
        places = np.arange(len(steps))[:, None] + (0 if starts is None else starts)
        indices = np.broadcast_arrays(rows, places + rows // m * size)
        matrix = coo_array(
            (steps.ravel(), tuple(map(np.ravel, indices))), (count * m, count * size)
        )
        is_small = count == 1 and size <= 2 * len(steps)  # then a dense product is quicker
        totals: Floats = (self.counts @ (matrix.toarray() if is_small else matrix)).reshape(
            -1, count, 1, size
        )
        if blocks > 1:  # Given their total, the blocks' sums are taken to be normal.
            each = np.zeros((count * m, size))
            each[rows, places] = steps
            each = each.reshape(count, m, size)
            weighted = each * self.weights[..., None]
            mean = weighted.sum(axis=1, keepdims=True)
            values, vectors = np.linalg.eigh(weighted.mT @ each - mean.mT * mean)
            root = vectors.mT * np.sqrt(self.rows / blocks * values.clip(0))[..., None]
            spread = rng.standard_normal((len(totals), count, blocks, size)) @ root
            totals = totals / blocks + spread - spread.mean(axis=2, keepdims=True)
        return totals.reshape(-1, blocks, size)
