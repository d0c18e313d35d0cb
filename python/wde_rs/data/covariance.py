"""The covariance of a table's rows: from its error column, a matrix, or both."""

import warnings

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_solve
from scipy.linalg.lapack import dpotrf

from wde_rs.arrays import Array
from wde_rs.data.entries import Measured, Source, is_path
from wde_rs.data.reader import read_matrix
from wde_rs.data.table import Columns

Rows = NDArray[np.intp]

MAX_DENSE = 30_000
ASYMMETRY = 1e-3
"""The most that C_ij and C_ji may differ, over sqrt(C_ii C_jj): room for rounding in text."""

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
                raise _fault(matrix, label, *(np.argwhere(~close)[:1] + np.array([i, j])).flat)
            result[rows, columns], result[columns, rows] = mean, mean.T
    return result


def _fault(matrix: Array, label: str, i: int = 0, j: int = 0) -> ValueError:
    for row, column in np.argwhere(~np.isfinite(matrix))[:1]:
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
    for i in singular[:1]:
        row = i if rows is None else rows[i]
        raise ValueError(f"{label} is not positive definite, from row {row + 1} on")
    return factor


def statistical(entry: Measured, columns: Columns) -> Array:
    """The variances that the table's error column adds to the diagonal."""
    if matrix_source(entry) is None:
        return columns.positive("error") ** 2
    if not entry.add_errors:
        return np.zeros(len(columns.table))
    errors = columns["error"]
    columns.table.require(errors >= 0, errors, "error cannot be negative")
    return errors**2


def undeclared(entry: Measured, columns: Columns) -> Array | None:
    """The table's variances, if the entry leaves open whether its covariance holds them."""
    if entry.covariance is None or entry.add_errors is not None or "error" not in columns:
        return None
    return columns["error"] ** 2 if columns["error"].any() else None


def warn_if_undeclared(entry: Measured, columns: Columns) -> None:
    if undeclared(entry, columns) is not None:
        warnings.warn(
            f"{matrix_label(entry.covariance)} is taken to hold the errors in "
            f"{columns.table.label} already, as its diagonal is no smaller than their squares. "
            "Set add_errors = false to confirm this, or true if it holds systematics alone",
            stacklevel=2,
        )


def given_matrix(entry: Measured, columns: Columns) -> Array:
    """The entry's matrix for every row of the table, as a covariance, in a new array."""
    size, source = len(columns.table), matrix_source(entry)
    if size > MAX_DENSE:
        raise ValueError(
            f"{columns.table.label} has {size:,} rows; the limit with a matrix is {MAX_DENSE:,}"
        )
    inverse = entry.precision is not None
    label = matrix_label(source, "the precision" if inverse else "the covariance")
    matrix = symmetric(read_matrix(source, size, label, inverse=inverse), label)
    if inverse:
        identity = np.eye(size, order="F")
        matrix = cho_solve((cholesky(matrix, label), True), identity, overwrite_b=True).T
    if (variances := undeclared(entry, columns)) is not None:
        for i in np.flatnonzero(matrix.diagonal() < 0.98 * variances)[:1].tolist():
            raise ValueError(
                f"{label}, row {i + 1}: the variance {matrix[i, i]:g} is below the squared error "
                f"{variances[i]:g} in {columns.table.where(i)}. Set add_errors = true if the "
                "matrix holds systematics alone, or false if it is the whole covariance"
            )
    return matrix
