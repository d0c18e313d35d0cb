"""Growth, tension and what drives a result: their cost, and how well tension is calibrated."""

import sys
import tempfile

import msgspec
import numpy as np
from scipy import stats

import wde_rs as wde
from benchmarks.timing import command, least, table, walkers
from wde_rs.spec.description import Gaussian

PAIRS = {"gold2018": ("desi-dr2", "desi-dr2"), "desi-dr1-shapefit": ("desi-dr1", None)}
PAIRS["sdss-baoplus"] = ("eboss-dr16", None)


def growth():
    wde.set_threads(1)
    rows, bins = [], wde.Posterior.from_preset("desi-bins").model
    for title, model, cmb in [
        ("w0wa, `cmb-early`", wde.W0WA(), "cmb-early"),
        ("6 bins, `cmb-early`", bins, "cmb-early"),
        ("w0wa, `cmb-planck-lensing`", wde.W0WA(), "cmb-planck-lensing"),
    ]:
        rows.append([title])
        for name, (before, kept) in PAIRS.items():
            sets = [[before], [name, *filter(None, [kept])]]
            posts = [wde.Posterior(model, ["pantheon-plus", cmb, *own]) for own in sets]
            calls = [lambda p=post, x=walkers(post, 256): p(x) for post in posts]  # noqa: B008
            plain, grown = np.min(
                [[least(call, 0.005) for call in calls] for _ in range(200)], axis=0
            )
            rows[-1].append(f"{grown / plain:.2f}")
    table(["A walker's cost with growth, over without", *(f"`{name}`" for name in PAIRS)], rows)
    wde.set_threads(None)


def drivers():
    with tempfile.TemporaryDirectory() as folder:
        out = ("--out", folder, "--overwrite")
        unit = command("run", "desi-bins", *out).seconds
        presets = ("desi-w0wa", "desi-bins", "desi-cmb-w0wa")
        rows = [
            [f"`{name}`", f"{command('drivers', name, *out).seconds / unit:.2f}"]
            for name in presets
        ]
    table(["`wde drivers`", "Times `wde run desi-bins`"], rows)


def calibration():
    post = wde.Posterior(wde.LCDM(), ["desi-dr2", "cmb-early"])
    truth = post.best_fit().params
    chances = [post.mock(k, **truth).tension(["desi-dr2"], 1000, k).p for k in range(300)]

    # DESI is moved along r_d/D, by so much that the noiseless Q has the chance of 3σ.
    exact = post.mock(**truth)
    (term,) = exact.data[0].terms

    def moved(share):
        shifted = Gaussian(term.observables, [share * m for m in term.mean], term.covariance)
        return exact.replace(
            data=[msgspec.structs.replace(exact.data[0], terms=[shifted]), exact.data[1]]
        )

    unit = moved(1.005).tension(["desi-dr2"], 1).q_dmap
    planted = moved(1 + 0.005 * float(stats.chi2.isf(2 * stats.norm.sf(3), 2) / unit) ** 0.5)
    found = planted.tension(["desi-dr2"], 50_000).calibration
    rows = [
        ["KS p-value of 300 consistent mocks", f"{stats.kstest(chances, 'uniform').pvalue:.2f}"]
    ]
    rows.append(["A planted 3σ", f"{found.sigma:.2f} ± {found.sigma_error:.2f}σ"])
    table(["DESI DR2 against `cmb-early`", ""], rows)


def published():
    rows = []
    for cmb, printed in (("cmb-planck-lensing", "2.3σ"), ("cmb-spa", "2.8σ")):
        found = wde.Posterior(wde.LCDM(), ["desi-dr2", cmb]).tension(["desi-dr2"], 20_000)
        sigma = f"{found.sigma:.2f} ± {found.calibration.sigma_error:.2f}σ"
        rows.append(
            [
                f"`{cmb}`",
                f"{found.q_dmap:.2f}",
                sigma,
                f"{found.suspiciousness.sigma:.1f}σ",
                printed,
            ]
        )
    table(["DESI DR2 against", "Q_DMAP", "From mocks", "Suspiciousness", "Published"], rows)


if __name__ == "__main__":
    for part in (growth, drivers, calibration, published):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
