"""A polynomial emulator of Planck's bandpowers, folded with the likelihood.

At fixed θ*, the spectra over A_s e^(−2τ) barely depend on dark energy, and only through a few
smooth moments of its share of the density. Being linear in its terms, the fit turns χ² into a
small quadratic form.
"""

from itertools import combinations_with_replacement, product

import numpy as np
from scipy import linalg

from wde_rs._util.arrays import Array
from wde_rs.engine.planck import Planck
from wde_rs.spec.description import Emulator, Observable, Pulls, Spectra

_COSMOLOGY = ["ombh2", "omch2", "thetastar", "tau", "logA", "ns", "omkh2"]
_TAU, _LOG_A = _COSMOLOGY.index("tau"), _COSMOLOGY.index("logA")
# Dark energy's share of the density: in windows evenly spaced in √a, and at recombination.
_WINDOWS = [Observable("share", root**-2 - 1) for root in np.linspace(1, 0.04, 9).tolist()]
INPUTS = [*map(Observable, _COSMOLOGY), *_WINDOWS, Observable("sharestar")]

_LEAST_SHARE = 2e-5  # a combination of the shares that varies less than this gets no term
_LEAST_RESPONSE = 1e-3  # in σ: a combination of the bandpowers that moves less is dropped
_MARGIN = 0.25  # in standard deviations of the training points
_PULL_WIDTH = 10  # bandpowers


def terms(emulator: Emulator, inputs: Array) -> Array:
    """The terms for each row of `inputs`, with A_planck = 1."""
    variables = (inputs - emulator.centre) @ np.array(emulator.transform).T
    amplitude = np.exp(inputs[:, _LOG_A] - 2 * inputs[:, _TAU])
    return np.column_stack([amplitude * variables[:, m].prod(axis=1) for m in emulator.monomials])


def _polynomial(inputs: Array) -> Emulator:
    """Standardised cosmological parameters, and the principal components of the shares."""
    n, centred = len(_COSMOLOGY), inputs - inputs.mean(axis=0)
    own = np.eye(n)
    own[_LOG_A, _TAU] = -2
    directions = linalg.block_diag(own, np.linalg.svd(centred[:, n:], full_matrices=False)[2])
    spread = (centred @ directions.T).std(axis=0)
    floor = np.where(np.arange(len(spread)) < n, 1e-9, _LEAST_SHARE)
    transform = directions / np.maximum(spread, floor)[:, None]
    variables = centred @ transform.T
    # Each variable is held to its span in training, so what did not vary there may not in use.
    limits = np.c_[
        np.minimum(variables.min(axis=0) - _MARGIN, -1),
        np.maximum(variables.max(axis=0) + _MARGIN, 1),
    ]

    active = np.flatnonzero(spread > floor).tolist()
    cosmology, shares = [i for i in active if i < n], [i for i in active if i >= n]
    monomials = [(), *((i,) for i in active)]
    monomials += combinations_with_replacement(cosmology, 2)
    monomials += combinations_with_replacement(shares[:4], 2)
    monomials += product(cosmology, shares[:3])
    monomials += [(_TAU,) * 3] if _TAU in active else []
    return Emulator(
        INPUTS,
        inputs.mean(axis=0).tolist(),
        transform.tolist(),
        [(low, high) for low, high in limits.tolist()],
        [*map(list, monomials)],
    )


def fit(planck: Planck, inputs: Array, spectra: Array) -> Spectra:
    """The χ² of `planck`, from CAMB's `spectra` at each row of `inputs`."""
    emulator = _polynomial(inputs)
    design = terms(emulator, inputs)
    if len(design) < 2 * design.shape[1]:
        raise ValueError(f"only {len(design)} points could be found to train the CMB emulator on")
    coefficients = np.linalg.lstsq(design, np.array([*map(planck.whitened, spectra)]))[0]
    # The directions in which the bandpowers move; the data's other directions are a constant.
    _, response, directions = np.linalg.svd(design @ coefficients, full_matrices=False)
    directions = directions[response > _LEAST_RESPONSE * np.sqrt(len(design))]
    target = directions @ planck.target
    constant = float(planck.target @ planck.target - target @ target)
    return Spectra(
        emulator,
        (directions @ coefficients.T).tolist(),
        target.tolist(),
        constant,
        _pulls(planck, directions),
    )


def _pulls(planck: Planck, directions: Array) -> Pulls:
    weights = planck.binning.reshape(len(planck.target), 3, -1)
    spectrum, ell = weights.sum(axis=2).argmax(axis=1), weights.sum(axis=1).argmax(axis=1)
    own = (np.flatnonzero(spectrum == k) for k in range(3))
    groups = [
        g for bins in own if len(bins) for g in np.array_split(bins, len(bins) // _PULL_WIDTH)
    ]
    wide = np.array([np.isin(np.arange(len(ell)), group) / np.sqrt(len(group)) for group in groups])
    names = [("TT", "TE", "EE")[spectrum[group[0]]] for group in groups]
    centres = [float(ell[group].mean()) for group in groups]
    return Pulls(names, centres, (wide @ planck.target).tolist(), (wide @ directions.T).tolist())
