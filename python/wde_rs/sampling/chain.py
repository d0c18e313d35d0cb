"""Running either sampler until the chain has converged, with checkpoints on the way."""

import itertools
import math
import secrets
import time
from collections.abc import Iterator
from pathlib import Path

from tqdm import tqdm

from wde_rs._core import Proposal
from wde_rs.arrays import Array
from wde_rs.density import Density
from wde_rs.fitting import best_point
from wde_rs.sampling import ensemble, nuts
from wde_rs.sampling.convergence import (
    MAX_EARLY,
    Convergence,
    Widths,
    assess,
    importance_widths,
    share_outside,
    width_error,
)
from wde_rs.sampling.trace import Step, Trace

MAX_BINS_FOR_EMCEE = 10
CHECKPOINT_SECONDS = 0.5


def decided(density: Density) -> Density:
    """The posterior, its sampler having a method and a seed."""
    sampler = density.settings.sampler
    if sampler.method == "nuts" and density.exact:
        raise ValueError('NUTS needs gradients, which CAMB does not give: use method = "emcee"')
    crawls = len(density.model.names) > MAX_BINS_FOR_EMCEE and not density.exact
    method = ("nuts" if crawls else "emcee") if sampler.method == "auto" else sampler.method
    seed = secrets.randbits(31) if sampler.seed is None else sampler.seed
    return density.with_sampler(method=method, seed=seed)


def _proposal(density: Density, best: Array) -> Proposal:
    return density.emulated.core.proposal(best, density.settings.sampler.seed or 0)


def _start(
    density: Density, best: Array, proposal: Proposal, widths: Widths | None, trace: Trace | None
) -> tuple[Trace, Iterator[Step]]:
    """The trace so far, and the steps that continue it."""
    sampler = density.settings.sampler
    assert sampler.seed is not None
    # A long tail takes many samples to fix its parameter's width.
    kurtosis = widths.kurtosis.max() if widths else 3
    ess = max(sampler.ess, int((kurtosis - 1) / (2 * width_error(sampler.ess)) ** 2))
    if sampler.method == "emcee":
        if trace is None:
            first = ensemble.first_step(density, best, proposal, sampler.seed, ess)
            length = 400 if proposal.tries() else 150 * len(density.names)
            trace = Trace([], first, next_check=length)
        return trace, ensemble.steps(density, best, proposal, trace.last)
    # Resumed chains warm up again, on random numbers of their own.
    steps = nuts.steps(proposal, best, sampler.seed + (trace.steps << 32 if trace else 0))
    if trace is None:
        first = next(steps)
        trace = Trace([], first, next_check=max(200, ess // 3))
        steps = itertools.chain([first], steps)
    return trace, steps


def _has_strayed(density: Density, chain: Array) -> bool:
    """Whether so much of a chain lies where its data do not hold that going on is of no use."""
    points = chain[..., : len(density.names)].reshape(-1, len(density.names))
    early = density.early_share(points) if density.assume_no_early_dark_energy else 0
    return share_outside(density, points) > 0.2 or early > 2 * MAX_EARLY


def assess_checkpoint(density: Density, checkpoint: Path) -> tuple[Array, Convergence]:
    """The samples of a run that has not ended, and how far they are from converging."""
    widths = importance_widths(density, _proposal(density, best_point(density)))
    return assess(density, Trace.load(checkpoint), widths)


def converge(density: Density, checkpoint: Path | None = None) -> tuple[Array, Convergence]:
    """Sample a posterior whose sampler is `decided`, continuing from any `checkpoint`."""
    sampler, best = density.settings.sampler, best_point(density)
    proposal = _proposal(density, best)
    widths = importance_widths(density, proposal)
    saved = Trace.load(checkpoint) if checkpoint and checkpoint.exists() else None
    trace, steps = _start(density, best, proposal, widths, saved)
    enough = max(1000, 8 * sampler.ess / len(trace.last.walkers))
    most_kept = enough if sampler.method == "emcee" else math.inf
    due = time.monotonic() + CHECKPOINT_SECONDS
    bar = tqdm(
        desc=sampler.method, total=trace.next_check, initial=trace.steps, leave=False, disable=None
    )
    try:
        while True:
            if trace.steps >= min(trace.next_check, sampler.max_steps):
                chain, report = assess(density, trace, widths)
                strayed = _has_strayed(density, chain)
                strayed &= min(report.ess.values()) > 300 or trace.steps > 20_000
                if not report.problem or strayed or trace.steps >= sampler.max_steps:
                    return chain, report
                aim = min(max(1.1 * report.steps_needed, 1.15 * trace.steps), 4 * trace.steps)
                trace = trace._replace(next_check=int(aim))
                bar.total = trace.next_check
            trace = trace.after(next(steps), most_kept)
            bar.update()
            if checkpoint and (began := time.monotonic()) > due:
                trace.save(checkpoint)
                # Saving takes at most a twentieth of the time.
                due = began + max(CHECKPOINT_SECONDS, 20 * (time.monotonic() - began))
    finally:
        bar.close()
        del steps
        if checkpoint:
            trace.save(checkpoint)
