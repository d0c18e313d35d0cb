"""A sampled posterior, and what can be asked of it."""

import functools
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import msgspec
import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from wde_rs._util.arrays import Array, floats
from wde_rs._util.errors import unknown
from wde_rs.analysis import bands, limits, modes, records, significance
from wde_rs.analysis.goodness import Goodness, goodness
from wde_rs.engine.compiled import LogPosterior
from wde_rs.engine.fits import early_dark_energy
from wde_rs.output import saving
from wde_rs.output.chain import read_chain
from wde_rs.output.description import read_posterior
from wde_rs.output.layout import CHECKPOINT
from wde_rs.output.summary import read_summary
from wde_rs.sampling import chain as chains
from wde_rs.sampling import prior as priors
from wde_rs.sampling.convergence import MAX_EARLY, MAX_OUTSIDE, Convergence, share_outside

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from wde_rs.analysis.evidence import Evidence
    from wde_rs.analysis.verification import Verification

Destination = str | os.PathLike[str] | None
_METHODS = {
    "emcee": "Foreman-Mackey et al. 2013, arXiv:1202.3665 (emcee)",
    "nuts": "Hoffman & Gelman 2014, arXiv:1111.4246 (NUTS, through nuts-rs)",
}


def emulator_failed(analyses: dict[str, Any]) -> bool:
    check = analyses.get("verify")
    return bool(check and "chi2" in check["errors"] and not check["passed"])


class Run:
    """Samples after burn-in. `chain` is (steps, walkers, `names` and then ln P).

    `analyses` holds what has been computed since, which a run with a `folder` records there.
    """

    def __init__(self, posterior: LogPosterior, chain: Array, convergence: Convergence) -> None:
        self.posterior, self.chain, self.convergence = posterior, chain, convergence
        self.names = posterior.names + posterior.derived_names
        self._values = chain.transpose(1, 0, 2).reshape(-1, chain.shape[2])[:, :-1]
        self.points = np.ascontiguousarray(self._values[:, : len(posterior.names)])
        self.analyses: dict[str, Any] = {}
        self.folder: Path | None = None

    @classmethod
    def read(cls, kind: type[LogPosterior], folder: Path) -> Self:
        """The run in a folder that nothing is changing. `wde.load` opens any."""
        posterior, summary = read_posterior(kind, folder), read_summary(folder)
        if (folder / CHECKPOINT).exists():
            run = cls(posterior, *chains.assess_checkpoint(posterior, folder / CHECKPOINT))
        elif summary:
            report = msgspec.convert(summary["sampler"], Convergence)
            run = cls(posterior, read_chain(folder, report.walkers), report)
        else:
            raise FileNotFoundError(f"{folder} has no samples yet")
        run.analyses = summary.get("analyses", {})
        return run

    @functools.cached_property
    def outside(self) -> float:
        """The share of the samples beyond the limits of the CMB emulator."""
        return share_outside(self.posterior, self.points)

    @property
    def confirmed(self) -> bool:
        """False while a retrained CMB emulator awaits its check."""
        emulator = self.posterior.emulator
        return self.posterior.exact or emulator is None or emulator.confirmed

    @functools.cached_property
    def goodness(self) -> Goodness:
        """Each set's χ² at the best fit, and what is amiss with it."""
        return goodness(self.posterior)

    @property
    def problems(self) -> list[str]:
        """Why the samples cannot be trusted."""
        found, report = list(self.goodness.problems), self.convergence
        if self.posterior.assume_no_early_dark_energy and (self.early_share or 0) > MAX_EARLY:
            where = f"in {self.early_share:.1%} of the samples"
            found.append(early_dark_energy(self.posterior, where))
        if report.problem:
            found.append(
                f"the chain stopped at {report.steps:,} steps and needs about "
                f"{report.steps_needed:,}: {report.problem}"
            )
        if report.camb_failures > 0.005 * report.steps * report.walkers:
            found.append("CAMB failed at enough proposals to act as a prior")
        if self.outside > MAX_OUTSIDE:
            found.append(f"{self.outside:.1%} of the samples are beyond the CMB emulator's limits")
        if emulator_failed(self.analyses):
            found.append("the CMB emulator failed its check against CAMB")
        elif not self.confirmed:
            found.append("CAMB has yet to check the retrained CMB emulator")
        if report.divergences > 0.01 * report.steps * report.walkers:
            found.append('over 1% of the trajectories diverged: use method = "emcee"')
        return found

    @property
    def converged(self) -> bool:
        return not self.problems

    @functools.cached_property
    def early_share(self) -> float | None:
        """The share of the samples in which dark energy is over 1% at recombination."""
        if "zstar" not in self.names:
            return None
        return self.posterior.early_share(self.points)

    @property
    def notes(self) -> list[str]:
        """What a reader of the results must know."""
        posterior, notes = self.posterior, list(self.goodness.notes)
        prior = posterior.settings.prior
        for name in posterior.assume_no_early_dark_energy:
            notes.append(
                f"{name} assumes negligible dark energy at recombination; it is over 1% there in "
                f"{self.early_share:.1%} of the samples."
            )
        if posterior.spectra and prior and prior.theory != "quintessence":
            notes.append(
                f"Planck's spectra assume general relativity with PPF perturbations: "
                f"{prior.theory} gravity enters only through the expansion history."
            )
        if self.outside:
            notes.append(f"{self.outside:.2%} of the samples are beyond the CMB emulator's limits.")
        report = self.convergence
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
        if "w1" in self.posterior.model.names:
            found.append("Gerardi, Martinelli & Silvestri 2019, arXiv:1902.09423 (binned w)")
        if self.posterior.settings.prior:
            found.append("Raveri, Bull, Silvestri & Pogosian 2017, arXiv:1703.05297 (the prior)")
        if "zstar" in self.names:
            found.append("Lewis, Challinor & Lasenby 2000, astro-ph/9911177 (CAMB)")
        found += [_METHODS[self.convergence.method], "Lewis 2019, arXiv:1910.13970 (GetDist)"]
        return list(dict.fromkeys(found))

    @property
    def samples(self) -> pl.DataFrame:
        """A row for each sample: the sampled and derived parameters, and `logpost`."""
        table = pl.DataFrame(self._values, self.names, orient="row")
        return table.with_columns(logpost=self.chain[..., -1].T.ravel())

    @functools.cached_property
    def _statistics(self) -> dict[str, limits.Statistics]:
        ess = self.convergence.ess
        table = limits.statistics(self.posterior, self._values, smooth=min(ess.values()) >= 100)
        return {name: row | {"ess": ess[name]} for name, row in table.items()}

    def summary(self) -> pl.DataFrame:
        """A row for each parameter. A limit is null where the posterior leans on a bound."""
        rows = [
            {"name": name} | row | {"68%": limits.quoted(row), "95%": limits.quoted(row, 95)}
            for name, row in self._statistics.items()
        ]
        return pl.DataFrame(rows, infer_schema_length=None)

    def band(self, quantity: str = "w", z: ArrayLike | None = None) -> pl.DataFrame:
        """The median and the 68% and 95% limits of "w", "rho", "H" or "H/H0" at redshifts `z`."""
        at = bands.redshifts(self.posterior) if z is None else floats(z, "redshifts").ravel()
        return pl.DataFrame(bands.band(self.posterior, self.points, quantity, at))

    @functools.cached_property
    def _prior(self) -> tuple[LogPosterior, Array] | None:
        prior = priors.alone(self.posterior)
        return None if prior is None else (prior, priors.draws(prior))

    @functools.cached_property
    def modes(self) -> modes.Modes | None:
        """What the data taught about w; None if the model has no freedom."""
        if self._prior is None:
            return None
        posterior, (prior, draws) = self.posterior, self._prior
        rows = posterior.dark_energy(self.points), prior.dark_energy(draws)
        return modes.modes(posterior.model, bands.redshifts(posterior), *rows)

    @property
    def _warning(self) -> str | None:
        return None if self.converged else "Not converged"

    def plot(self, quantity: str = "w", path: Destination = None) -> "Figure":
        """The band of a `quantity`, with the prior's behind it. Saved to any `path`."""
        from wde_rs.output import figures

        z, behind, dominated = bands.redshifts(self.posterior), None, None
        band = bands.band(self.posterior, self.points, quantity, z)
        if self._prior and self.modes and quantity in ("w", "rho"):
            behind = bands.band(*self._prior, quantity, z)
            spans = self.modes.prior_dominates if quantity == "w" else []
            dominated = np.any(
                [np.zeros(len(z)), *((low <= z) & (z <= high) for low, high in spans)], axis=0
            )
        return figures.reconstruction(quantity, band, behind, dominated, self._warning, path)

    def triangle(self, names: list[str] | None = None, path: Destination = None) -> "Figure":
        """A triangle plot of `names`, by default the first 13 sampled. Saved to any `path`."""
        from wde_rs.output import figures

        for name in set(names or []) - set(self.names):
            raise unknown("parameter", name, self.names)
        samples = limits.as_getdist(self.posterior, self._values)
        return figures.triangle(samples, names or self.posterior.names[:13], self._warning, path)

    def verify(self, samples: int = 60) -> "Verification":
        """Check the emulated spectra, or else the background, against CAMB."""
        from wde_rs.analysis.verification import verify

        result = verify(self.posterior, self.points, samples)
        self._record("verify", result)
        return result

    def significance(self, mocks: int = 10_000, seed: int = 0) -> significance.Significance:
        """Δχ² against ΛCDM, calibrated on mock data."""
        result = significance.significance(self.posterior, mocks, seed)
        self._record("significance", result)
        return result

    def evidence(self) -> "Evidence":
        """ln Z, and the Bayes factor against ΛCDM, which this samples."""
        from wde_rs.analysis.evidence import Evidence, ln_evidence

        def ln_z(run: Run) -> tuple[float, float]:
            # The integrand is the emulator's even where the samples are CAMB's.
            emulated = Run(run.posterior.emulated, run.chain, run.convergence)
            if problems := run.problems + emulated.problems:
                raise ValueError(f"the evidence needs converged samples, but {problems[0]}")
            return ln_evidence(emulated.posterior, run.points)

        own, bayes = ln_z(self), (0.0, 0.0)
        if self.posterior.model.names:
            lcdm = significance.lcdm_of(self.posterior)
            other = ln_z(Run(lcdm, *chains.converge(lcdm)))
            bayes = own[0] - other[0], float(np.hypot(own[1], other[1]))
        result = Evidence(*own, *bayes)
        self._record("evidence", result)
        return result

    def _record(self, name: str, result: msgspec.Struct) -> None:
        record = msgspec.to_builtins(result)
        self.analyses = records.merged(self.analyses, {name: record})
        if self.folder is not None:
            try:
                saving.record(self, self.folder, name, record)
            except (OSError, ValueError) as error:
                kind = OSError if isinstance(error, OSError) else ValueError
                raise kind(f"{error}, so this result is not recorded:\n{result}") from None

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the settings, GetDist's files, the bands, the figure and the summary."""
        saving.save(self, Path(folder), overwrite)
        self.folder = Path(folder)

    def __str__(self) -> str:
        report = self.convergence
        lines = [f"{'parameter':<11}{'68%':<30}{'95%':<30}{'ESS':>7}"]
        for name, row in self._statistics.items():
            lines.append(
                f"{name:<11}{limits.quoted(row):<30}{limits.quoted(row, 95):<30}{row['ess']:>7.0f}"
            )
        lines.append(
            f"\n{report.method}: {report.walkers} chains of {report.steps:,} steps, with an "
            f"autocorrelation time of {report.tau:.1f} and R̂ = {report.rhat:.3f}."
        )
        lines += [str(self.goodness)] if self.goodness.fits else []
        lines += [str(self.modes)] if self.modes and self.converged else []
        return "\n".join([*lines, *self.notes, *(f"NOT CONVERGED: {p}." for p in self.problems)])
