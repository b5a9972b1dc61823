"""Checks on public bins that meet at the cutoff: a noisy histogram, and noisy bin means."""

from __future__ import annotations

from abc import abstractmethod
from copy import copy
from dataclasses import asdict, dataclass

import numpy as np

from curator.estimands.columns import Column
from curator.estimands.populations import NodePopulations
from curator.estimands.tuning import round_numbers
from curator.privacy.budget import Amount
from curator.privacy.ledger import Ledger
from curator.privacy.sums import RowTerms, Table, Terms
from curator.rdd.checks.base import Check, defined
from curator.rdd.checks.contrast import Contrast, NoisyTotals, least_sd
from curator.rdd.checks.result import Bins
from curator.rdd.kernels import kernel_weights
from curator.rdd.population import RunningLaw
from curator.rdd.sums import Window
from curator.releases.pipeline import LedgerSource
from curator.studies.base import Study
from randset.types import Bools, FilePath, Floats

MAX_BINS = 50
_USUAL_BINS = 10
_MATERIAL_SORTING = 0.25
_MOMENT_SCALES = np.array([0.5, 1.0, 0.25])  # of Σ1, Σy and Σy²: the mean needs Σy the most
_ON_AN_EDGE = 1e-9  # of a bin's width, so that 0.3 falls in the bin that starts at 3 × 0.1
_VISIBLE = 3  # deviations of its noise that a bin's count must pass for its mean to be shown


class BinTerms(RowTerms):
    """For each of `count` bins a side: its rows or, given a column y, its sums of 1, y and y²."""

    def __init__(self, window: Window, span: float, count: int, column: Column | None) -> None:
        self.window, self.width, self.count, self.column = window, span / count, count, column
        extremes = np.ones((1, 1)) if column is None else _moment_terms(np.array([-1.0, 0, 1]))
        super().__init__(extremes, size=2 * count * len(extremes))

    def terms(self, rows: Table) -> Terms:
        x, cutoff = rows[self.window.running], self.window.cutoff
        place = np.floor((x - cutoff) / self.width + _ON_AN_EDGE)
        place = np.where(x < cutoff, np.minimum(place, -1), place) + self.count
        near = np.flatnonzero((place >= 0) & (place < 2 * self.count))
        values = np.ones((1, len(near)))
        if self.column is not None:
            values = _moment_terms(self.column.scaled(rows[self.column.name][near]))
        return Terms(values, len(values) * place[near].astype(np.intp), near)


def _moment_terms(y: Floats) -> Floats:
    return np.asarray((_MOMENT_SCALES * np.vander(y, 3, increasing=True)).T)


class BinnedCheck(Check):
    """A test that fits a curve to each side's bins, weighted by a triangle over the bandwidth."""

    terms: BinTerms
    label: str
    degree: int

    def _lay_bins(self, bins: int | None, span: float | None) -> None:
        window, self._has_default_bins = self.window, bins is None and span is None
        if self._has_default_bins:
            bins, span = self._round_bins()
        bins = _USUAL_BINS if bins is None else bins
        span = window.bandwidth if span is None else float(span)
        if not 1e-100 < span < 1e100:
            raise ValueError(f"span must be positive and finite, not {span}")
        if bins not in range(2, MAX_BINS + 1):
            raise ValueError(f"bins must be a whole number from 2 to {MAX_BINS}, not {bins}")
        self.terms = BinTerms(window, span, int(bins), self.column)
        self.edges = self.terms.width * np.arange(-bins, bins + 1)
        self.parameters = {"bins": int(bins), "span": span}
        if self.column is not None:
            self.parameters["column"] = asdict(self.column)
        if (self.degree + 1) * self.terms.width > window.bandwidth * (1 + _ON_AN_EDGE):
            raise ValueError(
                f"fewer than {self.degree + 1} bins a side lie within the bandwidth "
                f"{window.bandwidth:g}: use more bins or a smaller span"
            )

    def _round_bins(self) -> tuple[int, float]:
        """Bins of a round width, and a whole one where the bandwidth allows.

        Each then holds as many points of any finer decimal grid, such as ages in whole years.
        Bins that held unequal numbers of them would look like sorting.
        """
        bandwidth = self.window.bandwidth * (1 + _ON_AN_EDGE)
        width = max(round_numbers(bandwidth / 20, bandwidth / 5)[-1], bandwidth >= self.degree + 1)
        bins = int(bandwidth / width)
        return bins, float(f"{bins * width:.12g}")

    def _as_answered(self, ledger: LedgerSource) -> Check:
        """Release 0.1.0 had ten bins by default, and what it answered with them stays free."""
        if not self._has_default_bins or Ledger(ledger).answers(self.query):
            return self
        earlier = copy(self)
        earlier._lay_bins(_USUAL_BINS, None)
        is_paid = any(charge.version == 1 for charge in Ledger(ledger).answers(earlier.query))
        return earlier if is_paid else self

    @abstractmethod
    def _combine(self, totals: NoisyTotals, weights: Floats) -> Contrast:
        """Σ weights × the bins' values, for weights (..., 2B) that broadcast against the sums."""

    def _intercept_weights(self, usable: Bools) -> Floats:
        """Each bin's weight in its own side's intercept, (..., 2B)."""
        low, high = (ends.reshape(2, -1, 1) for ends in (self.edges[:-1], self.edges[1:]))
        low, high = low / self.window.bandwidth, high / self.window.bandwidth
        orders = np.arange(1, self.degree + 2)
        powers = (high**orders - low**orders) / (orders * (high - low))  # each bin's mean of aʲ
        k = kernel_weights(powers[..., 1]) * usable.reshape(*usable.shape[:-1], 2, -1)
        roots = np.sqrt(k)
        weights = np.linalg.pinv(roots[..., None] * powers)[..., 0, :] * roots
        enough = np.count_nonzero(k, axis=-1, keepdims=True) > self.degree
        return np.where(enough, weights, np.nan).reshape(usable.shape)

    @property
    def _signs(self) -> Floats:
        return np.repeat([-1.0, 1.0], self.terms.count)

    @property
    def _breaks(self) -> tuple[float, ...]:
        return tuple(self.edges[self.edges > 0])

    def _bins(self, totals: NoisyTotals, level: float) -> Bins:
        each = self._combine(totals, np.eye(2 * self.terms.count))
        margin = each.critical_value(level) * each.se
        limits = (0, np.inf) if self.column is None else (self.column.lower, self.column.upper)
        offset = 0 if self.column is None else self.column.middle
        values, low, high = (offset + each.estimate + np.outer([0, -1, 1], margin)).clip(*limits)
        return Bins(
            running=self.window.running,
            label=self.label,
            edges=(self.window.cutoff + self.edges).tolist(),
            values=defined(values),
            low=defined(low),
            high=defined(high),
        )


@dataclass(frozen=True)
class SortedPopulations(NodePopulations):
    """Even on each side of the cutoff, with densities in the ratio 1 − jump/2 to 1 + jump/2."""

    running: RunningLaw
    jumps: Floats

    def sample(self, rows: int, rng: np.random.Generator) -> Table:
        above = rng.random(rows) < 0.5 + self.jumps / 4
        table = self.running.column(np.where(above, 1, -1) * rng.random(rows))
        return {name: column[0] for name, column in table.items()}

    def nodes(self, part: int) -> tuple[Table, Floats]:
        u, mass = self.running.rule()
        return self.running.column(u), mass * (1 + np.sign(u) * self.jumps / 2)


class ManipulationTest(BinnedCheck):
    """A private test that the running variable's density does not jump, after McCrary (2008).

    The jump is 2(f₊ − f₋)/(f₊ + f₋), for the densities just above and just below the cutoff.

    Parameters
    ----------
    study, epsilon, delta, bandwidth
        As for `PlaceboTest`.
    bins : int, optional
        The number of bins on each side. Each holds its lower edge. If the running variable lies on
        a grid, their width must be a multiple of its step. By default it is a round number, which
        suits whole numbers and decimals. With only `span`, there are 10.
    span : float, optional
        How far the bins reach on each side. By default, the bandwidth.

    Examples
    --------
    >>> import curator
    >>> study = curator.load_study("rdd")
    >>> x, y = curator.rdd.PAPER_DESIGN.sample(100_000, rng=0)
    >>> ledger = curator.Ledger("practice.sqlite")
    >>> _ = ledger.add(study.dataset, epsilon=1)
    >>> check = curator.checks.ManipulationTest(study, epsilon=0.5)
    >>> abs(check.run({"x": x}, ledger=ledger).estimate) < 0.5
    True
    """

    name, label = "manipulation", "rows"
    files = ("manipulation.json", "manipulation.png")
    degree = 1

    def __init__(
        self,
        study: Study | FilePath,
        *,
        epsilon: Amount,
        delta: Amount = 0,
        bandwidth: float | None = None,
        bins: int | None = None,
        span: float | None = None,
    ) -> None:
        super().__init__(study, epsilon, delta, bandwidth)
        self._lay_bins(bins, span)
        self.description = f"manipulation test at {self.window.running} = {self.window.cutoff:g}"

    def _populations(
        self, running: RunningLaw, sd: float | None, jumps: Floats, rng: np.random.Generator
    ) -> SortedPopulations:
        return SortedPopulations(running, jumps)

    def _material_jump(self, totals: NoisyTotals) -> float:
        return _MATERIAL_SORTING

    def _combine(self, totals: NoisyTotals, weights: Floats) -> Contrast:
        return Contrast(totals, np.vecdot(weights, totals.sums), weights, weights**2)

    def _contrast(self, totals: NoisyTotals) -> Contrast:
        weights = self._intercept_weights(np.ones(self.terms.size, dtype=bool))
        height = (totals.sums @ weights / 2)[..., None]
        return self._combine(totals, self._signs * weights / np.where(height > 0, height, np.nan))


class BinnedPlot(BinnedCheck):
    """Private means of a column in bins on each side of the cutoff, with a test of no jump.

    Parameters
    ----------
    study, lower, upper, epsilon, delta, bandwidth
        As for `PlaceboTest`.
    column : str, optional
        By default, the study's outcome.
    bins, span
        As for `ManipulationTest`. More bins cost no more budget, but each is noisier.

    Examples
    --------
    >>> import curator
    >>> study = curator.load_study("rdd")
    >>> x, y = curator.rdd.PAPER_DESIGN.sample(100_000, rng=0)
    >>> ledger = curator.Ledger("practice.sqlite")
    >>> _ = ledger.add(study.dataset, epsilon=1)
    >>> check = curator.checks.BinnedPlot(study, epsilon=0.5, bins=10, span=0.2)
    >>> ax = check.run({"x": x, "y": y}, ledger=ledger).plot()
    """

    name = "binned"
    files = ("binned.json", "binned.png")
    degree = 2  # an outcome may bend differently on the two sides, which lines would call a jump
    column: Column

    def __init__(
        self,
        study: Study | FilePath,
        column: str | None = None,
        lower: float | None = None,
        upper: float | None = None,
        *,
        epsilon: Amount,
        delta: Amount = 0,
        bandwidth: float | None = None,
        bins: int | None = None,
        span: float | None = None,
    ) -> None:
        super().__init__(study, epsilon, delta, bandwidth)
        self.column = self._choose_column(column or self.design.outcome, lower, upper)
        self._lay_bins(bins, span)
        self.label, window = f"mean of {self.column.name}", self.window
        self.description = f"binned {self.label} at {window.running} = {window.cutoff:g}"

    def _material_jump(self, totals: NoisyTotals) -> float:
        moments = totals.sums.reshape(-1, 3)
        noise_sd = totals.noise.sd * len(moments) ** 0.5 / _MOMENT_SCALES.min()
        return self.column.radius * least_sd(moments.sum(axis=0) / _MOMENT_SCALES, noise_sd) / 2

    def _counts(self, totals: NoisyTotals) -> Floats:
        """Each bin's noisy count, or NaN where the noise could account for it."""
        counts = totals.sums[..., ::3] / _MOMENT_SCALES[0]
        least = 1.5 + _VISIBLE * totals.noise.sd / _MOMENT_SCALES[0]
        return np.where(counts > least, counts, np.nan)

    def _combine(self, totals: NoisyTotals, weights: Floats) -> Contrast:
        sums, counts = totals.sums, np.where(weights == 0, np.inf, self._counts(totals))
        per_row = self.column.radius * weights / counts
        mean = (sums[..., 1::3] / counts).clip(-1, 1)
        unit = per_row**2 / (1 - 1 / counts)
        gradient = np.stack([-per_row * mean, per_row, 0 * per_row], axis=-1) / _MOMENT_SCALES
        variance = np.stack([unit * mean**2, -2 * unit * mean, unit], axis=-1) / _MOMENT_SCALES
        shape = (*per_row.shape[:-1], -1)
        estimate = np.vecdot(per_row, sums[..., 1::3])
        return Contrast(totals, estimate, gradient.reshape(shape), variance.reshape(shape))

    def _contrast(self, totals: NoisyTotals) -> Contrast:
        weights = self._intercept_weights(np.isfinite(self._counts(totals)))
        return self._combine(totals, self._signs * weights)
