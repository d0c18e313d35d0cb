"""The look-elsewhere effect: the significance of the best of several models on the same data."""

import numpy as np
from msgspec.structs import asdict, replace

from wde_rs._util.arrays import Array
from wde_rs.analysis.chance import TIE, Chance, chance, in_sigma


class LookElsewhere(Chance, frozen=True):
    """The share `p` of ΛCDM mocks in which any of the `models` is as significant as the `best` is.

    Each model is judged by its own p-value, so more freedom gains it nothing.
    """

    models: list[str]
    best: str

    def __str__(self) -> str:
        return (
            f"{self.best} is the most significant of {len(self.models)} models. In "
            f"{self.exceeding:,} of {self.mocks:,} ΛCDM mocks one of them does as well: "
            f"{self.stated()}."
        )


def look_elsewhere(observed: dict[str, float], gains: dict[str, Array]) -> LookElsewhere:
    """From each model's −Δχ² for the data, and its `gains` on one and the same set of mocks."""
    reaching = {name: gains[name] >= observed[name] - TIE for name in observed}
    best = min(observed, key=lambda name: (reaching[name].sum(), -observed[name]))
    count, anywhere = int(reaching[best].sum()), reaching[best]
    for own in gains.values():
        ranked = -np.sort(-own)
        anywhere = anywhere | (own > ranked[min(count, len(own) - 1)] + TIE)
    unknown = np.isnan(np.vstack([*gains.values()])).any(axis=0)
    found = chance([np.where(unknown & ~anywhere, np.nan, anywhere)], 1)
    if found.bound:  # then each model alone has that bound
        p = min(1.0, found.p * len(observed))
        found = replace(found, p=p, sigma=in_sigma(p))
    return LookElsewhere(list(observed), best, **asdict(found))
