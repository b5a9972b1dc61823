import pickle

import numpy as np
import pytest
from scipy import stats

import curator
from curator.studies.briefing import BEST_ALONE
from tests.privacy.studies import MECHANISMS, mean_study, ratio_study

PINNED = {"missing": 0.0, "dispersion": 1 / 3}
PINNED_RATIO = PINNED | {"denominator_shape": 2, "denominator_max": 2}
PINNED_MEAN = PINNED | {"reach": 1000, "tail": 2}


def outputs(study, theta, draws, seed=0):
    return study.model.simulate(np.tile(theta, (draws, 1)), seed).points.reshape(draws, -1)


def assert_same_law(study, theta, draws, gap=0.0):
    """The distribution functions may differ by `gap`, beyond Monte Carlo error."""
    rows = outputs(study.with_simulation(method="rows"), theta, draws)
    normal = outputs(study.with_simulation(method="normal"), theta, 10 * draws, seed=1)
    assert stats.ks_2samp(rows, normal).statistic.max() < gap + 2.3 / draws**0.5
    assert rows.std(axis=0) == pytest.approx(normal.std(axis=0), rel=4.5 / draws**0.5)
    for axis in range(len(theta)):  # the candidates share a table, a coordinate at a time
        own = slice(axis, None, len(theta))
        expected = np.corrcoef(normal[:, own].T)
        assert np.corrcoef(rows[:, own].T) == pytest.approx(expected, abs=4.5 / draws**0.5)


@pytest.mark.parametrize("epsilon", [1, 100])
@pytest.mark.parametrize("draws", [500, pytest.param(5000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("make", [mean_study, ratio_study])
def test_normal_sums_match_rows(make, epsilon, draws):
    candidates = [each | {"epsilon": epsilon} for each in MECHANISMS.values()]
    candidates[-1]["blocks"] = 20
    if make is ratio_study and epsilon == 1:
        candidates[0]["trim"] = 0.02
    bounds = {"lower": [0, -1], "upper": [1, 2]}
    simulation = (PINNED_MEAN if make is mean_study else PINNED_RATIO) | {"missing": 0.1}
    assert_same_law(make(*candidates, **bounds, simulation=simulation), [0.3, 0.9], draws)


@pytest.mark.slow
def test_normal_sums_miss_the_skew_of_a_few_large_ratios_by_little():
    """About one row lies within twice the trim, and there is no noise to hide it."""
    study = ratio_study({"epsilon": 100, "trim": 0.02}, {"epsilon": 100}, simulation=PINNED_RATIO)
    assert_same_law(study, [0.9], 20_000, gap=0.02)


@pytest.mark.slow
def test_normal_sums_match_rows_at_a_million():
    candidates = {"trim": 0.03}, {"trim": 1e-4}, {"trim": 1e-3, "mechanism": "subsample"}
    assert_same_law(
        ratio_study(*candidates, rows=10**6, simulation=PINNED_RATIO | {"dispersion": 1}),
        [0.8],
        300,
    )


@pytest.mark.parametrize("shape", [1.1, 2, 20])
@pytest.mark.parametrize("trim", [1e-6, 0.01, 0.6])
def test_trimming_has_the_bias_of_the_closed_form(shape, trim):
    simulation = PINNED | {"denominator_shape": shape, "denominator_max": 1}
    study = ratio_study({"epsilon": 1e6, "trim": trim}, rows=10**9, simulation=simulation)
    expected = 0.8 * (1 - trim ** (shape - 1)) / (1 - trim**shape)
    assert outputs(study, [0.8], 200_000).mean() == pytest.approx(expected, rel=2e-4)


@pytest.mark.parametrize(
    ("bounds", "space"), [((10, 20), (0.5, 4)), ((0, 1), (0, 500)), ((-5, -4), (-300, -1))]
)
def test_the_default_population_reaches_the_whole_space(bounds, space):
    lower, upper = np.transpose([bounds, space]).reshape(2, 2, 1).tolist()
    study = ratio_study(
        {"epsilon": 1e6, "trim": 1e-6},
        lower=lower[0],
        upper=upper[0],
        space=(lower[1], upper[1]),
        rows=10**9,
        simulation=PINNED | {"denominator_shape": 3},
    )
    thetas = np.linspace(*space, 9)[:, None]
    assert study.model.simulate(thetas, 0).points[:, 0] == pytest.approx(thetas, rel=2e-3, abs=1e-3)


def test_the_variance_of_a_laplace_mean():
    simulation = PINNED | {"dispersion": 0.01}
    study = mean_study({"epsilon": 0.1}, upper=[10], rows=5000, simulation=simulation)
    scale, theta = 1 / 0.1 / 5000, 8
    variance = 0.01 * theta * (10 - theta) / 5000 + 2 * scale**2 * (100 + (3 / 0.5) ** 2)
    assert outputs(study, [theta], 40_000).var() == pytest.approx(variance, rel=0.04)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("make", [mean_study, ratio_study])
@pytest.mark.parametrize("rows", [1, 1000, 10**9])
@pytest.mark.parametrize("epsilon", [1e-30, 1e30])
def test_every_corner_gives_points_of_the_space(make, rows, epsilon):
    candidates = [each | {"epsilon": epsilon} for each in MECHANISMS.values()]
    study = make(*candidates, lower=[0, 1], upper=[1, 2], space=([-1, 0], [1, 9]), rows=rows)
    thetas = [[x, y] for x in (-1, 0, 1e-300, 1) for y in (0, 1, 9)]
    points = study.model.simulate(thetas, 0).points
    assert np.all((points >= [-1, 0]) & (points <= [1, 9]))


def test_a_model_is_seeded_and_travels():
    model = ratio_study(*MECHANISMS.values()).model
    first = model.simulate([[0.5]] * 3, 7).points
    assert np.array_equal(first, pickle.loads(pickle.dumps(model)).simulate([[0.5]] * 3, 7).points)


def test_the_report_shows_the_real_alternative():
    study = mean_study(
        *[{"epsilon": 0.05}] * 4, rows=5000, simulation=PINNED | {"dispersion": 1e-4}
    )
    fit = study.with_calibration(draws=4000, family="members").calibrate()
    # Four times the budget quarters the noise, where the mean of four only halves it.
    assert fit.baselines[BEST_ALONE] == pytest.approx(fit.rmse / 2, rel=0.15)
    assert "would do better alone" in fit.briefing.facts["Advice"]


@pytest.mark.parametrize("name", ["mean", "mean-of-ratios"])
def test_the_built_in_studies_recover_theta(name):
    study = curator.load_study(name).with_calibration(draws=300, family="members")
    assert study.calibrate().within_tolerance


@pytest.mark.parametrize("clip", [None, "auto"])
@pytest.mark.parametrize(("lower", "upper"), [(0, 1e7), (-1e3, 50), (1900, 2100), (-9, -1)])
def test_every_population_has_the_mean_and_the_variance_asked_for(lower, upper, clip):
    rng = np.random.default_rng(0)
    thetas = lower + (upper - lower) * rng.beta(0.2, 0.4, (300, 1)).clip(1e-7, 1 - 1e-7)
    dispersion = 0.02
    study = mean_study({"clip": clip}, lower=[lower], upper=[upper])
    for simulation in {}, {"dispersion": dispersion}:
        populations = study.with_simulation(**simulation).model.data.populations(thetas, rng)
        table, weights = populations.nodes(0)
        room = (thetas - lower) * (upper - thetas)
        assert weights.min() >= 0 and weights.sum(axis=1) == pytest.approx(1)
        assert abs(np.vecdot(weights, (table["x"] - thetas) / room**0.5)).max() < 1e-6
    assert np.vecdot(weights, (table["x"] - thetas) ** 2 / room) == pytest.approx(dispersion, 1e-3)


def test_a_key_that_is_left_out_ranges_and_one_that_is_given_is_pinned():
    def missing(**keys):
        model = mean_study(rows=2000, simulation=keys).model
        return [np.isnan(model.table([0.3], rng=seed)["x"]).mean() for seed in range(60)]

    assert min(missing()) < 0.01 and max(missing()) > 0.6
    assert missing(missing=0.3) == pytest.approx([0.3] * 60, abs=0.05)
    assert missing(missing=[0.4, 0.6]) == pytest.approx([0.5] * 60, abs=0.15)
