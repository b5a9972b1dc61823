"""Groups and survey weights."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import curator
from benchmarks.real_tables import PUBLISHED, table
from curator.mappings.selection import select
from tests.privacy.studies import MECHANISMS, study

MEAN = {"kind": "mean", "columns": "x", "lower": 0, "upper": 10}
LABELS = ["north", "=1+1", "São Paulo", "$a$b$", "nowhere"]


def grouped(levels=LABELS, estimand=MEAN, space=None, **candidate):
    keys = estimand | {"by": "g", "levels": levels}
    return study(keys, space, [candidate], {"epsilon": 1}, calibration={"draws": 500})


@pytest.fixture
def rows():
    rng = np.random.default_rng(0)
    g = rng.choice([" North", "=1+1", "são paulo", "$a$b$", "unlisted"], 4000)
    return pd.DataFrame({"g": g, "x": rng.random(4000) + (g == " North"), "y": rng.random(4000)})


@pytest.mark.parametrize("clip", [{}, {"clip": [1e5, 1e6]}])
def test_without_noise_each_group_agrees_with_pandas(clip):
    cps = table("cps_mixtape")[["re78", "age", "educ"]].astype(float)
    keys = MEAN | {
        "columns": ["re78", "age"],
        "upper": [1e6, 1000],
        "by": "educ",
        "levels": [16, 8, 12],
    }
    own = study(keys, None, [clip], {"epsilon": 1e12}, calibration={"draws": 300})
    frame = curator.release(own, cps).to_frame()
    expected = [cps.loc[cps["educ"] == int(g), name] for g, name in frame[["educ", "name"]].values]
    assert list(frame["educ"]) == ["16", "8", "12"] * 2
    assert list(frame["estimate"]) == pytest.approx([each.mean() for each in expected], rel=1e-5)
    assert list(frame["rows"]) == pytest.approx([len(each) for each in expected], rel=1e-4)
    assert list(frame["sampling_sd"]) == pytest.approx([each.sem() for each in expected], rel=0.02)


def test_the_files_mark_a_swamped_group_and_keep_labels_as_text(rows, ledger):
    rows = rows[rows["g"] != "são paulo"]
    result = curator.release(grouped(LABELS[:2] + LABELS[3:], epsilon=1e4), rows, out="public")
    assert result.estimate[:3] == pytest.approx([1.5, 0.5, 0.5], abs=0.05)
    assert np.isnan(result.estimate[3]) and "swamped" in str(result).splitlines()[5]
    assert json.loads(Path("public/release.json").read_text())["estimate"][3] is None
    sheet = pd.read_csv("public/release.csv")
    assert list(sheet["g"]) == ["north", "'=1+1", "$a$b$", "nowhere"]
    assert sheet.loc[3, ["estimate", "low", "high"]].isna().all() and sheet.loc[3, "swamped"]
    assert Path("public/release.png").read_bytes().startswith(b"\x89PNG")
    assert curator.load_release("public/release.json").record == result.record
    assert len(ledger.account("data").charges) == 1
    Path("release.csv").write_text("someone's own")
    with pytest.raises(ValueError, match="holds another result"):
        curator.release(result.study, rows, out=".")
    assert curator.infer("public/release.json", rng=0).mean[0] == pytest.approx(1.5, abs=0.05)


def test_labels_match_loosely_and_other_rows_are_left_out(rows):
    counts = curator.validate(grouped(), rows)
    assert counts.filtered == (rows["g"] == "unlisted").sum() == len(rows) - counts.kept
    assert any("g = 'nowhere'." in warning for warning in counts.warnings)


def test_the_print_out_names_the_level_and_a_space_that_is_too_narrow(rows):
    own = grouped(LABELS[:2], space=([0], [1]), clip=5, epsilon=100)
    printed = str(curator.release(own, rows))
    assert "clipped to between 0 and 5, by g" in printed and "too narrow" in printed


@pytest.mark.parametrize("name", ["laplace", "gaussian"])
def test_the_noise_does_not_grow_with_the_number_of_groups(name):
    few, many = (grouped(list(range(n)), **MECHANISMS[name]).model for n in (2, 1000))
    assert few.mechanisms[0].sum_noise == many.mechanisms[0].sum_noise


def test_a_small_group_is_swamped_rather_than_clipped_to_nothing():
    own = grouped(list(range(200)), MEAN | {"upper": 1e7}, clip="auto")
    (mechanism,), rng = own.model.mechanisms, np.random.default_rng(0)
    g = np.repeat(np.arange(200.0), np.linspace(10, 80, 200).astype(int))
    sums = mechanism.parts[0].add_up({"g": g, "x": rng.gamma(2, 7000, len(g))})
    members = own.model.measure([np.tile(sums, (5, 1, 1))], rng)
    points, _, evidence = select(own.fit().mapping, members, own.frame)
    assert 0.2 < evidence.swamped.mean() < 0.8 and points[~evidence.swamped].min() > 1400


def test_a_thousand_groups_each_take_their_own_level():
    own = grouped(list(range(1000)), MEAN | {"upper": 1e7}, clip="auto", epsilon=100)
    rng, g = np.random.default_rng(0), np.repeat(np.arange(1000), 200)
    x = rng.random(len(g)) * 10.0 ** (g % 5)
    result = curator.release(own, {"g": g, "x": x})
    assert result.estimate == pytest.approx(pd.Series(x).groupby(g).mean(), rel=0.25)
    assert "950 more" in str(result)


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"kind": "mean-of-ratios", "numerator": "x", "denominator": "w"}, lambda t: t.x / t.w),
        ({"kind": "difference", "outcome": "x", "treatment": "d"}, lambda t: t.x * 0 + 0.5),
    ],
)
def test_other_estimands_by_group(rows, keys, expected):
    rows = rows.assign(w=rows["y"] + 1, d=np.arange(len(rows)) % 2)
    rows["x"] += rows["d"] / 2
    tuning = {"trim": 1} if "numerator" in keys else {}
    own = grouped(["north", "=1+1"], keys | {"lower": 0, "upper": 3}, epsilon=1e6, **tuning)
    values = [expected(rows[rows["g"] == g]).mean() for g in (" North", "=1+1")]
    assert curator.release(own, rows).estimate == pytest.approx(values, abs=0.06)


def test_a_regression_in_each_group_agrees_with_statsmodels(rows):
    bounds = {"x": [0, 2], "y": [0, 1]}
    keys = {"kind": "regression", "outcome": "x", "covariates": ["y"], "bounds": bounds}
    own = grouped(["north", "=1+1"], keys, epsilon=1e9, ridge="auto")
    tables = [rows[rows["g"] == g] for g in (" North", "=1+1")]
    expected = [sm.OLS(each["x"], sm.add_constant(each["y"])).fit().params for each in tables]
    result = curator.evaluate(own.with_calibration(draws=200), rows, 50)
    assert result.value == pytest.approx(np.ravel(expected)) and result.coverage > 0.88
    assert curator.release(own, rows).estimate == pytest.approx(np.ravel(expected), abs=0.02)


def test_a_synthetic_table_has_the_labels_and_one_space_serves_all():
    own = pickle.loads(pickle.dumps(grouped(LABELS[:2], space=([1], [5]), epsilon=1e4)))
    assert own.bounds.upper == (5, 5)
    synthetic = own.with_simulation(imbalance=0, missing=0.1, dispersion=0.01).model.table(
        [2, 4], rng=0
    )
    assert curator.release(own, synthetic).estimate == pytest.approx([2, 4], abs=0.1)


def test_the_order_of_the_levels_is_part_of_the_query():
    keys = [json.dumps(grouped(each).query.key) for each in ([1, 2], [1.0, 2.0], [2, 1])]
    assert keys[0] == keys[1] != keys[2]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"levels": ["a", " A"]}, "listed twice"),
        ({"levels": list(range(1001))}, "at most 1,000"),
        ({"mechanism": "subsample"}, "Laplace or Gaussian"),
        ({"mechanism": "exponential"}, "Laplace or Gaussian"),
        ({"estimand": MEAN | {"columns": "G"}}, "named twice"),
        ({"estimand": MEAN | {"weight": "w"}}, "weight_max"),
        ({"estimand": MEAN | {"kind": "quantile", "q": 0.5, "weight": "w"}}, "survey weights are"),
    ],
)
def test_mistakes_are_named(arguments, words):
    with pytest.raises(ValueError, match=words):
        grouped(**arguments)


@pytest.mark.parametrize("clip", [{}, {"clip": [100, 1000]}])
def test_without_noise_a_weighted_mean_agrees_with_statsmodels(clip):
    rows = table("gapminder")
    keys = MEAN | {"columns": "lifeExp", "upper": 1000, "weight": "pop", "weight_max": 2e9}
    own = study(keys, None, [clip], {"epsilon": 1e12}, calibration={"draws": 300})
    (row,) = curator.release(own, rows).to_frame().itertuples()
    fit = sm.WLS(rows["lifeExp"], np.ones(len(rows)), rows["pop"]).fit(cov_type="HC0")
    assert row.estimate == pytest.approx(fit.params.iloc[0], rel=1e-5)
    assert row.sampling_sd == pytest.approx(fit.bse.iloc[0], rel=1e-3)
    assert row.weight == pytest.approx(rows["pop"].sum(), rel=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("case", PUBLISHED[:-1], ids=lambda case: case.name)
def test_intervals_hold_on_real_tables(case):
    result = curator.evaluate(case.study().with_calibration(draws=3000), case.table, 1500)
    assert result.coverage >= 0.93
    assert np.nanmedian(result.width / (3.92 * result.errors)) < 1.5


def test_force_removes_the_files_of_the_release_that_it_replaces(rows):
    curator.release(grouped(), rows, out="public")
    curator.release(study(MEAN, None, [{}], {"epsilon": 1}), rows, out="public", force=True)
    assert [path.name for path in Path("public").iterdir()] == ["release.json"]
    rows.to_csv("public/release.csv")  # the curator's own
    curator.release(study(MEAN, None, [{}], {"epsilon": 2}), rows, out="public", force=True)
    assert Path("public/release.csv").exists()


@pytest.mark.filterwarnings("error")
def test_any_label_fits_the_plot_and_has_no_boxes(rows):
    levels = ["W" * 400 + "1", "W" * 400 + "2", "東京", "\U0010fffd", "a\tb\nc", "\u210a"]
    own = grouped(levels, MEAN | {"columns": "\U0010fffd" + "M" * 400})
    ax = curator.release(own, rows.rename(columns={"x": own.estimand.each.columns[0]})).plot()
    assert "?MMM" in ax.get_xlabel()
    ax = curator.release(grouped(levels), rows, out="public").plot()
    ax.figure.draw_without_rendering()
    labels = [each.get_text() for each in ax.get_yticklabels()]
    assert len(set(labels)) == 6 and labels[3] == "row 4 of the table"
    assert "\u210a" in labels[5]  # only in another of Matplotlib's own fonts
    drawn, page = ax.get_tightbbox(), ax.figure.bbox
    assert (drawn.min >= page.min).all() and (drawn.max <= page.max).all()
