"""Whole commands, with their imports and figures, beside the peers' chains and CAMB's calls."""

import compileall
import statistics
import tempfile
import time
from pathlib import Path

import wde_rs as wde
from benchmarks.timing import camb_seconds, command, peer, process, table


def ess_per_second(post, method, asked):
    """The median over seeds, counting the best fit, burn-in and warm-up."""
    rates = []
    for seed in range(5):
        began = time.perf_counter()
        ess = post.sample(method=method, seed=seed, ess=asked).convergence.ess
        rates.append(min(ess.values()) / (time.perf_counter() - began))
    return statistics.median(rates)


def main():
    compileall.compile_dir(Path(wde.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as folder:
        out = ("--out", folder, "--overwrite")
        ours = command("run", "desi-w0wa", *out, one_core=True, repeats=5)
        chains = {name: peer(name, "chain")[0] for name in ("cosmofit", "cobaya")}
        rows = [
            [name, f"{p.seconds:.2f}", f"{p.megabytes:.0f}", f"{p.seconds / ours.seconds:.1f}"]
            for name, p in ({"`wde run desi-w0wa`": ours} | chains).items()
        ]
        table(["To ESS 1000, on one core", "Seconds", "Peak MB", "Times ours"], rows)

        camb = camb_seconds(wde.Posterior.from_preset("quintessence-tanh")), "a CAMB call"
        numpy = min(process("-c", "import numpy").seconds for _ in range(10)), "importing NumPy"
        bins = command("run", "desi-bins", *out).seconds, "`wde run desi-bins`"
        rows = [[bins[1], f"{bins[0]:.2f}", ""]]
        for words, (seconds, what) in {
            "run desi-horndeski": bins,
            "run quintessence-tanh-cpz": camb,
            "reproduce gerardi2019": camb,
            "significance desi-bins": (chains["cosmofit"].seconds, "cosmofit's chain"),
            "--help": numpy,
        }.items():
            took = command(*words.split(), *(out if words.startswith("r") else ())).seconds
            rows.append([f"`wde {words}`", f"{took:.2f}", f"{took / seconds:.2f} × {what}"])
        table(["On every core", "Seconds", "Which is"], rows)

    rows = []
    for name, asked in (("desi-bins", 1000), ("desi-horndeski", 1000), ("desi-horndeski", 10_000)):
        post = wde.Posterior.from_preset(name)
        emcee, nuts = (ess_per_second(post, method, asked) for method in ("emcee", "nuts"))
        rows.append(
            [f"`{name}` to ESS {asked:,}", f"{emcee:,.0f}", f"{nuts:,.0f}", f"{nuts / emcee:.1f}"]
        )
    table(["Worst parameter's ESS a second", "emcee", "NUTS", "Ratio"], rows)


if __name__ == "__main__":
    main()
