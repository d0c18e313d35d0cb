"""Best fits and profiles, all from the core's one global search."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from wde_rs import _core
from wde_rs.arrays import Array, floats
from wde_rs.density import Density
from wde_rs.errors import ExtrapolationError, unknown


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


def guess(density: Density) -> Array:
    """A plausible ΛCDM, as nearly as the ranges allow."""
    return np.array([parameter.start for parameter in density.parameters])


def search(density: Density) -> _core.Fit:
    """The highest point that can be trusted, whether or not it is the maximum."""
    return density.emulated.core.best_fit(guess(density), [])


def best_point(density: Density) -> Array:
    """Where a sampler starts."""
    return search(density).point


def trusted(fit: _core.Fit, what: str = "the best fit") -> _core.Fit:
    """`fit`, unless it lies beyond the emulator."""
    if fit.extrapolated:
        raise ExtrapolationError(what)
    return fit


def best_fit(density: Density) -> BestFit:
    fit = trusted(search(density))
    params = dict(zip(density.names, fit.point.tolist(), strict=True))
    return BestFit(params, density.chi2(**params), fit.converged)


def profile(density: Density, name: str, values: ArrayLike) -> Array:
    """Δχ² above the best fit at each of `values` of `name`, with the other parameters refitted.

    It is infinite beyond the parameter's range, and where no value of the others is allowed.
    """
    if name not in density.names:
        raise unknown("sampled parameter", name, density.names)
    at, held, best = floats(values, "values"), density.names.index(name), trusted(search(density))
    start, chi2 = guess(density), np.empty(at.shape)
    for index, value in np.ndenumerate(at):
        start[held] = value
        fit = density.emulated.core.best_fit(start, [held])
        chi2[index] = trusted(fit, f"the fit at {name} = {value:g}").chi2
    return chi2 - min(best.chi2, chi2.min(initial=np.inf))
