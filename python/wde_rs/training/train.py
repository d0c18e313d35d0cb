"""Training an emulator: CAMB around some posteriors, with every call kept in the cache."""

import hashlib
import warnings
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from wde_rs._core import VERSION
from wde_rs._util.arrays import Array
from wde_rs._util.errors import CambWarning
from wde_rs._util.files import atomic, cache_folder
from wde_rs._util.workers import spread
from wde_rs.engine import boltzmann, emulator, planck
from wde_rs.engine.compiled import LogPosterior
from wde_rs.spec.description import Spectra
from wde_rs.training import design


class Cloud(NamedTuple):
    """A posterior, samples of it, and the CAMB calls to spend around them."""

    posterior: LogPosterior
    samples: Array
    calls: int


def _key(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode([metadata.version("camb"), *parts])).hexdigest()[:32]


def _remembered_spectra(task: tuple[boltzmann.Point, str]) -> Array | str:
    """CAMB's spectra, kept so that an interrupted training picks up where it stopped."""
    point, path = task[0], Path(task[1])
    with suppress(OSError):
        return np.asarray(np.load(path))
    result = boltzmann.spectra(point)
    if not isinstance(result, str):
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)  # a worker may be on another machine
            with atomic(path) as scratch:
                np.save(scratch, result)
    return result


def train(clouds: list[Cloud], names: list[str]) -> list[Spectra]:
    """The emulated χ² of each Planck set in `names`."""
    likelihoods = [planck.likelihood(name) for name in names]
    rng, folder = np.random.default_rng(0), cache_folder("camb")
    inputs, points = [], []
    for posterior, samples, calls in clouds:
        drawn = design.widened(posterior, samples, calls, rng)
        inputs.append(posterior.observe(emulator.INPUTS, drawn))
        points += posterior.camb_points(drawn)
    tasks = [(point, str(folder / f"{_key(point)}.npy")) for point in points]
    results = spread(_remembered_spectra, tasks, clouds[0].posterior.executor, "training")
    failures = [result for result in results if isinstance(result, str)]
    if failures:
        message = f"CAMB failed at {len(failures)} of {len(results)} training points: {failures[0]}"
        if len(failures) > len(results) / 4:
            raise ValueError(message)
        warnings.warn(CambWarning(message), stacklevel=2)
    good = [not isinstance(result, str) for result in results]
    spectra = np.array([result for result in results if not isinstance(result, str)])
    return [emulator.fit(each, np.vstack(inputs)[good], spectra) for each in likelihoods]


def retrained(posterior: LogPosterior, samples: Array, calls: int) -> LogPosterior:
    """The posterior, with an emulator trained around its `samples`."""
    assert posterior.spectra is not None
    (term,) = train([Cloud(posterior, samples, calls)], [posterior.spectra])
    return posterior.with_emulator(term, confirmed=False)


def cache_file(posterior: LogPosterior) -> Path:
    """Where the emulator for this posterior is kept, whichever it now has."""
    data = [[s.name, *(t for t in s.terms if not isinstance(t, Spectra))] for s in posterior.data]
    key = _key(
        VERSION,
        posterior.model,
        posterior.settings.prior,
        posterior.parameters,
        posterior.fixed,
        data,
    )
    return cache_folder("emulators") / f"{key}.json"
