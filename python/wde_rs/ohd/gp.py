"""A Gaussian process on H(z), as a cross-check (Seikel et al. 2012, Phys. Rev. D 86, 083001)."""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import solve_triangular
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from wde_rs._util.arrays import Array
from wde_rs.ohd.bands import REALISATIONS, Bands, Estimate, redshifts
from wde_rs.ohd.cosmology import PLANCK, Cosmology
from wde_rs.ohd.measurements import Measurements


class _Noise(kernels.WhiteKernel):  # type: ignore[misc]
    """The data's covariance as a fixed kernel, since the regressor's own noise is diagonal."""

    noise_level_bounds = "fixed"

    def __init__(self, covariance: Array) -> None:
        self.covariance = covariance

    def __call__(
        self, X: Array, Y: None = None, eval_gradient: bool = False
    ) -> Array | tuple[Array, Array]:
        gradient = np.empty((*self.covariance.shape, 0))
        return (self.covariance, gradient) if eval_gradient else self.covariance


@dataclass(frozen=True, eq=False)
class GaussianProcess:
    """H(z) with prior mean 0 and kernel k = `amplitude`² exp(−Δz²/2 `length`²)."""

    data: Measurements
    cosmology: Cosmology
    amplitude: float
    length: float
    _root: Array
    _weights: Array

    def bands(
        self, z: ArrayLike | None = None, realisations: int = REALISATIONS, seed: int = 0
    ) -> Bands:
        """Bands from the posterior of H and H′, whose covariances with the data are k and ∂k/∂z."""
        z = redshifts(self.data, z)
        offset = (z[:, None] - self.data.z) / self.length
        k = self.amplitude**2 * np.exp(-(offset**2) / 2)
        cross = np.stack([k, -offset / self.length * k], axis=1)
        H, slope = (cross @ self._weights).T
        flat = cross.reshape(-1, len(self.data))
        learnt = solve_triangular(self._root, flat.T, lower=True).T.reshape(cross.shape)
        covariance = self.amplitude**2 * np.diag([1, self.length**-2]) - learnt @ learnt.mT
        return Estimate(z, H, slope, covariance, self.cosmology).bands(realisations, seed)


def gaussian_process(data: Measurements, cosmology: Cosmology = PLANCK) -> GaussianProcess:
    """The process whose amplitude and length maximise the marginal likelihood of `data`."""
    top, depth = np.abs(data.H).max(), data.z.max()
    variance = kernels.ConstantKernel(top**2, (1e-2 * top**2, 1e3 * top**2))
    kernel = variance * kernels.RBF(depth, (depth / 30, depth * 30)) + _Noise(data.covariance)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fit = GaussianProcessRegressor(kernel).fit(data.z[:, None], data.H)
    squared, length = np.exp(fit.kernel_.theta).tolist()
    return GaussianProcess(data, cosmology, squared**0.5, length, fit.L_, fit.alpha_)
