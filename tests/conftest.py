import gc
import os
from pathlib import Path

import pytest

import wde_rs as wde

SHARED = Path(__file__).resolve().parents[2] / "shared"
gc.set_threshold(500_000)  # as the command does


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    os.environ["WDE_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def shared():
    """The folder of publishers' files and reference values; skips the test where it is absent."""
    if not SHARED.is_dir():
        pytest.skip("needs ../shared")
    os.environ["WDE_DATA_DIR"] = str(SHARED / "data")
    return SHARED


@pytest.fixture(autouse=True)
def _one_thread():
    """Tests run side by side, so more would only wait for one another. Some set their own."""
    wde.set_threads(1)
