"""How often mocks do as well as the data, as a p-value and in σ."""

import math
from collections.abc import Iterable

import msgspec
import numpy as np
from scipy import special

from wde_rs._util.arrays import Array
from wde_rs._util.errors import BEYOND_EMULATOR

TIE = 5e-4  # fits are good to 1e-4 in χ², so closer values than this are ties
MAX_DOUBT = 0.05  # in σ, from the mocks that have no trusted fit


class Chance(msgspec.Struct, frozen=True, kw_only=True):
    """The share `p` of the `mocks` that are `exceeding` the data, or as far out.

    `sigma` is the two-sided Gaussian equivalent of `p`, and the errors are the mocks' counting
    noise. If there is no such mock, `bound` is set: at 95% confidence p is lower and σ higher.
    `extrapolated` counts the mocks whose fit left the CMB emulator's limits: they count as
    exceeding, and are too few to matter.
    """

    mocks: int
    exceeding: int
    p: float
    p_error: float
    sigma: float
    sigma_error: float
    bound: bool
    extrapolated: int

    def stated(self) -> str:
        if self.bound:
            return f"p < {self.p:.2g}, or over {self.sigma:.2f}σ (95% confidence)"
        return (
            f"p = {self.p:.3g} ± {self.p_error:.2g}, or {self.sigma:.2f} ± {self.sigma_error:.2f}σ"
        )


def in_sigma(p: float) -> float:
    """The two-sided Gaussian equivalent of a p-value."""
    return abs(float(special.ndtri(p / 2)))


def _share(exceeding: int, mocks: int) -> float:
    """p or, if no mock does as well, its upper limit at 95% confidence."""
    return exceeding / mocks if exceeding else float(1 - 0.05 ** (1 / mocks))


def chance(batches: Iterable[Array], observed: float) -> Chance:
    """The share of the mocks' values that reach the `observed` one. NaN counts as reaching it."""
    mocks = reaching = unknown = 0
    for values in batches:
        mocks += len(values)
        reaching += int(np.sum(values >= observed - TIE))
        unknown += int(np.isnan(values).sum())
    p = _share(reaching + unknown, mocks)
    sigma, error = in_sigma(p), math.sqrt(p * (1 - p) / mocks)
    sigma_error = error * math.sqrt(math.pi / 2) * math.exp(sigma**2 / 2)
    if in_sigma(_share(reaching, mocks)) - sigma > max(MAX_DOUBT, sigma_error):
        raise ValueError(
            f"the fits of {unknown:,} of {mocks:,} mocks lie {BEYOND_EMULATOR}, which leaves the "
            "significance unknown: narrow the ranges of w"
        )
    return Chance(
        mocks=mocks,
        exceeding=reaching + unknown,
        p=p,
        p_error=error,
        sigma=sigma,
        sigma_error=sigma_error,
        bound=not reaching + unknown,
        extrapolated=unknown,
    )
