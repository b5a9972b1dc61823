"""The split, bad input, and executors."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import cvxpy
import numpy as np
import pytest

import curator
import randset as rs
from curator.mappings import qp
from curator.mappings.split import split_by_theta
from tests.mappings.cases import clouds, laplace_members, unit_box


def test_a_repeated_theta_stays_in_one_part():
    thetas = np.repeat(np.linspace(0, 1, 50), 7)[:, None]
    parts = split_by_theta(thetas, np.random.default_rng(0))
    assert sorted(np.concatenate(parts)) == list(range(350))
    assert [len(np.unique(thetas[part])) for part in parts] == [30, 10, 10]
    assert np.ptp(thetas[parts.held_out]) > 0.5


def test_held_out_sets_have_no_say_in_the_mapping():
    thetas, members, space = laplace_members((0.05, 0.2), size=500)
    fit = curator.calibrate(thetas, members, space)
    points = members.points.copy()
    points[np.isin(thetas[:, 0], fit.held_out.thetas)] = 0.5
    spoilt = curator.calibrate(thetas, curator.Members(points), space)
    assert spoilt.trials == fit.trials
    assert spoilt.mapping.record.coefficients == fit.mapping.record.coefficients
    assert spoilt.rmse > 3 * fit.rmse


def test_the_error_is_that_of_the_mapping_on_the_held_out_sets():
    fit = curator.calibrate(*clouds(2), "centroid", 2)
    errors = fit.mapping(fit.held_out.sets) - fit.held_out.thetas
    assert fit.rmse == pytest.approx(np.sqrt(np.mean(np.sum(errors**2, axis=1))))
    assert fit.mapping.accuracy.rmse == fit.rmse
    assert fit.mapping.accuracy.held_out_sets == 60


def test_a_study_gives_the_same_fit_on_any_executor():
    study = curator.load_study("three-regimes").with_calibration(draws=4200, degree=2)
    expected = study.calibrate().mapping.record
    with ThreadPoolExecutor(3) as threads:
        assert study.calibrate(executor=threads).mapping.record == expected
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as processes:
        assert study.calibrate(executor=processes).mapping.record == expected


def test_no_program_grows_with_the_number_of_sets(monkeypatch):
    rows = []
    minimise = qp._minimise
    monkeypatch.setattr(
        qp, "_minimise", lambda a, *b, **c: rows.append(len(a)) or minimise(a, *b, **c)
    )
    curator.calibrate(*clouds(1, size=5000), degree=4)
    assert 0 < max(rows) <= 6


def test_a_failed_solve_is_an_error(monkeypatch):
    problem = qp.QuadraticProgram(
        np.array([[1.0, 2.0, 1.0], [0.0, 1.0, 3.0]]), np.array([1.0, 2.0]), 1
    )
    solve_fully = cvxpy.Problem.solve
    monkeypatch.setattr(
        cvxpy.Problem, "solve", lambda self, **how: solve_fully(self, max_iter=1, **how)
    )
    with pytest.raises(rs.PrecisionError, match="status"):
        qp.solve(problem, nonnegative=True)


def replaced(sets, index, other):
    return rs.concatenate([sets[:index], rs.as_array(other), sets[index + 1 :]])


def with_row(values, index, row):
    values = values.copy()
    values[index] = row
    return values


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t, s: (with_row(t, 3, np.nan), s), "set 3 has a θ with a NaN"),
        (lambda t, s: (with_row(t, 4, 2.0), s), r"set 4 has θ = \[2.0, 2.0\], outside"),
        (lambda t, s: (t, replaced(s, 5, rs.empty(2))), "set 5 is empty"),
        (lambda t, s: (t, replaced(s, 6, rs.box([0, 0], [1, 1.001]))), "set 6 reaches outside"),
        (lambda t, s: (t[:, :1], s), r"thetas must have shape \(K, 2\)"),
        (lambda t, s: (t, s.project([0])), "sets have dimension 1, but the space has 2"),
        (lambda t, s: (t[:-1], s), "29 thetas for 30 sets"),
        (lambda t, s: (t[:5], s[:5]), "too few sets"),
        (lambda t, s: (0 * t + 0.5, s), "too few distinct values of θ"),
        (lambda t, s: (t, np.zeros((30, 2, 2))), "curator.Members"),
        (lambda t, s: (t, curator.Members(with_row(np.zeros((30, 2, 2)), 7, 3))), "set 7 reaches"),
        (lambda t, s: (t, curator.Members(with_row(np.zeros((30, 2, 2)), 8, np.inf))), "set 8 has"),
    ],
)
def test_bad_pairs_are_named(spoil, message):
    thetas, sets, space = clouds(2, size=30)
    with pytest.raises(ValueError, match=message):
        curator.calibrate(*spoil(thetas, sets), space)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"family": "divergence", "degree": 24}, "too few sets for degree 24"),
        ({"degree": 24}, "too few sets for degree 24"),
        ({"degree": 41}, "from 0 to 40"),
        ({"degree": 2.5}, "whole number"),
        ({"family": "divergence", "degree": 0}, "at least 1"),
        ({"family": "steiner"}, "family must be one of"),
        ({"family": "members"}, "needs the estimators"),
        ({"tolerance": 0}, "tolerance must be"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        curator.calibrate(*clouds(2, size=30), **options)


def test_auto_tries_only_the_degrees_that_the_sets_can_carry():
    fit = curator.calibrate(*clouds(2, size=10))
    assert max(trial.degree for trial in fit.trials) == 4


@pytest.mark.parametrize("family", ["auto", "centroid", "vertex"])
def test_sets_that_are_all_of_the_space_or_single_points(family):
    thetas = np.random.default_rng(0).random((40, 2))
    whole = rs.as_array(unit_box(2))[np.zeros(40, dtype=int)]
    assert not curator.calibrate(thetas, whole, unit_box(2), family).within_tolerance
    assert curator.calibrate(thetas, rs.hull(thetas[:, None]), unit_box(2), family).rmse < 1e-15


@pytest.mark.parametrize("distinct", [3, 5])
def test_a_constant_is_not_right_by_the_luck_of_one_held_out_theta(distinct):
    thetas = np.repeat((np.arange(distinct) + 0.5) / distinct, 30)[:, None]
    whole = rs.box(np.zeros_like(thetas), np.ones_like(thetas))
    for seed in range(12):
        fit = curator.calibrate(thetas, whole, whole[0], "centroid", 0, rng=seed)
        assert not fit.within_tolerance
        assert len(np.unique(fit.held_out.thetas)) == distinct


@pytest.mark.parametrize("repeats", [1, 2, 7])
def test_few_thetas_still_leave_some_wholly_unseen(repeats):
    thetas = np.repeat(np.linspace(0, 1, 10), repeats)[:, None]
    parts = split_by_theta(thetas, np.random.default_rng(0))
    assert sorted(np.concatenate(parts)) == list(range(len(thetas)))
    fitting, choosing, held_out = (set(thetas[part, 0]) for part in parts)
    assert (len(fitting), len(choosing - fitting), len(held_out - fitting - choosing)) == (6, 2, 2)


def test_the_verdict_names_a_lost_coordinate_of_small_units():
    space = rs.box([0, 0], [1000, 1])
    thetas = space.sample(200, rng=0)
    fit = curator.calibrate(
        thetas, rs.box(thetas * [1, 0], thetas * [1, 0] + [0, 1]), space, "vertex", 0
    )
    assert fit.rmse < fit.tolerance
    assert not fit.within_tolerance
    assert "but coordinate 2 alone errs by 10" in fit.verdict
    assert (
        "but" not in curator.calibrate(thetas, rs.hull(thetas[:, None]), space, "vertex", 0).verdict
    )


def test_a_negative_seed_is_refused_by_name():
    with pytest.raises(ValueError, match="the seed must be 0 or more, not -1"):
        curator.calibrate(*clouds(1), rng=-1)
