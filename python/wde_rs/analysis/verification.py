"""CAMB's verdict on a run."""

from typing import NamedTuple

import msgspec
import numpy as np

from wde_rs._util.arrays import Array
from wde_rs._util.workers import spread
from wde_rs.engine import boltzmann
from wde_rs.engine.compiled import LogPosterior
from wde_rs.sampling.samples import Samples
from wde_rs.spec.description import Observable

MAX_SCATTER = {False: 0.2, True: 0.3}  # in χ², flat and curved, where CAMB itself is noisier
MAX_OFFSET = 0.3  # of the mean χ², which enters Δχ² and the evidence
# CAMB's own r_d repeats only to 2.5e-5.
TOLERANCES = {"DM": 1e-5, "H": 1e-5, "thetastar": 1e-5, "rdrag": 5e-5}
MAX_SAMPLES = 100_000


class Verification(msgspec.Struct, frozen=True):
    """Our values against CAMB's on `samples` points, at `failures` of which CAMB failed.

    With emulated spectra, `errors` holds the standard deviation and mean of the error in χ², and
    `shifts` how many σ reweighting by it would move each mean. Otherwise it holds the largest
    relative errors of the background.
    """

    samples: int
    failures: list[str]
    errors: dict[str, float]
    shifts: dict[str, float]
    passed: bool

    def __str__(self) -> str:
        if "chi2" in self.errors:
            shifts = ", ".join(f"{name} {shift:+.3f}" for name, shift in self.shifts.items())
            found = (
                f"emulated minus CAMB χ² has a standard deviation of {self.errors['chi2']:.3f} "
                f"about {self.errors['chi2_mean']:+.3f}.\n"
                f"Reweighting would move the means by (in σ): {shifts}."
            )
        else:
            errors = ", ".join(f"{name} {error:.1e}" for name, error in self.errors.items())
            found = f"the largest relative errors are {errors}."
        failed = (
            f"\nCAMB failed at {len(self.failures)}: {self.failures[0]}" if self.failures else ""
        )
        return f"{'Passed' if self.passed else 'FAILED'} on {self.samples} samples: {found}{failed}"


def verify(posterior: LogPosterior, samples: Samples, count: int) -> Verification:
    """Evaluate CAMB at `count` of the posterior's samples."""
    if not 2 <= count <= MAX_SAMPLES:
        raise ValueError(f"the number of samples must be from 2 to {MAX_SAMPLES:,}")
    chosen = np.random.default_rng(0).permutation(samples.points)[:count]
    emulated = posterior.spectra_sets and posterior.backend.quick
    errors, shifts, failures, close = (_spectra if emulated else _background)(posterior, chosen)
    passed = close and len(failures) <= len(chosen) / 10
    return Verification(len(chosen), failures, errors, shifts, passed)


class _Found(NamedTuple):
    errors: dict[str, float]
    shifts: dict[str, float]
    failures: list[str]
    close: bool


def _enough(failures: list[str], points: Array) -> None:
    if len(failures) > len(points) - 2:
        raise ValueError(f"CAMB failed at {len(failures)} of {len(points)} samples: {failures[0]}")


def _spectra(posterior: LogPosterior, points: Array) -> _Found:
    camb = posterior.camb()
    chi2, failures = camb.spectra_chi2(points, posterior.executor, "CAMB")
    _enough(failures, points)
    # Whatever else the sets hold is the same on both sides.
    rest = camb.core.chi2(points).reshape(len(points), -1)[:, :-1]
    error = posterior.chi2_terms(points)[0].sum(axis=1) - rest.sum(axis=1) - chi2.sum(axis=1)
    error, points = error[np.isfinite(error)], points[np.isfinite(error)]
    weights = np.exp((error - error.max()) / 2)
    moved = np.average(points, axis=0, weights=weights) - points.mean(axis=0)
    shifts = dict(zip(posterior.names, (moved / points.std(axis=0)).tolist(), strict=True))
    scatter, offset = float(error.std(ddof=1)), float(error.mean())
    close = scatter <= MAX_SCATTER[posterior.form.curved] and abs(offset) <= MAX_OFFSET
    return _Found({"chi2": scatter, "chi2_mean": offset}, shifts, failures, close)


def _background(posterior: LogPosterior, points: Array) -> _Found:
    z = np.geomspace(0.01, posterior.z_max or 3, 12)
    wanted = [Observable(quantity, at) for quantity in ("DM", "H") for at in z.tolist()]
    tasks = posterior.camb_points(points)
    if posterior.form.has_recombination:
        wanted += [Observable("thetastar"), Observable("rdrag")]
    else:
        # Distances do not depend on how the matter is split.
        today = posterior.observe([Observable("H0"), Observable("ombch2")], points).tolist()
        for task, (hubble, matter) in zip(tasks, today, strict=True):
            task.values.update(H0=hubble, ombh2=min(0.0223, 0.9 * matter))
            task.values.update(omch2=matter - task.values["ombh2"])
    results = spread(
        boltzmann.background, [(task, z) for task in tasks], posterior.executor, "CAMB"
    )
    failures = [result for result in results if isinstance(result, str)]
    _enough(failures, points)
    good = np.array([not isinstance(result, str) for result in results])
    camb = np.array([result[: len(wanted)] for result in results if not isinstance(result, str)])
    errors = abs(posterior.observe(wanted, points[good]) / camb - 1)
    quantities = np.array([observable.quantity for observable in wanted])
    allowed = np.tile([TOLERANCES[quantity] for quantity in quantities], (len(errors), 1))
    if "rdrag" in quantities:
        # Recombination is fitted less closely far from Planck's densities.
        early = [*map(Observable, ("ombh2", "omch2", "sharestar"))]
        values = posterior.observe(early, points[good])
        far = ((values < (0.015, 0.05, 0)) | (values > (0.03, 0.25, 0.01))).any(axis=1)
        allowed[far, -2:] = 1e-3
    worst = {q: float(errors[:, quantities == q].max()) for q in dict.fromkeys(quantities.tolist())}
    return _Found(worst, {}, failures, bool((errors <= allowed).all()))
