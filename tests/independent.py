"""Random analyses, and slow methods that share only ln P with the package to check them by."""

import numpy as np
from scipy import optimize

import wde_rs as wde

SUPERNOVAE = ["jla", "pantheon", "pantheon-plus", "union3", "des-dovekie", None]
LATE = [["desi-dr2"], ["desi-dr1"], ["eboss-dr16", "sdss-mgs"], ["boss-dr12", "6dfgs"], []]
CMB = ["cmb-early", "cmb-early", "cmb-shift", "planck2018", "planck2015-tt"]
PRIORS = [None, None, ("horndeski", "exp"), ("brans-dicke", "cpz"), ("quintessence", "exp")]


def random_analysis(seed):
    """Sets, a model and a prior. Every third has no CMB."""
    rng = np.random.default_rng(seed)

    def pick(options):
        return options[rng.integers(len(options))]

    data = [*filter(None, [pick(SUPERNOVAE)]), *pick(LATE)] or ["union3"]
    data += ["chronometers"] * (rng.random() < 0.2)
    data += [pick(CMB)] if seed % 3 else ["bbn"] * (rng.random() < 0.2 and len(data) > 1)
    spectra = any(name.startswith("planck") for name in data)
    parameters = {"omk": (-0.1, 0.1)} if rng.random() < 0.15 and not spectra else {}
    n = pick([0, 0, 1, 2, 2, 3, 3, 4, 6, 6, 8, 12, 20, 29])
    if n < 2:
        return wde.Posterior(wde.WCDM() if n else wde.W0WA(), data, parameters=parameters)
    model = wde.Bins(n=n, z_max=pick([1.5, 2.5, 9]), join=pick(["step", "tanh", "gp"]))
    prior = pick(PRIORS)
    return wde.Posterior(model, data, prior and wde.CorrelationPrior(*prior), parameters)


def least_chi2(post, starts=300):
    """The least χ² of climbs from many random starts, the best of them polished by SciPy."""
    rng, (low, high) = np.random.default_rng(0), post.bounds
    guess = post.guess
    shape = np.isin(post.names, [*post.model.names, "omk"])
    reach = np.where(shape, 1, 0.02 if post.spectra_sets else rng.random((20 * starts, 1)))
    points = guess + reach * (rng.uniform(low, high, (20 * starts, len(low))) - guess)
    points = np.vstack([guess, points[np.isfinite(post.core.ln_posterior(points)[0])][:starts]])
    fits = [post.core.fit(point, []) for point in points]
    best = min((fit for fit in fits if not fit.extrapolated), key=lambda fit: fit.chi2)

    def chi2(unit):
        ln_p, outside = post.core.ln_posterior(low + unit * (high - low))
        return 1e6 if outside else min(-2 * ln_p[0], 1e6)

    unit = (best.point - low) / (high - low)
    return min(best.chi2, optimize.minimize(chi2, unit, bounds=[(0, 1)] * len(unit)).fun)


def tempered_samples(post, count=20_000):
    """Sequential Monte Carlo from the ranges to the posterior (Del Moral et al. 2006)."""
    rng, (low, high) = np.random.default_rng(0), post.bounds

    def ln_p(points):
        values = post.core.ln_posterior(points)[0]
        if post.spectra_sets:  # beyond the emulator, a slope leads back to it
            outside = (post.chi2_terms(points)[1] > 0) & np.isfinite(values)
            early = post.observe(guides, points[outside])
            values[outside] = -2000 - np.sum(((early - centres) / scales) ** 2, axis=1) / 2
        return np.nan_to_num(values, nan=-np.inf, neginf=-np.inf)

    guides = [*map(wde.Observable, ["thetastar", "ombh2", "omch2", "ns", "logA", "tau"])]
    centres, scales = [1.041, 0.0223, 0.12, 0.966, 3.06, 0.06], [4e-4, 2e-4, 2e-3, 6e-3, 0.02, 0.01]
    points = rng.uniform(low, high, (20 * count, len(low)))
    points = rng.choice(points[np.isfinite(ln_p(points))], count)
    values, beta, half = ln_p(points), 0.0, count // 2
    while beta < 1:
        step = 1 - beta
        while (weights := np.exp(step * (values - values.max()))).sum() ** 2 < (
            0.6 * count * (weights @ weights)
        ):
            step *= 0.8
        beta = 1.0 if step == 1 - beta else beta + step
        kept = rng.choice(count, count, p=weights / weights.sum())
        points, values = points[kept], values[kept]
        for sweep in range((200 if beta == 1 else 24) + 4 * len(low)):
            own, rest = (slice(half), slice(half, None))[:: 1 if sweep % 2 else -1]
            pairs = points[rest][rng.integers(half, size=(2, half))]
            size = np.exp(rng.uniform(-3, 0, (half, 1)))
            offered = points[own] + size * (pairs[0] - pairs[1])
            found = ln_p(offered)
            accept = beta * (found - values[own]) > np.log(rng.random(half))
            points[own][accept], values[own][accept] = offered[accept], found[accept]
    return points
