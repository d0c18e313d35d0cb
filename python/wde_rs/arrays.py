"""The array type that the package passes around."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]


def floats(values: ArrayLike, what: str) -> Array:
    """`values` as the contiguous float64 that the core takes."""
    array = np.asarray(values, order="C")
    if array.dtype.kind not in "fiu":
        raise ValueError(f"{what} must be real numbers, not {array.dtype}")
    return array.astype(np.float64, copy=not array.flags.aligned)


def rows(values: ArrayLike, names: list[str]) -> Array:
    """One point, or one in each row, with a number for each of `names`."""
    array = floats(values, "parameters")
    if array.ndim not in (1, 2) or array.shape[-1] != len(names):
        raise ValueError(
            f"parameters must have shape ({len(names)},) or (n, {len(names)}), "
            f"for {', '.join(names) or 'a model that has none'}; got {array.shape}"
        )
    return array


def reflected(points: Array, low: Array, high: Array) -> Array:
    """`points`, mirrored back in wherever they pass `low` or `high`."""
    return high - abs(high - low - abs(points - low))
