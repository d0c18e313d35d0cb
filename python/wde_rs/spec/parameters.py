"""Which parameters a posterior samples, and over what ranges."""

import functools
import math
from collections.abc import Iterable
from statistics import NormalDist
from typing import Any, NamedTuple

import msgspec

from wde_rs import _core
from wde_rs._util.errors import unknown
from wde_rs.spec.description import DataSet, Declaration, Observable
from wde_rs.spec.settings import Settings

# The derived parameters, with their symbols in LaTeX. Any that can be sampled has its own.
DERIVED = {
    "omegal": r"\Omega_\mathrm{DE}",
    "rdrag": r"r_\mathrm{d}",
    "thetastar": r"100\theta_*",
    "zstar": "z_*",
    "zdrag": r"z_\mathrm{d}",
    "rstar": "r_*",
    "S8": "S_8",
}
# Those that early dark energy moves, and little else.
RECOMBINATION = ("rdrag", "rstar", "zstar", "zdrag")
# The quantities that an emulator gives.
EMULATED = ("sigma8", "S8", "fsigma8", "fsigma8/F_AP", "fsigma_s8")
# The parameters that no data need, and that keep their defaults unless they are named.
OPTIONAL = ("omk", "mnu", "nnu")
# Those that data or a prior must hold, or the spectra's amplitude would rest on a range; and how.
MUST_BE_HELD = {
    "tau": "add planck-lowe or planck-sroll2, or under [parameters] "
    "tau = { mean = 0.051, sigma = 0.006 }"
}
# What a prior on each of these calls for, if not just itself. r_d needs no early universe.
_CALLS_FOR = {"rdrag": ["hrd", "H0"], "M_B": ["H0"]}


class Form(NamedTuple):
    """What follows from which parameters a posterior has."""

    optional: frozenset[str]
    curved: bool
    measures_hubble: bool
    has_recombination: bool
    measures_ruler: bool  # h r_d is a parameter
    knows_amplitude: bool  # σ8 is a parameter, or follows from one
    derived: list[str]


def form(sampled: list[str], fixed: dict[str, float], *, growth: bool) -> Form:
    """The `Form` of these parameters. With `growth`, σ8 is predicted."""
    names = {*sampled, *fixed} - ({"omk"} if fixed.get("omk") == 0 else set())
    derived = ["omegal"] if {"omegam", "omk"} & set(sampled) else []
    if physical := "ombh2" in names:
        derived = ["omegam", "omegal", "rdrag", "hrd", "thetastar", "zstar", "zdrag", "rstar"]
        derived += ["sigma8", "S8"] if growth else []
    derived += ["S8"] if "sigma8" in sampled else []
    return Form(
        optional=frozenset(names & {*OPTIONAL}),
        curved="omk" in names,
        measures_hubble="H0" in names,
        has_recombination=physical,
        measures_ruler="hrd" in names,
        knows_amplitude=bool(names & {"sigma8", "logA"}),
        derived=derived,
    )


class Parameter(msgspec.Struct, frozen=True):
    """A sampled parameter: flat on its `range`, or a `normal` (mean, σ) within it."""

    name: str
    range: tuple[float, float]
    normal: tuple[float, float] | None = None

    def ln_mass(self) -> float:
        """ln ∫ of its own prior, which P holds at a peak of 1."""
        if self.normal is None:
            return math.log(self.range[1] - self.range[0])
        low, high = map(NormalDist(*self.normal).cdf, self.range)
        return math.log(math.sqrt(2 * math.pi) * self.normal[1] * max(high - low, 1e-300))

    def setting(self) -> Any:
        """The entry under [parameters] that gives it."""
        if self.normal is None:
            return list(self.range)
        return {"mean": self.normal[0], "sigma": self.normal[1], "range": list(self.range)}


class _Normal(msgspec.Struct, forbid_unknown_fields=True):
    mean: float
    sigma: float
    range: tuple[float, float] | None = None


@functools.cache
def cosmological() -> dict[str, Declaration]:
    """Every parameter that the core's stages declare."""
    declared = msgspec.json.decode(_core.cosmological_parameters(), type=list[Declaration])
    return {parameter.name: parameter for parameter in declared}


def declarations(
    settings: Settings, data: list[DataSet], named: Iterable[str]
) -> dict[str, Declaration]:
    """The parameters that the `data` need or that are `named`, then the sets' and the model's."""
    measured = [each for dataset in data for each in dataset.measured()]
    for name in settings.parameters.keys() & {*DERIVED, *_CALLS_FOR}:
        measured += map(Observable, _CALLS_FOR.get(name, [name]))
    answer = _core.needs(msgspec.json.encode(measured), list(named))
    needed = msgspec.json.decode(answer, type=list[Declaration])
    found = {parameter.name: parameter for parameter in needed}
    for dataset in data:
        for own in dataset.declarations():
            if own.name in (
                *DERIVED,
                *settings.model.names,
                *(cosmological().keys() - found.keys()),
            ):
                raise ValueError(f"{dataset.name}: {own.name} names another parameter")
            # Of the priors that sets give one parameter, the widest holds, and only once.
            rivals = [own, found[own.name]] if own.name in found else [own]
            found[own.name] = max(rivals, key=lambda rival: rival.normal[1] if rival.normal else 0)
    prior_range = settings.prior.w_range if settings.prior else None
    for own in settings.model.declarations:
        if own.name in (*found, *cosmological(), *DERIVED, "w", "logpost"):
            raise ValueError(f"{own.name} names another parameter: rename the formula's")
        ranged = own.alias and prior_range
        found[own.name] = msgspec.structs.replace(own, range=prior_range) if ranged else own
    return found


def constrained(
    given: dict[str, Any], declared: dict[str, Declaration], offsets: list[str]
) -> list[str]:
    """The names among those `given` that are derived, and so take only a Gaussian."""
    derived = [*DERIVED, *offsets]
    derived += ["omegam", "hrd"] if "ombh2" in declared else []
    derived += ["sigma8"] if "logA" in declared else []
    return [name for name in given if name in derived and name not in declared]


def derived_prior(name: str, setting: Any) -> tuple[float, float]:
    """The mean and σ of the prior on a derived parameter."""
    try:
        normal = msgspec.convert(setting, _Normal)
    except msgspec.ValidationError:
        normal = None
    if normal is None or normal.range:
        raise ValueError(
            f"{name} is derived from this posterior's parameters, so it takes no range or value: "
            "only a prior, as { mean = …, sigma = … }"
        )
    if not (math.isfinite(normal.mean) and 0 < normal.sigma < math.inf):
        raise ValueError(f"{name} needs a finite mean and a positive sigma")
    return normal.mean, normal.sigma


def by_name(given: dict[str, Any], declared: dict[str, Declaration]) -> dict[str, Any]:
    """`given`, with each alias replaced by the parameters that it stands for."""
    for name in given:
        if not any(name in (each.name, each.alias) for each in declared.values()):
            raise _misplaced(name, list(declared))
    aliased = {name: given[each.alias] for name, each in declared.items() if each.alias in given}
    return aliased | {name: value for name, value in given.items() if name in declared}


def resolve(
    given: dict[str, Any], declared: dict[str, Declaration]
) -> tuple[list[Parameter], dict[str, float]]:
    """The sampled and the fixed parameters."""
    given, sampled, fixed = by_name(given, declared), [], {}
    for name, declaration in declared.items():
        if name not in given and declaration.range[0] == declaration.range[1]:
            raise ValueError(
                f"{name} needs a range or a value under [parameters], or is a misspelt name"
            )
        parameter = _parameter(declaration, given.get(name, declaration.range))
        if parameter.range[0] == parameter.range[1]:
            fixed[name] = parameter.range[0]
        else:
            sampled.append(parameter)
    if not sampled:
        raise ValueError("every parameter is fixed: give at least one a range")
    return sampled, fixed


def require_within_limits(declaration: Declaration, low: float, high: float) -> None:
    least, most = declaration.limits
    if not least <= low <= high <= most:
        raise ValueError(f"{declaration.name} must stay between {least:g} and {most:g}")


def _misplaced(name: str, names: list[str]) -> ValueError:
    """Why `name` is not one of this posterior's parameters, which are `names`."""
    if name == "M_B":
        return ValueError(
            "M_B needs supernovae with apparent magnitudes, such as pantheon-plus: distance moduli "
            "have none"
        )
    if name in DERIVED or name in cosmological() or name == "w":
        return ValueError(
            f"{name} is not a parameter of this model and data, which have {', '.join(names)}: it "
            "is derived from them, or no data set here depends on it"
        )
    return unknown("parameter", name, [*names, *OPTIONAL])


def _parameter(declared: Declaration, setting: Any) -> Parameter:
    """A [parameters] entry. A fixed one has a range of no width."""
    name, normal = declared.name, declared.normal
    if isinstance(setting, dict):
        for key in setting:
            if key not in _Normal.__struct_fields__:
                raise unknown(f"key for {name}", key, _Normal.__struct_fields__)
    try:
        value = msgspec.convert(setting, float | tuple[float, float] | _Normal)
    except msgspec.ValidationError:
        forms = "[low, high], a number, or { mean = …, sigma = … }"
        raise ValueError(f"{name} must be {forms}, not {setting!r}") from None
    if isinstance(value, _Normal):
        # A mean beyond the default range is likely a slip; beyond a stated one, it is meant.
        usual = declared.range
        if usual[0] == usual[1]:  # a formula's own
            usual = (value.mean - 6 * value.sigma, value.mean + 6 * value.sigma)
        least, most = (-1e100, 1e100) if value.range else usual
        normal, value = (value.mean, value.sigma), value.range or usual
        if not (least <= normal[0] <= most and 0 < normal[1] < math.inf):
            raise ValueError(
                f"{name} needs a positive sigma, and a mean within {list(value)} (or set its range)"
            )
    if isinstance(value, tuple) and not value[0] < value[1]:
        raise ValueError(f"the range of {name} must rise, not go from {value[0]} to {value[1]}")
    low, high = value if isinstance(value, tuple) else (value, value)
    require_within_limits(declared, low, high)
    if declared.ceiling is not None and high > declared.ceiling:
        if low >= declared.ceiling:
            raise ValueError(f"{name} holds at early times, so it must be negative")
        high = declared.ceiling
    return Parameter(name, (float(low), float(high)), normal)
