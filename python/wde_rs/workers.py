"""Spreading slow calls over processes, with a progress bar on a terminal."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager
from typing import TypeVar, cast

from wde_rs import _core

Task = TypeVar("Task")
Result = TypeVar("Result")


def processes(count: int | None = None) -> Executor:
    """Spawned workers of one thread each; by default as many as the core has threads."""
    import loky

    if count is not None and not 1 <= count <= 1024:
        raise ValueError("there must be 1 to 1024 workers")
    pool = loky.get_reusable_executor(count or _core.get_threads(), env={"OMP_NUM_THREADS": "1"})
    return cast(Executor, pool)


def mpi_ranks() -> AbstractContextManager[Executor | None]:
    """An executor over the ranks of `mpiexec`. The others serve the first, and then get None."""
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    try:
        from mpi4py.futures import MPICommExecutor
    except ImportError:
        raise ValueError("MPI needs mpi4py: install wde_rs with its `mpi` extra") from None
    return cast(AbstractContextManager[Executor | None], MPICommExecutor())


def spread(
    work: Callable[[Task], Result],
    tasks: Sequence[Task],
    executor: Executor | None,
    label: str | None = None,
) -> list[Result]:
    """`work` on each task, in order. Without an `executor`, on `processes()`."""
    import loky
    from tqdm import tqdm

    pool = executor or processes()
    try:
        results = pool.map(work, tasks)
        return list(tqdm(results, label, len(tasks), leave=False, disable=None if label else True))
    except KeyboardInterrupt:
        # CAMB does not hear Ctrl-C until it returns.
        if isinstance(pool, loky.ProcessPoolExecutor):
            pool.shutdown(wait=False, kill_workers=True)
        raise
