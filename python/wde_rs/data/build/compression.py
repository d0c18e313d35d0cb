"""A supernova survey of any size as a small quadratic form.

The residuals are r = y − (5 / ln 10) B f − T θ, with f = ln(D_M / z), y = m − 5 lg[(1 + z_hel) z].
B interpolates f from the nodes, and T holds the templates of the nuisance terms θ. Whitening
[T, B, y], projecting T out and taking the R of a QR factorisation leaves
min_θ rᵀ C⁻¹ r = |R (f, −1)|², which is also the χ² marginalised over θ with flat priors.
"""

import numpy as np
from scipy.linalg import orth, solve_triangular

from wde_rs import _core
from wde_rs._util.arrays import Array
from wde_rs.data.read.covariance import Rows
from wde_rs.spec.description import MAGNITUDES, Supernovae

NODES = 192


def compress(z: Array, y: Array, templates: Array, factor: Array) -> Supernovae:
    """The term for C = L Lᵀ, where `factor` is L or, for independent rows, its diagonal."""
    nodes, first = np.unique(z, return_inverse=True)
    weights = np.ones((len(z), 1))
    if len(nodes) > NODES:
        nodes = _core.supernova_nodes(nodes[0], nodes[-1], NODES)
        first, weights = _core.interpolation(nodes, z)
    rows = np.column_stack([templates, MAGNITUDES * weights, y])
    count = templates.shape[1]

    if factor.ndim == 1:
        rows /= factor[:, None]
        whitened = _spread(*_reduced(rows, first), count, len(nodes))
    else:
        design = _spread(rows, first, count, len(nodes))
        whitened = solve_triangular(factor, design, lower=True, check_finite=False)

    nuisance, rest = whitened[:, :count], whitened[:, count:]
    lengths = np.linalg.norm(nuisance, axis=0)
    basis = orth(nuisance[:, lengths > 0] / lengths[lengths > 0], rcond=1e-10)
    R = np.asarray(np.linalg.qr(rest - basis @ (basis.T @ rest), mode="r"))
    # A constant f is the offset, so the last node's row holds no f.
    form, remainder = R[: len(nodes) - 1], R[len(nodes) - 1 :, -1]
    return Supernovae(
        nodes.tolist(), form[:, :-1].tolist(), form[:, -1].tolist(), float(remainder @ remainder)
    )


def _reduced(rows: Array, first: Rows) -> tuple[Array, Rows]:
    """Each group of rows on the same nodes replaced by its R, which has the same squares."""
    order = np.argsort(first, kind="stable")
    starts, edges = np.unique(first[order], return_index=True)
    groups = [np.linalg.qr(rows[group], mode="r") for group in np.split(order, edges[1:])]
    return np.vstack(groups), np.repeat(starts, [len(group) for group in groups])


def _spread(rows: Array, first: Rows, templates: int, nodes: int) -> Array:
    """[T, weights, y] as [T, B, y], each row's weights starting at its `first` node."""
    design = np.zeros((len(rows), templates + nodes + 1))
    design[:, :templates], design[:, -1] = rows[:, :templates], rows[:, -1]
    weights = rows[:, templates:-1]
    places = templates + first[:, None] + np.arange(weights.shape[1])
    np.put_along_axis(design, places, weights, axis=1)
    return design
