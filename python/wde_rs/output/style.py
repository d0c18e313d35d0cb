"""The look that every figure shares."""

from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib as mpl
from matplotlib.figure import Figure

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")


@contextmanager
def figure(width: float = 6.4, height: float = 4.2) -> Iterator[Figure]:
    """A journal-style figure, in inches, apart from pyplot's state. Draw inside the block."""
    with mpl.rc_context(
        {
            "font.family": "STIXGeneral",
            "font.size": 12,
            "mathtext.fontset": "stix",
            "xtick.direction": "in",
            "ytick.direction": "in",
            "xtick.top": True,
            "ytick.right": True,
            "legend.frameon": False,
            "legend.fontsize": 10,
        }
    ):
        yield Figure(figsize=(width, height), dpi=200, layout="constrained")


def plain(text: str) -> str:
    """A user's text, escaped so that matplotlib does not read it as mathematics."""
    return text.replace("$", r"\$")
