"""What the data taught: the posterior of w(z) against its prior."""

import msgspec
import numpy as np
from scipy import linalg

from wde_rs._util.arrays import Array, Mask, spans
from wde_rs.spec.models import Bins, DarkEnergyModel

# A mode, or a redshift, is the data's when they at least halve the prior's variance there.
INFORMED = 0.5
FEATURE = 0.1  # the σ in a of the feature in w that the bins must be able to show
MAX_SHAPES = 20  # of a formula
SUPPORT = 0.975  # the probability that w is on opposite sides of −1 at two redshifts


class Modes(msgspec.Struct, frozen=True):
    """Principal components of w against the prior, best measured first.

    `variance` is each mode's posterior variance over its prior's, and `shapes` its curve at `z`
    for one prior σ. `effective` is Σ (1 − variance), and `constrained` counts the modes whose
    variance the data at least halve. `prior_dominates` lists the spans of z where they do not
    halve that of w(z), or where the bins would show under half of a real feature. `crossing` is
    the probability that w passes −1 within `z`, beside the prior's. `crossing_z` holds the 16%,
    50% and 84% quantiles of where it does, and is empty unless the data support a crossing.
    For a model of the density, the `quantity` is "rho", and in place of a crossing `negative` is
    the probability that ρ < 0 somewhere within `z`, beside the prior's.
    """

    z: list[float]
    variance: list[float]
    shapes: list[list[float]]
    effective: float
    constrained: int
    prior_dominates: list[tuple[float, float]]
    crossing: float
    prior_crossing: float
    crossing_z: list[float]
    quantity: str = "w"
    negative: float = 0.0
    prior_negative: float = 0.0

    def __str__(self) -> str:
        taught = (
            f"The data constrain {self.constrained} of {len(self.variance)} modes of "
            f"{self.quantity} ({self.effective:.1f} effective)."
        )
        if self.prior_dominates:
            where = ", ".join(f"{low:.2f}–{high:.2f}" for low, high in self.prior_dominates)
            taught += f" The prior dominates at z = {where}."
        if self.prior_negative:
            return (
                f"{taught}\nrho < 0 somewhere below z = {self.z[-1]:.2f} with a probability "
                f"of {self.negative:.3f}, against the prior's {self.prior_negative:.3f}."
            )
        if self.crossing_z:
            low, median, high = self.crossing_z
            return (
                f"{taught}\nw crosses −1 at z = {median:.2f} (68%: {low:.2f}–{high:.2f}): it is on "
                f"opposite sides before and after with a probability over {SUPPORT:.1%}."
            )
        if self.prior_crossing:
            return f"{taught}\nThe data do not establish a crossing of w = −1."
        return taught


def _centres(model: Bins) -> tuple[Array, Array]:
    """The bins' centres and widths in a."""
    return model.lower_edges + model.widths / 2, model.widths


def _response(model: Bins, z: Array, free: Mask, resolution: Array) -> Array:
    """The share of a real feature of w around each `z` that the posterior's mean would show.

    A smooth prior carries what is measured at one redshift to all others, so the band can be
    narrow where there are no data. Only this tells such redshifts apart.
    """
    lcdm = np.array(list(model.lcdm.values()))
    basis = (model.w(z, lcdm + np.eye(len(lcdm))) + 1)[free]
    centres = _centres(model)[0]
    around = np.clip(1 / (1 + z), centres[-1], centres[0])
    features = np.exp(-0.5 * ((centres[free, None] - around) / FEATURE) ** 2)
    shown, whole = np.sum(basis * (resolution @ features), axis=0), np.sum(basis * features, axis=0)
    return np.asarray(np.divide(shown, whole, out=np.ones(len(z)), where=whole > 0.01))


def _crossing(
    model: DarkEnergyModel, z: Array, rows: Array, w: Array, informed: Mask
) -> list[float]:
    """Quantiles of where w crosses −1, between the two redshifts that best show that it does."""
    above = w > -1
    sides = above[:, informed].astype(np.float32)
    opposite = sides.T @ (1 - sides) / len(rows)
    if not opposite.size or opposite.max() < SUPPORT:
        return []
    first, last = np.sort(np.flatnonzero(informed)[[*divmod(opposite.argmax(), len(opposite))]])
    a = 1 / (1 + z[first : last + 1])
    crosses = above[:, first] != above[:, last]
    if isinstance(model, Bins):
        # A join puts every crossing on an edge. Straight lines between the centres do not.
        centres, widths = _centres(model)
        a = np.linspace(max(a[0], centres[abs(centres - a[0]).argmin()]), a[-1], 100)
        a = np.linspace(a[0], min(a[-1], centres[abs(centres - a[-1]).argmin()]), 100)
        lines = np.array([np.interp(-a, -centres, unit) for unit in np.eye(len(centres))])
        excess = (rows[crosses] + 1) @ lines
    else:
        excess = w[crosses, first : last + 1] + 1
    # Of several crossings, the one where ρ turns furthest counts.
    excess *= np.sign(np.median(excess[:, 0] - excess[:, -1]))
    turn = np.cumsum(excess, axis=1).argmax(axis=1).clip(max=len(a) - 2)
    before, after = (excess[np.arange(len(turn)), turn + k] for k in (0, 1))
    found = a[turn] + np.diff(a)[turn] * np.clip(before / (before - after + 1e-300), 0, 1)
    if isinstance(model, Bins):  # nor can bins place it within one of their own widths
        shifts = np.random.default_rng(0).uniform(-0.5, 0.5, len(found))
        found = np.clip(found + shifts * np.interp(-found, -centres, widths), 1e-3, 1)
    return [float(at) for at in np.quantile(1 / found - 1, [0.16, 0.5, 0.84])]


def _share_crossing(w: Array) -> float:
    return float(np.mean((w.max(axis=1) > -1) & (w.min(axis=1) < -1)))


def _components(posterior: Array, prior: Array) -> tuple[Array, Array, Array]:
    """The modes' variances, their weights and their directions (columns), from rows of values."""
    spread, before = (np.atleast_2d(np.cov(rows.T)) for rows in (posterior, prior))
    variance, weights = linalg.eigh(spread, before)
    return variance, weights, before @ weights


def _of_curves(curves: Array, prior: Array, most: int) -> tuple[Array, Array]:
    """The modes' variances and shapes, among the `most` main shapes of the `prior`'s curves."""
    sizes, shapes = np.linalg.eigh(np.cov(prior.T))
    shapes = shapes[:, sizes > 1e-4 * sizes[-1]][:, -most:]
    variance, _, directions = _components(curves @ shapes, prior @ shapes)
    return variance, (shapes @ directions).T


def modes(model: DarkEnergyModel, z: Array, posterior: Array, prior: Array) -> Modes | None:
    """Compare rows of the `model`'s parameters from the `posterior` and from the `prior`."""
    free, curve = np.ptp(prior, axis=0) > 0, getattr(model, model.shown)
    thinned = posterior[:: 1 + len(posterior) // 10_000]
    w, prior_w = curve(z, thinned), curve(z, prior)
    if "tape" in model.description():
        # A formula's prior may have tails that would hold all of its variance.
        ends = np.quantile(prior_w, [0.005, 0.995], axis=0)
        ends = np.sort(np.vstack([ends, w.min(axis=0), w.max(axis=0)]), axis=0)[[0, -1]]
        prior_w = prior_w.clip(*ends)
        if not np.ptp(prior_w, axis=0).max() > 1e-9:
            return None
        variance, shapes = _of_curves(w, prior_w, min(int(free.sum()), MAX_SHAPES))
    else:
        variance, weights, directions = _components(posterior[:, free], prior[:, free])
        moved = np.tile(prior.mean(axis=0), (len(variance), 1))
        moved[:, free] += directions.T
        shapes = curve(z, moved) - curve(z, prior.mean(axis=0))
    shapes *= np.where(shapes.max(axis=1) < -shapes.min(axis=1), -1, 1)[:, None]

    # Where the model itself fixes the curve, neither the data nor the prior's width matter.
    measured = w.var(axis=0) <= INFORMED * prior_w.var(axis=0) + 1e-12
    dominated, of_w = ~measured, model.shown == "w"
    if isinstance(model, Bins) and of_w:
        resolution = directions * np.maximum(1 - variance, 0) @ weights.T
        dominated |= _response(model, z, free, resolution) < INFORMED
    return Modes(
        z.tolist(),
        variance.tolist(),
        shapes.tolist(),
        effective=float(len(variance) - variance.sum()),
        constrained=int(np.sum(variance < INFORMED)),
        prior_dominates=[(float(z[first]), float(z[last])) for first, last in spans(dominated)],
        crossing=_share_crossing(w) if of_w else 0,
        prior_crossing=_share_crossing(prior_w) if of_w else 0,
        crossing_z=_crossing(model, z, thinned, w, measured) if of_w else [],
        quantity=model.shown,
        negative=0 if of_w else float(np.mean(w.min(axis=1) < 0)),
        prior_negative=0 if of_w else float(np.mean(prior_w.min(axis=1) < 0)),
    )
