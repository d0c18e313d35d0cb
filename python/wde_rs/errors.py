"""Messages for bad input. Bad input raises ValueError; the command prints it with no traceback."""

import difflib
from collections.abc import Iterable
from typing import Any


def unknown(what: str, name: str, options: Iterable[str]) -> ValueError:
    """The error for a misspelt `name`, offering the nearest of `options`."""
    known = {option.lower(): option for option in options}
    nearest = difflib.get_close_matches(name.lower(), known, n=1, cutoff=0.5)
    hint = f"did you mean {known[nearest[0]]!r}?" if nearest else f"use {', '.join(known.values())}"
    return ValueError(f"unknown {what} {name!r}: {hint}")


class ExtrapolationWarning(UserWarning):
    """A value came from beyond the limits of the emulator of Planck's spectra."""

    def __str__(self) -> str:
        return (
            "Planck's spectra were extrapolated beyond what the emulator was trained on. Use "
            'cmb="camb", or `sample().posterior`, whose emulator is trained for this posterior.'
        )


class ExtrapolationError(ValueError):
    """A result would rest on the emulator of Planck's spectra beyond its limits."""

    def __str__(self) -> str:
        return (
            f"{self.args[0]} lies beyond what the emulator of Planck's spectra was trained on: run "
            "these settings first, which trains one for them, and use that run's posterior"
        )


class CambWarning(UserWarning):
    """CAMB failed at a point."""


class NotConvergedError(RuntimeError):
    """Sampling ended before its results could be trusted. `run` holds what was sampled."""

    def __init__(self, run: Any, problems: list[str]) -> None:
        super().__init__(run, problems)
        self.run = run

    def __str__(self) -> str:
        return f"not converged: {'; '.join(self.args[1])}"
