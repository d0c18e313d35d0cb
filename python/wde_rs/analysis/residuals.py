"""Each data set's residuals from a point, for plots."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from wde_rs._util.arrays import Array
from wde_rs.engine.compiled import LogPosterior
from wde_rs.engine.emulator import terms
from wde_rs.spec.description import (
    MAGNITUDES,
    DataSet,
    Gaussian,
    Observable,
    Spectra,
    Supernovae,
    Table,
)

SUPERNOVA_BINS = 12


class Residual(NamedTuple):
    """Data less model in one `series`, at a redshift or multipole, or else by itself."""

    series: str
    at: float | None
    value: float
    error: float = 1.0


def residuals(posterior: LogPosterior, dataset: DataSet, point: Array) -> list[Residual]:
    """In magnitudes for supernovae, and otherwise in σ."""
    found: list[Residual] = []
    for term in dataset.terms:
        if isinstance(term, Supernovae):
            found += _supernovae(posterior, term, point)
        elif isinstance(term, Spectra):
            found += _spectra(posterior, term, point)
        else:
            mean, sigma = _moments(term)
            pulls = (mean - posterior.observe(term.observables, point)) / sigma
            found += [
                Residual(o.quantity, o.z or None, pull)
                for o, pull in zip(term.observables, pulls, strict=True)
            ]
    return found


def _moments(term: Gaussian | Table) -> tuple[Array, Array]:
    if isinstance(term, Gaussian):
        return np.array(term.mean), np.sqrt(np.diag(term.covariance))
    unit = np.linspace(-1, 1, 200)
    chi2 = chebyshev.chebgrid2d(unit, unit, term.coefficients)
    weight = np.exp((chi2.min() - chi2) / 2)
    axes = np.array([np.linspace(*span, len(unit)) for span in term.ranges])
    marginals = np.array([weight.sum(axis=1), weight.sum(axis=0)])[: len(axes)] / weight.sum()
    mean = (axes * marginals).sum(axis=1)
    return mean, np.sqrt((axes**2 * marginals).sum(axis=1) - mean**2)


def _supernovae(posterior: LogPosterior, term: Supernovae, point: Array) -> Iterator[Residual]:
    """The offsets of redshift bins that best fit the residuals, about their weighted mean."""
    z, root = np.array(term.z), np.array(term.root)
    f = np.log(posterior.observe([Observable("DM", at) for at in term.z], point) / z)
    groups = np.array_split(np.arange(len(z)), min(SUPERNOVA_BINS, len(z)))
    design = np.column_stack([root[:, group].sum(axis=1) for group in groups])
    # The offset is free, so the bins' values are fixed by giving their weighted mean as zero.
    weights = np.sum(design**2, axis=0)
    estimator = np.linalg.pinv(design, rcond=1e-6)
    estimator -= np.average(estimator, axis=0, weights=weights)
    offsets = MAGNITUDES * estimator @ (term.target - root @ f)
    errors = MAGNITUDES * np.linalg.norm(estimator, axis=1)
    for group, weight, offset, error in zip(groups, weights, offsets, errors, strict=True):
        if weight > 1e-6 * weights.max():
            yield Residual("μ", float(z[group].mean()), offset, error)


def _spectra(posterior: LogPosterior, term: Spectra, point: Array) -> Iterator[Residual]:
    if (pulls := term.pulls) is not None:
        calibration = posterior.observe([Observable("A_planck")], point)
        f = (
            terms(term.emulator, posterior.observe(term.emulator.inputs, point[None]))[0]
            / calibration**2
        )
        values = pulls.measured - np.array(pulls.response) @ (np.array(term.root) @ f)
        yield from map(Residual, pulls.spectrum, pulls.ell, values)
