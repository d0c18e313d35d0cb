"""Draws from the prior of dark energy's parameters."""

import itertools

import msgspec
import numpy as np
from scipy import stats

from wde_rs._util.arrays import Array
from wde_rs.engine.compiled import LogPosterior
from wde_rs.sampling import nuts
from wde_rs.spec.parameters import Parameter


def alone(posterior: LogPosterior) -> LogPosterior | None:
    """The prior as a posterior with no data; None if it has no parameter to sample."""
    dark = {k: v for k, v in posterior.resolved.parameters.items() if k in posterior.model.names}
    if dark.keys() <= posterior.fixed.keys():
        return None
    settings = msgspec.structs.replace(
        posterior.settings, parameters=dark | {"omegam": 0.3}, data=[]
    )
    return LogPosterior.from_settings(settings, [])


def marginal(parameter: Parameter) -> stats.rv_continuous:
    """A parameter's own prior, before any correlation."""
    low, high = parameter.range
    if parameter.normal is None:
        return stats.uniform(low, high - low)
    mean, sigma = parameter.normal
    return stats.truncnorm((low - mean) / sigma, (high - mean) / sigma, mean, sigma)


def independent(prior: LogPosterior, count: int) -> tuple[Array, float]:
    """Draws from the parameters' own priors, less those with w > 0 early, and the share kept."""
    rng = np.random.default_rng(0)
    points = np.column_stack([marginal(p).ppf(rng.random(count)) for p in prior.parameters])
    allowed = np.isfinite(prior(points))
    return points[allowed], float(allowed.mean())


def draws(prior: LogPosterior, count: int = 4000) -> Array:
    """About `count` draws from a prior that stands `alone`."""
    if prior.settings.prior is None:
        return independent(prior, count)[0]
    # Constant w is a ridge of the prior's maxima; the middle of it is far from the bounds.
    start = prior.core.fit(prior.bounds.mean(axis=0), []).point
    steps = itertools.islice(
        nuts.steps(prior.core.proposal(start, 0), start, 0), count // nuts.CHAINS
    )
    return np.vstack([step.walkers[:, :-1] for step in steps])
