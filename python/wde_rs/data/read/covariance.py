"""The covariance of a table's rows: from its error column, a matrix, or both."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_solve
from scipy.linalg.lapack import dpotrf

from wde_rs._util.arrays import Array
from wde_rs.data.entries import Measured, Source
from wde_rs.data.read.columns import Columns
from wde_rs.data.read.sources import read_matrix
from wde_rs.data.read.table import floats, limit_rows, understood
from wde_rs.spec.paths import is_path

Rows = NDArray[np.intp]
Usual = tuple[Array | float, Array | float]

MAX_DENSE = 30_000
ASYMMETRY = 1e-3
"""The most that C_ij and C_ji may differ, over sqrt(C_ii C_jj): room for rounding in text."""
ROUNDING = 0.02
"""The most that a variance and a squared error may differ, relatively, and still be equal."""
TOUCHING = 1e-4
"""So close that one row is no coincidence."""

_TILE = 256


def matrix_label(source: Source, otherwise: str = "the covariance") -> str:
    return str(source) if is_path(source) else otherwise


def matrix_source(entry: Measured) -> Source:
    """The entry's covariance or its inverse; None if it has neither."""
    if entry.covariance is not None and entry.precision is not None:
        raise ValueError("give a covariance or its inverse, the precision, not both")
    return entry.precision if entry.covariance is None else entry.covariance


def symmetric(matrix: Array, label: str) -> Array:
    """(M + Mᵀ)/2 as a new array, once M is found finite and symmetric but for rounding."""
    result = np.empty(matrix.shape)
    scale = np.sqrt(np.abs(matrix.diagonal()))
    for i in range(0, len(matrix), _TILE):
        for j in range(0, i + 1, _TILE):
            rows, columns = slice(i, i + _TILE), slice(j, j + _TILE)
            lower, upper = matrix[rows, columns], matrix[columns, rows].T
            with np.errstate(invalid="ignore"):
                mean = (lower + upper) / 2
                close = np.abs(lower - upper) <= ASYMMETRY * np.outer(scale[rows], scale[columns])
            if not (close & np.isfinite(mean)).all():
                row, column = np.unravel_index(close.argmin(), close.shape)
                raise _fault(matrix, label, i + int(row), j + int(column))
            result[rows, columns], result[columns, rows] = mean, mean.T
    return result


def _fault(matrix: Array, label: str, i: int, j: int) -> ValueError:
    """The first value that is not finite, or else the asymmetry at (i, j)."""
    not_finite = np.argwhere(~np.isfinite(matrix))
    if len(not_finite):
        row, column = not_finite[0]
        return ValueError(f"{label}, row {row + 1}, column {column + 1}: not a finite number")
    return ValueError(
        f"{label} is not symmetric: row {i + 1}, column {j + 1} holds {matrix[i, j]:g}, "
        f"but row {j + 1}, column {i + 1} holds {matrix[j, i]:g}"
    )


def cholesky(matrix: Array, label: str, rows: Rows | None = None) -> Array:
    """The lower factor L of `matrix` = L Lᵀ, in its memory. `rows` are those left by a cut."""
    diagonal = matrix.diagonal().copy()
    factor: Array
    factor, failed = dpotrf(matrix.T, lower=True, overwrite_a=True)
    singular = [failed - 1] if failed else np.flatnonzero(factor.diagonal() ** 2 < 1e-13 * diagonal)
    if len(singular):
        row = singular[0] if rows is None else rows[singular[0]]
        raise ValueError(f"{label} is not positive definite, from row {row + 1} on")
    return factor


def statistical(entry: Measured, columns: Columns) -> Array:
    """The variances that the table's error column adds to the diagonal."""
    if matrix_source(entry) is None:
        understood.info("matrix: none, so the errors are the error column's")
        return columns.positive("error") ** 2
    understood.info(
        "matrix: %s, %s of %s",
        matrix_label(matrix_source(entry), "an array"),
        "the covariance" if entry.precision is None else "the inverse covariance",
        "systematics, to which the errors are added" if entry.add_errors else "all errors",
    )
    if not entry.add_errors:
        return np.zeros(len(columns.table))
    errors = columns["error"]
    columns.table.require(errors >= 0, errors, "error cannot be negative")
    return errors**2


def listed(entry: Measured, columns: Columns) -> dict[str, Array]:
    """The squares of the error column or, if none is recognised, of each that may be it."""
    if "error" in columns and entry.add_errors is None:
        found = {columns.name("error"): columns["error"]}
    elif "error" in columns:
        found = {columns.name("error"): floats(columns.table.cells[columns.index("error")])}
    else:
        found = columns.possible_errors()
    return {name: errors**2 for name, errors in found.items() if np.any(errors > 0)}


def _is_total(diagonal: Array, variances: Array) -> bool:
    """Whether a matrix plainly holds the `variances`, as systematics alone would not.

    Its diagonal equals them, or has them as a floor that it touches. One that is merely larger may
    be large systematics. A smaller one may still be the total, beside errors inflated for plots.
    """
    gap = np.abs(diagonal - variances)
    equal = gap <= ROUNDING * variances
    floor = np.all(equal | (diagonal > variances)) and np.any(gap <= TOUCHING * variances)
    return bool(equal.all() or floor)


def _ratios(diagonal: Array, variances: Array) -> str:
    ratios = diagonal[variances > 0] / variances[variances > 0]
    return f"{ratios.min():.3g} to {ratios.max():.3g}"


def _is_inverse(diagonal: Array, variances: Array) -> bool:
    """Whether a `diagonal` is far from the `variances`, while its reciprocals are near them."""
    diagonal, variances = diagonal[variances > 0], variances[variances > 0]
    with np.errstate(all="ignore"):
        given, inverted = (np.median(each / variances) for each in (diagonal, 1 / diagonal))
    return bool(1 / 4 < inverted < 4 and not 1 / 5 < given < 5)


def _only_inverse_is_usual(variances: Array, usual: Usual) -> bool:
    """Whether the errors are well outside the `usual`, on average, and their reciprocals not."""

    def strangeness(errors: Array) -> float:
        excess: Array = np.log(errors / errors.clip(*usual))
        return float(abs(excess).clip(max=1).mean())

    sigma: Array = np.sqrt(abs(variances)) + 1e-100
    given, inverted = strangeness(sigma), strangeness(1 / sigma)
    return bool(given > 1 / 3 and inverted < given / 4)


def given_matrix(entry: Measured, columns: Columns, usual: Usual) -> Array:
    """The entry's matrix for the rows that are kept, as a covariance, in a new array.

    `usual` is the range of errors that such measurements have, which tells an inverse.
    """
    size, source, table = columns.size, matrix_source(entry), columns.table.label
    limit_rows(table, size, MAX_DENSE, " with a matrix")
    inverse = entry.precision is not None
    label = matrix_label(source, "the precision" if inverse else "the covariance")
    matrix = symmetric(read_matrix(source, size, label, inverse=inverse), label)
    if inverse:
        identity = np.eye(size, order="F")
        matrix = cho_solve((cholesky(matrix, label), True), identity, overwrite_b=True).T
    if len(columns.kept) < size:
        matrix = matrix[np.ix_(columns.kept, columns.kept)]

    diagonal, errors = matrix.diagonal(), listed(entry, columns)
    if any(_is_total(diagonal, variances) for variances in errors.values()):
        if entry.add_errors:
            understood.info("the matrix seems to hold the errors already: are they counted twice?")
        return matrix
    total = diagonal + (columns["error"] ** 2 if entry.add_errors else 0)
    other = "covariance" if inverse else "precision"
    mistaken = any(_is_inverse(diagonal, variances) for variances in errors.values())
    if mistaken or _only_inverse_is_usual(total, usual):
        raise ValueError(
            f"{label} looks like {'a covariance' if inverse else 'an inverse covariance'}: as "
            f"given, it means errors of about {np.median(np.abs(diagonal)) ** 0.5:.2g}. Give it "
            f"as {other}. If those errors are right, list them in the table's error column"
        )
    if errors and entry.add_errors is None:
        name, variances = next(iter(errors.items()))
        choice = "" if "error" in columns else f" and columns.error to one of {', '.join(errors)}"
        raise ValueError(
            f"{label} may or may not hold the errors in {table}, column {name}: its variances are "
            f"{_ratios(diagonal, variances)} times their squares. Set add_errors = true{choice} if "
            f"it holds systematics alone, or add_errors = false if it is the total"
        )
    return matrix
