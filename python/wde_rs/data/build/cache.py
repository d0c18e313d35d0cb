"""Compressions kept on disk, under a hash of everything that they depend on."""

import hashlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import msgspec
import numpy as np

from wde_rs import _core
from wde_rs._util.files import cache_folder, write
from wde_rs.data.build.outliers import Outliers
from wde_rs.data.entries import Source
from wde_rs.spec.description import Calibrated, Supernovae
from wde_rs.spec.paths import is_path

Compressed = tuple[Supernovae | Calibrated, Outliers]


def code() -> list[Path]:
    """The files of all the code that reads and builds data."""
    return [*sorted(Path(__file__).parents[1].rglob("*.py")), Path(_core.__file__)]


def cached(options: str, sources: Iterable[Source], build: Callable[[], Compressed]) -> Compressed:
    """`build()`, or its result for the same `options`, the same content of `sources` and code."""
    key = hashlib.sha256(options.encode())
    for source in [*code(), *sources]:
        if is_path(source):
            with Path(source).open("rb") as file:
                key.update(hashlib.file_digest(file, "sha256").digest())
        elif isinstance(source, np.ndarray) and not source.dtype.hasobject:
            key.update(f"{source.shape}{source.dtype}".encode())
            for row in np.atleast_2d(source):
                key.update(row.tobytes())
        else:
            return build()

    name = f"{key.hexdigest()}.json"
    with suppress(OSError, msgspec.DecodeError):
        saved = (cache_folder("compressions") / name).read_bytes()
        return msgspec.json.decode(saved, type=Compressed)
    result = build()
    with suppress(OSError):
        write(cache_folder("compressions") / name, msgspec.json.encode(result))
    return result
