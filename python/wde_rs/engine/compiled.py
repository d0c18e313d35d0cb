"""A compiled posterior: settings and data become one description, which the core evaluates."""

import functools
import os
import warnings
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from wde_rs import _core
from wde_rs import data as datasets
from wde_rs._util.arrays import Array, floats, rows
from wde_rs._util.errors import ExtrapolationWarning
from wde_rs._util.files import write
from wde_rs.data.records import title
from wde_rs.engine import backends, compatibility
from wde_rs.engine.boltzmann import Point, require_camb_takes
from wde_rs.engine.constraints import constraints
from wde_rs.engine.folding import fold
from wde_rs.engine.offsets import LABELS, is_absolute, offsets_of
from wde_rs.spec import parameters
from wde_rs.spec.description import DataSet, Emulator, Observable
from wde_rs.spec.models import DarkEnergyModel
from wde_rs.spec.settings import CorrelationPrior, Sampler, Settings, checked, plain, read

FORMAT = 2
EARLY_SHARE = 0.01  # dark energy's share at recombination, above which it is not negligible


class LogPosterior:
    """ln P = −χ²/2 of the data and priors, with no normalisation.

    `data` holds names, cuts and own data. `parameters` maps a name to a range, a fixed number or
    {"mean": …, "sigma": …}. With `cmb="camb"`, CMB spectra come from CAMB. Whatever calls CAMB
    spreads over `executor`, or else over worker processes. `names` lists the sampled parameters,
    in the order of every point.
    """

    def __init__(
        self,
        model: DarkEnergyModel,
        data: Sequence[str | Mapping[str, Any] | DataSet],
        prior: CorrelationPrior | None = None,
        parameters: Mapping[str, Any] | None = None,
        cmb: str = "emulator",
        sampler: Sampler | None = None,
        executor: Executor | None = None,
    ) -> None:
        given = {"model": model, "data": data, "prior": prior, "parameters": parameters}
        settings = checked(given | {"cmb": cmb, "sampler": sampler})
        self._compile(settings, datasets.load(settings.data), executor, {})

    @classmethod
    def from_toml(cls, path: str | os.PathLike[str]) -> Self:
        """The posterior that a settings file describes."""
        return cls.from_settings(read(path))

    @classmethod
    def from_settings(
        cls,
        settings: Settings,
        data: list[DataSet] | None = None,
        executor: Executor | None = None,
        emulators: dict[str, Emulator] | None = None,
        stored: bool = False,
    ) -> Self:
        """The posterior of `settings`, on their data unless `data` already holds them.

        A `stored` run's data are folded already, and come with their `emulators`. It opens even if
        it would now be refused.
        """
        posterior = cls.__new__(cls)
        data = datasets.load(settings.data) if data is None else data
        posterior._compile(settings, data, executor, emulators or {}, stored)
        return posterior

    def _compile(
        self,
        settings: Settings,
        data: list[DataSet],
        executor: Executor | None,
        emulators: dict[str, Emulator],
        stored: bool = False,
    ) -> None:
        self.data, self.executor, self._stored_emulators = data, executor, emulators
        self.model = settings.model.resolved()
        self.declared = parameters.declarations(settings, data, settings.parameters)
        given, offsets = settings.parameters, offsets_of(data, self.declared)
        derived = parameters.constrained(
            given, self.declared, [name for survey in offsets for name in survey.names]
        )
        self.constraints, self.offsets = constraints(given, derived, offsets)
        self.parameters, self.fixed = parameters.resolve(
            {name: setting for name, setting in given.items() if name not in derived}, self.declared
        )
        self.names = [parameter.name for parameter in self.parameters]
        compatibility.require_measured(settings.data)
        self.groups = grouped(settings.data, data)
        entries = [*map(_recordable, settings.data, self.groups, strict=False)]
        self.settings = msgspec.structs.replace(settings, data=entries, model=self.model)
        priors = [*derived, *(each.name for each in self.parameters if each.normal)]
        compatibility.check(data, dict.fromkeys(self.names) | self.fixed, priors)
        ladder = compatibility.is_ladder(data, priors)
        self.fallacy = ladder and compatibility.is_abrupt(self.model, self.dark_draws(200))
        if self.fallacy and not stored:
            raise ValueError(compatibility.FALLACY)
        if self.model.shown == "rho" and any(dataset.has_spectra() for dataset in data):
            require_camb_takes(self.model, self.dark_draws(2000))

        self.spectra_sets = [dataset.name for dataset in data if dataset.has_spectra()]
        through_camb = bool(self.spectra_sets) and settings.cmb == "camb"
        growth = not through_camb and bool(emulators or any(map(DataSet.needs_folding, data)))
        self.form = parameters.form(self.names, self.fixed, growth=growth)
        self.optional = self.form.optional
        self._folded, self.emulators = fold(data, self.optional)
        self.emulators |= emulators
        self.core = _core.Posterior(msgspec.json.encode(self.description()))
        self.known_maxima: list[_core.Fit] = []
        self._predictor = functools.lru_cache(maxsize=8)(self.core.predictor)
        self.backend = self.camb() if through_camb else backends.Core(self.core)

    def description(self) -> dict[str, Any]:
        """All that the core needs to evaluate it."""
        described = {
            "format": FORMAT,
            "model": self.model.description(),
            "prior": self.settings.prior,
            "parameters": self.parameters,
            "fixed": self.fixed,
            "data": self._folded + [constraint.data for constraint in self.constraints],
        }
        return described | ({"emulators": self.emulators} if self.emulators else {})

    def camb(self) -> backends.Camb:
        """The back end that takes the spectra from CAMB."""
        rest = [dataset.without_spectra() for dataset in self.data]
        rest += [constraint.data for constraint in self.constraints]
        core = _core.Posterior(msgspec.json.encode(self.description() | {"data": rest}))
        sets = [dataset for dataset in self.unfolded() if dataset.has_spectra()]
        return backends.Camb(core, sets=sets, as_points=self.camb_points)

    def unfolded(self) -> list[DataSet]:
        """The data, with any CMB set that was stored folded read again."""
        sets: list[DataSet] = []
        for entry, group in zip(self.settings.data, self.groups, strict=False):
            stored = any(dataset.is_folded() for dataset in group)
            sets += datasets.load_entry(entry) if stored else group
        if any(dataset.is_folded() for dataset in sets):
            raise ValueError(
                "these stored spectra exist only within their emulator, as mock spectra of version "
                "0.1 do: CAMB cannot evaluate them, and their parameters cannot change"
            )
        return sets

    def export(self, path: str | os.PathLike[str]) -> None:
        """Write the description that the Rust crate's `Description::from_json` reads."""
        write(Path(path), msgspec.json.encode(self.description()))

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_settings, (self.settings, self.data, None, self._stored_emulators, True)

    def __repr__(self) -> str:
        names = [dataset.name for dataset in self.data]
        return f"{type(self).__name__}({self.model}, data={names}, sampling={self.names})"

    def replace(self, **changes: Any) -> Self:
        """A posterior with some of the constructor's arguments changed."""
        executor = changes.pop("executor", self.executor)
        settings = checked(msgspec.structs.asdict(self.settings) | changes)
        if "data" in changes:
            return self.from_settings(settings, None, executor)
        if all(
            settings.parameters.get(k) == self.settings.parameters.get(k)
            for k in parameters.OPTIONAL
        ):
            return self.from_settings(settings, self.data, executor, self._stored_emulators)
        return self.from_settings(settings, self.unfolded(), executor)

    def with_sampler(self, **changes: Any) -> Self:
        """The same compiled posterior, with some of the `Sampler`'s settings changed."""
        sampler = checked({"data": [], "sampler": plain(self.settings.sampler) | changes}).sampler
        twin = object.__new__(type(self))
        vars(twin).update(
            vars(self), settings=msgspec.structs.replace(self.settings, sampler=sampler)
        )
        return twin

    @property
    def resolved(self) -> Settings:
        """The settings, with every parameter spelt out."""
        spelt = {parameter.name: parameter.setting() for parameter in self.parameters} | self.fixed
        spelt |= {constraint.name: constraint.setting() for constraint in self.constraints}
        return msgspec.structs.replace(self.settings, parameters=spelt)

    @property
    def bounds(self) -> Array:
        """The lowest (row 0) and highest (row 1) value of each sampled parameter."""
        return np.array([parameter.range for parameter in self.parameters]).T

    @property
    def guess(self) -> Array:
        """A plausible ΛCDM, as nearly as the ranges and the Gaussian priors allow."""
        starts = [_start(p, self.declared[p.name].start) for p in self.parameters]
        return np.asarray(np.clip(starts, *self.bounds))

    @property
    def z_max(self) -> float:
        """The highest redshift of any supernova, BAO or H(z) point; 0 if there is none."""
        return max((z for dataset in self.data for z in dataset.redshifts()), default=0.0)

    @property
    def measures_hubble(self) -> bool:
        """Whether H0 is a parameter. Otherwise only ratios to it mean anything."""
        return self.form.measures_hubble

    @property
    def derived_names(self) -> list[str]:
        """The derived parameters that a run of this posterior has."""
        constrained = [each.name for each in self.constraints if not each.owner]
        offsets = [name for survey in self.offsets for name in survey.names]
        shown = [name for name in offsets if self.measures_hubble or not is_absolute(name)]
        return list(dict.fromkeys([*self.form.derived, *constrained, *shown]))

    def derive(self, points: Array, *, scatter: bool) -> Array:
        """The `derived_names` (columns) for each row. An offset is its likeliest, or a draw."""
        found: dict[str, Array] = {}
        for survey in self.offsets:
            if set(survey.names) & set(self.derived_names):
                values = survey.best(lambda wanted: self.observe(wanted, points))
                values += survey.scatter(len(points)) if scatter else 0
                found |= dict(zip(survey.names, values.T, strict=True))
        rest = [name for name in self.derived_names if name not in found]
        found |= dict(zip(rest, self.observe([*map(Observable, rest)], points).T, strict=True))
        return np.column_stack([points[:, :0], *(found[name] for name in self.derived_names)])

    def part(self, names: list[str]) -> Self:
        """The posterior of only these sets, with the parameters and priors that bear on them."""
        data = [dataset for dataset in self.data if dataset.name in names]
        given, settings = self.resolved.parameters, self.resolved
        kept = {each.name for each in self.constraints if each.owner in (None, *names)}
        kept |= parameters.declarations(settings, data, given).keys()
        settings = msgspec.structs.replace(
            settings, data=data, parameters={k: given[k] for k in given if k in kept}
        )
        emulators = self._stored_emulators if set(names) & {*self.spectra_sets} else None
        return self.from_settings(settings, data, self.executor, emulators)

    def only(self, names: list[str]) -> _core.Posterior:
        """The core with the same parameters and priors, but only these data sets."""
        priors = [each.data.name for each in self.constraints if each.owner in (None, *names)]
        return self.core.only(names + priors)

    @property
    def titles(self) -> dict[str, list[str]]:
        """What a paper calls each entry of `data`, and the names of its sets."""
        found = {}
        for entry, group in zip(self.settings.data, self.groups, strict=False):
            name = entry if isinstance(entry, str) else group[0].name
            found[title(name)] = [dataset.name for dataset in group]
        return found

    def label(self, name: str) -> str:
        """A sampled or derived parameter's symbol, in LaTeX."""
        declared = (parameters.cosmological() | self.declared).get(name)
        own = rf"\mathrm{{{name}}}".replace("_", r"\_")
        return declared.label if declared else (parameters.DERIVED | LABELS).get(name, own)

    def dark_draws(self, count: int) -> Array:
        """Rows of the model's parameters, each uniform over its range."""
        ranges = {p.name: p.range for p in self.parameters} | {
            k: (v, v) for k, v in self.fixed.items()
        }
        low, high = np.reshape([ranges[name] for name in self.model.names], (-1, 2)).T
        return np.random.default_rng(0).uniform(low, high, (count, len(low)))

    def early_share(self, points: Array) -> float:
        """The share of `points` at which dark energy is not negligible at recombination."""
        return float(np.mean(self.observe([Observable("sharestar")], points) > EARLY_SHARE))

    def __call__(self, theta: ArrayLike) -> Any:
        """ln P: (d,) → float, or (n, d) → (n,). It is −inf wherever a point is not allowed.

        A frame is read by its column names.
        """
        points = rows(theta, self.names)
        ln_p, outside = self.backend.ln_posterior(points, self.executor)
        if outside:
            warnings.warn(ExtrapolationWarning(), stacklevel=2)
        return ln_p if points.ndim == 2 else ln_p.item()

    def gradient(self, theta: ArrayLike) -> Array:
        """∂ ln P/∂θ, in the shape of `theta`. It is NaN where ln P is −inf."""
        if not self.backend.quick:
            raise ValueError('CAMB gives no gradients: use cmb = "emulator"')
        points = rows(theta, self.names)
        values, outside = self.core.gradient(points)
        if outside:
            warnings.warn(ExtrapolationWarning(), stacklevel=2)
        return values[1:] if points.ndim == 1 else values.reshape(-1, len(self.names) + 1)[:, 1:]

    def camb_points(self, points: Array) -> list[Point]:
        """Rows of parameters, as CAMB takes them."""
        named = (dict(zip(self.names, point.tolist(), strict=True)) for point in points)
        return [Point(self.model, values | self.fixed) for values in named]

    def chi2_terms(self, theta: ArrayLike) -> tuple[Array, Array]:
        """For each row: the χ² of each of `core.labels()`, and 1 beyond the emulator's limits."""
        values = self.core.chi2(rows(theta, self.names)).reshape(-1, len(self.core.labels()) + 1)
        return values[:, :-1], values[:, -1]

    def chi2(self, **values: float) -> dict[str, float]:
        """The χ² of each data set, of the correlation `"prior"`, and of each `"NAME prior"`."""
        posterior, point = self.at(values)
        chi2, outside = posterior.backend.chi2(point, self.executor)
        if outside:
            warnings.warn(ExtrapolationWarning(), stacklevel=2)
        return {name: chi2[name] for name in posterior.core.labels()}

    def predict(self, quantity: str, z: ArrayLike, **values: float) -> Array:
        """A `quantity` of `Observable` ("H", "DM", "DV/rd", …) at up to 10,000 redshifts `z`."""
        (posterior, point), at = self.at(values), floats(z, "redshifts")
        wanted = [Observable(quantity, redshift) for redshift in at.ravel().tolist()]
        if quantity in parameters.EMULATED and not posterior.form.knows_amplitude:
            raise ValueError(f"these data leave σ8 unknown, so {quantity} needs a value for sigma8")
        if quantity in parameters.EMULATED and posterior.chi2_terms(point)[1].any():
            warnings.warn(ExtrapolationWarning(), stacklevel=2)
        return posterior.observe(wanted, point).reshape(at.shape)

    def observe(self, observables: list[Observable], theta: ArrayLike) -> Array:
        """The `observables` (last axis) at one point, or at one in each row."""
        points = rows(theta, self.names)
        values = self._predictor(msgspec.json.encode(observables)).predict(points)
        return values.reshape(*points.shape[:-1], len(observables))

    def dark_energy(self, points: Array) -> Array:
        """The model's own parameters, sampled or fixed, for each row of `points`."""
        return self.observe([Observable(name) for name in self.model.names], points)

    def at(self, values: dict[str, float]) -> tuple[Self, Array]:
        """The posterior whose fixed parameters agree with these `values`, and their point in it.

        They may lie beyond the ranges, and may name an optional parameter such as `omk`.
        """
        declared = self.declared
        if values.keys() - declared.keys():
            declared = parameters.declarations(self.settings, self.data, [*declared, *values])
        values = parameters.by_name(values, declared)
        if missing := [name for name in self.names if name not in values]:
            raise ValueError(f"no value is given for {', '.join(missing)}")
        if declared.keys() - self.declared.keys() - values.keys():
            raise ValueError(f"give values for this posterior's own {', '.join(self.declared)}")
        point = floats([values[name] for name in self.names], "parameters")
        for name, value in zip(self.names, point.tolist(), strict=True):
            parameters.require_within_limits(declared[name], value, value)
        others = {k: v for k, v in values.items() if k not in self.names}
        moved = {k: v for k, v in others.items() if v != self.fixed.get(k)}
        return self.replace(parameters=self.settings.parameters | moved) if moved else self, point


def _start(parameter: parameters.Parameter, usual: float | None) -> float:
    if parameter.normal and (usual is not None or parameter.normal[0] > parameter.range[0]):
        return parameter.normal[0]
    return sum(parameter.range) / 2 if usual is None else usual


def grouped(entries: list[Any], data: list[DataSet]) -> list[list[DataSet]]:
    """The sets that each entry gave: a bundle's, or else one."""
    groups, rest = [], list(data)
    for entry in entries if data else []:
        name = entry.get("name") if isinstance(entry, Mapping) and "kind" not in entry else entry
        count = len(datasets.members([name])) if isinstance(name, str) else 1
        groups.append(rest[:count])
        del rest[:count]
    return groups


def _recordable(entry: Any, group: list[DataSet]) -> Any:
    """An entry of `data` as a settings file can hold it, or else the data set that it gave."""
    if isinstance(entry, DataSet):
        return entry
    values = entry.values() if isinstance(entry, Mapping) else []
    if any(getattr(value, "shape", None) for value in values):
        return group[0]
    try:
        return plain(datasets.anchored(entry, Path.cwd()))
    except ValueError:
        return group[0]
