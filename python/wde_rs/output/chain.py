"""A chain in GetDist's format, with one walker's samples after another's."""

from pathlib import Path

import msgspec
import numpy as np

from wde_rs._util import spelling
from wde_rs._util.files import atomic, write
from wde_rs.engine.compiled import LogPosterior
from wde_rs.output.layout import CHAIN, PARAMNAMES, RANGES
from wde_rs.sampling.samples import Samples


def write_chain(
    posterior: LogPosterior, samples: Samples, problems: list[str], folder: Path
) -> None:
    """Any `problems` head the samples as a comment, in ASCII so that every locale reads it."""
    table = np.column_stack([np.ones(len(samples.rows)), -samples.ln_posterior, samples.values])
    with atomic(folder / CHAIN) as scratch, scratch.open("wb") as file:
        if problems:
            line = " ".join("; ".join(problems).split())
            file.write(f"# NOT CONVERGED: {line}\n".encode("ascii", spelling.ERRORS))
        # JSON's numbers are exact, and written six times sooner than numpy.savetxt's.
        for block in np.array_split(table, 1 + table.size // 100_000):
            lines = msgspec.json.Encoder().encode_lines(block.tolist())
            file.write(lines.translate(None, b"[]").replace(b",", b" ").replace(b"null", b"nan"))
    names = [f"{name}\t{posterior.label(name)}\n" for name in posterior.names]
    names += [f"{name}*\t{posterior.label(name)}\n" for name in posterior.derived_names]
    write(folder / PARAMNAMES, "".join(names))
    ranges = [f"{p.name}\t{p.range[0]!r}\t{p.range[1]!r}\n" for p in posterior.parameters]
    write(folder / RANGES, "".join(ranges))


def read_chain(posterior: LogPosterior, folder: Path, walkers: int) -> Samples:
    table = np.loadtxt(folder / CHAIN, ndmin=2)
    rows = np.column_stack([table[:, 2:], -table[:, 1]])
    chain = rows.reshape(walkers, -1, rows.shape[1]).transpose(1, 0, 2)
    return Samples(posterior.names + posterior.derived_names, len(posterior.names), chain)
