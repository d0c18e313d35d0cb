"""Writing files so that nothing already saved is lost."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.figure import Figure


def output_folder(path: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
    """Create the folder `path`. One that holds anything is refused unless `overwrite`."""
    folder = Path(path)
    if not overwrite and folder.is_dir() and any(folder.iterdir()):
        raise FileExistsError(
            f"{folder} is not empty: choose another folder, or pass --overwrite (overwrite=True)"
        )
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which replaces `path` once written whole."""
    scratch = path.with_name(f".{uuid.uuid4().hex}.{path.name}")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def cache_folder(topic: str) -> Path:
    """Where downloads, compressions and trained emulators are kept; `WDE_CACHE_DIR` moves it."""
    import pooch

    folder = Path(os.environ.get("WDE_CACHE_DIR") or pooch.os_cache("wde_rs")) / topic
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def write(path: Path, content: "str | bytes | pl.DataFrame | Figure") -> None:
    """Replace `path` whole with text, bytes, a frame as CSV, or a figure."""
    with atomic(path) as scratch:
        if isinstance(content, str | bytes):
            scratch.write_bytes(content.encode() if isinstance(content, str) else content)
        elif hasattr(content, "savefig"):
            content.savefig(scratch)
        else:
            content.write_csv(scratch)
