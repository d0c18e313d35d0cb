"""Figures of functions of redshift."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure

from wde_rs._util.arrays import Array
from wde_rs.analysis import bands
from wde_rs.analysis.modes import Modes
from wde_rs.analysis.residuals import ratios
from wde_rs.analysis.results import Results
from wde_rs.data.records import title
from wde_rs.engine.fits import search
from wde_rs.output import style
from wde_rs.output.style import Destination

Band = dict[str, Array]


class _Look(NamedTuple):
    """An axis's label, its value in ΛCDM if it has one, and what of the data can be drawn on it."""

    label: str
    lcdm: float | None = None
    measured: str | None = None


_LOOKS = {
    "w": _Look("$w(z)$", -1),
    "rho": _Look(r"$\rho_\mathrm{DE}(z)\,/\,\rho_\mathrm{DE}(0)$", 1),
    "H": _Look(r"$H(z)\,/\,(1+z)$ [km s$^{-1}$ Mpc$^{-1}$]", None, "H"),
    "H/H0": _Look(r"$H(z)\,/\,[H_0\,(1+z)]$", None, "H"),
    "q": _Look("$q(z)$"),
    "Om": _Look(r"$\mathrm{Om}(z)$", None, "H"),
    "H/lcdm": _Look(r"$H\,/\,H_{\Lambda\mathrm{CDM}}$", 1, "H"),
    "DM/lcdm": _Look(r"$D_\mathrm{M}\,/\,D_{\mathrm{M},\Lambda\mathrm{CDM}}$", 1, "DM"),
    "fsigma8": _Look(r"$f\sigma_8(z)$", None, "fsigma8"),
}
_MARKERS = "osD^v<>"


def _shown(quantity: str, z: Array, values: Array) -> Array:
    """H is drawn over 1 + z, as its band is lost in its own rise."""
    return values / (1 + z) if quantity in ("H", "H/H0") else values


def _drawn(quantity: str, band: Band) -> Band:
    z = band["z"]
    return {"z": z} | {level: _shown(quantity, z, band[level]) for level in bands.LEVELS}


def _fill(axes: Axes, band: Band, level: int, **look: Any) -> None:
    axes.fill_between(band["z"], band[f"lo{level}"], band[f"hi{level}"], lw=0, **look)


def _frame(axes: Axes, quantity: str, shown: list[Band], also: list[float]) -> None:
    """Label the axes, draw ΛCDM once, and frame the bands `shown` with any drawn before."""
    look, fresh = _LOOKS[quantity], not axes.get_ylabel()
    ends = np.concatenate([also, *(band[end] for band in shown for end in ("lo95", "hi95"))])
    if look.lcdm is not None:
        ends = np.append(ends, look.lcdm)
        if "ΛCDM" not in [line.get_label() for line in axes.lines]:
            axes.axhline(look.lcdm, color="black", lw=0.9, ls="--", label="ΛCDM", zorder=4)
    margin = 0.12 * np.ptp(ends) or 0.1
    limits = [ends.min() - margin, ends.max() + margin, *(() if fresh else axes.get_ylim())]
    axes.set(xlabel="Redshift $z$", ylabel=look.label, xlim=shown[0]["z"][[0, -1]])
    axes.set_ylim(min(limits), max(limits))


def legend(figure: Figure, axes: Axes, columns: int = 4) -> None:
    handles, labels = axes.get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper center", ncols=min(len(labels), columns))


def _data(axes: Axes, results: Results, quantity: str, z: Array) -> list[float]:
    """Draw each measurement, as the best fit's curve times their ratio. Returns their values."""
    posterior, measured, drawn = results.posterior, _LOOKS[quantity].measured, list[float]()
    best, markers = search(posterior).point, iter(_MARKERS)
    for dataset in posterior.data if measured and results.goodness.fits else []:
        at, ratio, error = ratios(posterior, dataset, best, str(measured)).T
        inside = (z[0] <= at) & (at <= z[-1]) & (at > (0.1 if quantity == "Om" else -1))
        if not inside.any():
            continue
        at, ratio, error = at[inside], ratio[inside], error[inside]
        curve = bands.curves(posterior, best[None], quantity.replace("Om", "H/H0"), at)[0]
        values, errors = (_shown(quantity, at, curve * own) for own in (ratio, error))
        if quantity == "Om":
            grown = (1 + at) ** 3 - 1
            values, errors = (
                ((curve * ratio) ** 2 - 1) / grown,
                2 * curve**2 * ratio * error / grown,
            )
        look: dict[str, Any] = {
            "ms": 3.5,
            "lw": 0.8,
            "zorder": 5,
            "label": style.plain(title(dataset.name)),
        }
        first = not drawn
        colour = "black" if first else style.COLOURS[1]
        axes.errorbar(at, values, errors, fmt=next(markers, "o"), color=colour, **look)
        tight = errors < 3 * np.median(errors)
        drawn += [*(values - errors)[tight], *(values + errors)[tight]]
    return drawn


def _prior(axes: Axes, results: Results, quantity: str, z: Array) -> None:
    """The prior's 68% limits, and a hatch where it dominates."""
    if results.prior_draws and quantity in ("w", "rho"):
        curves = np.sort(bands.curves(*results.prior_draws, quantity, z).T)
        for level, label in ((0.16, "Prior, 68%"), (0.84, None)):
            # The mean of the neighbouring ranks is far smoother than one of them.
            first, last = (int(len(curves.T) * (level + shift)) for shift in (-0.03, 0.03))
            limit = curves[:, first : last + 1].mean(axis=1)
            axes.plot(z, limit, color="0.45", lw=0.8, ls=":", label=label, zorder=3.5)
    modes = results.modes
    spans = modes.prior_dominates if modes and quantity == modes.quantity else []
    for k, (low, high) in enumerate(spans):
        look: dict[str, Any] = {"facecolor": "none", "edgecolor": "0.6", "lw": 0, "zorder": 3.2}
        label = None if k else "Prior dominates"
        axes.axvspan(low, high, hatch="///", hatch_linewidth=0.4, label=label, **look)


def band(
    results: Results,
    quantity: str,
    path: Destination = None,
    *,
    ax: Axes | None = None,
    z_range: tuple[float, float] | None = None,
    color: Any = None,
    label: str | None = None,
    prior: bool = True,
    data: bool = True,
) -> Figure:
    """The posterior's band. The arguments are `Run.plot`'s."""
    z = bands.redshifts(results.posterior, z_range)
    if z_range is None and data and _LOOKS.get(quantity, _Look("")).measured:
        z = 1.06 * z  # so that the last point is clear of the frame
    shown = _drawn(quantity, results.quantiles(quantity, z))
    color = color or style.COLOURS[0]
    with style.panel(ax, path) as (figure, axes):
        name = "Median" if label is None else style.plain(label)
        axes.plot(z, shown["median"], color=color, lw=1.6, label=name, zorder=4)
        for level, strength, order in ((68, 0.38, 3), (95, 0.22, 2)):
            named = f"{level}%" if label is None else None
            _fill(axes, shown, level, color=to_rgba(color, strength), label=named, zorder=order)
        if prior:
            _prior(axes, results, quantity, z)
        if results.truth:
            point = np.array([[results.truth[name] for name in results.posterior.names]])
            true = _shown(quantity, z, bands.curves(results.posterior, point, quantity, z)[0])
            axes.plot(z, true, color=style.COLOURS[1], lw=1, label="Forecast's truth", zorder=4.5)
        if quantity == "q":
            axes.axhline(0, color="0.5", lw=0.6)
        _frame(axes, quantity, [shown], _data(axes, results, quantity, z) if data else [])
        if not results.converged:
            axes.text(
                0.5, 0.9, "Not converged", ha="center", transform=axes.transAxes, **style.STAMP
            )
        if ax is None:
            legend(figure, axes)
    return figure


def overlay(
    shown: dict[str, Band], path: Destination, quantity: str = "w", ax: Axes | None = None
) -> Figure:
    """Several medians with their 68% bands and, if they are few, their 95% limits dotted."""
    drawn = {name: _drawn(quantity, band) for name, band in shown.items()}
    few = len(drawn) <= 3
    with style.panel(ax, path) as (figure, axes):
        for index, (name, band) in enumerate(drawn.items()):
            colour = style.colour(index)
            look: dict[str, Any] = {
                "color": colour,
                "ls": ("-", "--", "-.")[index // len(style.COLOURS) % 3],
            }
            axes.plot(band["z"], band["median"], lw=1.6, label=style.plain(name), zorder=3, **look)
            _fill(axes, band, 68, color=to_rgba(colour, max(0.1, 0.45 / max(2, len(drawn)))))
            for end in ("lo95", "hi95") * few:
                axes.plot(band["z"], band[end], color=colour, lw=0.8, ls=":")
        axes.fill_between([], [], color="0.8", lw=0, label="68%")
        if few:
            axes.plot([], [], color="0.3", lw=0.8, ls=":", label="95%")
        framed = [b if few else b | {"lo95": b["lo68"], "hi95": b["hi68"]} for b in drawn.values()]
        _frame(axes, quantity, framed, [])
        if ax is None:
            legend(figure, axes, 3 if max(map(len, drawn)) < 24 else 2)
    return figure


def modes(found: Modes) -> Figure:
    """The best measured principal components of w or ρ, each scaled to a peak of 1."""
    with style.panel(None, None, 6.4, 3.2) as (figure, axes):
        axes.set(xlabel="Redshift $z$", ylabel=f"Mode of {_LOOKS[found.quantity].label}")
        axes.set_xlim(found.z[0], found.z[-1])
        for shape, share, colour in zip(
            np.array(found.shapes), found.variance, style.COLOURS[:4], strict=False
        ):
            label = rf"$\sigma/\sigma_\mathrm{{prior}}$ = {share**0.5:.2g}"
            axes.plot(found.z, shape / abs(shape).max(), color=colour, label=label)
        figure.legend(loc="outside right upper")
    return figure
