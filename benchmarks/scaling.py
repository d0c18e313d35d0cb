"""Every feature through every interface, from small inputs to large."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np

import wde_rs as wde
from benchmarks.timing import command, least, table, walkers

BINS, WALKERS = [1, 6, 29, 100], [1, 256, 100_000]
OTHERS = ["desi-dr2", "cmb-early"]


def binned(n, join="tanh", supernovae="pantheon-plus"):
    return wde.Posterior(
        wde.Bins(n=n, z_max=2.5, join=join),
        [supernovae, *OTHERS],
        wde.CorrelationPrior("horndeski"),
    )


def microseconds(post, count):
    points = walkers(post, count)
    return 1e6 * least(lambda: post(points), 0.2) / count


def in_the_crate(post, folder):
    post.export(path := Path(folder, "posterior.json"))
    example = ["cargo", "run", "--quiet", "--release", "--package", "wde", "--example", "exported"]
    printed = subprocess.check_output(
        [*example, "--", path, *map(str, walkers(post, 1)[0])], text=True
    )
    return ", ".join(f"{float(line.split()[2]):.2f}" for line in printed.splitlines()[1:])


def evaluation(folder):
    rows = []
    for n, join in [*((n, "tanh") for n in BINS), (100, "step"), (100, "gp")]:
        post = binned(n, join)
        times, (nodes, operations) = (
            [microseconds(post, count) for count in WALKERS],
            post.core.size(),
        )
        python = ", ".join(f"{t:.2f}" for t in times)
        rows.append(
            [
                f"{n} {join}",
                nodes,
                python,
                in_the_crate(post, folder),
                f"{operations / times[1] / 1e3:.0f}",
            ]
        )
    table(["Bins", "Nodes", "µs a walker from Python", "From Rust", "Operations a ns"], rows)

    rng, rows = np.random.default_rng(0), []
    for count in (22, 1000, 20_000):
        z = rng.uniform(0.01, 2.2, count)
        distance = wde.Posterior(wde.LCDM(), ["jla"]).predict(
            "DM", grid := np.linspace(0, 2.2, 2000), omegam=0.31
        )
        mu = 5 * np.log10((1 + z) * np.interp(z, grid, distance)) + rng.normal(0, 0.1, count)
        own = {"kind": "sn", "table": {"z": z, "mu": mu, "error": np.full(count, 0.1)}}
        built = least(lambda own=own: binned(6, supernovae=own))
        rows.append(
            [
                f"{count:,}",
                f"{1e3 * built:.0f}",
                f"{microseconds(binned(6, supernovae=own), 256):.2f}",
            ]
        )
    table(["Supernovae, with 6 bins", "ms to build", "µs a walker"], rows)


def calls():
    columns = []
    for n in BINS:
        post = binned(n)
        run, best = post.sample(seed=1), post.best_fit().params
        work = {
            "Posterior(…)": lambda n=n: binned(n),
            "chi2(…)": lambda post=post, best=best: post.chi2(**best),
            "derived(…)": lambda post=post, best=best: post.derived(**best),
            "best_fit()": post.best_fit,
            "profile(…), 20 values": lambda post=post: post.profile("H0", np.linspace(66, 69, 20)),
            "significance(100)": lambda post=post: post.significance(100),
            "sample()": lambda post=post: post.sample(seed=1),
            'band("w")': lambda run=run: run.band("w", np.linspace(0, 2, 201)),
            'band("H")': lambda run=run: run.band("H", np.linspace(0, 2, 201)),
            "evidence()": run.evidence,
        }
        columns.append([f"{1e3 * least(call, 0.2, 2):,.2f}" for call in work.values()])
    table(["ms, by bins", *BINS], zip((f"`{name}`" for name in work), *columns, strict=True))


def commands(folder):
    run, out = Path(folder, "run"), f"--out {Path(folder, 'out')} --overwrite"
    lines = [
        "data list",
        f"init desi-bins --out {Path(folder, 'run.toml')}",
        f"run desi-planck-bins --out {run}",
        f"significance {run}",
        f"evidence {run}",
        f"report {run}",
        f"verify {run}",
        f"tension desi-w0wa {out}",
        f"drivers desi-w0wa {out}",
        f"forecast desi-w0wa --truth wa=-0.5 {out}",
        f"ohd ohd-2013 {out}",
        f"forecast {out}",
        f"reproduce yu2013 {out}",
        f"data rebuild --out {Path(folder, 'data')}",
    ]
    rows = []
    for line in lines:
        done = command(*line.split(), repeats=1)
        shown = line.split(" --out")[0].replace(str(run), "RUN")
        rows.append([f"`wde {shown}`", f"{done.seconds:.1f}", f"{done.megabytes:.0f}"])
    table(["Command", "Seconds", "Peak MB"], rows)


def main():
    with tempfile.TemporaryDirectory() as folder:
        wde.set_threads(1)
        evaluation(folder)
        wde.set_threads(None)
        calls()
        commands(folder)


if __name__ == "__main__":
    main()
