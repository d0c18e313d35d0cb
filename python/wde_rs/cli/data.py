"""`wde data`: list the shipped data sets, download their publishers' files, and rebuild them."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path


def add_commands(commands: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    data = commands.add_parser("data", help="list, download or rebuild the shipped data sets")
    actions = data.add_subparsers(required=True, metavar="ACTION")

    listing = actions.add_parser("list", help="list the sets, or describe those named")
    listing.set_defaults(run=_list)
    download = actions.add_parser("download", help="fetch and checksum the publishers' files")
    download.set_defaults(run=_download)
    rebuild = actions.add_parser("rebuild", help="build the shipped files from the publishers'")
    rebuild.set_defaults(run=_rebuild)

    for parser in (listing, download, rebuild):
        parser.add_argument("names", nargs="*", metavar="NAME", help="a shipped data set")
    rebuild.add_argument(
        "--out", type=Path, default="rebuilt", metavar="DIR", help="default: rebuilt"
    )
    rebuild.add_argument("--overwrite", action="store_true", help="replace these sets in DIR")
    rebuild.add_argument("--all", action="store_true", help="also Planck's spectra, which run CAMB")


def _list(args: argparse.Namespace) -> None:
    from wde_rs.data.records import catalogue, overlap, record

    for name in args.names or catalogue():
        known = record(name)
        print(f"{name:<15}{known.kind:<9}{known.description}")
        if args.names:
            print(f"  {known.conventions}")
            for citation in known.citations:
                print(f"  Cite: {citation}")
            for other in catalogue():
                if other != name and (reason := overlap(name, other)):
                    print(f"  Not with {other}: {reason}")


def _download(args: argparse.Namespace) -> int:
    from wde_rs.data.publishers import publisher_file
    from wde_rs.data.records import catalogue, record

    failed = False
    for path, file in [
        item for name in args.names or catalogue() for item in record(name).files.items()
    ]:
        try:
            print(publisher_file(path))
        except (OSError, ValueError) as error:
            print(error, file=sys.stderr)
            failed |= bool(file.url or args.names)
    return int(failed)


def _rebuild(args: argparse.Namespace) -> None:
    import msgspec

    from wde_rs._util.files import write
    from wde_rs.data.build.sets import rebuilt
    from wde_rs.data.entries import Shipped
    from wde_rs.data.records import catalogue, record

    names = args.names or [n for n in catalogue() if args.all or record(n).kind != "spectra"]
    spectra = [name for name in names if record(name).kind == "spectra"]
    paths = {name: args.out / f"{name}.json" for name in names}
    for path in paths.values():
        if path.exists() and not args.overwrite:
            raise FileExistsError(f"{path} exists: choose another --out, or pass --overwrite")
    args.out.mkdir(parents=True, exist_ok=True)
    sets = [rebuilt(Shipped(name=name)) for name in names if name not in spectra]
    if spectra:
        from wde_rs.training.shipped import rebuild

        sets += [data for data in rebuild() if data.name in spectra]
    for data in sets:
        write(paths[data.name], msgspec.json.encode(data) + b"\n")
        print(paths[data.name])
