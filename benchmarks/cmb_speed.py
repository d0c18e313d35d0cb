"""Posteriors with CMB spectra: one evaluation beside cosmopower-jax and CAMB, and whole runs."""

import compileall
import tempfile
from pathlib import Path

import wde_rs as wde
from benchmarks.timing import camb_seconds, command, peer, per_walker, table, walkers

PRESETS = ["desi-cmb-w0wa", "desi-cmb-bins", "desi-spa-horndeski", "desi-cmb-mnu"]


def evaluations():
    wde.set_threads(1)
    base = wde.Posterior(wde.W0WA(), ["pantheon-plus", "desi-dr2", "cmb-planck-lensing"])
    widest = base.replace(data=["pantheon-plus", "desi-dr2", "cmb-spa"], parameters={"mnu": (0, 5)})
    seconds = {}
    for name, post in {"`cmb-planck-lensing`": base, "`cmb-spa` and `mnu`": widest}.items():
        points = walkers(post, 256)
        seconds[f"Ours, with {name}"] = per_walker(post, points)
        seconds[f"Its gradient, with {name}"] = per_walker(post.gradient, points)
    report = peer("cosmopower", "likelihood")[1]
    seconds[f"cosmopower-jax {report['version']}"] = report["seconds_per_walker"]
    seconds["CAMB"] = camb_seconds(base)
    ours = next(iter(seconds.values()))
    rows = [[name, f"{1e6 * t:.3g}", f"{t / ours:.3g}"] for name, t in seconds.items()]
    table(["On one thread", "µs a walker", "Times the first"], rows)


def commands():
    compileall.compile_dir(Path(wde.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as folder:
        out = ("--out", folder, "--overwrite")
        seconds = {
            f"run {name}": command("run", name, *out, one_core=True, repeats=2).seconds
            for name in ["desi-bins", *PRESETS]
        }
    mocks = command("significance", PRESETS[0], one_core=True, repeats=1)
    seconds[f"significance {PRESETS[0]}"] = mocks.seconds
    unit = seconds["run desi-bins"]
    rows = [[f"`wde {words}`", f"{t:.1f}", f"{t / unit:.1f}"] for words, t in seconds.items()]
    table(["On one core", "Seconds", "Times the first"], rows)


if __name__ == "__main__":
    evaluations()
    commands()
