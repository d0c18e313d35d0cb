"""Messages for bad input. Bad input raises ValueError; the command prints it with no traceback."""

import re
from collections.abc import Iterable
from typing import Any


def unknown(what: str, name: str, options: Iterable[str]) -> ValueError:
    """The error for an unknown `name`: it offers the one option misspelt, or else lists them."""
    known = list(dict.fromkeys(options))
    near = [option for option in known if _letters(option) == _letters(name)]
    near = near or [option for option in known if _one_slip(_letters(name), _letters(option))]
    hint = f"did you mean {near[0]!r}?" if len(near) == 1 else f"use {', '.join(known)}"
    return ValueError(f"unknown {what} {name!r}: {hint}")


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower().replace("+", "plus"))


def _one_slip(typed: str, meant: str) -> bool:
    """Whether one letter is wrong, extra, missing or swapped with the next.

    Another number, another subscript of Ω or another two-letter symbol names another thing.
    """
    labels = [re.findall(r"\d+|(?<=omega).$", name) for name in (typed, meant)]
    if labels[0] not in ([], labels[1]) or max(len(typed), len(meant)) < 3:
        return False
    while typed and meant and typed[0] == meant[0]:
        typed, meant = typed[1:], meant[1:]
    swapped = typed[1::-1] + typed[2:]
    return meant in (typed[1:], swapped) or meant[1:] in (typed, typed[1:])


BEYOND_EMULATOR = "beyond the cosmologies that the CMB emulator was trained on"


class ExtrapolationWarning(UserWarning):
    """A value came from beyond the limits of the CMB emulator."""

    def __str__(self) -> str:
        return f'the spectra were extrapolated {BEYOND_EMULATOR}: cmb="camb" gives them there'


class ExtrapolationError(ValueError):
    """A result would rest on the CMB emulator beyond its limits."""

    def __str__(self) -> str:
        return (
            f"{self.args[0]} lies {BEYOND_EMULATOR}: add data or narrow the ranges. Only "
            'sampling, chi2 and spectra can go there, with cmb = "camb"'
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
