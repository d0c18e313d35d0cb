"""The evidence, by vegas's adaptive importance sampling (Lepage 2021, arXiv:2009.05112)."""

import msgspec
import numpy as np
import vegas

from wde_rs.arrays import Array
from wde_rs.density import Density
from wde_rs.sampling import prior as priors

PRECISION = 0.02  # in ln Z
WORST_PRECISION = 0.3


class Evidence(msgspec.Struct, frozen=True):
    """ln Z = ln ∫ exp(−χ²_data/2) π(θ) dθ, with the prior π normalised over its ranges.

    `ln_bayes` is ln Z less ΛCDM's, so a positive value favours the model.
    """

    ln_z: float
    ln_z_error: float
    ln_bayes: float
    ln_bayes_error: float

    def __str__(self) -> str:
        return (
            f"ln Z = {self.ln_z:.3f} ± {self.ln_z_error:.3f}. The Bayes factor against ΛCDM is "
            f"ln B = {self.ln_bayes:.3f} ± {self.ln_bayes_error:.3f} (below 0 favours ΛCDM)."
        )


def _ln_integral(density: Density, samples: Array) -> tuple[float, float]:
    """ln ∫ P dθ and its error, in coordinates that whiten the `samples` of P."""
    mean, root = samples.mean(axis=0), np.linalg.cholesky(np.atleast_2d(np.cov(samples.T)))
    white = np.linalg.solve(root, (samples - mean).T)
    # vegas starts from a grid that follows the samples, and reaches well beyond them.
    inner = np.quantile(white, np.linspace(0, 1, 41), axis=1)
    grid = np.vstack([inner[0] - 3, inner[1:-1], inner[-1] + 3]).T
    typical = float(np.mean(density.core.ln_posterior(samples)[0])) + 1.4 * len(mean)

    @vegas.lbatchintegrand  # type: ignore[untyped-decorator]
    def integrand(x: Array) -> Array:
        return np.exp(density.core.ln_posterior(mean + np.asarray(x) @ root.T)[0] - typical)

    rng = np.random.default_rng(0)
    integrator = vegas.Integrator(
        vegas.AdaptiveMap(grid), ran_array_generator=rng.random, maxinc_axis=100
    )
    evaluations = 5000 * (2 + len(mean))
    integrator(integrand, nitn=6, neval=evaluations, alpha=0.3)
    for effort in (1, 4, 16):
        result = integrator(integrand, nitn=8, neval=effort * evaluations, adapt=False)
        if (error := result.sdev / result.mean if result.mean > 0 else np.inf) < PRECISION:
            break
    if not error < WORST_PRECISION:
        raise ValueError(f"the evidence did not converge in {len(mean)} dimensions: use fewer bins")
    return float(np.log(result.mean) + typical + np.log(root.diagonal()).sum()), float(error)


def ln_evidence(density: Density, samples: Array) -> tuple[float, float]:
    """ln Z and its error, from `samples` of the posterior."""
    ln_z, error = _ln_integral(density, samples)
    prior = priors.alone(density)
    separate = density.parameters
    if prior is not None and prior.settings.prior is not None:
        ln_volume, volume_error = _ln_integral(prior, priors.draws(prior))
        ln_z, error = ln_z - ln_volume, float(np.hypot(error, volume_error))
        separate = [parameter for parameter in separate if parameter.name not in prior.names]
    elif prior is not None and "wa" in density.model.names:
        ln_z -= float(np.log(priors.independent(prior, 400_000)[1]))
    # P holds each parameter's own prior at a peak of 1; its peak density normalises it.
    return ln_z + sum(float(priors.marginal(p).logpdf(p.start)) for p in separate), error
