"""Time and memory of compressing large supernova surveys, and the cost of sampling them.

    OMP_NUM_THREADS=1 python benchmarks/own_data.py [--dense 20000] [--diagonal 1000000]

Each step runs in a fresh process, on synthetic files and an empty cache. Its memory is that
process's peak, with the interpreter and the input included.
"""

import argparse
import multiprocessing
import os
import resource
import sys
import tempfile
import time
import timeit
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
import scipy.integrate
import scipy.linalg

import wde_rs as wde
from wde_rs.data import load


def write_survey(table, count, matrix=None):
    """Flat ΛCDM magnitudes over Pantheon+'s redshifts; the matrix has 20 systematic modes."""
    random = np.random.default_rng(1)
    z = np.exp(random.uniform(np.log(0.01), np.log(2.26), count))
    grid = np.linspace(0, 2.3, 100_001)
    integral = scipy.integrate.cumulative_simpson((0.3 * (1 + grid) ** 3 + 0.7) ** -0.5, x=grid)
    mu = 43.16 + 5 * np.log10((1 + z) * np.interp(z, grid[1:], integral))
    error = random.uniform(0.1, 0.2, count)
    mu += error * random.standard_normal(count)
    pl.DataFrame({"z": z, "mu": mu, "mu_err": error}).write_csv(table, float_precision=7)
    if matrix:
        modes = 0.005 * random.standard_normal((count, 20))
        covariance = modes @ modes.T.copy()
        covariance[np.diag_indices(count)] += error**2
        np.save(matrix, covariance)


def measured(function, *arguments):
    wall, cpu = time.perf_counter(), time.process_time()
    result = function(*arguments)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    unit = 1 if sys.platform == "darwin" else 1024
    return result, wall, cpu, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def cholesky(matrix):
    covariance = np.load(matrix).T
    factorise = scipy.linalg.cho_factor  # In place and unchecked: SciPy at its fastest.
    return None, *measured(factorise, covariance, True, True, False)[1:]


def in_process(function, *arguments):
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def report(label, result, wall, cpu, peak):
    print(f"{label:<34}{wall:7.1f} s {cpu:7.1f} CPU s {peak / 1e9:6.2f} GB", flush=True)
    return result, cpu, peak


def microseconds_a_walker(supernovae):
    posterior = wde.Posterior(wde.W0WA(), data=[supernovae, "desi-dr2", "cmb-early"])
    point = {"H0": 67.6, "ombh2": 0.0223, "omch2": 0.119, "w0": -0.9, "wa": -0.3}
    scatter = np.random.default_rng(1).normal(1, 1e-3, (256, len(point)))
    walkers = scatter * [point[name] for name in posterior.names]
    return min(timeit.repeat(lambda: posterior(walkers), number=1, repeat=2000)) / 256 * 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--dense", type=int, default=20_000)
    parser.add_argument("--diagonal", type=int, default=1_000_000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["WDE_CACHE_DIR"] = folder
        few, many, matrix = (Path(folder) / name for name in ("few.csv", "many.csv", "few.npy"))
        in_process(write_survey, few, args.dense, matrix)
        in_process(write_survey, many, args.diagonal)

        entry = {"kind": "sn", "table": few, "covariance": matrix, "add_errors": False}
        _, reference, _ = report("SciPy's Cholesky", *in_process(cholesky, matrix))
        dense, cpu, peak = report(f"{args.dense:,}, dense", *in_process(measured, load, [entry]))
        size = matrix.stat().st_size
        print(f"  {cpu / reference:.2f} × the Cholesky's CPU time, {peak / size:.2f} × the matrix")
        report("  again, from the cache", *in_process(measured, load, [entry]))
        entry = {"kind": "sn", "table": many}
        diagonal, *_ = report(f"{args.diagonal:,}, diagonal", *in_process(measured, load, [entry]))

    wde.set_threads(1)
    surveys = {"Pantheon+": "pantheon-plus", "dense": dense[0], "diagonal": diagonal[0]}
    for label, survey in surveys.items():
        print(f"{label} + desi-dr2 + cmb-early: {microseconds_a_walker(survey):.2f} µs a walker")


if __name__ == "__main__":
    main()
