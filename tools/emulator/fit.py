"""Choosing the emulator's variables and terms, and fitting their weights to CAMB's spectra."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

import wde_rs as wde
from wde_rs.engine.emulator import DEGENERATE, Polynomial, products
from wde_rs.engine.folding import applied
from wde_rs.spec.description import Emulator, Observable
from wde_rs.spec.multipoles import COUNT, FIRST_SPLINED, NODES, PLACES

# Each early input's centre and usual spread, and how it moves with N_eff in a posterior.
EARLY = {
    "ombh2": (0.0224, 0.00025, 0.0007),
    "omch2": (0.119, 0.0024, 0.0155),
    "thetastar": (1.04115, 0.0005, -0.0022),
    "ns": (0.969, 0.0075, 0.036),
    "logA": (3.048, 0.011, 0.04),  # as ln A_s − 2τ
    "tau": (0.057, 0.02, 0),
    "nnu": (3.044, 0.35, 0),
    "mnu": (0.06, 0.25, 0),
    "omkh2": (0, 0.005, 0),
    DEGENERATE: (0, 1, 0),
}
LINEAR_LENSING = [Observable(f"lensing{k}") for k in range(6)]
# Non-linear growth, the ISW source, the distance to reionisation, and dark energy's share.
OTHER_LATE = [
    Observable("sharestar"),
    *(Observable("share", root**-2 - 1) for root in (0.04, 0.2, 0.36, 0.52, 0.68, 0.84, 1.0)),
    *(Observable(f"lensing{k}") for k in (6, 7, 8, 9)),
    Observable("DM", float(np.expm1(2.16))),
]
FOR_SIGMA8 = [Observable("ln H0"), Observable("ln potential")]
INPUTS = [*map(Observable, EARLY), *LINEAR_LENSING, *OTHER_LATE, *FOR_SIGMA8]

TERMS = {"low-ell polarisation": 45, "spectra": 520, "sigma8": 45}
MAX_DEGREE = 6
# The limits pass the training points by this share of their span: more where terms are few.
MARGIN, LINEAR_MARGIN = 0.06, 1.0


@dataclass(frozen=True)
class Training:
    """A row for each of CAMB's calls: its `INPUTS`, its spectra, its σ8, and its weight."""

    inputs: np.ndarray
    nodes: np.ndarray
    sigma8: np.ndarray
    weights: np.ndarray


def _place(quantity):
    return [each.quantity for each in INPUTS].index(quantity)


def _early_rows():
    """Variables that are about independent, and of unit spread, in a posterior."""
    rows = np.zeros((len(EARLY), len(INPUTS)))
    rows[_place("logA"), _place("tau")] = -2
    for k, (_, spread, with_nnu) in enumerate(EARLY.values()):
        rows[k, _place("nnu")] -= with_nnu
        rows[k, k] = 1
        rows[k] /= spread
    return rows


def _late_rows(centred):
    """The linear moments' principal components, then what each other input adds to those."""
    first = len(EARLY)
    moments = centred[:, first : first + len(LINEAR_LENSING)]
    components = np.linalg.svd(moments / moments.std(axis=0), full_matrices=False)[2][:4]
    rows = linalg.block_diag(components / moments.std(axis=0), np.eye(len(OTHER_LATE)))
    late = centred[:, first : first + rows.shape[1]]
    # Dark energy's share at recombination is nearly always nil, and is left as it is.
    mixed = np.r_[0:4, 5 : len(rows)]
    triangle = np.linalg.qr(late @ rows[mixed].T, mode="r") / np.sqrt(len(late))
    rows[mixed] = linalg.solve_triangular(triangle, rows[mixed], trans="T")
    rows[4] /= 0.01
    return np.pad(rows, ((0, 0), (first, len(FOR_SIGMA8))))


def _greedy(variables, targets, weights, count, start=((),)):
    """`start`, and then the monomials that each most reduce what is left of the `targets`.

    Each extends an earlier one, as the core needs. That of the neutrinos' hierarchy is never
    extended, so that it folds into its parent.
    """
    size, width = variables.shape
    basis, left = np.empty((count, size)), targets * weights[:, None]
    chosen, offered, names = [], {()}, []
    pool = np.empty((count * width, size), np.float32)  # candidates of unit length
    overlaps, lengths = np.empty((len(pool), left.shape[1])), np.empty(len(pool))

    def column(monomial):
        return weights * variables[:, list(monomial)].prod(axis=1)

    while len(chosen) < count:
        k, known = len(chosen), len(names)
        if k < len(start):
            monomial = start[k]
        else:
            gains = np.sum(overlaps[:known] ** 2, axis=1) / np.maximum(lengths[:known], 1e-9)
            monomial = names[np.argmax(gains * (lengths[:known] > 1e-5))]
        new = column(monomial)
        for _ in range(2):
            new = new - basis[:k].T @ (basis[:k] @ new)
        basis[k] = new / np.linalg.norm(new)
        chosen.append(monomial)
        explained, shares = basis[k] @ left, pool[:known] @ basis[k].astype(np.float32)
        left -= np.outer(basis[k], explained)
        overlaps[:known] -= np.outer(shares, explained)
        lengths[:known] -= shares**2

        extensible = len(monomial) < MAX_DEGREE and _place(DEGENERATE) not in monomial
        children = [(*monomial, j) for j in range(width)] if extensible else []
        children = [child for child in children if tuple(sorted(child)) not in offered]
        if children:
            offered.update(tuple(sorted(child)) for child in children)
            columns = np.array([*map(column, children)])
            columns /= np.linalg.norm(columns, axis=1, keepdims=True) + 1e-300
            fresh = slice(known, known + len(children))
            pool[fresh], overlaps[fresh] = columns, columns @ left
            lengths[fresh] = np.sum(columns**2, axis=1) - np.sum(
                (columns @ basis[: k + 1].T) ** 2, axis=1
            )
            names += children
    return chosen


def _whitening():
    """The matrices that put the spectra in σ: of every set's bandpowers, and of low-ℓ EE."""
    rows = []
    for sets in (["planck2018", "lensing-planck"], ["act-dr6", "spt3g-d1", "lensing-spa"]):
        for dataset in wde.data.load(sets):
            rows.append(sum(applied(w, np.eye(COUNT)) for w in dataset.terms[0].windows))
    ell = NODES["EE"][NODES["EE"] < FIRST_SPLINED]
    noise = 0.04 * np.sqrt(2 / (2 * ell + 1))  # in µK², about Planck's
    return np.vstack(rows), np.eye(COUNT)[PLACES["EE"]][: len(ell)] / noise[:, None]


def _least_squares(design, values, weights):
    """The coefficients, and each row's error had it been left out."""
    q, r = np.linalg.qr(design * weights[:, None])
    coefficients = linalg.solve_triangular(r, q.T @ (values * weights[:, None]))
    return coefficients, (design @ coefficients - values) / (1 - np.sum(q**2, axis=1))[:, None]


def _polynomial(training, transform, centre, amplitude, monomials, weights):
    """Its limits come from the training points, and unused inputs go."""
    variables = (training.inputs - centre) @ transform.T
    degree = [max(monomial.count(k) for monomial in monomials) for k in range(len(transform))]
    used = np.flatnonzero(degree)
    margins = np.where(np.array(degree) > 1, MARGIN, LINEAR_MARGIN) * np.ptp(variables, axis=0)
    limits = np.c_[variables.min(axis=0) - margins, variables.max(axis=0) + margins]
    read = transform[used].any(axis=0) | (amplitude != 0)
    emulator = Emulator(
        inputs=[each for each, needed in zip(INPUTS, read, strict=True) if needed],
        centre=centre[read].tolist(),
        transform=transform[np.ix_(used, read)].tolist(),
        limits=[(low, high) for low, high in limits[used].tolist()],
        monomials=[np.searchsorted(used, monomial).tolist() for monomial in monomials],
        amplitude=amplitude[read].tolist(),
    )
    return Polynomial(emulator, weights, training.inputs[:, read])


def fit(training):
    """The polynomials by name, and each training point's left-out error in σ and in σ8."""
    centre = np.median(training.inputs, axis=0)
    centre[: len(EARLY)] = [own[0] for own in EARLY.values()]
    transform = np.vstack([_early_rows(), _late_rows(training.inputs - centre)])
    variables, weights = (training.inputs - centre) @ transform.T, training.weights
    amplitude = np.zeros(len(INPUTS))
    amplitude[[_place("logA"), _place("tau")]] = 1, -2
    scale = np.exp(training.inputs @ amplitude)[:, None]
    spectra, (bandpowers, polarisation) = training.nodes / scale, _whitening()

    low = _greedy(variables, spectra @ polarisation.T, weights, TERMS["low-ell polarisation"])
    whitened = (spectra - spectra.mean(axis=0)) @ bandpowers.T * scale.mean()
    whitened = whitened @ np.linalg.svd(whitened, full_matrices=False)[2][:64].T
    # CAMB's rare glitches, found by a rough fit, get little weight in the final one.
    for count in (TERMS["spectra"] // 2, TERMS["spectra"]):
        monomials = _greedy(variables, whitened, weights, count, low)
        errors = np.linalg.norm(
            _least_squares(products(variables, monomials), whitened, weights)[1], axis=1
        )
        weights = training.weights / np.hypot(1, errors / np.quantile(errors, 0.9))
    coefficients, errors = _least_squares(products(variables, monomials), spectra, weights)
    own = polarisation.any(axis=0)
    coefficients[:, own] = 0
    coefficients[: len(low), own] = _least_squares(
        products(variables, low), spectra[:, own], weights
    )[0]
    found = {
        "spectra": _polynomial(training, transform, centre, amplitude, monomials, coefficients.T)
    }

    # σ8 goes as √A_s D (8/h)^−0.69, and the polynomial has only the rest to fit.
    transform = np.vstack([transform, np.eye(len(INPUTS))[_place("ln H0")] / 0.1])
    variables, amplitude = (training.inputs - centre) @ transform.T, np.zeros(len(INPUTS))
    amplitude[[_place("logA"), _place("ln potential"), _place("ln H0")]] = 0.5, 1, 0.69
    rest = (training.sigma8 / np.exp(training.inputs @ amplitude))[:, None]
    monomials = _greedy(variables, rest, weights, TERMS["sigma8"])
    coefficients, misses = _least_squares(products(variables, monomials), rest, weights)
    found["sigma8"] = _polynomial(training, transform, centre, amplitude, monomials, coefficients.T)
    return found, np.linalg.norm(errors * scale @ bandpowers.T, axis=1), (misses / rest)[:, 0]
