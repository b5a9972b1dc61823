"""`curator infer`, from a table to a region."""

import json
from pathlib import Path

import numpy as np
import pytest

import curator
import randset as rs
from curator.cli import main
from curator.models import RegimeLimit
from curator.studies.private import PrivateStudy
from tests.inference.models import cube, laplace
from tests.inference.studies import mean_study

FORMATS = Path(__file__).parents[1] / "data" / "formats"
PRIVATE = [n for n in curator.builtin_studies() if isinstance(curator.load_study(n), PrivateStudy)]


def publish(study, theta, folder):
    mapping = None
    if len(study.candidates) > 1:
        mapping = study.with_calibration(draws=1000, family="members").calibrate().mapping
    ledger = curator.Ledger(folder / "ledger.sqlite")
    ledger.add(study.dataset, 100, 1e-3)
    curator.release(study, study.model.table(theta, rng=0), mapping, ledger, out=folder)
    return folder / "release.json"


def run(capsys, *arguments):
    capsys.readouterr()
    status = main(["infer", *map(str, arguments), "--simulations", "20000"])
    return status, *capsys.readouterr()


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return publish(mean_study(2, 10_000, 1.0, 0.5), [0.3, 0.6], tmp_path_factory.mktemp("release"))


@pytest.mark.slow
@pytest.mark.parametrize("name", PRIVATE)
def test_every_built_in_study(name, tmp_path, capsys):
    study = curator.load_study(name)
    lower, upper = study.space.bounds
    theta = lower + 0.42 * (upper - lower)
    if name == "regression":  # nearly all of its wide space needs collinear covariates
        theta = np.array([6000, -80, 120, 400, -800, 0.7])
        study = study.with_simulation(binary=1, correlation=0, missing=0)
    status, out, _ = run(capsys, publish(study, theta, tmp_path), "--json")
    summary = json.loads(out)
    assert status == 0
    assert (abs(summary["mean"] - theta) < 10 * np.array(summary["sd"])).all()
    assert name == "rdd-theorem-7" or (summary["sd"] < (upper - lower) / 50).all()


def test_the_files_agree_with_the_summary_and_with_python(release, tmp_path, capsys):
    status, out, err = run(capsys, release, "--level", "0.9", "--out", tmp_path / "new")
    summary = json.loads((tmp_path / "new" / "posterior.json").read_text())
    draws = rs.read_columns(tmp_path / "new" / "draws.csv", ["theta1", "theta2"])
    assert status == 0
    assert "90% highest-density region" in out
    assert "posterior.png" in err
    assert (tmp_path / "new" / "posterior.png").read_bytes().startswith(b"\x89PNG")
    assert summary["mean"] == pytest.approx([0.3, 0.6], abs=0.03)
    assert np.quantile(draws["theta2"], 0.95) == pytest.approx(summary["interval"]["high"][1], 1e-3)
    posterior = curator.infer(release, rng=0, simulations=20_000)
    assert summary == curator.summarize_posterior(posterior, 0.9)


def test_the_stored_sample_has_todays_keys(capsys):
    stored = json.loads((FORMATS / "posterior-1.json").read_text())
    summary = json.loads(run(capsys, FORMATS / "release-v1.json", "--json")[1])
    assert (summary.keys(), summary["version"]) == (stored.keys(), stored["version"])
    assert summary["region"].keys() == stored["region"].keys()
    # The stored posterior took one population for granted, where this one allows for them all.
    assert np.less(summary["interval"]["low"], stored["mean"]).all()
    assert np.greater(summary["interval"]["high"], stored["mean"]).all()


def test_priors_by_name_and_from_a_file(release, tmp_path, capsys):
    centre = curator.load_release(release).estimate + 0.002
    draws = np.random.default_rng(0).normal(centre, 1e-4, (500, 2))
    rs.write_csv(tmp_path / "pilot.csv", {"theta2": draws[:, 1], "theta1": draws[:, 0]})
    named = [word for mean in centre for word in ("--prior", f"norm({mean}, 1e-4)")]
    for options in (named, ["--prior", tmp_path / "pilot.csv"]):
        summary = json.loads(run(capsys, release, "--json", *options)[1])
        assert summary["mean"] == pytest.approx(centre, abs=5e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--level", "95"], "--level must lie"),
        (["--prior", "norm(2 * 0.1)"], "takes the numbers (loc, scale)"),
        (["--prior", "uniform(1.9, 0.1)"], "cannot produce the output"),
        (["--prior", "norm"] * 3, "3 distributions for 2"),
    ],
)
def test_bad_options_give_one_line_and_write_nothing(release, tmp_path, capsys, options, message):
    status, out, err = run(capsys, release, "--out", tmp_path / "new", *options)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(
    ("model", "selection", "labels"),
    [
        (RegimeLimit(cube(1)), "uniform", ["90% region", "output"]),
        (RegimeLimit(cube(1)), "centroid", ["point mass", "output"]),
        (RegimeLimit(cube(2), shared=True), "uniform", ["90% region", "draws", "output"]),
        (laplace(cube(3), 0.1), "centroid", ["90% region, projected", "draws", "output"]),
    ],
)
def test_plots(model, selection, labels):
    from matplotlib.figure import Figure

    output = [0.3] * model.space.ambient_dim
    posterior = curator.posterior(model, output, selection, rng=0, simulations=10_000)
    ax = Figure().add_subplot()
    assert posterior.plot(ax, level=0.9) is ax
    assert [text.get_text() for text in ax.get_legend().get_texts()] == labels
    with pytest.raises(ValueError, match="coordinates"):
        posterior.plot(ax, coordinates=[5])


@pytest.mark.parametrize("p", [2, 3])
def test_the_region_is_shaded_on_named_axes(p):
    from matplotlib.figure import Figure

    output, names = [0.3, 0.7, 0.5][:p], ["age", "pay in $", "tenure"][:p]
    posterior = curator.posterior(laplace(cube(p), 0.03), output, "centroid", rng=0)
    ax = posterior.plot(Figure().add_subplot(), coordinates=["pay in $", "age"], names=names)
    assert (ax.get_xlabel(), ax.get_ylabel()) == (r"pay in \$", "age")
    shade = ax.collections[0]
    assert shade.filled
    assert shade.get_paths()[0].contains_points([[0.7, 0.3], [0.3, 0.7]]).tolist() == [True, False]
    assert posterior.named(names).to_frame().loc["age", "mean"] == posterior.mean[0]


def test_a_quantile_on_a_heap_of_ties_is_not_taken_for_unknown(tmp_path):
    study, ledger = curator.load_study("quantile"), curator.Ledger(tmp_path / "ledger.sqlite")
    ledger.add(study.dataset, 1)
    earnings = np.repeat([0.0, 30_000, 50_000], [6000, 4000, 6000])
    result = curator.infer(curator.release(study, {"earnings": earnings}, None, ledger), rng=0)
    assert result.mean == pytest.approx([0, 30_000, 50_000], abs=1) and result.sd.max() < 1


def test_hundreds_of_groups_each_get_their_own_interval():
    content = curator.load_study("mean").model_dump(include={"dataset", "rows"})
    estimand = {
        "kind": "mean",
        "columns": "x",
        "lower": 0,
        "upper": 9,
        "by": "g",
        "levels": [*range(1, 131)],
    }
    candidate = {"mechanism": "gaussian", "epsilon": 5, "delta": 1e-6}
    study = PrivateStudy(**content, estimand=estimand, candidate=[candidate])
    curator.Ledger().add(study.dataset, 5, 1e-6)
    rng = np.random.default_rng(0)
    release = curator.release(study, {"x": 9 * rng.random(10**5), "g": rng.integers(1, 131, 10**5)})
    ends, (low, high) = (
        curator.infer(release, rng=0).credible_interval(),
        release.confidence_interval(),
    )
    assert (abs(np.array(ends) - [low, high]) < 0.02 * (high - low)).all()
