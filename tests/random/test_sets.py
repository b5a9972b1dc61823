import numpy as np
import pytest
from scipy import stats

import randset as rs
from tests.random.examples import (
    cube,
    gaussian_hulls,
    intervals,
    random_point,
    running_example,
    simulated,
)

COIN = [(0, 0), (1, 1)]


def test_a_sum_of_discrete_sets_is_exact_and_independent():
    coin = rs.RandomSet.discrete(intervals(*COIN), [0.7, 0.3])
    heads = sum([coin] * 9, start=coin)
    result = rs.containment(heads, intervals(*[(0, k) for k in range(11)]))
    assert result.exact
    assert result.estimate == pytest.approx(stats.binom.cdf(range(11), 10, 0.3), abs=1e-14)
    sets, probabilities = (coin + coin).atoms
    assert sets.centroid[:, 0].tolist() == [0, 1, 1, 2]
    assert probabilities == pytest.approx([0.49, 0.21, 0.21, 0.09])


def test_past_the_atom_limit_a_sum_is_simulated():
    die = rs.RandomSet.discrete(intervals(*[(k, k) for k in range(100)]))
    assert rs.containment(die + die, intervals((0, 99))).estimate == pytest.approx(0.505)
    assert (die + die + die).atoms is None
    result = rs.containment(die + die + die, intervals((0, 148)), rng=0)
    low, high = result.confidence_interval(0.999)
    assert not result.exact
    assert low < 0.5 < high


def test_intersections_and_unions_of_discrete_sets_are_exact():
    example = running_example(0.3)
    tests = intervals((0.3, 0.3), (0, 0.3), (0, 1))
    assert rs.containment(example & example, tests).estimate.tolist() == [0.5, 0.75, 1]
    assert rs.containment(example.convex_union(example), tests).estimate.tolist() == [0, 0.25, 1]
    window = rs.box([0.5], [0.6])
    for cut in (example & window, window & example):
        assert rs.capacity(cut, cube(1)).estimate.tolist() == [0.5]


def test_simulated_intersections_draw_independently():
    example = simulated(running_example(0.3))
    low, high = rs.containment(
        example & example, intervals((0.3, 0.3)), rng=0
    ).confidence_interval()
    assert low < 0.5 < high


@pytest.mark.parametrize(
    "transform",
    [
        lambda T: T + np.array([1.0, -2.0]),
        lambda T: np.array([1.0, -2.0]) + T,
        lambda T: T - np.array([1.0, -2.0]),
        lambda T: np.float64(2.5) * T,
        lambda T: -T / 3,
        lambda T: np.array([1.0, -2.0]) - T,
        lambda T: np.array([[1.0, 2.0], [0.0, 1.0], [1.0, 1.0]]) @ T,
        lambda T: T.project([1]),
        lambda T: cube(2) + T,
        lambda T: T & cube(2),
    ],
)
def test_maps_commute_with_drawing(transform):
    hulls = gaussian_hulls(2) + gaussian_hulls(2, 2)
    assert transform(hulls).sample(20, rng=1).equals(transform(hulls.sample(20, rng=1))).all()
    example = running_example([0.3, 0.6])
    assert transform(example).atoms[0].equals(transform(example.atoms[0])).all()


def test_containment_never_builds_a_sum(monkeypatch):
    simulated_sum = 2 * (gaussian_hulls(3) + gaussian_hulls(3) + cube(3))
    exact_sum = running_example([0.3] * 3) + running_example([0.5] * 3)
    test = cube(3, 9.0)
    built = rs.containment(simulated_sum.sample(100, rng=0), test).estimate
    monkeypatch.setattr(rs.PolytopeArray, "__add__", None)
    assert 0 < built < 1
    assert rs.containment(simulated_sum, test, size=100, rng=0).estimate == built
    assert rs.containment_curve(simulated_sum, test, size=100, rng=0)(1) == built
    assert rs.containment(exact_sum, test).estimate == 1


def test_a_constant_term_reaches_every_draw():
    square = rs.RandomSet.constant(cube(2))
    assert (square + square).sample(5).volume == pytest.approx([16] * 5)
    assert (square + random_point(2)).sample(5).volume == pytest.approx([4] * 5)
    assert rs.aumann_expectation(square + random_point(2), size=5).volume == pytest.approx(4)


def test_dimension_and_display():
    assert gaussian_hulls(3).ambient_dim == 3
    assert repr(running_example([0.3, 0.6])) == "<RandomSet: 4 atoms, p = 2>"


def test_later_changes_to_arguments_do_not_reach_a_random_set():
    shift, probabilities = np.array([1.0]), np.array([1.0, 0.0])
    moved = simulated(rs.RandomSet.discrete(intervals(*COIN), probabilities)) + shift
    shift[:], probabilities[:] = 5, 0.5
    assert moved.sample(9, rng=0).centroid.ravel().tolist() == [1] * 9


@pytest.mark.parametrize(
    ("sampler", "message"),
    [
        (
            lambda n, rng: rs.hull(rng.normal(size=(n + 1, 3, 2))),
            "sampler.*number of sets: 11, not 10",
        ),
        (lambda n, rng: rs.hull(rng.normal(size=(n, 2))), "sampler.*number of sets: 1, not 10"),
        (lambda n, rng: rs.hull(rng.normal(size=(n, 3, 3))), "sampler.*dimension 3.* 2"),
        (lambda n, rng: rng.normal(size=(n, 3, 2)), "ndarray.*from_points"),
        (lambda n, rng: [], "sampler.*number of sets: 0, not 10"),
        (lambda n, rng: None, "sampler returned NoneType"),
    ],
)
def test_a_wrong_sampler_is_named(sampler, message):
    with pytest.raises(ValueError, match=message):
        rs.containment(rs.RandomSet(sampler), cube(2), size=10)


def test_a_sampler_that_changes_dimension_is_named():
    fickle = rs.RandomSet.from_points(lambda n, rng: np.zeros((n, 1, 1 if n > 1000 else 2)))
    with pytest.raises(ValueError, match="sampler returned sets of different dimensions"):
        fickle.sample(4100)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rs.RandomSet.discrete(intervals(*COIN), [0.5, 0.6]), "sum to 1, not 1.1"),
        (lambda: rs.RandomSet.discrete(intervals(*COIN), [1.5, -0.5]), r"probabilities\[1\]"),
        (lambda: rs.RandomSet.discrete(intervals(*COIN), [np.nan, 1]), r"probabilities\[0\]"),
        (lambda: rs.RandomSet.discrete(intervals(*COIN), [1]), r"shape \(2,\)"),
        (lambda: rs.RandomSet(intervals(*COIN)), "RandomSet.discrete"),
        (lambda: running_example(0.3) + cube(2), "different dimensions"),
        (lambda: running_example(0.3) + intervals(*COIN), "not PolytopeArray"),
        (lambda: running_example(0.3) - running_example(0.3), r"X \+ \(-Y\)"),
        (lambda: running_example(0.3) * np.inf, "finite"),
        (lambda: (random_point(1) + random_point(2)).sample(1), "different dimensions"),
        (lambda: rs.RandomSet.from_points(lambda n, _: np.eye(n)).sample(2), r"\(2, n, p\)"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
