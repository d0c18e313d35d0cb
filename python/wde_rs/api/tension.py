"""Tension, as users meet it: numbers with their figure."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from wde_rs import output
from wde_rs.analysis import tension
from wde_rs.analysis.results import Results
from wde_rs.engine.compiled import LogPosterior

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from wde_rs.output.style import Destination


@dataclass(frozen=True, repr=False)
class Tension:
    """Two parts of the data, by their `titles`, against each other.

    `q_dmap` is what fitting them together costs in χ², and `p` and `sigma` are its chance among
    consistent mocks; `calibration` has their errors. The `suspiciousness` and the `plot` rest on
    samples of each part, which are drawn when first needed.
    """

    posterior: LogPosterior
    split: tension.Split
    calibration: tension.Disagreement
    seed: int

    @property
    def titles(self) -> tuple[str, str]:
        return self.split.titles

    @property
    def q_dmap(self) -> float:
        return self.calibration.q_dmap

    @property
    def p(self) -> float:
        return self.calibration.p

    @property
    def sigma(self) -> float:
        return self.calibration.sigma

    @functools.cached_property
    def _runs(self) -> dict[str, Results]:
        runs = {}
        parts = zip((*self.titles, "Together"), (*self.split.parts, self.posterior), strict=True)
        for title, posterior in parts:
            runs[title] = run = tension.sampled(posterior, self.seed)
            if run.problems:
                raise ValueError(f"{title} cannot be sampled: {run.problems[0]}")
        return runs

    @functools.cached_property
    def suspiciousness(self) -> tension.Suspiciousness:
        """`.ln_s`, `.dimensions`, `.p` and `.sigma`."""
        first, second, joint = self._runs.values()
        return tension.suspiciousness(joint, first, second)

    def plot(
        self, names: Sequence[str] | None = None, path: Destination = None, ax: Axes | None = None
    ) -> Figure:
        """Both posteriors and the joint one, in two `names`: by default, where they differ most."""
        x, y = names or tension.telling_pair(*list(self._runs.values())[:2])
        return output.contours.contours(self._runs, x, y, path, ax=ax)

    def __repr__(self) -> str:
        return "{} against {}. ".format(*self.titles) + str(self.calibration)


def tensions(
    posterior: LogPosterior, sets: Sequence[str] | None, mocks: int, seed: int
) -> list[Tension]:
    return [
        Tension(posterior, split, tension.disagreement(posterior, split, mocks, seed), seed)
        for split in tension.splits(posterior, sets)
    ]
