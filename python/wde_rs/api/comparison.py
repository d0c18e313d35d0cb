"""One setting varied at a time: how much of a reconstruction is the analyst's choice?"""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
import polars as pl
from matplotlib.figure import Figure

from wde_rs import data
from wde_rs._util.files import output_folder, write
from wde_rs.analysis import bands
from wde_rs.analysis.significance import against_lcdm, is_lcdm
from wde_rs.api.posterior import Posterior
from wde_rs.api.run import Run
from wde_rs.engine.compatibility import require_optical_depth
from wde_rs.output import figures
from wde_rs.spec.description import DataSet, Observable
from wde_rs.spec.models import Bins
from wde_rs.spec.parameters import Parameter, declarations
from wde_rs.spec.settings import CorrelationPrior

REDSHIFTS = (0.0, 0.5, 1.0, 2.0)
_LATEX = {c: f"\\{c}" for c in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
}


def _columns(quantity: str) -> list[str]:
    return [f"{quantity}({z:g})" for z in REDSHIFTS]


@dataclass(frozen=True)
class Comparison:
    """A converged run for each variant, and a `table` of their means and standard deviations."""

    runs: dict[str, Run]
    table: pl.DataFrame

    @property
    def _shown(self) -> str:
        return next(iter(self.runs.values())).posterior.model.shown

    def plot(self, path: figures.Destination = None) -> Figure:
        """Every variant's band of w(z), or of ρ(z) for a model of it. Saved to any `path`."""
        z = max((bands.redshifts(run.posterior) for run in self.runs.values()), key=np.max)
        return figures.overlay(
            {k: bands.band(r.posterior, r.points, self._shown, z) for k, r in self.runs.items()},
            path,
            self._shown,
        )

    def _cells(self, row: dict[str, Any], sign: str) -> list[str]:
        values = [f"{row['omegam']:.3f} {sign} {row['omegam_std']:.3f}"]
        values += [
            f"{row[key]:.2f} {sign} {row[f'{key}_std']:.2f}" for key in _columns(self._shown)
        ]
        return [*values, "-" if row["delta_chi2"] is None else f"{row['delta_chi2']:.1f}"]

    def latex(self) -> str:
        curve = _columns("w" if self._shown == "w" else r"\rho")
        heads = ["", r"$\Omega_\mathrm{m}$", *(f"${head}$" for head in curve), r"$\Delta\chi^2$"]
        lines = [
            rf"\begin{{tabular}}{{l{'c' * (len(heads) - 1)}}}",
            r"\hline",
            " & ".join(heads) + r" \\",
            r"\hline",
        ]
        for row in self.table.iter_rows(named=True):
            cells = (f"${cell}$" for cell in self._cells(row, r"\pm"))
            lines.append(
                " & ".join([row["variant"].translate(str.maketrans(_LATEX)), *cells]) + r" \\"
            )
        return "\n".join([*lines, r"\hline", r"\end{tabular}", ""])

    def __str__(self) -> str:
        rows = [["", "Ω_m", *_columns(self._shown), "Δχ²"]]
        rows += [
            [row["variant"], *self._cells(row, "±")] for row in self.table.iter_rows(named=True)
        ]
        width = max(len(row[0]) for row in rows)
        return "\n".join(
            row[0].ljust(width) + "".join(f"{cell:>16}" for cell in row[1:]) for row in rows
        )


def _row(name: str, run: Run) -> dict[str, Any]:
    posterior, omegam = run.posterior, run.posterior.observe([Observable("omegam")], run.points)
    shown = posterior.model.shown
    w = bands.curves(posterior, run.points, shown, np.array(REDSHIFTS))
    row: dict[str, Any] = {"variant": name}
    for key, values in zip(("omegam", *_columns(shown)), np.hstack([omegam, w]).T, strict=True):
        row |= {key: values.mean(), f"{key}_std": values.std()}
    return row | {"delta_chi2": None if is_lcdm(posterior) else against_lcdm(posterior).delta_chi2}


def _with_prior(base: Posterior, name: str) -> Posterior:
    theory, _, shape = name.partition(":")
    prior = None if name == "none" else CorrelationPrior(theory, shape or "exp")
    dark, parameters = base.model.settable, base.resolved.parameters
    if prior and prior.w_range:
        parameters = {k: v for k, v in parameters.items() if k not in dark}
    return base.replace(prior=prior, parameters=parameters)


def _with_bins(base: Posterior, join: str | None = None, n: int | None = None) -> Posterior:
    if not isinstance(model := base.model, Bins):
        raise ValueError("only a model of bins has joins and a number of bins to vary")
    if n is not None:
        z_max = 1 / model.lower_edges[-1] - 1
        return base.replace(
            model=Bins(
                n=n,
                z_max=z_max,
                join=model.join,
                sharpness=model.sharpness,
                quantity=model.quantity,
            )
        )
    if join == model.join:
        return base
    return base.replace(
        model=msgspec.structs.replace(model, join=join, length=None, sharpness=None)
    )


def _with_data(base: Posterior, without: list[list[DataSet]], *others: str) -> Posterior:
    """`base` without some of its entries' groups of sets, and with `others`."""
    pairs = zip(base.settings.data, base.groups, strict=True)
    entries = [*others, *(entry for entry, group in pairs if group not in without)]
    # Ranges of parameters that only the dropped sets needed go with them.
    needed = declarations(base.settings, base.data, []).values()
    defaults = {each.name: Parameter(each.name, each.range, each.normal) for each in needed}
    usual = {each.name for each in base.parameters if each == defaults.get(each.name)}
    given = {
        k: v for k, v in base.settings.parameters.items() if k not in usual - base.model.settable
    }
    declared = declarations(base.settings, data.load(entries), given).values()
    known = {name for each in declared for name in (each.name, each.alias)}
    return base.replace(data=entries, parameters={k: v for k, v in given.items() if k in known})


def _entry_name(entry: Any, group: list[DataSet]) -> str:
    return entry if isinstance(entry, str) else " + ".join(dataset.name for dataset in group)


def compare(
    base: Posterior,
    *,
    priors: Sequence[str] | None = None,
    joins: Sequence[str] | None = None,
    bins: Sequence[int] | None = None,
    supernovae: Sequence[str] | None = None,
    drop: bool = False,
    folder: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
) -> Comparison:
    """Sample `base` with one thing varied. A `folder` gets the figure, the table and the runs.

    `priors` are "none", a theory, or "theory:shape". `bins` are counts, uniform in a over the
    base's span. `supernovae` replace the base's, and `drop` leaves out each data set in turn.
    """
    if sum(map(bool, (priors, joins, bins, supernovae, drop))) != 1:
        raise ValueError("vary exactly one of priors, joins, bins, supernovae and drop")
    variants = {
        "no prior" if name == "none" else name: _with_prior(base, name) for name in priors or ()
    }
    variants |= {join: _with_bins(base, join=join) for join in joins or ()}
    variants |= {f"{n} bins": _with_bins(base, n=n) for n in bins or ()}
    for name in supernovae or ():
        if not data.load([name])[0].has_supernovae():
            raise ValueError(f"{name} is not a supernova sample")
        variants[name] = _with_data(base, [g for g in base.groups if g[0].has_supernovae()], name)
    if drop:
        variants = {"all data": base}
        for entry, group in zip(base.settings.data, base.groups, strict=True):
            variants[f"without {_entry_name(entry, group)}"] = _with_data(base, [group])
    for variant in variants.values():
        require_optical_depth(variant.data, variant.parameters)
    target = None if folder is None else output_folder(folder, overwrite=overwrite)

    runs = {}
    for index, (name, variant) in enumerate(variants.items(), 1):
        own = target and target / "-".join([str(index), *re.findall(r"[A-Za-z0-9]+", name)])[:60]
        runs[name] = variant.sample(folder=own, overwrite=overwrite)
    comparison = Comparison(
        runs, pl.DataFrame([_row(*item) for item in runs.items()], infer_schema_length=None)
    )
    if target:
        write(target / "compare.png", comparison.plot())
        write(target / "compare.csv", comparison.table)
        write(target / "compare.tex", comparison.latex())
    return comparison
