"""A run's folder: its settings and posterior, its chain in GetDist's format, and its summary."""

import json
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

from wde_rs import settings as configuration
from wde_rs.arrays import Array
from wde_rs.density import FORMAT, Density
from wde_rs.files import atomic, output_folder, write
from wde_rs.likelihoods import DataSet, Spectra
from wde_rs.parameters import label

SETTINGS = "settings.toml"
POSTERIOR = "posterior.json"
CHECKPOINT = "checkpoint.npz"
SUMMARY = "summary.json"
# What a run writes besides. The summary leads, so that it never outlives what it describes.
_RESULTS = (SUMMARY, CHECKPOINT, "chain.txt", "chain.paramnames", "chain.ranges", "bands.csv")
_BEGINNING = ".beginning"
_FIGURES = ("w.png", "triangle.png", "report.html")

Kind = TypeVar("Kind", bound=Density)


class _Exported(msgspec.Struct):
    format: int
    data: list[DataSet]


def clear(folder: Path) -> None:
    """Remove an earlier run's results, and nothing else."""
    for name in _RESULTS + _FIGURES:
        (folder / name).unlink(missing_ok=True)


def recorded(density: Density) -> configuration.Settings:
    """The resolved settings, in which data given as arrays are files beside them."""
    entries = [
        {"kind": "compiled", "file": f"data-{k + 1}.json"} if isinstance(entry, DataSet) else entry
        for k, entry in enumerate(density.settings.data)
    ]
    return msgspec.structs.replace(density.resolved, data=entries)


def write_posterior(density: Density, folder: Path) -> None:
    """Write all that is needed to evaluate the posterior again, without the users' files."""
    for k, entry in enumerate(density.settings.data):
        if isinstance(entry, DataSet):
            write(folder / f"data-{k + 1}.json", msgspec.json.encode(entry))
    write(folder / SETTINGS, configuration.as_toml(recorded(density)))
    density.export(folder / POSTERIOR)


def begin(density: Density, folder: Path, overwrite: bool) -> None:
    """Make `folder` a run of `density` that has no samples yet."""
    # The marker shows that a folder left half made by a kill holds nothing of the user's.
    marker = (
        output_folder(folder, overwrite=overwrite or (folder / _BEGINNING).exists()) / _BEGINNING
    )
    marker.touch()
    clear(folder)
    write_posterior(density, folder)
    marker.unlink()


def has_begun(folder: Path) -> bool:
    return (folder / POSTERIOR).exists() and not (folder / _BEGINNING).exists()


def read_posterior(kind: type[Kind], folder: Path) -> Kind:
    if not (folder / POSTERIOR).is_file():
        raise FileNotFoundError(f"{folder} is not a run's folder: it has no {POSTERIOR}")
    exported = msgspec.json.decode((folder / POSTERIOR).read_bytes(), type=_Exported)
    if exported.format > FORMAT:
        raise ValueError(f"{folder} was written by a later version of wde_rs: upgrade to open it")
    return kind.from_settings(configuration.read(folder / SETTINGS), exported.data)


def continued(density: Kind, folder: Path) -> Kind:
    """The posterior that `folder` was sampling, if it is `density` but for the step limit."""
    saved = read_posterior(type(density), folder)
    asked, then = density.settings.sampler, saved.settings.sampler
    density = density.with_sampler(
        seed=then.seed if asked.seed is None else asked.seed,
        method=then.method if asked.method == "auto" else asked.method,
    )

    def comparable(posterior: Density) -> Any:
        # Data are compared by their values, so that files may move. Emulators may be retrained.
        data = {s.name: [t for t in s.terms if not isinstance(t, Spectra)] for s in posterior.data}
        plain = configuration.plain(msgspec.structs.replace(posterior.resolved, data=[]))
        del plain["sampler"]["max_steps"]
        return plain | {"data": data}

    old, new = comparable(saved), comparable(density)
    if changed := configuration.differences(old, new):
        raise ValueError(f"cannot resume {folder}: it was started with other {', '.join(changed)}")
    return density.with_data(saved.data)


def write_chain(density: Density, chain: Array, folder: Path) -> None:
    """GetDist's files, with one walker's samples after another's."""
    import polars as pl

    rows = chain.transpose(1, 0, 2).reshape(-1, chain.shape[2])
    table = np.column_stack([np.ones(len(rows)), -rows[:, -1], rows[:, :-1]])
    with atomic(folder / "chain.txt") as scratch:
        pl.DataFrame(table, orient="row").write_csv(scratch, separator=" ", include_header=False)
    names = [f"{name}\t{label(name)}\n" for name in density.names]
    names += [f"{name}*\t{label(name)}\n" for name in density.derived_names]
    write(folder / "chain.paramnames", "".join(names))
    ranges = [f"{p.name}\t{p.range[0]!r}\t{p.range[1]!r}\n" for p in density.parameters]
    write(folder / "chain.ranges", "".join(ranges))


def read_chain(folder: Path, walkers: int) -> Array:
    table = np.loadtxt(folder / "chain.txt", ndmin=2)
    rows = np.column_stack([table[:, 2:], -table[:, 1]])
    return rows.reshape(walkers, -1, rows.shape[1]).transpose(1, 0, 2)


def read_summary(folder: Path) -> dict[str, Any]:
    """The summary, or nothing if the run has not ended."""
    path = folder / SUMMARY
    return dict(json.loads(path.read_text(encoding="utf-8"))) if path.exists() else {}
