import numpy as np
import pytest

from curator.privacy.contrasts import OuterContrast
from curator.privacy.histograms import Histogram

WEIGHT = 2**31
EXACT = np.array([[700, 40, 55, 30, 175, 0], [900, 100, 0, 0, 0, 0], [1000, 0, 0, 0, 0, 0]])
MEASURED = EXACT > 0
contrasts = pytest.mark.parametrize(
    "contrast", [OuterContrast(q, norm) for q in (0.01, 0.5, 0.77) for norm in (1, 2)], ids=repr
)


def from_quantile(counts, contrast):
    return counts.cumsum(axis=1) - contrast.share * counts.sum(axis=1, keepdims=True)


@contrasts
def test_without_noise_the_counts_are_exact(contrast):
    counts = contrast.noisy_counts(EXACT, MEASURED, WEIGHT, np.float64, EXACT.sum(axis=1))
    assert counts == pytest.approx(EXACT)


@contrasts
def test_a_wrong_total_does_not_move_the_quantile(contrast):
    counts = contrast.noisy_counts(EXACT[:1], MEASURED[:1], WEIGHT, np.float64, np.array([1300.0]))
    expected = from_quantile(EXACT[:1], contrast)[:, :4]
    assert from_quantile(counts, contrast)[:, :4] == pytest.approx(expected, abs=1e-6)


@contrasts
def test_the_stated_variance_is_that_of_the_ranks(contrast):
    rng, exact = np.random.default_rng(0), np.tile(EXACT[0], (20_000, 1))

    def add_noise(values):
        return values + rng.normal(0, 3 * WEIGHT, values.shape)

    counts = contrast.noisy_counts(exact, exact > 0, WEIGHT, add_noise, exact.sum(axis=1))
    histogram = Histogram(np.array([[0.0, 1, 2, 3, 4, 5, 5]]), EXACT[:1], 3, contrast=contrast)
    stated = histogram.edge_noise(MEASURED[:1])[0, 1:5]
    assert from_quantile(counts, contrast)[:, :4].var(axis=0) == pytest.approx(stated, rel=0.08)


@contrasts
def test_any_two_rows_are_as_near_as_in_a_histogram(contrast):
    def noised(cell):
        seen = []
        row = np.eye(6, 5, dtype=np.int64)[[cell]]  # the sixth is in no cell
        contrast.noisy_counts(
            row, np.ones((1, 5), bool), WEIGHT, lambda each: seen.extend(each) or each, np.ones(1)
        )
        return seen

    rows = np.array([noised(cell) for cell in range(6)])
    largest = np.linalg.norm(rows - rows[:, None], contrast.norm, axis=-1).max()
    assert largest == pytest.approx(2 ** (1 / contrast.norm) * WEIGHT, rel=1e-12)
