import numpy as np
import pytest
from scipy import stats

import randset as rs
from randset.random import curves
from tests.random.examples import cube, gaussian_hulls, intervals, random_point, running_example


@pytest.mark.parametrize("p", range(1, 9))
def test_the_band_holds_the_closed_form(p):
    curve = rs.containment_curve(random_point(p) + cube(p, 0.5), cube(p), size=5000, rng=p)
    scales = np.linspace(0.5, 6, 300)
    low, high = curve.confidence_band(0.999, scales=scales)
    truth = (2 * stats.norm.cdf(scales - 0.5) - 1) ** p
    assert np.all((low <= truth) & (truth <= high))
    assert (high - low).max() == pytest.approx(2 * stats.kstwo.isf(0.001, 5000), rel=0.01)


@pytest.mark.parametrize("center", [None, [0.2, 0.1, 0.0]])
def test_the_curve_is_containment_in_the_scaled_copies(center):
    sets, test = gaussian_hulls(3).sample(500, rng=0), rs.simplex_family([0.1, 0, 0], 4)[0]
    scales = np.linspace(0, 3, 13)
    expected = rs.containment(sets, rs.scaled_copies(test, scales, center=center)).estimate
    assert np.array_equal(rs.containment_curve(sets, test, center=center)(scales), expected)


@pytest.mark.parametrize("offset", [0.0, 0.1, 1e3 / 7, 1e7 / 3])
def test_touching_counts_wherever_the_sets_lie(offset):
    example = running_example(0.3) + np.array([offset])
    curve = rs.containment_curve(example, rs.box([offset], [offset + 0.3]))
    assert curve([0.999, 1, 5.66, 5.67]).tolist() == [0, 0.5, 0.5, 1]
    assert np.array_equal(curve.confidence_band(), [[0.5, 1], [0.5, 1]])
    assert rs.containment(example, curve.smallest_copy(0.5)).estimate == 0.5
    assert curve.smallest_scale(0.51) == pytest.approx(0.85 / 0.15)


@pytest.mark.parametrize("size", [1e-6, 1.0, 1e6])
def test_the_smallest_copy_holds_what_it_claims(size):
    sets = size * gaussian_hulls(2).sample(10, rng=0)
    curve = rs.containment_curve(sets, rs.simplex_family([0, 0], 1))
    copies = [curve.smallest_copy(count / 10) for count in range(1, 11)]
    assert rs.containment(sets, copies).counts.tolist() == list(range(1, 11))


def test_a_flat_test_set_holds_only_what_lies_in_its_plane():
    sets = rs.hull(np.array([[[0, 0], [2, 2]], [[0, 0], [1, 0.0]]]))
    curve = rs.containment_curve(sets, rs.hull([[-1, -1], [1, 1]]))
    assert curve([1.9, 2, np.inf]).tolist() == [0, 0.5, 0.5]
    assert curve.smallest_scale(0.6) == np.inf
    with pytest.raises(ValueError, match=r"the most is 0\.5"):
        curve.smallest_copy(0.6)
    assert rs.containment_curve(sets[1:], curve.test)(9) == 0


def test_the_smallest_copy_with_confidence_is_wilks_limit():
    # The largest of 59 draws is the classic 95% / 95% tolerance limit, and 58 are too few.
    sets = intervals(*[(0, k) for k in range(1, 60)])
    curve = rs.containment_curve(sets, cube(1))
    assert curve.smallest_scale(0.95) == pytest.approx(57)
    assert curve.smallest_copy(0.95, confidence=0.95).equals(cube(1, 59))
    with pytest.raises(ValueError, match="58 realizations are too few"):
        rs.containment_curve(sets[:58], cube(1)).smallest_copy(0.95, confidence=0.95)


def test_a_long_run_merges_steps_by_no_more_than_it_says(monkeypatch):
    whole = rs.containment_curve(random_point(1), cube(1), size=30_000, rng=0)
    monkeypatch.setattr(curves, "CHUNKS_KEPT", 1)
    merged = rs.containment_curve(random_point(1), cube(1), size=30_000, rng=0)
    assert len(merged.scales) <= 4097
    assert np.array_equal(merged.estimate, whole(merged.scales))
    shortfall = whole.estimate - merged(whole.scales)
    assert 0 <= shortfall.min() < shortfall.max() <= merged.resolution + 1e-15 < 0.005


@pytest.mark.parametrize("top", [0.0, 1.0, 2.5, 2.51, 0.0037, 940.0])
def test_round_scales_reach_the_top(top):
    curve = rs.containment_curve(intervals((0, top)), cube(1))
    scales = curve.round_scales()
    assert 10 <= len(scales) <= 26
    assert curve(scales[-1]) == 1


@pytest.mark.parametrize(
    ("test", "center", "message"),
    [
        (lambda: cube(1), [2.0], "center must be a point of the test set"),
        (lambda: rs.empty(1), None, "empty"),
        (lambda: intervals((0, 1), (0, 2)), None, "one set, not 2"),
    ],
)
def test_bad_test_sets_are_named(test, center, message):
    with pytest.raises(ValueError, match=message):
        rs.containment_curve(cube(1), test(), center=center)
