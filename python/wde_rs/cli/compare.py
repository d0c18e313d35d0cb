"""`wde compare`: a grid of models and data, or one setting varied."""

import argparse
from pathlib import Path

from wde_rs.cli import options, startup

VARIED = ("priors", "joins", "bins", "supernovae", "drop")


def add_commands(commands: options.Commands) -> None:
    parser = options.command(commands, "compare", _compare)
    options.settings(parser, optional=True)
    add = parser.add_argument_group("a grid, in place of the settings' [grid]").add_argument
    add("--models", nargs="+", metavar="KIND", help="see `wde models`")
    add("--data", nargs="+", metavar="A+B", help="combinations of sets")
    add("--extra", nargs="+", metavar="NAME", help="none, mnu, omk, nnu, or several as A+B")
    add("--mocks", type=int, metavar="N", help="for each σ, or 0 (default: 10000)")
    add("--no-evidence", action="store_false", dest="evidence", default=None, help="leave out ln B")
    add("--resume", action="store_true", help="reuse and continue the cells in DIR")
    add = (
        parser.add_argument_group("or one thing to vary")
        .add_mutually_exclusive_group()
        .add_argument
    )
    add("--priors", nargs="+", metavar="PRIOR", help="none, THEORY or THEORY:SHAPE")
    add("--joins", nargs="+", metavar="JOIN", help="step, linear, tanh or gp")
    add("--bins", nargs="+", type=int, metavar="N", help="counts, uniform in a")
    add("--supernovae", nargs="+", metavar="NAME", help="shipped samples")
    add("--drop", action="store_true", help="each data set in turn")
    options.output(parser, "NAME-compare")
    options.parallel(parser)


def _compare(args: argparse.Namespace) -> int:
    """a table and figures of models against data, or of one setting varied"""
    startup.load_samplers()
    from msgspec.structs import asdict

    from wde_rs.api.cells import Work, laid_out
    from wde_rs.api.grid import compare, grid
    from wde_rs.spec.settings import GridSettings

    folder = args.out or Path("runs", f"{Path(args.settings or 'grid').stem}-compare")
    given = {name: getattr(args, name) for name in GridSettings.__struct_fields__}
    given = {name: value for name, value in given.items() if value is not None}
    varied = {name: getattr(args, name) for name in VARIED}
    if any(varied.values()):
        if given or args.resume or not args.settings:
            raise ValueError("varying one thing takes SETTINGS, and none of a grid's options")
        found = compare(options.posterior(args), folder=folder, overwrite=args.overwrite, **varied)
        print(f"{found}\n\nThe figure, the table and the runs are in {folder}.")
        return 0

    settings = options.chosen(args)
    asked = GridSettings(**(asdict(settings.grid or GridSettings()) | given))
    if not (asked.models or asked.data or asked.extra):
        raise ValueError(
            "give --models, --data or --extra, a [grid] in SETTINGS, or one thing to vary"
        )
    cells = laid_out(settings, asked.models, asked.data, asked.extra)
    found = grid(cells, Work(asked.mocks, asked.evidence, folder, args.resume, args.overwrite))
    print(f"{found}\n\nThe tables, the figures, compare.html and the runs are in {folder}.")
    return int(bool(found.failures))
