"""Tabulated BAO likelihoods, as Chebyshev series of their χ²."""

import numpy as np
from numpy.polynomial.chebyshev import chebvander2d

from wde_rs.data.build.gaussians import bao_quantity
from wde_rs.data.entries import BaoGrid
from wde_rs.data.read.text import read_table
from wde_rs.spec.description import Observable, Table

TOLERANCE = 0.005
"""The series' largest error in χ² at the points within `RELEVANT` of the least χ²."""
RELEVANT = 25
MAX_ROWS = 40_000

_TERMS = {1: (8, 12, 16, 24, 32, 48, 64), 2: (8, 12, 16, 24)}


def term(entry: BaoGrid) -> Table:
    """The shortest least-squares series of χ² = −2 ln L that meets the tolerance."""
    table = read_table(entry.table)
    quantities = [bao_quantity(name, table.label) for name in entry.quantities]
    if "DA/rd" in quantities or len(table) > MAX_ROWS:
        raise ValueError(f"{table.label}: a grid has at most {MAX_ROWS:,} rows, and no DA/rd")
    expected = ["likelihood"] if entry.chi2_range else [*quantities, "likelihood"]
    if len(table.cells) != len(expected) or (entry.chi2_range and len(quantities) > 1):
        raise ValueError(f"{table.label} needs the columns {', '.join(expected)}")
    *axes, chi2 = (table.numbers(i) for i in range(len(expected)))
    if entry.chi2_range:
        axes = [np.linspace(*entry.chi2_range, len(chi2))]
    else:
        table.require(chi2 > 0, chi2, "a likelihood must be positive")
        chi2 = -2 * np.log(chi2)

    steps = [len(np.unique(axis)) for axis in axes]
    if np.prod(steps) != len(table):
        raise ValueError(f"{table.label}: {len(table)} rows do not fill a grid of {steps} points")
    ranges = [(float(axis.min()), float(axis.max())) for axis in axes]
    relevant = chi2 < chi2.min() + RELEVANT
    for count in _TERMS[len(axes)]:
        if 2 * count > min(steps):
            break
        unit = [2 * (axis - axis.min()) / np.ptp(axis) - 1 for axis in axes]
        design = chebvander2d(unit[0], unit[-1], [count - 1, (count - 1) * (len(axes) - 1)])
        series = np.linalg.lstsq(design, chi2)[0]
        if np.abs(design @ series - chi2)[relevant].max() <= TOLERANCE:
            observables = [Observable(quantity, entry.z) for quantity in quantities]
            return Table(observables, ranges, series.reshape(count, -1).tolist())
    raise ValueError(f"{table.label} is too coarse or too rough to fit to {TOLERANCE} in χ²")
