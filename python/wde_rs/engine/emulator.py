"""The shipped emulator: CMB spectra on their nodes, and σ8, as polynomials.

At fixed θ*, the spectra over A_s e^(−2τ) see the late universe only through a few moments of the
growth of structure, which the core computes for any model. `tools/emulator` fits the weights.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import msgspec
import numpy as np

from wde_rs._util.arrays import Array
from wde_rs.data.records import SHIPPED
from wde_rs.spec.description import Emulator

# An input that no posterior predicts: 1 if there are three equal neutrino masses, and else 0.
DEGENERATE = "degenerate"
# The inputs that stay at their centres unless a parameter is named.
OPTIONAL = {"omk": "omkh2", "mnu": "mnu", "nnu": "nnu"}


@dataclass(frozen=True)
class Polynomial:
    """Outputs that are `weights` times the terms of an `emulator`, whose own basis is empty.

    `points` are the inputs at which it was trained.
    """

    emulator: Emulator
    weights: Array
    points: Array

    def variables(self, inputs: Array) -> Array:
        return np.asarray((inputs - self.emulator.centre) @ np.transpose(self.emulator.transform))

    def amplitudes(self, inputs: Array) -> Array:
        return np.asarray(np.exp(inputs @ self.emulator.amplitude))

    def terms(self, inputs: Array) -> Array:
        """The terms for each row of `inputs`."""
        monomials = products(self.variables(inputs), self.emulator.monomials)
        return monomials * self.amplitudes(inputs)[:, None]

    def outputs(self, inputs: Array) -> Array:
        return np.asarray(self.terms(inputs) @ self.weights.T)

    def holds(self, inputs: Array) -> Array:
        """Whether each row of `inputs` is within the limits."""
        variables, (low, high) = self.variables(inputs), np.transpose(self.emulator.limits)
        return np.asarray(((low <= variables) & (variables <= high)).all(axis=1))

    def specialised(self, named: frozenset[str]) -> Self:
        """The same outputs, with only the terms that vary when just these are `named`."""
        old, transform = self.emulator, np.array(self.emulator.transform)
        quantities = np.array([each.quantity for each in old.inputs])
        unused = [DEGENERATE, *(OPTIONAL[name] for name in OPTIONAL.keys() - named)]
        varying = ~np.isin(quantities, unused)
        kept = np.flatnonzero(transform[:, varying].any(axis=1)).tolist()
        constants = transform @ (quantities == DEGENERATE) * ("mnu" in named)

        columns: dict[tuple[int, ...], Array] = {}
        for factors, column in zip(old.monomials, self.weights.T, strict=True):
            if constant := math.prod(constants[k] for k in factors if k not in kept):
                monomial = tuple(kept.index(k) for k in factors if k in kept)
                columns[monomial] = columns.get(monomial, 0) + constant * column
        emulator = Emulator(
            inputs=[each for each, varies in zip(old.inputs, varying, strict=True) if varies],
            centre=np.compress(varying, old.centre).tolist(),
            transform=transform[kept][:, varying].tolist(),
            limits=[old.limits[k] for k in kept],
            monomials=[*map(list, columns)],
            amplitude=np.compress(varying, old.amplitude).tolist(),
        )
        held = ~varying & (quantities != DEGENERATE)
        alike = np.isclose(self.points, old.centre, atol=1e-7)[:, held].all(axis=1)
        weights = np.column_stack([*columns.values()])
        return type(self)(emulator, weights, self.points[alike][:, varying])


def products(variables: Array, monomials: Sequence[Sequence[int]]) -> Array:
    """The `monomials` (columns) of each row of `variables`. Each extends an earlier one."""
    columns = np.ascontiguousarray(variables.T)
    found: dict[tuple[int, ...], Array] = {}
    for monomial in map(tuple, monomials):
        found[monomial] = (
            found[monomial[:-1]] * columns[monomial[-1]] if monomial else np.ones(len(variables))
        )
    return np.transpose([*found.values()])


@functools.cache
def shipped(name: str, named: frozenset[str]) -> Polynomial:
    """The emulator of "spectra" or of "sigma8", with these `OPTIONAL` parameters."""
    (path,) = SHIPPED.glob("emulator-*.npz")
    with np.load(path) as stored:
        emulator = msgspec.json.decode(stored[name].tobytes(), type=Emulator)
        weights, points = (stored[f"{name}_{part}"].astype(float) for part in ("weights", "points"))
    return Polynomial(emulator, weights, points).specialised(named)
