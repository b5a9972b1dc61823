import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.stats import norm

import curator
from benchmarks.quantiles import Resamples, column, compare
from benchmarks.real_tables import table
from curator.privacy.histograms import Histogram
from curator.privacy.sums import block_sums
from curator.privacy.tallies import ExactTally
from curator.studies.rows import read_rows
from tests.privacy.neighbours import AWKWARD, exact_sums, noised_integers, sums_of
from tests.privacy.test_audit import epsilon_at_least

QUARTILES = [0.25, 0.5, 0.75]
NOISES = {"laplace": {}, "gaussian": {"mechanism": "gaussian", "delta": 1e-6}}
noises = pytest.mark.parametrize("noise", NOISES.values(), ids=NOISES)


def study(columns="x", q=QUARTILES, rows=16000, bounds=(0, 1e7), keys=None, **candidate):
    lower, upper = bounds
    estimand = {"kind": "quantile", "columns": columns, "q": q, "lower": lower, "upper": upper}
    candidate = {"mechanism": "laplace", "epsilon": 1} | candidate
    content = {"dataset": "d", "rows": rows, "estimand": estimand, "candidate": [candidate]}
    return curator.PrivateStudy.model_validate(content | (keys or {}))


@pytest.fixture
def ledger(tmp_path):
    ledger = curator.Ledger(tmp_path / "ledger.sqlite")
    ledger.add("d", 1e9, 0.5)
    return ledger


@noises
def test_a_vast_epsilon_agrees_with_pandas_and_statsmodels(noise, ledger):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.lognormal(8, 1, 40_000), "y": rng.normal(-3, 0.01, 40_000)})
    own = study(["x", "y"], rows=40_000, bounds=([0, -1e3], [1e7, 1e3]), epsilon=1e6, **noise)
    release = curator.release(own, frame, ledger=ledger)
    fits = [sm.QuantReg(frame[c], np.ones(len(frame))).fit(q) for c in frame for q in QUARTILES]
    errors = np.array([fit.bse.item() for fit in fits])
    expected = frame.quantile(QUARTILES).to_numpy().T.ravel()
    assert (abs(release.estimate - expected) < 0.15 * errors).all()
    assert release.to_frame()["sampling_sd"].to_numpy() == pytest.approx(errors, rel=0.25)
    assert release.names[:2] == ["x 25%", "x 50%"]
    assert release.quantities[4] == "median of y"


@pytest.mark.parametrize(
    ("values", "bounds"),
    [
        ([0, 0, 3, 3, 3, 3, 7, 7, 7], (0, 1e6)),
        (np.float32([36.1, 36.1, 36.1, 36.6, 36.6, 36.6, 37.2, 37.2, 37.2]), (0, 1000)),
        ([-5000, -5000, -5000, 0, 0, 0, 1e9, 1e9, 1e9], (-1e6, 25564.67)),
        ([0, 0, 0, 2, 2, 2, 40, 40, 40], (0.5, 1e3)),
        ([np.pi] * 3 + [40] * 3 + [40 + np.e] * 3, (0, 1e6)),
        ([1e9 + 0.25] * 3 + [1e9 + 0.5] * 3 + [1e9 + 0.75] * 3, (1e9, 1e9 + 1)),
    ],
)
def test_ties_are_found_and_covered(values, bounds):
    values = np.array(values, float)
    result = curator.evaluate(study(bounds=bounds), {"x": values}, 40)
    truth = np.quantile(values.clip(*bounds), QUARTILES, method="inverted_cdf")
    assert result.value.tolist() == truth.tolist()
    assert result.coverage == 1
    assert max(result.rmse, *result.width) < 1e-3 * np.ptp(truth)


@pytest.mark.slow
@noises
@pytest.mark.parametrize(
    ("source", "column", "rows", "epsilon"),
    [
        ("cps_mixtape", "re78", 16000, 1),
        ("cps_mixtape", "re78", 16000, 0.1),
        ("cps_mixtape", "age", 2000, 1),
        ("randhie", "mdvis", 2000, 1),
        ("gapminder", "gdpPercap", 2000, 1),
        ("avocado", "AveragePrice", 2000, 1),
        ("scorecard", "earnings_med", 16000, 0.1),
    ],
)
def test_intervals_cover_on_real_columns(source, column, rows, epsilon, noise):
    result = curator.evaluate(
        study(column, rows=rows, epsilon=epsilon, **noise), table(source), 300
    )
    assert result.coverage >= 0.93
    assert np.linalg.norm(result.width) < 1.5 * 3.92 * result.rmse


@pytest.mark.slow
@pytest.mark.parametrize(("column", "q"), [("ht", 0.01), ("wt82_71", 0.99)])
def test_a_far_quantile_is_not_lost_between_rounds(column, q):
    values = table("nhefs_complete")[column].to_numpy(float)
    drawn = np.random.default_rng(0).choice(values, (200, 16000))
    errors = np.quantile(drawn, q, axis=1) - np.quantile(values, q, method="inverted_cdf")
    result = curator.evaluate(study(q=q, bounds=(-1e4, 1e5)), {"x": values}, 200)
    assert result.rmse < 1.6 * np.sqrt(np.mean(errors**2))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "name", "q", "rows", "epsilon"),
    [
        ("cps_mixtape", "re78", QUARTILES, 16_000, 1),
        ("cps_mixtape", "re78", QUARTILES, 16_000, 0.1),
        ("cps_mixtape", "re78", [0.5], 2000, 1),
        ("credit_cards", "BillApril", [0.9], 2000, 1),
        ("gapminder", "gdpPercap", QUARTILES, 500, 1),
    ],
)
def test_the_error_is_within_a_tenth_of_opendps(source, name, q, rows, epsilon):
    assert compare(column(source, name), q, rows, epsilon, 1000).over_peer < 1.1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "name", "q", "rows", "noise"),
    [
        ("abortion", "alcohol", 0.9, 500, {}),
        ("close_college", "lwage", 0.9, 500, {}),
        ("adult_services", "bmi", 0.99, 16_000, {}),
        ("credit_cards", "BillApril", 0.01, 16_000, NOISES["gaussian"]),
    ],
)
def test_intervals_cover_where_a_round_may_miss_the_quantile(source, name, q, rows, noise):
    own = study(q=q, rows=rows, bounds=(-1e5, 1e5), **noise)
    assert curator.evaluate(own, {"x": column(source, name)}, 400).coverage >= 0.93


@pytest.mark.slow
@noises
@pytest.mark.parametrize(
    ("source", "name", "q"), [("randhie", "lpi", QUARTILES), ("adult_services", "bmi", [0.5])]
)
def test_each_interval_covers_among_uneven_heaps(source, name, q, noise):
    own, values = study(q=q, bounds=(0, 1e4), epsilon=0.1, **noise), column(source, name)
    tables, (mechanism,) = Resamples(values, q, 16_000, 1000), own.model.mechanisms
    sums = mechanism.parts[0].resampled({"x": tables.distinct}, tables.counts[:, None])
    outputs = mechanism.simulate(sums[:, None], np.random.default_rng(0))
    low, high = mechanism.evidence(outputs).interval(0.95)
    assert ((low <= tables.truth) & (tables.truth <= high)).mean(axis=0).min() >= 0.93


def test_roughness_tells_heaps_from_a_slope_and_from_noise():
    noise = np.random.default_rng(0).normal(0, 10, 20)
    counts = np.array([np.linspace(200, 600, 20), np.tile([600, 200], 10)]) + noise
    histogram = Histogram(np.tile(np.arange(21.0), (2, 1)), counts, 10)
    smooth, heaped = histogram.roughness(np.ones((2, 20), bool))[:, 3:-3]
    assert (smooth == 0).all()
    assert heaped == pytest.approx(400 / np.sqrt((600**2 + 200**2) / 2), rel=0.05)


def test_an_interval_seldom_runs_past_the_finely_cut_cells():
    own, values = study("re78"), column("cps_mixtape", "re78")
    (mechanism,) = own.model.mechanisms
    sums = np.tile(exact_sums(mechanism, own.model.columns, values[:, None]), (500, 1, 1))
    low, high = mechanism.evidence(mechanism.simulate(sums, np.random.default_rng(0))).interval(
        0.95
    )
    usual, rare = np.quantile(high - low, [0.5, 0.99], axis=0)
    assert (rare < 1.5 * usual).all()


def test_rows_of_many_sizes_are_found_though_no_size_stands_out():
    values = np.exp(norm.ppf((np.arange(201) + 0.5) / 201, 16, 3))
    (mechanism,) = study(q=0.5, rows=201, bounds=(0, 1e12)).model.mechanisms
    sums = np.tile(exact_sums(mechanism, {"x": (0, 1e12)}, values[:, None]), (1000, 1, 1))
    shown = mechanism.evidence(mechanism.simulate(sums, np.random.default_rng(0)))
    assert np.mean(abs(np.log(shown.estimate.clip(1)) - 16) < 1) > 0.98


def test_the_error_is_that_of_the_sample_quantile_however_loose_the_bounds():
    values = norm.ppf((np.arange(2001) + 0.5) / 2001, 50, 10)
    sampling = 10 * np.sqrt(np.pi / 2 / 2000)
    for upper in 100, 1e9:
        result = curator.evaluate(
            study(q=0.5, rows=2000, bounds=(0, upper), epsilon=3), {"x": values}, 400
        )
        assert result.rmse == pytest.approx(sampling, rel=0.12)


def test_values_in_hundreds_get_narrow_intervals_where_the_noise_hides_that():
    values = np.random.default_rng(0).lognormal(10.4, 0.35, 20_000).round(-2)
    result = curator.evaluate(study(epsilon=0.1), {"x": values}, 200)
    assert result.coverage >= 0.93
    assert np.linalg.norm(result.width) < 1.5 * 3.92 * result.rmse


@pytest.mark.parametrize("method", ["normal", "rows"])
def test_the_twin_has_the_quantiles_and_the_error_that_it_is_given(method):
    simulation = {"variation": 0.2, "missing": 0, "method": method}
    model = study(q=0.5, rows=4000, epsilon=10, keys={"simulation": simulation}).model
    points = model.simulate(np.full((400, 1), 50.0), 0).points
    assert points.mean() == pytest.approx(50, abs=0.04)
    assert points.std() == pytest.approx(10 * np.sqrt(np.pi / 2 / 4000), rel=0.12)


def test_a_pilot_narrows_the_promise_to_the_real_error(tmp_path):
    frame = pd.DataFrame({"x": np.random.default_rng(0).lognormal(8, 0.5, 20_000)})
    frame.to_csv(tmp_path / "pilot.csv", index=False)
    result = curator.evaluate(study().with_simulation(pilot=str(tmp_path / "pilot.csv")), frame)
    assert result.promised[1] == pytest.approx(result.rmse, rel=0.3)


@pytest.mark.slow
def test_a_mapping_picks_levels_in_order_that_clip_nothing(ledger):
    own = study("re78", clip="auto").with_calibration(draws=1500)
    result = curator.evaluate(own, table("cps_mixtape"), 100)
    assert result.rmse < 1.2 * min(result.baselines.values()) and result.coverage >= 0.93
    release = curator.release(own, table("cps_mixtape"), ledger=ledger)
    assert (np.diff(release.estimate) > 0).all()


def test_estimates_are_in_order_and_in_bounds_at_any_noise():
    q = np.linspace(0.01, 0.99, 99).tolist()
    for rows in 1, 300, 10**6:
        model = study(q=q, rows=rows, bounds=(-5, 1e4)).model
        thetas = model.stretch(np.random.default_rng(0).uniform(-5, 1e4, (10, 99)))
        estimates = model.simulate(thetas, 0).evidence.estimate
        assert (np.diff(estimates) >= 0).all() and -5 <= estimates.min() <= estimates.max() <= 1e4


def test_a_release_is_stored_read_and_inferred_from(ledger, tmp_path):
    own, cps = study("re78"), table("cps_mixtape")
    release = curator.release(own, cps, ledger=ledger, out=tmp_path)
    again = curator.release(own, cps, ledger=ledger, tell=str)
    assert again.repeated and again.to_json() == release.to_json()
    posterior = curator.infer(tmp_path / "release.json", rng=0)
    assert posterior.mean == pytest.approx(release.estimate, rel=0.05)
    assert curator.validate(own, cps, ledger).kept == len(cps)


def test_a_table_with_no_usable_row_is_swamped():
    (mechanism,) = study().model.mechanisms
    sums = np.tile(exact_sums(mechanism, {"x": (0, 1e7)}, [[np.nan]]), (200, 1, 1))
    assert (
        mechanism.evidence(mechanism.simulate(sums, np.random.default_rng(0))).swamped.mean() > 0.98
    )


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"q": [25, 50]}, "between 0 and 1"),
        ({"q": [0.5, 0.25]}, "increasing order"),
        ({"q": []}, "at least 1"),
        ({"mechanism": "subsample"}, "use Laplace or Gaussian"),
        ({"mechanism": "exponential"}, "for means"),
    ],
)
def test_refusals(keys, message):
    with pytest.raises(ValueError, match=message):
        study(**keys)


def test_tallies_join_across_chunks_and_blocks():
    values = np.random.default_rng(0).integers(0, 2000, 3000) / 2
    (part,) = study().model.mechanisms[0].parts
    ((tally,),) = block_sums([{"x": each} for each in np.split(values, 3)], [([part], 1)], bytes)[0]
    assert tally.at_most(np.array([-1, 7, 500.5])).tolist() == [
        np.sum(values <= cut) for cut in (-1, 7, 500.5)
    ]
    odd = part.add_up({"x": values}, np.arange(3000) % 2, 2)[1, 0]
    assert odd.quantiles(np.array([0.3])) == np.quantile(values[1::2], 0.3, method="inverted_cdf")
    mixed = ExactTally([np.array([0, 3000, 200, 70, 15, 7, 2.5, 0.3, 0.07, np.pi])])
    assert mixed.by_grain(np.zeros(1)).tolist() == [1] * 9


@noises
@pytest.mark.parametrize("add_remove", [False, True])
@pytest.mark.parametrize(("columns", "max_rows"), [("x", 1), ("x", 3), ("xy", 1)])
@pytest.mark.parametrize("q", [QUARTILES, 0.5, 0.03, 0.9], ids=str)
def test_neighbours_reach_the_sensitivity_and_stay_within_it(
    noise, add_remove, columns, max_rows, q
):
    keys = {"data": {"max_rows": max_rows}}
    own = study(list(columns), q, bounds=(-10, 100), keys=keys, **noise)
    (mechanism,) = own.model_for(add_remove).mechanisms
    others = np.random.default_rng(0).normal(30, 9, 3000).round(1)

    def sums(*values):
        x = np.r_[others, np.repeat(values, 5)]
        rows = {"id": np.arange(len(x)).clip(max=len(others)), "x": x, "y": x}
        return sums_of(mechanism, read_rows(rows, own.model.columns, {}, own.data, "id").chunks())

    values = [-10, -7.5, 1e-9, 13, 24, 29.9, 30, 30.1, 41.5, 99, 100, *AWKWARD]
    inputs = noised_integers(mechanism, [sums(), *map(sums, values)], 0)
    changes = inputs - (inputs[0] if add_remove else inputs[:, None])
    largest = np.linalg.norm(changes, mechanism.noise.norm, axis=-1).max()
    assert 0.95 < largest / mechanism.noise.sensitivity <= 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("noise", "unit", "least", "most"),
    [
        ({}, "id", 0.5, 1),
        (NOISES["gaussian"], "id", 0.1, 1),
        ({}, None, 1.5, np.inf),
    ],
)
def test_the_audit_finds_one_epsilon_for_a_person_only_if_the_unit_is_named(
    noise, unit, least, most
):
    own = study(q=0.5, rows=300, bounds=(0, 100), keys={"data": {"max_rows": 2}}, **noise)
    (mechanism,), rng = own.model.mechanisms, np.random.default_rng(0)
    (part,), others = mechanism.parts, np.linspace(20, 60, 300)
    pair = []
    for value in 0.7, 99:
        rows = {"id": np.arange(309).clip(max=300), "x": np.r_[others, [value] * 9]}
        pair.append(
            sums_of(mechanism, read_rows(rows, {"x": (0, 100)}, {}, own.data, unit).chunks())
        )

    def losses(sums):
        """The log odds between the two tables, from the published histograms."""
        outputs = mechanism.simulate(np.tile(sums, (30_000, 1, 1)), rng)
        ends = np.cumsum([9, len(part.edges) - 1, 2 * part.cells, part.cells])
        _, by_size, _, edges, counts = np.split(outputs, ends, axis=1)
        rounds = [(part.edges[1:], by_size, 1), (edges, counts, -1)]
        total = 0
        for cuts, noisy, turn in rounds:
            exact = [np.diff(each.item().at_most(cuts), prepend=0) for each in pair]
            first, second = (abs(noisy - each) * part.weights[turn] for each in exact)
            total += (first**mechanism.noise.norm - second**mechanism.noise.norm).sum(axis=1)
        return (total / mechanism.noise.scale**mechanism.noise.norm).round(6)

    assert least < epsilon_at_least(*map(losses, pair), noise.get("delta", 0)) < most


def by_group(q, levels, **candidate):
    content = study(q=q, **candidate).model_dump()
    content["estimand"] |= {"by": "g", "levels": levels}
    return curator.PrivateStudy.model_validate(content)


def test_groups_agree_with_pandas_and_an_empty_one_is_swamped(ledger):
    rng = np.random.default_rng(0)
    group = rng.integers(3, size=30_000)
    frame = pd.DataFrame({"g": group, "x": rng.lognormal(3 * group, 0.5)})
    own = by_group([0.25, 0.5], [0, 1, 2, 3], epsilon=1e3)
    expected = frame.groupby("g")["x"].quantile([0.25, 0.5]).to_numpy()
    assert curator.release(own, frame, ledger=ledger).estimate[:6] == pytest.approx(expected, 0.01)
    assert own.model.method == "normal"
    (mechanism,) = own.model.mechanisms
    sums = exact_sums(mechanism, own.model.columns, frame[["x", "g"]].to_numpy())
    swamped = mechanism.evidence(mechanism.simulate(sums[None], rng)).swamped
    assert swamped.ravel().tolist() == [False] * 6 + [True] * 2


@pytest.mark.parametrize("rows", [30, 50, 200])
def test_a_small_group_among_large_ones_is_swamped_or_right(rows):
    own = by_group(0.5, [0, 1], rows=100_000)
    (mechanism,) = own.model.mechanisms
    values = np.c_[np.exp(norm.ppf((np.arange(rows) + 0.5) / rows, 9)), np.zeros(rows)]
    sums = np.tile(exact_sums(mechanism, own.model.columns, values), (300, 1, 1))
    shown = mechanism.evidence(mechanism.simulate(sums, np.random.default_rng(0)))
    swamped, estimate = shown.swamped[..., 0], shown.estimate[..., 0]
    assert np.mean(swamped | (abs(np.log(estimate.clip(1)) - 9) < 1)) > 0.98
    assert swamped.any() == (rows < 100)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "name", "q", "rows", "noise"),
    [
        pytest.param("fair", "affairs", QUARTILES, 100, {}, id="mostly zeros"),
        pytest.param("close_college", "educ", QUARTILES, 300, {}, id="whole numbers"),
        pytest.param("cps_mixtape", "re78", [0.9], 600, NOISES["gaussian"], id="a top code"),
    ],
)
def test_each_interval_covers_in_a_small_group(source, name, q, rows, noise):
    (mechanism,) = by_group(q, [0, 1], **noise).model.mechanisms
    tables = Resamples(column(source, name), q, rows, 2000)
    sums = mechanism.parts[0].each.resampled({"x": tables.distinct}, tables.counts[:, None])
    shown = mechanism.evidence(mechanism.simulate(sums.reshape(-1, 1, 2), np.random.default_rng(0)))
    low, high = (end.reshape(-1, len(q)) for end in shown.interval(0.95))
    assert shown.swamped.mean() < 0.1
    assert ((tables.truth < low) | (high < tables.truth)).mean(axis=0).max() <= 0.07


@noises
@pytest.mark.parametrize("q", [0.5, 0.9])
def test_a_row_that_changes_its_group_stays_within_the_sensitivity(noise, q):
    own = by_group(q, [0, 1], **noise)
    (mechanism,) = own.model.mechanisms
    others = np.c_[np.linspace(1, 90, 2000), np.arange(2000) % 2]
    tables = [np.r_[others, [[x, g]]] for x in (0.3, 45, 1e6) for g in (0, 1)]
    inputs = noised_integers(
        mechanism, [exact_sums(mechanism, own.model.columns, t) for t in tables], 0
    )
    largest = np.linalg.norm(inputs - inputs[:, None], mechanism.noise.norm, axis=-1).max()
    assert 0.95 < largest / mechanism.noise.sensitivity <= 1
