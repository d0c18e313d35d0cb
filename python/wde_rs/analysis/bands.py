"""Bands of w(z), ρ_DE(z) and H(z). They come from whole curves, never from the bins' values."""

import numpy as np

from wde_rs._util.arrays import Array
from wde_rs._util.errors import unknown
from wde_rs.engine.compiled import LogPosterior
from wde_rs.spec.description import Observable
from wde_rs.spec.models import Bins

QUANTITIES = ("w", "rho", "H", "H/H0")
LEVELS = {"median": 0.5, "lo68": 0.16, "hi68": 0.84, "lo95": 0.025, "hi95": 0.975}
_MOST_CURVES = 40_000  # a long tail needs more samples than this, and quantiles do not
_VALUES_AT_ONCE = 4_000_000


def quantities(posterior: LogPosterior) -> tuple[str, ...]:
    """The bands that a run writes."""
    curves = ("w", "rho") if posterior.model.shown == "w" else ("rho",)  # its w may have poles
    return *curves, "H" if posterior.measures_hubble else "H/H0"


def redshifts(posterior: LogPosterior) -> Array:
    """Redshifts that span the data and reach into the last bin."""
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
    if quantity in ("H", "H/H0"):
        hubble = posterior.observe([Observable("H", at) for at in z.tolist()], points)
        return hubble if quantity == "H" else hubble / posterior.observe([Observable("H0")], points)
    curve = posterior.model.w if quantity == "w" else posterior.model.rho
    return curve(z, posterior.dark_energy(points))


def band(posterior: LogPosterior, points: Array, quantity: str, z: Array) -> dict[str, Array]:
    """`z`, and the curves' quantiles at each of `LEVELS`."""
    points = points[:: 1 + len(points) // max(_MOST_CURVES, 4 * posterior.settings.sampler.ess)]
    pieces = max(1, len(z) * len(points) // _VALUES_AT_ONCE, len(z) // 1000)
    # Sorting first is several times quicker than the selection that np.quantile would do.
    ranks = np.rint(np.array(list(LEVELS.values())) * (len(points) - 1)).astype(int)
    quantiles = [
        np.sort(np.ascontiguousarray(curves(posterior, points, quantity, piece).T))[:, ranks]
        for piece in np.array_split(z, pieces)
    ]
    return {"z": z} | dict(zip(LEVELS, np.vstack(quantiles).T, strict=True))
