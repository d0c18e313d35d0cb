"""The posterior as users meet it. Samplers and figures load only when they are asked for."""

import os
from typing import TYPE_CHECKING, Any, Self

import msgspec
from numpy.typing import ArrayLike

from wde_rs._util.arrays import Array
from wde_rs._util.errors import ExtrapolationError
from wde_rs.engine import fits as fitting
from wde_rs.engine.compiled import LogPosterior
from wde_rs.spec import presets
from wde_rs.spec.description import Term
from wde_rs.spec.parameters import Parameter

if TYPE_CHECKING:
    import polars as pl

    from wde_rs.analysis.significance import Significance
    from wde_rs.api.run import Run


class _Mock(msgspec.Struct):
    terms: list[Term]


class Posterior(LogPosterior):
    __doc__ = LogPosterior.__doc__

    @classmethod
    def from_preset(cls, name: str) -> Self:
        """The posterior of one of `wde init`'s presets."""
        return cls.from_settings(presets.preset(name))

    def best_fit(self) -> fitting.BestFit:
        """The maximum of the posterior within the ranges, with the χ² of each data set."""
        return fitting.best_fit(self)

    def profile(self, name: str, values: ArrayLike) -> "pl.DataFrame":
        """`delta_chi2` above the best fit at `values` of one parameter, the others refitted."""
        import polars as pl

        delta_chi2: Array = fitting.profile(self, name, values)
        return pl.DataFrame({name: values, "delta_chi2": delta_chi2}, strict=False)

    def mock(self, seed: int = 0, **truth: float) -> Self:
        """The posterior of data drawn around the parameters `truth`, with the real errors.

        A Gaussian prior on any parameter but dark energy's is a measurement, and is drawn too.
        """
        if self.exact:
            raise ValueError('mock spectra come from the emulator: use cmb = "emulator"')
        posterior, point = self._named(truth)
        if posterior.chi2_terms(point)[1]:
            raise ExtrapolationError("the mock's truth")
        drawn = msgspec.json.decode(posterior.core.mock(point, seed), type=list[_Mock])
        data = [
            msgspec.structs.replace(real, terms=mock.terms)
            for real, mock in zip(self.data, drawn, strict=True)
        ]
        priors = msgspec.json.decode(
            posterior.core.mock_parameters(point, seed), type=list[Parameter]
        )
        redrawn = {prior.name: prior.setting() for prior in priors if prior.normal}
        mock = self.replace(data=data, parameters=self.settings.parameters | redrawn)
        return mock.replace(data=mock.with_emulator(mock=True).data) if self.spectra else mock

    def significance(self, mocks: int = 10_000, seed: int = 0) -> "Significance":
        """Δχ² against ΛCDM, and its p-value among `mocks` drawn from the best ΛCDM fit."""
        from wde_rs.analysis.significance import significance

        return significance(self, mocks, seed)

    def sample(
        self,
        *,
        folder: str | os.PathLike[str] | None = None,
        resume: bool = False,
        overwrite: bool = False,
        **sampler: Any,
    ) -> "Run":
        """Sample until converged, or raise `NotConvergedError`.

        `method`, `seed`, `ess` and `max_steps` replace the `Sampler`'s. A `folder` gets
        checkpoints, from which a later call can `resume`, and then the results.
        """
        from wde_rs.api import running

        return running.sample(self.with_sampler(**sampler), folder, resume, overwrite)


def load(folder: str | os.PathLike[str]) -> "Run":
    """The run in a folder: finished, still running, or killed."""
    from wde_rs.api import running

    return running.load(Posterior, folder)
