"""Where CAMB is called to train an emulator: around a posterior, and about twice as wide."""

import numpy as np

from wde_rs._util.arrays import Array, reflected
from wde_rs.engine.compiled import LogPosterior
from wde_rs.engine.emulator import INPUTS
from wde_rs.spec.description import Observable

WIDENING = 1.2, 2.5


def widened(posterior: LogPosterior, samples: Array, count: int, rng: np.random.Generator) -> Array:
    """Up to `count` points, each a sample pushed away from the mean, with θ* in place of H0."""
    tried = 8 * count
    factor, picks = rng.uniform(*WIDENING, (tried, 1)), rng.integers(len(samples), size=tried)

    def pushed(values: Array) -> Array:
        return np.asarray(values.mean(axis=0) + factor * (values[picks] - values.mean(axis=0)))

    # Points fold back a little outside the ranges, so that the limits hold up to the bounds.
    low, high = posterior.bounds + [[-0.15], [0.15]] * samples.std(axis=0)
    points = reflected(pushed(samples), low, high)
    if {"tau", "logA"} <= set(posterior.names):  # a fold in τ leaves ln A_s − 2τ as it was
        tau, amplitude = posterior.names.index("tau"), posterior.names.index("logA")
        points[:, amplitude] += 2 * (points - pushed(samples))[:, tau]
    if "H0" in posterior.names:
        _solve_hubble(
            posterior, points, pushed(posterior.observe([Observable("thetastar")], samples))
        )

    seen, inputs = posterior.observe(INPUTS, samples), posterior.observe(INPUTS, points)
    reach = WIDENING[1] * abs(seen - seen.mean(axis=0)).max(axis=0)
    near = (abs(inputs - seen.mean(axis=0)) <= reach + 1e-9).all(axis=1)
    early = posterior.model.w(1e9, posterior.dark_energy(points))
    return np.asarray(points[near & (early < 0)][:count])


def _solve_hubble(posterior: LogPosterior, points: Array, thetastar: Array) -> None:
    """Set each point's H0 by bisection. θ* rises with H0, and is NaN where H0 is too low."""
    column = posterior.names.index("H0")
    points[:, column] = 84
    for halving in range(1, 25):
        over = posterior.observe([Observable("thetastar")], points) > thetastar
        points[:, column] += np.where(over[:, 0], -64, 64) / 2**halving
