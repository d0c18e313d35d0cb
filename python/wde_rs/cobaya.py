"""Components that give our bins and correlation prior to Cobaya, for likelihoods that we lack."""

from typing import Any

from cobaya.likelihood import Likelihood
from cobaya.theories.camb.camb import CAMB

from wde_rs.engine.boltzmann import set_dark_energy, w_table
from wde_rs.engine.compiled import LogPosterior
from wde_rs.spec.settings import checked


def _bins(options: dict[str, Any] | None) -> dict[str, Any]:
    return {"kind": "bins"} | dict(options or {})


class BinnedCAMB(CAMB):  # type: ignore[misc]
    """Cobaya's CAMB with w(a) from `bins`, the options of `Bins`, and PPF perturbations.

    Its parameters are w1 … wN. With a `kind`, `bins` is any [model] table, and they are its own.
    """

    bins: dict[str, Any] | None = None

    def initialize(self) -> None:
        self._model = checked({"data": [], "model": _bins(self.bins)}).model
        super().initialize()
        self.extra_args["dark_energy_model"] = "ppf"
        self._transfer_requires.extend(self._model.names)

    def set(self, params_values_dict: dict[str, Any], state: dict[str, Any]) -> Any:
        values = {name: self.provider.get_param(name) for name in self._model.names}
        a, w = w_table(self._model, values)
        # The table must be there before CAMB solves for H0 from θ*.
        table = {"use_tabulated_w": True, "wde_a_array": a, "wde_w_array": w}
        others = {name: value for name, value in params_values_dict.items() if name not in values}
        settings = super().set(others | table, state)
        if settings:
            set_dark_energy(settings, self._model, values)
        return settings


class BinsPrior(Likelihood):  # type: ignore[misc]
    """The correlation prior on `bins`; `correlation` holds the options of `CorrelationPrior`."""

    bins: dict[str, Any] | None = None
    correlation: dict[str, Any] | None = None

    def initialize(self) -> None:
        sections = {"model": _bins(self.bins), "prior": self.correlation or {}}
        settings = checked(sections | {"data": [], "parameters": {"omegam": 0.3}})
        self._prior = LogPosterior.from_settings(settings, [])

    def get_requirements(self) -> list[str]:
        return self._prior.names

    def logp(self, **_: Any) -> float:
        values = {name: self.provider.get_param(name) for name in self._prior.names}
        return -self._prior.chi2(**values)["prior"] / 2
