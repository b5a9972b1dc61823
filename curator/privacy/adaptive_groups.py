"""An adaptive statistic in each of several groups of rows, for one charge."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from curator.privacy.adaptive import AdaptiveStatistic, AddNoise
from curator.privacy.evidence import Evidence
from curator.privacy.groups import (
    add_up_by_group,
    level_by_level,
    quantity_in_group,
    sensitivity_in_groups,
)
from curator.privacy.statistics import SumNoise
from curator.privacy.sums import STEP, Neighbours, Steps, Table
from randset.types import Floats, Ints


class AdaptiveByGroup(AdaptiveStatistic):
    """Every group has its own rounds. A row adds to those of its own group alone.

    `group_of` gives each row's group, counted from 0, and `phrases` say which is which.
    """

    whole_table = True  # dividing each chunk among a thousand groups would be slow

    def __init__(
        self, each: AdaptiveStatistic, group_of: Callable[[Table], Floats], phrases: Sequence[str]
    ) -> None:
        self.group_of, self.phrases, self.groups = group_of, phrases, len(phrases)
        self.each, self.quantities = each.for_share(1 / self.groups), each.quantities
        self.dim, self.outputs = self.groups * each.dim, self.groups * each.outputs
        self.level_dim = each.level_dim
        super().__init__(np.asarray(self.each.weights * STEP, float), self.groups * each.size)

    def sensitivity(self, norm: int, neighbours: Neighbours) -> float:
        return sensitivity_in_groups(self.each, self.groups, norm, neighbours)

    def quantity(self, level: int, axis: int) -> str:
        return quantity_in_group(self.each, self.phrases, level, axis)

    def add_up(self, rows: Table, block: Ints | None = None, blocks: int = 1) -> Steps:
        return add_up_by_group(self.each, rows, self.group_of(rows), self.groups, block, blocks)

    def resampled(self, rows: Table, counts: Floats) -> Steps:
        groups = self.group_of(rows)
        members = (np.flatnonzero(groups == group) for group in range(self.groups))
        tables = (({name: rows[name][own] for name in rows}, counts[..., own]) for own in members)
        return np.hstack([self.each.resampled(*table) for table in tables])

    def measure(self, sums: Steps, add_noise: AddNoise, noise: SumNoise) -> Floats:
        return self.each.measure(self._apart(sums), add_noise, noise).reshape(*sums.shape[:-1], -1)

    def exact_evidence(self, sums: Steps) -> Evidence:
        return self._joined(self.each.exact_evidence(self._apart(sums)))

    def evidence(self, sums: Floats, noise: SumNoise) -> Evidence:
        return self._joined(self.each.evidence(self._apart(sums), noise))

    def _joined(self, shown: Evidence) -> Evidence:
        return shown.map(lambda field: level_by_level(field, self.each.dim))

    def _apart(self, values: Steps) -> Steps:
        return values.reshape(*values.shape[:-1], self.groups, -1)
