"""Progress, on standard error: a bar on a terminal, and else a line now and then."""

import sys
import threading
from contextvars import ContextVar
from typing import Any

from tqdm import tqdm

PATIENCE = 10  # the seconds between the lines that a pipe or a log gets
TASK = ContextVar("task", default="")  # which of several that run side by side a bar belongs to


class _Bar(tqdm):  # type: ignore[misc]
    _lock = threading.RLock()  # tqdm's own lock is for processes, and starts one


class _Lines:
    """A stream on which each state of a bar gets a line of its own."""

    def write(self, text: str) -> None:
        if text.strip():
            print(text.strip(), file=sys.stderr, flush=True)


def progress(label: str | None, total: int | None, initial: int = 0) -> Any:
    """A tqdm bar, which without a `label` shows nothing."""
    label = label and TASK.get() + label
    if label is None or (sys.stderr and sys.stderr.isatty()):
        return _Bar(None, label, total, leave=False, initial=initial, disable=label is None)
    return _Bar(
        None,
        label,
        total,
        leave=False,
        file=_Lines(),
        position=0,
        initial=initial,
        delay=PATIENCE,
        mininterval=PATIENCE,
        maxinterval=2 * PATIENCE,
        bar_format="{desc}: {n_fmt} of about {total_fmt} in {elapsed}, with {remaining} to go",
    )
