"""Folding the emulator's weights with a posterior's CMB sets into one small matrix.

Every whitened bandpower is linear in the emulator's terms. Their calibrations, expanded about 1,
add a few more terms. An SVD of the whole product then leaves the few dozen combinations in which
any set can see the spectra move, and each set becomes a small quadratic form in those.
"""

import math
from collections import Counter
from itertools import combinations_with_replacement

import numpy as np
from msgspec.structs import replace

from wde_rs._util.arrays import Array
from wde_rs.engine.emulator import Polynomial, logarithm, shipped
from wde_rs.spec.description import (
    Bandpowers,
    DataSet,
    Emulator,
    FoldedBandpowers,
    FoldedLowEll,
    LowEll,
    Term,
    Window,
)
from wde_rs.spec.multipoles import PLACES

# In σ, for terms of their usual size: what moves the bandpowers less than this is dropped.
LEAST_COMBINATION = 0.004
LEAST_TERM = 0.001
# A usual logarithm of a calibration, the most for which its series holds, and the series' order.
CALIBRATION, MOST_CALIBRATION, ORDER = 0.01, 0.11, 4
BAND = 8  # the rows that the core multiplies at once

Columns = dict[tuple[int, ...], Array]


def _windows(term: Term) -> list[Window]:
    if isinstance(term, LowEll):
        return [term.window]
    return term.windows if isinstance(term, Bandpowers) else []


def applied(window: Window, spectra: Array) -> Array:
    """A window's uncalibrated predictions, from values on all the nodes (first axis)."""
    weights = np.array(window.weights)
    first = PLACES[window.spectrum].start + window.first
    return np.asarray(weights @ spectra[first : first + weights.shape[1]])


class _Calibrated:
    """The emulator, with each calibration's logarithm as one more input and variable."""

    def __init__(self, polynomial: Polynomial, windows: list[Window]) -> None:
        self.polynomial = polynomial
        self.names = list(dict.fromkeys(name for w in windows for name in w.calibration))
        # The power of each that most windows have goes into the amplitude, where it is exact.
        self.shared = [
            Counter(w.calibration.get(name, 0) for w in windows).most_common(1)[0][0]
            for name in self.names
        ]
        self.scales = dict(
            zip(map(tuple, polynomial.emulator.monomials), polynomial.scales, strict=True)
        )

    def columns(self, windows: list[Window], per_sigma: float = 1) -> Columns:
        """What each monomial adds to the windows' sum, with the calibrations' Taylor series."""
        own, found = self.polynomial.emulator, Columns()
        for window in windows:
            response = applied(window, self.polynomial.weights)
            sizes = np.linalg.norm(response, axis=0) * self.polynomial.scales / per_sigma
            powers = [
                window.calibration.get(n, 0) - p
                for n, p in zip(self.names, self.shared, strict=True)
            ]
            for order in range(ORDER + 1):
                for factors in combinations_with_replacement(
                    np.flatnonzero(powers).tolist(), order
                ):
                    counts = Counter(factors).items()
                    taylor = math.prod(
                        (powers[k] * CALIBRATION) ** n / math.factorial(n) for k, n in counts
                    )
                    # The first term's series is kept whole, for calibrations far from 1.
                    matters = (abs(taylor) * sizes > LEAST_TERM) | (order == 0)
                    for term in {0, *np.flatnonzero(matters).tolist()}:
                        monomial = (*own.monomials[term], *(len(own.limits) + k for k in factors))
                        found[monomial] = found.get(monomial, 0) + taylor * response[:, term]
                        self.scales[monomial] = self.polynomial.scales[term]
        return found

    def emulator(self, monomials: list[tuple[int, ...]], basis: Array) -> Emulator:
        own, count = self.polynomial.emulator, len(self.names)
        transform = np.zeros(np.add(np.shape(own.transform), count))
        transform[: len(own.limits), : len(own.inputs)] = own.transform
        transform[len(own.limits) :, len(own.inputs) :] = np.eye(count) / CALIBRATION
        reach = MOST_CALIBRATION / CALIBRATION
        return Emulator(
            inputs=[*own.inputs, *map(logarithm, self.names)],
            centre=[*own.centre, *[0.0] * count],
            transform=transform.tolist(),
            limits=[*own.limits, *[(-reach, reach)] * count],
            monomials=[*map(list, monomials)],
            amplitude=[*own.amplitude, *self.shared],
            basis=basis.tolist(),
        )


def _matrix(columns: Columns, monomials: list[tuple[int, ...]]) -> Array:
    nothing = np.zeros(len(columns[()]))
    return np.column_stack([columns.get(monomial, nothing) for monomial in monomials])


def _monomials(parts: list[Columns]) -> list[tuple[int, ...]]:
    """Every monomial of the `parts`, each after those that it extends."""
    used = dict.fromkeys(monomial for part in parts for monomial in part)
    return list(dict.fromkeys(m[:length] for m in used for length in range(len(m) + 1)))


def _combinations(whitened: Array, dense_rows: int) -> Array:
    """Rows in σ that span the `whitened` bandpowers, enough to fill the core's last band."""
    _, sizes, directions = np.linalg.svd(whitened, full_matrices=False)
    count = int(np.sum(sizes > LEAST_COMBINATION))
    count = min(count + -(count + dense_rows) % BAND, int(np.sum(sizes > 1e-9)))
    return np.asarray(sizes[:count, None] * directions[:count])


def _form(term: Bandpowers, response: Array) -> FoldedBandpowers:
    """The term's χ², from its bandpowers' `response` to the combinations, in the rows it needs."""
    turn, sizes, directions = np.linalg.svd(response, full_matrices=False)
    seen = sizes > 1e-9
    target = turn[:, seen].T @ term.target
    constant = term.constant + float(np.dot(term.target, term.target) - target @ target)
    root = sizes[seen, None] * directions[seen]
    return FoldedBandpowers(root.tolist(), target.tolist(), constant)


def fold(data: list[DataSet], named: frozenset[str]) -> tuple[list[DataSet], dict[str, Emulator]]:
    """The `data` as the core reads them, and their emulators, with these optional parameters."""
    terms = [term for dataset in data for term in dataset.terms if _windows(term)]
    if not terms:
        return data, {}
    calibrated = _Calibrated(shipped("spectra", named), [w for t in terms for w in _windows(t)])
    bandpowers = [term for term in terms if isinstance(term, Bandpowers)]
    # Low-ℓ polarisation comes last: it has few terms, which its bands of the matrix then end at.
    tables = sorted((t for t in terms if isinstance(t, LowEll)), key=lambda t: len(t.offsets))
    parts = [calibrated.columns(term.windows) for term in bandpowers]
    parts += [calibrated.columns([term.window], per_sigma=1e-4) for term in tables]
    monomials = _monomials(parts)
    scales = np.array([calibrated.scales.get(monomial, 1.0) for monomial in monomials])
    matrices = [_matrix(part, monomials) * scales for part in parts]

    folded: dict[int, Term] = {}
    rows = np.empty((0, len(monomials)))
    if bandpowers:
        dense_rows = sum(len(table.offsets) for table in tables[:-1])
        rows = _combinations(np.vstack(matrices[: len(bandpowers)]), dense_rows)
        inverse = rows.T / np.sum(rows**2, axis=1)
        for term, matrix in zip(bandpowers, matrices, strict=False):
            folded[id(term)] = _form(term, matrix @ inverse)
    for table, matrix in zip(tables, matrices[len(bandpowers) :], strict=True):
        folded[id(table)] = FoldedLowEll(len(rows), table.offsets, table.ranges, table.coefficients)
        rows = np.vstack([rows, matrix])

    sigma8 = shipped("sigma8", named)
    emulators = {
        "spectra": calibrated.emulator(monomials, rows / scales),
        "sigma8": replace(sigma8.emulator, basis=sigma8.weights.tolist()),
    }
    sets = [replace(s, terms=[folded.get(id(term), term) for term in s.terms]) for s in data]
    return sets, emulators
