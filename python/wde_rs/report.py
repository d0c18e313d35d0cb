"""A run as one HTML page that needs nothing else."""

from wde_rs.output.report import write

__all__ = ["write"]
