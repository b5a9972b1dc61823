from functools import partial
from operator import itemgetter

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.stats import norm

import curator
from benchmarks.regression import CASES, OUTLYING, figures
from curator.estimands.tables import NodeCounts
from curator.inference.closed_form.evidence import log_likelihood, marks_around
from curator.inference.closed_form.product import product_posterior
from curator.inference.space import ScaledSpace
from curator.mappings.selection import select
from curator.privacy.evidence import Evidence
from curator.releases.findings import Finding
from curator.report.page import render_report
from tests.privacy.neighbours import sums_of
from tests.privacy.studies import MECHANISMS
from tests.regression.studies import linear_table, regression_study

EARNINGS = CASES[0]


@pytest.fixture
def ledger(tmp_path):
    ledger = curator.Ledger(tmp_path / "ledger.sqlite")
    for name in "data", "public":
        ledger.add(name, 1e12, 0.1)
    return ledger


def ols(study, table):
    frame, estimand = pd.DataFrame(table), study.estimand
    design = sm.add_constant(frame[list(estimand.covariates)].astype(float))
    return sm.OLS(frame[estimand.outcome].astype(float), design).fit(cov_type="HC1")


@pytest.mark.parametrize("case", [CASES[0], CASES[2], CASES[3], CASES[5]], ids=lambda c: c.name)
def test_a_huge_epsilon_agrees_with_statsmodels(case, ledger):
    study = case.study(epsilon=1e9)
    found, fit = (
        curator.release(study, case.table, ledger=ledger).to_frame(),
        ols(study, case.table),
    )
    assert (abs(found["estimate"] - fit.params.values) < 0.01 * fit.bse.values).all()
    assert found["sampling_sd"].values == pytest.approx(fit.bse.values, rel=1e-3)
    # The interval also allows for the standard error's own sampling error.
    assert ((found["high"] - found["low"]) / (3.92 * fit.bse.values)).between(0.999, 1.05).all()


@pytest.mark.parametrize("k", [1, 20, 50])
def test_few_and_many_covariates(k, ledger):
    study, table = regression_study({"epsilon": 1e9}, k=k, rows=3000), linear_table(k, 3000)
    found, fit = curator.release(study, table, ledger=ledger).to_frame(), ols(study, table)
    assert found["estimate"].values == pytest.approx(fit.params.values, abs=1e-5)
    assert found["sampling_sd"].values == pytest.approx(fit.bse.values, rel=1e-3)


def test_a_ridge_moves_the_estimate_and_the_interval_still_holds_the_coefficient(ledger):
    table = linear_table(2, 1000)
    study = regression_study({"epsilon": 1e9, "ridge": 0.05})
    release, fit = curator.release(study, table, ledger=ledger), ols(study, table)
    x, y = 2 * np.c_[table["x0"], table["x1"]], 2 * table["y"]
    moments = np.cov(np.c_[x, y].T, bias=True)
    slopes = np.linalg.solve(moments[:2, :2] + 0.05 * np.eye(2), moments[:2, 2])
    assert release.estimate == pytest.approx([(y - x @ slopes).mean() / 2, *slopes], abs=1e-5)
    plain = curator.release(regression_study({"epsilon": 1e9}), table, ledger=ledger)
    (low, high), ends = release.confidence_interval(), plain.confidence_interval()
    assert low == pytest.approx(np.minimum(ends[0], release.estimate), abs=1e-5)
    assert high == pytest.approx(np.maximum(ends[1], release.estimate), abs=1e-5)
    assert (low < fit.conf_int()[0]).all() and (fit.conf_int()[1] < high).all()
    assert "coefficient of x0 in the least-squares fit of y on x0, x1" in release.quantities[1]


def test_auto_shrinks_only_as_far_as_the_noise_calls_for(ledger):
    study = regression_study({"epsilon": 1e9, "ridge": "auto"}).with_calibration(draws=500)
    table = linear_table(2, 1000)
    estimate = curator.release(study, table, ledger=ledger).estimate
    assert estimate == pytest.approx(ols(study, table).params.values, abs=1e-5)


def test_one_level_serves_all_coefficients_and_the_set_is_the_members_hull():
    study = regression_study({"ridge": [0, 0.01, 0.1, 1]}).with_calibration(draws=500)
    model, mapping = study.model, study.fit().mapping
    members = model.simulate(np.tile([0.3, 0.3, 0.1], (100, 1)), rng=0)
    points, chosen, _ = select(mapping, members, model.frame)
    assert (chosen == chosen[:, :1]).all() and len(np.unique(chosen)) > 1
    assert (members.sets.n_vertices <= 4).all() and members.sets.contains(points).all()
    assert (mapping(members) == points).all()


def test_runs_of_coordinates_take_their_own_levels():
    members = regression_study({"ridge": [0, 0.1]}, k=3).model.simulate([[0.3, 0.1, 0.1, 0.1]], 0)
    runs = type(members)(members.points, members.labels, members.evidence, True, 2)
    assert (members.sets.n_vertices, runs.sets.n_vertices) == (2, 4)
    assert runs.sets.contains(runs.at(np.array([[0, 0, 1, 1]]))).all()


@pytest.mark.parametrize("k", [1, 4])
def test_simulated_populations_have_their_coefficients_within_the_bounds(k):
    bounds = {f"x{j}": (2000 * j, 2000 * j + 10**j) for j in range(k)} | {"y": (-5, 300)}
    study, rng = regression_study(bounds=bounds), np.random.default_rng(0)
    model = study.model
    thetas = model.stretch(rng.uniform(model.frame.lower, model.frame.upper, (60, k + 1)))
    table, weights = model.data.populations(thetas, rng).nodes(0)
    z = np.stack([np.broadcast_to(table[name], weights.shape) for name in bounds], axis=-1)
    lower, upper = np.transpose(list(bounds.values()))
    assert (z >= lower - 1e-9).all() and (z <= upper + 1e-9).all()
    for theta, rows, w in zip(thetas, z.reshape(60, -1, k + 1), weights, strict=True):
        fit = sm.WLS(rows[:, -1], sm.add_constant(rows[:, :-1]), w.ravel()).fit()
        assert fit.params == pytest.approx(theta, rel=1e-4)


def test_a_pilot_brings_the_promise_to_the_real_error(tmp_path):
    EARNINGS.table.to_csv(tmp_path / "pilot.csv")
    study = EARNINGS.study().with_simulation(pilot=str(tmp_path / "pilot.csv"))
    result = curator.evaluate(study, EARNINGS.table)
    assert 0.7 < result.promised[1] / result.rmse < 1.6
    assert "25 from the pilot" in str(study.with_calibration(draws=100).calibrate().sections)


@pytest.mark.slow
def test_a_release_is_reported_stored_and_inferred_from(ledger, tmp_path):
    study = EARNINGS.study(epsilon=20, ridge="auto").with_calibration(draws=500)
    fit = study.calibrate()
    assert "regression of re78 on age" in render_report(fit)
    release = curator.release(study, EARNINGS.table, fit.mapping, ledger, out=tmp_path)
    assert curator.validate(study, EARNINGS.table, ledger).kept == len(EARNINGS.table)
    posterior, evidence = curator.infer(tmp_path / "release.json", rng=0), release.evidence
    sd = evidence.variance**0.5
    assert (abs(posterior.mean - evidence.estimate) < 0.1 * sd).all()
    # Not the deviations: the likelihood's tails grow with its curvature, and Θ is wide.
    (low, high), frame = posterior.credible_interval(0.95), release.to_frame()
    ratios = (high - low) / (frame["high"] - frame["low"]).values
    assert ratios[evidence.curvature < 0.03] == pytest.approx(1, rel=0.05)
    assert (evidence.curvature < 0.03).sum() >= 4
    prior = [norm(centre, scale) for centre, scale in zip(evidence.estimate, sd, strict=True)]
    halved = np.diag(curator.infer(release, prior, rng=0).covariance)
    assert halved == pytest.approx(sd**2 / 2, rel=0.15)


def test_the_posterior_finds_a_narrow_peak_in_the_wide_space():
    study, rng = EARNINGS.study(), np.random.default_rng(0)
    (mechanism,), truth = study.model.mechanisms, ols(study, EARNINGS.table).params.values
    table = {name: EARNINGS.table[name].to_numpy(float) for name in study.model.columns}
    noisy = mechanism.simulate(sums_of(mechanism, [table]), rng)
    evidence = mechanism.evidence(noisy).map(lambda field: field[0])
    each = [partial(log_likelihood, evidence.map(itemgetter([j]))) for j in range(6)]
    found = product_posterior(
        truth, each, None, ScaledSpace(study.space), rng, marks_around(evidence)
    )
    low, high = evidence.interval(0.95)
    ends = np.quantile(found.sample(20_000, rng=0), [0.025, 0.975], axis=0)
    assert (abs(ends - [low, high]) < 0.06 * (high - low)).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("fault", ["no rows", "collinear", "constant"])
def test_a_coefficient_that_the_table_leaves_open_gets_no_interval(fault):
    table, study = linear_table(2, 0 if fault == "no rows" else 5000), regression_study(rows=5000)
    table["x1"] = 1 - table["x0"] if fault == "collinear" else 0 * table["x0"]
    (mechanism,) = study.model.mechanisms
    sums = np.tile(sums_of(mechanism, [table]), (1000, 1, 1))
    low, _ = mechanism.evidence(mechanism.simulate(sums, np.random.default_rng(0))).interval(0.95)
    assert np.isinf(low[:, 0, 2]).mean() > 0.95
    with pytest.raises(ValueError, match=r"no row|constant or follows from the others"):
        curator.evaluate(study, table)


def test_an_unbounded_interval_does_not_round_the_estimate_away():
    evidence = Evidence.of(np.array(0.71), noise=0.16, curvature=1.0)
    assert ("Estimate", "0.71") in Finding.of("x", "x", 0, evidence).describe(
        99, "rows", 0.71, -1e3, 1e3
    )


def test_sums_that_saturate_are_marked_and_not_believed():
    (mechanism,) = regression_study(rows=1000).model.mechanisms
    counts = np.multiply.outer([64, 10**5], np.ones((1, 1000)))
    sums = mechanism.parts[0].resampled(linear_table(2, 1000), counts)[:, None]
    outputs = mechanism.simulate(sums, np.random.default_rng(0))
    swamped = mechanism.evidence(outputs).swamped.all(axis=(1, 2)).tolist()
    assert swamped == [False, True]


def test_bounds_in_any_order_or_case_are_one_query():
    content = regression_study().model_dump()
    content["estimand"]["bounds"] = {"Y": [0, 1], "x1": [0, 1], "X0": [0, 1]}
    assert curator.PrivateStudy.model_validate(content).query == regression_study().query


@pytest.mark.parametrize(
    ("estimand", "candidate", "message"),
    [
        ({"covariates": ["x0", "x1", "age"]}, {}, "bounds lacks age"),
        ({"covariates": ["x0"]}, {}, "bounds names x1"),
        ({"covariates": ["x0", "x1", "y"]}, {}, "'y' is named twice"),
        ({"covariates": [f"x{j}" for j in range(51)]}, {}, "up to 50 covariates"),
        ({"bounds": {"x0": [1, 0], "x1": [0, 1], "y": [0, 1]}}, {}, "lower bound of 'x0'"),
        ({}, {"ridge": -1}, "0 or more"),
        ({}, {"mechanism": "subsample"}, "choose laplace or gaussian"),
        ({}, {"mechanism": "exponential"}, "choose laplace or gaussian"),
    ],
)
def test_bad_studies_are_refused(estimand, candidate, message):
    content = regression_study().model_dump()
    content["estimand"] |= estimand
    content["candidate"] = [content["candidate"][0] | candidate]
    with pytest.raises(ValueError, match=message):
        curator.PrivateStudy.model_validate(content)


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES[:5], ids=lambda case: case.name)
def test_coverage_width_and_the_mappings_gain_on_real_tables(case):
    for epsilon, most in (1, 1.0), (0.1, 0.5):
        study = case.study(epsilon=epsilon, ridge="auto").with_calibration(draws=3000)
        found = figures(case, study, 1500)
        assert found.coverage > 0.93 and found.rmse < most and (epsilon < 1 or found.width < 1.5)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["laplace", "gaussian"])
@pytest.mark.parametrize(("k", "rows"), [(3, 500), (3, 20_000), (3, 10**7), (50, 3 * 10**6)])
def test_each_coefficient_is_covered_under_unequal_variances(k, rows, name):
    study, rng = regression_study(MECHANISMS[name], k=k, rows=rows), np.random.default_rng(0)
    table, model = linear_table(k, 400), study.model
    tables = NodeCounts(table, np.full((1, 400), 1 / 400), rows, 2000, rng)
    members = model.measure([tables.sums(model.mechanisms[0].parts[0], 1, rng)], rng)
    (low, high), truth = members.evidence.interval(0.95), ols(study, table).params.values
    assert ((low <= truth) & (truth <= high)).mean(axis=0).min() > 0.93


@pytest.mark.slow
@pytest.mark.parametrize("epsilon", [0.5, 5, 50, 1e6])
@pytest.mark.parametrize("case", OUTLYING, ids=lambda case: case.name)
def test_intervals_hold_where_a_few_far_rows_decide(case, epsilon):
    assert figures(case, case.study(epsilon=epsilon), 1000).coverage > 0.93
