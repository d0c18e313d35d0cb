"""Putting a run, or an analysis of it, into a folder."""

import csv
from pathlib import Path

import msgspec
import numpy as np

from wde_rs import output
from wde_rs._util.files import atomic, write
from wde_rs.analysis import bands
from wde_rs.analysis.records import Record, merged
from wde_rs.analysis.results import Results
from wde_rs.engine.compiled import LogPosterior
from wde_rs.output import folder as folders
from wde_rs.output import layout
from wde_rs.output.chain import read_chain, write_chain
from wde_rs.output.description import read_posterior, same_posterior, write_posterior
from wde_rs.output.latex import bibtex
from wde_rs.output.summary import read_summary, summary_of, write_summary
from wde_rs.sampling.chain import assess_checkpoint
from wde_rs.sampling.convergence import Convergence


def write_triangle(results: Results, folder: Path) -> None:
    with atomic(folder / layout.TRIANGLE) as scratch:
        output.contours.triangle(results, None, scratch)


def _write_bands(results: Results, path: Path) -> None:
    warning = {} if results.converged else {"warning": "not converged"}
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["quantity", "z", *bands.LEVELS, *warning])
        for quantity in bands.quantities(results.posterior):
            for row in zip(*results.quantiles(quantity).values(), strict=True):
                table.writerow([quantity, *row, *warning.values()])


def _write_results(results: Results, folder: Path) -> None:
    """Every file that shows the samples, and with them whether they converged."""
    layout.remove_report(folder)
    write_chain(results.posterior, results.drawn, results.problems, folder)
    _write_bands(results, folder / layout.BANDS)
    write(folder / layout.FIGURE, output.curves.band(results, results.posterior.model.shown))
    write(folder / layout.REFERENCES, bibtex(results.citations))
    if (folder / layout.TRIANGLE).exists():
        write_triangle(results, folder)


def finish(results: Results, folder: Path) -> None:
    """Write `results` where it was begun, keeping the analyses recorded there."""
    with folders.writing(folder):
        results.analyses = merged(read_summary(folder).get("analyses", {}), results.analyses)
        write_posterior(results.posterior, folder)
        _write_results(results, folder)
        write_summary(summary_of(results), folder)
        if results.converged:
            (folder / layout.CHECKPOINT).unlink(missing_ok=True)


def read[Form: Results](form: type[Form], kind: type[LogPosterior], folder: Path) -> Form:
    """The run in a folder that nothing is changing, with a posterior of this `kind`."""
    posterior, summary = read_posterior(kind, folder), read_summary(folder)
    if (folder / layout.CHECKPOINT).exists():
        results = form(posterior, *assess_checkpoint(posterior, folder / layout.CHECKPOINT))
    elif summary:
        report = msgspec.convert(summary["sampler"], Convergence)
        results = form(posterior, read_chain(posterior, folder, report.walkers), report)
    else:
        raise FileNotFoundError(f"{folder} has no samples yet")
    results.analyses = summary.get("analyses", {})
    return results


def _stored(results: Results, folder: Path) -> Results | None:
    """The run in `folder`, if it has samples of the posterior of `results`."""
    try:
        stored = read(Results, type(results.posterior), folder)
    except FileNotFoundError, ValueError:
        return None
    return stored if same_posterior(stored.posterior, results.posterior) else None


def save(results: Results, folder: Path, overwrite: bool) -> None:
    """Make `results` the run of `folder`."""
    with folders.held(folder, overwrite=overwrite):
        stored = _stored(results, folder)
        if stored and np.array_equal(stored.chain, results.chain):
            results.analyses = merged(results.analyses, stored.analyses)
            finish(results, folder)
        else:
            finish(results, folders.stage(results.posterior, folder))
            folders.swap(folder)


def record(results: Results, folder: Path, name: str, result: Record) -> None:
    """Add one analysis of `results` to whatever `folder` has recorded by now."""
    with folders.writing(folder):
        if (stored := _stored(results, folder)) is None:
            raise ValueError(f"{folder} no longer holds the posterior that was analysed")
        problems, summary = stored.problems, read_summary(folder)
        stored.analyses = merged(stored.analyses, {name: result})
        results.analyses = merged(results.analyses, stored.analyses)
        if stored.problems == problems and name != "forecast":
            write_summary((summary or summary_of(stored)) | {"analyses": stored.analyses}, folder)
        else:
            write_summary(summary_of(stored), folder)
            _write_results(stored, folder)
