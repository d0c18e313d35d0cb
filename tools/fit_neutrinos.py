"""Fit how Σm_ν and N_eff move ln(1 + z*) and ln(1 + z_drag), and write the crate's table.

Run as `python -m tools.fit_neutrinos`.
"""

import subprocess
from itertools import product

import camb
import numpy as np

from tools.fit_recombination import PIVOT, PROBE, TABLE

POINTS = 700
# Powers of u, v, n and e. Every term vanishes with the default neutrinos.
POWERS = [
    (u, v, n, e)
    for u, v, n, e in product(range(3), range(3), range(4), range(5))
    if n + e > 0 and u + v <= 2 and u + v + n + e <= 4
]


def epochs(ombh2, omch2, **neutrinos):
    """ln(1 + z) of both epochs, and what mass adds to the neutrinos at the probe, in species."""
    H0 = 100 * np.sqrt((ombh2 + omch2 + 0.06) / 0.5)
    results = camb.get_background(camb.set_params(H0=H0, ombh2=ombh2, omch2=omch2, **neutrinos))
    derived = results.get_derived_params()
    densities = results.get_background_densities(np.exp(-PROBE))
    species = 7 / 8 * (4 / 11) ** (4 / 3) * densities["photon"]
    excess = (densities["nu"] + densities["neutrino"]) / species - neutrinos.get("nnu", 3.044)
    return np.r_[np.log1p([derived["zstar"], derived["zdrag"]]), excess]


def main():
    rng, variables, shifts, weights = np.random.default_rng(0), [], [], []
    for k in range(POINTS):
        inner = k % 5 > 0
        ranges = [(0.015, 0.03), (0.05, 0.25)] if inner else [(0.005, 0.1), (0.001, 0.99)]
        ombh2, omch2 = np.exp(rng.uniform(*np.log(ranges).T))
        neutrinos = {"nnu": rng.uniform(2, 4.5) if k % 3 else 3.044}
        if k % 3 != 1:
            neutrinos |= {"mnu": 5 * rng.random() ** 2, "num_massive_neutrinos": 3}
        *shift, excess = epochs(ombh2, omch2, **neutrinos) - epochs(ombh2, omch2)
        u, v = np.log([ombh2 / PIVOT[0], (ombh2 + omch2) / PIVOT[1]])
        variables.append([u, v, neutrinos["nnu"] - 3.044, np.log1p(excess / 10)])
        shifts.append(shift)
        weights.append([100.0 if inner else 1.0])
    design = np.prod(np.array(variables)[:, None] ** POWERS, axis=2)
    fits = np.linalg.lstsq(design * weights, np.multiply(shifts, weights))[0]
    error = abs(design @ fits - shifts)
    print("worst, inner box:", error[np.ravel(weights) > 1].max(axis=0), "anywhere:", error.max(0))

    terms = ", ".join(f"&{np.repeat(range(4), powers).tolist()}" for powers in POWERS)
    lines = [
        f"//! Written by `tools/fit_neutrinos.py` from CAMB {camb.__version__}.",
        "#![allow(clippy::unreadable_literal)]\n",
        f"pub const TERMS: [&[usize]; {len(POWERS)}] = [{terms}];",
    ]
    for name, fit in zip(("STAR", "DRAG"), fits.T, strict=True):
        lines.append(
            f"pub const {name}: [f64; {len(fit)}] = [{', '.join(f'{c:.7e}' for c in fit)}];"
        )
    path = TABLE.with_name("neutrino_fit.rs")
    path.write_text("\n".join(lines) + "\n")
    subprocess.run(["rustfmt", path], check=True)


if __name__ == "__main__":
    main()
