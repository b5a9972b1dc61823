"""The neighbour search and the audit for groups, weights, effects and a user's estimator."""

from itertools import product

import numpy as np
import pytest

import curator
from curator.studies.rows import read_rows
from tests.privacy.neighbours import exact_sums, largest_change, largest_distance, sums_of
from tests.privacy.studies import MECHANISMS, study
from tests.privacy.test_audit import twin_bound

X, W, TWO = [0, 0.05, 0.3, 0.5, 0.75, 1], [-1, 0, 0.3, 0.5, 0.7, 1, 9], [0, 1]
MEAN = {"kind": "mean", "columns": "x", "lower": 0, "upper": 1}
GROUPS, WEIGHTS = {"by": "g", "levels": TWO}, {"weight": "w", "weight_max": 1}
EFFECT = {"outcome": "x", "treatment": "d", "lower": 0, "upper": 1}
HAJEK = EFFECT | {"kind": "ips", "propensity": "p", "normalise": True}
JUMP = {"kind": "rdd", "running": "w", "cutoff": 0.5, "outcome": "x", "lower": 0, "upper": 1}
OWN = {"name": "own", "version": 1, "columns": {"x": (0, 1), "w": (0, 1)}, "space": (0, 1)}


def wild(row):
    return 9 * row["x"] - 4, 1 / (row["w"] - 0.5)


def centred(row):
    return 2 * row["x"] - 1, 2 * row["w"] - 1


CENTRED = curator.Estimator(**OWN, terms=centred, bounds=[(-1, 1)] * 2, combine=sum)
TERMS = curator.Estimator(**OWN, terms=wild, bounds=[(-1, 1), (-2, 2)], combine=sum)
STUDIES = {
    "groups": (MEAN | GROUPS, {}),
    "groups with a ladder": (MEAN | GROUPS, {"clip": [0.1, 0.5, 1]}),
    "weights": (MEAN | WEIGHTS, {}),
    "clipped weights": (MEAN | WEIGHTS, {"clip": 0.5}),
    "weights with a ladder": (MEAN | WEIGHTS, {"clip": [0.1, 0.5, 1]}),
    "weighted groups": (MEAN | WEIGHTS | GROUPS, {}),
    "difference": (EFFECT | {"kind": "difference"}, {}),
    "difference with a ladder": (EFFECT | {"kind": "difference"}, {"clip": [0.1, 1]}),
    "self-normalised": (HAJEK, {"trim": 0.1}),
    "self-normalised with a ladder": (HAJEK, {"trim": "auto"}),
    "cells": (EFFECT | {"kind": "ips", "cells": {"w": {"cuts": [0.5]}}}, {}),
    "differences in groups": (EFFECT | GROUPS | {"kind": "difference"}, {}),
    "self-normalised in groups": (HAJEK | GROUPS, {"trim": 0.1}),
    "cells in groups": (EFFECT | GROUPS | {"kind": "ips", "cells": {"w": {"cuts": [0.5]}}}, {}),
    "jump by group": (JUMP | GROUPS, {"bandwidth": 0.5}),
    "own terms by group": (TERMS.by("g", TWO), {}),
    "own terms": (TERMS, {}),
    "own terms with a ladder": (CENTRED, {"trim": [0.5, 1]}),
}
VALUES = {"x": X, "w": W, "g": TWO, "d": TWO, "p": [0, 0.01, 0.1, 0.2, 0.5, 0.9]}
each_study = pytest.mark.parametrize("kind", STUDIES)
additive = pytest.mark.parametrize("name", ["laplace", "gaussian"])
both_neighbours = pytest.mark.parametrize("add_remove", [False, True])


def make(kind, name="laplace", **keys):
    estimand, tuning = STUDIES[kind]
    return study(estimand, None, [MECHANISMS[name] | tuning], {"epsilon": 1}, **keys)


def grid_of(kind, columns):
    values = VALUES | (
        {"x": [0, 0.25, 0.5, 1], "w": [0, 0.75, 1]} if "own terms with" in kind else {}
    )
    return {name: values[name] for name in columns}


@additive
@both_neighbours
@each_study
def test_the_search_comes_within_a_twentieth_of_the_sensitivity(kind, name, add_remove):
    model = make(kind, name).model_for(add_remove)
    values = grid_of(kind, model.columns)
    assert 0.95 < largest_change(*model.mechanisms, model.columns, values, (1,), add_remove) <= 1


@additive
@pytest.mark.parametrize("space", [None, ([0], [0.1])])
def test_weights_stay_within_the_sensitivity_between_the_points_of_their_grid(name, space):
    model = study(MEAN | WEIGHTS, space, [MECHANISMS[name]], {"epsilon": 1}).model
    fine = np.linspace(0, 1, 30)
    assert (
        0.95 < largest_change(*model.mechanisms, model.columns, {"x": fine, "w": fine}, (0,)) <= 1
    )


def farthest_rows(kind, model):
    rows = list(product(*grid_of(kind, model.columns).values()))
    sums = np.array([exact_sums(*model.mechanisms, model.columns, [row])[0] for row in rows], float)
    distances = abs(sums[:, None] - sums).sum(axis=-1)
    return [rows[i] for i in np.unravel_index(distances.argmax(), distances.shape)]


@each_study
@pytest.mark.parametrize("max_rows", [1, 3])
def test_the_audit_and_the_search_with_a_unit(kind, max_rows):
    own = make(kind, data={"max_rows": max_rows})
    (mechanism,), columns = own.model.mechanisms, own.model.columns

    def sums(row):
        person = {name: [value] * 9 for name, value in zip(columns, row, strict=True)}
        rows = read_rows(
            person | {"id": [7] * 9}, columns, own.estimand.coded_columns, own.data, "id"
        )
        return sums_of(mechanism, rows.chunks())

    pair = list(map(sums, farthest_rows(kind, own.model)))
    assert 0.95 < largest_distance(mechanism, pair) <= 1
    assert 0.2 < twin_bound(mechanism, pair, 40_000) < 1


def test_a_black_box_moves_one_block_by_the_space_at_most():
    estimator = curator.Estimator(**OWN, statistic=lambda rows: 1e9 * (rows["x"].max() - 0.6))
    model = study(estimator, None, [{"mechanism": "subsample", "blocks": 3}], {"epsilon": 1}).model
    assert 0.95 < largest_change(*model.mechanisms, model.columns, {"x": X, "w": TWO}, (0, 2)) <= 1
    pair = [exact_sums(*model.mechanisms, model.columns, [[0, x]]) for x in TWO]
    assert 0.2 < twin_bound(*model.mechanisms, pair) < 1


def test_a_black_box_that_has_a_value_for_no_rows_does_not_reveal_an_empty_table():
    estimator = curator.Estimator(**OWN, statistic=len)
    model = study(estimator, None, [{"mechanism": "subsample", "blocks": 9}], {"epsilon": 1}).model
    assert 0.49 < largest_change(*model.mechanisms, model.columns, {"x": [0], "w": [0]}, (0,)) <= 1
