"""The package among other encodings, signals, loggers and missing libraries."""

import json
import os
import signal
import subprocess
import sys

import pytest

import wde_rs as wde
from tests.stored import FORMAT1, copied
from tests.test_folder import posix, started


def command(*words, encoding="utf-8", **variables):
    return subprocess.run(
        [sys.executable, "-m", "wde_rs", *words],
        env=os.environ | {"PYTHONIOENCODING": encoding} | variables,
        capture_output=True,
        encoding=encoding,
    )


@pytest.mark.parametrize(
    ("encoding", "squared", "sign"), [("cp1252", "²", "±"), ("ascii", "^2", "+/-")]
)
def test_other_encodings_stay_readable(tmp_path, encoding, squared, sign):
    assert f"Deltachi{squared} against LambdaCDM" in command("--help", encoding=encoding).stdout
    words = "run", "desi-w0wa", "--max-steps", "10", "--triangle", "--out", tmp_path
    stopped = command(*words, encoding=encoding)
    assert stopped.returncode == 1
    assert sign in stopped.stdout
    assert "Rhat" in stopped.stdout
    assert "Rhat" in stopped.stderr
    assert (tmp_path / "triangle.png").exists()


def test_a_missing_mpi_library_is_named(tmp_path):
    pytest.importorskip("mpi4py")
    result = command("significance", "desi-w0wa", "--mpi", MPI4PY_LIBMPI=str(tmp_path / "none"))
    assert result.returncode == 2
    assert "needs an MPI library" in result.stderr
    assert "Traceback" not in result.stderr


SLOW_CAMB = """
import time
from wde_rs import cli
from wde_rs._util import workers
from wde_rs.analysis import verification

def work(task):
    if task == 0:
        print("working", flush=True)
    time.sleep(600)

verification.verify = lambda *_: workers.spread(work, range({tasks}), workers.processes(2))
cli.script()
"""


@posix
@pytest.mark.parametrize(("name", "tasks"), [("SIGINT", 1), ("SIGINT", 40), ("SIGTERM", 40)])
def test_a_signal_to_the_workers_too_ends_without_a_traceback(tmp_path, name, tasks):
    process = subprocess.Popen(
        [sys.executable, "-c", SLOW_CAMB.format(tasks=tasks), "verify", copied("nuts", tmp_path)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    assert process.stdout.readline() == "working\n"
    os.killpg(process.pid, getattr(signal, name))
    try:
        assert process.communicate(timeout=30) == ("", "wde: interrupted.\n")
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
    assert process.returncode == 130


@posix
def test_sigterm_stops_a_run_as_ctrl_c_does(tmp_path):
    process = started(tmp_path, "desi-horndeski", "--ess", "200000", "--threads", "1")
    process.terminate()
    assert "--resume continues it" in process.communicate(timeout=60)[1]
    assert process.returncode == 130


def test_summaries_leave_logging_and_getdist_alone():
    code = f"""
import logging, getdist, wde_rs as wde
logging.disable(logging.DEBUG)
run = wde.load({str(FORMAT1 / "nuts")!r})
run.summary(), run.triangle()
print(logging.root.manager.disable, logging.root.handlers, getdist.chains.print_load_details)
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "10 [] True\n"


def test_the_command_skips_slow_imports_and_gives_the_same_limits(tmp_path):
    code = f"""
import sys
from wde_rs.cli import main
main(["run", "desi-bins", "--out", {str(tmp_path)!r}])
assert not {{"scipy.stats", "polars", "pytest"}} & sys.modules.keys()
from scipy.stats import norm
assert norm.cdf(0) == 0.5
"""
    subprocess.run([sys.executable, "-c", code], check=True)
    written = json.loads((tmp_path / "summary.json").read_text())["parameters"]
    assert written == wde.load(tmp_path).statistics
