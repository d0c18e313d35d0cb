"""Which parameters a posterior samples, and over what ranges."""

import math
from typing import Any, NamedTuple

import msgspec

from wde_rs._util.errors import unknown
from wde_rs.spec.description import DataSet
from wde_rs.spec.settings import Settings


class _Default(NamedTuple):
    range: tuple[float, float]
    start: float
    label: str
    # Where the core's fit to recombination holds, or the parameter makes sense.
    allowed: tuple[float, float]


_DEFAULTS = {
    "H0": _Default((40, 100), 67.5, "H_0", (1, 1000)),
    "ombh2": _Default((0.005, 0.1), 0.0223, r"\Omega_\mathrm{b} h^2", (0.005, 0.1)),
    "omch2": _Default((0.001, 0.99), 0.119, r"\Omega_\mathrm{c} h^2", (0.001, 0.99)),
    "omegam": _Default((0.01, 0.99), 0.31, r"\Omega_\mathrm{m}", (0.005, 2)),
    "hrd": _Default((10, 1000), 100, r"h r_\mathrm{d}", (1, 1e4)),
    "omk": _Default((-0.1, 0.1), 0, r"\Omega_K", (-1, 1)),
    "tau": _Default((0.01, 0.2), 0.06, r"\tau", (0.005, 0.8)),
    "logA": _Default((1.61, 3.91), 3.055, r"\ln(10^{10} A_\mathrm{s})", (0, 6)),
    "ns": _Default((0.8, 1.2), 0.966, r"n_\mathrm{s}", (0.5, 1.5)),
    "A_planck": _Default((0.9, 1.1), 1, r"A_\mathrm{Planck}", (0.5, 2)),
    "w": _Default((-3, 1), -1, "w", (-20, 20)),
    "wa": _Default((-3, 2), 0, "w_a", (-20, 20)),
}
_SPECTRA = ["tau", "logA", "ns", "A_planck"]
_DERIVED_LABELS = {
    "omegal": r"\Omega_\mathrm{DE}",
    "rdrag": r"r_\mathrm{d}",
    "thetastar": r"100\theta_*",
    "zstar": "z_*",
    "zdrag": r"z_\mathrm{d}",
    "rstar": "r_*",
}


class Parameter(msgspec.Struct, frozen=True):
    """A sampled parameter: flat on its `range`, or a `normal` (mean, σ) within it."""

    name: str
    range: tuple[float, float]
    normal: tuple[float, float] | None = None

    def setting(self) -> Any:
        """The entry under [parameters] that gives it."""
        if self.normal is None:
            return list(self.range)
        return {"mean": self.normal[0], "sigma": self.normal[1], "range": list(self.range)}

    @property
    def start(self) -> float:
        """A plausible value within the range."""
        guess = self.normal[0] if self.normal else _default(self.name).start
        return float(min(max(guess, self.range[0]), self.range[1]))


class _Normal(msgspec.Struct, forbid_unknown_fields=True):
    mean: float
    sigma: float
    range: tuple[float, float] | None = None


def _default(name: str) -> _Default:
    return _DEFAULTS.get(name, _DEFAULTS["w"])


def label(name: str) -> str:
    """A sampled or derived parameter's symbol, in LaTeX."""
    if name[1:].isdigit() and name.startswith("w"):
        return f"w_{{{name[1:]}}}"
    return _DERIVED_LABELS.get(name) or _DEFAULTS[name].label


def resolve(settings: Settings, data: list[DataSet]) -> tuple[list[Parameter], dict[str, float]]:
    """The sampled and the fixed parameters: what the data can constrain, and what is named."""
    given, dark = settings.parameters, settings.model.names
    names = _names(data, given)
    for name in given:
        if name not in (*names, *dark) and not (name == "w" and dark):
            raise misplaced(name, [*names, *dark])

    quintessence = settings.prior is not None and settings.prior.theory == "quintessence"
    sampled, fixed = [], {}
    for name in (*names, *dark):
        is_w = name in dark and name != "wa"
        default = (-1.0, 0.0) if is_w and quintessence else _default(name).range
        setting = given.get(name, given.get("w", default) if is_w else default)
        parameter = _parameter(name, setting, default)
        low, high = parameter.range
        if is_w and name == dark[-1] and high > 0:
            if low >= 0:
                raise ValueError(f"{name} holds at early times, so it must be negative")
            parameter = msgspec.structs.replace(parameter, range=(low, 0.0))
        if low == high:
            fixed[name] = low
        else:
            sampled.append(parameter)
    if not sampled:
        raise ValueError("every parameter is fixed: give at least one a range")
    return sampled, fixed


def _names(data: list[DataSet], given: dict[str, Any]) -> list[str]:
    kinds = {dataset.kind for dataset in data}
    measured = {quantity for dataset in data for quantity in dataset.quantities()}
    if kinds & {"early", "spectra"} or given.keys() & {"ombh2", "omch2"}:
        names = ["H0", "ombh2", "omch2"]
    else:
        names = ["omegam"]
        names += ["hrd"] if any("rd" in quantity for quantity in measured) else []
        names += ["H0"] if measured & {"H", "DM", "H0", "rdrag"} or "H0" in given else []
    names += ["omk"] if "omk" in given else []
    return names + (_SPECTRA if "spectra" in kinds else [])


def require_fitted(values: dict[str, float]) -> None:
    """Refuse densities beyond the core's fit to recombination."""
    for name in values.keys() & {"ombh2", "omch2"}:
        least, most = _DEFAULTS[name].allowed
        if not least <= values[name] <= most:
            raise ValueError(
                f"{name} must stay between {least:g} and {most:g}, where recombination is fitted"
            )


def misplaced(name: str, names: list[str]) -> ValueError:
    """Why `name` is not one of this posterior's parameters, which are `names`."""
    if name in _SPECTRA:
        return ValueError(f"{name} matters only to Planck's spectra, which are not in the data")
    if name in ("omegam", "hrd", *_DERIVED_LABELS) and "ombh2" in names:
        return ValueError(f"{name} is derived here, from H0, ombh2 and omch2")
    if name in _DEFAULTS or name in _DERIVED_LABELS:
        return ValueError(
            f"{name} is not a parameter of this model and data, which have {', '.join(names)}"
            + ("" if "ombh2" in names else " (naming ombh2 selects H0, ombh2 and omch2)")
        )
    return unknown("parameter", name, [*names, "omk"])


def _parameter(name: str, setting: Any, default: tuple[float, float]) -> Parameter:
    """A [parameters] entry. A fixed one has a range of no width."""
    if isinstance(setting, dict):
        for key in setting.keys() - set(_Normal.__struct_fields__):
            raise unknown(f"key for {name}", key, _Normal.__struct_fields__)
    try:
        value = msgspec.convert(setting, float | tuple[float, float] | _Normal)
    except msgspec.ValidationError:
        forms = "[low, high], a number, or { mean = …, sigma = … }"
        raise ValueError(f"{name} must be {forms}, not {setting!r}") from None
    normal = None
    if isinstance(value, _Normal):
        # A mean beyond the default range is likely a slip; beyond a stated one, it is meant.
        low, high = (-1e100, 1e100) if value.range else default
        normal, value = (value.mean, value.sigma), value.range or default
        if not (low <= normal[0] <= high and 0 < normal[1] < math.inf):
            raise ValueError(
                f"{name} needs a positive sigma, and a mean within {list(value)} (or set its range)"
            )
    if isinstance(value, tuple) and not value[0] < value[1]:
        raise ValueError(f"the range of {name} must rise, not go from {value[0]} to {value[1]}")
    low, high = value if isinstance(value, tuple) else (value, value)
    least, most = _default(name).allowed
    if not least <= low <= high <= most:
        raise ValueError(f"{name} must stay between {least:g} and {most:g}")
    return Parameter(name, (float(low), float(high)), normal)
