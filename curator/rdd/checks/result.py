"""What a validity check publishes."""

from __future__ import annotations

import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import JsonValue

import randset as rs
from curator.privacy.ledger import NeighbourKind
from curator.privacy.tails import SMALLEST_P_VALUE
from curator.records import FileRecord, Record, load_record
from randset.types import FilePath

if TYPE_CHECKING:
    from matplotlib.axes import Axes

VERSION = 2
_POWER_OF_80 = 0.84  # the standard normal quantile


class Bins(Record):
    """Each bin's noisy count or mean and its interval, None where noise hides the bin."""

    running: str
    label: str
    edges: tuple[float, ...]
    values: tuple[float | None, ...]
    low: tuple[float | None, ...]
    high: tuple[float | None, ...]


class CheckResult(FileRecord):
    """A test of "no jump at the cutoff". It rests on `sums` alone, so all of it may be published.

    Where the noise swamps the rows near the cutoff, the estimate and what follows from it are None
    and the p-value is 1.

    Examples
    --------
    >>> import curator
    >>> study = curator.load_study("rdd")
    >>> x, y = curator.rdd.PAPER_DESIGN.sample(100_000, rng=0)
    >>> ledger = curator.Ledger("practice.sqlite")
    >>> _ = ledger.add(study.dataset, epsilon=1)
    >>> result = curator.checks.ManipulationTest(study, epsilon=0.5).run({"x": x}, ledger=ledger)
    >>> result.epsilon, result.rejected == (result.p_value < 0.05)
    (0.5, True)
    """

    format: Literal["curator-check"] = "curator-check"
    version: Literal[1, 2] = 2
    description: str
    estimate: float | None
    se: float | None
    """From sampling and the privacy noise together."""
    noise_se: float | None
    """From the privacy noise alone."""
    p_value: float
    level: float
    critical_value: float | None
    """At `level`, in standard errors. Laplace noise makes it differ from the normal one."""
    material_jump: float | None = None
    """Half of the column's deviation, or a quarter of the density. None at version 1."""
    bins: Bins | None
    epsilon: float
    delta: float
    unit: str | None = None
    neighbours: NeighbourKind = "replace"
    date: datetime.date
    dataset: str
    parameters: dict[str, JsonValue]
    sums: tuple[float, ...]
    noise_sd: float | None = None
    """Of each sum."""

    @property
    def rejected(self) -> bool:
        """Whether a jump was found, at the significance level 1 − `level`."""
        return self.p_value < 1 - self.level

    @property
    def interval(self) -> tuple[float, float] | None:
        """The jumps that the test at `level` does not reject."""
        if self.estimate is None or self.se is None or self.critical_value is None:
            return None
        margin = self.critical_value * self.se
        return self.estimate - margin, self.estimate + margin

    @property
    def detectable_jump(self) -> float | None:
        """The smallest jump that this check finds four times out of five."""
        if self.se is None or self.critical_value is None:
            return None
        return (self.critical_value + _POWER_OF_80) * self.se

    @property
    def inconclusive(self) -> bool:
        """Whether no jump was found by a check that would also have missed one that matters."""
        detectable = self.detectable_jump
        return not self.rejected and (detectable is None or detectable > (self.material_jump or 0))

    def __str__(self) -> str:
        if self.interval is None:
            return f"{self.description}\nThe check is inconclusive: noise swamps the cutoff's rows."
        p_value = "at most " * (self.p_value <= SMALLEST_P_VALUE) + f"{self.p_value:.2g}"
        smallest = f"{self.detectable_jump:.3g}"
        if self.rejected:
            verdict = "so a jump is found"
        elif self.inconclusive:
            verdict = (
                f"but the check is inconclusive: it would often miss a jump of up to {smallest}"
            )
        else:
            verdict = f"so no jump is found, by a check that would find one of {smallest}"
        return (
            f"{self.description}\n"
            f"Jump:     {self.estimate:.4g} (se {self.se:.3g}; noise alone {self.noise_se:.3g})\n"
            f"Interval: {self.interval[0]:.4g} to {self.interval[1]:.4g} ({100 * self.level:g}%)\n"
            f"p-value:  {p_value}, {verdict}"
        )

    def write(self, path: Path) -> None:
        (self.save if path.suffix == ".json" else self.save_figure)(path)

    def is_in(self, path: Path) -> bool:
        """Whether a check's file holds these same sums, which give the test at any level."""
        other = load_check(path)
        return (other.dataset, other.sums) == (self.dataset, self.sums)

    def save_figure(self, path: FilePath) -> None:
        """Write `plot` to an image file, atomically."""
        from matplotlib.figure import Figure

        figure = Figure(figsize=(6, 4), layout="constrained")
        self.plot(figure.subplots())
        with rs.atomic_write(path) as scratch:
            figure.savefig(scratch, dpi=150)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the bins with their intervals, on either side of the cutoff."""
        if self.bins is None:
            raise ValueError("a placebo test has no bins to draw; BinnedPlot draws any column")
        if ax is None:
            import matplotlib.pyplot as plt

            ax = plt.gca()
        bins, edges = self.bins, np.array(self.bins.edges)
        values, low, high = np.array([bins.values, bins.low, bins.high], dtype=float)
        centers, half = (edges[:-1] + edges[1:]) / 2, len(values) // 2
        for side, color in (slice(half), "C0"), (slice(half, None), "C1"):
            ax.vlines(centers[side], low[side], high[side], color=color, alpha=0.5)
            ax.plot(centers[side], values[side], "o", color=color, markersize=4)
        ax.axvline(edges[half], color="black", linewidth=0.8)
        ax.set_xlim(edges[0], edges[-1])
        ax.set_xlabel(bins.running, parse_math=False)
        ax.set_ylabel(bins.label, parse_math=False)
        ax.set_title(f"ε = {self.epsilon:g}, with {100 * self.level:g}% intervals")
        return ax


def load_check(path: FilePath) -> CheckResult:
    """Read a check's JSON file. A damaged one, or one in a newer format, raises ``ValueError``.

    Examples
    --------
    >>> import curator
    >>> study = curator.load_study("rdd")
    >>> x, y = curator.rdd.PAPER_DESIGN.sample(100_000, rng=0)
    >>> ledger = curator.Ledger("practice.sqlite")
    >>> _ = ledger.add(study.dataset, epsilon=1)
    >>> check = curator.checks.ManipulationTest(study, epsilon=0.5)
    >>> result = check.run({"x": x}, ledger=ledger, out="public")
    >>> curator.checks.load_check("public/manipulation.json") == result
    True
    """
    return load_record(CheckResult, path, "check", version=VERSION)
