"""One statistic in each of several groups of rows, for one charge."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from curator.privacy.evidence import Evidence
from curator.privacy.statistics import Statistic, SumNoise
from curator.privacy.sums import Neighbours, Table, Terms
from randset.types import Floats, Ints

_SUMS_AT_ONCE = 1 << 17  # a ladder's evidence takes thirty times the room of its sums


def add_up_by_group(
    each: Statistic, rows: Table, group: Floats, groups: int, block: Ints | None, blocks: int
) -> Ints:
    """The sums (B, G·S), with each group of each block taken as a block of its own."""
    cell = group.astype(np.int64) + (0 if block is None else block * groups)
    return each.add_up(rows, cell, blocks * groups).reshape(blocks, -1)


def sensitivity_in_groups(each: Statistic, groups: int, norm: int, neighbours: Neighbours) -> float:
    within = each.sensitivity(norm, neighbours)
    if neighbours.add_remove or groups == 1:
        return within
    # A replaced row may be taken from one group and added to another.
    leaving = each.sensitivity(norm, replace(neighbours, add_remove=True))
    return float(max(within, 2 ** (1 / norm) * leaving))


def quantity_in_group(each: Statistic, phrases: Sequence[str], level: int, axis: int) -> str:
    group, own = divmod(axis, each.dim)
    return f"{each.quantity(level, own)}, {phrases[group]}"


def level_by_level(values: Floats, dim: int) -> Floats:
    """From each group's values (..., G, J·dim), those of all the groups: (..., J·G·dim)."""
    by_level = values.reshape(*values.shape[:-1], -1, dim).swapaxes(-2, -3)
    return by_level.reshape(*values.shape[:-2], -1)


class GroupedSums(Statistic):
    """A copy of the sums of `each` for every group. A row adds to those of its own group alone.

    `group_of` gives each row's group, from 0 to ``groups - 1``.
    """

    def __init__(self, each: Statistic, group_of: Callable[[Table], Floats], groups: int) -> None:
        self.each, self.group_of, self.groups = each, group_of, groups
        self.size, self.quantities = groups * each.size, each.quantities

    def sensitivity(self, norm: int, neighbours: Neighbours) -> float:
        return sensitivity_in_groups(self.each, self.groups, norm, neighbours)

    def terms(self, rows: Table) -> Terms:
        return self._in_groups(self.each.terms(rows), rows)

    def steps(self, rows: Table) -> Terms:
        return self._in_groups(self.each.steps(rows), rows)

    def add_up(self, rows: Table, block: Ints | None = None, blocks: int = 1) -> Ints:
        return add_up_by_group(self.each, rows, self.group_of(rows), self.groups, block, blocks)

    def by_group(self, sums: Floats) -> Floats:
        """From sums (..., G·S), those of each group: (..., G, S)."""
        return sums.reshape(*sums.shape[:-1], self.groups, -1)

    def group_evidence(self, sums: Floats, noise: SumNoise) -> Evidence:
        """What `each` shows in every group: (..., G, J, dim)."""
        flat = self.by_group(sums).reshape(-1, sums.shape[-1] // self.groups)
        pieces = np.array_split(flat, min(1 + flat.size // _SUMS_AT_ONCE, len(flat)))
        shown = [self.each.evidence_by_axis(piece, noise) for piece in pieces]
        shape = *sums.shape[:-1], self.groups, -1, self.each.dim
        return Evidence.join(shown, lambda fields: np.concatenate(fields).reshape(shape))

    def _in_groups(self, terms: Terms, rows: Table) -> Terms:
        values, starts, chosen = terms
        group = self.group_of(rows).astype(np.int64)
        first = group[slice(None) if chosen is None else chosen] * self.each.size
        return Terms(values, first if starts is None else first + starts, chosen)


class ByGroup(GroupedSums):
    """The estimates of all the groups, one group after another. `phrases` say which is which."""

    def __init__(
        self, each: Statistic, group_of: Callable[[Table], Floats], phrases: Sequence[str]
    ) -> None:
        super().__init__(each, group_of, len(phrases))
        self.phrases, self.dim = phrases, self.groups * each.dim
        self.counts_beyond = each.counts_beyond

    def quantity(self, level: int, axis: int) -> str:
        return quantity_in_group(self.each, self.phrases, level, axis)

    def evidence(self, sums: Floats, noise: SumNoise) -> Evidence:
        shown, shape = self.group_evidence(sums, noise), (*sums.shape[:-1], self.groups, -1)
        return shown.map(lambda field: level_by_level(field.reshape(shape), self.each.dim))

    def estimate(self, sums: Floats) -> Floats:
        return level_by_level(self.each.estimate(self.by_group(sums)), self.each.dim)
