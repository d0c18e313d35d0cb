"""Loading emcee and GetDist without the parts of SciPy and NumPy that they import and never use.

Those would be a quarter of a short run.
"""

import importlib
import importlib.util
import sys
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


def load_samplers() -> None:
    if "scipy.stats" in sys.modules:
        return
    _defer("numpy.f2py")
    _defer("numpy.testing")
    from scipy.special import ndtri

    # GetDist takes only the normal quantile from it, and emcee does without.
    stand_in: Any = SimpleNamespace(norm=SimpleNamespace(ppf=ndtri))
    sys.modules["scipy.stats"] = stand_in
    try:
        for name in ("emcee", "getdist"):
            importlib.import_module(name)
    finally:
        del sys.modules["scipy.stats"]
