"""Whether a chain is long enough, and if not, how long it must be."""

import math

import msgspec
import numpy as np
from emcee.autocorr import integrated_time

from wde_rs.arrays import Array
from wde_rs.density import Density
from wde_rs.likelihoods import Observable
from wde_rs.sampling.trace import Trace

BURN_IN = 0.25  # of an emcee chain; NUTS discards its own warm-up
LENGTH = 50  # autocorrelation times, as emcee advises
MAX_RHAT = {"emcee": 1.05, "nuts": 1.01}
MAX_OUTSIDE = 0.005  # the share of the samples that may lie beyond the CMB emulator's limits


class Convergence(msgspec.Struct, frozen=True):
    """How sampling went. `tau` is the longest autocorrelation time, in steps.

    `problem` says why the chain has not converged, and is empty if it has.
    """

    method: str
    steps: int
    walkers: int
    tau: float
    rhat: float
    divergences: int
    camb_failures: int
    ess: dict[str, float]
    problem: str
    steps_needed: int


def share_outside(density: Density, points: Array) -> float:
    """The share of `points` beyond the limits of the CMB emulator."""
    if density.spectra is None or density.exact:
        return 0.0
    return density.core.ln_posterior(np.ascontiguousarray(points))[1] / points[..., 0].size


def _times(chain: Array) -> Array:
    """Each parameter's autocorrelation time, from the walkers' chains laid end to end.

    They then share one mean, so a walker that is stuck apart from the others lengthens the time.
    """
    joined = np.concatenate(chain.transpose(1, 0, 2))
    with np.errstate(invalid="ignore"):
        times = integrated_time(joined, tol=0, has_walkers=False)
    return np.where(np.ptp(joined, axis=0) > 0, np.maximum(times, 1), 1)


def _split_rhat(chain: Array) -> float:
    """The largest R̂ over the two halves of every walker's chain (Gelman et al. 2013)."""
    half = len(chain) // 2
    if half < 2:
        return math.inf
    halves = np.concatenate([chain[:half], chain[-half:]], axis=1)
    within, between = (
        halves.var(axis=0, ddof=1).mean(axis=0),
        halves.mean(axis=0).var(axis=0, ddof=1),
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        return float(
            np.sqrt(np.nan_to_num(1 - 1 / half + between / within, nan=np.inf, posinf=np.inf).max())
        )


def assess(density: Density, trace: Trace) -> tuple[Array, Convergence]:
    """The samples after burn-in, as (steps, walkers, sampled then derived parameters then ln P)."""
    method, wanted, chain = (
        density.settings.sampler.method,
        density.settings.sampler.ess,
        trace.chain,
    )
    burn_in = BURN_IN if method == "emcee" else 0
    chain = chain[int(burn_in * len(chain)) :]
    times, rhat = _times(chain[..., :-1]), _split_rhat(chain[..., :-1])
    tau, length = times.max() * trace.thin, len(chain) / times.max()
    # Samples closer than this add to the files, and hardly to the ESS.
    stride = int(min(times.max() / 3, len(chain) / 20))
    if method == "emcee" and stride > 1:
        chain = chain[::stride]
        times = _times(chain[..., :-1])

    points = np.ascontiguousarray(chain[..., :-1]).reshape(-1, len(density.names))
    derived = density.observe([Observable(name) for name in density.derived_names], points)
    derived = derived.reshape(*chain.shape[:2], -1)
    sizes = len(points) / np.r_[times, _times(derived)]
    ess = dict(zip(density.names + density.derived_names, sizes.tolist(), strict=True))
    worst = min(ess, key=ess.__getitem__)

    # By what factor each test asks the chain to grow; R̂ − 1 falls as one over its length.
    shortfalls = {
        f"it is {length:.0f} autocorrelation times long, not {LENGTH}": LENGTH / length,
        f"{worst} has {ess[worst]:.0f} effective samples, not {wanted}": wanted / ess[worst],
        f"split R̂ is {rhat:.3f}, over {MAX_RHAT[method]}": (rhat - 1) / (MAX_RHAT[method] - 1),
    }
    problem = "; ".join(reason for reason, factor in shortfalls.items() if factor > 1)
    needed = int(trace.steps * min(max(shortfalls.values()), 1e3))
    report = Convergence(
        method,
        trace.steps,
        chain.shape[1],
        float(tau),
        min(rhat, 99.0),
        divergences=trace.faults if method == "nuts" else 0,
        camb_failures=trace.faults if method == "emcee" else 0,
        ess=ess,
        problem=problem,
        steps_needed=needed,
    )
    return np.concatenate([chain[..., :-1], derived, chain[..., -1:]], axis=2), report
