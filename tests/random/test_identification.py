import numpy as np
import pytest
from scipy import stats

import randset as rs
from tests.random.examples import cube, intervals, random_point, running_example, simulated


@pytest.mark.parametrize("theta", [[0.0], [0.3], [0.3, -1e6, 2.0]])
def test_a_point_is_identified_only_at_itself(theta):
    point = rs.RandomSet.constant(rs.hull([theta]))
    result = rs.identify(point, theta)
    assert (result.verdict, result.identified, result.witness) == ("identified", True, None)
    elsewhere = np.add(theta, 1e-5)
    result = rs.identify(point, elsewhere)
    assert (result.verdict, result.identified, result.beta) == ("biased", False, 1)
    assert result.witness.contains(elsewhere)
    assert rs.containment(point, result.witness).estimate == 0


def test_rounding_does_not_refute_identification():
    parts = [rs.RandomSet.constant(rs.hull([[x]])) for x in (0.1, 0.2, -0.3)]
    assert rs.identify(parts[0] + parts[1], 0.3)
    assert rs.identify(parts[0] + parts[1] + parts[2], 0.0)


@pytest.mark.parametrize(("theta", "beta"), [([0.3], 1), ([0.0], 0.5), ([1.0, 0.0], 0.75)])
def test_the_running_example_has_a_witness_with_its_beta(theta, beta):
    example, space = running_example(theta), rs.box(np.zeros(len(theta)), np.ones(len(theta)))
    result = rs.identify(example, theta, space=space)
    assert (result.verdict, result.beta, result.coverage.estimate) == ("inconsistent", beta, 1)
    assert result.witness.contains(theta)
    assert space.contains(result.witness)
    assert rs.containment(example, result.witness).estimate == 1 - beta


def test_a_rare_atom_refutes_and_an_impossible_one_does_not():
    sets = intervals((0, 0), (1, 2))
    assert rs.identify(rs.RandomSet.discrete(sets, [1, 0]), 0).identified
    result = rs.identify(rs.RandomSet.discrete(sets, [1, 1e-30]), 0)
    assert (result.verdict, result.beta) == ("biased", 1e-30)


def test_a_sample_refutes_but_never_proves():
    result = rs.identify(intervals(*[(0.3, 0.3)] * 300), 0.3)
    assert (result.verdict, result.identified, bool(result)) == ("not refuted", None, False)
    assert f"no witness has β above {1 - 0.05 ** (1 / 300):.3g}" in str(result)
    result = rs.identify(simulated(running_example(0.3)), 0.3, rng=0)
    assert result.verdict == "inconsistent"
    assert 0.999 < result.beta < 1
    assert rs.identify(random_point(2) + cube(2), [0, 0], size=100, rng=0).verdict == "biased"


def test_a_margin_forgives_small_sets():
    small = 1e-3 * running_example(0.3)
    assert rs.identify(small, 0, margin=1e-3).verdict == "identified"
    result = rs.identify(small, 0, margin=5e-4)
    assert (result.verdict, result.beta) == ("inconsistent", 0.5)
    assert rs.containment(small, result.witness).estimate == 0.5


def test_a_sampled_beta_allows_for_choosing_the_witness():
    def sampler(size, rng):
        return (rng.random(size) * (rng.random(size) < 0.3))[:, None, None]

    rng, overstated = np.random.default_rng(0), []
    for _ in range(150):
        result = rs.identify(rs.RandomSet.from_points(sampler), 0, size=20, level=0.8, rng=rng)
        if result.witness is not None:
            overstated.append(result.beta > 0.3 * (1 - result.witness.bounds[1][0]))
    assert len(overstated) > 140
    assert np.mean(overstated) < 0.2


def test_empty_realizations_and_wrong_dimensions_are_refused():
    with pytest.raises(ValueError, match="empty"):
        rs.identify([cube(1), rs.empty(1)], 0)
    with pytest.raises(ValueError, match="that of theta is 2"):
        rs.identify(cube(1), [0, 0])


def finite_example(n, theta=0.3):
    def estimators(size, rng):
        accurate = theta + rng.normal(size=size) / np.sqrt(n)
        return np.column_stack([accurate, rng.integers(2, size=size)]).clip(0, 1)[:, :, None]

    return rs.RandomSet.from_points(estimators)


@pytest.mark.parametrize(("margin", "touching"), [(0.0, 0.5), (0.01, 0.0)])
def test_convergence_fails_only_where_the_limit_touches(margin, touching):
    sizes = np.array([100, 10_000, 1_000_000])
    result = rs.convergence(
        {n: finite_example(n) for n in sizes[::-1]},
        intervals((0, 0.3), (0, 1)),
        limit=running_example(0.3),
        space=rs.box([0], [1]),
        margin=margin,
        rng=0,
    )
    assert result.sample_sizes.tolist() == sizes.tolist()
    assert result.limit.estimate.tolist() == [0.5, 1]
    assert result.touching.tolist() == [touching, 0]
    truth = np.column_stack([stats.norm.cdf(margin * np.sqrt(sizes)) / 2, np.ones(3)])
    low, high = result.confidence_interval(0.99, simultaneous=True)
    assert np.all((low <= truth) & (truth <= high))


def test_a_flat_test_set_is_all_boundary():
    tests = rs.hull([np.zeros((1, 2)), np.array([[-1.0, -1], [1, 1]]), cube(2).vertices])
    result = rs.convergence({1: cube(2)}, tests, limit=tests[0])
    assert result.touching.tolist() == [1, 1, 0]
