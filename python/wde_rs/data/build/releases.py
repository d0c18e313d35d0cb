"""The CMB experiments' releases as bandpowers. A catalogue's `recipe` names one function here."""

from collections.abc import Callable

import numpy as np
from scipy.io import FortranFile
from scipy.linalg import block_diag

from wde_rs._util.arrays import Array
from wde_rs.data.build.bandpowers import (
    Binned,
    by_spectrum,
    effective_ell,
    on_multipoles,
    per_d_ell,
)
from wde_rs.data.publishers import publisher_file
from wde_rs.spec.multipoles import LAST

_PRIMARY = ("TT", "TE", "EE")
_PLIK_BINS = (215, 199, 199)
_ELL = np.arange(LAST + 1)


def _text(path: str) -> Array:
    return np.loadtxt(publisher_file(path))


def _arrays(path: str) -> dict[str, Array]:
    with np.load(publisher_file(path)) as file:
        return dict(file)


def plik_lite(folder: str, version: int, bins: list[int], low_ell: str = "") -> Binned:
    """The first `bins` of TT, TE and EE, in C_ℓ (arXiv:1907.12875).

    `low_ell` is a table of two independent TT bins below ℓ = 30 (arXiv:1909.05869).
    """
    ell, value, _ = _text(f"{folder}/cl_cmb_plik_v{version}.dat").T
    with FortranFile(publisher_file(f"{folder}/c_matrix_plik_v{version}.dat")) as file:
        lower = np.tril(file.read_reals("<f8").reshape(len(value), -1))
    covariance = lower + np.tril(lower, -1).T
    spectrum = np.repeat(_PRIMARY, _PLIK_BINS)
    place = np.concatenate([np.arange(count) for count in _PLIK_BINS])
    weights = _plik_weights(folder, "", first=30)[place]
    kept = place < np.repeat(bins, _PLIK_BINS)
    if low_ell:
        low, low_value, sigma = _text(low_ell).T
        low_weights = _plik_weights(low_ell.rpartition("/")[0], "_low_ell", first=2)
        spectrum, kept = np.r_[["TT", "TT"], spectrum], np.r_[True, True, kept]
        ell, value = np.r_[low, ell], np.r_[low_value, value]
        covariance = block_diag(np.diag(sigma**2), covariance)
        weights = np.vstack([low_weights, weights])
    windows = by_spectrum(spectrum, weights * per_d_ell("TT"))
    return Binned(spectrum, ell, value, covariance, windows).select(kept)


def _plik_weights(folder: str, suffix: str, first: int) -> Array:
    """The weight of each C_ℓ in the bins of one spectrum, from tables that start at ℓ = `first`."""
    low, high, weight = (
        _text(f"{folder}/{name}{suffix}.dat") for name in ("blmin", "blmax", "bweight")
    )
    low, high = low[: max(_PLIK_BINS), None], high[: max(_PLIK_BINS), None]
    place = np.arange(len(weight))
    return on_multipoles(weight * ((low <= place) & (place <= high)), first)


def top_hats(table: str, covariance: str, first: int, widths: list[list[int]]) -> Binned:
    """The same bins of D_ℓ for TT, TE and EE, from ℓ = `first`. `widths` are (count, width)."""
    counts, sizes = np.transpose(widths)
    edges = first + np.r_[0, np.repeat(sizes, counts).cumsum()]
    inside = (edges[:-1, None] <= _ELL) & (edges[1:, None] > _ELL)
    weights = np.tile(inside / np.diff(edges)[:, None], (len(_PRIMARY), 1))
    spectrum = np.repeat(_PRIMARY, len(inside))
    windows = by_spectrum(spectrum, weights)
    return Binned(spectrum, effective_ell(weights), _text(table), _text(covariance), windows)


def spt_lite(table: str, covariance: str, windows: str, aberration: float) -> Binned:
    """Windows on D_ℓ + aberration ℓ · ℓ(ℓ+1) d[D_ℓ/ℓ(ℓ+1)]/dℓ (arXiv:2506.20707)."""
    arrays = _arrays(windows)
    spectrum = np.repeat(_PRIMARY, [len(arrays[name]) for name in _PRIMARY])
    weights = on_multipoles(np.vstack([arrays[name] for name in _PRIMARY]), int(arrays["ell"][0]))
    # Summed by parts, the derivative falls on the windows.
    to_c_ell = per_d_ell("TT")
    slope = np.gradient(weights * _ELL / to_c_ell, axis=1) * to_c_ell
    aberrated = by_spectrum(spectrum, on_multipoles(weights - aberration * slope))
    return Binned(spectrum, effective_ell(weights), _text(table), _text(covariance), aberrated)


def planck_lensing(root: str) -> Binned:
    """Bins of PP, with linear corrections for all four spectra (arXiv:2206.07773)."""
    ell, value = _text(f"{root}_bandpowers.dat").T[3:5]
    windows = {name: np.zeros((len(value), LAST + 1)) for name in ("TT", "EE", "TE", "PP")}
    for i in range(len(value)):
        L, *corrections = _text(f"{root}_lens_delta_window/window{i + 1}.dat").T
        for weights, correction in zip(windows.values(), corrections, strict=True):
            weights[i, L.astype(int)] = correction
        L, weight = _text(f"{root}_window/window{i + 1}.dat").T
        windows["PP"][i, L.astype(int)] += weight
    value = value + _text(f"{root}_lensing_fiducial_correction.dat")[:, 1]
    return Binned(np.full(len(value), "PP"), ell, value, _text(f"{root}_cov.dat"), windows)


def act_lensing(folder: str, covariance: str, kernels: str, experiments: list[str]) -> Binned:
    """C^κκ from ACT, then Planck, then SPT (arXiv:2304.05202, 2504.20038).

    Of ACT's 18 bins the 3rd to 12th are kept. ACT's and Planck's models gain Σ_X K_X (C^X − fid_X).
    """
    values, binning = [], []
    for name in experiments:
        if name == "spt":
            muse = _arrays(f"{folder}/muse_likelihood.npz")
            values.append(muse["d_kk"])
            binning.append(on_multipoles(muse["bpwf"][:, :3101], first=1))
        else:
            values.append(_text(f"{folder}/clkk_bandpowers_{name}.txt"))
            binning.append(on_multipoles(_text(f"{folder}/binning_matrix_{name}.txt")))
    kept = np.r_[2:12, 18 : sum(map(len, values))]
    value, weights = np.concatenate(values)[kept], np.vstack(binning)[kept]

    arrays = _arrays(kernels)
    corrected = ["act", "planck_standin"][: len(experiments)]
    windows = {}
    for name in (*_PRIMARY, "KK"):
        kernel = np.vstack([arrays[f"{prefix}_{name.lower()}"] for prefix in corrected])
        kernel = np.pad(kernel, [(0, len(kept) - len(kernel)), (0, 0)])
        value += kernel @ arrays[f"fid_{name.lower()}"]
        windows[name] = on_multipoles(kernel) * per_d_ell(name)
    windows["PP"] = windows.pop("KK") + weights * per_d_ell("KK")
    matrix = _text(f"{folder}/{covariance}")[np.ix_(kept, kept)]
    return Binned(np.full(len(kept), "PP"), effective_ell(weights), value, matrix, windows)


FORMATS: dict[str, Callable[..., Binned]] = {
    "plik-lite": plik_lite,
    "top-hats": top_hats,
    "spt-lite": spt_lite,
    "planck-lensing": planck_lensing,
    "act-lensing": act_lensing,
}
