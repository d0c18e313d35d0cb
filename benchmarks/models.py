"""Formulas and named kinds: their speed, their ranks, and their results beside the papers'."""

import sys
import time

import numpy as np
from scipy import stats

import wde_rs as wde
from benchmarks.timing import least, per_walker, table, walkers
from wde_rs.analysis.significance import against_lcdm
from wde_rs.sampling import prior as priors

DATA = ["pantheon-plus", "desi-dr2", "cmb-early"]
SMOOTH = wde.Formula(w="w0 + wa * (1 - a)**n"), {"n": (0.5, 3)}
# Δχ² with Pantheon+ and with Union3, arXiv:2503.14743.
PUBLISHED = {
    "mirage": (-10.5, -16.2),
    "algebraic-thawing": (-2.9, -6.9),
    "calibrated-thawing": (-1.6, -2.5),
}
RUNS = 60


def speed():
    wde.set_threads(1)
    rows = []
    for model, ranges in [(wde.W0WA(), {}), SMOOTH]:
        build = least(lambda model=model, ranges=ranges: wde.Posterior(model, DATA, None, ranges))
        post = wde.Posterior(model, DATA, None, ranges)
        rows.append(
            [
                f"`{model}`",
                f"{1e6 * per_walker(post, walkers(post, 256)):.2f}",
                f"{1e3 * build:.0f}",
            ]
        )
    table(["Model", "µs a walker", "ms to build"], rows)
    wde.set_threads(None)


def runs():
    rows = []
    for model in (wde.Model("gp"), wde.Model("flexknot", n_max=10)):
        began = time.perf_counter()
        wde.Posterior(model, DATA).sample(seed=1)
        rows.append([f"`{model}`", f"{time.perf_counter() - began:.0f}"])
    table(["Model", "Seconds to sample"], rows)


def published():
    rows = []
    for kind, printed in PUBLISHED.items():
        posts = (
            wde.Posterior(wde.Model(kind), [name, "desi-dr2", "cmb-planck-lensing"])
            for name in ("pantheon-plus", "union3")
        )
        ours = (against_lcdm(post).delta_chi2 for post in posts)
        rows.append([f"`{kind}`", *(f"{a:.1f} ({b})" for a, b in zip(ours, printed, strict=True))])
    table(["Δχ² (published)", "With Pantheon+", "With Union3"], rows)


def ranks():
    """Kolmogorov–Smirnov p-values of the truth's rank in Ω_m and in the curve."""
    rows, z = [], [0.2, 0.7, 1.5]
    for model, ranges in [
        SMOOTH,
        (wde.Bins([0.7, 0.45, 0.25], "linear", quantity="rho"), {"rho": (-1, 3)}),
        (wde.Model("flexknot", n_max=3), {}),
        (wde.Model("gp"), {"sigma_f": {"mean": 0, "sigma": 0.3}}),
    ]:
        ranges = ranges | {"omegam": (0.25, 0.35), "hrd": (95, 105)}
        post, found = wde.Posterior(model, ["union3", "desi-dr2"], None, ranges), []
        truths = priors.independent(post, 10 * RUNS)[0][:RUNS]
        for seed, truth in enumerate(truths):
            mock = post.mock(seed, **dict(zip(post.names, truth, strict=True)))
            points = np.vstack([truth, mock.sample(seed=seed, ess=100).points])
            curves = getattr(model, model.shown)(z, post.dark_energy(points))
            values = np.column_stack([points[:, 0], curves])
            found.append(np.mean(values[1:] < values[0], axis=0))
        chances = (stats.kstest(own, "uniform").pvalue for own in np.transpose(found))
        rows.append([f"`{model}`", *(f"{p:.2g}" for p in chances)])
    table(["Model", "Ω_m", *(f"z = {at}" for at in z)], rows)


if __name__ == "__main__":
    for part in (speed, runs, published, ranks):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
