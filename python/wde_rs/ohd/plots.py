"""Figures of a reconstruction."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wde_rs.ohd.bands import Bands
from wde_rs.ohd.cosmology import MODELS
from wde_rs.ohd.measurements import Measurements
from wde_rs.ohd.reconstruction import Comparison, Reconstruction
from wde_rs.output import style

BLUE, ORANGE = style.COLOURS[:2]
VEIL: dict[str, Any] = {"facecolor": (1, 1, 1, 0.5), "edgecolor": "0.75", "hatch": "//"}
STRIP: dict[str, Any] = {"facecolor": "0.45", "ymax": 0.04}
LABELS = {
    "H": r"$H$ [km s$^{-1}$ Mpc$^{-1}$]",
    "rho": r"$\rho_\mathrm{DE}/\rho_\mathrm{DE,0}$",
    "w": "$w$",
}


def _label(name: str) -> str:
    return style.plain(name if len(name) <= 40 else name[:39] + "…")


def draw_band(ax: Axes, bands: Bands, quantity: str, label: str, colour: str = BLUE) -> None:
    """The median and bands of one quantity."""
    z, band = bands.z, getattr(bands, quantity)
    ax.fill_between(z, band.lo95, band.hi95, color=colour, alpha=0.15, lw=0)
    ax.fill_between(z, band.lo68, band.hi68, color=colour, alpha=0.3, lw=0, label=label)
    ax.plot(z, band.median, color=colour, lw=1.5)
    ax.set_ylabel(LABELS[quantity])
    ax.set_xmargin(0.015)
    if quantity == "w":
        trusted = np.r_[-1, np.clip(band.median[~bands.near_pole], -3, 1)]
        ax.set_ylim(trusted.min() - 1.2, trusted.max() + 1.4)


def draw_limits(ax: Axes, bands: Bands) -> list[Artist]:
    """Mark the redshifts where w is not to be trusted, and return one artist of each kind."""
    z, pad = bands.z, np.ptp(bands.z) / (2 * len(bands.z))
    artists: list[Artist] = []
    for mask, look, label in (
        (bands.near_pole, VEIL, r"$w$ meaningless: $\rho_\mathrm{DE}$ may be 0"),
        (bands.biased, STRIP, r"$w$ biased by over 1$\sigma$"),
    ):
        for index, (start, end) in enumerate(bands.ranges(mask)):
            edges = max(start - pad, z.min()), min(end + pad, z.max())
            span = ax.axvspan(*edges, lw=0, zorder=2.2, **look)
            if index == 0:
                span.set_label(label)
                artists.append(span)
    return artists


def draw_data(ax: Axes, data: Measurements, label: str) -> None:
    size = 3 if len(data) < 50 else 1.5
    ax.errorbar(
        data.z, data.H, data.sigma, fmt="o", ms=size, lw=0.7, color="0.15", label=label, zorder=3
    )


def plot(fit: Reconstruction, bands: Bands | None = None, gp: Bands | None = None) -> Figure:
    """H, ρ_DE and w, beside the truth of a forecast or else ΛCDM, and the bands of a `gp`."""
    bands = bands or fit.bands()
    z, model, cosmology = bands.z, fit.truth or MODELS["lcdm"], fit.modes.cosmology
    curves = {"H": cosmology.hubble(model, z), "rho": model.rho(z), "w": model.w(z)}
    with style.figure(6.4, 7.8) as figure:
        top, middle, bottom = axes = figure.subplots(3, sharex=True)
        for ax, (quantity, curve) in zip(axes, curves.items(), strict=True):
            draw_band(ax, bands, quantity, f"PCA ($N$ = {fit.N}, $M$ = {fit.M}), 68% and 95%")
            ax.plot(z, curve, "k--", lw=1, label=_label(model.name))
            if gp:
                band = getattr(gp, quantity)
                keep = np.where(gp.near_pole & (quantity == "w"), np.nan, 1)
                ax.plot(
                    gp.z, keep * band.median, color=ORANGE, lw=1.3, label="Gaussian process, 68%"
                )
                ax.plot(gp.z, keep * band.lo68, gp.z, keep * band.hi68, color=ORANGE, lw=1, ls=":")
        draw_data(top, fit.data, f"data: {_label(fit.data.name)}")
        middle.axhline(0, color="0.5", lw=0.6)
        figure.legend(*top.get_legend_handles_labels(), loc="outside upper center", ncols=2)
        if limits := draw_limits(bottom, bands):
            bottom.legend(handles=limits, loc="upper left")
        bottom.set_xlabel("$z$")
        figure.align_ylabels()
    return figure


def draw_comparison(ax: Axes, comparison: Comparison) -> None:
    """w of the data, over the bands of the mocks."""
    mocks, name = comparison.mocks, _label(comparison.model.name)
    draw_band(ax, mocks, "w", f"mocks of {name}, 68% and 95%", ORANGE)
    ax.plot(mocks.z, comparison.model.w(mocks.z), "k--", lw=1, label=name)
    jumps = np.r_[False, np.abs(np.diff(comparison.w)) > 3]  # through the pole
    ax.plot(
        mocks.z, np.where(jumps, np.nan, comparison.w), color=BLUE, lw=1.8, label="fit to the data"
    )
    draw_limits(ax, mocks)


def plot_comparison(comparison: Comparison) -> Figure:
    """Where the data fall among mocks of a model."""
    with style.figure(6.0, 5.0) as figure:
        top, bottom = figure.subplots(2, sharex=True, height_ratios=(3, 1))
        draw_comparison(top, comparison)
        top.legend(loc="upper left")
        for sigma, alpha in ((1, 0.3), (2, 0.15)):
            bottom.fill_between(comparison.mocks.z, -sigma, sigma, color=ORANGE, alpha=alpha, lw=0)
        draw_limits(bottom, comparison.mocks)
        bottom.plot(comparison.mocks.z, comparison.sigma, color=BLUE, lw=1.8)
        bottom.set(
            xlabel="$z$", ylabel=r"rank [$\sigma$]", ylim=(-4.6, 4.6), yticks=(-4, -2, 0, 2, 4)
        )
        bottom.set_xmargin(0.015)
        figure.align_ylabels()
    return figure
