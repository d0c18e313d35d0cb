"""Figures of bands and of parameters."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure

from wde_rs._util.arrays import Array
from wde_rs._util.errors import unknown
from wde_rs.analysis import bands, limits
from wde_rs.analysis.limits import quiet
from wde_rs.analysis.residuals import Residual
from wde_rs.analysis.results import Results
from wde_rs.output import style
from wde_rs.spec.description import DataSet

Band = dict[str, Array]
Destination = str | os.PathLike[str] | None

_AXES = {
    "w": ("$w(z)$", -1.0),
    "rho": (r"$\rho_\mathrm{DE}(z)\,/\,\rho_\mathrm{DE}(0)$", 1.0),
    "H": (r"$H(z)$ [km s$^{-1}$ Mpc$^{-1}$]", None),
    "H/H0": (r"$H(z)\,/\,H_0$", None),
}
_STAMP: dict[str, Any] = {"color": style.COLOURS[1], "weight": "bold", "zorder": 5}


@contextmanager
def _panel(quantity: str, shown: list[Band], path: Destination) -> Iterator[tuple[Figure, Axes]]:
    """Axes that frame the bands `shown`, with ΛCDM's line and a legend. Saved to any `path`."""
    label, lcdm = _AXES[quantity]
    with style.figure() as figure:
        axes = figure.add_subplot(xlabel="Redshift $z$", ylabel=label)
        yield figure, axes
        ends = np.concatenate([band[end] for band in shown for end in ("lo95", "hi95")])
        if lcdm is not None:
            axes.axhline(lcdm, color="black", lw=0.9, ls="--", label="ΛCDM", zorder=4)
            ends = np.append(ends, lcdm)
        margin = 0.12 * np.ptp(ends) or 0.1
        axes.set(xlim=shown[0]["z"][[0, -1]], ylim=(ends.min() - margin, ends.max() + margin))
        handles, labels = axes.get_legend_handles_labels()
        figure.legend(handles, labels, loc="outside upper center", ncols=min(len(labels), 3))
        if path is not None:
            figure.savefig(path)


def _warning(results: Results) -> str | None:
    return None if results.converged else "Not converged"


def _fill(axes: Axes, band: Band, level: int, **look: Any) -> None:
    axes.fill_between(band["z"], band[f"lo{level}"], band[f"hi{level}"], lw=0, **look)


def band(results: Results, quantity: str, path: Destination) -> Figure:
    """The posterior's band over the prior's, hatched where the prior dominates."""
    z, prior = bands.redshifts(results.posterior), None
    band, dominated = (
        bands.band(results.posterior, results.points, quantity, z),
        np.zeros(len(z), bool),
    )
    if results.prior_draws and quantity in ("w", "rho"):
        prior = bands.band(*results.prior_draws, quantity, z)
    for low, high in (
        results.modes.prior_dominates
        if results.modes and quantity == results.modes.quantity
        else []
    ):
        dominated |= (low <= z) & (z <= high)
    warning = _warning(results)
    with _panel(quantity, [band], path) as (figure, axes):
        axes.plot(band["z"], band["median"], color="#003B5C", lw=1.6, label="Median", zorder=4)
        _fill(axes, band, 68, color="#62A5D1", label="68%", zorder=3)
        _fill(axes, band, 95, color="#BCDAEE", label="95%", zorder=2)
        if prior is not None:
            _fill(axes, prior, 68, color="0.91", label="Prior, 68%", zorder=0)
            for end in ("lo68", "hi68"):
                axes.plot(prior["z"], prior[end], color="0.5", lw=0.6, zorder=3.5)
        if dominated.any():
            axes.fill_between(
                band["z"],
                0,
                1,
                where=dominated.tolist(),
                transform=axes.get_xaxis_transform(),
                facecolor="none",
                edgecolor="0.6",
                hatch="///",
                hatch_linewidth=0.4,
                lw=0,
                label="Prior dominates",
                zorder=3.2,
            )
        if warning:
            axes.text(0.5, 0.9, warning, ha="center", transform=axes.transAxes, **_STAMP)
    return figure


def overlay(shown: dict[str, Band], path: Destination, quantity: str = "w") -> Figure:
    """Several medians with their 68% bands and, dotted, their 95% limits."""
    with _panel(quantity, list(shown.values()), path) as (figure, axes):
        for index, (name, band) in enumerate(shown.items()):
            colour = style.COLOURS[index % len(style.COLOURS)]
            # A legend drops labels that start with an underscore.
            axes.plot(
                band["z"],
                band["median"],
                color=colour,
                lw=1.6,
                label=" " + style.plain(name),
                zorder=3,
            )
            _fill(axes, band, 68, color=to_rgba(colour, 0.45 / max(2, len(shown))))
            for end in ("lo95", "hi95"):
                axes.plot(band["z"], band[end], color=colour, lw=0.8, ls=":")
        axes.fill_between([], [], color="0.8", lw=0, label="68%")
        axes.plot([], [], color="0.3", lw=0.8, ls=":", label="95%")
    return figure


def triangle(results: Results, names: list[str] | None, path: Destination) -> Figure:
    """GetDist's triangle plot of `names`, by default the first 13 sampled."""
    names, warning = names or results.posterior.names[:13], _warning(results)
    for name in names:
        if name not in results.names:
            raise unknown("parameter", name, results.names)
    samples = limits.as_getdist(results.posterior, results.drawn)
    from getdist import plots
    from matplotlib import pyplot

    with style.figure(), quiet():
        plotter = plots.get_subplot_plotter(width_inch=min(12, 2 + 1.2 * len(names)))
        plotter.triangle_plot(samples, names, filled=True, contour_colors=[style.COLOURS[0]])
        figure: Figure = plotter.fig
        if warning:
            figure.text(0.95, 0.95, warning, ha="right", va="top", size="x-large", **_STAMP)
        if path is not None:
            figure.savefig(path, dpi=130, bbox_inches="tight")
    pyplot.close(figure)
    return figure


def residuals(dataset: DataSet, points: list[Residual]) -> Figure:
    """A data set's `Residual`s. Those with no redshift or multipole stand in a panel beside."""
    placed, alone = [p for p in points if p.at is not None], [p for p in points if p.at is None]
    with style.figure(6.4, 2.5) as figure:
        ratios = [ratio for ratio, part in ((4, placed), (1, alone)) if part]
        panels = figure.subplots(1, len(ratios), sharey=True, squeeze=False, width_ratios=ratios)[0]
        for index, series in enumerate(dict.fromkeys(p.series for p in placed)):
            _, at, values, errors = zip(*(p for p in placed if p.series == series), strict=True)
            colour = style.COLOURS[index % len(style.COLOURS)]
            panels[0].errorbar(
                at, values, errors, fmt="o", ms=3.5, lw=1, color=colour, label=style.plain(series)
            )
        if placed:
            panels[0].set_xlabel(r"Multipole $\ell$" if dataset.has_spectra() else "Redshift $z$")
        if len({p.series for p in placed}) > 1:
            figure.legend(loc="outside right upper")
        if alone:
            names, _, values, errors = zip(*alone, strict=True)
            panels[-1].errorbar(
                [*map(style.plain, names)],
                values,
                errors,
                fmt="o",
                ms=3.5,
                lw=1,
                color=style.COLOURS[0],
            )
            panels[-1].set_xlim(-0.6, len(alone) - 0.4)
            panels[-1].tick_params("x", labelsize=9)
        for panel in panels:
            panel.axhline(0, color="black", lw=0.8, ls="--")
        panels[0].set_ylabel(f"Data − model [{'mag' if dataset.has_supernovae() else 'σ'}]")
        panels[0].set_title(style.plain(dataset.name), loc="left", fontsize=12)
    return figure


def modes(
    z: list[float], shapes: list[list[float]], variance: list[float], quantity: str
) -> Figure:
    """The best measured principal components of w or ρ, each scaled to a peak of 1."""
    with style.figure(6.4, 3.2) as figure:
        axes = figure.add_subplot(
            xlabel="Redshift $z$", ylabel=f"Mode of {_AXES[quantity][0]}", xlim=(z[0], z[-1])
        )
        for shape, share, colour in zip(
            np.array(shapes), variance, style.COLOURS[:4], strict=False
        ):
            label = rf"$\sigma/\sigma_\mathrm{{prior}}$ = {share**0.5:.2g}"
            axes.plot(z, shape / abs(shape).max(), color=colour, label=label)
        figure.legend(loc="outside right upper")
    return figure
