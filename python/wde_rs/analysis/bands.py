"""Bands of w(z), H(z) and the like. They come from whole curves, never from the bins' values."""

import numpy as np

from wde_rs._util.arrays import Array
from wde_rs._util.errors import unknown
from wde_rs.engine.compiled import LogPosterior
from wde_rs.engine.fits import lcdm_of, search, trusted
from wde_rs.spec.description import Observable
from wde_rs.spec.models import Bins

QUANTITIES = ("w", "rho", "H", "H/H0", "q", "Om", "H/lcdm", "DM/lcdm", "fsigma8")
_NEAREST = 1e-3  # the redshift that stands for today where a ratio is 0/0
LEVELS = {"median": 0.5, "lo68": 0.16, "hi68": 0.84, "lo95": 0.025, "hi95": 0.975}
_MOST_CURVES = 40_000  # a long tail needs more samples than this, and quantiles do not
_VALUES_AT_ONCE = 4_000_000


def quantities(posterior: LogPosterior) -> tuple[str, ...]:
    """The bands that a run writes."""
    curves = ("w", "rho") if posterior.model.shown == "w" else ("rho",)  # its w may have poles
    growth = any(name.startswith("fsigma") for each in posterior.data for name in each.quantities())
    return *curves, "H" if posterior.measures_hubble else "H/H0", *["fsigma8"] * growth


def redshifts(posterior: LogPosterior, span: tuple[float, float] | None = None) -> Array:
    """Redshifts over a `span` or else over the data, reaching into the last bin."""
    if span is not None:
        if not 0 <= span[0] < span[1] <= 1000:
            raise ValueError(f"z_range must rise, within 0 to 1000, unlike {span}")
        return np.expm1(np.linspace(np.log1p(span[0]), np.log1p(span[1]), 201))
    reach = posterior.z_max or 3.0
    if isinstance(posterior.model, Bins) and len(edges := posterior.model.lower_edges) > 1:
        reach = max(reach, min(1.2 / edges[-2], 1 / edges[-1]) - 1)
    return np.expm1(np.linspace(0, np.log1p(reach), 201))


def curves(posterior: LogPosterior, points: Array, quantity: str, z: Array) -> Array:
    """`quantity` at each `z` (columns) for each row of `points`."""
    if quantity not in QUANTITIES:
        raise unknown("quantity", quantity, QUANTITIES)
    if quantity == "H" and not posterior.measures_hubble:
        raise ValueError('these data do not measure H0, so H(z) has no band: use "H/H0"')
    if quantity == "fsigma8" and not posterior.form.knows_amplitude:
        raise ValueError("these data leave σ8 unknown: add a set of growth, or CMB spectra")
    if quantity in ("w", "rho"):
        curve = posterior.model.w if quantity == "w" else posterior.model.rho
        return curve(z, posterior.dark_energy(points))
    if quantity in ("H", "fsigma8"):
        return _observed(posterior, points, quantity, z)
    if quantity == "H/H0":
        return _observed(posterior, points, "H", z) / posterior.observe([Observable("H0")], points)
    if quantity == "q":  # −1 + d ln H/d ln(1 + z)
        near, far = (_observed(posterior, points, "H", z + step * (1 + z)) for step in (0, 1e-6))
        return np.asarray(np.log(far / near) / 1e-6 - 1)
    z = np.maximum(z, _NEAREST)
    if quantity == "Om":
        return np.asarray((curves(posterior, points, "H/H0", z) ** 2 - 1) / ((1 + z) ** 3 - 1))
    lcdm, name = lcdm_of(posterior), quantity.removesuffix("/lcdm")
    best = trusted(lcdm, search(lcdm), "ΛCDM's best fit").point
    return _as_measured(posterior, points, name, z) / _as_measured(lcdm, best, name, z)


def _observed(posterior: LogPosterior, points: Array, quantity: str, z: Array) -> Array:
    return posterior.observe([Observable(quantity, at) for at in z.tolist()], points)


def _as_measured(posterior: LogPosterior, points: Array, quantity: str, z: Array) -> Array:
    """H or D_M, in units of r_d where H0 is unknown and h r_d is not."""
    if posterior.form.measures_ruler and not posterior.measures_hubble:
        quantity = {"H": "H*rd", "DM": "DM/rd"}[quantity]
    return _observed(posterior, points, quantity, z)


def _ranked(values: Array, ranks: list[int]) -> Array:
    """The values of these `ranks` in each column. One rank at a time is NumPy's quickest way."""
    rows, placed = values.T.copy(), [-1, len(values)]
    for rank in dict.fromkeys(ranks):
        start = max(other for other in placed if other < rank) + 1
        rows[:, start : min(other for other in placed if other > rank)].partition(rank - start)
        placed.append(rank)
    return rows[:, ranks]


def band(posterior: LogPosterior, points: Array, quantity: str, z: Array) -> dict[str, Array]:
    """`z`, and the curves' quantiles at each of `LEVELS`."""
    points = points[:: 1 + len(points) // max(_MOST_CURVES, 4 * posterior.settings.sampler.ess)]
    pieces = max(1, len(z) * len(points) // _VALUES_AT_ONCE, len(z) // 1000)
    ranks = [round(level * (len(points) - 1)) for level in LEVELS.values()]
    quantiles = []
    for piece in np.array_split(z, pieces):
        values = curves(posterior, points, quantity, piece)
        quantiles += [_ranked(values[:, k : k + 16], ranks) for k in range(0, len(piece) or 1, 16)]
    return {"z": z} | dict(zip(LEVELS, np.vstack(quantiles).T, strict=True))
