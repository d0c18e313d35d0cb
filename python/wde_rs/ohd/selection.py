"""Choosing M, the number of modes to keep."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from wde_rs.ohd.cosmology import MODELS, DarkEnergy
from wde_rs.ohd.modes import Modes
from wde_rs.spec import models

REFERENCES = (MODELS["lcdm"], MODELS["model1"], DarkEnergy.of(models.W0WA(), (-0.75, -0.86)))
MAX_BIAS = 0.25  # the χ² of a reference's noiseless curve that may be left unfitted
UNLIKELY = 0.01  # a p-value
SIGNIFICANT = 3.0  # in standard deviations
MARGIN = 3  # modes kept after the last significant one


class Choice(NamedTuple):
    """`M` may exceed the number of modes there are, which says that N is too small."""

    M: int
    warnings: tuple[str, ...] = ()


def default(modes: Modes, references: Sequence[DarkEnergy]) -> Choice:
    """The first M with b² ≤ 0.25 for every reference model; more if the data ask for it.

    They ask when their amplitudes from mode M − 1 on fit no reference (χ², p < 0.01). The first two
    modes are never tested: they hold the level and slope of H. Then every mode up to the last that
    is 3σ off is kept, and three more, whose signal is too weak to detect yet would bias w.
    """
    curves = [modes.noiseless(model) for model in references]
    bias = np.max([modes.residuals(curve) for curve in curves], axis=0)
    M = 1 + int(np.sum(bias > MAX_BIAS))
    skipped = max(M - 2, 2)
    offsets = [modes.amplitudes(modes.target - curve)[skipped:] for curve in curves]
    nearest = min(offsets, key=lambda offset: float(offset @ offset))
    if len(modes) < M or nearest @ nearest <= chdtri(max(len(nearest), 1), UNLIKELY):
        return Choice(M)
    numbers = skipped + 1 + np.flatnonzero(np.abs(nearest) > SIGNIFICANT)
    warning = (
        f"the data need more modes than the {M} of smooth models (χ² = {nearest @ nearest:.1f} in "
        f"modes {skipped + 1} to {len(modes)}): finer structure may be unresolved"
    )
    return Choice(int(numbers.max(initial=M)) + MARGIN, (warning,))


def paper(modes: Modes, references: Sequence[DarkEnergy]) -> Choice:
    """The last M with ⟨GoF⟩ > 1 for the first reference. That forces b² > M − 1: it underfits."""
    M = max(1, int(np.sum(modes.mean_gof(references[0]) > 1)))
    return Choice(M, ("the paper's rule underfits: its bands are too narrow to cover the truth",))


RULES: dict[str, Callable[[Modes, Sequence[DarkEnergy]], Choice]] = {
    "default": default,
    "paper": paper,
}
