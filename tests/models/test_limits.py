"""The limit models, and how θ is laid out for them."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

import curator
import randset as rs
from curator.models import MinkowskiLimit, RegimeLimit, lay_out, random_set, simulate_pairs

SQUARE = rs.box([0, -1], [2, 1])


def test_the_running_example_has_its_exact_functional():
    sets = RegimeLimit(rs.box([0], [2])).random_set([0.5])
    tests = rs.box([[0], [0.5], [0], [0.1]], [[0.5], [2], [2], [1.9]])
    np.testing.assert_array_equal(rs.containment(sets, tests).estimate, [0.5, 0.5, 1, 0])


@pytest.mark.parametrize(("shared", "dim"), [(False, 2), (True, 1)])
def test_draws_follow_the_atoms(shared, dim):
    model = RegimeLimit(SQUARE, shared=shared)
    atoms = model.atoms([[1.0, 0.5], [0.5, 0.25]])
    np.testing.assert_array_equal(atoms.probabilities, np.full((2, 4), 0.25))
    assert (atoms.sets.dim == dim).all()
    draws = model.simulate(np.tile([0.5, 0.25], (2000, 1)), rng=0)
    counts = [draws.equals(atom).sum() for atom in atoms.sets[4:]]
    assert sum(counts) == 2000
    assert stats.chisquare(counts).pvalue > 1e-3


def test_a_lone_consistent_estimator_is_the_point_theta():
    atoms = RegimeLimit(SQUARE, [2]).atoms([[1.0, 0.5]])
    assert atoms.sets[0].equals(rs.hull([[1.0, 0.5]]))


@pytest.mark.parametrize(("noise", "law"), [("laplace", stats.laplace), ("gaussian", stats.norm)])
def test_regime_3_is_clipped_noise(noise, law):
    model = RegimeLimit(rs.box([0], [1]), [3, 3], scale=[0.01, 0.4], noise=noise)
    points = model.members(np.full((4000, 1), 0.3), rng=0).points[:, :, 0]
    assert stats.kstest(points[:, 0], law(0.3, 0.01).cdf).pvalue > 1e-3
    assert np.mean(points[:, 1] == 0) == pytest.approx(law(0.3, 0.4).cdf(0), abs=0.025)
    assert model.atoms([[0.3]]) is None


@pytest.mark.parametrize(
    ("space", "options", "message"),
    [
        (rs.hull([[0, 0], [1, 0], [0, 1]]), {}, "must be a box"),
        (SQUARE, {"regimes": [4]}, "1, 2 and 3"),
        (SQUARE, {"regimes": [3], "scale": [1, 2]}, "one for each regime 3"),
        (SQUARE, {"regimes": [3], "scale": -1}, "positive"),
        (SQUARE, {"regimes": [3], "noise": "cauchy"}, "laplace"),
    ],
)
def test_bad_regimes_are_named(space, options, message):
    with pytest.raises(ValueError, match=message):
        RegimeLimit(space, **options)


def test_the_likelihood_of_one_laplace_estimator():
    model = RegimeLimit(SQUARE, [3], scale=0.25)
    inside, on_a_face = 2 * np.exp(-0.5 / 0.25), np.exp(-1 / 0.25) / 2
    for output, expected in [
        ([1.5, 0.5], inside**2),
        ([0, 0.5], inside * on_a_face),
        ([2, 1], on_a_face**2),
    ]:
        assert np.exp(model.log_likelihood(output, [[1, 0]])) == pytest.approx([expected])
    assert RegimeLimit(SQUARE).log_likelihood([1, 0], [[1, 0]]) is None


def test_a_discrete_minkowski_sum_and_its_projection():
    noise = rs.RandomSet.discrete(rs.box([[-0.1], [0.0]], [[0.0], [0.3]]), [0.25, 0.75])
    model = MinkowskiLimit(rs.box([0], [1]), rs.box([0.0], [0.1]), noise)
    atoms = model.atoms([[0.5], [0.9]])
    expected = [[0.4, 0.6], [0.5, 0.9], [0.8, 1.0], [0.9, 1.0]]
    np.testing.assert_allclose(np.hstack(atoms.sets.bounds), expected)
    np.testing.assert_allclose(atoms.probabilities, [[0.25, 0.75]] * 2)


def test_a_random_minkowski_sum_has_the_mean_support_of_its_terms():
    segment = rs.RandomSet(lambda size, rng: rs.hull(rng.uniform(0, 0.3, (size, 2, 2))))
    model = MinkowskiLimit(SQUARE, segment, segment)
    sets = model.simulate(np.tile([1.0, 0.0], (4000, 1)), rng=0)
    np.testing.assert_allclose(sets.support(np.eye(2)).mean(axis=0), [1.4, 0.4], atol=0.01)
    assert model.atoms([[1.0, 0.0]]) is None


@pytest.mark.parametrize("layout", ["sobol", "grid"])
@pytest.mark.parametrize("space", [SQUARE, rs.hull([[0, 0], [1, 0], [0, 1]])])
def test_thetas_lie_strictly_inside_and_evenly(space, layout):
    thetas = lay_out(space, 900, layout, rng=0)
    normals, offsets = space.halfspaces
    assert (thetas @ normals.T < offsets).all()
    assert len(thetas) == pytest.approx(900, rel=0.05)
    np.testing.assert_allclose(thetas.mean(axis=0), space.centroid, atol=0.01)


def test_a_grid_is_cell_midpoints():
    space = rs.box([0], [1])
    np.testing.assert_allclose(lay_out(space, 4, "grid").ravel(), [0.125, 0.375, 0.625, 0.875])
    np.testing.assert_allclose(lay_out(space, 2, "grid", margin=0.3).ravel(), [0.4, 0.6])


def test_any_object_with_a_space_and_simulate_is_a_model():
    def simulate(thetas, rng):
        return curator.Members(np.stack([thetas, SQUARE.sample(len(thetas), rng=rng)], axis=1))

    model = SimpleNamespace(space=SQUARE, simulate=simulate)
    fit = curator.calibrate(*simulate_pairs(model, 100, rng=0), SQUARE)
    np.testing.assert_array_equal(fit.mapping.coefficients, [1, 0])
    assert random_set(model, [1, 0]).sample(5, rng=0).contains([1, 0]).all()


def test_a_model_that_simulates_the_wrong_count_is_named():
    model = SimpleNamespace(space=SQUARE, simulate=lambda thetas, rng: rs.hull(thetas[:3, None]))
    with pytest.raises(ValueError, match="simulated 3 sets of dimension 2 for 20"):
        simulate_pairs(model, 20, rng=0)
