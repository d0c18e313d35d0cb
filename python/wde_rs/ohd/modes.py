"""The principal components of a basis, given where and how well H(z) is measured."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from wde_rs._util.arrays import Array
from wde_rs.ohd.bases import Basis
from wde_rs.ohd.cosmology import Cosmology, DarkEnergy, ModelLike, dark_energy
from wde_rs.ohd.measurements import MAX_POINTS, Measurements

# A mode this much weaker than the first is lost in rounding, and is dropped.
WEAKEST = 1e-10


@dataclass(frozen=True)
class DerivativePrior:
    """H′ = H′_model (1 ± `width`) at each of the redshifts `z`, fitted like further data."""

    z: Sequence[float]
    width: float = 0.1
    model: ModelLike = "lcdm"

    def __post_init__(self) -> None:
        if not 0 < len(self.z) <= MAX_POINTS:
            raise ValueError(f"a derivative prior needs between 1 and {MAX_POINTS} redshifts")
        if not 0 < self.width < np.inf:
            raise ValueError(f"the prior's width must be positive and finite, not {self.width}")


def within(data: Measurements, z: ArrayLike) -> Array:
    """`z` as an array, refused if it reaches beyond the redshifts of `data`."""
    z = np.array(z, dtype=float, ndmin=1)
    low, high = data.z.min(), data.z.max()
    if z.ndim != 1 or not z.size or not np.all((z >= low - 1e-9) & (z <= high + 1e-9)):
        raise ValueError(f"z must be a list of redshifts within the data's, {low:g} to {high:g}")
    return z


class Modes:
    """The eigenmodes u_k(z) = Σ_i X_i(z) V_ik of a basis X, best measured first.

    The whitened design matrix is L⁻¹X = U S Vᵀ. The columns of V are the eigenvectors of the
    Fisher matrix XᵀC⁻¹X, which is never formed, and the modes' coefficients have independent
    `errors` 1/S_k. An *amplitude* is a coefficient over its error.
    """

    def __init__(
        self,
        data: Measurements,
        basis: Basis,
        N: int,
        cosmology: Cosmology,
        prior: DerivativePrior | None = None,
    ) -> None:
        self.data, self.basis, self.N, self.cosmology, self.prior = data, basis, N, cosmology, prior
        self._noiseless: dict[DarkEnergy, Array] = {}
        design, self.target = data.whiten(self._basis(data.z)), data.whiten(data.H)
        if prior:
            self._prior_z = within(data, prior.z)
            centre = cosmology.slope(prior.model, self._prior_z)
            self._prior_sigma = prior.width * np.abs(centre)
            rows = self._basis_slope(self._prior_z) / self._prior_sigma[:, None]
            design = np.vstack([design, rows])
            self.target = np.r_[self.target, centre / self._prior_sigma]
        U, S, Vt = np.linalg.svd(design, full_matrices=False)
        keep = WEAKEST * S[0] < S
        sign = np.where(U[np.argmax(data.z), keep] < 0, -1, 1)  # positive at the last redshift
        self._left: Array = U[:, keep] * sign
        self.vectors: Array = Vt[keep].T * sign
        self.errors: Array = 1 / S[keep]

    def __len__(self) -> int:
        return len(self.errors)

    def __call__(self, z: ArrayLike) -> Array:
        """u_k(z): a row a redshift, a column a mode."""
        return np.asarray(self._basis(within(self.data, z)) @ self.vectors)

    def slope(self, z: ArrayLike) -> Array:
        """du_k/dz."""
        return np.asarray(self._basis_slope(within(self.data, z)) @ self.vectors)

    def noiseless(self, model: ModelLike) -> Array:
        """What `target`, the whitened data, would be if they lay exactly on `model`."""
        if (model := dark_energy(model)) not in self._noiseless:
            target = self.data.whiten(self.cosmology.hubble(model, self.data.z))
            if self.prior:
                slope = self.cosmology.slope(model, self._prior_z)
                target = np.r_[target, slope / self._prior_sigma]
            self._noiseless[model] = target
        return self._noiseless[model].copy()

    def amplitudes(self, target: Array) -> Array:
        """Uᵀ `target`: the least-squares fit, whatever the number of modes kept (Eq. 4)."""
        return np.asarray(target @ self._left)

    def residuals(self, target: Array) -> Array:
        """R_M, the χ² left by the first M modes, for M = 1, 2, … (Eq. 7)."""
        fits = np.cumsum(self._left * self.amplitudes(target), axis=1)
        return np.asarray(np.sum((target[:, None] - fits) ** 2, axis=0))

    def mean_gof(self, model: ModelLike) -> Array:
        """⟨GoF⟩ = (n − M + b²)/(n − 1) over mocks of `model`, with b² its noiseless R_M."""
        n, M = len(self.target), np.arange(1, len(self) + 1)
        return (n - M + self.residuals(self.noiseless(model))) / (n - 1)

    def _basis(self, z: Array) -> Array:
        values = np.asarray(self.basis(z, float(self.data.z.max()), self.N), dtype=float)
        if values.shape != (len(z), self.N):
            raise ValueError(f"the basis must have shape {(len(z), self.N)}, not {values.shape}")
        if not np.isfinite(values).all():
            raise ValueError("the basis is not finite over the data's redshifts")
        return values

    def _basis_slope(self, z: Array) -> Array:
        step = 1e-5 * float(self.data.z.max())
        return (self._basis(z + step) - self._basis(z - step)) / (2 * step)
