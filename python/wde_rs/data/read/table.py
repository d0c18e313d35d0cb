"""A table whose columns are found by name, and whose faults are reported by row."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from wde_rs._util.arrays import Array
from wde_rs._util.errors import unknown

NUMBER = r'^"?[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?"?$'
MAX_REDSHIFT = 30

_SUMMARY = r"(?i)^\W*((grand |sub-?)?totals?\b.*|(weighted )?(sum|mean|average|avg|median)\W*)$"

Roles = Mapping[str, Sequence[str]]
"""For each part that a column can play, its usual names, the preferred first."""


def plain(name: str) -> str:
    """`name` without its case, punctuation or bracketed units."""
    return re.sub(r"(?<=\S)\s*(\[.*\]|\(.*\))|[\W_]", "", name).lower()


def numbers(cells: pl.Series, where: Callable[[int], str]) -> Array:
    """`cells` as finite numbers. A comma is the decimal mark where no cell has a point."""
    if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
        values = cells.cast(pl.Float64).to_numpy()
    elif cells.dtype == pl.String:
        text = cells.str.strip_chars('" ').str.replace("−", "-", literal=True)
        if not text.str.contains(".", literal=True).any():
            text = text.str.replace(",", ".", literal=True)
        values = text.cast(pl.Float64, strict=False).to_numpy()
    else:
        values = np.full(len(cells), np.nan)
    finite = np.isfinite(values)
    if not finite.all():
        i = int(finite.argmin())
        fault = "an empty cell" if cells[i] in (None, "") else f"{cells[i]!r} is not a number"
        raise ValueError(f"{where(i)}: {fault}")
    return values


@dataclass(frozen=True)
class Table:
    """`cells` by column, under a `header` that may be empty; `rows` are their lines in the file."""

    label: str
    header: list[str]
    cells: list[pl.Series]
    rows: NDArray[np.integer]

    def __post_init__(self) -> None:
        for cells in self._text_columns():
            summaries = cells.str.contains(_SUMMARY).arg_true()
            # A word that most rows share describes the measurements.
            if 0 < len(summaries) <= len(self) / 2:
                i = summaries[0]
                raise ValueError(
                    f"{self.where(i)}: {cells[i]!r} labels a summary of other rows, not a "
                    "measurement. Remove the row, or else change its label"
                )

    def __len__(self) -> int:
        return len(self.rows)

    def where(self, i: int) -> str:
        return f"{self.label}, row {self.rows[i]}"

    def index(self, column: str | int) -> int:
        """The position of the column of this name, or of this number counted from 1."""
        if isinstance(column, int):
            if not 1 <= column <= len(self.cells):
                raise ValueError(f"{self.label} has columns 1 to {len(self.cells)}, not {column}")
            return column - 1
        if not self.header:
            raise ValueError(f"{self.label} has no header to find {column!r} in: give its number")
        found = [i for i, name in enumerate(self.header) if name == column]
        found = found or [i for i, name in enumerate(self.header) if plain(name) == plain(column)]
        if not found:
            raise unknown(f"column of {self.label},", column, self.header)
        if len(found) > 1:
            raise ValueError(f"{self.label} has two columns named {column!r}: give a number")
        return found[0]

    def numbers(self, index: int) -> Array:
        name = self.header[index] if self.header else index + 1
        cells = self.cells[index]
        if cells.dtype == pl.String and self._holds(r"^-?\d*\.\d+$"):
            ambiguous = cells.str.contains(r"^-?[1-9]\d{0,2},\d{3}$").arg_true()
            plainly_decimal = cells.str.contains(r"^-?0,|,(\d{1,2}|\d{4,})$").any()
            if len(ambiguous) and not plainly_decimal:
                i = ambiguous[0]
                raise ValueError(
                    f"{self.where(i)}, column {name}: the comma in {cells[i]!r} may mark "
                    "thousands or decimals. Use one decimal mark, and none for thousands"
                )
        return numbers(cells, lambda i: f"{self.where(i)}, column {name}")

    def _text_columns(self) -> list[pl.Series]:
        return [cells for cells in self.cells if cells.dtype == pl.String]

    def _holds(self, pattern: str) -> bool:
        return any(cells.str.contains(pattern).any() for cells in self._text_columns())

    def require(self, holds: NDArray[np.bool_], values: Array, rule: str) -> None:
        """Refuse the first row where `holds` is false, quoting its value and the `rule`."""
        if not holds.all():
            i = int(holds.argmin())
            raise ValueError(f"{self.where(i)}: {rule}, not {values[i]:g}")


@dataclass(frozen=True)
class Columns:
    """The columns of `table` by the part they play: those `named` by the user, else the usual."""

    table: Table
    roles: Roles
    named: Mapping[str, str | int]

    def __post_init__(self) -> None:
        for role in self.named:
            if role not in self.roles:
                raise unknown("key of columns,", role, self.roles)

    def find(self, role: str) -> int | None:
        if role in self.named:
            return self.table.index(self.named[role])
        present = {plain(name) for name in self.table.header}
        for name in self.roles[role]:
            if plain(name) in present:
                return self.table.index(name)
        return None

    def index(self, role: str) -> int:
        index = self.find(role)
        if index is None:
            header = ", ".join(self.table.header) or "none with a usual name for every column"
            raise ValueError(
                f"{self.table.label} has no {role} column (header: {header}). Call it "
                f"{' or '.join(self.roles[role][:3])}, or set columns.{role} to its name or number"
            )
        return index

    def __contains__(self, role: str) -> bool:
        return self.find(role) is not None

    def __getitem__(self, role: str) -> Array:
        return self.table.numbers(self.index(role))

    def positive(self, role: str) -> Array:
        values = self[role]
        self.table.require(values > 0, values, f"{role} must be positive")
        return values

    def redshifts(self, role: str = "z", *, zero: bool = False) -> Array:
        z = self[role]
        holds = ((z >= 0) if zero else (z > 0)) & (z <= MAX_REDSHIFT)
        self.table.require(holds, z, f"need 0 {'≤' if zero else '<'} {role} ≤ {MAX_REDSHIFT}")
        return z


def vocabulary(roles: Roles, named: Mapping[str, str | int]) -> list[str]:
    """Every name by which a header may be recognised."""
    usual = [name for names in roles.values() for name in names]
    return usual + [name for name in named.values() if isinstance(name, str)]
