"""How unusual the best fit's Δχ² would be if ΛCDM were true."""

import functools
import time
from typing import NamedTuple

import msgspec
import numpy as np
from scipy import stats
from tqdm import tqdm

from wde_rs._util.arrays import Array
from wde_rs._util.errors import BEYOND_EMULATOR
from wde_rs._util.workers import spread
from wde_rs.analysis.goodness import require_sound
from wde_rs.engine.compiled import LogPosterior
from wde_rs.engine.fits import trusted
from wde_rs.spec.models import LCDM, Bins

MAX_MOCKS = 100_000_000
MAX_DOUBT = 0.05  # in σ, from the mocks that have no trusted fit


class Significance(msgspec.Struct, frozen=True):
    """Δχ² against ΛCDM, and the share `p` of ΛCDM mocks that do as well or better.

    `sigma` is the two-sided Gaussian equivalent of `p`, and the errors are the mocks' counting
    noise. If no mock does as well, `bound` is set: at 95% confidence p is lower and σ higher.
    `wilks_sigma` is given only where Wilks' theorem holds. `extrapolated` counts the mocks whose
    fit left the CMB emulator's limits: they count as doing as well, and are too few to matter.
    `delta_aic` adds 2 for each extra parameter, and is given where none has a prior but its range.
    """

    delta_chi2: float
    mocks: int
    exceeding: int
    p: float
    p_error: float
    sigma: float
    sigma_error: float
    bound: bool
    wilks_sigma: float | None
    extrapolated: int
    seed: int
    delta_aic: float | None = None

    def __str__(self) -> str:
        result = (
            f"p = {self.p:.3g} ± {self.p_error:.2g}, or {self.sigma:.2f} ± {self.sigma_error:.2f}σ"
        )
        if self.bound:
            result = f"p < {self.p:.2g}, or over {self.sigma:.2f}σ (95% confidence)"
        wilks = (
            "" if self.wilks_sigma is None else f" Wilks' theorem gives {self.wilks_sigma:.2f}σ."
        )
        aic = "" if self.delta_aic is None else f" (ΔAIC = {self.delta_aic:.2f})"
        return (
            f"Δχ² = {self.delta_chi2:.2f} against ΛCDM{aic}. {self.exceeding:,} of {self.mocks:,} "
            f"ΛCDM mocks do as well: {result}.{wilks}"
        )


def lcdm_of(posterior: LogPosterior) -> LogPosterior:
    """ΛCDM on the same data, with the same ranges for the other parameters."""
    given = posterior.settings.parameters
    shared = {name: value for name, value in given.items() if name not in posterior.model.settable}
    return posterior.replace(model=LCDM(), prior=None, parameters=shared, cmb="emulator")


def is_lcdm(posterior: LogPosterior) -> bool:
    """Whether the model, with its fixed parameters, can be nothing but ΛCDM."""
    model = posterior.model
    if model.lcdm:
        return all(posterior.fixed.get(name) == value for name, value in model.lcdm.items())
    return model == LCDM()


class Contest(NamedTuple):
    lcdm: LogPosterior
    lcdm_best: Array
    best: Array
    delta_chi2: float


def against_lcdm(posterior: LogPosterior) -> Contest:
    """The best fits of `posterior` and of ΛCDM on its data."""
    if is_lcdm(posterior):
        raise ValueError("the model has no free dark-energy parameter to test against ΛCDM")
    lcdm, free = lcdm_of(posterior), posterior
    simple, best = free.core.fit_against(lcdm.core, lcdm.guess)
    simple, best = trusted(lcdm, simple, "ΛCDM's best fit"), trusted(free, best)
    if not (simple.converged and best.converged):
        raise ValueError("no two searches agree on the best fit: use fewer bins, or a prior")
    return Contest(lcdm, simple.point, best.point, best.chi2 - simple.chi2)


def _refit(
    free: LogPosterior,
    lcdm: LogPosterior,
    truth: Array,
    seed: int,
    observed: float,
    mocks: range,
) -> Array:
    """How many of the `mocks` do as well as the data, and how many have no trusted fit."""
    delta_chi2 = free.core.mock_delta_chi2(lcdm.core, truth, seed, mocks.start, mocks.stop)
    # The fits are good to 1e-4, so closer values than this are ties.
    return np.array([np.sum(delta_chi2 <= observed + 5e-4), np.isnan(delta_chi2).sum()])


def _wilks(posterior: LogPosterior, best: Array, delta_chi2: float) -> float | None:
    """Wilks' σ, if ΛCDM is one point within the ranges, and no bins, prior or bound break it."""
    model, lcdm = posterior.model, posterior.model.lcdm
    dark = [
        (p, at) for p, at in zip(posterior.parameters, best, strict=True) if p.name in model.names
    ]
    nested = lcdm and all(posterior.fixed.get(name, at) == at for name, at in lcdm.items())
    if not nested or isinstance(model, Bins) or any(p.name not in lcdm for p, _ in dark):
        return None
    inside = all(p.range[0] < at < p.range[1] for p, own in dark for at in (own, lcdm[p.name]))
    walled = model.w([1e3, 1e9], posterior.dark_energy(best)).max() > -1e-6
    if walled or not inside or any(p.normal for p, _ in dark):
        return None
    return float(stats.norm.isf(stats.chi2.sf(-delta_chi2, len(dark)) / 2))


def significance(posterior: LogPosterior, mocks: int, seed: int) -> Significance:
    """Draw `mocks` from the best ΛCDM fit, and refit each with both models as the data were."""
    if not (1 <= mocks <= MAX_MOCKS and 0 <= seed < 2**32):
        raise ValueError(f"mocks must be from 1 to {MAX_MOCKS:,}, and seed from 0 to 2³² − 1")
    require_sound(posterior)
    lcdm, truth, best, observed = against_lcdm(posterior)
    refit = functools.partial(_refit, posterior, lcdm, truth, seed, observed)
    counts = []
    if posterior.executor is None:
        with tqdm(desc="mocks", total=mocks, leave=False, disable=None) as bar:
            done, size = 0, 4
            while done < mocks:
                began, end = time.monotonic(), min(done + size, mocks)
                counts.append(refit(range(done, end)))
                bar.update(end - done)
                # Batches grow to about a third of a second, between which Ctrl-C is heard.
                done, size = end, size * (2 if time.monotonic() - began < 0.2 else 1)
    else:
        batches = [range(first, min(first + 500, mocks)) for first in range(0, mocks, 500)]
        counts = spread(refit, batches, posterior.executor, "mocks")

    exceeding, extrapolated = np.sum(counts, axis=0).tolist()
    most_sigma = _sigma(exceeding, mocks)
    exceeding += extrapolated
    p, sigma = _chance(exceeding, mocks), _sigma(exceeding, mocks)
    error = float(np.sqrt(p * (1 - p) / mocks))
    sigma_error = error / (2 * float(stats.norm.pdf(sigma)))
    if most_sigma - sigma > max(MAX_DOUBT, sigma_error):
        raise ValueError(
            f"the fits of {extrapolated:,} of {mocks:,} mocks lie {BEYOND_EMULATOR}, "
            "which leaves the significance unknown: narrow the "
            "ranges of w"
        )
    extra = [each for each in posterior.parameters if each.name in posterior.model.names]
    plain = not (posterior.settings.prior or any(each.normal for each in extra))
    return Significance(
        delta_chi2=observed,
        mocks=mocks,
        exceeding=exceeding,
        p=p,
        p_error=error,
        sigma=sigma,
        sigma_error=sigma_error,
        bound=not exceeding,
        wilks_sigma=_wilks(posterior, best, observed),
        extrapolated=extrapolated,
        seed=seed,
        delta_aic=observed + 2 * len(extra) if plain else None,
    )


def _chance(exceeding: int, mocks: int) -> float:
    """p or, if no mock does as well, its upper limit at 95% confidence."""
    return exceeding / mocks if exceeding else float(1 - 0.05 ** (1 / mocks))


def _sigma(exceeding: int, mocks: int) -> float:
    return float(stats.norm.isf(_chance(exceeding, mocks) / 2))
