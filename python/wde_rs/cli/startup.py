"""Loading emcee and GetDist without `scipy.stats`, which would be a fifth of a short run."""

import importlib
import sys
from types import SimpleNamespace
from typing import Any


def load_samplers() -> None:
    """GetDist takes only the normal quantile from it, and emcee does without."""
    from scipy.special import ndtri

    if "scipy.stats" in sys.modules:
        return
    stand_in: Any = SimpleNamespace(norm=SimpleNamespace(ppf=ndtri))
    sys.modules["scipy.stats"] = stand_in
    try:
        for name in ("emcee", "getdist"):
            importlib.import_module(name)
    finally:
        del sys.modules["scipy.stats"]
