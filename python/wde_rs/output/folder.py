"""Who may change a run's folder, and how one run replaces another.

Whoever samples or saves has `held` the folder throughout. Each change to several files, and each
reading of them, also takes a short lock. The locks are the system's, and end with their process.

A new run is made in STAGED, which is renamed READY once it is whole. From then on READY is the
folder's run, until all of it has been copied in. So a kill leaves the old run or the new one.
"""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from wde_rs._util.files import PRIVATE, atomic, contents, output_folder, sweep
from wde_rs.engine.compiled import LogPosterior
from wde_rs.output import description, layout
from wde_rs.output.layout import POSTERIOR, READY, SETTINGS, SPENT, STAGED, SUMMARY


def holds_run(folder: Path) -> bool:
    """Whether the `posterior.json` in `folder` is a run's, and not a user's export."""
    sampled = any((folder / name).exists() for name in (SUMMARY, layout.CHECKPOINT, layout.CHAIN))
    return (folder / POSTERIOR).exists() and (sampled or bool(description.own_settings(folder)))


def _in_use(folder: Path) -> bool:
    return any(folder.glob(f"{PRIVATE}*"))


def _require_room(folder: Path, overwrite: bool, resume: bool) -> None:
    if resume and (holds_run(folder) or holds_run(folder / STAGED)):
        return
    for name in (SETTINGS, POSTERIOR):
        if (folder / name).exists() and not holds_run(folder):
            raise FileExistsError(
                f"{folder} is not a run's folder, and a run would replace its {name}: "
                "choose another folder"
            )
    output_folder(folder, overwrite=overwrite)


@contextmanager
def held(folder: Path, *, overwrite: bool, resume: bool = False) -> Iterator[None]:
    """Take `folder` for a run, creating it, and clear up after any that was killed there."""
    if not _in_use(folder):  # a folder that is refused gets no lock files
        _require_room(folder, overwrite, resume)
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(folder / layout.RUN_LOCK, timeout=0))
        except Timeout:
            raise BlockingIOError(
                f"{folder} is in use by another run: wait for it, stop it, or choose another folder"
            ) from None
        with writing(folder):
            sweep(folder)
            sweep(folder / STAGED)
            _require_room(folder, overwrite, resume)
        yield


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    """The short lock, with any swap that was cut short finished."""
    if not folder.is_dir():
        raise FileNotFoundError(f"{folder} is gone")
    with FileLock(folder / layout.WRITE_LOCK):
        _copy_in(folder)
        yield


@contextmanager
def reading(folder: Path) -> Iterator[Path]:
    """Where the folder's run is. One that cannot be written to is read as it stands."""
    with ExitStack() as stack:
        if _in_use(folder):
            with suppress(OSError):
                stack.enter_context(writing(folder))
        yield folder / READY if (folder / READY).is_dir() else folder


def stage(posterior: LogPosterior, folder: Path) -> Path:
    """Begin a run beside that of a `held` folder, in place of any begun before."""
    if (folder / STAGED).exists():
        with writing(folder):
            _discard(folder / STAGED)
    (folder / STAGED).mkdir()
    description.write_posterior(posterior, folder / STAGED)
    return folder / STAGED


def swap(folder: Path) -> None:
    """Make the staged run the folder's."""
    with writing(folder):
        (folder / STAGED).rename(folder / READY)
        _copy_in(folder)


def _clear(folder: Path) -> None:
    for name in layout.RESULTS:
        (folder / name).unlink(missing_ok=True)
    layout.remove_report(folder)


def _discard(inner: Path) -> None:
    shutil.rmtree(inner.rename(inner.with_name(SPENT)))


def _copy_in(folder: Path) -> None:
    if (folder / SPENT).exists():
        shutil.rmtree(folder / SPENT)
    if not (ready := folder / READY).exists():
        return
    _clear(folder)
    description.write_settings((ready / SETTINGS).read_bytes(), folder)
    for path in sorted(contents(ready), key=lambda path: path.name == SUMMARY):
        if not path.name.startswith("settings."):
            with atomic(folder / path.name) as scratch:
                shutil.copyfile(path, scratch)
    _discard(ready)
