"""Grids of models and data, and the look-elsewhere effect."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

import wde_rs as wde
from wde_rs.analysis.elsewhere import look_elsewhere
from wde_rs.cli import main
from wde_rs.output import latex

DATA = ["union3", "desi-dr2", "cmb-early"]


def test_a_cell_is_the_same_run_made_alone():
    wde.set_threads(2)
    grid = wde.compare(models=["wcdm", wde.W0WA()], data=[DATA], mocks=500)
    alone = wde.Posterior(wde.W0WA(), DATA).sample(seed=1)
    row, significance = grid.table.row(1, named=True), alone.significance(500)
    assert np.array_equal(grid.runs["w0waCDM"].chain, alone.chain)
    assert (row["delta_chi2"], row["sigma"]) == (significance.delta_chi2, significance.sigma)
    assert row["ln_bayes"] == alone.evidence().ln_bayes
    (search,) = grid.look_elsewhere.values()
    assert search.best == "w0waCDM"
    assert search.p >= significance.p


def test_one_model_has_no_elsewhere():
    post = wde.Posterior(wde.W0WA(), ["pantheon-plus", "desi-dr2"])
    (search,) = wde.compare(
        post, models=["w0wa"], mocks=800, evidence=False
    ).look_elsewhere.values()
    assert (search.p, search.sigma) == (post.significance(800).p, post.significance(800).sigma)


def test_independent_models_multiply_the_chance_whatever_their_freedom():
    rng = np.random.default_rng(0)
    gains = {str(freedom): rng.chisquare(freedom, 100_000) for freedom in (1, 2, 6)}
    observed = {"1": stats.chi2.isf(0.01, 1), "2": 1, "6": stats.chi2.isf(0.05, 6)}
    found = look_elsewhere(observed, gains)
    assert found.best == "1"
    assert found.p == pytest.approx(1 - 0.99**3, rel=0.1)


def test_the_command_resumes_reuses_and_says_what_failed(tmp_path, capsys):
    settings, out = tmp_path / "grid.toml", tmp_path / "out"
    settings.write_text(
        """
        [grid]
        models = ["lcdm", { kind = "formula", name = "<b>_%", w = "w0", lcdm = { w0 = -1 } }]
        data = [["desi-dr2", "cmb-early"]]
        extra = ["none", "nnu"]
        mocks = 50
        """
    )
    assert main(["compare", str(settings), "--out", str(out)]) == 1
    assert "FAILED: ΛCDM + N_eff: cmb-early holds only at nnu" in capsys.readouterr().out
    assert pl.read_csv(out / "compare.csv")["error"].is_null().to_list() == [
        True,
        True,
        False,
        False,
    ]
    assert "&lt;b&gt;_%" in (out / "compare.html").read_text()
    assert r"\textless{}b\textgreater{}\_\%" in (out / "compare.tex").read_text()
    assert b"Type3" not in (out / "contours.pdf").read_bytes()

    made = {
        path: path.stat().st_mtime_ns for path in [*out.glob("*/chain.txt"), *out.glob("*.npy")]
    }
    assert main(["compare", str(settings), "--out", str(out), "--extra", "none"]) == 2
    assert main(["compare", str(settings), "--out", str(out), "--extra", "none", "--resume"]) == 0
    assert len(made) == 3
    assert made == {path: path.stat().st_mtime_ns for path in made}


def test_references_have_their_authors_years_and_numbers():
    entries = latex.bibtex(["Brout et al. 2022, arXiv:2202.04077", "Brout & Me 2022, x", "my_note"])
    assert "@misc{Brout2022,\n  author = {{Brout} and others},\n  year = {2022}," in entries
    assert "eprint = {2202.04077}" in entries
    assert "@misc{Brout2022-2," in entries
    assert r"note = {my\_note}" in entries


def test_a_model_of_ones_own_is_set_as_a_paper_would(tmp_path):
    worse = {"kind": "formula", "w": "-1 - δ_1 * a**3", "name": "δCDM", "lcdm": {"δ_1": 0}}
    models = ["w0wa", worse | {"parameters": {"δ_1": (0.2, 1)}}]
    grid = wde.compare(models=models, data=[DATA[:2]], mocks=20, evidence=False, folder=tmp_path)
    assert grid.table["delta_chi2"][1] > 1
    assert "fits worse than ΛCDM is given no σ" in str(grid)
    assert "no preference" in str(grid.runs["δCDM"].significance(20))
    assert grid.latex().isascii()
    assert r"$\delta_{1}$" in grid.latex()
    assert grid.runs["δCDM"].folder.name.startswith("cdm_union3")
    assert (tmp_path / "contours-all.pdf").exists()
    assert "δ_1 = " in (tmp_path / "compare.html").read_text(encoding="utf-8")
