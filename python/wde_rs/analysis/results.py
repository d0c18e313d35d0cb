"""Samples of a posterior, and what follows from them at once: limits, problems and notes."""

import functools
from typing import Any

import msgspec
import numpy as np

from wde_rs import _core
from wde_rs._util.arrays import Array
from wde_rs._util.errors import BEYOND_EMULATOR
from wde_rs.analysis import bands, limits
from wde_rs.analysis.goodness import Goodness, goodness, unfit
from wde_rs.analysis.history import History, history
from wde_rs.analysis.modes import Modes, modes
from wde_rs.engine.compatibility import FALLACY, caveats, compressed_cmb
from wde_rs.engine.compiled import LogPosterior
from wde_rs.engine.fits import early_dark_energy
from wde_rs.sampling import prior as priors
from wde_rs.sampling.convergence import MAX_EARLY, MAX_OUTSIDE, Convergence
from wde_rs.sampling.samples import Samples
from wde_rs.spec.description import Spectra

MAX_GRID_ERROR = 0.02
_SPAN = np.r_[0, np.geomspace(0.01, 1e10, 100)]  # the redshifts at which a formula is tried
_METHODS = {
    "emcee": "Foreman-Mackey et al. 2013, arXiv:1202.3665 (emcee)",
    "nested": "Del Moral, Doucet & Jasra 2006, J. R. Stat. Soc. B 68, 411 (sequential Monte Carlo)",
    "nuts": "Hoffman & Gelman 2014, arXiv:1111.4246 (NUTS, through nuts-rs)",
}


class Results:
    """The samples `drawn` from a `posterior` after burn-in, and their `convergence`.

    `analyses` holds what has been computed since.
    """

    def __init__(self, posterior: LogPosterior, drawn: Samples, convergence: Convergence) -> None:
        self.posterior, self.drawn, self.convergence = posterior, drawn, convergence
        self.names, self.chain, self.points = drawn.names, drawn.chain, drawn.points
        self.analyses: dict[str, Any] = {}
        self._bands: dict[str, dict[str, Array]] = {}

    def quantiles(self, quantity: str, z: Array | None = None) -> dict[str, Array]:
        """The band of a `quantity`, by default over the data."""
        usual = bands.redshifts(self.posterior)
        if z is not None and not np.array_equal(z, usual):
            return bands.band(self.posterior, self.points, quantity, z)
        if quantity not in self._bands:
            self._bands[quantity] = bands.band(self.posterior, self.points, quantity, usual)
        return dict(self._bands[quantity])

    @functools.cached_property
    def outside(self) -> float:
        """The share of the samples beyond the limits of the CMB emulator."""
        return self.posterior.backend.outside(self.points) if self.posterior.spectra_sets else 0.0

    @functools.cached_property
    def early_share(self) -> float | None:
        """The share of the samples in which dark energy is over 1% at recombination."""
        posterior = self.posterior
        return posterior.early_share(self.points) if posterior.form.has_recombination else None

    @functools.cached_property
    def grid_error(self) -> float:
        """For a formula, the rms change in the samples' χ² on a grid twice as fine; else 0."""
        posterior, points = self.posterior, self.points[:: 1 + len(self.points) // 2000].copy()
        described = posterior.description()
        if "refine" not in described["model"]:
            return 0.0
        described["model"]["refine"] += 1
        finer = _core.Posterior(msgspec.json.encode(described))
        change = 2 * (finer.ln_posterior(points)[0] - posterior.core.ln_posterior(points)[0])
        return float(np.sqrt(np.mean(np.nan_to_num(change, nan=1, neginf=1) ** 2)))

    @functools.cached_property
    def goodness(self) -> Goodness:
        """Each set's χ² at the best fit, and what is amiss with it."""
        return goodness(self.posterior)

    @functools.cached_property
    def _unfit(self) -> list[str]:
        return unfit(self.posterior)

    @property
    def problems(self) -> list[str]:
        """Why the samples cannot be trusted."""
        found, report = list(self._unfit), self.convergence
        if compressed_cmb(self.posterior.data) and (self.early_share or 0) > MAX_EARLY:
            where = f"in {self.early_share:.1%} of the samples"
            found.append(early_dark_energy(self.posterior, where))
        found += [FALLACY] * self.posterior.fallacy + self._emulator_problems()
        if self.grid_error > MAX_GRID_ERROR:
            found.append(
                f"a finer grid moves χ² by {self.grid_error:.2g} (rms): raise refine under "
                "[model], or narrow the ranges of the formula's sharpest features"
            )
        if report.problem:
            found.append(
                f"the chain stopped at {report.steps:,} steps and needs about "
                f"{report.steps_needed:,}: {report.problem}"
            )
        if report.camb_failures > 0.005 * report.steps * report.walkers:
            found.append("CAMB failed at enough proposals to act as a prior")
        if report.divergences > 0.01 * report.steps * report.walkers:
            found.append('over 1% of the trajectories diverged: use method = "emcee"')
        return found

    def _emulator_problems(self) -> list[str]:
        check, advice = self.analyses.get("verify"), 'sample with cmb = "camb"'
        terms = [term for dataset in self.posterior.data for term in dataset.terms]
        if self.outside > MAX_OUTSIDE:
            return [f"{self.outside:.1%} of the samples lie {BEYOND_EMULATOR}: {advice}"]
        if check and "chi2" in check["errors"] and not check["passed"]:
            return [f"the CMB emulator failed its check against CAMB: {advice}"]
        if not check and any(isinstance(term, Spectra) and not term.confirmed for term in terms):
            return ["CAMB has yet to check the emulator that was trained for this run: verify it"]
        return []

    @property
    def converged(self) -> bool:
        """Whether there are no `problems`."""
        return not self.problems

    @property
    def truth(self) -> dict[str, float]:
        """The parameters that a forecast's mock data were made from. Real data have none."""
        return dict(self.analyses.get("forecast", {}).get("truth", {}))

    @property
    def notes(self) -> list[str]:
        """What a reader of the results must know."""
        posterior, notes, report = self.posterior, list(self.goodness.notes), self.convergence
        if self.truth:
            truth = ", ".join(f"{name} = {value:.4g}" for name, value in self.truth.items())
            notes = [f"This is a forecast, and no measurement. Its data are mocks of {truth}."]
        for name in compressed_cmb(posterior.data):
            notes.append(
                f"{name} assumes negligible dark energy at recombination; it is over 1% there in "
                f"{self.early_share:.1%} of the samples."
            )
        if posterior.model.description()["kind"] == "formula":
            curves = getattr(posterior.model, posterior.model.shown)(
                _SPAN, posterior.dark_draws(4000)
            )
            if undefined := np.isnan(curves).any(axis=1).mean():
                notes.append(
                    f"The formula is undefined over {undefined:.1%} of its ranges, which its prior "
                    "leaves out."
                )
        notes += posterior.model.notes
        notes += caveats(posterior.data, posterior.optional)
        if not posterior.backend.quick:
            notes.append(
                "The samples rest on CAMB's spectra. Best fits and their χ², tensions, "
                "significance, evidence and any σ8 in the data come from the emulator."
            )
        prior = posterior.settings.prior
        if posterior.spectra_sets and prior and prior.theory != "quintessence":
            notes.append(
                f"The CMB's spectra assume general relativity with PPF perturbations: "
                f"{prior.theory} gravity enters only through the expansion history."
            )
        if 0 < self.outside <= MAX_OUTSIDE:
            notes.append(f"{self.outside:.2%} of the samples lie {BEYOND_EMULATOR}.")
        if report.divergences:
            notes.append(
                f"{report.divergences:,} of {len(self.points):,} NUTS trajectories diverged."
            )
        if report.camb_failures:
            notes.append(f"CAMB failed at {report.camb_failures:,} proposals, which were rejected.")
        return notes

    @property
    def citations(self) -> list[str]:
        """The papers to cite for the data and methods used."""
        found = [citation for dataset in self.posterior.data for citation in dataset.citations]
        found += self.posterior.model.citations
        if self.posterior.settings.prior:
            found.append("Raveri, Bull, Silvestri & Pogosian 2017, arXiv:1703.05297 (the prior)")
        if self.posterior.form.has_recombination:
            found.append("Lewis, Challinor & Lasenby 2000, astro-ph/9911177 (CAMB)")
        found += [_METHODS[self.convergence.method], "Lewis 2019, arXiv:1910.13970 (GetDist)"]
        return list(dict.fromkeys(found))

    @functools.cached_property
    def statistics(self) -> dict[str, limits.Statistics]:
        """Each parameter's mean, standard deviation, limits and ESS."""
        ess = self.convergence.ess
        table = limits.statistics(self.posterior, self.drawn, smooth=min(ess.values()) >= 100)
        return {name: row | {"ess": ess[name]} for name, row in table.items()}

    @functools.cached_property
    def prior_draws(self) -> tuple[LogPosterior, Array] | None:
        """Dark energy's prior as a posterior, and draws from it; None if it has no freedom."""
        prior = priors.alone(self.posterior)
        return None if prior is None else (prior, priors.draws(prior))

    @functools.cached_property
    def modes(self) -> Modes | None:
        """What the data taught about w; None if the model has no freedom."""
        if self.prior_draws is None:
            return None
        posterior, (prior, draws) = self.posterior, self.prior_draws
        learnt, before = posterior.dark_energy(self.points), prior.dark_energy(draws)
        return modes(posterior.model, bands.redshifts(posterior), learnt, before)

    @functools.cached_property
    def history(self) -> History:
        """q0, the start of acceleration, the pivot and the figure of merit."""
        return history(self.posterior, self.points)

    def __str__(self) -> str:
        width = max(11, *(len(name) + 1 for name in self.names))
        lines = [f"{'parameter':<{width}}{'68%':<30}{'95%':<30}{'ESS':>7}"]
        for name, row in self.statistics.items():
            quoted = f"{limits.quoted(row):<30}{limits.quoted(row, 95):<30}"
            lines.append(f"{name:<{width}}{quoted}{row['ess']:>7.0f}")
        lines.append(f"\n{self.convergence}")
        lines += [str(self.goodness)] if self.goodness.fits else []
        if self.modes and self.converged:
            lines += [str(self.history), str(self.modes)]
        return "\n".join([*lines, *self.notes, *(f"NOT CONVERGED: {p}." for p in self.problems)])
