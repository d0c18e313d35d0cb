"""Planck's likelihoods below ℓ = 30, as Chebyshev series in ln(D + offset)."""

import numpy as np
from msgspec.structs import replace
from numpy.polynomial import Chebyshev, Polynomial
from numpy.polynomial.chebyshev import chebder, chebval, chebvander
from scipy.optimize import nnls

from wde_rs._util.arrays import Array
from wde_rs.data.build import nodes
from wde_rs.data.build.bandpowers import Calibration, rounded
from wde_rs.data.publishers import publisher_file
from wde_rs.spec.description import LowEll, Window
from wde_rs.spec.multipoles import FIRST_SPLINED

TOLERANCE = 0.02
"""The largest error in one multipole's χ², at any D_ℓ up to `RELEVANT`."""
RELEVANT = {5: 0.13, 10: 0.025}
"""D_ℓ^EE in µK² by ℓ, to interpolate: a little above the spectrum of τ = 0.1."""

_TT_RANGE = (0.0, 14.0)  # of ln(D / µK²)
_STEP = 1e-4  # between a table's rows, in µK²
_OFFSETS = np.geomspace(0.002, 0.2, 9).round(4)
_TAIL_WEIGHT = 0.01
_LEAST_SLOPE = 0.2  # of χ² in the tail, per unit of the series' variable
_LENGTHS = range(6, 17)


def log_normal(calibration: Calibration, table: str) -> LowEll:
    """χ² = Σ 2 ln x + ((ln x − µ)/σ)², with x a bin's mean D_ℓ^TT (arXiv:2104.05715)."""
    low, high, mu, sigma = np.loadtxt(publisher_file(table)).T
    ell = np.arange(FIRST_SPLINED)
    inside = (low[:, None] <= ell) & (ell <= high[:, None])
    first, weights = nodes.project("TT", inside / inside.sum(axis=1, keepdims=True))
    ln_x = Polynomial([0, 1])
    chi2 = [2 * ln_x + ((ln_x - m) / s) ** 2 for m, s in zip(mu, sigma, strict=True)]
    return LowEll(
        Window("TT", first, weights.tolist(), dict(calibration["TT"])),
        ell=((low + high) / 2).tolist(),
        offsets=[0.0] * len(mu),
        ranges=[_TT_RANGE] * len(mu),
        coefficients=[each.convert(_TT_RANGE, Chebyshev).coef.tolist() for each in chi2],
    )


def tabulated(calibration: Calibration, table: str) -> LowEll:
    """The shortest series that follow a `table` of ln L: a column for each D_ℓ^EE from ℓ = 2."""
    chi2 = -2 * np.loadtxt(publisher_file(table)).T
    ell = np.arange(2, 2 + len(chi2))
    tops = np.interp(ell, list(RELEVANT), list(RELEVANT.values()))
    for length in _LENGTHS:
        fits = []
        for column, top in zip(chi2, tops, strict=True):
            if (fit := _fit(column, top, length)) is None:
                break
            fits.append(fit)
        else:
            return LowEll(
                Window("EE", 0, np.eye(len(ell)).tolist(), dict(calibration["EE"])),
                ell=ell.astype(float).tolist(),
                offsets=[offset for offset, _ in fits],
                ranges=[tuple(rounded(series.domain.astype(float))) for _, series in fits],
                coefficients=[rounded(series.coef.astype(float)) for _, series in fits],
            )
    raise ValueError(f"{table} is too rough to fit to {TOLERANCE} in χ²")


def _fit(chi2: Array, top: float, length: int) -> tuple[float, Chebyshev] | None:
    """The offset and series nearest to `chi2` up to D = `top`; None if none meets the tolerance.

    The tables' tails are noisy, so they count little, and the series must rise all through them.
    """
    D = _STEP * (np.arange(len(chi2)) + 0.5)
    ends = _STEP * np.array([-2, len(chi2)])
    relevant = top >= D
    tail = np.linspace(max(top, 1.5 * D[chi2.argmin()]), ends[1], 200)
    weights = np.where(relevant, 1, _TAIL_WEIGHT)
    best, least = None, TOLERANCE
    for offset in _OFFSETS.tolist():
        domain = np.log(ends + offset)
        t, t_tail = (np.interp(np.log(x + offset), domain, [-1, 1]) for x in (D, tail))
        coefficients = _rising_fit(t, chi2, weights, t_tail, length)
        error = np.abs(chebval(t, coefficients) - chi2)[relevant].max()
        if error <= least:
            best, least = (offset, Chebyshev(coefficients, domain)), error
    return best


def _rising_fit(t: Array, y: Array, weights: Array, rising: Array, length: int) -> Array:
    """The least-squares series of y(t) whose slope is `_LEAST_SLOPE` or more at each of `rising`.

    Less that slope, and with the design Q R, R c is the projection of Qᵀ y on a cone. Its dual is a
    non-negative least-squares problem.
    """
    Q, R = np.linalg.qr(weights[:, None] * chebvander(t, length - 1))
    free = Q.T @ (weights * (y - _LEAST_SLOPE * t))
    slopes = np.linalg.solve(R.T, chebval(rising, chebder(np.eye(length))))
    multipliers, _ = nnls(slopes, -free)
    coefficients = np.linalg.solve(R, free + slopes @ multipliers)
    coefficients[1] += _LEAST_SLOPE
    return np.asarray(coefficients, dtype=float)


def select(term: LowEll, kept: list[int]) -> LowEll:
    """Only the bins at the positions `kept`."""
    return LowEll(
        replace(term.window, weights=[term.window.weights[i] for i in kept]),
        ell=[term.ell[i] for i in kept],
        offsets=[term.offsets[i] for i in kept],
        ranges=[term.ranges[i] for i in kept],
        coefficients=[term.coefficients[i] for i in kept],
    )
