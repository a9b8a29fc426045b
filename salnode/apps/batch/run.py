"""A whole run: hand out the jobs that are left, show progress, and gather the lines in order."""

import logging
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Executor, Future, wait
from pathlib import Path

from msgspec import Struct
from tqdm import tqdm

from salnode.apps.batch.folder import Outcome, OutputFolder, is_output
from salnode.apps.batch.job import check_start, run_job
from salnode.apps.batch.options import Options
from salnode.apps.batch.plan import Job, make_plan
from salnode.apps.batch.workers import dask_workers, local_workers
from salnode.sources.files import printable
from salnode.system import stopping

log = logging.getLogger(__name__)

_IN_FLIGHT = 512
_BAR = "{percentage:3.0f}%|{bar}| {desc} [{elapsed}<{remaining}]"


class Summary(Struct):
    """`files` gave results. `passed_over` were of other kinds."""

    files: int = 0
    frames: int = 0
    problems: int = 0
    passed_over: int = 0


def analyze_files(
    inputs: Sequence[str],
    out: Path,
    options: Options,
    *,
    resume: bool = False,
    overwrite: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Summary:
    """Analyse every frame under `inputs` into `out`. A bad input is logged and counted; it stops nothing."""
    summary = Summary()

    def on_error(problem: str) -> None:
        summary.problems += 1
        with tqdm.external_write_mode():
            log.error("%s", problem)

    plan = make_plan(inputs, options.sequence, is_output, on_error)
    summary.passed_over = plan.passed_over
    out = out.absolute()
    with (
        dask_workers(scheduler) if scheduler else local_workers(workers, options.settings) as executor,
        OutputFolder(
            out, plan, options, resume, overwrite, lambda: executor.submit(check_start, plan.jobs, options).result()
        ) as folder,
    ):
        outcomes = dict(folder.finished)
        left = [job for job in plan.jobs if job.key not in outcomes]
        done = len(plan.jobs) - len(left)
        if done:
            log.info("resuming: %d of %d files are done", done, len(plan.jobs))
        unmerged = deque(plan.jobs)
        with tqdm(total=len(plan.jobs), initial=done, bar_format=_BAR, disable=None, miniters=0, smoothing=0) as bar:
            for finished in _run_all(executor, left, options, out):
                outcomes.update((outcome.key, outcome) for outcome in finished)
                while unmerged and unmerged[0].key in outcomes:
                    job = unmerged.popleft()
                    outcome = outcomes.pop(job.key)
                    folder.merge(outcome)
                    summary.files += outcome.frames > 0
                    summary.frames += outcome.frames
                    for problem in outcome.problems:
                        on_error(f"{printable(job.given)}: {printable(problem)}")
                done += len(finished)
                under_way = 0 if finished else folder.parts.progress()
                bar.set_description_str(f"{done}/{len(plan.jobs)} files", refresh=False)
                bar.update(max(0, min(done + under_way, len(plan.jobs)) - bar.n))
        folder.complete()
    return summary


def _run_all(executor: Executor, jobs: list[Job], options: Options, out: Path) -> Iterator[list[Outcome]]:
    """The outcomes as they come, and an empty list at the start and whenever none has come for a moment.

    A signal raises `KeyboardInterrupt` here, where all that has come is safely merged.
    """
    stop = stopping.defer()
    waiting = deque(jobs)
    running: set[Future[Outcome]] = set()
    yield []
    while waiting or running:
        while waiting and len(running) < _IN_FLIGHT:
            running.add(executor.submit(run_job, waiting.popleft(), options, out))
        finished, running = wait(running, timeout=0.25, return_when=FIRST_COMPLETED)
        if stop.is_set():  # first, since the signal may have ended the workers too
            raise KeyboardInterrupt
        try:
            yield [future.result() for future in finished]
        except CancelledError:
            raise ValueError("the scheduler has gone; run this again to resume") from None
