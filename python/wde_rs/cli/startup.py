"""Loading emcee and GetDist without the parts of SciPy and NumPy that they import and never use.

Those would be a quarter of a short run.
"""

import importlib
import importlib.util
import sys
from contextlib import suppress
from types import SimpleNamespace
from typing import Any


def _defer(name: str) -> None:
    """Have a package's module load only when something in it is asked for."""
    if name not in sys.modules and (spec := importlib.util.find_spec(name)) and spec.loader:
        spec.loader = importlib.util.LazyLoader(spec.loader)
        sys.modules[name] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        package, _, own = name.rpartition(".")
        setattr(sys.modules[package], own, module)


def spare_numpy() -> None:
    """SciPy touches every submodule of NumPy."""
    _defer("numpy.f2py")
    _defer("numpy.testing")


class _Normal:
    """`scipy.stats.norm`, of which GetDist takes only the quantiles."""

    def __getattr__(self, name: str) -> Any:
        if name == "ppf":
            return importlib.import_module("scipy.special").ndtri
        return getattr(importlib.import_module("scipy.stats").norm, name)


def load_samplers() -> None:
    """emcee does without `scipy.stats`. One that comes to need more of it loads later."""
    if "scipy.stats" in sys.modules:
        return
    spare_numpy()
    stand_in: Any = SimpleNamespace(norm=_Normal())
    sys.modules["scipy.stats"] = stand_in
    try:
        for name in ("emcee", "getdist"):
            with suppress(ImportError):
                importlib.import_module(name)
    finally:
        del sys.modules["scipy.stats"]
