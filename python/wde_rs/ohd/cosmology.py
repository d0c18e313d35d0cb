"""The background that is assumed, and the dark-energy models that mocks are drawn from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.integrate import cumulative_trapezoid

from wde_rs._util.arrays import Array
from wde_rs._util.errors import unknown
from wde_rs.spec import models
from wde_rs.spec.formulas import Formula
from wde_rs.spec.models import DarkEnergyModel


@dataclass(frozen=True, eq=False)
class DarkEnergy:
    """A model with no free parameter: w(z), and `rho`(z), its density over today's."""

    name: str
    w: Callable[[Array], Array]
    rho: Callable[[Array], Array]

    @classmethod
    def of(cls, model: DarkEnergyModel, values: Sequence[float] = ()) -> DarkEnergy:
        """One of the package's models, with `values` for its parameters, in order."""
        if len(values) != len(model.names) or not np.isfinite(values).all():
            raise ValueError(f"the model needs a finite value for each of {list(model.names)}")
        fixed = list(values)
        name = ", ".join(f"{key} = {x:g}" for key, x in zip(model.names, fixed, strict=True))
        return cls(
            name.replace("-", "−") or "ΛCDM",
            lambda z: model.w(z, fixed),
            lambda z: model.rho(z, fixed),
        )

    @classmethod
    def from_function(cls, w: Callable[[Array], ArrayLike], name: str = "w(z)") -> DarkEnergy:
        """Any w that takes an array of redshifts: ρ = exp[3 ∫ (1 + w) d ln(1+z)]."""

        def checked(z: Array) -> Array:
            values = np.asarray(w(z), dtype=float) + np.zeros_like(z)
            if not np.isfinite(values).all():
                raise ValueError(f"{name} is not finite at z = {z[~np.isfinite(values)][0]:g}")
            return np.asarray(values)

        def rho(z: Array) -> Array:
            x = np.linspace(0, np.log1p(z.max()), 4097)
            integral = cumulative_trapezoid(1 + checked(np.expm1(x)), x, initial=0)
            return np.asarray(np.exp(3 * np.interp(np.log1p(z), x, integral)))

        return cls(name, checked, rho)


def _test_model(name: str, w: str) -> DarkEnergy:
    return replace(DarkEnergy.of(Formula(w=w)), name=name)


MODELS = {
    "lcdm": DarkEnergy.of(models.LCDM()),
    "model1": _test_model("model 1", "-0.5 + 0.5 * erf(log(2 * z) - 1)"),
    "model2": _test_model("model 2", "-1 + 0.31 * sin(12 * log(1 + z))"),
}

ModelLike = DarkEnergy | str | Callable[[Array], ArrayLike]


def dark_energy(model: ModelLike) -> DarkEnergy:
    """The model meant by a name in `MODELS`, a function w(z) or a `DarkEnergy`."""
    if isinstance(model, DarkEnergy):
        return model
    if callable(model):
        return DarkEnergy.from_function(model)
    if not isinstance(model, str):
        raise ValueError("give a model's name, a function w(z), or DarkEnergy.of(model, values)")
    if model not in MODELS:
        raise unknown("model", model, MODELS)
    return MODELS[model]


@dataclass(frozen=True)
class Cosmology:
    """H² = H0² [Ω_m (1+z)³ + Ω_K (1+z)² + Ω_DE ρ], without radiation.

    ρ is the dark energy's density over today's. The defaults are Planck 2013's.
    In flat space w depends on these only through Ω_m h², whose uncertainty `sigma_omh2` is carried
    into the bands. The paper holds it fixed: `sigma_omh2=0`.
    """

    H0: float = 67.3
    omegam: float = 0.315
    omk: float = 0.0
    sigma_omh2: float = 0.0025

    def __post_init__(self) -> None:
        if not 1 <= self.H0 <= 1000:
            raise ValueError(f"H0 must be from 1 to 1000 km/s/Mpc, not {self.H0}")
        if not (self.omegam >= 0 and 0 < self.omega_de < np.inf):
            raise ValueError(
                f"omegam = {self.omegam} and omk = {self.omk}: omegam must not be negative, and "
                "their sum must be below 1 to leave room for dark energy"
            )
        if not 0 <= self.sigma_omh2 < np.inf:
            raise ValueError(f"sigma_omh2 must be finite and not negative, not {self.sigma_omh2}")

    @property
    def omega_de(self) -> float:
        return 1 - self.omegam - self.omk

    @property
    def sigma_omegam(self) -> float:
        """The uncertainty in Ω_m h², as one in Ω_m at this H0."""
        return self.sigma_omh2 / (self.H0 / 100) ** 2

    def hubble(self, model: ModelLike, z: ArrayLike) -> Array:
        """H(z) in km/s/Mpc."""
        z = np.atleast_1d(np.asarray(z, dtype=float))
        dark = self.omega_de * dark_energy(model).rho(z)
        squared = self.omegam * (1 + z) ** 3 + self.omk * (1 + z) ** 2 + dark
        if not np.all((squared > 0) & np.isfinite(squared)):
            raise ValueError(f"H² is not positive and finite for {dark_energy(model).name}")
        return np.asarray(self.H0 * np.sqrt(squared))

    def slope(self, model: ModelLike, z: Array) -> Array:
        """dH/dz, from 2 (1+z) H H′ = H0² [3 Ω_m (1+z)³ + 2 Ω_K (1+z)² + 3 (1 + w) Ω_DE ρ]."""
        dark = 3 * (1 + dark_energy(model).w(z)) * self.omega_de * dark_energy(model).rho(z)
        total = 3 * self.omegam * (1 + z) ** 3 + 2 * self.omk * (1 + z) ** 2 + dark
        return self.H0**2 * total / (2 * (1 + z) * self.hubble(model, z))

    def invert(
        self, z: Array | float, H: Array, slope: Array, deviate: Array | float = 0.0
    ) -> tuple[Array, Array]:
        """ρ and w from H and H′, with Ω_m h² moved by `deviate` standard deviations.

        Ω_DE ρ = H²/H0² − Ω_m (1+z)³ − Ω_K (1+z)²
        w = [2 (1+z) H H′ − 3 H² + Ω_K H0² (1+z)²] / (3 H0² Ω_DE ρ)
        """
        squared = (H / self.H0) ** 2
        curvature = self.omk * (1 + z) ** 2
        dark = squared - (self.omegam + self.sigma_omegam * deviate) * (1 + z) ** 3 - curvature
        pressure = 2 * (1 + z) / (3 * self.H0**2) * H * slope - squared + curvature / 3
        return dark / self.omega_de, pressure / dark


PLANCK = Cosmology()
