import os

import platformdirs
import pytest
from hypothesis import settings

# Most tests are small jobs, which would otherwise never reach the compiled kernels.
os.environ.setdefault("RANDSET_COMPILE", "always")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def private_data_folder(tmp_path_factory, monkeypatch):
    """No test may touch the real ledger."""
    folder = str(tmp_path_factory.mktemp("data"))
    for variable in "XDG_DATA_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA":
        monkeypatch.setenv(variable, folder)
    assert platformdirs.user_data_dir().startswith(folder)
    monkeypatch.delenv("CURATOR_LEDGER", raising=False)
    monkeypatch.setenv("MPLBACKEND", "Agg")
