"""What released versions wrote still opens."""

import json

import numpy as np
import pytest

import wde_rs as wde
from tests.stored import FORMAT1, FORMAT2, copied
from wde_rs import _core


@pytest.mark.parametrize("name", ["nuts", "stopped", "cmb-shift", "planck2018"])
def test_a_stored_run_opens_whole(name):
    folder = FORMAT1 / name
    run, table = wde.load(folder), np.loadtxt(folder / "chain.txt")
    summary = json.loads((folder / "summary.json").read_text(encoding="utf-8"))
    np.testing.assert_allclose(run.samples.drop("logpost"), table[:, 2:], rtol=1e-9)
    np.testing.assert_allclose(run.posterior(run.points), -table[:, 1], rtol=0, atol=1e-6)
    means = {name: row["mean"] for name, row in summary["parameters"].items()}
    assert dict(run.summary().select("name", "mean").iter_rows()) == pytest.approx(means)
    assert run.analyses == summary["analyses"]


def test_stored_analyses_and_verdicts_are_kept():
    finished = wde.load(FORMAT1 / "nuts")
    assert finished.converged
    assert list(finished.analyses) == ["significance", "evidence", "verify"]
    assert not wde.load(FORMAT1 / "stopped").converged


def test_a_stored_checkpoint_resumes(tmp_path):
    folder = copied("stopped", tmp_path)
    post = wde.Posterior.from_toml(folder / "settings.toml")
    saved = np.load(folder / "checkpoint.npz")["chain"]
    with pytest.raises(wde.NotConvergedError):
        post.sample(folder=folder, resume=True, max_steps=20)
    assert np.array_equal(np.load(folder / "checkpoint.npz")["chain"][:12], saved)
    run = post.sample(folder=folder, resume=True, max_steps=100_000)
    assert run.samples["omegam"].mean() == pytest.approx(0.2975, abs=0.002)  # DESI's own
    assert wde.load(folder).converged


def test_a_stored_export_gives_the_same_value():
    stored = json.loads((FORMAT1 / "exported/point.json").read_text())
    core = _core.Posterior((FORMAT1 / "exported/posterior.json").read_bytes())
    ln_p, _ = core.ln_posterior(np.array(stored["point"]))
    assert ln_p[0] == pytest.approx(stored["ln_p"], abs=1e-6)


def test_a_formula_with_spectra_opens_as_it_was_sampled():
    run, table = wde.load(FORMAT2 / "formula"), np.loadtxt(FORMAT2 / "formula/chain.txt")
    assert run.posterior.model == wde.Formula(w="w0 + wa * (1 - a)**2")
    np.testing.assert_allclose(run.posterior(run.points), -table[:, 1], rtol=0, atol=1e-6)
