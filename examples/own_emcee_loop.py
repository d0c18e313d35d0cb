"""Your own emcee loop, with a likelihood of your own added in Python."""

import emcee
import numpy as np

import wde_rs as wde

post = wde.Posterior(wde.W0WA(), data=["pantheon-plus", "desi-dr2", "cmb-early"])


def log_prob(theta):
    """Our posterior times a local measurement of H0 = 70.4 ± 1.9, for all walkers at once."""
    hubble = theta[:, post.names.index("H0")]
    return post(theta) - 0.5 * ((hubble - 70.4) / 1.9) ** 2


best = np.array(list(post.best_fit().params.values()))
start = best * (1 + 1e-4 * np.random.default_rng(1).standard_normal((64, len(best))))
sampler = emcee.EnsembleSampler(*start.shape, log_prob, vectorize=True)
sampler.run_mcmc(start, 4000)

print(f"The longest autocorrelation time is {sampler.get_autocorr_time(tol=30).max():.0f} steps.")
for name, values in zip(post.names, sampler.get_chain(discard=1000, flat=True).T, strict=True):
    print(f"{name} {values.mean():.5f} ± {values.std():.5f}")
