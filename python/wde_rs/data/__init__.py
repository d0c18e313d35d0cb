"""Data sets: the shipped ones by name, and users' own from files, arrays or frames."""

from wde_rs.data import build
from wde_rs.data.loading import load, load_each, load_entry
from wde_rs.data.publishers import publisher_file
from wde_rs.data.records import catalogue, members, overlap, record
from wde_rs.spec.paths import anchored

__all__ = [
    "anchored",
    "build",
    "catalogue",
    "load",
    "load_each",
    "load_entry",
    "members",
    "overlap",
    "publisher_file",
    "record",
]
