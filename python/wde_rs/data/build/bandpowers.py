"""Gaussian bandpowers as a quadratic form in the spectra's nodes.

With C = L Lᵀ and W the windows on the nodes d, χ² = |L⁻¹ W d − L⁻¹ y|². Where there are more
bandpowers than nodes, L⁻¹ W = Q R leaves |R d − Qᵀ L⁻¹ y|² and a constant.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve_triangular

from wde_rs._util.arrays import Array
from wde_rs.data.build import nodes
from wde_rs.data.read.covariance import cholesky
from wde_rs.spec.description import Bandpowers, Pulls, Window
from wde_rs.spec.multipoles import LAST

WIDE_BINS = 36
"""The most residuals that are plotted for one spectrum."""

Calibration = Mapping[str, Mapping[str, float]]
"""For each spectrum, the power of each parameter that multiplies it."""


@dataclass(frozen=True)
class Binned:
    """Bandpowers: the `spectrum` that each measures, its effective `ell` and its `value`.

    The model of the values is Σ windows[X] D^X, with a column for each ℓ from 0 to `LAST`.
    """

    spectrum: NDArray[np.str_]
    ell: Array
    value: Array
    covariance: Array
    windows: dict[str, Array]

    def select(self, kept: NDArray[np.bool_]) -> Self:
        """Only the `kept` bandpowers: the others leave the covariance, not its inverse."""
        covariance = self.covariance[np.ix_(kept, kept)]
        windows = {name: weights[kept] for name, weights in self.windows.items()}
        return type(self)(
            self.spectrum[kept], self.ell[kept], self.value[kept], covariance, windows
        )


def on_multipoles(weights: Array, first: int = 0) -> Array:
    """`weights`, whose columns start at ℓ = `first`, with a column for each ℓ from 0 to `LAST`."""
    padded = np.zeros((len(weights), LAST + 1))
    padded[:, first : first + weights.shape[1]] = weights[:, : LAST + 1 - first]
    padded[:, :2] = 0
    return padded


def per_d_ell(spectrum: str) -> Array:
    """C_ℓ over the spectrum as the nodes hold it, from ℓ = 0. KK is C^κκ over PP."""
    ell = np.arange(LAST + 1.0).clip(1)
    if spectrum == "KK":
        return np.full(LAST + 1, np.pi / 2)
    return np.asarray(2 * np.pi / (ell * (ell + 1)) ** (2 if spectrum == "PP" else 1))


def effective_ell(weights: Array) -> Array:
    """The mean multipole of each row of `weights`, whose columns start at ℓ = 0."""
    return np.asarray(weights @ np.arange(weights.shape[1]) / weights.sum(axis=1))


def by_spectrum(spectrum: Sequence[str] | NDArray[np.str_], weights: Array) -> dict[str, Array]:
    """The windows of bandpowers that each depend on their own `spectrum` alone."""
    names = np.asarray(spectrum)
    return {name: weights * (names == name)[:, None] for name in dict.fromkeys(names.tolist())}


def rounded(values: Array) -> Any:
    """`values` as lists, to the nine figures that are stored."""
    flat = [float(f"{value:.9g}") for value in values.ravel().tolist()]
    return np.reshape(flat, values.shape).tolist()


def term(binned: Binned, calibration: Calibration, label: str) -> Bandpowers:
    """The χ² of `binned`. `label` names its covariance in errors."""
    factor = cholesky(binned.covariance.copy(), label)
    projected = {
        name: nodes.project(name, weights)
        for name, weights in binned.windows.items()
        if weights.any()
    }
    blocks = [weights for _, weights in projected.values()]
    design = solve_triangular(factor, np.hstack(blocks), lower=True)
    target = solve_triangular(factor, binned.value, lower=True)
    unwhitening, constant = factor, 0.0
    if len(design) > design.shape[1]:
        Q, design = np.linalg.qr(design)
        constant = float(np.sum((target - Q @ (Q.T @ target)) ** 2))
        target, unwhitening = Q.T @ target, factor @ Q

    ends = np.cumsum([block.shape[1] for block in blocks])
    windows = []
    for name, weights in zip(projected, np.hsplit(design, ends[:-1]), strict=True):
        first, _ = projected[name]
        windows.append(Window(name, first, rounded(weights), dict(calibration.get(name, {}))))
    return Bandpowers(windows, rounded(target), constant, _pulls(binned, unwhitening))


def _pulls(binned: Binned, unwhitening: Array) -> Pulls:
    """Sums of neighbouring residuals in σ, each scaled to unit variance."""
    sigma = np.sqrt(binned.covariance.diagonal())
    groups = []
    for name in dict.fromkeys(binned.spectrum.tolist()):
        rows = np.flatnonzero(binned.spectrum == name)
        rows = rows[np.argsort(binned.ell[rows], kind="stable")]
        groups += np.array_split(rows, min(len(rows), WIDE_BINS))
    sums = np.zeros((len(groups), len(sigma)))
    for row, group in zip(sums, groups, strict=True):
        row[group] = 1 / sigma[group]
        row /= np.sqrt(row @ binned.covariance @ row)
    return Pulls(
        spectrum=[str(binned.spectrum[group[0]]) for group in groups],
        ell=[round(float(binned.ell[group].mean()), 1) for group in groups],
        measured=rounded(sums @ binned.value),
        response=rounded(sums @ unwhitening),
    )
