"""Messages for bad input. Bad input raises ValueError; the command prints it with no traceback."""

import difflib
from collections.abc import Iterable


def unknown(what: str, name: str, options: Iterable[str]) -> ValueError:
    """The error for a misspelt `name`, offering the nearest of `options`."""
    known = {option.lower(): option for option in options}
    nearest = difflib.get_close_matches(name.lower(), known, n=1, cutoff=0.5)
    hint = f"did you mean {known[nearest[0]]!r}?" if nearest else f"use {', '.join(known.values())}"
    return ValueError(f"unknown {what} {name!r}: {hint}")
