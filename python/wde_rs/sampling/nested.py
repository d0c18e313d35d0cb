"""The `nested` method: tempered sequential Monte Carlo (Del Moral, Doucet & Jasra 2006).

Populations pass from the prior to the posterior, which finds and weighs every mode and gives the
evidence. Their scatter measures the errors, and more are added until those are small.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special
from tqdm import tqdm

from wde_rs._util.arrays import Array
from wde_rs._util.files import atomic
from wde_rs.engine.compiled import LogPosterior
from wde_rs.engine.fits import best_point
from wde_rs.sampling.convergence import Convergence, with_derived
from wde_rs.sampling.samples import Samples
from wde_rs.sampling.trace import stored

POPULATIONS, SIZE = 16, 256  # in one round
KEPT = 0.6  # the share of the effective samples that each change of temperature keeps
# Particles move until their squared jumps add up to this many variances, in every parameter.
TRAVEL, MAX_SWEEPS = 1.5, 150
MAX_ERROR = 0.05  # in ln Z


class _Populations(NamedTuple):
    """Finished populations in the unit cube, the ln Z that each found, and the sweeps taken."""

    units: Array
    ln_z: Array
    steps: int


class _Cube:
    """The unit cube, mapped to each parameter's own prior.

    H0 is measured from the floor of any θ* valley, and wraps around its range, so it stays uniform.
    """

    def __init__(self, posterior: LogPosterior) -> None:
        self.posterior, (self.low, self.high) = posterior, posterior.bounds
        self.normal = [k for k, parameter in enumerate(posterior.parameters) if parameter.normal]
        normals = [posterior.parameters[k].normal for k in self.normal]
        self.mean, self.sigma = np.reshape(np.array(normals, float), (-1, 2)).T
        self.ends = special.ndtr((posterior.bounds[:, self.normal] - self.mean) / self.sigma)
        bent = posterior.has_recombination and 0 not in self.normal
        self.valley = posterior.core.valley(best_point(posterior)) if bent else None

    def points(self, cube: Array) -> Array:
        points = self.low + cube * (self.high - self.low)
        shares = self.ends[0] + cube[:, self.normal] * (self.ends[1] - self.ends[0])
        points[:, self.normal] = self.mean + self.sigma * special.ndtri(shares)
        if self.valley:
            floor, width = (
                self.valley.floor(points)[:: len(self.low) + 1],
                self.high[0] - self.low[0],
            )
            points[:, 0] = self.low[0] + (floor - self.low[0] + (cube[:, 0] - 0.5) * width) % width
        return np.asarray(points)

    def ln_likelihood(self, cube: Array) -> Array:
        points = self.points(cube)
        priors = np.sum(((points[:, self.normal] - self.mean) / self.sigma) ** 2, axis=1)
        return np.asarray(self.posterior.core.ln_posterior(points)[0] + priors / 2)


def _moved(cube: _Cube, units: Array, ln_l: Array, beta: float, rng: np.random.Generator) -> int:
    """Move the particles in place, along differences of pairs in some of the parameters.

    Whole differences carry a particle between modes. Returns the number of sweeps.
    """
    (count, dimension), pool = units.shape, units.copy()
    travelled, variance = np.zeros(dimension), pool.var(axis=0)
    for sweep in range(MAX_SWEEPS):
        if (travelled > TRAVEL * variance).all():
            return sweep
        chosen = rng.random(units.shape, np.float32) < [1, 0.5, 1 / dimension][sweep % 3]
        chosen[np.arange(count), rng.integers(dimension, size=count)] = True
        gamma = np.minimum(np.exp(rng.uniform(-2, 1, count)) / np.sqrt(chosen.sum(axis=1)), 1)
        first, second = rng.integers(count, size=(2, count))
        jumps = (pool[first] - pool[second]) * (chosen * gamma[:, None])
        proposed = units + jumps
        proposed -= np.floor(proposed)
        offered = cube.ln_likelihood(proposed)
        accept = beta * (offered - ln_l) > np.log1p(-rng.random(count))
        units[accept], ln_l[accept] = proposed[accept], offered[accept]
        travelled += np.sum(jumps[accept] ** 2, axis=0) / count
    return MAX_SWEEPS


def _cooling(ln_l: Array, left: float) -> float:
    """The rise in the inverse temperature, up to `left`, that keeps enough of the particles."""
    excess = ln_l[np.isfinite(ln_l)] - ln_l.max()

    def spare(ln_rise: float) -> float:
        weights = np.exp(np.exp(ln_rise) * excess)
        return float(weights.mean() ** 2 / np.mean(weights**2) - KEPT)

    if spare(np.log(left)) > 0:
        return left
    return float(np.exp(optimize.brentq(spare, -700, np.log(left), xtol=0.01)))


def _resampled(weights: Array, count: int, rng: np.random.Generator) -> NDArray[np.intp]:
    reached = np.cumsum(weights)
    marks = reached[-1] * (1 - rng.random() + np.arange(count)) / count
    return np.asarray(np.searchsorted(reached, marks).clip(max=len(weights) - 1))


def _round(cube: _Cube, rng: np.random.Generator, bar: tqdm) -> _Populations:
    # Extra draws from the prior leave enough where much of it is not allowed.
    units = rng.random((8 * POPULATIONS * SIZE, len(cube.low)))
    ln_l, ln_z, left, steps = cube.ln_likelihood(units), np.zeros(POPULATIONS), 1.0, 0
    if not np.isfinite(ln_l).reshape(POPULATIONS, -1).any(axis=1).all():
        raise ValueError("almost none of the parameters' ranges is allowed: narrow them")
    while left > 0:
        rise = _cooling(ln_l, left)
        ln_weights, left = (rise * ln_l).reshape(POPULATIONS, -1), left - rise
        each = ln_weights.shape[1]
        ln_z += special.logsumexp(ln_weights, axis=1) - np.log(each)
        weights = special.softmax(ln_weights, axis=1)
        kept = np.concatenate(
            [k * each + _resampled(own, SIZE, rng) for k, own in enumerate(weights)]
        )
        units, ln_l = units[kept], ln_l[kept]
        steps += (sweeps := _moved(cube, units, ln_l, 1 - left, rng))
        bar.update(sweeps)
    return _Populations(units.reshape(POPULATIONS, SIZE, -1), ln_z, steps)


def _assess(cube: _Cube, found: _Populations) -> tuple[Samples, Convergence]:
    """The populations, weighted by their evidence and resampled, and how well they agree."""
    posterior, asked, count = cube.posterior, cube.posterior.settings.sampler, len(found.ln_z)
    values = with_derived(
        posterior, cube.points(np.vstack([*found.units])).reshape(count, SIZE, -1)
    )
    weights, means = special.softmax(found.ln_z), values.mean(axis=1)
    error = float(np.std(count * weights, ddof=1) / np.sqrt(count))
    mean = weights @ means
    variance = weights @ np.mean((values - mean) ** 2, axis=1)
    scatter = weights**2 @ (means - mean) ** 2 * count / (count - 1)
    ess = np.minimum((variance + 1e-200) / (scatter + 1e-300), SIZE / np.sum(weights**2))

    names = posterior.names + posterior.derived_names
    shortfalls = {
        f"{names[ess.argmin()]} has {ess.min():.0f} effective samples, not {asked.ess}": asked.ess
        / ess.min(),
        f"ln Z is known to {error:.3f}, not {MAX_ERROR}": (error / MAX_ERROR) ** 2,
    }
    report = Convergence(
        method="nested",
        steps=found.steps,
        walkers=1,
        tau=1.0,
        rhat=1.0,
        divergences=0,
        camb_failures=0,
        ess=dict(zip(names, ess.tolist(), strict=True)),
        problem="; ".join(reason for reason, factor in shortfalls.items() if factor > 1),
        steps_needed=int(found.steps * max(shortfalls.values())),
        ln_mean_likelihood=(float(special.logsumexp(found.ln_z) - np.log(count)), error),
    )
    rng = np.random.default_rng(asked.seed)
    kept = rng.permutation(_resampled(np.repeat(weights, SIZE), count * SIZE, rng))
    rows = values.reshape(count * SIZE, -1)[kept]
    ln_p = posterior.core.ln_posterior(rows[:, : len(posterior.names)].copy())[0]
    return Samples(names, len(posterior.names), np.column_stack([rows, ln_p])[:, None]), report


def _saved(checkpoint: Path) -> _Populations:
    saved = stored(checkpoint)
    return _Populations(saved["units"], saved["ln_z"], int(saved["steps"]))


def assess_checkpoint(posterior: LogPosterior, checkpoint: Path) -> tuple[Samples, Convergence]:
    return _assess(_Cube(posterior), _saved(checkpoint))


def converge(posterior: LogPosterior, checkpoint: Path | None) -> tuple[Samples, Convergence]:
    """Add rounds of populations, after those of any `checkpoint`, until they agree."""
    cube, asked = _Cube(posterior), posterior.settings.sampler
    found = _Populations(np.empty((0, SIZE, len(cube.low))), np.empty(0), 0)
    found = _saved(checkpoint) if checkpoint and checkpoint.exists() else found
    with tqdm(desc="nested", initial=found.steps, leave=False, disable=None) as bar:
        while True:
            if len(found.ln_z):
                samples, report = _assess(cube, found)
                if not report.problem or found.steps >= asked.max_steps:
                    return samples, report
            new = _round(cube, np.random.default_rng([asked.seed or 0, len(found.ln_z)]), bar)
            units, ln_z = np.vstack([found.units, new.units]), np.r_[found.ln_z, new.ln_z]
            found = _Populations(units, ln_z, found.steps + new.steps)
            if checkpoint:
                with atomic(checkpoint) as scratch:
                    np.savez(scratch, units=units, ln_z=ln_z, steps=found.steps)
