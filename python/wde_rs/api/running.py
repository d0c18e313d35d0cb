"""From a posterior to a finished run: resuming, and retraining the emulator where it must."""

import os
import sys
from contextlib import suppress
from pathlib import Path

import msgspec

from wde_rs._util.errors import NotConvergedError
from wde_rs._util.files import write
from wde_rs.api.run import Run, emulator_failed
from wde_rs.engine.compiled import LogPosterior
from wde_rs.engine.fits import best_point
from wde_rs.output import folder as folders
from wde_rs.output import saving
from wde_rs.output.description import continued, write_posterior
from wde_rs.output.layout import CHECKPOINT, STAGED
from wde_rs.output.summary import read_summary
from wde_rs.sampling.chain import converge, decided
from wde_rs.sampling.convergence import MAX_OUTSIDE
from wde_rs.spec.description import Spectra

TRAININGS = (300, 300, 450, 600)  # the CAMB calls of each attempt
CONFIRMATIONS = 60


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
        summary = read_summary(folder)
        if summary.get("converged") and not (folder / CHECKPOINT).exists():
            run = Run.read(type(posterior), folder)
            if run.converged:
                return run
        if emulator_failed(summary.get("analyses", {})):
            posterior = posterior.with_emulator(confirmed=False)
        write_posterior(posterior, folder)
    return _sampled(posterior, folder)


def _sampled(posterior: LogPosterior, folder: Path | None) -> Run:
    run = _converge(posterior, folder)
    if run.outside > MAX_OUTSIDE or not run.confirmed:
        run = _confirmed(run, folder)
    if folder:
        saving.finish(run, folder)
    return run


def _converge(posterior: LogPosterior, folder: Path | None) -> Run:
    return Run(posterior, *converge(posterior, folder / CHECKPOINT if folder else None))


def _confirmations(folder: Path | None) -> int:
    """On how many samples to check an emulator: enough to overrule any check on record."""
    analyses = read_summary(folder).get("analyses", {}) if folder else {}
    return int(max(CONFIRMATIONS, analyses.get("verify", {}).get("samples", 0)))


def _confirmed(run: Run, folder: Path | None) -> Run:
    """Train emulators until the posterior lies within one and CAMB confirms it, and cache that."""
    from wde_rs.analysis.verification import Verification, verify
    from wde_rs.training import train

    def again(posterior: LogPosterior) -> Run:
        if folder:
            folders.restart(posterior, folder)
        return _converge(posterior, folder)

    run.posterior.require_real_spectra()
    cached, known = train.cache_file(run.posterior), None
    with suppress(OSError, msgspec.DecodeError):
        known = msgspec.json.decode(cached.read_bytes(), type=tuple[Spectra, Verification])
    if known and run.confirmed:
        term, check = known
        run = again(run.posterior.with_emulator(term))
        if run.outside <= MAX_OUTSIDE:
            run.analyses["verify"] = msgspec.to_builtins(check)
            return run
    for calls in (*TRAININGS, None):
        if run.outside <= MAX_OUTSIDE:
            if run.convergence.problem:
                break  # at the step limit
            check = verify(run.posterior, run.points, _confirmations(folder))
            run.analyses["verify"] = msgspec.to_builtins(check)
            if check.passed:
                run.posterior = run.posterior.with_emulator(confirmed=True)
                with suppress(OSError):
                    write(cached, msgspec.json.encode([run.posterior.emulator, check]))
                break
        if calls:
            print(
                f"The CMB emulator does not hold here. Training one on {calls} CAMB calls.",
                file=sys.stderr,
            )
            run = again(train.retrained(run.posterior, run.points, calls))
    return run


def load(kind: type[LogPosterior], path: str | os.PathLike[str]) -> Run:
    """The run in a folder: finished, still running, or killed."""
    folder = Path(path)
    with folders.reading(folder) as place:
        run = Run.read(kind, place)
    run.folder = folder
    return run
