"""CAMB's verdict on a run."""

import msgspec
import numpy as np

from wde_rs.arrays import Array
from wde_rs.cmb import boltzmann, planck
from wde_rs.density import Density
from wde_rs.likelihoods import Observable
from wde_rs.workers import spread

# The scatter in χ², and the relative errors, that pass. z* is fitted to 1e-3 far from Planck's ω_b.
TOLERANCES = {"chi2": 0.2, "DM": 1e-5, "H": 1e-5, "thetastar": 1e-3, "rdrag": 1e-3}
MOST_SAMPLES = 100_000


class Verification(msgspec.Struct, frozen=True):
    """Our values against CAMB's on `samples` points, at `failures` of which CAMB failed.

    With emulated spectra, `errors` holds the standard deviation of the error in χ², and `shifts`
    how many σ reweighting by it would move each mean. Otherwise it holds the largest relative
    errors of the background.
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
                f"emulated minus CAMB χ² has a standard deviation of {self.errors['chi2']:.3f}.\n"
                f"Reweighting would move the means by (in σ): {shifts}."
            )
        else:
            errors = ", ".join(f"{name} {error:.1e}" for name, error in self.errors.items())
            found = f"the largest relative errors are {errors}."
        failed = (
            f"\nCAMB failed at {len(self.failures)}: {self.failures[0]}" if self.failures else ""
        )
        return f"{'Passed' if self.passed else 'FAILED'} on {self.samples} samples: {found}{failed}"


def verify(density: Density, points: Array, count: int) -> Verification:
    """Evaluate CAMB at `count` of the posterior's samples."""
    if not 2 <= count <= MOST_SAMPLES:
        raise ValueError(f"the number of samples must be from 2 to {MOST_SAMPLES:,}")
    chosen = points[np.random.default_rng(0).permutation(len(points))[:count]]
    emulated = density.spectra is not None and not density.exact
    errors, shifts, failures = (_spectra if emulated else _background)(density, chosen)
    passed = len(failures) <= len(chosen) / 10
    passed &= all(error <= TOLERANCES[name] for name, error in errors.items())
    return Verification(len(chosen), failures, errors, shifts, passed)


_Found = tuple[dict[str, float], dict[str, float], list[str]]


def _enough(failures: list[str], points: Array) -> None:
    if len(failures) > len(points) - 2:
        raise ValueError(f"CAMB failed at {len(failures)} of {len(points)} samples: {failures[0]}")


def _spectra(density: Density, points: Array) -> _Found:
    assert density.spectra is not None
    exact, failures = planck.exact_chi2(
        density.spectra, density.camb_points(points), density.executor, "CAMB"
    )
    _enough(failures, points)
    # The emulated term is the first of its data set's.
    emulated = density.chi2_terms(points)[0][:, density.core.labels().index(density.spectra)]
    error, points = (emulated - exact)[np.isfinite(exact)], points[np.isfinite(exact)]
    moved = np.average(points, axis=0, weights=np.exp((error - error.max()) / 2)) - points.mean(
        axis=0
    )
    shifts = dict(zip(density.names, (moved / points.std(axis=0)).tolist(), strict=True))
    return {"chi2": float(error.std(ddof=1))}, shifts, failures


def _background(density: Density, points: Array) -> _Found:
    z = np.geomspace(0.01, density.z_max or 3, 12)
    wanted = [Observable(quantity, at) for quantity in ("DM", "H") for at in z.tolist()]
    tasks = density.camb_points(points)
    if "rdrag" in density.derived_names:
        wanted += [Observable("thetastar"), Observable("rdrag")]
    else:
        # Distances do not depend on how the matter is split.
        today = density.observe([Observable("H0"), Observable("ombch2")], points).tolist()
        for task, (hubble, matter) in zip(tasks, today, strict=True):
            task.values.update(H0=hubble, ombh2=min(0.0223, 0.9 * matter))
            task.values.update(omch2=matter - task.values["ombh2"])
    results = spread(boltzmann.background, [(task, z) for task in tasks], density.executor, "CAMB")
    failures = [result for result in results if isinstance(result, str)]
    _enough(failures, points)
    pairs = zip(density.observe(wanted, points), results, strict=True)
    worst = np.max(
        [abs(ours / camb[: len(ours)] - 1) for ours, camb in pairs if not isinstance(camb, str)],
        axis=0,
    )
    quantities = np.array([observable.quantity for observable in wanted])
    return (
        {q: float(worst[quantities == q].max()) for q in dict.fromkeys(quantities.tolist())},
        {},
        failures,
    )
