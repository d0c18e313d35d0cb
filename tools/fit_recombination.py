"""Fit ln(1 + z*) and ln(1 + z_drag) to CAMB, and write the crate's table of coefficients."""

import subprocess
from pathlib import Path

import camb
import numpy as np

TABLE = Path(__file__).parents[1] / "rust/core/src/cosmology/recombination_fit.rs"
DEGREE = 5
PIVOT = 0.0224, 0.142  # ω_b and ω_bc
KINK = 0.04  # CAMB's helium table is clamped above this ω_b
# The ln(1 + z) at which dark energy's share best predicts its effect, whatever its w.
PROBE = 6.74


def box(ombh2, omch2, count):
    """Chebyshev points in the logarithms of the two ranges."""
    t = (1 + np.cos(np.linspace(0, np.pi, count))) / 2
    b, c = (low * (high / low) ** t for low, high in (ombh2, omch2))
    return np.stack(np.meshgrid(b, c), axis=-1).reshape(-1, 2)


def epochs(ombh2, omch2, w=-1.0):
    """ln(1 + z) of both epochs, and g = −ln(1 − Ω_DE) at the probe."""
    H0 = 100 * np.sqrt((ombh2 + omch2) / 0.31)
    results = camb.get_background(camb.set_params(H0=H0, ombh2=ombh2, omch2=omch2, w=w))
    derived, share = results.get_derived_params(), results.get_Omega("de", np.expm1(PROBE))
    return np.r_[np.log1p([derived["zstar"], derived["zdrag"]]), -np.log1p(-share)]


def main():
    inner, outer = box((0.015, 0.03), (0.05, 0.25), 12), box((0.005, 0.1), (0.001, 0.99), 16)
    points = np.vstack([inner, outer])
    values = np.array([epochs(*point) for point in points])[:, :2]
    u, v = np.log(points[:, 0] / PIVOT[0]), np.log(points.sum(axis=1) / PIVOT[1])
    kink = np.maximum(0, np.log(points[:, 0] / KINK))
    powers = [(i, j) for i in range(DEGREE + 1) for j in range(DEGREE + 1 - i)]
    design = np.array([u**i * v**j for i, j in powers] + [kink, kink * u, kink * v]).T
    weight = np.where(np.arange(len(points)) < len(inner), 100.0, 1.0)[:, None]
    fits = np.linalg.lstsq(design * weight, values * weight)[0]
    error = design @ fits - values
    print("rms, inner box:", error[: len(inner)].std(axis=0), "worst:", abs(error).max(axis=0))

    early = np.array([epochs(*point, w=-0.2) for point in inner])
    linear = np.array([np.ones(len(points)), u, v]).T[: len(inner)]
    rises = np.linalg.lstsq(linear * early[:, 2:], early[:, :2] - values[: len(inner)])[0]

    lines = [
        f"//! Written by `tools/fit_recombination.py` from CAMB {camb.__version__}.",
        "#![allow(clippy::unreadable_literal)]\n",
        "use super::recombination::Fit;\n",
        f"pub const PIVOT: (f64, f64) = {PIVOT};",
        f"pub const KINK: f64 = {KINK};",
        f"pub const PROBE: f64 = {PROBE};",
    ]
    for name, fit, early_rise in zip(("STAR", "DRAG"), fits.T, rises.T, strict=True):
        rows = np.split(fit, np.cumsum(np.arange(DEGREE + 1, 0, -1)))
        *smooth, bend, rise = (", ".join(f"{c:.9e}" for c in row) for row in [*rows, early_rise])
        table = ", ".join(f"&[{row}]" for row in smooth)
        fields = f"smooth: [{table}], bend: [{bend}], rise: [{rise}]"
        lines.append(f"pub const {name}: Fit = Fit {{ {fields} }};")
    TABLE.write_text("\n".join(lines) + "\n")
    subprocess.run(["rustfmt", TABLE], check=True)


if __name__ == "__main__":
    main()
