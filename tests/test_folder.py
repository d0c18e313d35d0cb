"""Run folders: what they hold, and that they survive faults."""

import errno
import json
import os
import signal
import subprocess
import sys
import time

import getdist
import numpy as np
import polars as pl
import pytest

import wde_rs as wde
from wde_rs.sampling import chain
from wde_rs.sampling.trace import Trace

posix = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return wde.Posterior.from_preset("horndeski-tanh").sample(folder=tmp_path_factory.mktemp("run"))


def test_a_saved_run_loads_whole(run):
    loaded = wde.load(run.folder)
    assert loaded.samples.equals(run.samples)
    assert loaded.summary().equals(run.summary())
    assert loaded.posterior(run.points[0]) == run.samples["logpost"][0]
    assert (
        wde.Posterior.from_toml(run.folder / "settings.toml").sample().samples.equals(run.samples)
    )


def test_getdist_gives_our_means_and_limits(run):
    samples = getdist.loadMCSamples(str(run.folder / "chain"), no_cache=True)
    marginals, summary = (
        samples.getMargeStats(),
        json.loads((run.folder / "summary.json").read_text()),
    )
    assert summary["converged"] is True
    for name, ours in summary["parameters"].items():
        theirs = marginals.parWithName(name)
        assert (ours["mean"], ours["std"]) == pytest.approx((theirs.mean, theirs.err))
        for level, limit in zip((68, 95), theirs.limits, strict=False):
            low = limit.lower if limit.twotail or limit.onetail_lower else None
            high = limit.upper if limit.twotail or limit.onetail_upper else None
            assert (ours[f"lo{level}"], ours[f"hi{level}"]) == pytest.approx((low, high))
    assert summary["parameters"]["H0"]["hi68"] is None
    assert ">" in samples.getInlineLatex("H0")
    assert run.summary()["68%"][0].startswith(">")


def test_bands_are_quantiles_of_curves(run):
    bands = pl.read_csv(run.folder / "bands.csv")
    assert bands.columns == ["quantity", "z", "median", "lo68", "hi68", "lo95", "hi95"]
    today = {row["quantity"]: row for row in bands.filter(z=0).to_dicts()}
    assert today["rho"]["lo95"] == today["rho"]["hi95"] == 1
    assert today["H"]["lo68"] == pytest.approx(run.samples["H0"].quantile(0.16), rel=1e-3)
    assert today["w"]["hi95"] == pytest.approx(run.samples["w1"].quantile(0.975), rel=1e-2)


def test_a_folder_is_not_overwritten_unasked(run, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(FileExistsError):
        run.posterior.sample(folder=tmp_path)
    with pytest.raises(FileExistsError):
        run.posterior.sample(folder=tmp_path, resume=True)
    wde.load(run.folder).save(tmp_path, overwrite=True)
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_array_data_travel_with_the_run(tmp_path):
    z = np.linspace(0.1, 2, 12)
    own = {
        "kind": "hz",
        "table": {"z": z, "H": 70 * np.sqrt(0.3 * (1 + z) ** 3 + 0.7), "sigma": 2 + z},
    }
    run = wde.Posterior(wde.LCDM(), [own]).sample(seed=1, folder=tmp_path / "first")
    moved = (tmp_path / "first").rename(tmp_path / "moved")
    assert wde.Posterior.from_toml(moved / "settings.toml").sample().samples.equals(run.samples)


@pytest.fixture
def stopped(tmp_path):
    post = wde.Posterior.from_preset("desi-w0wa")
    with pytest.raises(wde.NotConvergedError):
        post.sample(folder=tmp_path, max_steps=111)
    return post, tmp_path


def test_a_stopped_run_resumes_to_the_same_chain(stopped):
    post, folder = stopped
    assert not wde.load(folder).converged
    assert post.sample(folder=folder, resume=True).samples.equals(post.sample().samples)


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"parameters": {"wa": (-2, 2)}}, "parameters.wa"),
        ({"sampler": wde.Sampler(seed=2)}, "sampler.seed"),
        ({"model": wde.WCDM()}, "model.kind"),
        (
            {"data": ["pantheon-plus", {"name": "desi-dr2", "z_max": 2}, "cmb-early"]},
            "data.desi-dr2",
        ),
    ],
)
def test_changed_settings_are_refused_by_name(stopped, changes, field):
    post, folder = stopped
    with pytest.raises(ValueError, match=field):
        post.replace(**changes).sample(folder=folder, resume=True)


@pytest.mark.parametrize("fault", [errno.ENOSPC, errno.EROFS])
def test_a_failing_disk_loses_nothing(stopped, monkeypatch, fault):
    post, folder = stopped
    before = {path.name: path.read_bytes() for path in folder.iterdir()}

    def half_written(path, **_):
        path.write_bytes(b"PK")
        raise OSError(fault, os.strerror(fault))

    monkeypatch.setattr(np, "savez", half_written)
    monkeypatch.setattr(chain, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(OSError, match=os.strerror(fault)):
        post.sample(folder=folder, resume=True)
    assert (folder / "checkpoint.npz").read_bytes() == before["checkpoint.npz"]
    assert {path.name for path in folder.iterdir()} == before.keys()


def started(folder, *options):
    """`wde run`, once it has written a new checkpoint."""
    checkpoint = folder / "checkpoint.npz"
    last = checkpoint.exists() and checkpoint.stat().st_mtime_ns
    command = [sys.executable, "-m", "wde_rs", "run", *options, "--out", folder, "--resume"]
    process = subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )
    while process.poll() is None and not (
        checkpoint.exists() and checkpoint.stat().st_mtime_ns != last
    ):
        time.sleep(0.01)
    return process


@posix
def test_a_killed_emcee_run_resumes_to_the_very_same_chain(tmp_path):
    rng = np.random.default_rng(0)
    for threads in "123":
        process = started(tmp_path, "desi-horndeski", "--method", "emcee", "--threads", threads)
        time.sleep(rng.uniform(0, 0.5))
        process.kill()
        assert process.wait() == -signal.SIGKILL
    assert wde.load(tmp_path).convergence.steps == Trace.load(tmp_path / "checkpoint.npz").steps
    post = wde.Posterior.from_preset("desi-horndeski")
    resumed = post.sample(method="emcee", folder=tmp_path, resume=True)
    assert np.array_equal(resumed.chain, post.sample(method="emcee").chain)


@posix
def test_ctrl_c_stops_nuts_and_its_samples_are_kept(tmp_path):
    process = started(tmp_path, "desi-horndeski", "--ess", "6000", "--threads", "1")
    process.send_signal(signal.SIGINT)
    assert process.wait(timeout=30) == 130
    assert "Traceback" not in process.stderr.read()
    saved = Trace.load(tmp_path / "checkpoint.npz").chain
    run = wde.Posterior.from_preset("desi-horndeski").sample(ess=6000, folder=tmp_path, resume=True)
    assert np.array_equal(run.chain[: len(saved), :, :32], saved[..., :32])
    assert not np.isin(run.chain[len(saved) :, :, 0], saved[..., 0]).any()


def test_bad_settings_do_not_cost_the_old_results(stopped):
    folder = stopped[1]
    with pytest.raises(ValueError, match="zero everywhere"):
        wde.Posterior(wde.LCDM(), ["sdss-mgs"], parameters={"hrd": (500, 600)}).sample(
            folder=folder, overwrite=True
        )
    assert wde.load(folder).convergence.steps == 111


def test_resuming_leaves_a_users_own_settings_alone(tmp_path):
    (tmp_path / "settings.toml").write_text('data = ["jla"]  # mine')
    with pytest.raises(FileExistsError):
        wde.Posterior.from_toml(tmp_path / "settings.toml").sample(folder=tmp_path, resume=True)
