"""Members that share one measurement, and the mapping that chooses among them."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import curator
from benchmarks.real_tables import CASES, loose_means
from curator import rdd
from curator.privacy.statistics import SumNoise
from curator.privacy.sums import STEP
from curator.studies.briefing import BEST_ALONE
from tests.privacy.studies import MECHANISMS, mean_study, ratio_study
from tests.treatment.studies import ips_study, rdd_study


def exact_members(study, table):
    (ladder,) = study.model.mechanisms[0].parts
    with np.errstate(all="ignore"):
        return ladder.evidence(ladder.add_up(table)[0] * STEP, SumNoise()).estimate


@pytest.mark.parametrize("clip", ["auto", [0.3, 7, 1000]])
@pytest.mark.parametrize(("lower", "upper"), [(0, 1e4), (-50, 1e4), (-1e4, 0.1)])
def test_each_level_is_the_clipped_mean(clip, lower, upper):
    x = (np.random.default_rng(0).standard_cauchy(3000) * 3).clip(lower, upper)
    study = mean_study({"clip": clip}, lower=[lower], upper=[upper])
    expected = [x.clip(-level, level).mean() for level in study.levels[:, 0]]
    assert exact_members(study, {"x": x}) == pytest.approx(expected, rel=1e-4, abs=1e-9)


def test_each_level_is_the_trimmed_mean():
    rng = np.random.default_rng(0)
    x, w, d = rng.random(3000), rng.random(3000).round(2), 1.0 * (rng.random(3000) < 0.5)
    trims = [0.3, 0.07, 0.01]
    ratios = exact_members(ratio_study({"trim": trims}), {"x": x, "w": w})
    assert ratios == pytest.approx([np.mean(x[w >= t] / w[w >= t]) for t in trims], 1e-6)
    effects = exact_members(ips_study({"trim": trims}), {"y": x, "d": d, "p": w})
    with np.errstate(all="ignore"):
        scores = (x - 0.5) * np.where(d, 1 / w, -1 / (1 - w))
    kept = [(w >= t) & (w <= round(1 - t, 2)) for t in trims]
    assert effects == pytest.approx([scores[each].mean() for each in kept], abs=1e-6)


@pytest.mark.parametrize("kernel", rdd.KERNELS)
@pytest.mark.parametrize("fit", ["local-linear", "kernel-mean"])
@pytest.mark.parametrize("treatment", [None, "d"])
def test_each_level_is_the_plain_fit(kernel, fit, treatment):
    rng = np.random.default_rng(0)
    x = rng.normal(0, 5, 4000).round(1)
    d = 1.0 * (rng.random(4000) < np.where(x < 0, 0.1, 0.8))
    table = {
        "x": x,
        "d": d,
        "y": (0.3 + 0.4 * d + x**3 / 900 + rng.normal(0, 0.1, 4000)).clip(0, 1),
    }
    study = rdd_study({"bandwidth": [1, 2.5, 7], "kernel": kernel, "fit": fit}, treatment=treatment)
    plain = rdd.local_linear if fit == "local-linear" else rdd.kernel_mean
    expected = [
        plain(x, table["y"], 0, h, kernel, table.get(treatment)).estimate for h in (7, 2.5, 1)
    ]
    # Pieces of parabolas stand in for the Gaussian kernel.
    tolerance = 3e-3 if kernel == "gaussian" else 1e-6
    assert exact_members(study, table) == pytest.approx(expected, abs=tolerance)


@pytest.fixture(scope="module")
def fit():
    return curator.load_study("earnings").with_calibration(draws=2000).calibrate()


def test_the_mapping_picks_a_member_whatever_the_batch(fit):
    members = fit.held_out.sets[:50]
    picked = fit.mapping(members)
    assert (members.points == picked[:, None]).any(axis=1).all()
    assert members.sets.contains(picked).all()
    assert np.array_equal(picked[7], fit.mapping(members[7])[0])
    with pytest.raises(ValueError, match="needs the measurement"):
        fit.mapping(curator.Members(members.points))


@pytest.mark.parametrize("unit", [1e-2, 1, 300, 1e5])
def test_one_mapping_and_one_epsilon_serve_any_scale(fit, unit, ledger):
    ledger.add("earnings-2026", 1)
    x = unit * np.random.default_rng(0).gamma(2, size=16_000)
    result = curator.release("earnings", {"earnings": x}, fit.mapping)
    assert result.estimate == pytest.approx([x.mean()], rel=0.03) and result.epsilon == 1
    assert re.fullmatch(r"mean of earnings, clipped to between 0 and [\d,.]+", result.quantities[0])


def test_each_of_many_columns_takes_its_own_level():
    names, scales = [f"c{j}" for j in range(12)], 10.0 ** (np.arange(12) % 5)
    estimand = {"kind": "mean", "columns": names, "lower": 0, "upper": 1e7}
    content = mean_study({"clip": "auto", "epsilon": 12}).model_dump(exclude={"bounds"})
    study = curator.PrivateStudy.model_validate(content | {"estimand": estimand, "rows": 9000})
    table = pd.DataFrame(np.random.default_rng(0).random((9000, 12)) * scales, columns=names)
    result = curator.release(study.with_calibration(draws=300), table, out=".")
    assert result.estimate == pytest.approx(table.mean(), rel=0.03)
    assert curator.load_release("release.json").names == names


def test_the_mapping_pays(fit):
    assert (
        fit.rmse < fit.baselines[BEST_ALONE] and "Use the mapping" in fit.briefing.facts["Advice"]
    )


@pytest.mark.slow
@pytest.mark.parametrize("case", [CASES[k] for k in (4, 5, 6)], ids=lambda case: case.name)
def test_the_mapping_pays_for_every_estimand(case):
    study = case.study(**dict.fromkeys(case.tuning, "auto"))
    assert "Use the mapping" in study.calibrate().briefing.facts["Advice"]


@pytest.mark.slow
def test_under_loose_bounds_it_is_near_the_best_level_in_hindsight():
    results = [curator.evaluate(case.study(), case.table) for case in loose_means()]
    ratios = [each.rmse / min(each.baselines.values()) for each in results]
    assert np.exp(np.log(ratios).mean()) < 1.3
    assert np.mean([each.coverage for each in results]) >= 0.93


@pytest.mark.parametrize("mechanism", ["exponential", "subsample"])
def test_a_mechanism_without_sums_is_refused(mechanism):
    with pytest.raises(ValueError, match="several levels share one set of noisy sums"):
        mean_study({"clip": "auto", "mechanism": mechanism})


def test_the_promised_error_of_a_discontinuity_follows_its_bandwidth():
    errors = [
        curator.preview_release(rdd_study({"bandwidth": h}, simulation=keys)).rmse
        for keys in ({}, {"spread": 1})
        for h in (0.01, 0.2)
    ]
    assert errors[0] > 1.2 * errors[1] and errors[2] > 2 * errors[3]


class TestPilotAndEvaluation:
    STUDY = """
        dataset = "data"
        rows = 5000
        estimand = { kind = "mean", columns = "x", lower = 0, upper = 1e7 }
        candidate = [{ mechanism = "laplace", epsilon = 1, clip = "auto" }]
        calibration = { draws = 500 }
    """

    @pytest.fixture(autouse=True)
    def files(self, ledger):
        rng = np.random.default_rng(0)
        x = np.where(rng.random(5000) < 0.7, np.nan, rng.gamma(3, 100, 5000))
        Path("folder").mkdir()
        pd.DataFrame({"id": 0, "x": x}).to_csv("folder/last.csv")
        Path("folder/study.toml").write_text(self.STUDY + 'simulation = { pilot = "last.csv" }')

    def test_a_pilot_makes_the_promise_sharp_and_true(self):
        result = curator.evaluate("folder/study.toml", "folder/last.csv", 500)
        low, _, high = result.promised
        assert low < result.rmse < high < 2.5 * low
        assert result.rmse == pytest.approx(100 * (3 / 1500) ** 0.5, rel=0.2)
        assert curator.preview_release("folder/study.toml").rmse == pytest.approx(result.rmse, 0.4)

    def test_a_given_key_stands_and_the_published_file_needs_no_pilot(self):
        study = curator.load_study("folder/study.toml").with_simulation(missing=0.1)
        assert study.simulation.missing == 0.1 and study.simulation.scale[0] < 300
        result = curator.release(study, "folder/last.csv", out=".")
        Path("folder/last.csv").unlink()
        assert curator.load_release("release.json").record == result.record

    def test_the_command_charges_nothing(self, run, ledger):
        assert "Coverage" in run("evaluate folder/study.toml folder/last.csv")
        printed = json.loads(run("evaluate folder/study.toml folder/last.csv --json --repeats 9"))
        assert (printed["repeats"], len(printed["baselines"])) == (9, 28)
        assert ledger.account("data").charges == ()

    @pytest.mark.parametrize("case", CASES[4:], ids=lambda case: case.name)
    def test_every_estimand_learns_from_a_pilot(self, case):
        case.table.to_parquet("pilot.parquet")
        study = case.study(100_000).with_simulation(pilot="pilot.parquet")
        result = curator.evaluate(study, case.table)
        assert result.promised[0] / 3 < result.rmse < 3 * result.promised[2]


class TestReport:
    def page(self, fit):
        curator.write_report(fit, "report.html")
        return re.sub(
            r"<style>.*?</style>|<[^>]*>", " ", Path("report.html").read_text(), flags=re.S
        )

    def test_it_opens_with_what_a_director_needs(self, fit):
        opening = self.page(fit)[:1500]
        for words in "mean of earnings", "Units", "Expected error", "ε = 1", "Use the mapping":
            assert words in opening

    def test_one_member_gets_no_table_of_rules_and_no_verdict_on_its_box(self):
        fits = [
            mean_study(space=space).with_calibration(draws=200).calibrate()
            for space in (([0], [1]), ([0.3], [0.5]))
        ]
        advice = {re.sub(r"[\d.]+", "", fit.briefing.facts["Advice"]) for fit in fits}
        assert len(advice) == 1 and 'clip = "auto"' in advice.pop()
        assert not re.search("centroid|[Ss]teiner|recover", self.page(fits[0]) + repr(fits[0]))


@pytest.mark.parametrize("pinned", [{}, {"dispersion": 1e-4}])
@pytest.mark.parametrize("upper", [5e4, 1e7])
def test_a_column_of_mostly_zeros_is_not_clipped_to_nothing(upper, pinned):
    study = mean_study({"clip": "auto"}, upper=[upper], rows=16_000, simulation=pinned)
    rng = np.random.default_rng(0)
    for values in np.full(16_000, 1.0), rng.gamma(4, 2000, 16_000):
        table = {"x": values * (rng.random(16_000) < 0.012)}
        result = curator.evaluate(study.with_calibration(draws=2000), table, 300)
        assert result.rmse < 1.5 * min(result.baselines.values())


@pytest.mark.parametrize(("mechanism", "others"), [("laplace", 20), ("gaussian", 40)])
def test_the_interval_allows_for_hidden_rows_among_zeros(mechanism, others):
    study = mean_study({"clip": "auto", **MECHANISMS[mechanism]}, upper=[1e4], rows=2000)
    values = np.r_[np.geomspace(0.03, 30, others), np.zeros(2000 - others)]
    result = curator.evaluate(study.with_calibration(draws=2000), {"x": values}, 1000, rng=0)
    assert result.coverage >= 0.93


def test_the_rows_beyond_a_ladder_that_is_too_low_are_counted_once():
    x = np.random.default_rng(0).uniform(0, 20, 10_000)
    study = mean_study({"clip": [1, 5], "epsilon": 1e6}, upper=[1e4]).with_calibration(draws=300)
    (row,) = curator.release(study, {"x": x}).to_frame().itertuples()
    assert (row.level, row.rows_beyond) == (5, pytest.approx(7500, rel=0.05))


@pytest.mark.parametrize("score", [5.5, 7, 9])
def test_one_wild_total_far_above_the_rows_is_not_climbed_to(score):
    study = mean_study({"clip": "auto"}, upper=[1e7], rows=2000).with_calibration(draws=2000)
    (mechanism,), rng = study.model.mechanisms, np.random.default_rng(0)
    (ladder,), mapping = mechanism.parts, study.fit().mapping
    sums = ladder.add_up({"x": rng.gamma(2, 1, 2000)})
    wild = np.flatnonzero(ladder.knots >= 5000)
    outputs = mechanism.simulate(np.tile(sums, (len(wild), 1, 1)), rng)
    outputs[np.arange(len(wild)), 2 * wild] = score * mechanism.sum_noise.sd
    points = mapping(study.model.members([mechanism.evidence(outputs)]))
    assert points == pytest.approx(2, abs=0.3)
