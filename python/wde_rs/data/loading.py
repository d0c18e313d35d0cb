"""From a `data` list to the data sets that the core reads."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from wde_rs.data.degeneracy import degenerate
from wde_rs.data.entries import Compiled, Shipped, is_path, parse
from wde_rs.data.records import SHIPPED, overlap, record
from wde_rs.spec.description import DataSet

Entry = str | Mapping[str, Any] | DataSet


def load(entries: Sequence[Entry]) -> list[DataSet]:
    """The data sets of `entries`: shipped names, cuts of them, own data or ready `DataSet`s.

    Sets that would count a measurement twice are refused, and so are degenerate Gaussians.
    """
    if isinstance(entries, str) or not isinstance(entries, Sequence) or not entries:
        raise ValueError('data must list at least one set, as in ["pantheon-plus", "desi-dr2"]')
    sets = [_load(entry) for entry in entries]
    for dataset in sets:
        if reason := degenerate(dataset):
            raise ValueError(f"{dataset.name}: {reason}")
    for first, second in combinations(sets, 2):
        if first.name == second.name:
            raise ValueError(
                f"data holds {first.name!r} twice: list a set once, and give each of your own "
                "its own name"
            )
        same = "they are the same measurements" if first.terms == second.terms else None
        if reason := overlap(first.name, second.name) or same:
            raise ValueError(f"{first.name} and {second.name} cannot be combined: {reason}")
    return sets


def _load(entry: Entry) -> DataSet:
    if isinstance(entry, DataSet):
        return entry
    if not isinstance(entry, str | Mapping):
        raise ValueError(f"a data entry is a name or a mapping, not {type(entry).__name__}")
    parsed = Shipped(name=entry) if isinstance(entry, str) else parse(entry)
    if isinstance(parsed, Compiled):
        if not is_path(parsed.file):
            raise ValueError("compiled data: file must be a path")
        return _compiled(Path(parsed.file))
    if parsed in (Shipped(name=parsed.name), Shipped(name=parsed.name, z_min=0)):
        return _shipped(parsed.name)

    from wde_rs.data.build import sets as building

    if not isinstance(parsed, Shipped):
        return building.own(parsed)
    if record(parsed.name).kind == "sn":
        return building.rebuilt(parsed)
    if parsed.low_z_offset is not None:
        raise ValueError(f"{parsed.name}: low_z_offset is for supernovae")
    return building.cut(_shipped(parsed.name), parsed)


def _shipped(name: str) -> DataSet:
    citations = list(record(name).citations)
    return replace(_compiled(SHIPPED / f"{name}.json"), citations=citations)


def _compiled(path: Path) -> DataSet:
    try:
        return msgspec.json.decode(path.read_bytes(), type=DataSet)
    except msgspec.DecodeError as error:
        raise ValueError(f"{path} is not a compiled data set: {error}") from None
