"""Bands of H, ρ_DE and w from a Gaussian estimate of H and H′."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr, ndtri

from wde_rs._util.arrays import Array, spans
from wde_rs.analysis.bands import LEVELS
from wde_rs.ohd.cosmology import Cosmology
from wde_rs.ohd.measurements import Measurements
from wde_rs.ohd.modes import within

REALISATIONS = 100_000
MAX_REALISATIONS = 10_000_000
BLOCK = 100_000
MAX_REDSHIFTS = 2000
_DEVIATES = ndtri(list(LEVELS.values()))


class Band(NamedTuple):
    """The median, and the quantiles that hold the central 68% and 95%."""

    median: Array
    lo68: Array
    hi68: Array
    lo95: Array
    hi95: Array


@dataclass(frozen=True, eq=False)
class Bands:
    """H in km/s/Mpc, ρ_DE over the cosmology's today, w, and P(ρ_DE < 0), at each z.

    `bias` is the most by which dropping modes moves the w of a reference model, in standard
    deviations. It is NaN for a Gaussian process and for the mocks of a comparison.
    """

    z: Array
    H: Band
    rho: Band
    w: Band
    p_negative: Array
    bias: Array

    @property
    def near_pole(self) -> NDArray[np.bool_]:
        """Where w means nothing: the 95% band of ρ_DE, its denominator, reaches zero."""
        return self.rho.lo95 <= 0

    @property
    def biased(self) -> NDArray[np.bool_]:
        """Where w is not `near_pole`, but a smooth model would lie outside its own 68% band."""
        return (self.bias > 1) & ~self.near_pole

    def ranges(self, mask: NDArray[np.bool_]) -> list[tuple[float, float]]:
        """The first and last redshift of each stretch where `mask` holds."""
        order = np.argsort(self.z)
        z = self.z[order]
        return [(float(z[first]), float(z[last])) for first, last in spans(mask[order])]

    def frame(self) -> pl.DataFrame:
        """The rows of `bands.csv`."""
        return pl.concat(
            pl.DataFrame({"quantity": name, "z": self.z, **band._asdict()})
            for name, band in (("w", self.w), ("rho", self.rho), ("H", self.H))
        )


@dataclass(frozen=True, eq=False)
class Estimate:
    """At each z, the mean of H and of its `slope` H′, and their 2×2 `covariance`.

    A fit that is linear in Gaussian data has exactly this distribution over realisations of the
    data. So a realisation is three normal deviates (H, H′ and Ω_m h²), and nothing is refitted.
    """

    z: Array
    H: Array
    slope: Array
    covariance: Array
    cosmology: Cosmology

    def bands(self, realisations: int, seed: int) -> Bands:
        def statistics(_: int, rho: Array, w: Array) -> Array:
            ranks = (ndtr(_DEVIATES) * len(w)).astype(int)
            return np.hstack([np.sort(rho)[ranks], np.sort(w)[ranks], np.mean(rho < 0)])

        rows = self._average(statistics, realisations, seed).T
        H = self.H + np.outer(_DEVIATES, np.sqrt(self.covariance[:, 0, 0]))
        no_bias = np.full(len(self.z), np.nan)
        return Bands(self.z, Band(*H), Band(*rows[:5]), Band(*rows[5:10]), rows[10], no_bias)

    def rank(self, w: Array, realisations: int, seed: int) -> Array:
        """Where `w` falls among the realisations at each z, as a normal deviate."""
        below = self._average(lambda i, _, drawn: np.mean(drawn < w[i]), realisations, seed)
        return np.asarray(ndtri(np.clip(below, 0.5 / realisations, 1 - 0.5 / realisations)))

    def _average(
        self, statistic: Callable[[int, Array, Array], ArrayLike], realisations: int, seed: int
    ) -> Array:
        """`statistic`(i, draws of ρ_DE, draws of w) at each z[i], averaged over blocks of draws.

        Blocks keep the memory fixed and the time linear. They move a quantile by about 1/`BLOCK`.
        """
        if not 100 <= realisations <= MAX_REALISATIONS:
            raise ValueError(f"realisations must be between 100 and {MAX_REALISATIONS:,}")
        sigma = np.sqrt(self.covariance[:, 0, 0])
        shared = self.covariance[:, 0, 1] / sigma
        own = np.sqrt(np.maximum(self.covariance[:, 1, 1] - shared**2, 0))
        rng, blocks = np.random.default_rng(seed), math.ceil(realisations / BLOCK)
        values: list[list[ArrayLike]] = [[] for _ in self.z]
        for _ in range(blocks):
            first, second, matter = rng.standard_normal((3, realisations // blocks))
            for i, z in enumerate(self.z):
                H = self.H[i] + sigma[i] * first
                slope = self.slope[i] + shared[i] * first + own[i] * second
                values[i].append(statistic(i, *self.cosmology.invert(z, H, slope, matter)))
        return np.asarray(np.array(values).mean(axis=1))


def redshifts(data: Measurements, z: ArrayLike | None) -> Array:
    """`z`, checked; by default 100 redshifts that span the data."""
    if z is None:
        return np.linspace(data.z.min(), data.z.max(), 100)
    if np.size(z) > MAX_REDSHIFTS:
        raise ValueError(
            f"bands are given at up to {MAX_REDSHIFTS:,} redshifts, not {np.size(z):,}"
        )
    return within(data, z)
