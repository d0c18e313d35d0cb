"""Samples of a posterior, as analyses and figures take them."""

import functools
from dataclasses import dataclass

import numpy as np

from wde_rs._util.arrays import Array


@dataclass(frozen=True)
class Samples:
    """`chain` is (steps, walkers, `names` and then ln P). The first `sampled` names are sampled."""

    names: list[str]
    sampled: int
    chain: Array

    @functools.cached_property
    def rows(self) -> Array:
        """The chain's rows, one walker's after another's."""
        return self.chain.transpose(1, 0, 2).reshape(-1, self.chain.shape[2])

    @property
    def values(self) -> Array:
        """The sampled and derived parameters."""
        return self.rows[:, :-1]

    @property
    def ln_posterior(self) -> Array:
        return self.rows[:, -1]

    @functools.cached_property
    def points(self) -> Array:
        """The sampled parameters, as a posterior takes them."""
        return np.ascontiguousarray(self.rows[:, : self.sampled])
