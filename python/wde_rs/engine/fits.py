"""Best fits and profiles, all from the core's one global search."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from wde_rs import _core
from wde_rs._util.arrays import Array, floats
from wde_rs._util.errors import ExtrapolationError, unknown
from wde_rs.engine.compatibility import compressed_cmb, require_held
from wde_rs.engine.compiled import EARLY_SHARE, LogPosterior
from wde_rs.spec.models import LCDM

MAX_EARLY_GAIN = 0.25  # in χ²


@dataclass(frozen=True)
class BestFit:
    """The maximum of the posterior: its parameters, and the χ² of each data set and prior.

    It has `converged` if two climbs from different starts came to rest there, and none higher.
    """

    params: dict[str, float]
    chi2: dict[str, float]
    converged: bool

    @property
    def total(self) -> float:
        """−2 ln P."""
        return sum(self.chi2.values())


def lcdm_of(posterior: LogPosterior) -> LogPosterior:
    """ΛCDM on the same data, with the same ranges for the other parameters."""
    given = posterior.settings.parameters
    shared = {name: value for name, value in given.items() if name not in posterior.model.settable}
    return posterior.replace(model=LCDM(), prior=None, parameters=shared, cmb="emulator")


def maxima(posterior: LogPosterior) -> list[_core.Fit]:
    """Those that the global search finds, the highest first. It is made once for a posterior."""
    require_held(posterior.data, posterior.parameters)
    if not posterior.known_maxima:
        posterior.known_maxima += posterior.core.maxima(posterior.guess)
    return posterior.known_maxima


def search(posterior: LogPosterior) -> _core.Fit:
    """The highest point that can be trusted, whether or not it is the maximum."""
    return maxima(posterior)[0]


def best_point(posterior: LogPosterior) -> Array:
    """Where a sampler starts."""
    return search(posterior).point


def trusted(
    posterior: LogPosterior, fit: _core.Fit, what: str = "the best fit", held: Sequence[int] = ()
) -> _core.Fit:
    """`fit`, unless it lies beyond the emulator or owes its χ² to what the data assume away."""
    if fit.extrapolated:
        raise ExtrapolationError(what)
    if compressed_cmb(posterior.data) and _early_gain(posterior, fit, held) > MAX_EARLY_GAIN:
        raise ValueError(early_dark_energy(posterior, f"at {what}"))
    return fit


def _early_gain(posterior: LogPosterior, fit: _core.Fit, held: Sequence[int]) -> float:
    """How much χ² rises when the last of dark energy's parameters falls until it is negligible."""
    dark = [i for i, name in enumerate(posterior.names) if name in posterior.model.names]
    last, lowered, start = [i for i in dark if i not in held][-1:], fit, fit.point
    while np.isfinite(fit.chi2) and posterior.early_share(lowered.point):
        start[last] -= np.maximum(0.05, np.ptp(posterior.bounds, axis=0)[last] / 100)
        if not last or start[last] < posterior.bounds[0, last]:
            return np.inf
        lowered = posterior.core.best_fit(start, [*held, *last])
    return lowered.chi2 - fit.chi2 if lowered is not fit else 0.0


def early_dark_energy(posterior: LogPosterior, where: str) -> str:
    """What is wrong when dark energy matters at recombination, and the ways on."""
    return (
        f"{' and '.join(compressed_cmb(posterior.data))} assumes negligible dark energy at "
        f"recombination, but it is over {EARLY_SHARE:.0%} there {where}: use the CMB's spectra, "
        "add BAO, or keep w under −0.3 at early times"
    )


def best_fit(posterior: LogPosterior) -> BestFit:
    fit = trusted(posterior, search(posterior))
    params = dict(zip(posterior.names, fit.point.tolist(), strict=True))
    return BestFit(params, posterior.chi2(**params), fit.converged)


def profile(posterior: LogPosterior, name: str, values: ArrayLike) -> Array:
    """Δχ² above the best fit at each of `values` of `name`, with the other parameters refitted.

    It is infinite beyond the parameter's range, and where no value of the others is allowed.
    """
    if name not in posterior.names:
        raise unknown("sampled parameter", name, posterior.names)
    at, held = floats(values, "values"), posterior.names.index(name)
    best = trusted(posterior, search(posterior))
    start, chi2 = posterior.guess, np.empty(at.shape)
    for index, value in np.ndenumerate(at):
        start[held] = value
        fit = posterior.core.best_fit(start, [held])
        chi2[index] = trusted(posterior, fit, f"the fit at {name} = {value:g}", [held]).chi2
    return chi2 - min(best.chi2, chi2.min(initial=np.inf))
