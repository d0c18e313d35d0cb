"""The forms of w(a). The core evaluates them."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from wde_rs import _core
from wde_rs._util.arrays import Array, floats, rows
from wde_rs._util.errors import unknown
from wde_rs.spec.description import Declaration
from wde_rs.spec.kinds import KINDS, W0, WA
from wde_rs.spec.tracing import Tape, parsed, text_of

DENSITY_RANGE = (-5.0, 5.0)


@functools.lru_cache(maxsize=32)
def _compiled(description: bytes) -> tuple[_core.Eos, list[Declaration]]:
    eos = _core.Eos(description)
    return eos, msgspec.json.decode(eos.declarations(), type=list[Declaration])


class DarkEnergyModel:
    """What every model gives."""

    __slots__ = ()

    def section(self) -> dict[str, Any]:
        """The model as a settings file has it."""
        fields = msgspec.to_builtins(self, enc_hook=lambda number: number.item())
        return {"kind": type(self).__name__.lower(), **fields}

    def description(self) -> dict[str, Any]:
        """The model as the core reads it."""
        return {"kind": type(self).__name__.lower()}

    def resolved(self) -> Self:
        """The same model, with every choice spelt out."""
        return self

    @property
    def _eos(self) -> _core.Eos:
        return _compiled(msgspec.json.encode(self.description()))[0]

    @property
    def declarations(self) -> list[Declaration]:
        return _compiled(msgspec.json.encode(self.description()))[1]

    @property
    def names(self) -> list[str]:
        """The parameters, in order."""
        return [declared.name for declared in self.declarations]

    @property
    def settable(self) -> set[str]:
        """The names under [parameters] that set its own: theirs, and their aliases."""
        return {name for each in self.declarations for name in (each.name, each.alias) if name}

    @property
    def lcdm(self) -> dict[str, float]:
        """The values that make it ΛCDM, of the parameters that have one."""
        return {each.name: each.start for each in self.declarations if each.start is not None}

    @property
    def shown(self) -> str:
        """What describes it: "w", or "rho" where the density is the model and may pass 0."""
        return "w"

    @property
    def needs_tempering(self) -> bool:
        """Whether no single chain is expected to cross its posterior."""
        return False

    @property
    def notes(self) -> tuple[str, ...]:
        """What a reader of its results must know."""
        return ()

    @property
    def is_rugged(self) -> bool:
        """Whether it is no sum of fixed shapes, so that its posterior may have many modes."""
        return self._eos.is_rugged()

    @property
    def citations(self) -> list[str]:
        """The papers to cite for it."""
        return []

    def w(self, z: ArrayLike, values: ArrayLike) -> Array:
        """w at redshifts `z`, for one set of parameter `values` or for one in each row."""
        return self._curves(self._eos.w, z, values)

    def rho(self, z: ArrayLike, values: ArrayLike) -> Array:
        """ρ_DE over today's at redshifts `z`, for `values` as in `w`."""
        return self._curves(self._eos.rho, z, values)

    def _curves(
        self, evaluate: Callable[[Array, Array, int], Array], z: ArrayLike, values: ArrayLike
    ) -> Array:
        at, points = floats(z, "redshifts"), rows(values, self.names)
        count = len(points) if points.ndim == 2 else 1
        return evaluate(at, points, count).reshape(points.shape[:-1] + at.shape)


class _Fields(
    DarkEnergyModel,
    msgspec.Struct,
    frozen=True,
    forbid_unknown_fields=True,
    omit_defaults=True,
    repr_omit_defaults=True,
):
    """A model whose keys are its fields."""


class LCDM(_Fields, frozen=True):
    """w = −1."""


class WCDM(_Fields, frozen=True):
    """w = w0."""


class W0WA(_Fields, frozen=True):
    """w = w0 + wa (1 − a)."""

    @property
    def citations(self) -> list[str]:
        return [
            "Chevallier & Polarski 2001, gr-qc/0009008 (w0wa)",
            "Linder 2003, astro-ph/0208512 (w0wa)",
        ]


class _Program(NamedTuple):
    """A formula as the core reads it, and its parameters."""

    description: dict[str, Any]
    declarations: list[Declaration]


def _program(tape: Tape, result: Any, quantity: str, declared: list[Declaration]) -> _Program:
    starts = {each.name: each.start for each in declared}
    parameters = [(name, starts[name]) for name in tape.parameters]
    described = {"quantity": quantity, "parameters": parameters, "tape": tape.ending_in(result)}
    return _Program(
        {"kind": "formula"} | described,
        sorted(declared, key=lambda each: tape.parameters.index(each.name)),
    )


@functools.lru_cache(maxsize=32)
def _of_kind(kind: str, options: tuple[tuple[str, Any], ...]) -> _Program:
    tape, known = Tape(), KINDS[kind]
    result, declared = known.built(tape, dict(options))
    return _program(tape, result, dict(options).get("quantity", known.quantity), declared)


@functools.lru_cache(maxsize=32)
def _of_text(text: str, quantity: str, lcdm: tuple[tuple[str, float], ...]) -> _Program:
    tape, starts, usual = Tape(), dict(lcdm), {each.name: each for each in (W0, WA)}
    result = parsed(text, tape)
    for name in starts.keys() - {*tape.parameters}:
        raise unknown("parameter in lcdm", name, tape.parameters)
    declared = []
    for name in tape.parameters:
        label = rf"\mathrm{{{name}}}".replace("_", r"\_") if len(name) > 1 else name
        own = usual.get(name, Declaration(name, label, (0, 0), (-1e9, 1e9), None))
        declared.append(msgspec.structs.replace(own, start=starts.get(name)))
    return _program(tape, result, quantity, declared)


class Formula(DarkEnergyModel):
    """`w`, or `rho`, which is divided by its value today, as text or as a NumPy function.

    Text is in `a` and `z`, and any other name is a parameter. A function takes `a` or `z`, and then
    its parameters. `lcdm` gives the values that make it ΛCDM, if any do. `refine` halves the
    quadrature's panels that many more times.
    """

    def __init__(
        self,
        *,
        w: str | Callable[..., Any] | None = None,
        rho: str | Callable[..., Any] | None = None,
        lcdm: Mapping[str, float] | None = None,
        refine: int = 0,
    ) -> None:
        if (w is None) == (rho is None):
            raise ValueError("a formula takes either w or rho")
        self.quantity, given = ("w", w) if rho is None else ("rho", rho)
        if not (isinstance(given, str) or callable(given)):
            raise ValueError(f"{self.quantity} must be a formula's text, or a function")
        self.text, self.refine = text_of(given) if callable(given) else given, _refinement(refine)
        self._lcdm = tuple((name, float(value)) for name, value in (lcdm or {}).items())
        if lcdm:
            _require_lcdm(self)
        self._eos  # noqa: B018  (the core checks the rest)

    def section(self) -> dict[str, Any]:
        optional = {"lcdm": dict(self._lcdm), "refine": self.refine}
        return {"kind": "formula", self.quantity: self.text} | {
            k: v for k, v in optional.items() if v
        }

    def description(self) -> dict[str, Any]:
        return _of_text(self.text, self.quantity, self._lcdm).description | {"refine": self.refine}

    @property
    def declarations(self) -> list[Declaration]:
        return _of_text(self.text, self.quantity, self._lcdm).declarations

    @property
    def shown(self) -> str:
        return self.quantity

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Formula) and self.section() == other.section()

    def __hash__(self) -> int:
        return hash(self.text)

    def __repr__(self) -> str:
        keys = (f"{key}={value!r}" for key, value in self.section().items() if key != "kind")
        return f"Formula({', '.join(keys)})"


def _refinement(refine: int) -> int:
    if refine not in range(4):
        raise ValueError("refine must be from 0 to 3")
    return int(refine)


def _require_lcdm(model: DarkEnergyModel) -> None:
    """Refuse values for ΛCDM that do not give it, whatever the other parameters are."""
    rng = np.random.default_rng(0)
    others = rng.uniform(0.1, 2, (8, len(model.names)))
    points = np.where(
        [name in model.lcdm for name in model.names],
        [model.lcdm.get(name, 0) for name in model.names],
        others,
    )
    if (abs(model.rho([0.1, 0.5, 1.3, 3, 20], points) - 1) > 1e-6).any():
        raise ValueError(f"the formula is not ΛCDM at {model.lcdm}: mend lcdm, or leave it out")


class Named(_Fields, frozen=True):
    """One of the `KINDS`, with the keys that it takes."""

    kind: str
    n: int | None = None
    n_max: int | None = None
    z_max: float | None = None
    sharpness: float | None = None
    quantity: str | None = None
    refine: int = 0

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise unknown("kind", self.kind, [*CLASSES, "formula", *KINDS])
        for key, value in self._given().items():
            if key not in KINDS[self.kind].options:
                raise ValueError(f'kind = "{self.kind}" takes no {key}')
            if key == "quantity":
                _require_quantity(value)
            elif not 0 < value <= 1000:
                raise ValueError(f"{key} must be positive, and at most 1000")
        self._eos  # noqa: B018  (the core checks the rest)

    def _given(self) -> dict[str, Any]:
        return {k: v for k, v in self.section().items() if k not in ("kind", "refine")}

    @property
    def _program(self) -> _Program:
        return _of_kind(self.kind, tuple((KINDS[self.kind].options | self._given()).items()))

    def description(self) -> dict[str, Any]:
        return self._program.description | {"refine": _refinement(self.refine)}

    @property
    def declarations(self) -> list[Declaration]:
        return self._program.declarations

    @property
    def shown(self) -> str:
        return self.quantity or KINDS[self.kind].shown or KINDS[self.kind].quantity

    @property
    def needs_tempering(self) -> bool:
        return KINDS[self.kind].needs_tempering

    @property
    def notes(self) -> tuple[str, ...]:
        return KINDS[self.kind].notes

    @property
    def citations(self) -> list[str]:
        return KINDS[self.kind].citations


def _require_quantity(quantity: str) -> None:
    if quantity not in ("w", "rho"):
        raise unknown("quantity", quantity, ("w", "rho"))


class Bins(_Fields, frozen=True):
    """w1 … wN from today backwards; the last holds at all earlier times (arXiv:1902.09423).

    Give the bins' lower `edges` in a, or their upper `z_edges`, or `n` bins uniform in a to
    `z_max`. `join` is "step", "linear", "tanh" (of `sharpness` 10) or "gp", a Gaussian process
    whose `length` in a is by default the longest that does not make the curve swing. With
    `quantity="rho"` they are bins of the density: 1, and then rho2 … rhoN.
    """

    edges: Sequence[float] | None = None
    join: str = "tanh"
    length: float | None = None
    sharpness: float | None = None
    z_edges: Sequence[float] | None = None
    n: int | None = None
    z_max: float | None = None
    quantity: str = "w"

    def __post_init__(self) -> None:
        _require_quantity(self.quantity)
        if self.join not in ("step", "linear", "tanh", "gp"):
            raise unknown("join", self.join, ("step", "linear", "tanh", "gp"))
        for option, join in (("length", "gp"), ("sharpness", "tanh")):
            value = getattr(self, option)
            if value is not None and self.join != join:
                raise ValueError(f'{option} belongs to join = "{join}", not "{self.join}"')
            if value is not None and not np.isfinite(value):
                raise ValueError(f"{option} must be finite")
        for name in ("edges", "z_edges"):
            if getattr(self, name) is not None:
                plain = tuple(floats(getattr(self, name), name).ravel().tolist())
                msgspec.structs.force_setattr(self, name, plain)
        self._eos  # noqa: B018  (the core checks the rest)

    @property
    def lower_edges(self) -> Array:
        """The lower edges in a, however the bins were given."""
        given = [f for f in ("edges", "z_edges", "n", "z_max") if getattr(self, f) is not None]
        if given == ["edges"]:
            edges = np.array(self.edges)
        elif given == ["z_edges"]:
            if not np.all(np.diff(np.r_[0, np.array(self.z_edges)]) > 0):
                raise ValueError("z_edges are the bins' upper ends: they must rise from above 0")
            edges = 1 / (1 + np.array(self.z_edges))
        elif given == ["n", "z_max"] and self.n and self.z_max:
            if not (1 <= self.n <= _core.MAX_BINS and self.z_max > 0):
                raise ValueError(f"n must be from 1 to {_core.MAX_BINS}, and z_max positive")
            edges = np.linspace(1, 1 / (1 + self.z_max), self.n + 1)[1:]
        else:
            raise ValueError("bins take one of: edges, z_edges, or a positive n with z_max")
        if not np.isfinite(edges).all():
            raise ValueError("edges must be finite")
        return edges

    @property
    def widths(self) -> Array:
        """The bins' widths in a."""
        return np.asarray(-np.diff(np.r_[1, self.lower_edges]))

    @property
    def declarations(self) -> list[Declaration]:
        declared = super().declarations
        if self.quantity == "w":
            return declared
        return [
            Declaration(each.name, rf"\rho_{{{k}}}", DENSITY_RANGE, (-1e4, 1e4), 1, alias="rho")
            for k, each in enumerate(declared, 2)
        ]

    @property
    def shown(self) -> str:
        return self.quantity

    @property
    def citations(self) -> list[str]:
        return ["Gerardi, Martinelli & Silvestri 2019, arXiv:1902.09423 (binned w)"]

    def description(self) -> dict[str, Any]:
        length = None if self.length is None else float(self.length)
        sharpness = 10.0 if self.sharpness is None else float(self.sharpness)
        edges = self.lower_edges.tolist()
        join = {"join": self.join, "length": length, "sharpness": sharpness}
        return {"kind": "bins" if self.quantity == "w" else "density", "edges": edges} | join

    def resolved(self) -> Self:
        return msgspec.structs.replace(self, length=self._eos.length())


CLASSES: dict[str, type[DarkEnergyModel]] = {"lcdm": LCDM, "wcdm": WCDM, "w0wa": W0WA, "bins": Bins}


def listed() -> dict[str, str]:
    """What each kind of model is, with its keys."""
    found = {"lcdm": "w = -1", "wcdm": "w = w0", "w0wa": "w = w0 + wa * (1 - a)"}
    found["bins"] = "w or rho in bins. Keys: edges, z_edges, or n and z_max; join, quantity"
    found["formula"] = "your own, in a and z. Keys: w or rho; lcdm"
    for kind, known in KINDS.items():
        keys = [
            key if value is None else f"{key} = {value}" for key, value in known.options.items()
        ]
        formula = known.formula.replace("{", "").replace("}", "")
        found[kind] = f"{known.shown or known.quantity} = {formula}"
        found[kind] += f". Keys: {', '.join(keys)}" if keys else ""
    return found
