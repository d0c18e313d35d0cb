"""What the peers share: the parameters, the clock, the stopping rule and the command line."""

import argparse
import json
import os
import sys
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

import numpy as np

RANGES = {
    "H0": (40, 100),
    "ombh2": (0.005, 0.1),
    "omch2": (0.001, 0.99),
    "w0": (-3, 1),
    "wa": (-3, 2),
}

# Near the best fit. CAMB gives χ² = 1402.991 (supernovae), 9.496 (BAO) and 2.537 (CMB) here.
POINT = np.array([67.6, 0.02226, 0.1188, -0.85, -0.55])

# The peers' chains start at POINT with the posterior's own covariance as their proposal, so
# they pay for neither burn-in nor tuning.
SIGMA = np.array([0.596, 0.000133, 0.00099, 0.0555, 0.218])
CORRELATION = np.array(
    [
        [1.0, 0.064, 0.051, -0.535, 0.151],
        [0.064, 1.0, -0.491, -0.168, 0.338],
        [0.051, -0.491, 1.0, 0.315, -0.606],
        [-0.535, -0.168, 0.315, 1.0, -0.886],
        [0.151, 0.338, -0.606, -0.886, 1.0],
    ]
)
COVARIANCE = CORRELATION * np.outer(SIGMA, SIGMA)

SEED = 1


def data_file(name: str) -> Path:
    """The path of one of the publishers' files."""
    if "WDE_DATA_DIR" not in os.environ:
        sys.exit("Set WDE_DATA_DIR to the folder that holds the publishers' files.")
    return Path(os.environ["WDE_DATA_DIR"], name).resolve()


def cmb_early() -> Callable[[float, float, float], float]:
    """ln L(100 θ*, ω_b, ω_bc) of the early-universe prior, arXiv:2503.14738."""
    prior = json.loads(data_file("cmb/priors/desi_dr2_early_universe_pr4.json").read_text())
    mean, precision = np.array(prior["mean"]), np.linalg.inv(prior["covariance"])

    def log_likelihood(thetastar: float, ombh2: float, ombch2: float) -> float:
        residual = np.array([thetastar / 100, ombh2, ombch2]) - mean
        return -0.5 * residual @ precision @ residual

    return log_likelihood


def seconds_per_walker(evaluate: Callable[[np.ndarray], object], walkers: int) -> float:
    """The best CPU time of 15 batches after a warm-up; new points each, so no cache answers."""
    rng = np.random.default_rng(SEED)
    seconds = []
    for batch in rng.multivariate_normal(POINT, COVARIANCE, size=(16, walkers)):
        start = time.process_time()
        evaluate(batch)
        seconds.append(time.process_time() - start)
    return min(seconds[1:]) / walkers


def summarise(samples: np.ndarray, weights: np.ndarray) -> dict:
    """The worst parameter's ESS, by emcee's estimator, and the means of a Metropolis chain."""
    from emcee.autocorr import integrated_time

    steps = np.repeat(samples, weights.astype(int), axis=0)
    tau = integrated_time(steps[:, None, :], tol=0)
    return {
        "ess": len(steps) / tau.max(),
        "steps": len(steps),
        "means": dict(zip(RANGES, steps.mean(axis=0), strict=True)),
    }


def main(
    peer: str, likelihood: Callable[[], dict], chain: Callable[[float], dict] | None = None
) -> None:
    """Run the task named on the command line and print its result as one line of JSON."""
    parser = argparse.ArgumentParser(description=f"Time the desi-w0wa posterior in {peer}.")
    tasks = parser.add_subparsers(dest="task", required=True)
    tasks.add_parser("likelihood", help="time one evaluation")
    if chain:
        sample = tasks.add_parser("chain", help="sample until every parameter has the ESS")
        sample.add_argument("ess", type=float, nargs="?", default=1000)
    arguments = parser.parse_args()
    result = likelihood() if arguments.task == "likelihood" else chain(arguments.ess)
    print(json.dumps({"peer": peer, "version": version(peer), **result}))
