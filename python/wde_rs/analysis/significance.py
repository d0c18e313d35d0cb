"""How unusual the best fit's Δχ² would be if ΛCDM were true."""

from collections.abc import Iterable
from typing import NamedTuple

import msgspec
from scipy import special

from wde_rs._util.arrays import Array
from wde_rs.analysis.chance import Chance, chance, in_sigma
from wde_rs.analysis.goodness import require_sound
from wde_rs.engine.compiled import LogPosterior
from wde_rs.engine.fits import lcdm_of, trusted
from wde_rs.engine.mocks import Refits
from wde_rs.spec.models import LCDM, Bins

WORSE = 0.05  # a Δχ² above this is no rounding of 0


class Significance(Chance, frozen=True):
    """Δχ² against ΛCDM, and the share `p` of ΛCDM mocks that do as well or better.

    `wilks_sigma` is given only where Wilks' theorem holds.
    `delta_aic` adds 2 for each extra parameter, and is given where none has a prior but its range.
    """

    delta_chi2: float
    wilks_sigma: float | None
    seed: int
    delta_aic: float | None = None

    def __str__(self) -> str:
        wilks = (
            "" if self.wilks_sigma is None else f" Wilks' theorem gives {self.wilks_sigma:.2f}σ."
        )
        aic = "" if self.delta_aic is None else f" (ΔAIC = {self.delta_aic:.2f})"
        worse = " The model fits worse than ΛCDM, so that is no preference for it."
        return (
            f"Δχ² = {self.delta_chi2:z.2f} against ΛCDM{aic}. {self.exceeding:,} of {self.mocks:,} "
            f"ΛCDM mocks do as well: {self.stated()}.{worse if self.delta_chi2 > WORSE else wilks}"
        )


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


def wilks(posterior: LogPosterior, best: Array, delta_chi2: float) -> float | None:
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
    return in_sigma(special.chdtrc(len(dark), max(-delta_chi2, 0)))


def significance(
    posterior: LogPosterior, mocks: int, seed: int, gains: list[Array] | None = None
) -> Significance:
    """Draw `mocks` from the best ΛCDM fit, and refit each with both models as the data were.

    Any list of `gains` gets the mocks' −Δχ².
    """
    require_sound(posterior)
    lcdm, truth, best, observed = against_lcdm(posterior)
    refits = Refits(lcdm, truth, [lcdm, posterior], seed)
    batches: Iterable[Array] = (chi2 @ [1, -1] for chi2 in refits.batches(mocks))
    if gains is not None:
        gains += batches
        batches = gains
    found = chance(batches, -observed)
    return Significance(
        delta_chi2=observed,
        **msgspec.structs.asdict(found),
        wilks_sigma=wilks(posterior, best, observed),
        seed=seed,
        delta_aic=delta_aic(posterior, observed),
    )


def delta_aic(posterior: LogPosterior, delta_chi2: float) -> float | None:
    """Δχ² with 2 for each of the model's parameters, unless one has a prior but its range."""
    extra = [each for each in posterior.parameters if each.name in posterior.model.names]
    plain = not (posterior.settings.prior or any(each.normal for each in extra))
    return delta_chi2 + 2 * len(extra) if plain else None
