"""Where a posterior's CMB spectra come from: the emulator within the core, or CAMB."""

import warnings
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, field

import numpy as np
from numpy.polynomial.chebyshev import chebval

from wde_rs import _core
from wde_rs._util.arrays import Array
from wde_rs._util.errors import CambWarning
from wde_rs._util.workers import spread
from wde_rs.engine import boltzmann
from wde_rs.engine.folding import applied
from wde_rs.spec.description import Bandpowers, DataSet, FoldedLowEll, LowEll, Window


def predicted(windows: list[Window], spectra: Array, values: dict[str, float]) -> Array:
    """The windows' sum for these `spectra`, with the calibrations among `values`."""
    total: Array = np.zeros(len(windows[0].weights))
    for window in windows:
        scale = np.prod([values[name] ** power for name, power in window.calibration.items()])
        total += scale * applied(window, spectra)
    return total


def low_ell(term: LowEll, spectra: Array, values: dict[str, float]) -> tuple[Array, Array]:
    """For each bin: its series' variable, which holds from −1 to 1, and its χ²."""
    power = np.maximum(predicted([term.window], spectra, values) + term.offsets, 1e-300)
    low, high = np.transpose(term.ranges)
    t = 2 * (np.log(power) - low) / (high - low) - 1
    return t, chebval(t, np.transpose(term.coefficients), tensor=False)


def low_ell_best(term: LowEll | FoldedLowEll) -> tuple[Array, Array]:
    """The same where each bin's χ² is least."""
    unit = np.linspace(-1, 1, 2001)
    curves = chebval(unit, np.transpose(term.coefficients))
    return unit[curves.argmin(axis=1)], curves.min(axis=1)


def spectra_chi2(dataset: DataSet, spectra: Array, values: dict[str, float]) -> float:
    """The χ² of a set's bandpowers and low multipoles, from `spectra` on the nodes."""
    chi2 = 0.0
    for term in dataset.terms:
        if isinstance(term, Bandpowers):
            chi2 += np.sum((predicted(term.windows, spectra, values) - term.target) ** 2)
            chi2 += term.constant
        elif isinstance(term, LowEll):
            t, series = low_ell(term, spectra, values)
            chi2 += series.sum() if abs(t).max() <= 1 else np.inf
    return float(chi2)


def by_label(core: _core.Posterior, point: Array) -> dict[str, float]:
    """The χ² of each data set and prior that the `core` has."""
    labels, chi2 = core.labels(), core.chi2(point)[:-1]
    return {name: float(chi2[np.equal(labels, name)].sum()) for name in labels}


@dataclass
class Core:
    """Everything in the core: there are no spectra, or they are emulated."""

    core: _core.Posterior
    # Whether a call takes microseconds and has a gradient, and how many calls have failed.
    quick: bool = True
    failures: int = 0

    def ln_posterior(self, points: Array, executor: Executor | None) -> tuple[Array, int]:
        """ln P of each row, and how many rows took it from beyond the emulator's limits."""
        return self.core.ln_posterior(points)

    def chi2(self, point: Array, executor: Executor | None) -> tuple[dict[str, float], bool]:
        """The χ² by set and prior, and whether it is from beyond the emulator's limits."""
        return by_label(self.core, point), bool(self.core.chi2(point)[-1])

    def outside(self, points: Array) -> float:
        """The share of the rows that are beyond the emulator's limits."""
        return self.core.ln_posterior(points)[1] / len(points)


@dataclass
class Camb(Core):
    """The spectra of the `sets` from CAMB. The `core` has every other term."""

    quick: bool = False
    sets: list[DataSet] = field(kw_only=True)
    as_points: Callable[[Array], list[boltzmann.Point]] = field(kw_only=True)

    def spectra_chi2(
        self, points: Array, executor: Executor | None, label: str | None = None
    ) -> tuple[Array, list[str]]:
        """Each set's χ² (columns) at each row, NaN where CAMB fails, and its reasons."""
        tasks = self.as_points(points)
        if len(tasks) == 1 and executor is None:
            results = [boltzmann.spectra(tasks[0])]
        else:
            results = spread(boltzmann.spectra, tasks, executor, label)
        chi2 = np.full((len(tasks), len(self.sets)), np.nan)
        for row, task, result in zip(chi2, tasks, results, strict=True):
            if not isinstance(result, str):
                row[:] = [spectra_chi2(each, result.nodes, task.values) for each in self.sets]
        return chi2, [result for result in results if isinstance(result, str)]

    def _rejecting_failures(self, points: Array, executor: Executor | None) -> Array:
        chi2, reasons = self.spectra_chi2(points, executor)
        self.failures += len(reasons)
        for reason in reasons:
            warnings.warn(
                CambWarning(f"CAMB failed, so a point was rejected: {reason}"), stacklevel=4
            )
        return np.where(np.isnan(chi2), np.inf, chi2)

    def ln_posterior(self, points: Array, executor: Executor | None) -> tuple[Array, int]:
        ln_p = self.core.ln_posterior(points)[0]
        allowed = np.isfinite(ln_p)
        chi2 = self._rejecting_failures(np.atleast_2d(points)[allowed], executor)
        ln_p[allowed] -= chi2.sum(axis=1) / 2
        return ln_p, 0

    def chi2(self, point: Array, executor: Executor | None) -> tuple[dict[str, float], bool]:
        chi2 = by_label(self.core, point)
        spectra = np.full(len(self.sets), np.inf)
        if np.isfinite(sum(chi2.values())):
            (spectra,) = self._rejecting_failures(point[None], executor)
        for dataset, value in zip(self.sets, spectra.tolist(), strict=True):
            chi2[dataset.name] = chi2.get(dataset.name, 0) + value
        return chi2, False

    def outside(self, points: Array) -> float:
        return 0.0
