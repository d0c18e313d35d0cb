"""CMB bandpowers in a SACC file, through the `sacc` library."""

import importlib
from pathlib import Path
from typing import Any

import numpy as np

from wde_rs.data.read.covariance import symmetric
from wde_rs.data.read.windows import MAX_BANDPOWERS, Windowed, Windows, spread

_SPECTRA = {
    "cl_00": "TT",
    "cl_0e": "TE",
    "cl_e0": "TE",
    "cl_ee": "EE",
    "cmb_temperature_cl": "TT",
    "cmb_temperaturePolarization_cl_e": "TE",
    "cmb_polarization_cl_ee": "EE",
    "cmb_convergence_cl": "KK",
}
_PRIMARY_TRACERS = {"generic", "cmb_temperature", "cmb_polarization"}


def read_sacc(path: Path) -> Windowed:
    """The file's TT, TE, EE and κκ bandpowers. Any others leave its covariance."""
    file = _load(path)
    spectra = [_spectrum(file, point) for point in file.data]
    kept = [i for i, spectrum in enumerate(spectra) if spectrum]
    if not 0 < len(kept) <= MAX_BANDPOWERS:
        raise ValueError(
            f"{path} has {len(kept):,} bandpowers of the CMB's TT, TE, EE or κκ; "
            f"need 1 to {MAX_BANDPOWERS:,}"
        )
    if not file.has_covariance():
        raise ValueError(f"{path} has no covariance")

    windows = []
    for row, i in enumerate(kept):
        tags = file.data[i].tags
        if "window_ind" not in tags or not hasattr(tags.get("window"), "nell"):
            raise ValueError(f"{path}: data point {i + 1} has no BandpowerWindow")
        weights = tags["window"].weight[:, tags["window_ind"]]
        windows.append(Windows(str(path), np.array([row]), tags["window"].values, weights))
    value = np.array(file.mean[kept], dtype=float)
    if not np.isfinite(value).all():
        raise ValueError(f"{path}: a bandpower is not a finite number")
    covariance = symmetric(file.covariance.dense[np.ix_(kept, kept)], str(path))
    return Windowed(np.array(spectra)[kept], value, covariance, spread(windows, len(kept)))


def _load(path: Path) -> Any:
    try:
        sacc = importlib.import_module("sacc")
    except ImportError:
        raise ValueError(f'reading {path} needs sacc: pip install "wde_rs[sacc]"') from None
    with path.open("rb") as file:
        hdf5 = file.read(4) == b"\x89HDF"
    try:
        return (sacc.Sacc.load_hdf5 if hdf5 else sacc.Sacc.load_fits)(str(path))
    except (OSError, ValueError, KeyError, TypeError, ImportError) as error:
        raise ValueError(f"{path} cannot be read as a SACC file: {error}") from None


def _spectrum(file: Any, point: Any) -> str:
    """Our name for what a data point measures; empty if it is not one of our spectra."""
    quantities = {file.tracers[name].quantity for name in point.tracers}
    if point.data_type == "cl_00" and quantities == {"cmb_convergence"}:
        return "KK"
    if point.data_type.startswith("cl_") and not quantities <= _PRIMARY_TRACERS:
        return ""
    return _SPECTRA.get(point.data_type, "")
