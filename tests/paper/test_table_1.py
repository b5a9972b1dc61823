import numpy as np
import pytest

from benchmarks.paper.discontinuity import PRINTED, SCALE_READING, rejection_rates


@pytest.fixture(scope="module")
def rates():
    return rejection_rates(5000)


@pytest.mark.parametrize("variance", [0, 2, 200])
def test_three_columns_reproduce(rates, variance):
    np.testing.assert_allclose(rates[variance], PRINTED[variance], atol=0.015)


def test_the_column_labelled_0_002_does_not_have_that_variance(rates):
    assert rates[0.002].min() > 0.99
    gaps = rates[SCALE_READING[0.002]] - PRINTED[0.002]
    assert 0.05 < gaps.min() < gaps.max() < 0.2
