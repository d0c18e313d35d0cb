"""The publishers' files behind the shipped sets: found in a folder, or downloaded once."""

import gzip
import hashlib
import os
from pathlib import Path

from wde_rs._util.errors import unknown
from wde_rs._util.files import atomic, cache_folder
from wde_rs.data.records import catalogue


def publisher_file(relative_path: str) -> Path:
    """The catalogue's file of this path, checksummed: from `WDE_DATA_DIR`, else from the cache.

    A copy may be gzipped, or have CRLF line ends. One in neither place is downloaded to the cache.
    """
    files = {path: file for record in catalogue().values() for path, file in record.files.items()}
    if relative_path not in files:
        raise unknown("publisher's file", relative_path, files)
    file = files[relative_path]

    folder = os.environ.get("WDE_DATA_DIR")
    if folder and (copy := _checked_copy(Path(folder) / relative_path, file.sha256)):
        return copy
    path = cache_folder("publishers") / relative_path
    if copy := _checked_copy(path, file.sha256):
        return copy

    remedy = (
        f"Get it from {file.url or file.origin} (sha256 {file.sha256}) and save it as {path}, "
        f"or as {relative_path} in the folder that WDE_DATA_DIR names"
    )
    if not file.url:
        raise FileNotFoundError(f"{path.name} has no address to download it from. {remedy}")
    import pooch

    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic(path) as scratch:
            pooch.HTTPDownloader()(file.url, scratch, None)
            _check(scratch, scratch.read_bytes(), file.sha256)
    except (OSError, ValueError) as error:
        cause = "its checksum is wrong" if type(error) is ValueError else type(error).__name__
        raise OSError(f"could not download {path.name} ({cause}). {remedy}") from error
    return path


def _checked_copy(path: Path, sha256: str) -> Path | None:
    for copy, opener in ((path, open), (path.with_name(f"{path.name}.gz"), gzip.open)):
        if copy.is_file():
            with opener(copy, "rb") as content:
                _check(copy, content.read(), sha256)
            return copy
    return None


def _check(path: Path, content: bytes, sha256: str) -> None:
    found = hashlib.sha256(content).hexdigest()
    if found != sha256 and hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest() != sha256:
        raise ValueError(
            f"{path} is not the publisher's file: its sha256 is {found}, not {sha256}. "
            "Replace or remove it"
        )
