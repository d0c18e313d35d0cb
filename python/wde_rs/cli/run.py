"""Commands that start runs."""

import argparse
from pathlib import Path

from wde_rs._util.errors import NotConvergedError
from wde_rs.cli import options, startup


def add_commands(commands: options.Commands) -> None:
    parser = options.command(commands, "run", _run)
    options.settings(parser)
    options.output(parser, "NAME")
    parser.add_argument("--resume", action="store_true", help="continue the run in DIR")
    parser.add_argument("--triangle", action="store_true", help="also draw triangle.png")
    options.parallel(parser)

    parser = options.command(commands, "init", _init)
    parser.add_argument("preset", metavar="PRESET", nargs="?", help="leave out to list them")
    parser.add_argument("--out", type=Path, metavar="FILE", help="default: PRESET.toml")
    parser.add_argument("--overwrite", action="store_true", help="replace FILE")

    options.command(commands, "models", _models)

    parser = options.command(commands, "reproduce", _reproduce)
    parser.add_argument("paper", choices=["desi-dr2", "gerardi2019", "yu2013"])
    options.output(parser, "PAPER")


def _run(args: argparse.Namespace) -> None:
    """sample a posterior, and write its chain, bands, figure and summary"""
    posterior = options.posterior(args)
    startup.load_samplers()
    from wde_rs.output.saving import write_triangle

    folder = args.out or Path("runs", Path(args.settings).stem)
    try:
        run = posterior.sample(folder=folder, resume=args.resume, overwrite=args.overwrite)
    except NotConvergedError as error:
        short = error.run.convergence.steps >= error.run.posterior.settings.sampler.max_steps
        advice = " To go on: --resume --max-steps N" if short else ""
        print(f"{error.run}\n\nThe samples are in {folder}.{advice}")
        if args.triangle:
            write_triangle(error.run, folder)
        raise
    if args.triangle:
        write_triangle(run, folder)
    print(run, "\nPlease cite:", *(f"  {citation}" for citation in run.citations), sep="\n")
    print(f"\nThe results are in {folder}.")


def _models(args: argparse.Namespace) -> None:
    """list the kinds of model, with their formulas and keys"""
    from wde_rs.spec.formulas import listed

    for kind, formula in listed().items():
        print(f"{kind:<20}{formula}")


def _init(args: argparse.Namespace) -> None:
    """write a preset as a commented settings file"""
    from wde_rs.spec import presets
    from wde_rs.spec.settings import as_toml

    if args.preset is None:
        print(*presets.names(), sep="\n")
        return
    text, path = as_toml(presets.preset(args.preset)), args.out or Path(f"{args.preset}.toml")
    if path.exists() and not args.overwrite:
        raise FileExistsError(f"{path} exists: choose another with --out, or pass --overwrite")
    path.write_text(text, encoding="utf-8")
    print(f"Wrote {path}. Edit it, then: wde run {path}")


def _reproduce(args: argparse.Namespace) -> None:
    """redo a paper's tables and figures, beside its printed values"""
    from wde_rs._util.files import output_folder

    if args.paper == "desi-dr2":
        from wde_rs.papers.desi2025 import reproduce
    elif args.paper == "gerardi2019":
        from wde_rs.papers.gerardi2019 import reproduce
    else:
        from wde_rs.papers.yu2013 import reproduce
    folder = output_folder(args.out or Path("runs", args.paper), overwrite=args.overwrite)
    print(f"{reproduce(folder)}\n\nThe tables and figures are in {folder}.")
