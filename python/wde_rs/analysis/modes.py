"""What the data taught: the posterior of w(z) against its prior."""

import msgspec
import numpy as np
from scipy import linalg

from wde_rs.arrays import Array
from wde_rs.models import Model

# A mode, or a redshift, is the data's when they at least halve the prior's variance there.
INFORMED = 0.5


class Modes(msgspec.Struct, frozen=True):
    """Principal components of w against the prior, best measured first.

    `variance` is each mode's posterior variance over its prior's, and `shapes` its curve at `z`
    for one prior σ. `effective` is Σ (1 − variance), and `constrained` counts the modes whose
    variance the data at least halve. `prior_dominates` lists the spans of z where they do not
    halve that of w(z). `crossing` is the probability that w passes −1 within `z`, beside the
    prior's, and `crossing_z` the 16%, 50% and 84% quantiles of the lowest redshift where it does.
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

    def __str__(self) -> str:
        spans = ", ".join(f"{low:.2f}–{high:.2f}" for low, high in self.prior_dominates)
        where = (
            "; first at z = {1:.2f} (68%: {0:.2f}–{2:.2f})".format(*self.crossing_z)
            if self.crossing_z
            else ""
        )
        return (
            f"The data constrain {self.constrained} of {len(self.variance)} modes of w "
            f"({self.effective:.1f} effective). The prior dominates "
            f"{f'at z = {spans}' if spans else 'at no redshift'}.\n"
            f"w crosses −1 below z = {self.z[-1]:.2f} with probability {self.crossing:.3f} "
            f"(the prior's is {self.prior_crossing:.3f}){where}."
        )


def _crossings(z: Array, w: Array) -> Array:
    """The lowest redshift at which each curve that crosses −1 does so."""
    above = w + 1
    flips = above[:, 1:] * above[:, :-1] < 0
    crossed = np.flatnonzero(flips.any(axis=1))
    first = flips[crossed].argmax(axis=1)
    before, after = above[crossed, first], above[crossed, first + 1]
    return np.asarray(z[first] + np.diff(z)[first] * before / (before - after))


def modes(model: Model, z: Array, posterior: Array, prior: Array) -> Modes:
    """Compare rows of the `model`'s parameters from the `posterior` and from the `prior`."""
    free = np.ptp(prior, axis=0) > 0
    spread, before = (np.atleast_2d(np.cov(rows[:, free].T)) for rows in (posterior, prior))
    variance, weights = linalg.eigh(spread, before)
    moved = np.tile(prior.mean(axis=0), (len(variance), 1))
    moved[:, free] += (before @ weights).T
    shapes = model.w(z, moved) - model.w(z, prior.mean(axis=0))
    shapes *= np.where(shapes.max(axis=1) < -shapes.min(axis=1), -1, 1)[:, None]

    w, prior_w = model.w(z, posterior[:: 1 + len(posterior) // 20_000]), model.w(z, prior)
    dominated = w.var(axis=0) > INFORMED * prior_w.var(axis=0)
    starts, ends = np.flatnonzero(np.diff(np.r_[0, dominated, 0])).reshape(-1, 2).T
    crossings = _crossings(z, w)
    return Modes(
        z.tolist(),
        variance.tolist(),
        shapes.tolist(),
        effective=float(len(variance) - variance.sum()),
        constrained=int(np.sum(variance < INFORMED)),
        prior_dominates=list(zip(z[starts].tolist(), z[ends - 1].tolist(), strict=True)),
        crossing=len(crossings) / len(w),
        prior_crossing=len(_crossings(z, prior_w)) / len(prior_w),
        crossing_z=np.quantile(crossings, [0.16, 0.5, 0.84]).tolist() if len(crossings) else [],
    )
