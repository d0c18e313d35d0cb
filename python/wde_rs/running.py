"""From a posterior to a finished run: resuming, and retraining the emulator where it must."""

import os
import sys
from pathlib import Path

import msgspec

from wde_rs.density import Density
from wde_rs.errors import NotConvergedError
from wde_rs.files import write
from wde_rs.fitting import best_point
from wde_rs.likelihoods import Spectra
from wde_rs.results import folder as store
from wde_rs.run import Run, emulator_failed
from wde_rs.sampling.chain import assess_checkpoint, converge, decided
from wde_rs.sampling.convergence import MAX_OUTSIDE, Convergence

TRAININGS = (300, 300, 450, 600)  # the CAMB calls of each attempt
CONFIRMATIONS = 60


def sample(
    density: Density, path: str | os.PathLike[str] | None, resume: bool, overwrite: bool
) -> Run:
    """Sample to convergence, with checkpoints and then results in any folder at `path`."""
    folder = None if path is None else Path(path)
    if resume and (folder is None or overwrite):
        raise ValueError("resuming needs a folder, and cannot overwrite it")
    if folder and resume and store.has_begun(folder):
        density, summary = store.continued(density, folder), store.read_summary(folder)
        if summary.get("converged") and not (folder / store.CHECKPOINT).exists():
            return load(type(density), folder)
        if emulator_failed(summary.get("analyses", {})):
            density = density.with_emulator(confirmed=False)
        store.write_posterior(density, folder)
    else:
        density = decided(density)
        if folder:
            best_point(density)  # bad settings must fail before any old results go
            store.begin(density, folder, overwrite)

    run = _converge(density, folder)
    if run.outside > MAX_OUTSIDE or not run.confirmed:
        run = _confirmed(run, folder)
    if folder:
        run.folder = folder
        run.save(folder, overwrite=True)
        if run.converged:
            (folder / store.CHECKPOINT).unlink()
    if not run.converged:
        raise NotConvergedError(run, run.problems)
    return run


def _converge(density: Density, folder: Path | None) -> Run:
    return Run(density, *converge(density, folder / store.CHECKPOINT if folder else None))


def _confirmed(run: Run, folder: Path | None) -> Run:
    """Train emulators until the posterior lies within one and CAMB confirms it, and cache that."""
    from wde_rs.analysis.verification import Verification, verify
    from wde_rs.training import train

    def again(density: Density) -> Run:
        if folder:
            store.begin(density, folder, overwrite=True)
        return _converge(density, folder)

    run.posterior.require_real_spectra()
    cached = train.cache_file(run.posterior)
    if cached.exists() and run.confirmed:
        term, check = msgspec.json.decode(cached.read_bytes(), type=tuple[Spectra, Verification])
        run = again(run.posterior.with_emulator(term))
        if run.outside <= MAX_OUTSIDE:
            run.analyses["verify"] = msgspec.to_builtins(check)
            return run
    for calls in (*TRAININGS, None):
        if run.outside <= MAX_OUTSIDE:
            if run.convergence.problem:
                break  # at the step limit
            check = verify(run.posterior, run.points, CONFIRMATIONS)
            run.analyses["verify"] = msgspec.to_builtins(check)
            if check.passed:
                run.posterior = run.posterior.with_emulator(confirmed=True)
                write(cached, msgspec.json.encode([run.posterior.emulator, check]))
                break
        if calls:
            print(
                f"The CMB emulator does not hold here. Training one on {calls} CAMB calls.",
                file=sys.stderr,
            )
            run = again(train.retrained(run.posterior, run.points, calls))
    return run


def load(kind: type[Density], path: str | os.PathLike[str]) -> Run:
    """The run in a folder: finished, still running, or killed."""
    folder = Path(path)
    density, summary = store.read_posterior(kind, folder), store.read_summary(folder)
    if (folder / store.CHECKPOINT).exists():
        run = Run(density, *assess_checkpoint(density, folder / store.CHECKPOINT))
    elif summary:
        report = msgspec.convert(summary["sampler"], Convergence)
        run = Run(density, store.read_chain(folder, report.walkers), report)
    else:
        raise FileNotFoundError(f"{folder} has no samples yet")
    if summary and summary["sampler"]["steps"] == run.convergence.steps:
        run.analyses = summary["analyses"]
    run.folder = folder
    return run
