"""Reconstruct the dark-energy equation of state w(z) without assuming its form.

import wde_rs as wde

post = wde.Posterior(wde.Bins(n=6, z_max=2.5), ["pantheon-plus", "desi-dr2", "cmb-early"])
print(post.sample(seed=1))
"""

import importlib
from typing import TYPE_CHECKING, Any

from wde_rs._core import VERSION
from wde_rs._core import get_threads as get_threads
from wde_rs._core import set_threads as set_threads

__version__ = VERSION

if TYPE_CHECKING:
    from wde_rs.comparison import compare as compare
    from wde_rs.errors import CambWarning as CambWarning
    from wde_rs.errors import ExtrapolationError as ExtrapolationError
    from wde_rs.errors import ExtrapolationWarning as ExtrapolationWarning
    from wde_rs.errors import NotConvergedError as NotConvergedError
    from wde_rs.likelihoods import Observable as Observable
    from wde_rs.models import LCDM as LCDM
    from wde_rs.models import W0WA as W0WA
    from wde_rs.models import WCDM as WCDM
    from wde_rs.models import Bins as Bins
    from wde_rs.posterior import Posterior as Posterior
    from wde_rs.posterior import load as load
    from wde_rs.run import Run as Run
    from wde_rs.settings import CorrelationPrior as CorrelationPrior
    from wde_rs.settings import Sampler as Sampler

# Each name is imported on first use, so that the command starts at once.
_HOMES = {
    "comparison": ["compare"],
    "errors": ["CambWarning", "ExtrapolationError", "ExtrapolationWarning", "NotConvergedError"],
    "likelihoods": ["Observable"],
    "models": ["LCDM", "W0WA", "WCDM", "Bins"],
    "posterior": ["Posterior", "load"],
    "run": ["Run"],
    "settings": ["CorrelationPrior", "Sampler"],
}
_NAMES = {name: module for module, names in _HOMES.items() for name in names}


def __getattr__(name: str) -> Any:
    if name in ("data", "ohd"):
        return importlib.import_module(f".{name}", __name__)
    if name not in _NAMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_NAMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return ["__version__", "data", "get_threads", "ohd", "set_threads", *_NAMES]
