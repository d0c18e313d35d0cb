"""The files that record a reconstruction."""

import json
import os
from contextlib import ExitStack
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from wde_rs import _core
from wde_rs._util import files
from wde_rs.ohd.bands import REALISATIONS, Bands
from wde_rs.ohd.cosmology import ModelLike, dark_energy
from wde_rs.ohd.gp import gaussian_process
from wde_rs.ohd.plots import plot, plot_comparison
from wde_rs.ohd.reconstruction import Reconstruction

CITATION = "Yu, Yuan & Zhang 2013, Phys. Rev. D 88, 103528, arXiv:1310.0870"
FILES = ("summary.json", "bands.csv", "w.png", "mocks.csv", "mocks.png", "gp.csv")


def save(
    fit: Reconstruction,
    folder: str | os.PathLike[str],
    *,
    against: ModelLike | None = None,
    gp: bool = False,
    z: ArrayLike | None = None,
    realisations: int = REALISATIONS,
    seed: int = 0,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Write `bands.csv`, `w.png` and `summary.json`, and return the summary.

    `against` adds `mocks.csv` and `mocks.png` for that model, and `gp` adds `gp.csv`.
    """
    if Path(folder, "posterior.json").exists():
        raise FileExistsError(f"{folder} holds a sampling run: choose another folder")
    bands = fit.bands(z, realisations, seed)
    summary = _summarise(fit, bands) | {"realisations": realisations, "seed": seed}
    outputs: dict[str, pl.DataFrame | Figure | str] = {"bands.csv": bands.frame()}
    cross_check = None
    if gp:
        process = gaussian_process(fit.data, fit.modes.cosmology)
        cross_check = process.bands(z, realisations, seed)
        summary["gp"] = {"amplitude": process.amplitude, "length": process.length}
        outputs["gp.csv"] = cross_check.frame()
    outputs["w.png"] = plot(fit, bands, cross_check)
    if against is not None:
        comparison = fit.compare(against, z, realisations, seed)
        summary["against"] = {
            "model": comparison.model.name,
            "gof_star": fit.data.goodness(against, fit.modes.cosmology)._asdict(),
            "p": comparison.p,
            "sigma": comparison.sigma.tolist(),
        }
        outputs["mocks.csv"] = comparison.mocks.frame()
        outputs["mocks.png"] = plot_comparison(comparison)
    outputs["summary.json"] = json.dumps(summary, indent=2, ensure_ascii=False) + "\n"
    folder = files.output_folder(folder, overwrite=overwrite)
    # Every new file is written before an old one goes. The summary goes first and comes last.
    with ExitStack() as pending:
        for name, content in reversed(outputs.items()):
            files.write(pending.enter_context(files.atomic(folder / name)), content)
        for name in FILES:
            (folder / name).unlink(missing_ok=True)
    return summary


def _summarise(fit: Reconstruction, bands: Bands) -> dict[str, Any]:
    modes, prior = fit.modes, fit.modes.prior
    return {
        "format": 1,
        "versions": {"wde_rs": _core.VERSION}
        | {name: version(name) for name in ("numpy", "scipy", "scikit-learn")},
        "citations": [CITATION, *fit.data.citations],
        "data": fit.data.name,
        "points": len(fit.data),
        "truth": fit.truth.name if fit.truth else None,
        "cosmology": asdict(modes.cosmology),
        "basis": getattr(modes.basis, "__name__", "custom"),
        "derivative_prior": prior
        and {
            "z": np.asarray(prior.z).tolist(),
            "width": prior.width,
            "model": dark_energy(prior.model).name,
        },
        "rule": fit.rule,
        "N": fit.N,
        "M": fit.M,
        "warnings": list(fit.warnings),
        "fit": None if fit.truth else fit.goodness._asdict(),
        "modes": {"errors": modes.errors.tolist(), "amplitudes": fit.amplitudes.tolist()},
        "units": {"H": "km/s/Mpc", "rho": "today's dark-energy density"},
        "near_pole": bands.ranges(bands.near_pole),
        "biased": bands.ranges(bands.biased),
        "z": bands.z.tolist(),
        "best_fit_w": fit.w(bands.z).tolist(),
        "p_negative_rho": bands.p_negative.tolist(),
        "bias": bands.bias.tolist(),
    }
