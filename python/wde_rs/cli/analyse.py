"""Commands that question a run."""

import argparse
import os
from pathlib import Path
from typing import TYPE_CHECKING, cast

from wde_rs.cli import options, startup

if TYPE_CHECKING:
    from msgspec import Struct

    from wde_rs.api.posterior import Posterior
    from wde_rs.api.run import Run


def add_commands(commands: options.Commands) -> None:
    parser = options.command(commands, "significance", _significance)
    parser.add_argument("settings", metavar="RUN", help="a run's folder, a TOML file or a preset")
    parser.add_argument("--mocks", type=int, default=10_000, metavar="N", help="default: 10000")
    parser.add_argument("--seed", type=int, default=0, metavar="N")
    options.parallel(parser)

    parser = options.command(commands, "tension", _tension)
    parser.add_argument("settings", metavar="RUN", help="a run's folder, a TOML file or a preset")
    parser.add_argument("sets", nargs="*", metavar="SET", help="default: each against the rest")
    parser.add_argument("--mocks", type=int, default=10_000, metavar="N", help="default: 10000")
    parser.add_argument("--seed", type=int, default=0, metavar="N")
    options.output(parser, "NAME-tension")
    options.parallel(parser)

    parser = options.command(commands, "drivers", _drivers)
    parser.add_argument("settings", metavar="RUN", help="a run's folder, a TOML file or a preset")
    options.output(parser, "NAME-drivers")
    options.parallel(parser, workers=False)

    for name, action in (("evidence", _evidence), ("verify", _verify), ("report", _report)):
        parser = options.command(commands, name, action)
        parser.add_argument("settings", metavar="RUN", help="a run's folder")
        if name == "verify":
            parser.add_argument("--samples", type=int, default=60, metavar="N", help="default: 60")
        if name == "report":
            parser.add_argument("--out", type=Path, metavar="FILE", help="default: RUN/report.html")
            parser.add_argument("--overwrite", action="store_true", help="replace any FILE")
        options.parallel(parser, workers=name == "verify")


def _load(args: argparse.Namespace) -> Run:
    from wde_rs.api.posterior import load

    startup.load_samplers()
    run = load(args.settings)
    run.posterior.executor = args.executor
    return run


def _show(result: Struct, run: Run, name: str) -> None:
    """Print a result, and the one that stays on record if that is another."""
    import msgspec

    print(result)
    if run.analyses[name] != msgspec.to_builtins(result):
        kept = msgspec.convert(run.analyses[name], type(result))
        print(f"The run keeps its stronger record:\n{kept}")


def _significance(args: argparse.Namespace) -> None:
    """Δχ² against ΛCDM, with its p-value among mock data"""
    if Path(args.settings).is_dir():
        run = _load(args)
        _show(run.significance(args.mocks, args.seed), run, "significance")
    else:
        print(options.posterior(args).significance(args.mocks, args.seed))


def _questioned(args: argparse.Namespace, name: str) -> tuple[Posterior, Path]:
    """The posterior of a run or of settings, and a folder for the answer."""
    from wde_rs._util.files import output_folder

    posterior = _load(args).posterior if Path(args.settings).is_dir() else options.posterior(args)
    folder = args.out or Path("runs", f"{Path(args.settings).stem}-{name}")
    return cast("Posterior", posterior), output_folder(folder, overwrite=args.overwrite)


def _tension(args: argparse.Namespace) -> int:
    """whether some data sets agree with the rest"""
    startup.load_samplers()
    from wde_rs._util.files import write
    from wde_rs.api.tension import tensions

    posterior, folder = _questioned(args, "tension")
    lines, status = [], 0
    for k, tension in enumerate(tensions(posterior, args.sets or None, args.mocks, args.seed), 1):
        lines.append(str(tension))
        try:
            lines[-1] += f"\n{tension.suspiciousness}"
            write(folder / f"tension-{k}.png", tension.plot())
        except ValueError as error:
            lines[-1], status = f"{lines[-1]}\nThere is no figure, as {error}.", 1
        print(lines[-1], end="\n\n", flush=True)
    write(folder / "tension.txt", "\n\n".join(lines) + "\n")
    print(f"These and the figures are in {folder}.")
    return status


def _drivers(args: argparse.Namespace) -> None:
    """which data drive Δχ² against ΛCDM"""
    from wde_rs._util.files import write

    posterior, folder = _questioned(args, "drivers")
    found = posterior.drivers()
    write(folder / "drivers.csv", found.table)
    write(folder / "drivers.png", found.plot())
    print(f"{found}\n\nThe table and the figure are in {folder}.")


def _evidence(args: argparse.Namespace) -> None:
    """the Bayes factor against ΛCDM"""
    run = _load(args)
    _show(run.evidence(), run, "evidence")


def _verify(args: argparse.Namespace) -> int:
    """check a run against CAMB"""
    run = _load(args)
    result = run.verify(args.samples)
    _show(result, run, "verify")
    return 0 if result.passed and run.analyses["verify"]["passed"] else 1


def _report(args: argparse.Namespace) -> None:
    """write a run as one HTML page"""
    run, folder = _load(args), Path(args.settings)
    from wde_rs.output.report import write

    path = args.out or (folder if os.access(folder, os.W_OK) else Path()) / "report.html"
    write(run, path, overwrite=args.overwrite)
    print(f"Wrote {path}.")
