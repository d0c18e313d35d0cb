"""A sampled posterior, and what can be asked of it."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from numpy.typing import ArrayLike

from wde_rs import analysis, output
from wde_rs._util.arrays import floats, frame
from wde_rs._util.errors import NotConvergedError
from wde_rs.analysis import limits, records
from wde_rs.analysis.results import Results
from wde_rs.output import saving, text

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Destination = str | os.PathLike[str] | None


class Run(Results):
    """From `Posterior.sample` or `load`. `print(run)` gives the command's table.

    `posterior` is what was sampled, and `convergence` how that went. `chain` is (steps, walkers,
    `names` and then ln P). `analyses` holds what has been computed since, which a run with a
    `folder` records there.
    """

    folder: Path | None = None

    @property
    def samples(self) -> pl.DataFrame:
        """A row for each sample: the sampled and derived parameters, and `logpost`."""
        return frame(dict(zip([*self.names, "logpost"], self.drawn.rows.T, strict=True)))

    def summary(self) -> pl.DataFrame:
        """A row for each parameter. A limit is null where the posterior leans on a bound."""
        rows = limits.table(self.statistics)
        return frame({column: [row[column] for row in rows] for column in rows[0]})

    def band(self, quantity: str = "w", z: ArrayLike | None = None) -> pl.DataFrame:
        """The median and the 68% and 95% limits of a `quantity` at redshifts `z`.

        It is "w", "rho", "H", "H/H0", "q", "Om", "fsigma8", or "H/lcdm" or "DM/lcdm", which are
        over ΛCDM's best fit.
        """
        at = None if z is None else floats(z, "redshifts").ravel()
        return frame(self.quantiles(quantity, at))

    def plot(
        self,
        quantity: str = "w",
        path: Destination = None,
        *,
        ax: Axes | None = None,
        z_range: tuple[float, float] | None = None,
        color: Any = None,
        label: str | None = None,
        prior: bool = True,
        data: bool = True,
    ) -> Figure:
        """The `band` of a `quantity`, on your own `ax` or a new figure. Saved to any `path`.

        `prior` draws its limits and where it dominates, and `data` whatever measures the quantity.
        """
        return output.curves.band(
            self,
            quantity,
            path,
            ax=ax,
            z_range=z_range,
            color=color,
            label=label,
            prior=prior,
            data=data,
        )

    def contour(
        self,
        x: str,
        y: str,
        path: Destination = None,
        *,
        ax: Axes | None = None,
        color: Any = None,
        label: str | None = None,
    ) -> Figure:
        """The 68% and 95% regions of two parameters, with ΛCDM marked. The rest is as in `plot`."""
        runs: dict[str, Results] = {label or " + ".join(self.posterior.titles): self}
        return output.contours.contours(runs, x, y, path, ax=ax, colors=color and [color])

    def triangle(self, names: list[str] | None = None, path: Destination = None) -> Figure:
        """A triangle plot of `names` (by default Ω_m, the scale and the model's), to any `path`."""
        return output.contours.triangle(self, names, path)

    def to_getdist(self) -> Any:
        """The samples as GetDist's `MCSamples`, with their labels and ranges."""
        if not self.converged:
            raise NotConvergedError(self, self.problems)
        return limits.as_getdist(self.posterior, self.drawn)

    def __repr__(self) -> str:
        state = "converged" if self.converged else "NOT CONVERGED"
        data = " + ".join(self.posterior.titles)
        return f"<Run of {self.posterior.model} on {data}: {len(self.points):,} samples, {state}>"

    def _repr_html_(self) -> str:
        rows = [["Parameter", "68%", "95%", "ESS"]]
        for row in limits.table(self.statistics):
            rows.append([row["name"], row["68%"], row["95%"], f"{row['ess']:.0f}"])
        return text.html(rows, repr(self)[1:-1], str(self).partition("\n\n")[2].splitlines())

    def verify(self, samples: int = 60) -> analysis.verification.Verification:
        """Check the emulated spectra, or else the background, against CAMB."""
        result = analysis.verification.verify(self.posterior, self.drawn, samples)
        self.record("verify", result)
        return result

    def significance(
        self, mocks: int = 10_000, seed: int = 0
    ) -> analysis.significance.Significance:
        """Δχ² against ΛCDM, calibrated on mock data."""
        result = analysis.significance.significance(self.posterior, mocks, seed)
        self.record("significance", result)
        return result

    def evidence(self) -> analysis.evidence.Evidence:
        """ln Z, and the Bayes factor against ΛCDM, which this samples."""
        result = analysis.evidence.evidence(self)
        self.record("evidence", result)
        return result

    def record(self, name: str, result: object) -> None:
        """Keep a `result` among the `analyses`, and in the folder if there is one."""
        record = msgspec.to_builtins(result)
        self.analyses = records.merged(self.analyses, {name: record})
        if self.folder is not None:
            try:
                saving.record(self, self.folder, name, record)
            except (OSError, ValueError) as error:
                cause = OSError if isinstance(error, OSError) else ValueError
                raise cause(f"{error}, so this result is not recorded:\n{result}") from None

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the settings, GetDist's files, the bands, the figure and the summary."""
        saving.save(self, Path(folder), overwrite)
        self.folder = Path(folder)
