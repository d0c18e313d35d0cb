"""Putting a run, or an analysis of it, into a folder."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from wde_rs._util.files import atomic, write
from wde_rs.analysis import bands
from wde_rs.analysis.records import Record, merged
from wde_rs.output import folder as folders
from wde_rs.output import layout
from wde_rs.output.chain import write_chain
from wde_rs.output.description import same_posterior, write_posterior
from wde_rs.output.summary import read_summary, summary_of, write_summary

if TYPE_CHECKING:
    from wde_rs.api.run import Run


def write_triangle(run: "Run", folder: Path) -> None:
    with atomic(folder / layout.TRIANGLE) as scratch:
        run.triangle(path=scratch)


def _write_results(run: "Run", folder: Path) -> None:
    """Every file that shows the samples, and with them whether they converged."""
    layout.remove_report(folder)
    write_chain(run.posterior, run.chain, run.problems, folder)
    table = pl.concat(
        run.band(q).select(pl.lit(q).alias("quantity"), pl.all())
        for q in bands.quantities(run.posterior)
    )
    if not run.converged:
        table = table.with_columns(warning=pl.lit("not converged"))
    write(folder / layout.BANDS, table)
    write(folder / layout.FIGURE, run.plot())
    if (folder / layout.TRIANGLE).exists():
        write_triangle(run, folder)


def finish(run: "Run", folder: Path) -> None:
    """Write `run` where it was begun, keeping the analyses recorded there."""
    with folders.writing(folder):
        run.analyses = merged(read_summary(folder).get("analyses", {}), run.analyses)
        write_posterior(run.posterior, folder)
        _write_results(run, folder)
        write_summary(summary_of(run), folder)
        if run.converged:
            (folder / layout.CHECKPOINT).unlink(missing_ok=True)


def _stored(run: "Run", folder: Path) -> "Run | None":
    """The run in `folder`, if it has samples of the posterior of `run`."""
    try:
        stored = run.read(type(run.posterior), folder)
    except (FileNotFoundError, ValueError):
        return None
    return stored if same_posterior(stored.posterior, run.posterior) else None


def save(run: "Run", folder: Path, overwrite: bool) -> None:
    """Make `run` the run of `folder`."""
    with folders.held(folder, overwrite=overwrite):
        stored = _stored(run, folder)
        if stored and np.array_equal(stored.chain, run.chain):
            run.analyses = merged(run.analyses, stored.analyses)
            finish(run, folder)
        else:
            finish(run, folders.stage(run.posterior, folder))
            folders.swap(folder)


def record(run: "Run", folder: Path, name: str, result: Record) -> None:
    """Add one analysis of `run` to whatever `folder` has recorded by now."""
    with folders.writing(folder):
        if (stored := _stored(run, folder)) is None:
            raise ValueError(f"{folder} no longer holds the posterior that was analysed")
        problems, summary = stored.problems, read_summary(folder)
        stored.analyses = merged(stored.analyses, {name: result})
        run.analyses = merged(run.analyses, stored.analyses)
        if stored.problems == problems:
            write_summary((summary or summary_of(stored)) | {"analyses": stored.analyses}, folder)
        else:
            write_summary(summary_of(stored), folder)
            _write_results(stored, folder)
