"""Whether a chain is long enough, and if not, how long it must be.

The tests are those of Vehtari et al. 2021 (arXiv:1903.08008), and one that no chain can fool: its
widths must match those of an importance sample that was drawn without it.
"""

import math
from typing import NamedTuple

import msgspec
import numpy as np
from scipy import fft
from scipy.special import ndtri

from wde_rs._core import Proposal
from wde_rs._util.arrays import Array, Mask
from wde_rs.engine.compatibility import compressed_cmb
from wde_rs.engine.compiled import LogPosterior
from wde_rs.sampling.samples import Samples
from wde_rs.sampling.trace import Trace
from wde_rs.spec.parameters import RECOMBINATION

BURN_IN = 0.25  # of an emcee chain; NUTS discards its own warm-up
LENGTH = 50  # autocorrelation times, as emcee advises
MAX_RHAT = {"emcee": 1.05, "nuts": 1.01}
MAX_OUTSIDE = 0.005  # the share of the samples that may lie beyond the CMB emulator's limits
MAX_EARLY = 0.025  # the share that may break a compressed CMB set's assumption: a 95% limit's
TAIL_ESS = 400  # of the 5% and 95% quantiles
WIDTH_ERROR = 0.03  # the relative standard error of each σ
WIDTH_SHORTFALL = 0.08  # of a σ from the importance sample's, beyond three of the latter's errors
LEAST_IMPORTANCE_ESS = 100


class Convergence(msgspec.Struct, frozen=True):
    """How sampling went. `tau` is the longest autocorrelation time, in steps.

    `problem` says why the chain has not converged, and is empty if it has. Nested sampling gives
    `ln_mean_likelihood`, over each parameter's own prior, with its error.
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
    ln_mean_likelihood: tuple[float, float] | None = None

    def __str__(self) -> str:
        if self.method == "nested":
            return f"nested: {self.steps:,} sweeps of tempered populations."
        return (
            f"{self.method}: {self.walkers} chains of {self.steps:,} steps, with an "
            f"autocorrelation time of {self.tau:.1f} and R̂ = {self.rhat:.3f}."
        )


class Widths(NamedTuple):
    """Each `gauged` parameter's σ, its standard error, and its kurtosis."""

    sigma: Array
    error: Array
    kurtosis: Array


def with_derived(posterior: LogPosterior, points: Array) -> Array:
    """`points`, with the derived parameters after the sampled ones in the last axis."""
    rows = np.ascontiguousarray(points).reshape(-1, len(posterior.names))
    derived = posterior.derive(rows, scatter=True)
    return np.hstack([rows, derived]).reshape(*points.shape[:-1], -1)


def gauged(posterior: LogPosterior) -> Mask:
    """The parameters whose widths must converge.

    A compressed CMB set allows a rare tail of early dark energy that it does not describe. That
    holds most of the variance of the sound horizons and their epochs, but leaves their limits.
    """
    names = posterior.names + posterior.derived_names
    return ~np.isin(names, RECOMBINATION if compressed_cmb(posterior.data) else ())


def importance_widths(posterior: LogPosterior, proposal: Proposal) -> Widths | None:
    """The widths of the `proposal`'s weighted sample, if it has enough effective points."""
    points, ln_weights = proposal.sample()
    allowed = np.isfinite(ln_weights)
    if not posterior.backend.quick or not allowed.any():
        return None
    weights = np.exp(ln_weights[allowed] - ln_weights.max())
    weights /= weights.sum()
    if 1 / np.sum(weights**2) < LEAST_IMPORTANCE_ESS:
        return None
    values = with_derived(posterior, points.reshape(len(allowed), -1)[allowed])
    squares = (values - weights @ values)[:, gauged(posterior)] ** 2
    variance = np.maximum(weights @ squares, 1e-100)
    error = np.sqrt(weights**2 @ (squares - variance) ** 2 / variance) / 2
    return Widths(np.sqrt(variance), error, weights @ squares**2 / variance**2)


def width_error(asked_ess: int) -> float:
    """The relative standard error that each σ must reach."""
    return max(WIDTH_ERROR, 1 / math.sqrt(asked_ess))


def _times(chain: Array) -> Array:
    """Each parameter's autocorrelation time, from the walkers' chains laid end to end.

    They then share one mean, so a walker that is stuck apart from the others lengthens the time.
    The sum over lags stops at five times itself, as in Sokal 1997 and emcee.
    """
    joined = chain.T.reshape(chain.shape[2], -1)
    count, moves = joined.shape[1], np.ptp(joined, axis=1) > 0
    padded = fft.next_fast_len(2 * count, real=True)
    spectrum = fft.rfft(joined[moves] - joined[moves].mean(axis=1, keepdims=True), padded)
    covariance = fft.irfft(spectrum * spectrum.conj(), padded)[:, :count]
    sums = 2 * covariance.cumsum(axis=1) / covariance[:, :1] - 1
    times = np.ones(len(joined))
    times[moves] = sums[np.arange(len(sums)), np.argmax(np.arange(count) >= 5 * sums, axis=1)]
    return np.maximum(times, 1)


def _split_rhat(chain: Array) -> float:
    """The largest R̂ over the two halves of every walker's chain (Gelman et al. 2013)."""
    half = len(chain) // 2
    if half < 2:
        return math.inf
    halves = np.concatenate([chain[:half], chain[-half:]], axis=1)
    within = halves.var(axis=0, ddof=1).mean(axis=0)
    between = halves.mean(axis=0).var(axis=0, ddof=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        squares = np.nan_to_num(1 - 1 / half + between / within, nan=np.inf, posinf=np.inf)
    return float(np.sqrt(squares.max()))


def _normal_scores(chain: Array) -> Array:
    """Each value replaced by the normal deviate of its rank among its parameter's."""
    columns = np.ascontiguousarray(chain.reshape(-1, chain.shape[2]).T)
    deviates = ndtri((np.arange(columns.shape[1]) + 0.5) / columns.shape[1])
    scores = np.empty_like(columns)
    np.put_along_axis(scores, np.argsort(columns), deviates, axis=1)
    return scores.T.reshape(chain.shape)


def assess(
    posterior: LogPosterior, trace: Trace, widths: Widths | None
) -> tuple[Samples, Convergence]:
    """The samples after burn-in, and how far they are from converging.

    `widths` are the `importance_widths`.
    """
    method, asked = posterior.settings.sampler.method, posterior.settings.sampler.ess
    chain = trace.chain
    chain = chain[int(BURN_IN * len(chain)) :] if method == "emcee" else chain
    longest = _times(chain[..., :-1]).max()
    length = len(chain) / longest
    if method == "emcee":
        # Samples closer than this add to the files, and hardly to the ESS.
        chain = chain[:: max(1, int(min(longest / 2, len(chain) / 20)))]
    values, names = (
        with_derived(posterior, chain[..., :-1]),
        posterior.names + posterior.derived_names,
    )
    count = len(chain) * chain.shape[1]

    ess = count / _times(values)
    scores = _normal_scores(chain[..., :-1])
    rhat = max(_split_rhat(scores), _split_rhat(abs(scores)))
    in_tails = np.concatenate([scores < ndtri(0.05), scores > ndtri(0.95)], axis=2)
    tail_ess = count / _times(in_tails.astype(float)).max()
    wide = np.array(names)[gauged(posterior)]
    squares = (values - values.mean(axis=(0, 1)))[..., gauged(posterior)] ** 2
    variance = np.maximum(squares.mean(axis=(0, 1)), 1e-100)
    spread = squares.var(axis=(0, 1)) / variance**2
    if widths:  # a chain that has not met a tail underrates the kurtosis too
        spread = np.maximum(spread, widths.kurtosis - 1)
    errors = np.sqrt(spread * _times(squares) / count) / 2

    # By what factor each test asks the chain to grow; R̂ − 1 falls as one over its length.
    least_tail_ess, most_error = min(asked, TAIL_ESS), width_error(asked)
    shortfalls = {
        f"it is {length:.0f} autocorrelation times long, not {LENGTH}": LENGTH / length,
        f"{names[ess.argmin()]} has {ess.min():.0f} effective samples, not {asked}": (
            asked / ess.min()
        ),
        f"a tail has {tail_ess:.0f} effective samples, not {least_tail_ess}": (
            least_tail_ess / tail_ess
        ),
        f"the width of {wide[errors.argmax()]} is known to {errors.max():.1%}, not "
        f"{most_error:.1%}": (errors.max() / most_error) ** 2,
        f"rank-normalised R̂ is {rhat:.3f}, over {MAX_RHAT[method]}": (
            (rhat - 1) / (MAX_RHAT[method] - 1)
        ),
    }
    if widths:
        missed = (widths.sigma - 3 * widths.error) / np.sqrt(variance)
        if missed.max() > 1 + WIDTH_SHORTFALL * most_error / WIDTH_ERROR:
            name = wide[missed.argmax()]
            shortfalls[f"importance sampling finds a tail of {name} that the chain has not"] = 2
    report = Convergence(
        method=method,
        steps=trace.steps,
        walkers=chain.shape[1],
        tau=float(longest * trace.thin),
        rhat=min(rhat, 99.0),
        divergences=trace.faults if method == "nuts" else 0,
        camb_failures=trace.faults if method == "emcee" else 0,
        ess=dict(zip(names, ess.tolist(), strict=True)),
        problem="; ".join(reason for reason, factor in shortfalls.items() if factor > 1),
        steps_needed=int(trace.steps * min(max(shortfalls.values()), 1e3)),
    )
    whole = np.concatenate([values, chain[..., -1:]], axis=2)
    return Samples(names, len(posterior.names), whole), report
