"""CMB bandpowers and their windows, as they are read."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wde_rs._util.arrays import Array
from wde_rs.data.read.covariance import Rows

SPECTRA = ("TT", "TE", "EE", "PP", "KK")
MAX_BANDPOWERS = 2_000
MAX_MULTIPOLE = 20_000


class Windowed(NamedTuple):
    """Each bandpower's `spectrum`, `value` and row of `weights`, which starts at ℓ = 0."""

    spectrum: NDArray[np.str_]
    value: Array
    covariance: Array
    weights: Array


class Windows(NamedTuple):
    """The `weights` at multipoles `ell` of the bandpowers in `rows`, read from `label`."""

    label: str
    rows: Rows
    ell: Array
    weights: Array


def spread(groups: list[Windows], count: int) -> Array:
    """The weights of all `count` bandpowers, with a column for each ℓ from 0."""
    for group in groups:
        ell = group.ell
        whole = np.all((ell == np.round(ell)) & (ell >= 0) & (ell <= MAX_MULTIPOLE))
        if not whole or np.any(np.diff(ell) != 1):
            raise ValueError(
                f"{group.label}: the multipoles of a window must be whole numbers that rise in "
                f"steps of 1, from 0 or more to {MAX_MULTIPOLE:,} at most"
            )
        if not np.isfinite(group.weights).all():
            raise ValueError(f"{group.label}: a window's weight is not a finite number")
    weights = np.zeros((count, 1 + int(max(group.ell[-1] for group in groups))))
    for group in groups:
        weights[np.ix_(group.rows, group.ell.astype(int))] = group.weights
    return weights
