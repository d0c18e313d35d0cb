"""One setting varied at a time: how much of a reconstruction is the analyst's choice?"""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wde_rs import data
from wde_rs._util.files import output_folder, write
from wde_rs._util.workers import side_by_side
from wde_rs.analysis import bands
from wde_rs.analysis.significance import against_lcdm, is_lcdm
from wde_rs.api.posterior import Posterior
from wde_rs.api.run import Run
from wde_rs.data.records import title
from wde_rs.engine.compatibility import require_held
from wde_rs.engine.offsets import offsets_of
from wde_rs.output import curves, latex, text
from wde_rs.output.style import Destination
from wde_rs.spec.description import DataSet, Observable
from wde_rs.spec.models import Bins
from wde_rs.spec.parameters import Parameter, constrained, declarations
from wde_rs.spec.settings import CorrelationPrior, Settings

REDSHIFTS = (0.0, 0.5, 1.0, 2.0)


def _legend(variant: str) -> str:
    before, without, name = variant.rpartition("without ")
    return before + without + title(name)


def _columns(quantity: str) -> list[str]:
    return [f"{quantity}({z:g})" for z in REDSHIFTS]


@dataclass(frozen=True, repr=False)
class Comparison:
    """A converged run for each variant, and a `table` of their means and standard deviations."""

    runs: dict[str, Run]
    table: pl.DataFrame

    @property
    def _shown(self) -> str:
        return next(iter(self.runs.values())).posterior.model.shown

    def plot(self, path: Destination = None, ax: Axes | None = None) -> Figure:
        """Every variant's band of w(z), or of ρ(z) for a model of it. Saved to any `path`."""
        z = max((bands.redshifts(run.posterior) for run in self.runs.values()), key=np.max)
        shown = {_legend(name): run.quantiles(self._shown, z) for name, run in self.runs.items()}
        return curves.overlay(shown, path, self._shown, ax)

    def _rows(self) -> list[list[str]]:
        rows = [["", "Ω_m", *_columns(self._shown), "Δχ²"]]
        for row in self.table.iter_rows(named=True):
            cells = [row["variant"], f"{row['omegam']:.3f} ± {row['omegam_std']:.3f}"]
            cells += [f"{row[key]:.2f} ± {row[f'{key}_std']:.2f}" for key in _columns(self._shown)]
            rows.append([*cells, "-" if row["delta_chi2"] is None else f"{row['delta_chi2']:.1f}"])
        return rows

    def latex(self) -> str:
        curve = _columns("w" if self._shown == "w" else r"\rho")
        heads = ["", r"$\Omega_\mathrm{m}$", *(f"${head}$" for head in curve), r"$\Delta\chi^2$"]
        rows = ([latex.escaped(name), *map(latex.number, rest)] for name, *rest in self._rows()[1:])
        return latex.tabular(heads, rows)

    def __repr__(self) -> str:
        return text.aligned(self._rows())

    def _repr_html_(self) -> str:
        return text.html(self._rows())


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


def with_data(settings: Settings, before: list[DataSet], entries: list[Any]) -> Settings:
    """`settings` on other data. Entries under [parameters] that nothing then needs are dropped."""
    after, given = data.load(entries), dict(settings.parameters)
    # A range that is only the default does not ask for its parameter.
    for each in declarations(settings, before, []).values():
        usual = Parameter(each.name, each.range, each.normal).setting()
        if each.name not in settings.model.settable and given.get(each.name) == usual:
            del given[each.name]

    def known(sets: list[DataSet]) -> set[str | None]:
        declared = declarations(settings, sets, given)
        offsets = [name for survey in offsets_of(sets, declared) for name in survey.names]
        aliases = [each.alias for each in declared.values()]
        return {*declared, *aliases, *constrained(given, declared, offsets)}

    dropped = known(before) - known(after)
    kept = {name: setting for name, setting in given.items() if name not in dropped}
    return msgspec.structs.replace(settings, data=entries, parameters=kept)


def _with_data(base: Posterior, without: list[list[DataSet]], *others: str) -> Posterior:
    """`base` without some of its entries' groups of sets, and with `others`."""
    pairs = zip(base.settings.data, base.groups, strict=True)
    entries = [*others, *(entry for entry, group in pairs if group not in without)]
    return Posterior.from_settings(
        with_data(base.settings, base.data, entries), executor=base.executor
    )


def _entry_name(entry: Any, group: list[DataSet]) -> str:
    return entry if isinstance(entry, str) else " + ".join(dataset.name for dataset in group)


def varied(
    base: Posterior,
    *,
    priors: Sequence[str] | None,
    joins: Sequence[str] | None,
    bins: Sequence[int] | None,
    supernovae: Sequence[str] | None,
    drop: bool,
    folder: str | os.PathLike[str] | None,
    overwrite: bool,
) -> Comparison:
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
        require_held(variant.data, variant.parameters)
    target = None if folder is None else output_folder(folder, overwrite=overwrite)

    def sampled(numbered: tuple[int, str]) -> tuple[Run, dict[str, Any]]:
        index, name = numbered
        own = target and target / "-".join([str(index), *re.findall(r"[A-Za-z0-9]+", name)])[:60]
        run = variants[name].sample(folder=own, overwrite=overwrite)
        return run, _row(name, run)

    runs, rows = zip(*side_by_side(sampled, list(enumerate(variants, 1))), strict=True)
    comparison = Comparison(
        dict(zip(variants, runs, strict=True)), pl.DataFrame(rows, infer_schema_length=None)
    )
    if target:
        write(target / "compare.png", comparison.plot())
        write(target / "compare.csv", comparison.table)
        write(target / "compare.tex", comparison.latex())
    return comparison
