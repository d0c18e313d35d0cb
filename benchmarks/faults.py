"""Runs killed at 50 random moments and resumed, and how soon Ctrl-C is heard."""

import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import wde_rs as wde
from benchmarks.timing import table
from wde_rs.sampling.trace import Trace

KILLS = 50


def start(folder, *words):
    command = [sys.executable, "-m", "wde_rs", "run", *words, "--out", folder, "--resume"]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def killed(root, preset, method, ess):
    """For each moment, the chain that was saved by then, and the chain after resuming."""
    words, rng = [preset, "--method", method, "--ess", str(ess)], np.random.default_rng(0)
    began = time.perf_counter()
    assert start(root / method, *words).wait() == 0
    whole = time.perf_counter() - began
    for index in range(KILLS):
        folder = root / f"{method}-{index}"
        while True:
            process = start(folder, *words)
            time.sleep(rng.uniform(0.2, 0.95) * whole)
            process.kill()
            if process.wait() == -signal.SIGKILL:
                break
            folder = folder.with_name(folder.name + "-again")
        checkpoint = folder / "checkpoint.npz"
        saved = Trace.load(checkpoint).chain if checkpoint.exists() else None
        wde.set_threads(1 + index % 3)
        post = wde.Posterior.from_preset(preset)
        yield saved, post.sample(method=method, ess=ess, folder=folder, resume=True).chain


def main():
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        emcee = list(killed(root, "quintessence-tanh", "emcee", 1000))
        same = sum(np.array_equal(chain, wde.load(root / "emcee").chain) for _, chain in emcee)
        nuts = [
            pair for pair in killed(root, "desi-horndeski", "nuts", 12_000) if pair[0] is not None
        ]
        kept = sum(
            np.array_equal(chain[: len(saved), :, :32], saved[..., :32]) for saved, chain in nuts
        )
        saved = sum(saved is not None for saved, _ in emcee)
        rows = [["emcee", KILLS, saved, f"{same} gave the very same chain"]]
        rows += [["NUTS", KILLS, len(nuts), f"{kept} kept every saved sample"]]
        table(["Sampler", "Killed", "With a checkpoint", "After resuming"], rows)

        rows = []
        for method in ("emcee", "nuts"):
            process = start(
                root / f"stop-{method}", "desi-horndeski", "--method", method, "--ess", "100000"
            )
            time.sleep(4)
            began = time.perf_counter()
            process.send_signal(signal.SIGINT)
            assert process.wait() == 130
            rows.append([method, f"{time.perf_counter() - began:.2f}"])
        table(["Sampler", "Seconds from Ctrl-C to exit"], rows)


if __name__ == "__main__":
    main()
