import itertools
import math

import numpy as np
import pytest

from curator import rdd

INF = math.inf


def change(estimator, pair):
    first, second = pair
    assert (np.array(first) != np.array(second)).any(axis=0).sum() == 1
    return abs(estimator(*first) - estimator(*second))


def average(weights, values):
    return np.average(values, weights=weights)


@pytest.mark.parametrize(
    ("weights", "values", "expected"),
    [
        ((0, 2), (-1, 3), 4),
        ((0.5, 2), (-1, 3), 2 * 4 / (9 * 0.5 + 2)),
        ((0.5, 2), (0, INF), INF),
        ((0, 2), (-INF, 1), INF),
    ],
)
def test_lemma_5_holds_as_a_supremum(weights, values, expected):
    found = rdd.weighted_average_sensitivity(10, weights, values)
    assert found.value == pytest.approx(expected)
    assert min(expected, 1e6) * (1 - 1e-6) <= change(average, found.pair()) <= expected + 1e-12


@pytest.mark.parametrize("kernel", ["triangular", "epanechnikov", "gaussian"])
@pytest.mark.parametrize("min_rows", [2, (500, 3)])
def test_proposition_1_does_not_shrink_with_the_sample(kernel, min_rows):
    found = rdd.kernel_mean_sensitivity(
        (0, 1), kernel, bounds_above=(5, 7), min_rows=min_rows, cutoff=3, bandwidth=0.2
    )
    assert found.value == 3
    moved = change(lambda x, y: rdd.kernel_mean(x, y, 3, 0.2, kernel).estimate, found.pair())
    assert 3 * (1 - 1e-6) <= moved <= 3


@pytest.mark.parametrize("min_rows", [(2, 2), (2, 9), (9, 2), (3, 4)])
def test_proposition_2_matches_an_exhaustive_search(min_rows):
    def estimate(counts):  # rows at y = 0 and at y = 1 below the cutoff, then above it
        below, above = counts[:2].sum(), counts[2:].sum()
        allowed = counts.min() >= 0 and below >= min_rows[0] and above >= min_rows[1]
        return counts[3] / above - counts[1] / below if allowed else np.nan

    kinds = np.eye(5, 4, dtype=int)  # the fifth kind of row lies outside the window
    ranges = [range(m + 2) for m in min_rows for _ in range(2)]
    largest = np.nanmax(
        [
            np.nanmax([-INF, *values]) - np.nanmin([INF, *values])
            for shared in itertools.product(*ranges)
            for values in [[estimate(shared + kind) for kind in kinds]]
        ]
    )
    found = rdd.kernel_mean_sensitivity((0, 1), "uniform", min_rows=min_rows)
    assert found.value == pytest.approx(largest)
    moved = change(lambda x, y: rdd.kernel_mean(x, y, 0, 1, "uniform").estimate, found.pair())
    assert moved == pytest.approx(largest)


def test_proposition_2s_printed_constant_is_too_small():
    def printed(m, n=10):
        return 1 / (m + 1) + 1 / (n - m)

    claimed = max(printed(2), printed(8), printed(7), printed(1))
    found = rdd.kernel_mean_sensitivity((0, 1), "uniform", min_rows=2)
    padded = [(np.pad(x, (5, 0), constant_values=9), np.pad(y, (5, 0))) for x, y in found.pair()]
    assert len(padded[0][0]) == 10
    moved = change(lambda x, y: rdd.kernel_mean(x, y, 0, 1, "uniform").estimate, padded)
    assert (round(claimed, 3), round(moved, 3)) == (0.611, 0.667)


@pytest.mark.parametrize("kernel", rdd.KERNELS)
def test_unbounded_outcomes_move_the_kernel_mean_without_limit(kernel):
    found = rdd.kernel_mean_sensitivity((0, 1), kernel, bounds_above=(-INF, INF), min_rows=20)
    assert found.value == INF
    assert change(lambda x, y: rdd.kernel_mean(x, y, 0, 1, kernel).estimate, found.pair(1e9)) >= 1e9


@pytest.mark.parametrize("kernel", rdd.KERNELS)
@pytest.mark.parametrize("wanted", [0.1, 50, 1e8])
def test_bounded_outcomes_move_the_local_linear_fit_without_limit(kernel, wanted):
    found = rdd.local_linear_sensitivity((2, 3), kernel, min_rows=40)
    pair = found.pair(wanted)
    assert found.value == INF
    assert all(y.min() >= 2 and y.max() <= 3 for _, y in pair)
    assert change(lambda x, y: rdd.local_linear(x, y, 0, 1, kernel).estimate, pair) >= wanted


def test_a_change_past_the_supremum_is_refused():
    with pytest.raises(ValueError, match="the supremum is 2"):
        rdd.kernel_mean_sensitivity((0, 1)).pair(2)
