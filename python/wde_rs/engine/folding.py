"""Folding the emulator's weights with a posterior's CMB sets into one small matrix.

Every whitened bandpower is linear in the emulator's terms. Their calibrations, expanded about 1,
add a few more terms. The product's principal components are the few dozen combinations in which
any set can see the spectra move. Each set becomes a small quadratic form in those, and each
combination keeps only the terms that it needs.
"""

import math
from collections import Counter
from itertools import combinations_with_replacement

import numpy as np
from msgspec.structs import replace

from wde_rs._util.arrays import Array
from wde_rs.engine.emulator import Polynomial, products, shipped
from wde_rs.spec.description import (
    Bandpowers,
    DataSet,
    Emulator,
    FoldedBandpowers,
    FoldedLowEll,
    LowEll,
    Observable,
    Term,
    Window,
)
from wde_rs.spec.multipoles import PLACES

# In σ of the data, as an rms over the emulator's training points: what may be lost with each
# combination that is dropped, with the tail of each band, and with each term of a calibration.
LEAST_COMBINATION, LEAST_TAIL, LEAST_TERM = 0.005, 0.005, 0.002
# The share of each term's variance that is taken as its own, so that none is dropped for being
# like others at those points alone.
RIDGE = 3e-6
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
        self.scales = np.sqrt(np.mean(polynomial.terms(polynomial.points) ** 2, axis=0))
        # The emulator's terms come in order of importance, and a calibration is a small factor.
        self.ranks: dict[tuple[int, ...], float] = {}

    def columns(self, windows: list[Window], sigma: Array | float = 1) -> Columns:
        """What each monomial adds to the windows' sum, with the calibrations' Taylor series."""
        own, found = self.polynomial.emulator, Columns()
        for window in windows:
            response = applied(window, self.polynomial.weights) / sigma
            sizes = np.linalg.norm(response, axis=0) * self.scales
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
                        self.ranks[monomial] = term * 8**order
        return found

    def ordered(self, parts: list[Columns]) -> list[tuple[int, ...]]:
        """Every monomial of the `parts` by importance, each after those that it extends."""
        used = sorted(
            {monomial for part in parts for monomial in part}, key=lambda m: (self.ranks[m], m)
        )
        return list(dict.fromkeys(m[:length] for m in used for length in range(len(m) + 1)))

    def root(self, monomials: list[tuple[int, ...]]) -> Array:
        """The lower triangle L for which L⁻¹ makes the terms orthonormal at the training points."""
        own = self.polynomial
        drawn = np.random.default_rng(0).standard_normal((len(own.points), len(self.names)))
        variables = np.hstack([own.variables(own.points), drawn])
        terms = products(variables, monomials) * own.amplitudes(own.points)[:, None]
        gram = terms.T @ terms / len(terms)
        return np.asarray(np.linalg.cholesky(gram + np.diag(np.r_[0, RIDGE * np.diag(gram)[1:]])))

    def emulator(self, monomials: list[tuple[int, ...]], basis: Array) -> Emulator:
        own, count = self.polynomial.emulator, len(self.names)
        transform = np.zeros((len(own.limits) + count, len(own.inputs) + count))
        transform[: len(own.limits), : len(own.inputs)] = own.transform
        transform[len(own.limits) :, len(own.inputs) :] = np.eye(count) / CALIBRATION
        reach = MOST_CALIBRATION / CALIBRATION
        return Emulator(
            inputs=[*own.inputs, *(Observable(f"ln {name}") for name in self.names)],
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


def _combinations(whitened: Array) -> Array:
    """The directions (columns) in which the `whitened` bandpowers move, the most first."""
    variances, directions = np.linalg.eigh(whitened.T @ whitened)
    seen: Array = directions[:, variances > LEAST_COMBINATION**2]
    moved: Array = whitened @ seen[:, ::-1]
    return np.linalg.qr(moved).Q


def _trimmed(rows: Array, root: Array) -> Array:
    """Weights of the terms that give these `rows` of the orthonormal ones, but for slight tails."""
    basis = np.zeros_like(rows)
    for top in range(0, len(rows), BAND):
        band = rows[top : top + BAND]
        tails = np.cumsum(np.sum(band**2, axis=0)[::-1])
        end = int(np.sum(tails > LEAST_TAIL**2))
        weights = np.linalg.solve(root[:end, :end].T, band[:, :end].T)
        basis[top : top + BAND, :end] = weights.T
    return basis[:, : np.flatnonzero(basis.any(axis=0))[-1] + 1]


def _sigma(table: LowEll, polynomial: Polynomial) -> Array:
    """Less than the error of each bin's power, as a column."""
    usual = applied(table.window, polynomial.outputs(polynomial.points[:1])[0])
    return np.asarray(0.1 * (usual + table.offsets)[:, None])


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
    polynomial = shipped("spectra", named)
    calibrated = _Calibrated(polynomial, [w for term in terms for w in _windows(term)])
    bandpowers = [term for term in terms if isinstance(term, Bandpowers)]
    tables = [term for term in terms if isinstance(term, LowEll)]
    sigmas = [_sigma(table, polynomial) for table in tables]
    parts = [calibrated.columns(term.windows) for term in bandpowers]
    parts += [calibrated.columns([t.window], s) for t, s in zip(tables, sigmas, strict=True)]
    monomials = calibrated.ordered(parts)
    root = calibrated.root(monomials)
    matrices = [_matrix(part, monomials) @ root for part in parts]

    folded: dict[int, Term] = {}
    rows = np.empty((0, len(monomials)))
    if bandpowers:
        whitened = np.vstack(matrices[: len(bandpowers)])
        directions = _combinations(whitened)
        rows = directions.T @ whitened
        ends = np.cumsum([len(term.target) for term in bandpowers])
        for term, response in zip(bandpowers, np.split(directions, ends), strict=False):
            folded[id(term)] = _form(term, response)
    units = np.vstack([np.ones((len(rows), 1)), *sigmas])
    for table, matrix in zip(tables, matrices[len(bandpowers) :], strict=True):
        folded[id(table)] = FoldedLowEll(len(rows), table.offsets, table.ranges, table.coefficients)
        rows = np.vstack([rows, matrix])

    basis, sigma8 = units * _trimmed(rows, root), shipped("sigma8", named)
    emulators = {
        "spectra": calibrated.emulator(monomials[: basis.shape[1]], basis),
        "sigma8": replace(sigma8.emulator, basis=sigma8.weights.tolist()),
    }
    sets = [replace(s, terms=[folded.get(id(term), term) for term in s.terms]) for s in data]
    return sets, emulators
