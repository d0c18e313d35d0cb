"""The array type that the package passes around."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    import polars as pl

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]
_FLOAT = np.dtype(np.float64)


def floats(values: ArrayLike, what: str) -> Array:
    """`values` as the contiguous float64 that the core takes."""
    array = np.asarray(values, order="C")
    if array.dtype.kind not in "fiu":
        raise ValueError(f"{what} must be real numbers, not {array.dtype}")
    return array.astype(np.float64, copy=not array.flags.aligned)


def _ordered(values: Any, names: list[str]) -> Any:
    """Labelled `values` in the order of `names`; any others as they are."""
    labels = values.keys() if hasattr(values, "keys") else getattr(values, "columns", None)
    labels = getattr(getattr(values, "dtype", None), "names", None) if labels is None else labels
    if labels is None or all(re.fullmatch(r"(column_)?\d+", str(label)) for label in labels):
        return values
    if missing := [name for name in names if name not in labels]:
        raise ValueError(f"the parameters have no column {', '.join(missing)}")
    return np.array([np.asarray(values[name]) for name in names]).T


def rows(values: ArrayLike, names: list[str]) -> Array:
    """One point, or one in each row, with a number for each of `names`.

    A frame, a series, a mapping or a structured array is read by its labels.
    """
    if type(values) is np.ndarray and values.dtype is _FLOAT and values.flags.carray:
        array = values
    else:
        array = floats(_ordered(values, names), "parameters")
    if array.ndim not in (1, 2) or array.shape[-1] != len(names):
        raise ValueError(
            f"parameters must have shape ({len(names)},) or (n, {len(names)}), "
            f"for {', '.join(names) or 'a model that has none'}; got {array.shape}"
        )
    return array


def reflected(points: Array, low: Array, high: Array) -> Array:
    """`points`, mirrored back in wherever they pass `low` or `high`."""
    return high - abs(high - low - abs(points - low))


def spans(mask: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """The first and last index of each stretch in which `mask` is true."""
    changes = np.flatnonzero(np.diff(np.r_[0, mask, 0])).reshape(-1, 2)
    return [(start, end - 1) for start, end in changes.tolist()]


def frame(columns: Mapping[str, Any]) -> pl.DataFrame:
    """A polars frame. polars loads only now, as evaluating a posterior does not need it."""
    import polars as pl

    return pl.DataFrame(columns, strict=False)
