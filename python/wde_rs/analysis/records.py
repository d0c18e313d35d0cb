"""Which of two results of an analysis on the same posterior is kept."""

from typing import Any

Record = dict[str, Any]


def _replaces(name: str, old: Record, new: Record) -> bool:
    if name == "verify":
        return bool(new["samples"] >= old["samples"])
    if name == "significance":
        # Mocks that were counted against a local minimum are worth nothing.
        moved = abs(new["delta_chi2"] - old["delta_chi2"]) > 0.01
        return bool(moved or new["mocks"] >= old["mocks"])
    if name == "evidence":
        return all(new[error] <= old[error] for error in ("ln_z_error", "ln_bayes_error"))
    return True


def merged(old: dict[str, Record], new: dict[str, Record]) -> dict[str, Record]:
    """The `old` analyses, with each `new` one that is at least as strong."""
    return old | {k: v for k, v in new.items() if k not in old or _replaces(k, old[k], v)}
