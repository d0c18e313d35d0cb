"""The posterior as users meet it. Samplers and figures load only when they are asked for."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self, overload

import numpy as np
from numpy.typing import ArrayLike

from wde_rs import analysis, api
from wde_rs._util.arrays import frame
from wde_rs.engine import fits, mocks, predictions
from wde_rs.engine.compiled import LogPosterior
from wde_rs.output import text
from wde_rs.spec import multipoles, presets

if TYPE_CHECKING:
    import polars as pl


class Posterior(LogPosterior):
    __doc__ = LogPosterior.__doc__

    @classmethod
    def from_preset(cls, name: str) -> Self:
        """The posterior of one of `wde init`'s presets."""
        return cls.from_settings(presets.preset(name))

    def derived(self, **values: float) -> dict[str, float]:
        """The derived parameters. σ8 and S8 need CMB spectra, and a point within the emulator."""
        return predictions.derived(*self.at(values))

    def spectra(self, **values: float) -> pl.DataFrame:
        """A frame of `ell`, lensed `TT`, `TE` and `EE` as D_ℓ in µK², and `PP`, to ℓ = 6400.

        `PP` is [L(L+1)]² C_L^φφ/2π. None is calibrated.
        """
        nodes = predictions.spectra(*self.at(values)).nodes
        return frame({"ell": np.arange(2, multipoles.LAST + 1)} | predictions.at_every_ell(nodes))

    def best_fit(self) -> fits.BestFit:
        """The maximum within the ranges: `.params`, `.chi2` by set, `.total` and `.converged`."""
        return fits.best_fit(self)

    def profile(self, name: str, values: ArrayLike) -> pl.DataFrame:
        """`delta_chi2` above the best fit at `values` of one parameter, the others refitted.

        It includes the priors.
        """
        return frame({name: values, "delta_chi2": fits.profile(self, name, values)})

    def mock(self, seed: int | None = None, **truth: float) -> Self:
        """The posterior of data drawn around the parameters `truth`, with the real errors.

        With no `seed` they have no noise. A Gaussian prior on any parameter but dark energy's is a
        measurement, and is drawn too.
        """
        return mocks.mock(self, seed, truth)

    def significance(
        self, mocks: int = 10_000, seed: int = 0
    ) -> analysis.significance.Significance:
        """Δχ² against ΛCDM, and its p-value among `mocks` drawn from the best ΛCDM fit."""
        return analysis.significance.significance(self, mocks, seed)

    @overload
    def tension(
        self, sets: Sequence[str], mocks: int = ..., seed: int = ...
    ) -> api.tension.Tension: ...
    @overload
    def tension(self, *, mocks: int = ..., seed: int = ...) -> list[api.tension.Tension]: ...
    def tension(self, sets: Sequence[str] | None = None, mocks: int = 10_000, seed: int = 0) -> Any:
        """These `sets` against the rest, calibrated on `mocks`. Without them, a list for each."""
        found = api.tension.tensions(self, sets, mocks, seed)
        return found if sets is None else found[0]

    def drivers(self) -> api.drivers.Drivers:
        """Each set's and point's share of Δχ² against ΛCDM, and Δχ² with each part left out."""
        return api.drivers.Drivers(self)

    def _repr_html_(self) -> str:
        rows = [["Parameter", "Range", "Prior"]]
        for each in self.parameters:
            prior = "{:g} ± {:g}".format(*each.normal) if each.normal else "flat"
            rows.append([each.name, "[{:g}, {:g}]".format(*each.range), prior])
        rows += [[c.name, "derived", f"{c.mean:g} ± {c.sigma:g}"] for c in self.constraints]
        rows += [[name, f"{value:g}", "fixed"] for name, value in self.fixed.items()]
        return text.html(rows, f"{self.model} on {' + '.join(self.titles)}")

    def sample(
        self,
        *,
        folder: str | os.PathLike[str] | None = None,
        resume: bool = False,
        overwrite: bool = False,
        **sampler: Any,
    ) -> api.run.Run:
        """Sample until converged, or raise `NotConvergedError`, whose `.run` holds the samples.

        `method`, `seed`, `ess` and `max_steps` replace the `Sampler`'s. A `folder` gets
        checkpoints, from which a later call can `resume`, and then the results.
        """
        return api.running.sample(self.with_sampler(**sampler), folder, resume, overwrite)


def load(folder: str | os.PathLike[str]) -> api.run.Run:
    """The run in a folder: finished, still running, or killed."""
    return api.running.load(Posterior, folder)
