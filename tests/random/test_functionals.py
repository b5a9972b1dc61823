import tracemalloc

import numpy as np
import pytest
import shapely
from scipy import optimize, stats

import randset as rs
from tests.random.examples import (
    cube,
    gaussian_hulls,
    intervals,
    random_point,
    running_example,
    simulated,
)

LAWS = {"normal": stats.norm, "laplace": stats.laplace}


@pytest.mark.parametrize(("theta", "top"), [(0.3, 1.0), (0.1 + 0.2, 7.0), (1e6 / 3, 1e6)])
def test_the_running_example_is_exact(theta, top):
    marks = [-1, 0, theta * (1 - 1e-7), theta, theta * (1 + 1e-7), top, 2 * top]
    ends = [(a, b) for a in marks for b in marks if a <= b]
    result = rs.containment(running_example(theta, top), intervals(*ends))
    expected = [(a <= 0 and theta <= b) / 2 + (a <= theta and top <= b) / 2 for a, b in ends]
    assert result.exact
    assert result.estimate.tolist() == expected
    assert np.array_equal(result.confidence_interval(0.99), [expected, expected])
    meeting = [(a <= theta and b >= 0) / 2 + (a <= top and b >= theta) / 2 for a, b in ends]
    assert rs.capacity(running_example(theta, top), intervals(*ends)).estimate.tolist() == meeting


def test_a_sure_event_has_probability_exactly_one():
    tenths = rs.RandomSet.discrete(intervals(*[(0, k) for k in range(10)]), [0.1] * 10)
    assert rs.containment(tenths, intervals((0, 9), (1, 9))).estimate.tolist() == [1, 0]


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize("p", range(2, 9))
def test_a_shifted_box_has_its_closed_form(p, law):
    shifted = random_point(p, law) + cube(p, 0.5)
    widths = np.array([1.5, 2.5, 3.5])
    tests = rs.box_family(np.zeros(p), widths)
    for functional, room, size in [(rs.containment, -0.5, 5000), (rs.capacity, 0.5, 200)]:
        result = functional(shifted, tests, size=size, rng=p)
        low, high = result.confidence_interval(0.999, simultaneous=True)
        truth = (2 * LAWS[law].cdf(widths + room) - 1) ** p
        assert np.all((low <= truth) & (truth <= high))


@pytest.mark.slow
@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize("p", range(2, 9))
def test_intervals_and_bands_cover_at_the_nominal_rate(p, law):
    shifted = random_point(p, law) + cube(p, 0.5)
    widths, scales = np.array([2.0, 2.5, 3.0]), np.linspace(0.5, 9, 2000)
    tests = rs.box_family(np.zeros(p), widths)
    truth, true_curve = ((2 * LAWS[law].cdf(w - 0.5) - 1) ** p for w in (widths, scales))
    rng, runs, covered = np.random.default_rng(p), 300, np.zeros(3)
    for _ in range(runs):
        result = rs.containment(shifted, tests, size=300, rng=rng)
        curve = rs.containment_curve(shifted, cube(p), size=300, rng=rng)
        each, joint, band = (
            (low <= value) & (value <= high)
            for (low, high), value in [
                (result.confidence_interval(), truth),
                (result.confidence_interval(simultaneous=True), truth),
                (curve.confidence_band(scales=scales), true_curve),
            ]
        )
        covered += [each.mean(), joint.all(), band.all()]
    print(p, law, covered / runs)
    assert np.all(covered >= stats.binom.ppf(0.001, runs, 0.95))
    assert np.all(covered < runs)


@pytest.mark.parametrize("hits", [0, 1, 7, 20])
def test_intervals_are_clopper_pearson(hits):
    sets = intervals(*[(0, 1)] * hits, *[(0, 3)] * (20 - hits))
    result = rs.containment(sets, intervals((0, 1), (0, 2)))
    assert result.counts.tolist() == [hits, hits]
    for simultaneous, level in [(False, 0.9), (True, 0.95)]:
        expected = stats.binomtest(hits, 20).proportion_ci(level)
        low, high = result.confidence_interval(0.9, simultaneous=simultaneous)
        assert (low[0], high[0]) == pytest.approx(expected, abs=1e-10)


def test_agrees_with_shapely_set_for_set():
    # On a lattice many sets touch, and many are segments or points.
    rng = np.random.default_rng(0)
    points = [rng.integers(0, 5, (rng.integers(1, 5), 2)).astype(float) for _ in range(150)]
    corners = [rng.integers(0, 5, (rng.integers(1, 12), 2)).astype(float) for _ in range(60)]
    theirs, their_tests = (
        np.array([shapely.MultiPoint(each).convex_hull for each in group])
        for group in (points, corners)
    )
    sets, tests = rs.hull(points), rs.hull(corners)
    for functional, predicate in [
        (rs.containment, shapely.covered_by),
        (rs.capacity, shapely.intersects),
    ]:
        expected = predicate(theirs[:, None], their_tests)
        assert np.array_equal([functional(one, tests).estimate for one in sets], expected)
        assert np.array_equal(functional(sets, tests).counts, expected.sum(axis=0))
    lattice = np.argwhere(np.ones((9, 9))) / 2
    expected = shapely.covers(theirs[:, None], shapely.points(lattice)).sum(axis=0)
    assert np.array_equal(rs.coverage(sets, lattice).counts, expected)


def hulls_meet(first, second):
    sides = np.repeat(np.eye(2), [len(first), len(second)], axis=1)
    equations = np.vstack([np.vstack([first, -second]).T, sides])
    target = np.r_[np.zeros(first.shape[1]), 1, 1]
    return optimize.linprog(np.zeros(equations.shape[1]), A_eq=equations, b_eq=target).status == 0


@pytest.mark.parametrize("p", [3, 4, 6, 8])
def test_agrees_with_linear_programming_set_for_set(p):
    rng = np.random.default_rng(p)
    points = [
        rng.uniform(0.1, 1.5) * rng.normal(size=(rng.integers(1, p + 3), p))
        + rng.normal(size=p) / 2
        for _ in range(16)
    ]
    corners = [3 * rng.normal(size=(p, p)), p * np.vstack([np.eye(p), -np.eye(p)])]
    corners.append(np.vstack([points[0], 2 * rng.normal(size=(p + 4, p))]))
    tests = rs.hull(corners)
    inside = [[all(hulls_meet(v[None], K) for v in T) for K in corners] for T in points]
    meeting = [[hulls_meet(T, K) for K in corners] for T in points]
    assert 0 < np.sum(inside) < np.sum(meeting) < np.size(meeting)
    assert np.array_equal([rs.containment(rs.hull(T), tests).estimate for T in points], inside)
    assert np.array_equal([rs.capacity(rs.hull(T), tests).estimate for T in points], meeting)


def test_the_empty_set_lies_in_everything_and_meets_nothing():
    tests = [cube(2), rs.empty(2)]
    sets = [rs.empty(2), cube(2)]
    assert rs.containment(sets, tests).estimate.tolist() == [1, 0.5]
    assert rs.capacity(sets, tests).estimate.tolist() == [0.5, 0]
    assert rs.coverage(sets, [0, 0]).estimate.tolist() == [0.5]


def test_functionals_see_the_draws_of_sample():
    hulls, tests = gaussian_hulls(2) + random_point(2), rs.ball_family([0, 0], [1, 3])
    sample = hulls.sample(9000, rng=5)
    for functional in (rs.containment, rs.capacity):
        streamed = functional(hulls, tests, size=9e3, rng=5)
        assert np.array_equal(streamed.counts, functional(sample, tests).counts)


def test_counts_do_not_overflow_or_slip_between_blocks():
    sure = rs.containment(simulated(running_example(0.3)), intervals((0, 1)), size=70_000, rng=0)
    assert sure.counts.tolist() == [70_000]
    points = np.arange(5000.0)[:, None]
    ramp = rs.coverage(intervals((0, 999), (0, 2999), (0, 4499)), points)
    assert np.array_equal(ramp.counts, np.repeat([3, 2, 1, 0], [1000, 2000, 1500, 500]))


def test_memory_does_not_grow_with_draws_times_tests():
    tests = rs.box_family([0.0], np.linspace(0, 3, 12_000))
    rs.containment(random_point(1), tests, size=1)
    tracemalloc.start()
    rs.containment(random_point(1), tests, size=9000, rng=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rs.containment(intervals((0, 1)), cube(2)), "dimension 1.*test sets is 2"),
        (lambda: rs.containment(intervals((0, 1))[:0], cube(1)), "no realizations"),
        (lambda: rs.containment(intervals((0, 1)), cube(1), size=5), "size is for a RandomSet"),
        (lambda: rs.containment(random_point(1), cube(1), size=0), "size must be at least 1"),
        (lambda: rs.containment(random_point(1), cube(1), size=2.5), "whole number"),
        (lambda: rs.containment(lambda size, rng: None, cube(1)), r"RandomSet\(sampler\)"),
        (lambda: rs.containment(cube(1), cube(1)).confidence_interval(95), "between 0 and 1"),
        (lambda: rs.containment(cube(1), np.zeros((3, 1))), "tests must be polytopes"),
        (lambda: rs.containment(cube(1), cube(1), executor=2), "executor must be"),
        (lambda: rs.coverage(cube(1), [[np.nan]]), "finite"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_the_standard_error_is_binomial():
    points = rs.hull(np.arange(4.0).reshape(4, 1, 1))
    result = rs.containment(points, rs.box([0], [1]))
    assert result.standard_error == pytest.approx([0.25])


@pytest.mark.parametrize("p", [1, 2, 4])
def test_points_give_the_answer_of_their_hulls(p):
    X = rs.RandomSet.from_points(lambda size, rng: rng.integers(0, 4, (size, 3, p)))
    X, tests = X + X + rs.box(np.zeros(p), np.ones(p)), rs.box_family(np.full(p, 3.5), [2.5, 3.5])
    built = X.sample(300, rng=0)
    for found, exact in [
        (rs.containment(X, tests, size=300, rng=0).estimate, rs.containment(built, tests).estimate),
        (
            rs.containment_curve(X, tests[0], size=300, rng=0)([1, 1.2]),
            rs.containment_curve(built, tests[0])([1, 1.2]),
        ),
    ]:
        np.testing.assert_array_equal(found, exact)
        assert found[0] < 1
