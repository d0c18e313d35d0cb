"""How often the bands hold the truth, when the whole analysis is repeated on mock surveys."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from wde_rs._util.arrays import Array
from wde_rs.ohd.cosmology import PLANCK, Cosmology, ModelLike, dark_energy
from wde_rs.ohd.reconstruction import reconstruct
from wde_rs.ohd.surveys import Survey


class Coverage(NamedTuple):
    """The share of mocks whose 68% band holds w at each z, the share `warned`, and the median M."""

    covered: Array
    warned: float
    M: float


def coverage(
    survey: Survey,
    model: ModelLike,
    z: ArrayLike,
    cosmology: Cosmology = PLANCK,
    *,
    mocks: int = 1000,
    seed: int = 0,
    **options: Any,
) -> Coverage:
    """Reconstruct each mock with `options`, blind to `model` and to its own drawn Ω_m h²."""
    if mocks < 1:
        raise ValueError(f"mocks must be at least 1, not {mocks}")
    truth, rng = dark_energy(model), np.random.default_rng(seed)
    rows = []
    for index in range(mocks):
        drawn = replace(cosmology, omegam=rng.normal(cosmology.omegam, cosmology.sigma_omegam))
        fit = reconstruct(survey.mock(truth, drawn, seed=rng), cosmology, **options)
        bands = fit.estimate(z).bands(realisations=4000, seed=index)
        w = truth.w(bands.z)
        rows.append(((bands.w.lo68 <= w) & (w <= bands.w.hi68), bool(fit.warnings), fit.M))
    covered, warned, M = zip(*rows, strict=True)
    return Coverage(np.mean(covered, axis=0), float(np.mean(warned)), float(np.median(M)))
