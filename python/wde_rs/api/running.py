"""From a posterior to a finished run, in a folder or not, and from a folder back to a run."""

import os
from pathlib import Path

from wde_rs._util.errors import NotConvergedError
from wde_rs.api.run import Run
from wde_rs.engine.compiled import LogPosterior
from wde_rs.engine.fits import best_point
from wde_rs.output import folder as folders
from wde_rs.output import saving
from wde_rs.output.description import continued, write_posterior
from wde_rs.output.layout import CHECKPOINT, STAGED
from wde_rs.output.summary import read_summary
from wde_rs.sampling.chain import converge, decided


def sample(
    posterior: LogPosterior, path: str | os.PathLike[str] | None, resume: bool, overwrite: bool
) -> Run:
    """Sample to convergence, with checkpoints and then results in any folder at `path`."""
    if resume and (path is None or overwrite):
        raise ValueError("resuming needs a folder, and cannot overwrite it")
    if path is None:
        run = _sampled(decided(posterior), None)
    else:
        folder, asked = Path(path), decided(posterior)
        with folders.held(folder, overwrite=overwrite, resume=resume):
            begun = _begun(posterior, folder) if resume else None
            posterior, place = begun or (asked, _begin(asked, folder))
            run = _resumed(posterior, place) if begun else _sampled(posterior, place)
            if place != folder:
                folders.swap(folder)
        run.folder = folder
    if not run.converged:
        raise NotConvergedError(run, run.problems)
    return run


def _begin(posterior: LogPosterior, folder: Path) -> Path:
    """Where to sample: beside the folder's run, if it has one."""
    best_point(posterior)  # bad settings must fail before they are written
    staged = folders.stage(posterior, folder)
    if folders.holds_run(folder):
        return staged
    folders.swap(folder)
    return folder


def _begun(posterior: LogPosterior, folder: Path) -> tuple[LogPosterior, Path] | None:
    """The run to continue and where it is: one that was to replace the folder's, or else that."""
    refusals = []
    for place in filter(folders.holds_run, (folder / STAGED, folder)):
        try:
            return decided(continued(posterior, place)), place
        except ValueError as refusal:
            refusals.append(refusal)
    if refusals:
        raise ValueError(f"cannot resume {folder}: {refusals[0]}")
    return None


def _resumed(posterior: LogPosterior, folder: Path) -> Run:
    with folders.writing(folder):
        if read_summary(folder) and not (folder / CHECKPOINT).exists():
            run = saving.read(Run, type(posterior), folder)
            if not run.convergence.problem:
                return run
        write_posterior(posterior, folder)
    return _sampled(posterior, folder)


def _sampled(posterior: LogPosterior, folder: Path | None) -> Run:
    run = Run(posterior, *converge(posterior, folder / CHECKPOINT if folder else None))
    if folder:
        saving.finish(run, folder)
    return run


def load(kind: type[LogPosterior], path: str | os.PathLike[str]) -> Run:
    """The run in a folder: finished, still running, or killed."""
    folder = Path(path)
    with folders.reading(folder) as place:
        run = saving.read(Run, kind, place)
    run.folder = folder
    return run
