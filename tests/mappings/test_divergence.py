"""The program (3.5), and Lemma 4."""

import numpy as np
import pytest

import curator
import randset as rs
from tests.mappings.cases import clouds, planted, planted_polynomial, running_example, unit_box


def fit_planted(degree, lower, upper, size=200, density=1.0):
    lower, upper = np.array(lower), np.array(upper)
    mu, weight = planted_polynomial(degree, (lower @ lower, upper @ upper))
    factor = density * 3.0 ** len(lower)
    pairs = planted(lambda t: factor * weight(t), lower, upper, size)
    return curator.calibrate(*pairs, "divergence", degree), factor * mu.coef


@pytest.mark.parametrize("degree", [1, 4, 8, 16])
@pytest.mark.parametrize("p", [1, 2, pytest.param(3, marks=pytest.mark.slow)])
def test_lemma_4_with_a_polynomial_weight(p, degree):
    fit, alpha = fit_planted(degree, [0.0] * p, [1.0] * p)
    assert fit.rmse < 1e-8
    assert fit.baselines["centroid"] > 1e-6 or degree == 1
    if degree <= 8:
        np.testing.assert_allclose(fit.mapping.coefficients, alpha, rtol=0, atol=1e-6)


def test_lemma_4_with_a_smooth_weight():
    pairs = planted(lambda t: 200 * np.exp(np.sin(3 * t)), [0, 0], [1, 1])
    errors = [curator.calibrate(*pairs, "divergence", degree).rmse for degree in (2, 4, 8, 16, 24)]
    assert errors == sorted(errors, reverse=True)
    assert errors[-1] < 1e-4 * errors[0]


def test_a_space_far_from_the_origin():
    fit, alpha = fit_planted(6, [1000.0, 1000.0], [1001.0, 1001.0])
    assert fit.rmse < 1e-8
    np.testing.assert_allclose(fit.mapping.coefficients[1:], alpha[1:], rtol=1e-6)


def test_a_tiny_space():
    fit, _ = fit_planted(6, [0.0, 0.0], [1e-6, 1e-6], density=1e12)
    assert fit.rmse < 1e-14


def test_a_constant_that_overflows_does_not_spoil_the_file(tmp_path):
    thetas, sets, _ = clouds(1)
    fit = curator.calibrate(
        thetas + 1e9, sets + np.array([1e9]), rs.box([1e9], [1e9 + 1]), "divergence", 40
    )
    fit.mapping.save(tmp_path / "mapping.json")
    assert curator.load_mapping(tmp_path / "mapping.json").coefficients[0] == 0


def test_it_solves_the_papers_program():
    thetas, sets, space = clouds(2)
    fit = curator.calibrate(thetas, sets, space, "divergence", 4)
    seen = ~np.isin(thetas[:, 0], fit.held_out.thetas[:, 0])
    integrals = rs.surface_integrals(sets[seen], degree=4, domain=(0, 2))
    design = integrals.flux[:, 1:].swapaxes(1, 2).reshape(-1, 4)
    mass = integrals.normalization[:, 1:].mean(axis=0)
    system = np.block([[design.T @ design, mass[:, None]], [mass, 0]])
    alpha = np.linalg.solve(system, np.append(design.T @ thetas[seen].ravel(), 1))[:4]
    np.testing.assert_allclose(fit.mapping.coefficients[1:], alpha, rtol=1e-7)
    np.testing.assert_allclose(fit.mapping.target(sets[seen]).ravel(), design @ alpha, rtol=1e-7)


def test_a_rank_deficient_design_keeps_the_constraint():
    thetas = np.random.default_rng(0).uniform(-0.1, 0.1, (100, 2))
    sets = rs.box(np.full((100, 2), -0.5), np.full((100, 2), 0.5))
    fit = curator.calibrate(thetas, sets, rs.box([-1, -1], [1, 1]), "divergence", 16)
    integrals = rs.surface_integrals(sets[0], degree=16, domain=(0, 2))
    assert integrals.normalization @ fit.mapping.coefficients == pytest.approx(1)
    assert not fit.within_tolerance


@pytest.mark.parametrize("p", [1, 2, 3])
def test_it_admits_that_it_fails_the_running_example(p):
    fit = curator.calibrate(*running_example(p), "divergence")
    assert fit.mapping.family == "divergence"
    assert fit.rmse > 0.1
    assert not fit.within_tolerance


def test_mostly_flat_sets_are_refused_with_the_reason():
    pairs = running_example(2, shared=True)
    with pytest.raises(ValueError, match=r"vanish on flat ones, and 100% of these are flat"):
        curator.calibrate(*pairs, "divergence")
    assert "flat" in curator.calibrate(*pairs).skipped["divergence"]


def test_a_few_flat_sets_take_no_part_in_the_fit_and_get_their_centroid():
    mu, weight = planted_polynomial(3, (0, 2))
    thetas, sets, _ = planted(lambda t: 10 * weight(t), [0, 0], [1, 1], 100)
    ends = np.random.default_rng(1).random((20, 2, 2))
    both = rs.concatenate([sets, rs.hull(ends)])
    fit = curator.calibrate(
        np.vstack([thetas, ends.mean(axis=1)]), both, unit_box(2), "divergence", 3
    )
    np.testing.assert_allclose(fit.mapping.coefficients, 10 * mu.coef, atol=1e-6)
    np.testing.assert_allclose(fit.mapping(rs.hull(ends)), ends.mean(axis=1), atol=1e-14)
