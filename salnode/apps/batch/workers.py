"""Who runs the jobs: this machine's cores, or a Dask cluster."""

import logging
import signal
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor
from contextlib import contextmanager, suppress
from multiprocessing.connection import wait
from multiprocessing.context import SpawnContext
from multiprocessing.process import BaseProcess
from typing import Any

from salnode.settings import Settings
from salnode.system.children import SPAWN, cores, describe_exit

CONNECT_TIMEOUT_S = 10

log = logging.getLogger(__name__)


class _KeepingContext(SpawnContext):
    """Keeps the processes that a pool starts, since the pool does not tell how one ended."""

    def __init__(self) -> None:
        self.processes: list[BaseProcess] = []

    def Process(self, *arguments: Any, **options: Any) -> BaseProcess:  # type: ignore[override]
        self.processes.append(SPAWN.Process(*arguments, **options))
        return self.processes[-1]


@contextmanager
def local_workers(count: int | None, settings: Settings) -> Iterator[Executor]:
    """Up to `count` processes, by default one a core. They are killed on leaving, since any job can be done again."""
    context, ended = _KeepingContext(), list[BaseProcess]()
    try:
        with ProcessPoolExecutor(count or cores(), context, _start_worker, (settings,)) as pool:
            try:
                yield pool
            finally:
                started = [worker for worker in context.processes if worker.pid]
                ended = [worker for worker in started if wait([worker.sentinel], 0)]
                for worker in started:
                    worker.kill()
    except BrokenExecutor:
        # A pool that has lost one worker terminates the others.
        statuses = (worker.exitcode for worker in ended if worker.exitcode not in (None, -signal.SIGTERM))
        raise ValueError(f"a worker {describe_exit(next(statuses, 0) or 0)}; run this again to resume") from None


def _start_worker(settings: Settings) -> None:
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    from salnode.vision.warmup import warm_up

    with suppress(ValueError, OSError):  # such as a missing model, which the first job reports
        warm_up(settings)


@contextmanager
def dask_workers(address: str) -> Iterator[Executor]:
    """The workers of a running Dask scheduler, which gives a dead worker's jobs to the others."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise ValueError("--scheduler needs salnode's `dask` extra, or `pip install distributed`") from None
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # it logs tracebacks for the faults reported here
    try:
        client: Any = Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)  # type: ignore[no-untyped-call]
    except OSError:
        raise ValueError(f"no Dask scheduler answers at {address}") from None
    with client:
        if not client.nthreads():
            log.warning("the scheduler has no workers yet; waiting for one")
        try:
            yield client.get_executor(pure=False)
        except KilledWorker:
            raise ValueError("several workers died on one file; run this again to resume") from None
        except ImportError as error:
            raise ValueError(f"every worker needs this release of salnode: {error}") from None
