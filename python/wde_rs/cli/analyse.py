"""Commands that question a run."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from wde_rs.cli import options

if TYPE_CHECKING:
    from wde_rs.run import Run


def add_commands(commands: options.Commands) -> None:
    parser = options.command(commands, "significance", _significance)
    parser.add_argument("settings", metavar="RUN", help="a run's folder, a TOML file or a preset")
    parser.add_argument("--mocks", type=int, default=10_000, metavar="N", help="default: 10000")
    parser.add_argument("--seed", type=int, default=0, metavar="N")
    options.parallel(parser)

    for name, action in (("evidence", _evidence), ("verify", _verify), ("report", _report)):
        parser = options.command(commands, name, action)
        parser.add_argument("settings", metavar="RUN", help="a run's folder")
        if name == "verify":
            parser.add_argument("--samples", type=int, default=60, metavar="N", help="default: 60")
        if name == "report":
            parser.add_argument("--out", type=Path, metavar="FILE", help="default: RUN/report.html")
        options.parallel(parser, workers=name == "verify")


def _load(args: argparse.Namespace) -> "Run":
    from wde_rs.posterior import load

    run = load(args.settings)
    run.posterior.executor = args.executor
    return run


def _significance(args: argparse.Namespace) -> None:
    """Δχ² against ΛCDM, with its p-value among mock data"""
    subject = _load(args) if Path(args.settings).is_dir() else options.posterior(args)
    print(subject.significance(args.mocks, args.seed))


def _evidence(args: argparse.Namespace) -> None:
    """the Bayes factor against ΛCDM"""
    print(_load(args).evidence())


def _verify(args: argparse.Namespace) -> int:
    """check a run against CAMB"""
    result = _load(args).verify(args.samples)
    print(result)
    return 0 if result.passed else 1


def _report(args: argparse.Namespace) -> None:
    """write a run as one HTML page"""
    from wde_rs.report import write

    path = args.out or Path(args.settings, "report.html")
    write(_load(args), path)
    print(f"Wrote {path}.")
