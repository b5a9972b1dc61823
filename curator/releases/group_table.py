"""A release by groups, as lines for a reader."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

import numpy as np

from curator.estimands.grouped import Grouped
from curator.estimands.tuning import Tuning
from curator.releases.findings import about, rounded, rows_in_words

if TYPE_CHECKING:
    from curator.releases.record import Release

_MOST_PRINTED = 50


def quantities_in_words(release: Release) -> list[str]:
    """What is estimated, without naming any one group."""
    study, estimand = release.study, release.study.estimand
    if isinstance(estimand, Grouped) and len(study.labels) == 1:
        pairs = zip(release.quantities, estimand.labels, strict=True)
        own = (q.replace(estimand.phrase(label), f"by {estimand.by}") for q, label in pairs)
        return list(dict.fromkeys(own))
    tuned = f", each at its own level of {cast(Tuning, study.candidates[0]).level_key}"
    rows = rows_in_words(study, release.record.unit)
    return [estimand.summary + rows + tuned * (len(study.labels) > 1)]


def table_lines(release: Release) -> list[str]:
    """A line for each of the first groups."""
    findings, (low, high) = release.record.findings, release.confidence_interval()
    study, counted = release.study, release.study.estimand.counted
    has_levels = len(study.labels) > 1
    rows = [["", "estimate", "95% interval", f"noisy {counted}", "level" * has_levels]]
    for finding, value, *ends in zip(
        findings[:_MOST_PRINTED], release.estimate, low, high, strict=False
    ):
        figures = ["swamped", "by the noise"]
        if finding.error is not None:
            shown = [rounded(each, (ends[1] - ends[0]) / 4) for each in (value, *ends)]
            figures = [shown[0], " to ".join(shown[1:])]
        level = f"{finding.level:,.12g}" * (has_levels and finding.error is not None)
        rows.append([finding.name, *figures, about(finding.rows or 0), level])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]).rstrip()
        for name, *cells in rows
    ]
    more = len(findings) - _MOST_PRINTED
    if np.any((release.estimate < low) | (release.estimate > high)):
        lines.append("Some intervals lie outside the study's [space], which is too narrow.")
    return lines + [f"and {more:,} more, which release.csv and to_frame() hold"] * (more > 0)
