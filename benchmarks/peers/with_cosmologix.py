"""cosmologix: its own likelihoods in float64, under one jit and vmap.

Its `PR4` is the early-universe prior with θ_MC in place of θ*, and its `DESIDR2` has the paper's
rounded table and fitted r_d, so those two χ² differ a little from CAMB's.
"""

import jax
import jax.numpy as jnp
import numpy as np
from cosmologix import likelihoods, parameters

from benchmarks.peers import common

BATCHES = (4, 8, 16, 32, 64)


def pantheon_plus() -> likelihoods.MuMeasurements:
    """The 1590 supernovae above z = 0.01, with the offset projected out of the whitening matrix."""
    folder = common.data_file("sn/pantheon_plus")
    table = np.genfromtxt(folder / "Pantheon+SH0ES.dat", names=True)
    covariance = np.loadtxt(folder / "Pantheon+SH0ES_STAT+SYS.cov.gz", skiprows=1)
    keep = table["zHD"] > 0.01
    covariance = covariance.reshape(len(table), -1)[np.ix_(keep, keep)]
    table = table[keep]

    # cosmologix knows one redshift, so the heliocentric factor of D_L goes into the data.
    mu = table["m_b_corr"] - 5 * np.log10((1 + table["zHEL"]) / (1 + table["zHD"]))
    supernovae = likelihoods.MuMeasurements(table["zHD"], mu, covariance)
    offset = supernovae.upper_factor.sum(axis=1)
    offset /= jnp.linalg.norm(offset)
    supernovae.upper_factor -= jnp.outer(offset, offset @ supernovae.upper_factor)
    return supernovae


def likelihood() -> dict:
    supernovae, bao, cmb = pantheon_plus(), likelihoods.DESIDR2(), likelihoods.PR4()
    matrix = supernovae.upper_factor
    low, high = np.transpose(list(common.RANGES.values()))

    def chi2(theta, matrix):
        H0, ombh2, omch2, w0, wa = theta
        params = parameters.get_cosmo_params(
            H0=H0,
            Omega_b_h2=ombh2,
            Omega_bc=(ombh2 + omch2) / (H0 / 100) ** 2,
            w=w0,
            wa=wa,
            Neff=3.044,
            M=0.0,
        )
        residuals = {
            "pantheon-plus": matrix @ supernovae.residuals(params),
            "desi-dr2": bao.weighted_residuals(params),
            "cmb-early": cmb.weighted_residuals(params),
        }
        return {name: r @ r for name, r in residuals.items()}

    def log_posterior(theta, matrix):
        inside = jnp.all((low < theta) & (theta < high))
        return jnp.where(inside, -0.5 * sum(chi2(theta, matrix).values()), -jnp.inf)

    # The matrix is an argument: closed over, it would be compiled in as a 20 MB constant.
    batched = jax.jit(jax.vmap(log_posterior, in_axes=(0, None)))
    seconds = {
        n: common.seconds_per_walker(lambda theta: batched(theta, matrix).block_until_ready(), n)
        for n in BATCHES
    }
    batch = min(seconds, key=seconds.get)
    at_point = jax.jit(chi2)(common.POINT, matrix)
    return {
        "seconds_per_walker": seconds[batch],
        "batch": batch,
        "chi2": {name: float(value) for name, value in at_point.items()},
    }


if __name__ == "__main__":
    common.main("cosmologix", likelihood)
