"""From a posterior to a finished run: resuming, and retraining the emulator where it must."""

import os
import sys
from pathlib import Path

import msgspec

from wde_rs.density import Density
from wde_rs.errors import NotConvergedError
from wde_rs.files import output_folder
from wde_rs.likelihoods import Spectra
from wde_rs.results import folder as store
from wde_rs.run import Run
from wde_rs.sampling.chain import converge, decided
from wde_rs.sampling.convergence import MOST_OUTSIDE, Convergence, assess
from wde_rs.sampling.trace import Trace

TRAININGS = (300, 300, 450, 600)  # the CAMB calls of each attempt
CONFIRMATIONS = 60


def sample(
    density: Density, path: str | os.PathLike[str] | None, resume: bool, overwrite: bool
) -> Run:
    """Sample to convergence, with checkpoints and then results in any folder at `path`."""
    folder = None if path is None else Path(path)
    if resume and (folder is None or overwrite):
        raise ValueError("resuming needs a folder, and cannot overwrite it")
    started = resume and folder is not None and (folder / store.POSTERIOR).exists()
    if folder and started:
        density = store.continued(density, folder)
        if store.read_summary(folder).get("converged") and not (folder / store.CHECKPOINT).exists():
            return load(type(density), folder)
    else:
        density = decided(density)
        if folder:
            # A run killed in its first moments has written no more than its settings.
            begun = resume and all(
                f.match("*settings.toml") or f.match("*.json") for f in folder.glob("*")
            )
            store.clear(
                output_folder(
                    folder, overwrite=overwrite or (begun and not store.read_summary(folder))
                )
            )

    run = _converge(density, folder)
    if run.outside > MOST_OUTSIDE:
        run = _retrained(run, folder)
    if folder:
        run.folder = folder
        run.save(folder, overwrite=True)
        if run.converged:
            (folder / store.CHECKPOINT).unlink()
    if not run.converged:
        raise NotConvergedError(run, run.problems)
    return run


def _converge(density: Density, folder: Path | None) -> Run:
    if folder:
        store.write_posterior(density, folder)
    return Run(density, *converge(density, folder / store.CHECKPOINT if folder else None))


def _retrained(run: Run, folder: Path | None) -> Run:
    """Train emulators until the posterior lies within one and CAMB confirms it, and cache that."""
    from wde_rs.analysis.verification import Verification, verify
    from wde_rs.cmb import training

    def again(density: Density) -> Run:
        if folder:
            store.clear(folder)
        return _converge(density, folder)

    cached = training.cache_file(run.posterior)
    if cached.exists():
        term, check = msgspec.json.decode(cached.read_bytes(), type=tuple[Spectra, Verification])
        run = again(training.with_emulator(run.posterior, term))
        if run.outside <= MOST_OUTSIDE:
            run.analyses["verify"] = msgspec.to_builtins(check)
            return run
    for calls in TRAININGS:
        print(
            f"The CMB emulator does not hold here. Training one on {calls} CAMB calls.",
            file=sys.stderr,
        )
        run = again(training.retrained(run.posterior, run.points, calls))
        if run.outside <= MOST_OUTSIDE and not run.convergence.problem:
            check = verify(run.posterior, run.points, CONFIRMATIONS)
            run.analyses["verify"] = msgspec.to_builtins(check)
            if check.passed:
                dataset = next(s for s in run.posterior.data if s.kind == "spectra")
                store.write_text(cached, msgspec.json.encode([dataset.terms[0], check]).decode())
                break
        elif run.outside <= MOST_OUTSIDE:
            break  # at the step limit
    return run


def load(kind: type[Density], path: str | os.PathLike[str]) -> Run:
    """The run in a folder: finished, still running, or killed."""
    folder = Path(path)
    density, summary = store.read_posterior(kind, folder), store.read_summary(folder)
    if (folder / store.CHECKPOINT).exists():
        run = Run(density, *assess(density, Trace.load(folder / store.CHECKPOINT)))
    elif summary:
        report = msgspec.convert(summary["sampler"], Convergence)
        run = Run(density, store.read_chain(folder, report.walkers), report)
    else:
        raise FileNotFoundError(f"{folder} has no samples yet")
    if summary and summary["sampler"]["steps"] == run.convergence.steps:
        run.analyses = summary["analyses"]
    run.folder = folder
    return run
