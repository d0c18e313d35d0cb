"""Simulation-based calibration of both samplers, and of a deliberately halved χ²."""

from pathlib import Path

import numpy as np
from scipy import stats

from benchmarks.timing import table
from tests.calibration import ranks, uniformity
from wde_rs.output import style

RUNS, BINS = 300, 10


def main():
    found = {"emcee": ranks("emcee", RUNS), "NUTS": ranks("nuts", RUNS)}
    found["NUTS, χ² halved"] = ranks("nuts", RUNS, halved=True)
    names = list(found["NUTS"])
    table(
        ["", *names], [[k, *(f"{p:.2g}" for p in uniformity(r).values())] for k, r in found.items()]
    )
    with style.figure(9, 4.2) as figure:
        panels = figure.subplots(len(found), len(names), sharex=True, sharey="row")
        for row, (label, rank) in zip(panels, found.items(), strict=True):
            row[0].set_ylabel(label.replace(", ", ",\n"))
            for axes, name in zip(row, names, strict=True):
                axes.axhspan(*stats.binom.interval(0.99, RUNS, 1 / BINS), color="0.88")
                axes.hist(
                    rank[name],
                    np.linspace(0, 1, BINS + 1),
                    histtype="step",
                    color=style.COLOURS[0],
                    lw=1.4,
                )
                axes.set(xlim=(0, 1), xticks=[], title=name if label == "emcee" else "")
        figure.supxlabel("Rank of the truth among the samples", size=12)
        figure.savefig(Path(__file__).parents[1] / "docs/figures/calibration.png", dpi=120)


if __name__ == "__main__":
    main()
