"""The `wde` command, the examples, and the crate as users drive them."""

import json
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import wde_rs as wde
from wde_rs.cli import main
from wde_rs.papers import desi2025

ROOT = Path(__file__).parents[1]


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def summary(folder):
    return json.loads(Path(folder, "summary.json").read_text(encoding="utf-8"))


def test_help_loads_nothing_heavy():
    code = "import sys, wde_rs.cli; print({'numpy', 'polars', 'msgspec'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_from_init_to_report(capsys):
    assert main(["init", "desi-w0wa"]) == 0
    assert main(["run", "desi-w0wa.toml", "--triangle"]) == 0
    assert "arXiv:2503.14738" in capsys.readouterr().out
    folder = "runs/desi-w0wa"
    assert {"w.png", "triangle.png", "chain.txt", "bands.csv"} <= {
        f.name for f in Path(folder).iterdir()
    }
    assert main(["significance", folder, "--mocks", "300"]) == 0
    assert main(["evidence", folder]) == 0
    assert main(["verify", folder, "--samples", "8"]) == 0
    assert list(summary(folder)["analyses"]) == ["significance", "evidence", "verify"]
    assert summary(folder)["analyses"]["verify"]["errors"]["thetastar"] < 1e-5
    assert main(["report", folder]) == 0
    page = Path(folder, "report.html").read_text(encoding="utf-8")
    assert all(text in page for text in ("ln B", "ΛCDM mocks", "Passed", "Residuals of desi-dr2"))
    assert page.count("<img") == page.count('src="data:image/png')


def test_the_step_limit_exits_non_zero(capsys):
    assert main(["run", "desi-bins", "--max-steps", "50", "--out", "short"]) == 1
    assert "not converged" in capsys.readouterr().err
    assert summary("short")["converged"] is False
    assert main(["evidence", "short"]) == 2
    assert main(["report", "short"]) == 0
    assert "Not converged" in Path("short/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run desi-bin", "did you mean 'desi-bins'"),
        ("run missing.toml", "missing.toml"),
        ("run desi-bins --out taken", "not empty"),
        ("run desi-bins --threads 0", "1 to 1024 threads"),
        ("run desi-bins --ess 0", "ess must be"),
        ("init desi-bins --out taken/file", "exists"),
        ("report taken", "not a run's folder"),
        ("compare desi-w0wa --joins gp", "only a model of bins"),
        ("compare desi-bins --priors horndesky", "did you mean 'horndeski'"),
        ("compare desi-bins --supernovae bbn", "not a supernova"),
    ],
)
def test_bad_commands_name_the_cause(capsys, arguments, message):
    Path("taken").mkdir()
    Path("taken/file").write_text("mine")
    assert main(arguments.split()) == 2
    assert message in capsys.readouterr().err
    assert [str(path) for path in Path().rglob("*")] == ["taken", str(Path("taken/file"))]


@pytest.mark.parametrize(
    ("option", "variants"),
    [
        ("--priors none quintessence:cpz", ["no prior", "quintessence:cpz"]),
        ("--joins step gp", ["step", "gp"]),
        ("--bins 3 12", ["3 bins", "12 bins"]),
        ("--supernovae union3 des-dovekie", ["union3", "des-dovekie"]),
        ("--drop", ["all data", "without pantheon-plus", "without desi-dr2", "without cmb-early"]),
    ],
)
def test_compare(option, variants):
    base = "desi-w0wa" if option == "--drop" else "desi-bins"
    assert main(["compare", base, *option.split(), "--method", "nuts", "--out", "c"]) == 0
    table = pl.read_csv("c/compare.csv")
    assert table["variant"].to_list() == variants
    assert table["w(0)"].n_unique() == len(variants)
    assert Path("c/compare.tex").read_text().count(r"\pm") == 5 * len(variants)
    assert Path("c/compare.png").stat().st_size > 10_000


def test_users_text_stays_text():
    from wde_rs.output import report

    name = r"<script>a_b & $\x{</script>"
    table = {"z": [0.2, 0.9, 1.6], "H": [75.0, 115.0, 170.0], "sigma": [4.0, 9.0, 9.0]}
    post = wde.Posterior(
        wde.WCDM(),
        [{"kind": "hz", "table": table, "name": name}, "jla"],
        sampler=wde.Sampler(seed=1),
    )
    comparison = wde.compare(post, drop=True, folder="c")
    assert r"a\_b \& \$\textbackslash{}x\{" in comparison.latex()
    report.write(comparison.runs["all data"], "page.html")
    assert "<script>" not in Path("page.html").read_text(encoding="utf-8")


def test_the_2019_paper_is_reproduced(capsys, monkeypatch):
    monkeypatch.setattr("wde_rs.papers.gerardi2019.ESS", 1000)
    assert main(["reproduce", "gerardi2019", "--out", "paper"]) == 0
    assert len(list(Path("paper").glob("figure?.png"))) == 6
    rows = [
        line.split("|")[2:4] for line in capsys.readouterr().out.splitlines() if "omegam" in line
    ]
    for ours, printed in (rows[0], rows[2]):  # Tables 2 and 4 agree in Ω_m within 0.7σ
        mean, error = float(printed.split()[0]), abs(float(printed.split()[-1]))
        assert float(ours.split()[0]) == pytest.approx(mean, abs=0.7 * error)


def test_desi_dr2_is_reproduced(monkeypatch):
    """The rows that the figures need. The whole is timed in `benchmarks.corners`."""
    _, w0wa, others = desi2025._TABLES.values()
    monkeypatch.setattr(desi2025, "_TABLES", {"Some": [*w0wa[4:8], *others[-2:]]})
    assert main(["reproduce", "desi-dr2", "--out", "paper"]) == 0
    rows = [
        line.split("|")[3:6] for line in Path("paper/tables.md").read_text("utf-8").splitlines()
    ]
    both = [row[1:] for row in rows if row and row[0] == " w0 " and row[2].strip()]
    assert len(both) == 3
    for ours, published in both:
        mean, _, error = published.split()
        assert float(ours.split()[0]) == pytest.approx(float(mean), abs=float(error))
    assert {"w.pdf", "w0wa.pdf", "tables.tex"} <= {path.name for path in Path("paper").iterdir()}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("own_emcee_loop", "H0 67."),
        ("own_data", "omegam"),
        ("forecast", "reach 3σ"),
        ("own_model", "mocks do as well"),
    ],
)
def test_python_examples(capsys, name, expected):
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
    assert expected in capsys.readouterr().out


def crate_example(*arguments):
    command = ["cargo", "run", "--quiet", "--release", "--example", *map(str, arguments)]
    return subprocess.check_output(command, cwd=ROOT, encoding="utf-8").splitlines()


@pytest.mark.cargo
def test_the_crate_gives_the_same_value_and_samples(tmp_path):
    post = wde.Posterior.from_preset("quintessence-gp-cpz")
    point = list(post.best_fit().params.values())
    post.export("posterior.json")
    assert json.loads(crate_example("exported", "--", tmp_path / "posterior.json", *point)[0]) == [
        post(point)
    ]
    for line, truth in zip(crate_example("own_arrays"), [70, 0.3, -1, -1, -1], strict=True):
        _, mean, _, sigma = line.split()
        assert abs(float(mean) - truth) < float(sigma)


@pytest.mark.skipif(not shutil.which("mpiexec"), reason="needs MPI")
@pytest.mark.parametrize("command", ["significance run --mocks 600", "verify run --samples 2"])
def test_two_mpi_workers_give_the_serial_result(capsys, request, command):
    if command.startswith("verify"):
        request.getfixturevalue("shared")
    wde.Posterior.from_preset("desi-planck-bins").sample(method="nuts", folder="run")
    main(command.split())
    permissive = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    permissive |= {"OMPI_MCA_rmaps_base_oversubscribe": "1", "OMPI_MCA_btl": "self,vader"}
    launch = ["mpiexec", "-n", "3", sys.executable, "-m", "wde_rs", *command.split(), "--mpi"]
    printed = subprocess.check_output(
        launch, env=os.environ | permissive, encoding="utf-8", timeout=120
    )
    assert printed == capsys.readouterr().out
