"""Models against data: a paper's table and figures."""

import functools
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wde_rs._util.files import output_folder, write
from wde_rs._util.workers import side_by_side
from wde_rs.analysis import bands, limits
from wde_rs.analysis.chance import chance
from wde_rs.analysis.elsewhere import LookElsewhere, look_elsewhere
from wde_rs.analysis.results import Results
from wde_rs.analysis.significance import WORSE, is_lcdm
from wde_rs.api.cells import Cell, Work, laid_out
from wde_rs.api.comparison import Comparison, varied
from wde_rs.api.posterior import Posterior
from wde_rs.api.run import Run
from wde_rs.output import contours, curves, latex, pages, style, text
from wde_rs.output.style import Destination
from wde_rs.spec.parameters import OPTIONAL
from wde_rs.spec.settings import Sampler, Settings

MOST_OWN = 3  # a model with more parameters has its bands, and no columns
_HEADS = {"Δχ²": r"$\Delta\chi^2$", "σ": r"$\sigma$", "ΔAIC": r"$\Delta$AIC", "ln B": r"$\ln B$"}
_PAIRS = [("w0", "wa"), ("omegam", "w0"), ("omegam", "mnu"), ("omegam", "omk"), ("omegam", "H0")]
_PAIRS += [("omegam", "hrd"), ("omegam", "omegal")]


def _columns(run: Run) -> list[str]:
    sampled = run.posterior.names
    own = [name for name in run.posterior.model.names if name in sampled]
    names = [name for name in ("omegam", "H0") if name in run.names]
    return [*names, *(n for n in OPTIONAL if n in sampled), *(own if len(own) <= MOST_OWN else [])]


def quoted(row: limits.Statistics) -> str:
    """The 68% limits or, where the 95% limit is one-sided, that."""
    return limits.quoted(row, 95 if None in (row["lo95"], row["hi95"]) else 68)


class Grid:
    """Every cell of a grid. `runs` and `failures` are by label, and `table` has a row for each.

    `look_elsewhere` holds, for each combination of data, the significance of the best of its
    models, calibrated as a search among them all.
    """

    def __init__(self, cells: list[Cell]) -> None:
        self.cells = cells
        self.runs = {self._label(cell): cell.run for cell in cells if cell.run}
        self.failures = {self._label(cell): cell.error for cell in cells if cell.error}
        found = [name for run in self.runs.values() for name in _columns(run)]
        usual = ["omegam", "H0", *OPTIONAL, "w0", "wa"]
        self._names = list(dict.fromkeys([*(name for name in usual if name in found), *found]))

    def _label(self, cell: Cell) -> str:
        """What tells a cell from the others."""
        models = {other.model_title for other in self.cells}
        data = {other.data for other in self.cells}
        parts = [cell.model_title] * (len(models) > 1) + [cell.data_title] * (len(data) > 1)
        return ", ".join(parts or [cell.model_title])

    def _numbers(self, cell: Cell) -> dict[str, Any]:
        row: dict[str, Any] = {"model": cell.model, "data": cell.data, "extra": cell.extra}
        statistics = cell.run.statistics if cell.run else {}
        for name in self._names:
            own = statistics[name] if cell.run and name in _columns(cell.run) else None
            row |= {name: own and own["mean"], f"{name}_std": own and own["std"]}
            row[f"{name}_limits"] = own and quoted(own)
        found = None if cell.gains is None else chance([cell.gains], -(cell.delta_chi2 or 0))
        evidence = cell.run.analyses.get("evidence", {}) if cell.run else {}
        return row | {
            "delta_chi2": cell.delta_chi2,
            "p": found and found.p,
            "sigma": found and found.sigma,
            "sigma_error": found and found.sigma_error,
            "sigma_is_bound": found and found.bound,
            "delta_aic": cell.delta_aic,
            "ln_bayes": evidence.get("ln_bayes"),
            "ln_bayes_error": evidence.get("ln_bayes_error"),
            "error": cell.error,
        }

    @functools.cached_property
    def table(self) -> pl.DataFrame:
        return pl.DataFrame([*map(self._numbers, self.cells)], infer_schema_length=None)

    @functools.cached_property
    def look_elsewhere(self) -> dict[str, LookElsewhere]:
        searches: dict[str, list[Cell]] = {}
        for cell in self.cells:
            if cell.gains is not None:
                label = cell.data_title + (f", with {cell.extra}" if cell.extra else "")
                searches.setdefault(label, []).append(cell)
        return {
            label: look_elsewhere(
                {cell.model_title: -(cell.delta_chi2 or 0) for cell in cells},
                {cell.model_title: cell.gains for cell in cells if cell.gains is not None},
            )
            for label, cells in searches.items()
        }

    def _rows(self) -> list[list[str]]:
        rows = [["Model", "Data", *self._names, *_HEADS]]
        for cell, row in zip(self.cells, self.table.iter_rows(named=True), strict=True):
            numbers = [row[key] for key in ("delta_chi2", "sigma", "delta_aic", "ln_bayes")]
            shown = ["" if value is None else f"{value:z.1f}" for value in numbers]
            if _is_worse(cell):
                shown[1] = ""
            elif row["sigma_is_bound"]:
                shown[1] = f"> {shown[1]}"
            elif (row["sigma_error"] or 0) >= 0.1:
                shown[1] += f" ± {row['sigma_error']:.1f}"
            own = [row[f"{name}_limits"] or "" for name in self._names]
            rows.append([cell.model_title, cell.data_title, *own, *shown])
            rows[-1][2] = rows[-1][2] or "failed" * (cell.run is None)
        return [
            list(row)
            for row in zip(*(c for c in zip(*rows, strict=True) if any(c[1:])), strict=True)
        ]

    def _notes(self) -> list[str]:
        notes = ["Limits are 68%, and one-sided ones 95%."]
        if self.table["delta_chi2"].is_not_null().any():
            notes[0] += " The comparisons are with ΛCDM, on the same data and extra parameters."
        if any(_is_worse(cell) and cell.gains is not None for cell in self.cells):
            notes[0] += " A model that fits worse than ΛCDM is given no σ."
        notes += [f"{k}: {v}" for k, v in self.look_elsewhere.items() if len(v.models) > 1]
        for label, run in self.runs.items():
            notes += [f"{label}: {note}" for note in run.goodness.notes]
        return notes + [f"FAILED: {label}: {error}." for label, error in self.failures.items()]

    def latex(self) -> str:
        """The table, as a `tabular`."""
        heads, *rows = self._rows()
        labels = {n: f"${r.posterior.label(n)}$" for r in self.runs.values() for n in _columns(r)}
        cells = ([*map(latex.escaped, row[:2]), *map(latex.number, row[2:])] for row in rows)
        table = latex.tabular([(labels | _HEADS).get(head, head) for head in heads], cells, 2)
        return f"% For the caption: {latex.escaped(self._notes()[0])}\n{table}"

    def contours(
        self,
        x: str | None = None,
        y: str | None = None,
        path: Destination = None,
        ax: Axes | None = None,
    ) -> Figure:
        """The regions of every run that has both parameters: by default w0 and wa, if any has."""
        for pair in [(x, y)] if x and y else _PAIRS:
            runs: dict[str, Results] = {k: r for k, r in self.runs.items() if {*pair} <= {*r.names}}
            if runs:
                return contours.contours(runs, *pair, path, ax=ax)
        raise ValueError(f"no run of the grid has both {pair[0]} and {pair[1]}")

    def plot(self, quantity: str = "w", path: Destination = None) -> Figure:
        """The bands of a `quantity`; with several models, a panel for each combination."""
        shown = [cell for cell in self.cells if cell.run and _has_band(cell.run, quantity)]
        if not shown:
            raise ValueError(f"no run of the grid has a band of {quantity}")
        several = len({cell.model_title for cell in shown}) > 1
        panels: dict[str, dict[str, curves.Band]] = {}
        for cell, run in ((cell, cell.run) for cell in shown if cell.run):
            names = (cell.data_title, cell.model_title)
            band = run.quantiles(quantity, bands.redshifts(run.posterior, (0, 2.5)))
            panels.setdefault(names[not several], {})[names[several]] = band
        with style.figure(7.6, 3.2 * len(panels)) as figure:
            for k, (name, own) in enumerate(panels.items(), 1):
                axes = figure.add_subplot(len(panels), 1, k)
                curves.overlay(own, None, quantity, axes)
                axes.set_title(style.plain(name), loc="left", fontsize=12)
                axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
            if path is not None:
                figure.savefig(path)
        return figure

    def save(self, folder: Path) -> None:
        """Write the tables, the figures, the references and the page."""
        figures = {}
        if self.runs and any(len(run.names) > 1 for run in self.runs.values()):
            figures["contours"] = self.contours()
            models = [{*r.names} for r in self.runs.values() if not is_lcdm(r.posterior)]
            held = [(pair, [{*pair} <= names for names in models]) for pair in _PAIRS]
            pairs = [(pair, all(found)) for pair, found in held if any(found)]
            common = [pair for pair, in_all in pairs if in_all]
            if common and common[0] != pairs[0][0]:
                figures["contours-all"] = self.contours(*common[0])
        for quantity in ("w", "rho"):
            drawn = [run for run in self.runs.values() if _has_band(run, quantity)]
            if any(run.posterior.model.shown == quantity for run in drawn):
                figures[quantity] = self.plot(quantity)
        for name in ("contours", "contours-all", "w", "rho"):
            for path in (folder / f"{name}.png", folder / f"{name}.pdf"):
                write(path, figures[name]) if name in figures else path.unlink(missing_ok=True)
        citations = list(dict.fromkeys(c for run in self.runs.values() for c in run.citations))
        write(folder / "compare.csv", self.table)
        write(folder / "compare.tex", self.latex())
        write(folder / "references.bib", latex.bibtex(citations))
        values = {"rows": self._rows(), "notes": self._notes(), "citations": citations}
        values["models"] = list({_defined(cell): None for cell in self.cells if cell.run})
        write(folder / "compare.html", pages.page("grid", caption="", figures=figures, **values))

    def __repr__(self) -> str:
        return "\n".join([text.aligned(self._rows(), 2), "", *self._notes()])

    def _repr_html_(self) -> str:
        return text.html(self._rows(), "", self._notes())


def _is_worse(cell: Cell) -> bool:
    return (cell.delta_chi2 or 0) > WORSE


def _defined(cell: Cell) -> str:
    """A cell's model, with the priors on which its ln B depends."""
    assert cell.run
    posterior = cell.run.posterior
    own = [p for p in posterior.parameters if p.name in (*posterior.model.names, *OPTIONAL)]
    parts = [posterior.model, posterior.settings.prior, *(f"{p.name} = {p.setting()}" for p in own)]
    return f"{cell.model_title}: " + "; ".join(str(part) for part in parts if part)


def _has_band(run: Run, quantity: str) -> bool:
    if quantity in ("w", "rho") and is_lcdm(run.posterior):
        return False
    return quantity != "w" or run.posterior.model.shown == "w"


def grid(cells: list[Cell], work: Work) -> Grid:
    if work.resume and work.overwrite:
        raise ValueError("resuming cannot overwrite")
    if work.folder:
        output_folder(work.folder, overwrite=work.overwrite or work.resume)
    found = Grid(side_by_side(work, cells))
    if work.folder:
        found.save(work.folder)
    return found


def compare(
    base: Posterior | None = None,
    *,
    models: Sequence[Any] = (),
    data: Sequence[Any] = (),
    extra: Sequence[Any] = (),
    mocks: int = 10_000,
    evidence: bool = True,
    resume: bool = False,
    priors: Sequence[str] | None = None,
    joins: Sequence[str] | None = None,
    bins: Sequence[int] | None = None,
    supernovae: Sequence[str] | None = None,
    drop: bool = False,
    folder: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
) -> Grid | Comparison:
    """A `Grid` of `models`, combinations of `data` and `extra` parameters; or `base`, varied.

    A model is a kind, a model, or a table of its keys with any `name`, `prior` and `parameters`. A
    combination is a list of entries. An extra is a list of names such as "mnu", or their settings.
    What is left out is the base's. Each cell's σ rests on so many `mocks`, and ln B needs
    `evidence`. A `folder` gets the runs, tables and figures, and `resume` reuses what it holds.

    Or else one thing is varied, for a `Comparison`. `priors` are "none", a theory, or
    "theory:shape". `bins` are counts, uniform in a over the base's span. `supernovae` replace the
    base's, and `drop` leaves out each data set in turn.
    """
    if not (models or data or extra):
        if base is None:
            raise ValueError("give models and data for a grid, or a base posterior to vary")
        return varied(
            base,
            priors=priors,
            joins=joins,
            bins=bins,
            supernovae=supernovae,
            drop=drop,
            folder=folder,
            overwrite=overwrite,
        )
    if priors or joins or bins or supernovae or drop:
        raise ValueError("a grid takes none of priors, joins, bins, supernovae and drop")
    settings = base.settings if base else Settings([], sampler=Sampler(seed=1))
    work = Work(mocks, evidence, Path(folder) if folder else None, resume, overwrite)
    return grid(laid_out(settings, models, data, extra), work)
