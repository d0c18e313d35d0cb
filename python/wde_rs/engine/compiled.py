"""Evaluating a posterior: settings and data become one description, which the core compiles."""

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
from wde_rs._util.errors import CambWarning, ExtrapolationWarning
from wde_rs._util.files import write
from wde_rs.engine.boltzmann import Point
from wde_rs.spec import parameters
from wde_rs.spec.description import DataSet, Observable, Spectra, Supernovae, Term
from wde_rs.spec.models import Model
from wde_rs.spec.settings import CorrelationPrior, Sampler, Settings, checked, plain, read

FORMAT = 1
EARLY_SHARE = 0.01  # dark energy's share at recombination, above which it is not negligible


class LogPosterior:
    """ln P = −χ²/2 of the data and priors, with no normalisation.

    `data` holds names, cuts and own data. `parameters` maps a name to a range, a fixed number or
    {"mean": …, "sigma": …}. With `cmb="camb"`, Planck's spectra come from CAMB. Whatever calls CAMB
    spreads over `executor`, or else over worker processes.
    """

    def __init__(
        self,
        model: Model,
        data: Sequence[str | Mapping[str, Any] | DataSet],
        prior: CorrelationPrior | None = None,
        parameters: Mapping[str, Any] | None = None,
        cmb: str = "emulator",
        sampler: Sampler | None = None,
        executor: Executor | None = None,
    ) -> None:
        given = {"model": model, "data": data, "prior": prior, "parameters": parameters}
        settings = checked(given | {"cmb": cmb, "sampler": sampler})
        self._compile(settings, datasets.load(settings.data), executor)

    @classmethod
    def from_toml(cls, path: str | os.PathLike[str]) -> Self:
        """The posterior that a settings file describes."""
        return cls.from_settings(read(path))

    @classmethod
    def from_settings(
        cls, settings: Settings, data: list[DataSet] | None = None, executor: Executor | None = None
    ) -> Self:
        """The posterior of `settings`, on their data unless `data` already holds them."""
        posterior = cls.__new__(cls)
        posterior._compile(
            settings, datasets.load(settings.data) if data is None else data, executor
        )
        return posterior

    def _compile(self, settings: Settings, data: list[DataSet], executor: Executor | None) -> None:
        self.data, self.executor = data, executor
        self.model = settings.model.resolved()
        self.parameters, self.fixed = parameters.resolve(settings, data)
        self.names = [parameter.name for parameter in self.parameters]
        self.spectra = next((s.name for s in data if s.kind == "spectra"), None)
        self.exact = settings.cmb == "camb" and self.spectra is not None
        if self.exact:
            self.require_real_spectra()
        self.camb_failures = 0
        entries = [
            _recordable(entry, dataset) for entry, dataset in zip(settings.data, data, strict=False)
        ]
        self.settings = msgspec.structs.replace(settings, data=entries, model=self.model)
        if self.exact:
            data = [
                msgspec.structs.replace(s, terms=[t for t in s.terms if not isinstance(t, Spectra)])
                for s in data
            ]
        self.core = _core.Posterior(self._description(data))
        self._predictor = functools.lru_cache(maxsize=8)(self.core.predictor)

    def _description(self, data: list[DataSet]) -> bytes:
        described = {
            "format": FORMAT,
            "model": self.model.description(),
            "prior": self.settings.prior,
        }
        described |= {"parameters": self.parameters, "fixed": self.fixed, "data": data}
        return msgspec.json.encode(described)

    def export(self, path: str | os.PathLike[str]) -> None:
        """Write the description that the Rust crate's `Description::from_json` reads."""
        write(Path(path), self._description(self.data))

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_settings, (self.settings, self.data)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.model}, data={[s.name for s in self.data]})"

    def replace(self, **changes: Any) -> Self:
        """A posterior with some of the constructor's arguments changed."""
        settings = checked(msgspec.structs.asdict(self.settings) | changes)
        return self.from_settings(settings, None if "data" in changes else self.data, self.executor)

    def with_sampler(self, **changes: Any) -> Self:
        """The same compiled posterior, with some of the `Sampler`'s settings changed."""
        sampler = checked({"data": [], "sampler": plain(self.settings.sampler) | changes}).sampler
        twin = object.__new__(type(self))
        vars(twin).update(
            vars(self), settings=msgspec.structs.replace(self.settings, sampler=sampler)
        )
        return twin

    def with_data(self, data: list[DataSet]) -> Self:
        """The same settings on other values of the same data sets."""
        return self.from_settings(self.settings, data, self.executor)

    @property
    def emulator(self) -> Spectra | None:
        """The emulated χ² of Planck's spectra, whether or not CAMB takes its place."""
        return next((t for s in self.data for t in s.terms if isinstance(t, Spectra)), None)

    def with_emulator(self, term: Spectra | None = None, **changes: bool) -> Self:
        """The posterior with another `emulator`, or with `changes` to its fields."""

        def swapped(old: Term) -> Term:
            return (
                msgspec.structs.replace(term or old, **changes) if isinstance(old, Spectra) else old
            )

        return self.with_data(
            [msgspec.structs.replace(s, terms=[*map(swapped, s.terms)]) for s in self.data]
        )

    def require_real_spectra(self) -> None:
        if self.emulator and self.emulator.mock:
            raise ValueError(
                "mock spectra exist only within the emulator that drew them: CAMB cannot evaluate, "
                "check or retrain for them"
            )

    @property
    def emulated(self) -> Self:
        """The same posterior, all in the core."""
        return self.replace(cmb="emulator") if self.exact else self

    @property
    def resolved(self) -> Settings:
        """The settings, with every parameter spelt out."""
        spelt = {parameter.name: parameter.setting() for parameter in self.parameters} | self.fixed
        return msgspec.structs.replace(self.settings, parameters=spelt)

    @property
    def bounds(self) -> Array:
        """The lowest (row 0) and highest (row 1) value of each sampled parameter."""
        return np.array([parameter.range for parameter in self.parameters]).T

    @property
    def z_max(self) -> float:
        """The highest redshift of any supernova, BAO or H(z) point; 0 if there is none."""
        terms = [term for s in self.data for term in s.terms if not isinstance(term, Spectra)]
        reach = (t.z if isinstance(t, Supernovae) else [o.z for o in t.observables] for t in terms)
        return max(map(max, reach), default=0.0)

    @property
    def measures_hubble(self) -> bool:
        """Whether H0 is a parameter. Otherwise only ratios to it mean anything."""
        return "H0" in (*self.names, *self.fixed)

    @property
    def assume_no_early_dark_energy(self) -> list[str]:
        """The sets that compress the CMB as if there were none at recombination."""
        early = [s for s in self.data if s.kind == "early"]
        return [s.name for s in early if s.quantities() - {"ombh2"}]

    def early_share(self, points: Array) -> float:
        """The share of `points` at which dark energy is not negligible at recombination."""
        return float(np.mean(self.observe([Observable("sharestar")], points) > EARLY_SHARE))

    def __call__(self, theta: ArrayLike) -> Any:
        """ln P: (d,) → float, or (n, d) → (n,). It is −inf wherever a point is not allowed."""
        points = rows(theta, self.names)
        ln_p, outside = self.core.ln_posterior(points)
        if outside:
            warnings.warn(ExtrapolationWarning(), stacklevel=2)
        if self.exact:
            allowed = np.isfinite(ln_p)
            ln_p[allowed] -= self._exact_chi2(np.atleast_2d(points)[allowed]) / 2
        return ln_p if points.ndim == 2 else float(ln_p[0])

    def gradient(self, theta: ArrayLike) -> Array:
        """∂ ln P/∂θ, in the shape of `theta`. It is NaN where ln P is −inf."""
        if self.exact:
            raise ValueError('CAMB gives no gradients: use cmb = "emulator"')
        points = rows(theta, self.names)
        values, outside = self.core.gradient(points)
        if outside:
            warnings.warn(ExtrapolationWarning(), stacklevel=2)
        return values.reshape(*points.shape[:-1], len(self.names) + 1)[..., 1:]

    def _exact_chi2(self, points: Array) -> Array:
        from wde_rs.engine.planck import exact_chi2

        assert self.spectra is not None
        chi2, failures = exact_chi2(self.spectra, self.camb_points(points), self.executor)
        self.camb_failures += len(failures)
        for reason in failures:
            warnings.warn(
                CambWarning(f"CAMB failed, so a point was rejected: {reason}"), stacklevel=3
            )
        return np.where(np.isnan(chi2), np.inf, chi2)

    def camb_points(self, points: Array) -> list[Point]:
        """Rows of parameters, as CAMB takes them."""
        named = (dict(zip(self.names, point.tolist(), strict=True)) for point in points)
        return [Point(self.model, values | self.fixed) for values in named]

    def chi2_terms(self, theta: ArrayLike) -> tuple[Array, Array]:
        """For each row: the χ² of each of `core.labels()`, and 1 beyond the emulator's limits."""
        values = self.core.chi2(rows(theta, self.names)).reshape(-1, len(self.core.labels()) + 1)
        return values[:, :-1], values[:, -1]

    def chi2(self, **values: float) -> dict[str, float]:
        """The χ² of each data set and prior, at parameters given by name, in range or not."""
        posterior, point = self._named(values)
        (terms,), (outside,) = posterior.chi2_terms(point)
        if outside:
            warnings.warn(ExtrapolationWarning(), stacklevel=2)
        labels = posterior.core.labels()
        chi2 = {name: float(terms[np.equal(labels, name)].sum()) for name in labels}
        if self.exact and self.spectra and np.isfinite(terms).all():
            chi2[self.spectra] += float(posterior._exact_chi2(point[None])[0])
        return chi2

    @property
    def derived_names(self) -> list[str]:
        """The derived parameters that this posterior has."""
        if "ombh2" not in (*self.names, *self.fixed):
            return ["omegal"] if {"omegam", "omk"} & set(self.names) else []
        return ["omegam", "omegal", "rdrag", "hrd", "thetastar", "zstar", "zdrag", "rstar"]

    def derived(self, **values: float) -> dict[str, float]:
        """The derived parameters, at parameters given by name."""
        posterior, point = self._named(values)
        names = list(dict.fromkeys(["omegam", "omegal", *self.derived_names]))
        found = posterior.observe([Observable(name) for name in names], point)
        return dict(zip(names, found.tolist(), strict=True))

    def predict(self, quantity: str, z: ArrayLike, **values: float) -> Array:
        """A `quantity` of `Observable` ("H", "DM", "DV/rd", …) at redshifts `z`."""
        (posterior, point), at = self._named(values), floats(z, "redshifts")
        wanted = [Observable(quantity, redshift) for redshift in at.ravel().tolist()]
        return posterior.observe(wanted, point).reshape(at.shape)

    def observe(self, observables: list[Observable], theta: ArrayLike) -> Array:
        """The `observables` (last axis) at one point, or at one in each row."""
        points = rows(theta, self.names)
        values = self._predictor(msgspec.json.encode(observables)).predict(points)
        return values.reshape(*points.shape[:-1], len(observables))

    def dark_energy(self, points: Array) -> Array:
        """The model's own parameters, sampled or fixed, for each row of `points`."""
        return self.observe([Observable(name) for name in self.model.names], points)

    def _named(self, values: dict[str, float]) -> tuple[Self, Array]:
        """The point with these values, and the posterior whose fixed parameters agree with them."""
        if "w" in values and self.model.names:
            bins = [name for name in self.model.names if name != "wa"]
            values = dict.fromkeys(bins, values["w"]) | {
                k: v for k, v in values.items() if k != "w"
            }
        fixed = {"omk": 0.0, "H0": 70.0} | self.fixed
        for name in values.keys() - {*self.names, *fixed}:
            raise parameters.misplaced(name, [*self.names, *self.fixed])
        if missing := [name for name in self.names if name not in values]:
            raise ValueError(f"no value is given for {', '.join(missing)}")
        parameters.require_fitted(values)
        moved = {k: v for k, v in values.items() if k not in self.names and v != fixed[k]}
        posterior = self.replace(parameters=self.settings.parameters | moved) if moved else self
        return posterior, floats([values[name] for name in self.names], "parameters")


def _recordable(entry: Any, dataset: DataSet) -> Any:
    """An entry of `data` as a settings file can hold it, or else the data set that it gave."""
    values = entry.values() if isinstance(entry, Mapping) else [entry]
    if any(
        isinstance(value, DataSet) or (hasattr(value, "shape") and value.shape) for value in values
    ):
        return dataset
    try:
        return plain(datasets.anchored(entry, Path.cwd()))
    except ValueError:
        return dataset
