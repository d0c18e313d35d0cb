"""cosmopower-jax's ΛCDM networks for TT, TE and EE, and plik_lite, under one jit.

It has no dark energy, lensing, supernovae or BAO, so it does less than the posterior beside it.
"""

import time

import jax
import jax.numpy as jnp
import numpy as np
from cosmopower_jax.cosmopower_jax import CosmoPowerJAX

from benchmarks.peers import common

BATCHES = (32, 128, 512)
BINS = {"tt": 215, "te": 199, "ee": 199}
# ω_b, ω_c, h, τ, n_s and ln 10¹⁰A_s, near the best fit.
POINT = np.array([0.02238, 0.1201, 0.6732, 0.0543, 0.96605, 3.0448])
SQUARED_MICROKELVIN = 2.7255e6**2


def plik_lite() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The bins' weights on ℓ = 2 … 2508, the bandpowers, and the matrix that whitens them."""
    folder = common.data_file("cmb/planck2018_plik_lite")
    low, high, weights = (
        np.loadtxt(folder / f"{name}.dat") for name in ("blmin", "blmax", "bweight")
    )
    offsets = np.arange(2507) - 28
    inside = (low[:215, None] <= offsets) & (offsets <= high[:215, None])
    lower = np.tril(
        np.fromfile(folder / "c_matrix_plik_v22.dat", count=613**2, offset=4).reshape(613, -1)
    )
    root = np.linalg.cholesky(lower + np.tril(lower, -1).T)
    measured = np.loadtxt(folder / "cl_cmb_plik_v22.dat")[:, 1]
    return inside * weights[offsets] * SQUARED_MICROKELVIN, measured, np.linalg.inv(root)


def likelihood() -> dict:
    networks = {name: CosmoPowerJAX(probe=f"cmb_{name}") for name in BINS}
    binning, measured, whitening = map(jnp.asarray, plik_lite())

    @jax.jit
    def chi2(theta):
        binned = [networks[name].predict(theta) @ binning[:count].T for name, count in BINS.items()]
        return jnp.sum(((jnp.hstack(binned) - measured) @ whitening.T) ** 2, axis=1)

    rng, seconds = np.random.default_rng(common.SEED), {}
    for count in BATCHES:
        times = []
        for theta in POINT * rng.normal(1, 1e-3, (16, count, len(POINT))):
            start = time.process_time()
            chi2(theta).block_until_ready()
            times.append(time.process_time() - start)
        seconds[count] = min(times[1:]) / count
    batch = min(seconds, key=seconds.get)
    at_point = float(chi2(np.tile(POINT, (batch, 1)))[0])
    return {
        "seconds_per_walker": seconds[batch],
        "batch": batch,
        "chi2": {"planck-highl": at_point},
    }


if __name__ == "__main__":
    common.main("cosmopower-jax", likelihood)
