"""A run's `summary.json`."""

import json
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from wde_rs import _core
from wde_rs._util.files import write
from wde_rs.engine.compiled import FORMAT
from wde_rs.output.layout import SUMMARY

if TYPE_CHECKING:
    from wde_rs.api.run import Run


def summary_of(run: "Run") -> dict[str, Any]:
    versions = {name: metadata.version(name) for name in ("numpy", "emcee", "getdist", "camb")}
    return {
        "format": FORMAT,
        "versions": {"wde_rs": _core.VERSION} | versions,
        "converged": run.converged,
        "problems": run.problems,
        "notes": run.notes,
        "parameters": run._statistics,
        "fit": run.goodness.fits,
        "sampler": run.convergence,
        "early_dark_energy_share": run.early_share,
        "citations": run.citations,
        "analyses": run.analyses,
        "modes": run.modes,
    }


def write_summary(summary: dict[str, Any], folder: Path) -> None:
    write(folder / SUMMARY, json.dumps(msgspec.to_builtins(summary), indent=1) + "\n")


def read_summary(folder: Path) -> dict[str, Any]:
    """The summary, or nothing if the run has not ended."""
    path = folder / SUMMARY
    return dict(json.loads(path.read_text(encoding="utf-8"))) if path.exists() else {}
