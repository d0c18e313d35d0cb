"""Arguments that several commands share."""

import argparse
import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wde_rs._core import set_threads
from wde_rs.cli import startup

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from wde_rs.api.posterior import Posterior
    from wde_rs.spec.settings import Settings

    Commands = argparse._SubParsersAction[argparse.ArgumentParser]
else:
    Commands = Any

Action = Callable[[argparse.Namespace], int | None]


def command(commands: Commands, name: str, action: Action) -> argparse.ArgumentParser:
    """A command that does `action`, whose docstring is its help."""
    parser = commands.add_parser(name, help=action.__doc__, description=action.__doc__)
    parser.set_defaults(run=action)
    return parser


def parallel(parser: argparse.ArgumentParser, *, workers: bool = True) -> None:
    """Give a command threads and, with `workers`, `args.executor` for CAMB and mocks."""
    group = parser.add_argument_group("parallel work")
    group.add_argument("--threads", type=int, metavar="N", help="default: one for each core")
    parser.set_defaults(workers=None, mpi=False)
    if workers:
        either = group.add_mutually_exclusive_group()
        either.add_argument("--workers", type=int, metavar="N", help="processes for CAMB and mocks")
        either.add_argument("--mpi", action="store_true", help="under mpiexec, use its ranks")
    action = parser.get_default("run")

    def run(args: argparse.Namespace) -> int | None:
        set_threads(args.threads)
        with _executor(args) as args.executor:
            # Under MPI, every rank but the first has now done its share.
            return None if args.mpi and args.executor is None else action(args)

    parser.set_defaults(run=run)


def _executor(args: argparse.Namespace) -> contextlib.AbstractContextManager[Executor | None]:
    from wde_rs._util.workers import mpi_ranks, processes

    if args.mpi:
        return mpi_ranks()
    return contextlib.nullcontext(None if args.workers is None else processes(args.workers))


def output(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument("--out", type=Path, metavar="DIR", help=f"default: runs/{default}")
    parser.add_argument("--overwrite", action="store_true", help="replace earlier results in DIR")


def settings(parser: argparse.ArgumentParser, *, optional: bool = False) -> None:
    count = "?" if optional else None
    parser.add_argument("settings", nargs=count, metavar="SETTINGS", help="a TOML file or a preset")
    group = parser.add_argument_group("in place of the settings' [sampler]")
    group.add_argument("--method", help="auto, emcee, nuts or nested")
    for name in ("--seed", "--ess", "--max-steps"):
        group.add_argument(name, type=int, metavar="N")


def chosen(args: argparse.Namespace) -> Settings:
    """The settings that `args.settings` names, if any, with the sampler's options."""
    from msgspec.structs import replace

    from wde_rs.spec import presets
    from wde_rs.spec.settings import checked, plain, read

    is_preset = args.settings in presets.names()
    if args.settings is None:
        found = checked({"data": [], "sampler": {"seed": 1}})
    elif (own := Path(args.settings, "settings.toml")).is_file() and not is_preset:
        raise ValueError(f"{args.settings} is a run's folder: give its settings, {own}")
    elif (path := Path(args.settings)).is_file() or path.suffix or path.name != args.settings:
        found = read(path)
    else:
        found = presets.preset(args.settings)
    asked = plain({name: getattr(args, name, None) for name in found.sampler.__struct_fields__})
    sampler = checked({"data": [], "sampler": plain(found.sampler) | asked}).sampler
    return replace(found, sampler=sampler)


def posterior(args: argparse.Namespace) -> Posterior:
    from wde_rs.api.posterior import Posterior

    startup.spare_numpy()
    settings = chosen(args)
    if settings.grid and not settings.data:
        raise ValueError(f"{args.settings} holds a grid: run it with `wde compare`")
    return Posterior.from_settings(settings, executor=args.executor)
