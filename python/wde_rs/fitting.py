"""Best fits and profiles. The core climbs; this chooses where it starts."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from wde_rs.arrays import Array, floats
from wde_rs.density import Density
from wde_rs.errors import unknown

STARTS = 8


@dataclass(frozen=True)
class BestFit:
    """The maximum of the posterior: its parameters, and the χ² of each data set and prior."""

    params: dict[str, float]
    chi2: dict[str, float]

    @property
    def total(self) -> float:
        """−2 ln P."""
        return sum(self.chi2.values())


def best_point(density: Density) -> Array:
    """The highest of the maxima reached from ΛCDM and from the best of some scattered points."""
    core, (low, high) = density.emulated.core, density.bounds
    guess = np.array([parameter.start for parameter in density.parameters])
    rng = np.random.default_rng(0)
    reach = np.geomspace(0.003, 1, 1024)[:, None]
    scattered = guess + reach * (rng.uniform(low, high, (len(reach), len(guess))) - guess)
    ln_p = core.ln_posterior(scattered)[0]
    if not np.isfinite(ln_p).any():
        raise ValueError(
            "the posterior is zero everywhere that was tried: check that the ranges leave room for "
            "dark energy, let w be negative at early times, and reach the tabulated BAO distances"
        )
    # The best point at each distance from the guess, so that some starts are far from it.
    groups = np.arange(len(reach)).reshape(STARTS, -1)
    starts = scattered[groups[np.arange(STARTS), ln_p[groups].argmax(axis=1)]]
    starts = starts[-1:] if len(guess) > 50 else starts
    fits = [core.fit(start, []) for start in (guess, *starts)]
    best = min(fits, key=lambda fit: fit[1])
    if density.spectra:
        # The emulator's polynomial can have false maxima far beyond its limits.
        trusted = [fit for fit in fits[1:] if not density.emulated.chi2_terms(fit[0])[1]]
        best = min([fits[0], *trusted] if np.isfinite(fits[0][1]) else fits, key=lambda fit: fit[1])
    return best[0]


def best_fit(density: Density) -> BestFit:
    params = dict(zip(density.names, best_point(density).tolist(), strict=True))
    return BestFit(params, density.chi2(**params))


def profile(density: Density, name: str, values: ArrayLike) -> Array:
    """Δχ² above the best fit at each of `values` of `name`, with the other parameters refitted."""
    if name not in density.names:
        raise unknown("sampled parameter", name, density.names)
    at, held, best = floats(values, "values"), density.names.index(name), best_point(density)
    emulated = density.emulated
    chi2 = np.empty(at.size)
    # Walk outwards on each side, so that every fit can start from its neighbour's.
    order = np.argsort(at.ravel())
    below = at.ravel()[order] < best[held]
    for side in (order[below][::-1], order[~below]):
        last = best
        for index in side:
            starts = np.array([last, best])
            starts[:, held] = at.flat[index]
            point, least = min((emulated.core.fit(s, [held]) for s in starts), key=lambda f: f[1])
            last = point if np.isfinite(least) else last
            chi2[index] = -2 * emulated(point)
    return chi2.reshape(at.shape) - float(min(-2 * emulated(best), chi2.min(initial=np.inf)))
