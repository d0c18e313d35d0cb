"""The speed, memory and coverage of `wde_rs.ohd`. Run with OMP_NUM_THREADS=1."""

import multiprocessing
import resource
import time
from collections.abc import Callable

import numpy as np
from scipy.special import ndtr

from wde_rs import ohd
from wde_rs._util.arrays import Array
from wde_rs.ohd.cosmology import MODELS, PLANCK
from wde_rs.spec import models

REDSHIFTS = [0.3, 0.7, 1.0, 1.5]
SURVEYS, MOCKS = 10, 300


def ours(realisations: int) -> Array:
    bands = ohd.forecast(ohd.chronometers()).bands(realisations=realisations)
    return np.array(bands.w)


def looped(realisations: int) -> Array:
    """The same bands of H, ρ and w, from one `lstsq` a realisation."""
    fit = ohd.forecast(ohd.chronometers())
    data, rng = fit.data, np.random.default_rng(0)
    sigma, z = data.sigma, np.linspace(data.z.min(), data.z.max(), 100)
    design = fit.modes(data.z)[:, : fit.M] / sigma[:, None]
    coefficients = np.empty((realisations, fit.M))
    for row in coefficients:
        row[:] = np.linalg.lstsq(design, data.H / sigma + rng.standard_normal(len(data)))[0]
    H = fit.modes(z)[:, : fit.M] @ coefficients.T
    slope = fit.modes.slope(z)[:, : fit.M] @ coefficients.T
    rho, w = PLANCK.invert(z[:, None], H, slope, rng.standard_normal(realisations))
    return np.array([np.quantile(x, ndtr([0, -1, 1, -2, 2]), axis=1) for x in (H, rho, w)])[-1]


def measure(job: Callable[[int], Array], realisations: int) -> tuple[float, float, Array]:
    """The least CPU time of three runs, the process's peak memory in MB, and the bands of w."""
    seconds = []
    for _ in range(3):
        start = time.process_time()
        w = job(realisations)
        seconds.append(time.process_time() - start)
    return min(seconds), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, w


def speed() -> None:
    jobs = [(looped, 100_000), (ours, 100_000), (ours, 1_000_000)]
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        results = pool.starmap(measure, jobs, chunksize=1)
    print("| Job | Realisations | CPU s | Over the loop | Peak MB | Bands differ by |")
    print("|---|---|---|---|---|---|")
    loop, _, expected = results[0]
    for (job, count), (seconds, memory, w) in zip(jobs, results, strict=True):
        name = "`lstsq` in a loop" if job is looped else "`wde_rs.ohd`"
        differ = np.max(np.abs(w - expected)[:3] / ((expected[2] - expected[1]) / 2))
        row = f"{count:,} | {seconds:.2f} | {seconds / loop:.3f} | {memory:.0f} | {differ:.3f}σ"
        print(f"| {name} | {row} |")


def coverage() -> None:
    lcdm, model1, model2 = MODELS.values()
    w0wa = [ohd.DarkEnergy.of(models.W0WA(), w) for w in ((-0.85, -0.55), (-1.15, 0.5))]
    print("| Truth | Default: M | Coverage | Warned | Paper's rule: M | Coverage |")
    print("|---|---|---|---|---|---|")
    for truth in (lcdm, model1, *w0wa, model2):
        cells = [truth.name]
        for options in ({}, {"rule": "paper", "references": [truth]}):
            runs = [
                ohd.coverage(
                    ohd.chronometers(seed=seed), truth, REDSHIFTS, mocks=MOCKS, seed=seed, **options
                )
                for seed in range(SURVEYS)
            ]
            covered = np.mean([run.covered for run in runs], axis=0)
            cells += [
                f"{np.median([run.M for run in runs]):g}",
                " ".join(f"{c:.2f}" for c in covered),
            ]
            if not options:
                cells.append(f"{np.mean([run.warned for run in runs]):.0%}")
        print(f"| {' | '.join(cells)} |")


def main() -> None:
    speed()
    print()
    coverage()


if __name__ == "__main__":
    main()
