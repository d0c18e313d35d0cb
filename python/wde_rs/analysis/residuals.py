"""Each data set's residuals from a point, for plots."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from wde_rs._util.arrays import Array
from wde_rs.analysis import tables
from wde_rs.engine import predictions
from wde_rs.engine.backends import low_ell, low_ell_best, predicted
from wde_rs.engine.compiled import LogPosterior
from wde_rs.spec.description import (
    MAGNITUDES,
    Bandpowers,
    Calibrated,
    DataSet,
    Gaussian,
    LowEll,
    Observable,
    Rows,
    Supernovae,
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
        elif isinstance(term, Bandpowers | LowEll):
            found += _spectra(posterior, term, point)
        elif isinstance(term, Rows):
            mean, sigma = moments(term)
            pulls = (mean - posterior.observe(term.observables, point)) / sigma
            found += [
                Residual(o.quantity, o.z or None, pull)
                for o, pull in zip(term.observables, pulls, strict=True)
            ]
    return found


def moments(term: Rows) -> tuple[Array, Array]:
    """The measured value and the σ of each observable."""
    if isinstance(term, Gaussian):
        return np.array(term.mean), np.sqrt(np.diag(term.covariance))
    return tables.moments(term)


def _supernovae(posterior: LogPosterior, term: Supernovae, point: Array) -> Iterator[Residual]:
    """The offsets of redshift bins that best fit the residuals, about their weighted mean."""
    z, root = np.array(term.z), np.array(term.root)
    f = np.log(posterior.observe([Observable("DM", at) for at in term.z], point) / z)
    groups = np.array_split(np.arange(len(z)), min(SUPERNOVA_BINS, len(z)))
    design = np.column_stack([root[:, group].sum(axis=1) for group in groups])
    # Unless it is calibrated, the offset is free: the bins' weighted mean is then given as zero.
    weights = np.sum(design**2, axis=0)
    estimator = np.linalg.pinv(design, rcond=1e-6)
    if not isinstance(term, Calibrated):
        estimator -= np.average(estimator, axis=0, weights=weights)
    offsets = MAGNITUDES * estimator @ (term.target - root @ f)
    errors = MAGNITUDES * np.linalg.norm(estimator, axis=1)
    for group, weight, offset, error in zip(groups, weights, offsets, errors, strict=True):
        if weight > 1e-6 * weights.max():
            yield Residual("μ", float(z[group].mean()), offset, error)


def _spectra(posterior: LogPosterior, term: Bandpowers | LowEll, point: Array) -> list[Residual]:
    spectra = predictions.emulated(posterior, point).nodes
    values = posterior.camb_points(point[None])[0].values
    if isinstance(term, Bandpowers):
        pulls = term.pulls
        found = pulls.measured - pulls.response @ predicted(term.windows, spectra, values)
        return [*map(Residual, pulls.spectrum, pulls.ell, found, strict=True)]
    # A low multipole's residual is the root of its χ² above the least, signed as data less model.
    (t, chi2), (best, least) = low_ell(term, spectra, values), low_ell_best(term)
    found = np.copysign((chi2 - least).clip(min=0) ** 0.5, best - t)
    return [
        Residual(term.window.spectrum, ell, pull) for ell, pull in zip(term.ell, found, strict=True)
    ]


# The power of each band's quantity that an observable goes as, at a fixed redshift.
_POWERS = {
    "H": {"H": 1, "H*rd": 1, "DH/rd": -1},
    "DM": {"DM": 1, "DM/rd": 1},
    "fsigma8": {"fsigma8": 1, "fsigma8/F_AP": 1, "fsigma_s8": 1},
}


def ratios(posterior: LogPosterior, dataset: DataSet, point: Array, quantity: str) -> Array:
    """Rows of z, the "H", "DM" or "fsigma8" measured there over the `point`'s, and its error."""
    found = []
    for term in dataset.terms:
        if isinstance(term, Supernovae) and quantity == "DM":
            for _, z, offset, error in _supernovae(posterior, term, point):
                found.append((z, np.exp(offset / MAGNITUDES), error / MAGNITUDES))
        elif isinstance(term, Rows):
            mean, sigma = moments(term)
            predicted = posterior.observe(term.observables, point)
            for each, value, error, model in zip(
                term.observables, mean, sigma, predicted, strict=True
            ):
                logarithm = each.quantity.startswith("ln ")
                if power := _POWERS[quantity].get(each.quantity.removeprefix("ln ")):
                    ratio = (np.exp(value - model) if logarithm else value / model) ** power
                    found.append((each.z, ratio, ratio * (error if logarithm else error / value)))
    return np.reshape(np.array(found, float), (-1, 3))
