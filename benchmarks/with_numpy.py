"""Our own algorithm for `desi-bins`, in batched NumPy: fixed matrices on a small Gauss grid."""

from itertools import pairwise

import numpy as np
from numpy.polynomial import legendre

from wde_rs import Observable, _core

C, ORDER, SUPERNOVA_NODES = 2997.92458, 12, 64


def _integrals(nodes, low, high, stops):
    """The weights of a panel's nodes in the integral from its start to each stop."""
    inverse = np.linalg.inv(legendre.legvander(nodes, len(nodes) - 1))
    ends = (2 * (np.clip(stops, low, high) - low) / (high - low)) - 1
    return legendre.legval(ends, legendre.legint(inverse, lbnd=-1)).T * (high - low) / 2


def build(post, around):
    """ln P for a batch near the points `around`, on about as many nodes as the core takes."""
    survey, bao, cmb = (dataset.terms[0] for dataset in post.data)
    z = _core.supernova_nodes(survey.z[0], survey.z[-1], SUPERNOVA_NODES)
    first, weights = _core.interpolation(z, np.array(survey.z))
    spread = np.zeros((len(survey.z), len(z)))
    np.put_along_axis(spread, first[:, None] + np.arange(6), weights, axis=1)
    rotation, root = np.linalg.qr(survey.root @ spread)
    target = rotation.T @ survey.target
    constant = survey.constant + np.dot(survey.target, survey.target) - target @ target

    bao_z, which = np.unique([o.z for o in bao.observables], return_inverse=True)
    which += len(bao_z) * np.array(
        [["DM/rd", "DH/rd", "DV/rd"].index(o.quantity) for o in bao.observables]
    )
    unit, unit_weights = legendre.leggauss(ORDER)
    breaks = np.r_[0, -np.log(post.model.lower_edges[:-1]), 3, np.log(1091)]
    panels = list(pairwise(breaks))
    grid = np.concatenate([low + (high - low) * (1 + unit) / 2 for low, high in panels])
    stops = np.log1p(np.r_[z, bao_z, 1090])
    distance = np.hstack([_integrals(unit, *panel, stops) for panel in panels]) * C * np.exp(grid)
    t = (1 + unit) / 2
    early = np.log(1091 / t**2)
    sound = C * np.exp(early) * unit_weights / t
    stretch = np.exp(np.r_[grid, np.log1p(bao_z), early])
    ln_rho = np.log(post.model.rho(stretch - 1, np.eye(6) - 1))
    fiducial = {"H0": 67.5, "ombh2": 0.0223, "omch2": 0.119, "w": -1}
    dark = post.derived(**fiducial)["omegal"] * 0.675**2
    radiation = (post.predict("H", stretch - 1, **fiducial) / 100) ** 2 - 0.1413 * stretch**3 - dark
    today, cube, loading = (
        0.675**2 - 0.1413 - dark,
        stretch**3,
        3 * 0.75 / 2.4729e-5 * np.exp(-early),
    )
    whiten = [np.linalg.inv(np.linalg.cholesky(term.covariance)).T for term in (bao, cmb)]
    n, k, (low, high) = len(grid), len(z), post.bounds

    def background(theta):
        hubble, ombh2, omch2 = theta[:, :3].T
        matter = ombh2 + omch2
        h2 = np.exp((theta[:, 3:] + 1) @ ln_rho)
        h2 *= ((hubble / 100) ** 2 - matter - today)[:, None]
        h2 += matter[:, None] * cube
        h2 += radiation
        inverse = np.reciprocal(np.sqrt(h2, out=h2), out=h2)
        radial = inverse[:, :n] @ distance.T
        horizon = (inverse[:, -ORDER:] / np.sqrt(3 + ombh2[:, None] * loading)) @ sound
        u, v = np.log(ombh2 / 0.0223), np.log(matter / 0.1413)
        powers = np.column_stack([u**i * v**j for i in range(3) for j in range(3 - i)])
        return inverse, radial, powers, np.column_stack([100 * horizon / radial[:, -1], horizon])

    # The short way from the reference epoch to z* and z_drag, as a quadratic in ω_b and ω_bc.
    *_, powers, reference = background(around)
    early_universe = post.observe([Observable("thetastar"), Observable("rdrag")], around)
    shifts = np.linalg.lstsq(powers, early_universe / reference)[0]

    def ln_posterior(theta):
        inverse, radial, powers, reference = background(theta)
        thetastar, rdrag = (reference * (powers @ shifts)).T
        dm, dh = radial[:, k:-1], C * inverse[:, n:-ORDER]
        ratios = np.hstack([dm, dh, np.cbrt(bao_z * dm**2 * dh)])[:, which] / rdrag[:, None]
        angles = np.column_stack([thetastar, theta[:, 1], theta[:, 1] + theta[:, 2]])
        residuals = [np.log(radial[:, :k] / z) @ root.T - target]
        residuals += [(ratios - bao.mean) @ whiten[0], (angles - cmb.mean) @ whiten[1]]
        chi2 = constant + sum(np.einsum("ij,ij->i", r, r) for r in residuals)
        return np.where(((low <= theta) & (theta <= high)).all(axis=1), -chi2 / 2, -np.inf)

    return ln_posterior
