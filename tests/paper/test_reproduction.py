import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.slow
def test_the_manual_shows_what_the_command_computes(tmp_path):
    command = [sys.executable, "-m", "benchmarks.paper", "--out", tmp_path]
    subprocess.run(command, cwd=ROOT, check=True, capture_output=True)
    fresh, shown = (
        (folder / "paper-results.md").read_text(encoding="utf-8")
        for folder in (tmp_path, ROOT / "docs")
    )
    assert fresh.partition("## The regimes")[2] == shown.partition("## The regimes")[2]
    assert len(list((tmp_path / "images").glob("*.png"))) == 3
