"""What each kind of study must offer beside its release: a limit, an evaluation and a posterior."""

from itertools import product
from operator import itemgetter

import numpy as np
import pandas as pd
import pytest

import curator
from curator.models import BudgetSequence, Rate
from curator.studies.rows import read_rows
from tests.privacy.neighbours import largest_distance, sums_of
from tests.privacy.studies import study
from tests.privacy.test_published_estimands import GROUPS, JUMP, MEAN, OWN, STUDIES, make

QUANTILES = MEAN | {"kind": "quantile", "q": [0.25, 0.75]}
REGRESSION = {"kind": "regression", "outcome": "x", "covariates": "w"}
REGRESSION |= {"bounds": {"x": (0, 1), "w": (0, 1)}}
TERMS = curator.Estimator(**OWN, terms=itemgetter("x", "w"), bounds=[(0, 1)] * 2, combine=np.prod)
KINDS = {kind: STUDIES[kind] for kind in STUDIES if "ladder" not in kind and "clip" not in kind} | {
    "own terms": (TERMS, {}),
    "own terms by group": (TERMS.by("g", [0, 1]), {}),
    "quantiles by group": (QUANTILES | GROUPS, {}),
    "regression by group": (REGRESSION | GROUPS, {}),
    "jump by group": (JUMP | GROUPS, {"bandwidth": 0.4}),
}
each_kind = pytest.mark.parametrize("kind", KINDS)


def study_of(kind, **keys):
    estimand, tuning = KINDS[kind]
    return study(estimand, None, [tuning], {"epsilon": 1}, rows=20_000, **keys)


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(15)
    w, (g, d) = rng.random(1500), rng.integers(2, size=(2, 1500))
    x = 0.2 * (w + d + (w >= 0.5) * (1 + g) / 2) + 0.3 * rng.random(1500)
    return pd.DataFrame({"x": x, "w": w, "g": g, "d": d, "p": 0.5})


@each_kind
def test_theta_is_identified_unless_the_noise_stays(kind):
    own = study_of(kind)
    level = Rate(1, -0.2) if KINDS[kind][1] else None
    assert curator.identify(own, BudgetSequence(level=level)).verdict == "identified"
    result = curator.identify(own, BudgetSequence(epsilon=Rate(1000, -1)), size=20)
    assert result.verdict == "biased" and list(result.regimes.values()) == [3]
    assert "margin" not in str(result)


def test_distinct_quantiles_are_tried_at_distinct_values():
    theta = curator.identify(study_of("quantiles by group")).theta
    assert (theta[1::2] > 1.1 * theta[::2]).all()


@each_kind
def test_an_evaluation_covers_and_a_posterior_agrees_with_the_release(kind, table):
    own = study_of(kind)
    result = curator.evaluate(own, table, 400)
    assert result.coverage > 0.9 and not result.swamped
    release = curator.release(own, table.sample(own.rows, replace=True, random_state=0))
    (low, high), posterior = release.confidence_interval(), curator.infer(release, rng=0)
    assert ((low <= posterior.median) & (posterior.median <= high)).all()


def test_a_jump_in_each_group_is_that_of_the_group_alone(table):
    own = study(JUMP | GROUPS, None, [{"bandwidth": 0.4}], {"epsilon": 1e8})
    expected = []
    for _, rows in table[abs(table["w"] - 0.5) < 0.4].groupby("g"):
        u = rows["w"] - 0.5
        sides = [(u[m], rows["x"][m], (1 - abs(u[m]) / 0.4) ** 0.5) for m in (u < 0, u >= 0)]
        expected += np.diff([np.polyfit(x, y, 1, w=w)[1] for x, y, w in sides]).tolist()
    assert curator.release(own, table).estimate == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind.endswith("by group")])
@pytest.mark.parametrize("max_rows", [1, 3])
def test_a_unit_that_changes_its_group_stays_within_the_sensitivity(kind, max_rows):
    own = study_of(kind, data={"max_rows": max_rows})
    (mechanism,), columns, coded = (
        own.model.mechanisms,
        own.model.columns,
        own.estimand.coded_columns,
    )
    sums = []
    for x, w, g in product([0, 1], [0, 0.1001, 0.3, 0.5, 0.7, 0.8999, 1], [0, 1]):
        person = {"x": [x] * 5, "w": [w] * 5, "g": [g] * 5, "id": [7] * 5}
        sums.append(sums_of(mechanism, read_rows(person, columns, coded, own.data, "id").chunks()))
    assert 0.9 < largest_distance(mechanism, sums) <= 1


def test_by_takes_one_column():
    with pytest.raises(ValueError, match="by names one column"):
        study(MEAN | GROUPS | {"by": ["g", "d"]}, None, [{}], {"epsilon": 1})


@pytest.mark.parametrize("kind", ["weights", "difference", "self-normalised", "cells", "own terms"])
def test_blocks_are_refused_where_they_would_give_no_interval(kind):
    with pytest.raises(ValueError, match="choose laplace or gaussian"):
        make(kind, "subsample")


@pytest.fixture
def panel():
    """Half of the people have eight equal rows, which are high. The others have one."""
    rng = np.random.default_rng(15)
    people = np.r_[np.arange(200).repeat(8), 200 + np.arange(200)]
    return pd.DataFrame(
        {"id": people, "x": (rng.random(400) / 2 + (np.arange(400) < 200) / 2)[people]}
    )


@pytest.mark.parametrize("mechanism", [{}, {"mechanism": "subsample", "blocks": 20}])
def test_an_evaluation_caps_and_draws_the_units_that_the_ledger_names(panel, mechanism):
    own = study(MEAN, None, [mechanism], {"epsilon": 1e6}, rows=1800, data={"max_rows": 4})
    assert curator.evaluate(own, panel, 10).value == pytest.approx(panel["x"].mean())
    ledger = curator.Ledger("units.sqlite")
    ledger.add(own.dataset, 1, unit="id")
    result, kept = curator.evaluate(own, panel, 400, ledger=ledger), panel.groupby("id").head(4)
    totals = (kept["x"] - kept["x"].mean()).groupby(kept["id"]).sum()
    assert result.value == pytest.approx(kept["x"].mean()) and "each id" in str(result)
    assert result.rmse == pytest.approx(np.linalg.norm(totals) / len(kept), rel=0.15)
    assert result.coverage > 0.93


def test_an_evaluation_has_the_neighbours_that_the_ledger_names(table):
    own = study(MEAN | GROUPS, None, [{}], {"epsilon": 0.01}, rows=100_000)
    replacing = curator.evaluate(own, table, 400).rmse
    ledger = curator.Ledger("other.sqlite")
    ledger.add(own.dataset, 1, neighbours="add-remove")
    assert curator.evaluate(own, table, 400, ledger=ledger).rmse == pytest.approx(
        replacing / 2, rel=0.1
    )


def test_a_pilot_counts_the_rows_that_its_units_lose(panel, tmp_path):
    panel.to_csv(tmp_path / "pilot.csv")
    own = study(MEAN, None, [{}], {"epsilon": 1}, data={"max_rows": 4})
    low, high = own.with_simulation(
        pilot=str(tmp_path / "pilot.csv"), pilot_unit="id"
    ).simulation.missing
    assert 0.3 < low < 800 / 1800 < high < 0.6
