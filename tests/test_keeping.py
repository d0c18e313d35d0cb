"""No edit, overwrite, kill or second process loses or mixes a run's results."""

import errno
import json
import os
import shutil
import uuid
from concurrent.futures import ThreadPoolExecutor

import filelock
import getdist
import numpy as np
import polars as pl
import pytest
from matplotlib.text import Text

import wde_rs as wde
from tests.stored import copied
from wde_rs._util import files
from wde_rs.analysis import evidence, verification
from wde_rs.api import running
from wde_rs.cli import main
from wde_rs.output import report

QUICK = wde.Sampler("nuts", seed=1, ess=100)


def posterior(model=None):
    return wde.Posterior(model or wde.WCDM(), ["union3", "desi-dr2"], sampler=QUICK)


def summary(folder):
    return json.loads((folder / "summary.json").read_text(encoding="utf-8"))


def visible(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*")}


def edit(folder, old, new):
    path = folder / "settings.toml"
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")
    return path.read_bytes()


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return posterior().sample(folder=tmp_path_factory.mktemp("run"))


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original.folder, tmp_path / "run")


def after_sampling(monkeypatch, action):
    """Do `action` once, when a run has its checkpoint and has yet to write its results."""
    converge = running.converge

    def interrupted(*arguments):
        monkeypatch.setattr(running, "converge", converge)
        result = converge(*arguments)
        action()
        return result

    monkeypatch.setattr(running, "converge", interrupted)


def ctrl_c():
    raise KeyboardInterrupt


@pytest.mark.parametrize("stores_settings", [True, False])
@pytest.mark.parametrize(
    ("old", "new", "field"),
    [
        ("[0.5, 2.5]", "[0.9, 2.5]", "model.edges"),
        ('"horndeski"', '"brans-dicke"', "prior.theory"),
        ("hrd = [10.0,", "hrd = [90.0,", "parameters.hrd"),
        ("omk = 0.01", "omk = 0.02", "parameters.omk"),
        ('"union3"', '"jla"', "data.jla"),
    ],
)
def test_edited_settings_do_not_change_what_was_sampled(tmp_path, stores_settings, old, new, field):
    post = posterior(wde.Bins(z_edges=[0.5, 2.5])).replace(
        prior=wde.CorrelationPrior("horndeski"), parameters={"omk": 0.01}
    )
    with pytest.raises(wde.NotConvergedError):
        post.sample(folder=tmp_path, max_steps=10)
    if not stores_settings:
        post.export(tmp_path / "posterior.json")
    edit(tmp_path, old, new)
    with pytest.raises(ValueError, match=field):
        wde.Posterior.from_toml(tmp_path / "settings.toml").sample(folder=tmp_path, resume=True)
    run = wde.load(tmp_path)
    np.testing.assert_allclose(run.posterior(run.points), run.samples["logpost"])
    assert np.array_equal(run.posterior.bounds, post.bounds)


def test_a_released_run_opens_and_resumes_without_its_settings(tmp_path):
    folder = copied("stopped", tmp_path)
    post, before = wde.Posterior.from_toml(folder / "settings.toml"), wde.load(folder)
    edited = edit(folder, "[model]", "[model")
    assert wde.load(folder).samples.equals(before.samples)
    assert post.sample(folder=folder, resume=True, max_steps=100_000).converged
    assert (folder / "settings.edited.toml").read_bytes() == edited


def test_an_export_holds_no_settings(original, tmp_path):
    original.posterior.export(tmp_path / "export.json")
    stored = json.loads((original.folder / "posterior.json").read_bytes())
    assert stored.pop("settings")["sampler"]["seed"] == 1
    assert stored == json.loads((tmp_path / "export.json").read_bytes())


def test_each_edit_of_the_settings_is_kept(folder):
    posterior(wde.LCDM()).sample(folder=folder, overwrite=True)
    assert not list(folder.glob("settings.edited*"))
    first = edit(folder, "seed = 1", "seed = 2")
    posterior().sample(folder=folder, overwrite=True)
    second = edit(folder, "[model]", "# my note\n[model]")
    wde.load(folder).save(folder, overwrite=True)
    kept = {path.name: path.read_bytes() for path in folder.glob("settings.edited*")}
    assert kept == {"settings.edited.toml": first, "settings.edited-2.toml": second}


@pytest.mark.parametrize(
    "names", ["settings.toml", "posterior.json", "settings.toml posterior.json"]
)
def test_a_users_own_settings_and_export_are_not_overwritten(original, tmp_path, names):
    if "settings" in names:
        (tmp_path / "settings.toml").write_text('data = ["jla"]  # mine')
    if "posterior" in names:
        original.posterior.export(tmp_path / "posterior.json")
    with pytest.raises(FileExistsError, match="not a run's folder"):
        posterior().sample(folder=tmp_path, overwrite=True)
    with pytest.raises(FileExistsError, match="not a run's folder"):
        original.save(tmp_path, overwrite=True)
    assert {path.name for path in tmp_path.iterdir()} == set(names.split())


def test_a_running_run_refuses_others_and_can_be_analysed(original, tmp_path, monkeypatch):
    folder = tmp_path / "run"

    def meanwhile():
        for options in ({}, {"resume": True}, {"overwrite": True}):
            with pytest.raises(OSError, match="in use by another run"):
                posterior().sample(folder=folder, **options)
        with pytest.raises(OSError, match="in use by another run"):
            original.save(folder, overwrite=True)
        wde.load(folder).significance(20)

    after_sampling(monkeypatch, meanwhile)
    run = posterior().sample(folder=folder)
    assert run.analyses == summary(folder)["analyses"]
    assert run.analyses["significance"]["mocks"] == 20


def test_locks_and_scratch_files_do_not_fill_a_folder(folder):
    for name in visible(folder):
        (folder / name).unlink()
    scratch = folder / f".{uuid.uuid4().hex}.chain.txt"
    scratch.write_text("1 2")
    assert posterior().sample(folder=folder).converged
    assert not scratch.exists()


def test_analyses_at_once_both_stay(folder):
    one, other = wde.load(folder), wde.load(folder)
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.submit(one.significance, 20), pool.submit(other.evidence)
    analyses = summary(folder)["analyses"]
    assert analyses["significance"]["p"] == first.result().p
    assert analyses["evidence"]["ln_z"] == second.result().ln_z


def test_a_slow_analysis_stays_out_of_a_new_run(folder):
    old = wde.load(folder)
    posterior(wde.LCDM()).sample(folder=folder, overwrite=True)
    before = visible(folder)
    with pytest.raises(ValueError, match=r"no longer holds the posterior.*\nΔχ² = -"):
        old.significance(20)
    assert visible(folder) == before


def test_finishing_keeps_the_analyses(tmp_path):
    with pytest.raises(wde.NotConvergedError) as stopped:
        posterior().sample(folder=tmp_path, max_steps=10)
    stopped.value.run.significance(20)
    posterior().sample(folder=tmp_path, resume=True)
    assert summary(tmp_path)["analyses"]["significance"]["mocks"] == 20


def test_an_interrupted_overwrite_keeps_the_old_run_and_resumes_the_new(folder, monkeypatch):
    before, new = visible(folder), posterior(wde.LCDM())
    after_sampling(monkeypatch, ctrl_c)
    with pytest.raises(KeyboardInterrupt):
        new.sample(folder=folder, overwrite=True)
    assert visible(folder) == before
    assert "w0" in posterior().sample(folder=folder, resume=True).names
    resumed = new.sample(folder=folder, resume=True)
    assert "w0" not in resumed.names
    assert wde.load(folder).samples.equals(resumed.samples)


def test_a_kill_at_any_step_of_an_overwrite_leaves_one_whole_run(original, folder, monkeypatch):
    new, moments = posterior(wde.LCDM()).sample(), []
    edited = edit(folder, "[model]", "# my note\n[model]")

    def watched(change):
        def watch(*arguments, **options):
            moments.append(shutil.copytree(folder, folder.with_name(str(len(moments)))))
            return change(*arguments, **options)

        return watch

    with monkeypatch.context() as patch:
        for name in ("rename", "replace", "unlink", "rmdir"):
            patch.setattr(os, name, watched(getattr(os, name)))
        new.save(folder, overwrite=True)

    def read_only(*_, **__):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    whole = {"w0" in run.names: (run, visible(run.folder)) for run in (original, new)}
    seen = set()
    for moment in moments:
        with monkeypatch.context() as patch:
            patch.setattr(filelock.FileLock, "acquire", read_only)
            untouched = wde.load(moment)
        run, expected = whole["w0" in untouched.names]
        assert untouched.samples.equals(run.samples)
        assert wde.load(moment).samples.equals(run.samples)
        found = visible(moment)
        assert edited in found.values()
        assert found | {"settings.toml": b""} == expected | {"settings.toml": b""}
        seen.add(run)
    assert seen == {original, new}


def test_a_report_replaces_only_a_report(folder, capsys):
    path = folder / "thesis.html"
    path.write_text("mine")
    with pytest.raises(FileExistsError, match="not a report"):
        report.write(wde.load(folder), path)
    assert main(["report", str(folder), "--out", str(path)]) == 2
    assert "--overwrite" in capsys.readouterr().err
    assert path.read_text() == "mine"
    assert main(["report", str(folder), "--out", str(path), "--overwrite"]) == 0
    assert main(["report", str(folder), "--out", str(path)]) == 0


def test_the_cache_is_made_and_swept_by_its_writers(tmp_path, monkeypatch):
    monkeypatch.setenv("WDE_CACHE_DIR", str(tmp_path))
    cache = files.cache_folder("topic")
    assert not cache.exists()
    files.write(cache / "first", "1")
    old, fresh = (cache / f".{uuid.uuid4().hex}.other" for _ in range(2))
    old.touch()
    fresh.touch()
    for path in (old, cache / "first"):
        os.utime(path, (0, 0))
    files.write(cache / "second", "2")
    assert {path.name for path in cache.iterdir()} == {"first", "second", fresh.name}


def test_few_mocks_replace_many_only_if_the_fit_has_moved(folder, capsys):
    run = wde.load(folder)
    run.significance(50)
    assert main(["significance", str(folder), "--mocks", "5"]) == 0
    assert "keeps its stronger record" in capsys.readouterr().out
    stored = summary(folder)
    assert stored["analyses"]["significance"]["mocks"] == 50
    stored["analyses"]["significance"]["delta_chi2"] += 0.5
    (folder / "summary.json").write_text(json.dumps(stored))
    wde.load(folder).significance(5)
    assert summary(folder)["analyses"]["significance"]["mocks"] == 5


def test_the_more_precise_evidence_is_kept(folder, monkeypatch):
    for error, kept in ((0.02, 0.02), (0.2, 0.02), (0.01, 0.01)):
        monkeypatch.setattr(evidence, "ln_evidence", lambda *_, error=error: (-20.0, error))
        wde.load(folder).evidence()
        assert summary(folder)["analyses"]["evidence"]["ln_z_error"] == kept


@pytest.fixture
def failing(tmp_path, monkeypatch):
    """A run on Planck's spectra, whose emulator fails any check on 60 samples or more."""

    def verify(density, points, count):
        errors = {"chi2": 0.9 if count >= 60 else 0.01, "chi2_mean": 0.0}
        return verification.Verification(count, [], errors, {}, count < 60)

    monkeypatch.setattr(verification, "verify", verify)
    return wde.load(copied("planck2018", tmp_path))


@pytest.mark.parametrize("saved", [True, False])
def test_a_failed_check_survives_a_smaller_one(failing, saved):
    folder, failing.folder = failing.folder, failing.folder if saved else None
    assert not failing.verify(60).passed
    assert failing.verify(2).passed
    assert not failing.converged
    assert wde.load(folder).converged is not saved
    assert main(["verify", str(folder), "--samples", "2"]) == int(saved)


def test_a_failed_check_marks_the_files(failing):
    folder = failing.folder
    (folder / "triangle.png").touch()
    (folder / "report.html").write_text("Converged <footer>wde_rs 0.1.0</footer>")
    failing.verify(60)
    assert "failed its check" in (folder / "chain.txt").read_text().splitlines()[0]
    assert "warning" in pl.read_csv(folder / "bands.csv").columns
    assert (folder / "triangle.png").stat().st_size > 10_000
    assert not (folder / "report.html").exists()
    assert summary(folder)["converged"] is False
    assert wde.load(folder).samples.equals(failing.samples)


def test_the_files_of_an_unconverged_run_say_so_until_it_converges(tmp_path):
    def marks(run):
        figures = [run.triangle(), *map(run.plot, ("w", "rho", "H/H0"))]
        return [
            (tmp_path / "chain.txt").read_text("ascii").startswith("# NOT CONVERGED: the chain"),
            "not converged" in pl.read_csv(tmp_path / "bands.csv").row(0),
            *("Not converged" in [t.get_text() for t in f.findobj(Text)] for f in figures),
        ]

    with pytest.raises(wde.NotConvergedError) as stopped:
        posterior().sample(folder=tmp_path, max_steps=10)
    run = stopped.value.run
    assert all(marks(run))
    theirs = getdist.loadMCSamples(str(tmp_path / "chain"), no_cache=True)
    assert np.array_equal(theirs.samples, run.samples.drop("logpost"))
    assert not any(marks(posterior().sample(folder=tmp_path, resume=True)))
