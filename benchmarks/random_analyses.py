"""Random analyses: Δχ² against many starts, and small posteriors against tempered SMC."""

import tempfile

import numpy as np

import wde_rs as wde
from benchmarks.timing import command, table
from tests import independent
from wde_rs.engine.fits import search

ANALYSES, SEEDS = 150, 3


def delta_chi2_error(post):
    lcdm = post.replace(model=wde.LCDM(), prior=None)
    ours = search(post).chi2 - search(lcdm).chi2
    return ours - (independent.least_chi2(post) - independent.least_chi2(lcdm, 30))


def posterior_errors(post):
    """For each sampler and seed, the worst shift of a mean in σ and the worst error in a width."""
    try:
        runs = [post.sample(method=m, seed=k) for m in ("emcee", "nuts") for k in range(SEEDS)]
    except wde.NotConvergedError as error:
        print(f"Stopped: {post}: {error}\n")
        return None
    expected = independent.tempered_samples(post)
    mean, sigma = expected.mean(axis=0), expected.std(axis=0)
    shift = max(abs((run.points.mean(axis=0) - mean) / sigma).max() for run in runs)
    width = max(abs(run.points.std(axis=0) / sigma - 1).max() for run in runs)
    if shift > 0.15 or width > 0.15:
        print(f"Differs: {post}: {shift:.2f}σ, {width:.0%}\n")
    return shift, width


def tail_over_preset():
    """The slowest of ten seeds of a posterior with a thin tail, over `wde run desi-bins`."""
    with tempfile.TemporaryDirectory() as folder:
        settings, out = f"{folder}/tail.toml", ("--out", f"{folder}/run", "--overwrite")
        with open(settings, "w", encoding="utf-8") as file:  # noqa: PTH123
            file.write('data = ["union3", "desi-dr2"]\n')
            file.write('model = { kind = "bins", z_edges = [0.8, 2.5], join = "step" }\n')
        options = [("--method", m, "--seed", k) for m in ("emcee", "nuts") for k in range(1, 11)]
        slowest = max(command("run", settings, *each, *out, repeats=1).seconds for each in options)
        return slowest / command("run", "desi-bins", *out).seconds


def main():
    posts = [independent.random_analysis(seed) for seed in range(ANALYSES)]
    fits = np.array([*map(delta_chi2_error, posts)])
    small = [posterior_errors(post) for post in posts if len(post.model.names) <= 3]
    shift, width = np.max([errors for errors in small if errors], axis=0)
    sampled = f"{len(small) - small.count(None)} of {len(small)}"
    table(
        ["Check", "Analyses", "Worst"],
        [
            ["Δχ² above that of 300 random starts", len(posts), f"{fits.max():.3f}"],
            [f"A mean against tempered SMC, over {2 * SEEDS} runs", sampled, f"{shift:.2f}σ"],
            ["A width, likewise", sampled, f"{width:.0%}"],
            ["Time with a thin tail, over 20 runs", 1, f"{tail_over_preset():.1f} × `desi-bins`"],
        ],
    )


if __name__ == "__main__":
    main()
