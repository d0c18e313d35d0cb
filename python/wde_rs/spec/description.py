"""Data sets as the core reads them: plain, serialisable terms whose χ² add up.

These mirror the types of the crate's `description` module, field by field.
"""

import math
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

LIGHT = 299_792.458  # km/s
MAGNITUDES = 5 / math.log(10)  # per unit of ln D


class Observable(Struct, frozen=True):
    """A predicted number: a `quantity` at redshift `z`, or a parameter by name.

    At a redshift: `DM` (Mpc), `H` (km/s/Mpc), `rho` (ρ_DE over today's), `DM/rd`, `DH/rd`,
    `DV/rd`, `rd/DV`, `H*rd` (km/s), `F_AP`, `DH/DM`, and the growth `D` (1 today), `f`, `fsigma8`,
    `fsigma8/F_AP` and ShapeFit's `fsigma_s8`.
    Without one: any sampled or derived parameter, `ombch2` (ω_b + ω_c), `R` and `lA`.
    """

    quantity: str
    z: float = 0.0


class _Term(Struct, frozen=True, tag_field="kind", tag=str.lower):
    pass


class Gaussian(_Term, frozen=True):
    """χ² = (f − mean)ᵀ covariance⁻¹ (f − mean), with f the `observables`."""

    observables: list[Observable]
    mean: list[float]
    covariance: list[list[float]]


class Offsets(Struct, frozen=True):
    """What a survey marginalises. Given its f, these are Gaussian about mean − response f."""

    names: list[str]
    mean: list[float]
    response: list[list[float]]
    covariance: list[list[float]]


class Supernovae(_Term, frozen=True):
    """χ² = |root f − target|² + constant, with f = ln(D_M / z) at the increasing nodes `z`.

    The magnitude offset is marginalised, so each row of `root` sums to zero.
    """

    z: list[float]
    root: list[list[float]]
    target: list[float]
    constant: float
    offsets: Offsets | None = None


class Calibrated(Supernovae, frozen=True):
    """Supernovae whose absolute magnitude is measured too, so that f matters in Mpc."""


class Spline(_Term, frozen=True):
    """χ² as a product of cubic B-splines in up to three `observables`; infinite beyond the knots.

    The last observable's `coefficients` change fastest.
    """

    observables: list[Observable]
    knots: list[list[float]]
    coefficients: list[float]


class Table(_Term, frozen=True):
    """χ² = Σ coefficients[i][j] T_i(x) T_j(y), and infinite outside `ranges`.

    x and y are the `observables` mapped from their ranges to [−1, 1]. With one observable, each
    row of `coefficients` has one entry.
    """

    observables: list[Observable]
    ranges: list[tuple[float, float]]
    coefficients: list[list[float]]


class Emulator(Struct, frozen=True):
    """Outputs that are `basis` times the terms, and hold while the variables are within `limits`.

    The variables are transform (inputs − centre). Term k is exp(amplitude · inputs) times the
    product of those numbered in `monomials[k]`.
    """

    inputs: list[Observable]
    centre: list[float]
    transform: list[list[float]]
    limits: list[tuple[float, float]]
    monomials: list[list[int]]
    amplitude: list[float] = []
    basis: list[list[float]] = []


class Pulls(Struct, frozen=True):
    """Residuals of wide bins of a `spectrum` at `ell`, in σ: `measured` − `response` (root f)."""

    spectrum: list[str]
    ell: list[float]
    measured: list[float]
    response: list[list[float]]


class Window(Struct, frozen=True):
    """`weights` on the nodes of one `spectrum` from its `first`, with a row for each prediction.

    The spectrum is multiplied by each parameter of `calibration`, to the power given there.
    """

    spectrum: str
    first: int
    weights: list[list[float]]
    calibration: dict[str, float] = {}


class Bandpowers(_Term, frozen=True):
    """χ² = |Σ windows − target|² + constant, on the nodes of `multipoles`. Plots use `pulls`."""

    windows: list[Window]
    target: list[float]
    constant: float
    pulls: Pulls


class LowEll(_Term, frozen=True):
    """χ² = Σ_b Σ_k coefficients[b][k] T_k(t_b), and infinite where any |t_b| > 1.

    Bin b predicts x_b from its row of the `window`. t_b is ln(x_b + offsets[b]), mapped from
    `ranges[b]` to [−1, 1]. `ell` is each bin's central multipole.
    """

    window: Window
    ell: list[float]
    offsets: list[float]
    ranges: list[tuple[float, float]]
    coefficients: list[list[float]]


class FoldedBandpowers(_Term, frozen=True, tag="folded-bandpowers"):
    """χ² = |root f − target|² + constant, with f the first outputs of the spectra's emulator."""

    root: list[list[float]]
    target: list[float]
    constant: float


class FoldedLowEll(_Term, frozen=True, tag="folded-low-ell"):
    """A `LowEll` whose bins predict the outputs of the spectra's emulator from the `first`."""

    first: int
    offsets: list[float]
    ranges: list[tuple[float, float]]
    coefficients: list[list[float]]


class Spectra(_Term, frozen=True):
    """CMB spectra as format 1 stores them: χ² = |root f − target|² + constant.

    f holds the terms of their own `emulator`, whose amplitude is A_s e^(−2τ) / A_planck². One that
    was trained for a run is not `confirmed` until CAMB has checked it there.
    """

    emulator: Emulator
    root: list[list[float]]
    target: list[float]
    constant: float
    confirmed: bool = True


_Folded = FoldedBandpowers | FoldedLowEll | Spectra
_OfSpectra = Bandpowers | LowEll | _Folded
Tabulated = Table | Spline
Rows = Gaussian | Tabulated  # the terms whose measurements are observables
Term = Rows | Supernovae | Calibrated | _OfSpectra
Kind = Literal["sn", "bao", "growth", "hz", "h0", "early", "spectra"]


class Declaration(Struct, frozen=True):
    """A parameter, as the model, the cosmology or the data set that has it declares it.

    `range` is its default range, `limits` what no range may pass, `start` any usual value,
    `normal` the mean and σ of any default prior, and `label` its symbol in LaTeX. An `alias` stands
    for it and its like, and every range is cut at any `ceiling`.
    """

    name: str
    label: str
    range: tuple[float, float]
    limits: tuple[float, float]
    start: float | None
    normal: tuple[float, float] | None = None
    alias: str | None = None
    ceiling: float | None = None


_FORMAT_1_CALIBRATION = Declaration("A_planck", r"A_\mathrm{Planck}", (0.9, 1.1), (0.5, 2), 1)


class DataSet(Struct, frozen=True):
    """One named entry of a posterior's `data`.

    `points` counts its measurements after cuts, or is 0 if unknown. For a user's own table, `worst`
    names up to three rows over 4σ from a smooth curve, as in "my.csv, row 17 (42σ)". `tracers` is
    empty, or names that of each of its `observables`.
    """

    name: str
    kind: Kind
    terms: list[Term]
    citations: list[str] = []
    points: int = 0
    worst: list[str] = []
    parameters: list[Declaration] = []
    tracers: list[str] = []

    def observables(self) -> list[Observable]:
        terms = [term for term in self.terms if isinstance(term, Rows)]
        return [observable for term in terms for observable in term.observables]

    def quantities(self) -> set[str]:
        """What its Gaussians and tables measure."""
        return {observable.quantity for observable in self.observables()}

    def measured(self) -> list[Observable]:
        """What it constrains, from which the core tells the parameters that it needs."""
        others = ["thetastar", "tau", "logA", "ns"] if self.has_spectra() else []
        others += ["H0" for term in self.terms if isinstance(term, Calibrated)]
        return [Observable(quantity) for quantity in (*sorted(self.quantities()), *others)]

    def holds(self) -> set[str]:
        """The quantities that it measures even alone."""
        return self.quantities() | ({"tau"} if self.has_low_ell_polarisation() else set())

    def declarations(self) -> list[Declaration]:
        """Its own parameters."""
        stored = any(isinstance(term, Spectra) for term in self.terms)
        return [_FORMAT_1_CALIBRATION] if stored else self.parameters

    def redshifts(self) -> list[float]:
        nodes = [z for term in self.terms if isinstance(term, Supernovae) for z in term.z]
        return nodes + [observable.z for observable in self.observables()]

    def has_supernovae(self) -> bool:
        return any(isinstance(term, Supernovae) for term in self.terms)

    def has_spectra(self) -> bool:
        return any(isinstance(term, _OfSpectra) for term in self.terms)

    def has_low_ell_polarisation(self) -> bool:
        """Whether it has low multipoles with noise, which only EE's have."""
        return any(isinstance(t, LowEll | FoldedLowEll) and any(t.offsets) for t in self.terms)

    def needs_folding(self) -> bool:
        return any(isinstance(term, Bandpowers | LowEll) for term in self.terms)

    def is_folded(self) -> bool:
        return any(isinstance(term, _Folded) for term in self.terms)

    def without_spectra(self) -> DataSet:
        return replace(self, terms=[t for t in self.terms if not isinstance(t, _OfSpectra)])
