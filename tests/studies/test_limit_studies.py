"""Study files with a [model] table."""

from pathlib import Path

import pytest

import curator

SAMPLE = Path(__file__).parents[1] / "data" / "formats" / "limit-study-1.toml"


@pytest.mark.parametrize("name", curator.builtin_studies())
def test_every_builtin_study_loads_and_has_a_title(name):
    assert curator.load_study(name).title


def test_the_sample_file_opens_as_windows_saves_it(tmp_path):
    study = curator.load_study(SAMPLE)
    assert (study.model.regimes, study.space.volume, study.calibration.draws) == ((1, 2, 3), 2, 500)
    path = tmp_path / "study.toml"
    path.write_text(SAMPLE.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert curator.load_study(path) == study


def test_the_minkowski_study_fits_in_its_space_and_suits_the_papers_program():
    fit = (
        curator.load_study("minkowski-3d")
        .with_calibration(draws=200, family="divergence")
        .calibrate()
    )
    lower, upper = fit.held_out.sets.bounds
    assert 1 < lower.min() < upper.max() < 3
    assert fit.within_tolerance
    assert fit.rmse < 1.05 * fit.baselines["centroid"] < fit.baselines["uniform"] / 3


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("draws", "drawz", "unknown key 'calibration.drawz'"),
        ("regimes =", "regime =", "unknown key 'model.regime'"),
        ("upper", "uper", "unknown key 'space.uper'; the key 'space.upper' is missing"),
        ("version = 1", "version = 2", "version 2, newer"),
        ("[1, 2, 3]", "[1, 5]", r"model\.regimes\[2\]"),
        ("scale = 0.1", "scale = -1", "scale must be positive"),
        ("[1.0, 2.0]", "[1.0]", "lower has 2 values and upper has 1"),
        ("[1.0, 2.0]", "[1.0, inf]", "finite"),
        ("draws = 500", "draws = 1e12", "calibration.draws"),
        ("[model]", "[modle]", r"needs a \[model\] table.*modle"),
        ("[model]", "[model", "line"),
    ],
)
def test_faults_are_named(old, new, message, tmp_path):
    path = tmp_path / "study.toml"
    path.write_text(SAMPLE.read_text().replace(old, new))
    with pytest.raises(ValueError, match=message):
        curator.load_study(path)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ('kind = "regimes"\nregimes = [1, 2]\nsharde = true', "unknown key 'model.sharde'$"),
        ('kind = "regimes"\nregimes = [1, 2]\nnoise = "t"', "model.noise: Input should be 'lap"),
        ('kind = "regimes"\nregimes = [4]', r"model.regimes\[1\]: Input should be 1, 2 or 3$"),
        ('kind = "regimes"\nregimes = 1', "model.regimes: Input should be a list"),
        ('kind = "regimes"\nscale = "a"', "model.scale: .*number, or be a list"),
        ('kind = "regime"', "model: kind must be one of 'regimes', 'minkowski', not 'regime'"),
        ("regimes = [1]", "the key 'model.kind' is missing"),
    ],
)
def test_a_fault_in_the_model_is_named_by_its_own_key(tmp_path, model, message):
    path = tmp_path / "study.toml"
    path.write_text(f"[space]\nlower = [0]\nupper = [1]\n[model]\n{model}")
    with pytest.raises(ValueError, match=message):
        curator.load_study(path)
