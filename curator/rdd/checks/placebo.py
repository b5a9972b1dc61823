"""The placebo test: a column that treatment cannot have changed should not jump at the cutoff."""

from __future__ import annotations

from dataclasses import asdict

import numpy as np

from curator.estimands.columns import Column
from curator.privacy.budget import Amount
from curator.rdd.checks.base import Check
from curator.rdd.checks.contrast import Contrast, NoisyTotals, least_sd
from curator.rdd.jumps import fit_lines
from curator.rdd.sums import SidedTerms, Window, line_moments, line_terms
from curator.studies.base import Study
from randset.types import FilePath, Floats

_VARIANCE_SCALE = 0.2  # a standard error needs less precision than its estimate, so less budget


class PlaceboTerms(SidedTerms):
    """A line's five sums, then those of v, vy and vy² for its variance.

    v is the square of a row's influence on the intercept when x is evenly spread, which makes the
    variance robust to heteroskedasticity with three sums where a full sandwich needs twelve.
    """

    def __init__(self, window: Window, column: Column) -> None:
        a, k = window.even_rows()
        self.tilt = float(k @ a / (k @ a**2))
        self.variance_center = float(np.average(a, weights=(k * (1 - self.tilt * a)) ** 2))
        super().__init__(window, (column,))

    def side_terms(self, k: Floats, a: Floats, columns: list[Floats]) -> list[Floats]:
        (y,), v = columns, _VARIANCE_SCALE * (k * (1 - self.tilt * a)) ** 2
        return [*line_terms(k, a, columns), v, v * y, v * y * y]


class PlaceboTest(Check):
    """A private local linear test that `column` does not jump at the study's cutoff.

    Parameters
    ----------
    study : PrivateStudy or path
        An ``rdd`` study, which gives the data set, the running variable and the cutoff.
    column : str
        A covariate, or an outcome measured before treatment.
    lower, upper : float
        Public bounds, to which the column is clipped. The study's own columns need none.
    epsilon, delta : float
        The charge. With a δ the noise is Gaussian, and otherwise Laplace.
    bandwidth, kernel : optional
        By default, those of the study's first candidate.

    Examples
    --------
    >>> import curator
    >>> study = curator.load_study("rdd")
    >>> x, y = curator.rdd.PAPER_DESIGN.sample(100_000, rng=0)
    >>> ledger = curator.Ledger("practice.sqlite")
    >>> _ = ledger.add(study.dataset, epsilon=1)
    >>> check = curator.checks.PlaceboTest(study, "age", 20, 70, epsilon=1, bandwidth=1)
    >>> abs(check.run({"x": x, "age": 45 + 10 * x}, ledger=ledger).estimate) < 2
    True
    """

    name = "placebo"
    files = ("placebo.json",)
    terms: PlaceboTerms
    column: Column

    def __init__(
        self,
        study: Study | FilePath,
        column: str,
        lower: float | None = None,
        upper: float | None = None,
        *,
        epsilon: Amount,
        delta: Amount = 0,
        bandwidth: float | None = None,
        kernel: str | None = None,
    ) -> None:
        super().__init__(study, epsilon, delta, bandwidth, kernel)
        self.column, window = self._choose_column(column, lower, upper), self.window
        self.terms = PlaceboTerms(window, self.column)
        self.description = f"placebo test of {column} at {window.running} = {window.cutoff:g}"
        self.parameters = {
            "column": asdict(self.column),
            "bandwidth": window.bandwidth,
            "kernel": window.kernel,
        }

    def _contrast(self, totals: NoisyTotals) -> Contrast:
        sums = totals.sums
        sides = sums.reshape(*sums.shape[:-1], 2, -1)
        lines = fit_lines(line_moments(sides[..., :5], totals.noise.sd), self.window.reach)
        visible = np.minimum(lines.weight, lines.spread).min(axis=-1) > totals.noise.sd
        scale = np.where(visible, self.column.radius, np.nan)
        mean = lines.at(np.array(self.terms.variance_center))[0].clip(-1, 1)
        unit = lines.influence[..., 0] ** 2 / _VARIANCE_SCALE
        gradient, variance = np.zeros((2, *sides.shape))
        gradient[..., :3], gradient[..., 3:5] = lines.design_gradient()[0], lines.influence
        variance[..., 5:] = np.stack([unit * mean**2, -2 * unit * mean, unit], axis=-1)
        return Contrast(
            totals,
            scale * np.diff(lines.intercepts[0])[..., 0],
            scale[..., None] * (gradient * [[-1], [1]]).reshape(sums.shape),
            scale[..., None] ** 2 * variance.reshape(sums.shape),
        )

    def _material_jump(self, totals: NoisyTotals) -> float:
        moments = totals.sums.reshape(2, -1)[:, 5:].sum(axis=0)
        return self.column.radius * least_sd(moments, totals.noise.sd * 2**0.5) / 2
