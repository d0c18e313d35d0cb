"""CosmoMC's and Cobaya's .dataset files, as the entries that they stand for."""

import configparser
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec.structs import asdict, fields

from wde_rs.data.entries import Bao, Own, Sn, parse
from wde_rs.data.read.conventions import PROB_DIST_RANGES
from wde_rs.data.read.text import read_text

_BLOCKS = {
    "va": "stretch",
    "vb": "colour",
    "v0a": "mag_stretch",
    "v0b": "mag_colour",
    "vab": "stretch_colour",
}


class _Dataset:
    """The `key = value` lines of a file."""

    def __init__(self, path: Path) -> None:
        parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes="#")
        lines = (line.strip() for line in read_text(path).splitlines())
        try:
            parser.read_file(["[dataset]", *lines])
        except configparser.Error:
            raise ValueError(f"{path} must hold lines of key = value, each key once") from None
        self.path = path
        self.values = {key: value for key, value in parser["dataset"].items() if value}

    def __contains__(self, key: str) -> bool:
        return key in self.values

    def text(self, key: str) -> str:
        if key not in self:
            raise ValueError(f"{self.path} has no {key}")
        return self.values[key]

    def numbers(self, key: str, count: int) -> list[float]:
        words = self.text(key).split()
        if len(words) == count:
            with suppress(ValueError):
                return [float(word) for word in words]
        raise ValueError(f"{self.path}: {key} must be {count} number(s)")

    def number(self, key: str, default: float | None = None) -> float:
        return self.numbers(key, 1)[0] if key in self or default is None else default

    def flag(self, key: str) -> bool:
        value = self.values.get(key, "F").strip(".").upper()
        if value not in ("T", "TRUE", "F", "FALSE"):
            raise ValueError(f"{self.path}: {key} must be T or F")
        return value[0] == "T"

    def file(self, key: str) -> Path:
        """The file that `key` names from this one's folder, or else the one beside this one."""
        named = self.path.parent / self.text(key).removeprefix("%DATASETDIR%")
        return named if named.exists() else self.path.parent / named.name


def expand(entry: Sn | Bao) -> Own:
    """The entry that the .dataset file `entry.table` describes, overridden by `entry`'s keys."""
    dataset = _Dataset(Path(entry.table))
    described = _supernovae(dataset) if isinstance(entry, Sn) else _bao(dataset)
    defaults = asdict(type(entry)(table=None))
    for field in fields(entry):
        value, default = getattr(entry, field.name), defaults[field.name]
        given = value is not None if default is None else value != default
        if given and field.name != "table":
            described[field.name] = value
    expanded = parse(described)
    assert isinstance(expanded, Own)
    return expanded


def _supernovae(dataset: _Dataset) -> dict[str, Any]:
    entry: dict[str, Any] = {"kind": "sn", "table": dataset.file("data_file")}
    for key in dataset.values:
        scatter = key.startswith("intrinsicdisp") and dataset.number(key)
        if scatter or (key == "absdist_file" and dataset.text(key) != "F"):
            raise ValueError(f"{dataset.path}: {key} is not supported")
    if "has_mag_covmat" not in dataset:  # Cobaya's newer sets leave their conventions to its code.
        matrix = dataset.file("mag_covmat_file")
        return entry | {"precision" if matrix.suffix == ".npz" else "covariance": matrix}

    entry |= {"add_errors": True, "pecz": dataset.number("pecz", 0.001)}
    if dataset.flag("has_mag_covmat"):
        entry["covariance"] = dataset.file("mag_covmat_file")
    if dataset.flag("twoscriptmfit"):
        entry["host_step"] = dataset.number("scriptmcut", 10)
    entry["blocks"] = {
        name: dataset.file(f"{key}_covmat_file")
        for name, key in _BLOCKS.items()
        if dataset.flag(f"has_{key}_covmat")
    }
    return entry


def _bao(dataset: _Dataset) -> dict[str, Any]:
    if "prob_dist" in dataset:
        if dataset.text("name") not in PROB_DIST_RANGES:
            raise ValueError(f'{dataset.path}: give this prob_dist as kind = "bao-grid"')
        return {
            "kind": "bao-grid",
            "table": dataset.file("prob_dist"),
            "z": dataset.number("zeff"),
            "quantities": ["DV/rd"],
            "chi2_range": PROB_DIST_RANGES[dataset.text("name")],
        }
    rescale = dataset.number("rs_rescale", 1)
    if not rescale > 0:
        raise ValueError(f"{dataset.path}: rs_rescale must be positive")
    entry: dict[str, Any] = {"kind": "bao", "rd_fid": 1 / rescale}
    if "bao_measurement" in dataset:
        value, error = dataset.numbers("bao_measurement", 2)
        z, quantity = dataset.number("zeff"), dataset.text("measurement_type")
        row = {"z": [z], "value": [value], "error": [error], "quantity": [quantity]}
        return entry | {"table": row}

    entry["table"] = dataset.file("bao_measurements_file")
    for key, ours in (("bao_cov_file", "covariance"), ("bao_invcov_file", "precision")):
        if key in dataset:
            entry |= {ours: dataset.file(key), "add_errors": False}
    return entry
