"""The output folder, kept so that a run may stop at any moment and be taken up again.

A worker leaves an input's lines among the `Parts`. The run moves them to results.jsonl, in the inputs' order, and then
notes in the journal how long results.jsonl is. Whatever lies past the last note is cut off when a run resumes.
"""

import os
import shutil
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from salnode.apps.batch.options import KINDS, Options
from salnode.apps.batch.plan import Plan
from salnode.apps.batch.run_record import RunRecord
from salnode.apps.batch.written import WrittenFiles
from salnode.sources.files import printable
from salnode.system.locking import lock_or_refuse

RESULTS = "results.jsonl"
STATE = ".salnode"


class Outcome(Struct):
    """How one job went. In the journal, `end` is the length of results.jsonl with its lines in."""

    key: str
    fingerprint: str
    frames: int
    problems: list[str]
    end: int = 0


class Parts:
    """Where workers leave their work."""

    def __init__(self, out: Path) -> None:
        self.folder = out / STATE / "parts"
        self.written = WrittenFiles(out, out / STATE / "written.jsonl")

    def draft(self, key: str, attempt: str) -> Path:
        return self.folder / f"{key}.{attempt}.draft"

    def lines(self, key: str) -> Path:
        return self.folder / f"{key}.jsonl"

    def commit(self, draft: Path, outcome: Outcome) -> None:
        """Make a draft count. A job that gave no frames leaves nothing, and is tried again by a resumed run."""
        (self.folder / f"{outcome.key}.progress").unlink(missing_ok=True)
        if outcome.frames:
            draft.replace(self.lines(outcome.key))
            draft.write_bytes(msgspec.json.encode(outcome))
            draft.replace(self.folder / f"{outcome.key}.done")
        draft.unlink(missing_ok=True)

    def report_progress(self, key: str, share: float) -> None:
        (self.folder / f"{key}.progress").write_text(f"{min(share, 1):.4f}")

    def progress(self) -> float:
        """The shares done of the jobs under way, summed."""
        total = 0.0
        for note in self.folder.glob("*.progress"):
            with suppress(OSError, ValueError):  # it is being rewritten, or has just gone
                total += float(note.read_text())
        return total

    def recover(self) -> list[Outcome]:
        """Drop what was half done, and list what was handed in."""
        self.folder.mkdir(exist_ok=True)
        for leftover in [*self.folder.glob("*.draft"), *self.folder.glob("*.progress")]:
            leftover.unlink(missing_ok=True)
        return [msgspec.json.decode(note.read_bytes(), type=Outcome) for note in self.folder.glob("*.done")]

    def remove(self, key: str) -> None:
        (self.folder / f"{key}.done").unlink()
        self.lines(key).unlink()


def is_output(path: Path) -> bool:
    """Whether a run wrote `path`, which is then no input to another."""
    if path.name != RESULTS and path.name not in KINDS:
        return False
    run = _read_run(path.parent)
    return run is not None and path.name in _made_by(run)


class OutputFolder(ExitStack):
    """An output folder that this run alone writes to. `finished` holds the jobs that need not be done again.

    An unfinished run of the same options is resumed. Any other earlier output raises `ValueError`, unless `resume`
    (add to a finished run) or `overwrite` says what to do. `check_start` is called before anything is deleted, and
    raises if the new run cannot start.
    """

    def __init__(
        self, out: Path, plan: Plan, options: Options, resume: bool, overwrite: bool, check_start: Callable[[], None]
    ) -> None:
        super().__init__()
        self._out, self._state, self.parts = out, out / STATE, Parts(out)
        self._run = RunRecord.of(plan.root, options)
        self._state.mkdir(parents=True, exist_ok=True)
        with ExitStack() as files:
            self._journal = files.enter_context((self._state / "journal.jsonl").open("a+b"))
            lock_or_refuse(self._journal, f"{printable(out)}: another run is writing here")
            self._prepare(plan, resume, overwrite, check_start)
            self._results = files.enter_context((out / RESULTS).open("ab"))
            self.finished = self._recover(plan)
            self._save_run()
            self.push(files.pop_all())

    def merge(self, outcome: Outcome) -> None:
        """Move a finished job's lines to results.jsonl, unless they are there already."""
        if outcome.frames and not outcome.end:
            with self.parts.lines(outcome.key).open("rb") as lines:
                shutil.copyfileobj(lines, self._results)
            self._results.flush()
            outcome.end = os.fstat(self._results.fileno()).st_size
            self._journal.write(msgspec.json.encode(outcome) + b"\n")
            self._journal.flush()
            self.parts.remove(outcome.key)

    def complete(self) -> None:
        self._run.complete = True
        self._save_run()
        shutil.rmtree(self.parts.folder)

    def _prepare(self, plan: Plan, resume: bool, overwrite: bool, check_start: Callable[[], None]) -> None:
        earlier = _read_run(self._out)
        ours = [self._out / name for name in _made_by(earlier) if (self._out / name).exists()]
        if ours and not (self._state / "run.json").exists() and ours[0].stat().st_size:
            raise ValueError(f"{printable(ours[0])} is not salnode's; move it, or choose another --out")
        for folder in (self._out / kind for kind in self._run.options["kinds"]):
            if folder not in ours and folder.exists() and any(folder.iterdir()):
                raise ValueError(f"{printable(folder)} holds files that are not salnode's; choose another --out")
        if overwrite or not ours:
            self._clear(plan, check_start if ours else lambda: None)
        elif earlier is None or (earlier.complete and not resume):
            raise self._refusal("holds earlier results" + ("; --resume adds new files to them" if earlier else ""))
        elif not earlier.is_same_run(self._run):
            raise self._refusal("holds a run with other inputs or options, which only the same command resumes")

    def _clear(self, plan: Plan, check_start: Callable[[], None]) -> None:
        written = self.parts.written.find([self._out / RESULTS, *self.parts.folder.glob("*")])
        inputs = {file.resolve() for job in plan.jobs for file in job.pictures or [job.path]} if written else set()
        if used := next((path for path in written if path.resolve() in inputs), None):
            raise ValueError(f"{printable(used)} is an input, which --overwrite would delete; choose another --out")
        check_start()
        self.parts.written.delete(written)
        self._journal.truncate(0)
        (self._out / RESULTS).unlink(missing_ok=True)
        if self.parts.folder.exists():
            shutil.rmtree(self.parts.folder)

    def _recover(self, plan: Plan) -> dict[str, Outcome]:
        self._journal.seek(0)
        whole = [line for line in self._journal if line.endswith(b"\n")]
        try:
            merged = [msgspec.json.decode(line, type=Outcome) for line in whole]
            finished = {outcome.key: outcome for outcome in [*self.parts.recover(), *merged]}
        except msgspec.DecodeError:
            raise self._refusal("has a damaged journal") from None
        end = merged[-1].end if merged else 0
        if os.fstat(self._results.fileno()).st_size < end:
            raise self._refusal(f"has lost lines of its {RESULTS}")
        for job in plan.jobs:
            if job.key in finished and finished[job.key].fingerprint != job.fingerprint():
                raise self._refusal(f"holds results of {printable(job.given)}, which has changed since")
        self._journal.truncate(sum(map(len, whole)))
        self._results.truncate(end)
        return finished

    def _save_run(self) -> None:
        draft = self._state / "run.draft"
        draft.write_bytes(msgspec.json.encode(self._run))
        draft.replace(self._state / "run.json")

    def _refusal(self, why: str) -> ValueError:
        return ValueError(f"{printable(self._out)} {why}. Choose another --out, or start again with --overwrite")


def _read_run(out: Path) -> RunRecord | None:
    return RunRecord.read(out / STATE / "run.json")


def _made_by(run: RunRecord | None) -> list[str]:
    return [RESULTS, *(kind for kind in KINDS if run and kind in run.options.get("kinds", ()))]
