"""The same physics written independently of the core, with SciPy and scikit-learn."""

from itertools import pairwise

import numpy as np
from scipy import constants, integrate, interpolate
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF

import wde_rs as wde

PAPER_EDGES = [0.85, 0.7, 0.55, 0.4, 0.25, 0.1]
PLANCK = {"H0": 67.5, "ombh2": 0.0223, "omch2": 0.119}


def random_bins(rng):
    """1 to 100 bins, even or uneven, with any join."""
    n = int(rng.choice([1, 2, 100, *rng.integers(3, 100, 2), *rng.integers(3, 13, 4)]))
    widths = np.ones(n) if rng.random() < 0.3 else rng.uniform(0.02, 1, n) ** rng.uniform(1, 2)
    edges = 1 - np.cumsum(widths) / widths.sum() * rng.uniform(0.3, 0.98)
    return wde.Bins(edges, join=str(rng.choice(["step", "tanh", "gp"]))).resolved()


def w_of_a(model, values, a):
    edges, values = np.array(model.edges), np.asarray(values)
    uppers = np.r_[1, edges[:-1]]
    if model.join == "step":
        return values[np.sum(a[:, None] < edges[:-1], axis=1)]
    if model.join == "tanh":
        turns = np.tanh(10 * (edges - a[:, None]) / (uppers - edges))[:, :-1]
        return values[0] + (1 + turns) @ np.diff(values) / 2
    centres = (edges + uppers) / 2
    process = GaussianProcessRegressor(RBF(model.length), alpha=1e-10, optimizer=None)
    process.fit(centres[:, None], values + 1)
    return process.predict(np.clip(a, centres[-1], centres[0])[:, None]) - 1


def _radiation(a):
    """ω of photons, two massless neutrinos and one of 0.06 eV."""
    critical = 3 * (1e5 / (1e6 * constants.parsec)) ** 2 / (8 * np.pi * constants.G)
    photons = 4 * constants.sigma * 2.7255**4 / constants.c**3 / critical
    neutrino = 3.044 / 3 * 7 / 8 * (4 / 11) ** (4 / 3) * photons
    temperature = (4 / 11) ** (1 / 3) * (3.044 / 3) ** 0.25 * 2.7255 * constants.k / constants.e
    q, scale = np.linspace(0, 40, 801), np.geomspace(1e-4, 1, 200)
    occupied = q**2 / (np.exp(q) + 1)
    energy = np.hypot(q, 0.06 * scale[:, None] / temperature) @ occupied / (q @ occupied)
    massive = np.exp(interpolate.CubicSpline(np.log(scale), np.log(energy))(np.log(a)))
    return (photons + neutrino * (2 + massive)) / a**4


def background(model, values, z, H0, ombh2, omch2, omk=0.0):
    """H and D_M at `z`, by the midpoint and trapezium rules on a very fine grid."""
    wanted, edges = np.log1p(z), -np.log(model.edges)
    stops = np.unique(np.r_[0, edges[edges < wanted.max()], wanted.max()])
    fine = [np.linspace(low, high, 400) for low, high in pairwise(stops)]
    x = np.unique(np.r_[np.concatenate(fine), np.linspace(0, wanted.max(), 20_000), wanted])
    w = w_of_a(model, values, np.exp(-(x[1:] + x[:-1]) / 2))
    rho = np.exp(np.r_[0, np.cumsum(3 * (1 + w) * np.diff(x))])
    h2, a = (H0 / 100) ** 2, np.exp(-x)
    others = (ombh2 + omch2) / a**3 + omk * h2 / a**2 + _radiation(a)
    hubble = 100 * np.sqrt(others + (h2 - others[0]) * rho)
    radial = constants.c / 1e3 * integrate.cumulative_trapezoid(1 / (a * hubble), x, initial=0)
    transverse = (
        radial * np.sinc(np.sqrt(complex(-omk)) * H0 * radial / (constants.c / 1e3) / np.pi).real
    )
    at = np.searchsorted(x, wanted)
    return hubble[at], transverse[at]
