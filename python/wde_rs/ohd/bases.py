"""Bases for H(z). Each maps (z, z_max, N) to a matrix with a row a redshift and N columns.

The eigenmodes depend on how the columns are scaled: each basis here is of order 1 over the data.
"""

from collections.abc import Callable

import numpy as np

from wde_rs._util.arrays import Array

Basis = Callable[[Array, float, int], Array]


def polynomial(z: Array, z_max: float, N: int) -> Array:
    """(z/z_max)^k for k = 0 … N − 1."""
    return np.asarray(np.vander(z / z_max, N, increasing=True), dtype=float)


def rational(z: Array, z_max: float, N: int) -> Array:
    """(y/y_max)^k, with y = z/(1+z) = 1 − a."""
    return polynomial(z / (1 + z), z_max / (1 + z_max), N)


def wavelet(z: Array, z_max: float, N: int) -> Array:
    """1, x = z/z_max, then Mexican hats 8^−j (1 − t²) exp(−t²/2), coarsest first.

    Level j = 0, 1, … has 2^j hats of width 2^−j, so t = 2^j x − k − ½ for k = 0 … 2^j − 1.
    """
    index = np.arange(1, N - 1)
    count = 2.0 ** np.floor(np.log2(index))
    t = count * (z / z_max)[:, None] - (index - count) - 0.5
    return np.hstack([polynomial(z, z_max, 2), (1 - t**2) * np.exp(-(t**2) / 2) / count**3])


BASES: dict[str, Basis] = {"polynomial": polynomial, "rational": rational, "wavelet": wavelet}
