"""Planck's plik_lite bandpowers, with the two Gaussian TT bins below ℓ = 30."""

import functools
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np
from scipy import io, linalg

from wde_rs._util.arrays import Array
from wde_rs._util.workers import spread
from wde_rs.data import publisher_file
from wde_rs.engine import boltzmann
from wde_rs.spec.description import Gaussian, Observable

# Each set's year, the version in its file names, and its numbers of TT, TE and EE bins.
RELEASES = {"planck2015-tt": (2015, 18, (215, 0, 0)), "planck2018": (2018, 22, (215, 199, 199))}
_TAU = {"planck2015-tt": (0.07, 0.02), "planck2018": (0.0506, 0.0086)}
_CALIBRATION = 0.0025


@dataclass(frozen=True)
class Planck:
    """χ² = |whitening (binning C_ℓ / A_planck²) − target|²."""

    binning: Array
    whitening: Array
    target: Array

    def whitened(self, spectra: Array) -> Array:
        """The bandpowers of `boltzmann.spectra`, in units that make the errors white."""
        return self.whitening @ (self.binning @ spectra.ravel())

    def chi2(self, spectra: Array, calibration: float) -> float:
        return float(np.sum((self.whitened(spectra) / calibration**2 - self.target) ** 2))


def priors(name: str) -> Gaussian:
    """The τ prior that stands for low-ℓ polarisation, and the calibration's."""
    tau, sigma = _TAU[name]
    observables = [Observable("tau"), Observable("A_planck")]
    return Gaussian(observables, [tau, 1.0], [[sigma**2, 0.0], [0.0, _CALIBRATION**2]])


def points(name: str) -> int:
    """The bandpowers, the two low-ℓ bins and the two priors."""
    return sum(RELEASES[name][2]) + 4


def _bins(folder: str, suffix: str, first: int, count: int) -> Array:
    """The weight of each C_ℓ in each bin, for tables that start at ℓ = `first`."""
    low, high, weights = (
        np.loadtxt(publisher_file(f"{folder}/{name}{suffix}.dat"))
        for name in ("blmin", "blmax", "bweight")
    )
    bins = np.zeros((count, boltzmann.LAST_MULTIPOLE + 1))
    for row, start, last in zip(bins, low.astype(int), high.astype(int), strict=False):
        row[first + start : first + last + 1] = weights[start : last + 1]
    return bins


@functools.cache
def likelihood(name: str) -> Planck:
    """The set `name`, from the publishers' files."""
    year, version, counts = RELEASES[name]
    high, low, used = f"cmb/planck{year}_plik_lite", f"cmb/planck{year}_low_ell", sum(counts)
    measured = np.loadtxt(publisher_file(f"{high}/cl_cmb_plik_v{version}.dat"))[:, 1]
    with io.FortranFile(publisher_file(f"{high}/c_matrix_plik_v{version}.dat")) as file:
        lower = file.read_reals("<f8").reshape(len(measured), -1)[:used, :used]
    _, low_measured, low_sigma = np.loadtxt(publisher_file(f"{low}/CTT_bin_low_ell_{year}.dat")).T

    tt, te, ee = (_bins(high, "", 30, count) for count in counts)
    binning = linalg.block_diag(np.vstack([_bins(low, "_low_ell", 2, 2), tt]), te, ee)
    factor = linalg.block_diag(np.diag(low_sigma), linalg.cholesky(lower, lower=True))
    whitening = linalg.solve_triangular(factor, np.eye(len(factor)), lower=True)
    return Planck(binning, whitening, whitening @ np.r_[low_measured, measured[:used]])


def exact_chi2(
    name: str, points: list[boltzmann.Point], executor: Executor | None, label: str | None = None
) -> tuple[Array, list[str]]:
    """The set's χ² through CAMB at each point, NaN where CAMB fails, and its reasons."""
    planck = likelihood(name)
    if len(points) == 1 and executor is None:
        results = [boltzmann.spectra(points[0])]
    else:
        results = spread(boltzmann.spectra, points, executor, label)
    chi2 = [
        np.nan if isinstance(result, str) else planck.chi2(result, point.values["A_planck"])
        for point, result in zip(points, results, strict=True)
    ]
    return np.array(chi2), [result for result in results if isinstance(result, str)]
