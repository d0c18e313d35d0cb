"""Data sets as the core reads them: plain, serialisable terms whose χ² add up.

These mirror the types of the crate's `description` module, field by field.
"""

import math
from typing import Literal

from msgspec import Struct

MAGNITUDES = 5 / math.log(10)  # per unit of ln D


class Observable(Struct, frozen=True):
    """A predicted number: a `quantity` at redshift `z`, or a parameter by name.

    At a redshift: `DM` (Mpc), `H` (km/s/Mpc), `rho` (ρ_DE over today's), `DM/rd`, `DH/rd`,
    `DV/rd`, `rd/DV` and `H*rd` (km/s). Without one: any sampled or derived parameter, `ombch2`
    (ω_b + ω_c), `R` and `lA`.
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


class Supernovae(_Term, frozen=True):
    """χ² = |root f − target|² + constant, with f = ln(D_M / z) at the increasing nodes `z`.

    The magnitude offset is marginalised, so each row of `root` sums to zero.
    """

    z: list[float]
    root: list[list[float]]
    target: list[float]
    constant: float


class Table(_Term, frozen=True):
    """χ² = Σ coefficients[i][j] T_i(x) T_j(y), and infinite outside `ranges`.

    x and y are the `observables` mapped from their ranges to [−1, 1]. With one observable, each
    row of `coefficients` has one entry.
    """

    observables: list[Observable]
    ranges: list[tuple[float, float]]
    coefficients: list[list[float]]


class Emulator(Struct, frozen=True):
    """Polynomial terms in v = transform (inputs − centre), which hold while v is within `limits`.

    Term k is A_s e^(−2τ) / A_planck² times the product of the variables in `monomials[k]`.
    """

    inputs: list[Observable]
    centre: list[float]
    transform: list[list[float]]
    limits: list[tuple[float, float]]
    monomials: list[list[int]]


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
    """χ² = |Σ windows − target|² + constant, on the nodes of `multipoles`. `pulls` are for plots."""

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


class Spectra(_Term, frozen=True):
    """χ² = |root f − target|² + constant, with f the `emulator`'s terms. `pulls` are for plots.

    A retrained emulator is not `confirmed` until CAMB has checked it on its posterior. A `mock`
    target is not Planck's, so CAMB can neither check nor replace it.
    """

    emulator: Emulator
    root: list[list[float]]
    target: list[float]
    constant: float
    pulls: Pulls | None = None
    confirmed: bool = True
    mock: bool = False


Term = Gaussian | Supernovae | Table | Spectra | Bandpowers | LowEll
Kind = Literal["sn", "bao", "hz", "early", "spectra"]


class Declaration(Struct, frozen=True):
    """A parameter, as the model, the cosmology or the data set that has it declares it.

    `range` is its default range, `limits` what no range may pass, `start` a plausible value,
    `normal` the mean and σ of any default prior, and `label` its symbol in LaTeX.
    """

    name: str
    label: str
    range: tuple[float, float]
    limits: tuple[float, float]
    start: float
    normal: tuple[float, float] | None = None


class DataSet(Struct, frozen=True):
    """One named entry of a posterior's `data`.

    `points` counts its measurements after cuts, or is 0 if unknown. For a user's own table, `worst`
    names up to three rows over 4σ from a smooth curve, as in "my.csv, row 17 (42σ)".
    """

    name: str
    kind: Kind
    terms: list[Term]
    citations: list[str] = []
    points: int = 0
    worst: list[str] = []
    parameters: list[Declaration] = []

    def quantities(self) -> set[str]:
        """What its Gaussians and tables measure."""
        terms = [term for term in self.terms if isinstance(term, Gaussian | Table)]
        return {observable.quantity for term in terms for observable in term.observables}
