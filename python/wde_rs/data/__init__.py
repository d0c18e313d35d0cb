"""Data sets: the shipped ones by name, and users' own from files, arrays or frames."""

from wde_rs.data.entries import anchored
from wde_rs.data.loading import load
from wde_rs.data.publishers import publisher_file
from wde_rs.data.records import catalogue

__all__ = ["anchored", "catalogue", "load", "publisher_file"]
