"""The reconstruction of w(z) from measured or forecast H(z)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc

from wde_rs._util.arrays import Array
from wde_rs._util.errors import unknown
from wde_rs.ohd.bands import REALISATIONS, Bands, Estimate, redshifts
from wde_rs.ohd.bases import BASES, Basis
from wde_rs.ohd.cosmology import PLANCK, Cosmology, DarkEnergy, ModelLike, dark_energy
from wde_rs.ohd.measurements import Goodness, Measurements
from wde_rs.ohd.modes import DerivativePrior, Modes
from wde_rs.ohd.selection import MAX_BIAS, REFERENCES, RULES, Choice
from wde_rs.ohd.surveys import Survey

MIN_REDSHIFTS = 3
MAX_N = 64
AUTOMATIC_N = (10, 12, 14, 16, 18)
POOR_FIT = 1e-3  # a p-value
NO_FIT = 1e-6


@dataclass(frozen=True, eq=False)
class Comparison:
    """Where a fit falls among the same fits to mocks of `model`.

    `mocks` are their bands. `sigma` is the rank of the fit's `w` among theirs, as a normal deviate
    at each redshift. `p` tests all M amplitudes at once, with the cosmology held fixed.
    """

    model: DarkEnergy
    mocks: Bands
    w: Array
    sigma: Array
    p: float


@dataclass(frozen=True, eq=False)
class Reconstruction:
    """H(z) as a sum of the first `M` of the `modes`. A forecast also has its `truth`."""

    modes: Modes
    M: int
    rule: str
    references: Sequence[DarkEnergy]
    warnings: tuple[str, ...]
    truth: DarkEnergy | None = None

    @property
    def data(self) -> Measurements:
        return self.modes.data

    @property
    def N(self) -> int:  # noqa: N802
        return self.modes.N

    @property
    def amplitudes(self) -> Array:
        """Each mode's coefficient over its error, kept or not."""
        return self.modes.amplitudes(self.modes.target)

    @property
    def goodness(self) -> Goodness:
        """GoF = R_M/(n − 1) (Eq. 6), and the p-value of R_M for n − M degrees of freedom."""
        n = len(self.modes.target)
        chi2 = float(self.modes.residuals(self.modes.target)[self.M - 1])
        return Goodness(chi2 / (n - 1), chi2, float(chdtrc(n - self.M, chi2)))

    def w(self, z: ArrayLike) -> Array:
        """w of the best-fitting H(z)."""
        best = self.estimate(z)
        return best.cosmology.invert(best.z, best.H, best.slope)[1]

    def bands(
        self, z: ArrayLike | None = None, realisations: int = REALISATIONS, seed: int = 0
    ) -> Bands:
        """Bands from realisations of the noise about the best fit, and of Ω_m h²."""
        estimate = self.estimate(z)
        return replace(estimate.bands(realisations, seed), bias=self._bias(estimate.z))

    def compare(
        self,
        model: ModelLike = "lcdm",
        z: ArrayLike | None = None,
        realisations: int = REALISATIONS,
        seed: int = 0,
    ) -> Comparison:
        """Fit mocks of `model`, with the data's redshifts and covariance, using the same modes."""
        centre = self._expected(model)
        mocks = self.estimate(z, centre)
        w = self.w(mocks.z)
        return Comparison(
            dark_energy(model),
            mocks.bands(realisations, seed),
            w,
            mocks.rank(w, realisations, seed),
            float(chdtrc(self.M, np.sum((self.amplitudes - centre)[: self.M] ** 2))),
        )

    def _expected(self, model: ModelLike) -> Array:
        """The mean amplitudes of fits to mocks of `model`, which share this fit's prior."""
        n = len(self.data)
        return self.modes.amplitudes(np.r_[self.modes.noiseless(model)[:n], self.modes.target[n:]])

    def _bias(self, z: Array) -> Array:
        """The furthest that a reference's own w lies from the middle of the fits to its mocks."""
        ranks = []
        for model in self.references:
            mocks = self.estimate(z, self._expected(model))
            ranks.append(mocks.rank(model.w(z), realisations=2000, seed=0))
        return np.asarray(np.abs(ranks).max(axis=0))

    def estimate(self, z: ArrayLike | None, amplitudes: Array | None = None) -> Estimate:
        """H and H′ with their errors, for the best fit or for other `amplitudes`."""
        amplitudes = self.amplitudes if amplitudes is None else amplitudes
        z = redshifts(self.data, z)
        response = np.stack([self.modes(z), self.modes.slope(z)], axis=1) * self.modes.errors
        kept = response[..., : self.M]
        H, slope = (kept @ amplitudes[: self.M]).T
        return Estimate(z, H, slope, kept @ kept.mT, self.modes.cosmology)


def reconstruct(
    data: Measurements,
    cosmology: Cosmology = PLANCK,
    *,
    basis: str | Basis = "polynomial",
    N: int | None = None,
    M: int | None = None,
    rule: str = "default",
    references: Sequence[ModelLike] = REFERENCES,
    prior: DerivativePrior | None = None,
) -> Reconstruction:
    """Fit H(z) with the first M principal components of N basis functions (arXiv:1310.0870).

    Unless given, M comes from the `rule` and its `references`. N starts at 10, and grows while the
    rule wants more modes than there are or the fit is poor. Data that still cannot be fitted are
    refused. Read the result's `warnings`.
    """
    if isinstance(basis, str):
        if basis not in BASES:
            raise unknown("basis", basis, BASES)
        basis = BASES[basis]
    if rule not in RULES:
        raise unknown("rule", rule, RULES)
    if not references:
        raise ValueError("the rule needs at least one reference model")
    if not 0.1 < (ratio := np.median(data.H / cosmology.hubble("lcdm", data.z))) < 10:
        raise ValueError(f"{data.name}: H is {ratio:.2g} times ΛCDM's. Give it in km/s/Mpc")
    smooth = [dark_energy(model) for model in references]
    for size in _sizes(data, N, M):
        modes = Modes(data, basis, size, cosmology, prior)
        if M is not None and len(modes) < M:
            raise ValueError(
                f"M = {M}, but these data resolve only {len(modes)} modes of the basis"
            )
        choice = RULES[rule](modes, smooth) if M is None else _given(modes, smooth, M)
        kept = min(choice.M, len(modes))
        fit = Reconstruction(modes, kept, rule if M is None else "given", smooth, choice.warnings)
        if fit.rule == "default" and prior is None and kept == choice.M:
            fit = _unbiased(fit)
        faults = []
        if kept < choice.M:
            faults.append(f"N = {size} is too small: more modes are needed, so w may be biased")
        if (p := fit.goodness.p) < POOR_FIT:
            faults.append(f"poor fit (p = {p:.1g}): the data need more modes, or larger errors")
        if not faults or fit.rule != "default":
            break
    if fit.rule == "default" and N is None and p < NO_FIT:
        raise ValueError(
            f"{data.name} cannot be fitted: χ² = {fit.goodness.chi2:.0f} for {len(data)} points "
            f"with {fit.M} modes. Look for a wild row, errors that are too small, a covariance in "
            "another order than the table, or a basis or prior that cannot follow H(z)"
        )
    return replace(fit, warnings=(*fit.warnings, *faults))


def forecast(
    survey: Survey, model: ModelLike = "lcdm", cosmology: Cosmology = PLANCK, **options: Any
) -> Reconstruction:
    """The fit to a `survey` without noise, whose bands are those of fits to mocks of `model`.

    The `options` are those of `reconstruct`. By default `model` joins the references, first.
    """
    truth = dark_energy(model)
    options.setdefault("references", (truth, *REFERENCES))
    fit = reconstruct(survey.expected(truth, cosmology), cosmology, **options)
    return replace(fit, truth=truth)


def _unbiased(fit: Reconstruction) -> Reconstruction:
    """The fit with more modes, if a reference's w would lie outside its own 68% band.

    A small b² bounds the error in H at the data, but not that in H′ where they end.
    """
    z = np.linspace(fit.data.z.min(), fit.data.z.max(), 7)
    while len(fit.modes) > fit.M and fit.bands(z, realisations=1000).biased.any():
        fit = replace(fit, M=fit.M + 1)
    return fit


def _sizes(data: Measurements, N: int | None, M: int | None) -> list[int]:
    """The values of N to try, in order."""
    distinct = len(np.unique(data.z))
    if distinct < MIN_REDSHIFTS:
        raise ValueError(f"too few points: {MIN_REDSHIFTS} redshifts are needed, not {distinct}")
    if N is None:
        sizes = sorted({min(max(size, M or 0), distinct - 1, MAX_N) for size in AUTOMATIC_N})
    elif len(data) <= N:
        raise ValueError(f"N = {N} must be below the number of points, {len(data)}")
    elif not 2 <= N <= MAX_N:
        raise ValueError(f"N must be between 2 and {MAX_N}, not {N}")
    else:
        sizes = [N]
    if M is not None and not 1 <= M <= sizes[0]:
        raise ValueError(f"M must be between 1 and N = {sizes[0]}, not {M}")
    return sizes


def _given(modes: Modes, references: Sequence[DarkEnergy], M: int) -> Choice:
    """The user's M, with a warning if it is too few for the reference models."""
    bias = max(modes.residuals(modes.noiseless(model))[M - 1] for model in references)
    warning = f"M = {M} leaves b² = {bias:.2g} of a smooth model unfitted: the bands may not cover"
    return Choice(M, (warning,) if bias > MAX_BIAS else ())
