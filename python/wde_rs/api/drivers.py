"""What drives a result, as users meet it: a table and its figure."""

from typing import TYPE_CHECKING

import polars as pl

from wde_rs import output
from wde_rs.analysis import drivers
from wde_rs.analysis.goodness import require_sound
from wde_rs.analysis.significance import against_lcdm
from wde_rs.engine.compiled import LogPosterior
from wde_rs.output import text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from wde_rs.output.style import Destination


class Drivers:
    """What makes up `delta_chi2`, the model's best fit less ΛCDM's.

    In the `table`, `what` is "set" or "point" for a share of it, and "without" for Δχ² with that
    `part` left out and the rest refitted. `lcdm` and `model` are a point's residuals, in σ.
    """

    def __init__(self, posterior: LogPosterior) -> None:
        require_sound(posterior)
        contest = against_lcdm(posterior)
        self.delta_chi2 = contest.delta_chi2
        self._rows = [*drivers.shares(posterior, contest), *drivers.left_out(posterior, contest)]
        schema = dict(zip(drivers.Driver._fields, [str] * 3 + [float] * 3, strict=True))
        self.table = pl.DataFrame(self._rows, schema, orient="row")

    def plot(self, path: Destination = None) -> Figure:
        return output.measurements.drivers(self._rows, self.delta_chi2, path)

    def __repr__(self) -> str:
        blocks = [f"Δχ² = {self.delta_chi2:z.2f} against ΛCDM."]
        for what, heads in (
            ("set", ["Set", "Share"]),
            ("point", ["Point", "Share", "σ from ΛCDM", "σ from the model"]),
            ("without", ["Without", "Δχ²"]),
        ):
            rows = [
                [
                    drivers.label(row),
                    *("no trusted fit" if v is None else f"{v:z.2f}" for v in row[3:]),
                ]
                for row in self._rows
                if row.what == what
            ]
            blocks += [text.aligned([heads, *(row[: len(heads)] for row in rows)])] * bool(rows)
        return "\n\n".join(blocks)
