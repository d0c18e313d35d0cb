"""Figures 1 and 2 of Yu, Yuan & Zhang (2013), and the paper's numbers beside ours."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import stats

from wde_rs._util.files import write
from wde_rs.ohd.cosmology import MODELS, Cosmology
from wde_rs.ohd.measurements import Measurements, load
from wde_rs.ohd.plots import BLUE, ORANGE, draw_band, draw_comparison, draw_data, draw_limits
from wde_rs.ohd.reconstruction import Reconstruction, forecast, reconstruct
from wde_rs.ohd.surveys import Nakagami, chronometers
from wde_rs.output import style

FIXED = Cosmology(sigma_omh2=0)
GREEN, PURPLE = style.COLOURS[2:4]


def reproduce(folder: Path) -> str:
    """Write `figure1.png`, `figure2.png` and `table.md` into `folder`, and return the table."""
    data = load("ohd-2013")
    fit = reconstruct(data.rebin(), FIXED, M=3)  # the fewest modes that fit ΛCDM
    forecasts = [forecast(chronometers(), name, FIXED, references=[name]) for name in MODELS]
    table = _table(data, fit, forecasts)
    write(folder / "figure1.png", _figure1(data, fit))
    write(folder / "figure2.png", _figure2(fit, forecasts))
    write(folder / "table.md", table + "\n")
    return table


def _table(data: Measurements, fit: Reconstruction, forecasts: list[Reconstruction]) -> str:
    binned = fit.data
    rows = [("Points after rebinning", "15", f"{len(binned)}")]
    for points, printed in ((data, "0.62"), (binned, "1.02")):
        gof, _, p = points.goodness("lcdm", FIXED)
        rows.append((f"GoF\\*, {len(points)} points", printed, f"{gof:.3f} (p = {p:.2f})"))
    for points in (data, binned):
        errors = Nakagami.fit(points)
        ours = f"({errors.m:.3f}, {errors.omega:.5f})"
        rows.append((f"Nakagami (m, Ω), {len(points)} points", "drawn only", ours))
    trimmed = reconstruct(binned.select(binned.z < 2), FIXED, M=fit.M)
    feature = np.abs(fit.compare("lcdm", np.linspace(1.6, 2, 9)).sigma)
    without = np.abs(trimmed.compare("lcdm", np.linspace(1.6, trimmed.data.z.max(), 4)).sigma)
    bands, model1 = fit.bands(), fit.compare("model1", np.linspace(1.6, 2, 9))
    paper, default = (reconstruct(binned, FIXED, rule=rule).M for rule in ("paper", "default"))
    rows += [
        (
            "M for the binned data",
            "not given",
            f"{fit.M} (the paper's rule gives {paper}, our default {default})",
        ),
        ("w can be trusted up to z", "about 1.5", f"{bands.z[bands.near_pole][0]:.1f}"),
        (
            "Deviation from ΛCDM, 1.6 < z < 2",
            "about 1.5σ",
            f"{feature.min():.1f}–{feature.max():.1f}σ",
        ),
        (
            f"The same up to z = {trimmed.data.z.max():g}, without the point at 2.3",
            "not given",
            f"{without.min():.1f}–{without.max():.1f}σ",
        ),
        ("The data among mocks of ΛCDM", "not given", f"p = {fit.compare('lcdm', [1]).p:.2g}"),
        (
            "The data among mocks of model 1",
            "excluded",
            f"p = {model1.p:.2g}; up to {np.abs(model1.sigma).max():.1f}σ at 1.6 < z < 2",
        ),
        (
            "Forecast M for ΛCDM, models 1 and 2",
            "not given",
            ", ".join(str(f.M) for f in forecasts),
        ),
    ]
    lines = [("Quantity", "Paper", "wde_rs"), ("---",) * 3, *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _draw_errors(ax: Axes, samples: list[tuple[Measurements, str]]) -> None:
    """The relative errors and their Nakagami fits, with the cumulative distributions inset."""
    inset = ax.inset_axes((0.45, 0.33, 0.5, 0.38))
    x = np.linspace(1e-3, 0.7, 300)
    for points, colour in samples:
        relative, errors = points.sigma / points.H, Nakagami.fit(points)
        fitted = stats.nakagami(errors.m, scale=errors.omega**0.5)
        label = rf"{len(points)} points: $m$ = {errors.m:.2f}, $\Omega$ = {errors.omega:.3f}"
        ax.hist(relative, bins=14, range=(0, 0.7), density=True, color=colour, alpha=0.35)
        ax.plot(x, fitted.pdf(x), color=colour, label=label)
        inset.ecdf(relative, color=colour, lw=1)
        inset.plot(x, fitted.cdf(x), color=colour, lw=1, ls="--")
    inset.set(xlim=(0, 0.7), ylim=(0, 1.05), ylabel="cumulative")
    ax.set(xlim=(0, 0.7), xlabel=r"$\sigma_H/H$", ylabel="probability density")
    ax.legend()


def _figure1(data: Measurements, fit: Reconstruction) -> Figure:
    comparison = fit.compare("lcdm")
    z = comparison.mocks.z
    with style.figure(10, 5.6) as figure:
        axes = figure.subplot_mosaic("eH;ew", width_ratios=(4, 5))
        _draw_errors(axes["e"], [(data, PURPLE), (fit.data, GREEN)])
        top, bottom = axes["H"], axes["w"]
        draw_band(top, comparison.mocks, "H", "", ORANGE)
        top.plot(z, fit.bands().H.median, color=BLUE, lw=1.8)
        for name, colour in (("model1", GREEN), ("model2", PURPLE)):
            top.plot(z, FIXED.hubble(name, z), "-.", color=colour, lw=1.1, label=MODELS[name].name)
        draw_data(top, fit.data, f"{len(fit.data)} binned points")
        draw_comparison(bottom, comparison)
        top.sharex(bottom)
        top.tick_params(labelbottom=False)
        bottom.set(xlabel="$z$", xlim=(0, 2.35), ylim=(-2.6, 1.9))
        for ax in (top, bottom):
            ax.legend(loc="upper left")
    return figure


def _figure2(fit: Reconstruction, forecasts: list[Reconstruction]) -> Figure:
    with style.figure(10, 6.4) as figure:
        axes = figure.subplots(2, 2, sharex=True, sharey=True).ravel()
        draw_comparison(axes[0], fit.compare("model1"))
        for ax, model, future in zip(axes[1:], MODELS.values(), forecasts, strict=True):
            bands = future.bands()
            draw_band(ax, bands, "w", f"{future.data.name}, $M$ = {future.M}", ORANGE)
            ax.plot(bands.z, model.w(bands.z), "k--", lw=1, label=model.name)
            draw_limits(ax, bands)
        for ax in axes:
            ax.set(xlabel="$z$", xlim=(0, 2.3), ylim=(-2.2, 1.2))
            ax.legend(loc="upper left")
            ax.label_outer()
    return figure
