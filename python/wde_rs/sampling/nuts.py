"""NUTS, whose chains run in the core while Python waits, free to hear Ctrl-C."""

import time
from collections.abc import Iterator

import msgspec

from wde_rs._core import Proposal
from wde_rs._util.arrays import Array
from wde_rs.sampling.trace import Step

CHAINS = 4


def steps(proposal: Proposal, best: Array, seed: int) -> Iterator[Step]:
    """One draw of every chain at a time, after their warm-up around the `best` fit."""
    chains = proposal.nuts(msgspec.json.encode({"chains": CHAINS, "seed": seed}), best)
    while True:
        if ready := chains.ready():
            yield Step(ready[0].reshape(CHAINS, -1), ready[1])
        else:
            time.sleep(0.002)
