"""The catalogue of shipped data sets."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from wde_rs._util.errors import unknown
from wde_rs.spec.description import Kind

SHIPPED = Path(__file__).parents[1] / "shipped"


class File(Struct, frozen=True, forbid_unknown_fields=True):
    """A publisher's file: its checksum, and its `url` or else, in words, its `origin`."""

    sha256: str
    url: str = ""
    origin: str = ""


class Record(Struct, frozen=True, forbid_unknown_fields=True):
    """A shipped set. `parts` are entries as a user would write them, with paths from `files`.

    `overlaps` maps the name or the kind of other shipped sets to why they may not join this one.
    """

    kind: Kind
    description: str
    citations: list[str]
    conventions: str
    overlaps: dict[str, str] = {}
    parts: list[dict[str, Any]] = []
    files: dict[str, File] = {}


@cache
def catalogue() -> dict[str, Record]:
    """Every shipped data set, by name."""
    text = (SHIPPED / "catalogue.toml").read_text(encoding="utf-8")
    return msgspec.convert(tomllib.loads(text), dict[str, Record])


def record(name: str) -> Record:
    """The shipped set called `name`."""
    if name not in catalogue():
        raise unknown("data set", name, catalogue())
    return catalogue()[name]


def overlap(first: str, second: str) -> str | None:
    """Why the shipped sets of these two names may not be combined, if they may not."""
    records = catalogue()
    if first in records and second in records:
        for one, other in ((first, second), (second, first)):
            reasons = records[one].overlaps
            if reason := reasons.get(other) or reasons.get(records[other].kind):
                return reason
    return None
