"""Least squares and ridge from a noisy Gram matrix, with robust errors from a second round."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from curator.estimands.columns import in_words
from curator.estimands.design import CentredMoments, Design
from curator.privacy.adaptive import AdaptiveStatistic, AddNoise
from curator.privacy.evidence import CLEAR_OF_ZERO, VARIANCE_MARGIN, Evidence
from curator.privacy.gram import (
    LARGEST_FACTOR,
    VectorTally,
    gram_sensitivity,
    symmetric,
    whole_factors,
)
from curator.privacy.influences import (
    LARGEST_WEIGHT,
    STRATA,
    Influences,
    exact_multipliers,
    stratum_sums,
    stratum_tops,
)
from curator.privacy.statistics import Frame, SumNoise
from curator.privacy.sums import STEP, Neighbours, Steps, Table, row_count
from curator.privacy.tallies import split_by_block
from randset.types import Floats, Ints

_LEAST_SIGNAL = 3
"""If N is under this many variances of the Gram matrix's noise, that outweighs any sampling error,
and there is no second round."""
_SECOND_SHARE, _SHARE_RANGE = 0.6, (0.04, 0.3)
"""The second round's share of the budget is this over the deviation of that noise. Where the noise
is small, a handful of outliers can outweigh it, and the round must be sharp enough to see them."""
_UNMEASURED_RATIO = 1.75
"""A sampling variance that was not measured is taken as this multiple of the classical one."""
_FEW_ROWS, _MOST_WIDENING = 0.3, 0.1
"""A variance that rests on a few rows is itself unsure. Like Satterthwaite's degrees of freedom,
a curvature in proportion to the influences' fourth powers widens the interval, up to a limit."""
_SATURATED = 2.0**63 * STEP * 0.995


class FirstFit(NamedTuple):
    """The unpenalised fit to a noisy Gram matrix. A row z moves coordinate j by (a_j·z)(r·z)."""

    gram: Floats
    spread: Floats
    """Entry (i, j) of the Gram matrix has noise of the deviation spread[i] * spread[j]."""
    moments: CentredMoments
    a: Floats
    r: Floats
    diagonal: Floats
    """That of the inverse of X′X, in θ's units."""

    @property
    def noise(self) -> Floats:
        """To first order, coordinate j errs by a′Er, for the matrix E of noise."""
        return _covariance(self.a * self.spread, self.r * self.spread, self.r * self.spread)

    def curvature(self, readout: Floats) -> Floats:
        """How each coordinate's noise grows with the square of its distance from the estimate.

        Fieller's figure supposes that the other coefficients are well measured. So it is raised to
        the mean of those of the covariance's eigenvectors, by their shares in the noise.
        """
        a, moments = self.a * self.spread, self.moments
        d, vectors = a / self.diagonal[..., None], moments.vectors.mT
        axes = np.concatenate([-vectors @ moments.means[..., :-1, None], vectors], axis=-1)
        axes, sizes = axes * self.spread[:-1], (moments.rows * moments.values)[..., None, :]
        shares = (moments.levers(readout) / sizes) ** 2 * np.vecdot(axes, axes)[..., None, :]
        total = shares.sum(axis=-1) + (readout[:, 0] * self.spread[0] / moments.rows) ** 2
        mean = np.vecdot(shares, _covariance(axes, axes, axes)[..., None, :] / sizes**2) / total
        # No table has a negative variance, so one that seems to is all noise.
        return np.asarray(np.fmax(_covariance(a, d, d), mean).clip(self.diagonal <= 0))

    @property
    def correction(self) -> Floats:
        """N / (N − p), for the degrees of freedom that the fit uses."""
        return np.asarray(self.moments.rows / (self.moments.rows - self.a.shape[-2]).clip(1))

    @property
    def classical(self) -> Floats:
        """The sampling variances under equal variances, raised a little for their own noise."""
        noisy, count = self.r * self.spread, self.moments.rows
        doubt = np.sqrt(_covariance(noisy, noisy, noisy))
        squares = np.vecdot(self.r @ self.gram, self.r).clip(0) + VARIANCE_MARGIN * doubt
        return np.asarray((squares / count).clip(max=1) * self.correction * abs(self.diagonal))


class LeastSquares(AdaptiveStatistic):
    """The coefficients at each of the ridge `penalties`, from the Gram matrix of z = (1, x, y).

    Where sampling may matter beside the noise, a second round measures the rows' influences on the
    first round's fit. The output has the Gram matrix's upper triangle, and then those strata.

    Parameters
    ----------
    noise
        The noise at a sensitivity of 1.
    """

    def __init__(self, design: Design, penalties: Floats, frame: Frame, noise: SumNoise) -> None:
        self.design, self.penalties, k = design, penalties, len(design.covariates)
        self.dim = self.level_dim = k + 1
        self.copies = frame.neighbours.max_rows
        self.quantities = [self._fit_in_words(penalty) for penalty in penalties]
        # The sums of 64 N rows must fit in 63 bits.
        top = np.clip(2**28.5 / math.sqrt(frame.rows), 2**16, LARGEST_FACTOR)
        # Every coefficient's error takes in the noise on X′y and on the means at full weight, and
        # that on X′X only times the slopes, which are mostly under 1.
        self.limits = np.floor(top * np.r_[1, np.full(k, (k + 1) ** -0.25), 1])
        first = gram_sensitivity(self.limits, noise.norm, Neighbours())
        sd = noise.sd * first / top**2 / self.copies
        share = np.clip(_SECOND_SHARE / sd, *_SHARE_RANGE) * (frame.rows > _LEAST_SIGNAL * sd**2)
        second = min(first * (share / (1 - share) / 2) ** (1 / noise.norm), LARGEST_WEIGHT)
        self._entries = (k + 2) * (k + 3) // 2
        self.outputs = self._entries + bool(share) * STRATA * self.dim
        super().__init__(np.array([1, second * STEP] if share else [1.0]))

    def sensitivity(self, norm: int, neighbours: Neighbours) -> float:
        strata = neighbours.max_rows * (1 if neighbours.add_remove else 2) ** (1 / norm)
        first = gram_sensitivity(self.limits, norm, neighbours)
        return float(np.linalg.norm([first, *strata * self.weights[1:].astype(float)], norm))

    def quantity(self, level: int, axis: int) -> str:
        term = f"coefficient of {self.design.covariates[axis - 1].name}" if axis else "constant"
        return f"{term} in the {self.quantities[level]}"

    def _fit_in_words(self, penalty: float) -> str:
        names = [each.name for each in self.design.covariates]
        covariates = ", ".join(names) if len(names) <= 6 else f"{len(names)} covariates"
        ridge = f" (estimated with ridge {in_words(penalty)})" if penalty else ""
        return f"least-squares fit of {self.design.outcome.name} on {covariates}{ridge}"

    @np.errstate(all="ignore")  # a warning would tell of a row's value
    def _vectors(self, rows: Table) -> NDArray[np.float32]:
        """(k + 2, n): z times the limits, in whole numbers."""

        def entries() -> Iterator[Floats]:
            scaled = np.full(row_count(rows), self.limits[0])
            yield scaled
            for column, limit in zip(self.design.columns, self.limits[1:], strict=True):
                np.subtract(rows[column.name], column.middle, out=scaled)
                yield np.multiply(scaled, limit / column.radius, out=scaled)

        return whole_factors(entries(), self.limits, row_count(rows))

    def add_up(self, rows: Table, block: Ints | None = None, blocks: int = 1) -> Steps:
        vectors = self._vectors(rows)
        return np.array([[VectorTally([own])] for own in split_by_block(vectors, block, blocks)])

    def resampled(self, rows: Table, counts: Floats) -> Steps:
        vectors = np.split(self._vectors(rows).astype(float), counts.shape[1], axis=1)
        pairs = (pair for table in counts for pair in zip(vectors, table, strict=True))
        return np.array([[VectorTally([nodes], own)] for nodes, own in pairs])

    def _tallies(self, sums: Steps) -> list[VectorTally]:
        """A table of no rows leaves a 0 in place of its tally."""
        empty = VectorTally([np.empty((len(self.limits), 0))])
        return [each if isinstance(each, VectorTally) else empty for each in sums.ravel()]

    def exact_evidence(self, sums: Steps) -> Evidence:
        grams = np.array([tally.gram for tally in self._tallies(sums)], float)
        return self.evidence(STEP * grams.reshape(*sums.shape[:-1], -1), SumNoise())

    def measure(self, sums: Steps, add_noise: AddNoise, noise: SumNoise) -> Floats:
        tallies = self._tallies(sums)
        output = [STEP * add_noise(np.concatenate([each.gram for each in tallies]))]
        for weight in self.weights[1:]:
            fit = self._fit(output[0].reshape(len(tallies), -1), noise)
            # Each influence is taken over about the deviation of its coefficient.
            a = fit.a / np.sqrt(fit.noise + fit.classical)[..., None]
            multipliers = exact_multipliers(np.concatenate([a, fit.r], axis=1) / self.limits)
            facts = repeat(stratum_tops(noise.sd / STEP / weight)), repeat(weight)
            strata = np.concatenate(list(map(stratum_sums, tallies, multipliers, *facts)), None)
            output.append(add_noise(strata) / weight)
        return np.concatenate([each.reshape(*sums.shape[:-1], -1) for each in output], axis=-1)

    def _fit(self, triangles: Floats, noise: SumNoise) -> FirstFit:
        weights, readout = math.sqrt(STEP) * self.limits, self.design.readout
        gram = symmetric(triangles) / np.outer(weights, weights)
        spread = math.sqrt(noise.sd) / weights
        moments = CentredMoments.of(gram, max(spread[0] ** 2, 1))
        a, r = moments.influences(readout), moments.coefficients(moments.inverses(np.zeros(1)))
        padded = np.concatenate([a, np.zeros_like(a[..., :1])], axis=-1)
        return FirstFit(gram, spread, moments, padded, _residuals(r), np.vecdot(a, readout))

    @np.errstate(all="ignore")
    def evidence(self, sums: Floats, noise: SumNoise) -> Evidence:
        triangles, strata = np.split(sums, [self._entries], axis=-1)
        fit, readout = self._fit(triangles, noise), self.design.readout
        spread, moments, count = fit.spread, fit.moments, fit.gram[..., 0, :1]
        # If a coordinate's true value is t more, the best of the other coefficients move with it,
        # and r becomes r − t d.
        a, r = fit.a * spread, fit.r * spread
        sampling, widening = self._sampling(fit, strata, noise)
        errors = {
            "noise": fit.noise,
            "slope": -2 * _covariance(a, r, a / fit.diagonal[..., None]),
            "curvature": fit.curvature(readout) + widening,
            "sampling": self.copies * sampling,  # a unit's rows may be copies of each other
            "kurtosis": noise.kurtosis * _concentration(a) * _concentration(r),
            "rows": count.clip(0),
            "swamped": (count < max(CLEAR_OF_ZERO * spread[0] ** 2, self.dim + 0.5))
            | (sums[..., :1] > _SATURATED),
        }

        inverses = moments.inverses(np.r_[self.penalties, 0])
        coefficients = moments.coefficients(inverses)
        estimates = self.design.unscaled(coefficients)
        ridge, plain = estimates[..., :-1, :], estimates[..., -1:, :]
        reach = inverses[..., :-1, :] ** 2 @ np.square(moments.levers(readout)).mT * spread[1] ** 2
        reach += (readout[:, 0] * spread[0]) ** 2
        scores = np.square(_residuals(coefficients[..., :-1, :]) * spread).sum(-1, keepdims=True)
        evidence = Evidence.of(
            ridge,
            shrinkage=ridge - plain,
            shrunk_noise=reach * scores / moments.rows[..., None] ** 2,
            **{name: field[..., None, :] for name, field in errors.items()},
        )
        return evidence.map(lambda field: field.reshape(*field.shape[:-2], -1))

    def _sampling(self, fit: FirstFit, strata: Floats, noise: SumNoise) -> tuple[Floats, Floats]:
        """White's variance (HC1), drawn to the unmeasured figure as far as it is in doubt, and the
        curvature that allows for its own sampling error."""
        classical, from_noise = fit.classical, fit.noise
        prior, unit = _UNMEASURED_RATIO * classical, (from_noise + classical) * fit.correction
        if not strata.size:
            return prior, 0 * prior
        sd = noise.sd / STEP / self.weights[1]
        largest = (abs(fit.a).sum(-1) ** 2 / unit).sum(-1, keepdims=True) * abs(fit.r).sum(-1) ** 2
        shown = Influences.of(strata.reshape(*strata.shape[:-1], STRATA, -1), sd, largest)
        distrust = 1 / (1 + (classical / (unit * shown.doubt)) ** 2)
        sampling = np.fmax(unit * shown.squares, distrust * prior)
        concentration = np.nan_to_num(shown.fourth_powers * (unit / (from_noise + sampling)) ** 2)
        return sampling, np.minimum(_FEW_ROWS * concentration, _MOST_WIDENING)


def _residuals(coefficients: Floats) -> Floats:
    """The vectors r for which r·z is a row's residual."""
    return np.concatenate([-coefficients, np.ones_like(coefficients[..., :1])], axis=-1)


def _covariance(a: Floats, r: Floats, s: Floats) -> Floats:
    """That of a′Er and a′Es, for a symmetric E with independent entries of variance 1."""
    crossed = np.vecdot(a, r) * np.vecdot(a, s) - np.vecdot(a * r, a * s)
    return np.asarray(np.vecdot(a, a) * np.vecdot(r, s) + crossed)


def _concentration(vectors: Floats) -> Floats:
    """1 if one entry holds all of a vector's length, and 1/n if n entries share it evenly."""
    shares = vectors**2 / np.vecdot(vectors, vectors)[..., None]
    return np.asarray(np.nan_to_num(np.vecdot(shares, shares)))
