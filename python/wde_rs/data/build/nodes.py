"""Weights on every multipole of a spectrum, as weights on its nodes.

From its values d at the nodes, a spectrum is S d + (fid − S fid_nodes) aᵀd. S is a quintic spline,
and the second term restores what S misses of a fiducial spectrum, scaled by the least-squares
amplitude aᵀd. For PP, S is a cubic spline in ln L of the ratio to the fiducial, which it so keeps.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import CubicSpline, make_interp_spline

from wde_rs._util.arrays import Array
from wde_rs.data.records import SHIPPED
from wde_rs.spec.multipoles import FIRST_SPLINED, NODES

_MARGIN = 3
"""The spline takes in this many nodes on each side of the multipoles that have weight."""


@cache
def fiducial(spectrum: str) -> Array:
    """CAMB's spectrum from ℓ = 0, for the ΛCDM parameters that docs/data.md lists."""
    spectra = np.load(SHIPPED / "fiducial.npy")
    return np.array(spectra[list(NODES).index(spectrum)], dtype=float)


def _spline(spectrum: str, knots: NDArray[np.int_], ell: NDArray[np.int_]) -> Array:
    """The matrix from a spectrum's values at the `knots` to those at each `ell`."""
    fid = fiducial(spectrum)
    if spectrum == "PP":
        ratio = CubicSpline(np.log(knots), np.diag(1 / fid[knots]))
        return np.asarray(fid[ell, None] * ratio(np.log(ell)))
    S = make_interp_spline(knots, np.eye(len(knots)), k=min(5, len(knots) - 1))(ell)
    amplitude = fid[knots] / (fid[knots] @ fid[knots])
    return np.asarray(S + np.outer(fid[ell] - S @ fid[knots], amplitude))


def interpolated(spectrum: str, values: Array) -> Array:
    """The spectrum from ℓ = 0, from its `values` on the nodes."""
    nodes = NODES[spectrum]
    splined = nodes >= FIRST_SPLINED
    S = _spline(spectrum, nodes[splined], np.arange(FIRST_SPLINED, nodes[-1] + 1))
    return np.concatenate([[0, 0], values[~splined], S @ values[splined]])


def project(spectrum: str, weights: Array) -> tuple[int, Array]:
    """The first node that is used, and the weights from it on. `weights` start at ℓ = 0."""
    nodes = NODES[spectrum]
    projected = np.zeros((len(weights), len(nodes)))
    exact = nodes < FIRST_SPLINED
    projected[:, exact] = weights[:, nodes[exact]]

    ell = FIRST_SPLINED + np.flatnonzero(weights[:, FIRST_SPLINED:].any(axis=0))
    if ell.size:
        start = max(np.searchsorted(nodes, ell[0]) - _MARGIN, exact.sum())
        stop = np.searchsorted(nodes, ell[-1]) + _MARGIN
        projected[:, start:stop] = weights[:, ell] @ _spline(spectrum, nodes[start:stop], ell)

    used = np.flatnonzero(projected.any(axis=0))
    return int(used[0]), projected[:, used[0] : used[-1] + 1]
