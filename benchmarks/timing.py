"""Clocks and tables that the benchmarks share. Pinning to a core needs Linux."""

import json
import os
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

import numpy as np

from wde_rs.engine import boltzmann


def least(work, seconds=0.3, repeats=3):
    """The least wall time of `work`, over `seconds` and at least `repeats` calls."""
    times, end = [], time.perf_counter() + seconds
    while len(times) < repeats or time.perf_counter() < end:
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)


def per_walker(call, points):
    return least(lambda: call(points), 1) / len(points)


def walkers(post, count):
    """Points scattered a little around the best fit."""
    best = np.array(list(post.best_fit().params.values()))
    return best + 1e-3 * (np.random.default_rng(0).uniform(*post.bounds, (count, len(best))) - best)


def camb_seconds(post):
    """One call of CAMB for the spectra, on one thread."""
    (point,) = post.camb_points(walkers(post, 1))
    return least(lambda: boltzmann.spectra(point))


class Process(NamedTuple):
    seconds: float
    megabytes: float
    printed: str


def process(*arguments, one_core=False):
    """The wall time and peak memory of Python with these arguments."""
    core = max(os.sched_getaffinity(0))
    pin = (lambda: os.sched_setaffinity(0, {core})) if one_core else None
    # GNU time reports the child's own peak, which a fork of this process would inflate.
    with tempfile.NamedTemporaryFile("r") as peak:
        timed = ["/usr/bin/time", "--format=%M", f"--output={peak.name}", sys.executable]
        began = time.perf_counter()
        printed = subprocess.check_output([*timed, *map(str, arguments)], preexec_fn=pin, text=True)
        return Process(time.perf_counter() - began, int(peak.read()) / 1024, printed)


def command(*arguments, one_core=False, repeats=3):
    """The quickest of some runs of `wde`."""
    return min(process("-m", "wde_rs", *arguments, one_core=one_core) for _ in range(repeats))


def peer(name, task):
    """A peer's task on one core: the process, and what it reported."""
    done = process("-m", f"benchmarks.peers.with_{name}", task, one_core=True)
    return done, json.loads(done.printed.splitlines()[-1])


def table(head, rows):
    lines = [head, ["---"] * len(head), *rows]
    print(*(f"| {' | '.join(map(str, line))} |" for line in lines), "", sep="\n", flush=True)
