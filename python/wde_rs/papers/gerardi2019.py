"""Gerardi, Martinelli & Silvestri 2019 (arXiv:1902.09423): Tables 2–4 and Figures 1–6."""

from pathlib import Path

import numpy as np

from wde_rs._util.files import write
from wde_rs.api.posterior import Posterior
from wde_rs.api.run import Run
from wde_rs.output import style
from wde_rs.output.curves import overlay
from wde_rs.spec.models import Bins

ESS = 4000
_ROWS = ("ombh2", "omch2", "H0", "omegal", "omegam", "w1", "w2", "w3", "w4", "w5", "w6")
# The paper's means and 68% limits, in the order of _ROWS.
_PRINTED = {
    "Table 2: quintessence, tanh": {
        "quintessence-tanh": "0.02244 ± 0.00021; 0.1164 ± 0.0016; 64.9 +1.6 -1.1; "
        "0.669 +0.017 -0.011; 0.331 +0.011 -0.017; "
        "< -0.745; < -0.921; < -0.911; < -0.888; < -0.806; < -0.700",
        "quintessence-tanh-exp": "0.02244 ± 0.00020; 0.1166 ± 0.0015; 65.2 +1.6 -0.96; "
        "0.671 +0.017 -0.010; 0.329 +0.010 -0.017; "
        "< -0.774; < -0.920; < -0.912; < -0.891; < -0.826; < -0.728",
        "quintessence-tanh-cpz": "0.02242 ± 0.00021; 0.1167 ± 0.0015; 65.3 +1.4 -0.95; "
        "0.672 +0.015 -0.010; 0.328 +0.010 -0.015; "
        "< -0.790; < -0.918; < -0.915; < -0.901; < -0.844; < -0.751",
    },
    "Table 3: quintessence, Gaussian process": {
        "quintessence-gp": "0.02242 +0.00022 -0.00020; 0.1166 ± 0.0015; 62.8 +1.6 -2.0; "
        "0.645 ± 0.020; 0.355 ± 0.020; < -0.86; < -0.91; < -0.91; < -0.91; < -0.81; < -0.63",
        "quintessence-gp-cpz": "0.02241 ± 0.00021; 0.1167 ± 0.0014; 63.4 +2.2 -1.6; "
        "0.651 +0.025 -0.017; 0.349 +0.017 -0.025; "
        "< -0.89; < -0.91; < -0.91; < -0.91; < -0.84; < -0.73",
    },
    "Table 4: Horndeski": {
        "horndeski-tanh": "0.041 +0.012 -0.031; 0.181 +0.084 -0.12; > 76.6; 0.684 ± 0.086; "
        "0.316 ± 0.086; -1.10 +0.30 -0.22; -0.97 +0.36 -0.22; -1.09 +0.60 -0.30; "
        "-1.21 +0.73 -0.39; -1.44 +0.75 -0.63; unconstrained",
        "horndeski-gp": "0.049 +0.017 -0.031; 0.157 +0.067 -0.10; > 79.7; 0.713 ± 0.072; "
        "0.287 ± 0.072; -1.10 +0.28 -0.23; -0.86 +0.26 -0.18; -0.98 +0.44 -0.25; "
        "-1.05 +0.58 -0.34; -1.36 +0.74 -0.62; unconstrained",
    },
}
_FIGURES = {
    2: {
        "No prior": "quintessence-tanh",
        "Exponential prior": "quintessence-tanh-exp",
        "CPZ prior": "quintessence-tanh-cpz",
    },
    3: {"No prior": "quintessence-gp", "CPZ prior": "quintessence-gp-cpz"},
    4: {"Smoothed step": "quintessence-tanh-cpz", "Gaussian process": "quintessence-gp-cpz"},
    5: {"Smoothed step": "generalized-tanh", "Gaussian process": "generalized-gp"},
    6: {"Smoothed step": "horndeski-tanh", "Gaussian process": "horndeski-gp"},
}


def _joins(path: Path) -> None:
    """Figure 1: the three ways to join the same made-up bins."""
    edges, values = (
        np.array([0.85, 0.7, 0.55, 0.4, 0.25, 0.1]),
        [-0.95, -0.8, -0.9, -0.6, -0.7, -0.5],
    )
    a = np.linspace(0.02, 1, 1000)
    joins = {"Step": Bins(edges.tolist(), "step"), "Smoothed step": Bins(edges.tolist())}
    joins["Gaussian process"] = Bins(edges.tolist(), "gp", 0.6)
    with style.figure() as figure:
        axes = figure.add_subplot(xlabel="Scale factor $a$", ylabel="$w(a)$", xlim=(0, 1))
        for (name, model), colour in zip(joins.items(), style.COLOURS, strict=False):
            axes.plot(a, model.w(1 / a - 1, values), color=colour, label=name)
        axes.plot(edges + 0.075, values, "ko", ms=4, label="$w_i$")
        axes.legend()
        figure.savefig(path)


def _table(title: str, printed: dict[str, str], runs: dict[str, Run]) -> str:
    columns = [["", *_ROWS]]
    for name, values in printed.items():
        ours = dict(runs[name].summary().select("name", "68%").iter_rows())
        columns += [[f"`{name}`", *(ours[row] for row in _ROWS)], ["printed", *values.split("; ")]]
    head, *rows = (f"| {' | '.join(cells)} |" for cells in zip(*columns, strict=True))
    return "\n".join([f"### {title}\n", head, "|---" * len(columns) + "|", *rows])


def reproduce(folder: Path) -> str:
    """Write the figures and `tables.md` into `folder`, and return the tables."""
    names = dict.fromkeys(name for figure in _FIGURES.values() for name in figure.values())
    runs = {name: Posterior.from_preset(name).sample(method="nuts", ess=ESS) for name in names}
    curves = {name: run.quantiles("w") for name, run in runs.items()}
    _joins(folder / "figure1.png")
    for number, shown in _FIGURES.items():
        overlay(
            {label: curves[name] for label, name in shown.items()}, folder / f"figure{number}.png"
        )
    tables = "\n\n".join(_table(title, printed, runs) for title, printed in _PRINTED.items())
    write(folder / "tables.md", tables + "\n")
    return tables
