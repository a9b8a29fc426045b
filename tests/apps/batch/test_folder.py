import random
from pathlib import Path

import msgspec
import pytest

from salnode.apps.batch.folder import Outcome, OutputFolder
from salnode.apps.batch.options import Options
from salnode.apps.batch.plan import Job, Plan
from salnode.settings import Settings

OPTIONS = Options(Settings(), ("masks",))


@pytest.fixture
def plan(tmp_path):
    paths = [tmp_path / f"{n}.png" for n in range(8)]
    for path in paths:
        path.touch()
    return Plan(str(tmp_path), [Job(Path(path.name), path, path.name) for path in paths], 0)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def opened(out, plan, options=OPTIONS, resume=False, overwrite=False):
    return OutputFolder(out, plan, options, resume, overwrite, lambda: None)


def work(folder, job):
    draft, outcome = folder.parts.draft(job.key, "try"), Outcome(job.key, job.fingerprint(), 1, [])
    draft.write_text(f"{job.name}\n")
    folder.parts.commit(draft, outcome)
    return outcome


@pytest.mark.parametrize("seed", range(10))
def test_runs_that_die_anywhere_do_each_job_once_and_keep_the_order(out, plan, seed):
    chance, worked = random.Random(seed), []
    while True:
        with opened(out, plan) as folder:
            done = folder.finished
            for job in chance.sample(plan.jobs, 3):
                if job.key not in done:
                    done[job.key] = work(folder, job)
                    worked.append(job)
            for job in plan.jobs:
                if job.key not in done or chance.random() < 0.1:
                    break
                folder.merge(done[job.key])
            else:
                break
        for torn in (out / "results.jsonl", out / ".salnode/journal.jsonl"):
            torn.write_bytes(torn.read_bytes() + b'{"half')
    assert (out / "results.jsonl").read_text().split() == [job.name for job in plan.jobs]
    assert sorted(worked) == plan.jobs


def test_only_the_same_run_is_resumed(out, plan):
    with opened(out, plan) as folder:
        folder.merge(work(folder, plan.jobs[0]))
        with pytest.raises(ValueError, match="another run is writing"):
            opened(out, plan, overwrite=True)
    with pytest.raises(ValueError, match="other inputs or options"):
        opened(out, plan, Options(Settings.preset("published"), ("masks",)))
    with pytest.raises(ValueError, match="other inputs or options"):
        opened(out, plan._replace(root="/"))
    plan.jobs[0].path.write_text("new")
    with pytest.raises(ValueError, match=r"0\.png, which has changed"):
        opened(out, plan)
    assert (out / "results.jsonl").read_text() == "0.png\n"


def test_files_that_are_not_ours_are_never_replaced_unasked(out, plan):
    (out / "masks").mkdir(parents=True)
    (out / "masks/truth.png").touch()
    (out / "results.jsonl").write_text("mine")
    with pytest.raises(ValueError, match="not salnode's"):
        opened(out, plan, overwrite=True)
    with pytest.raises(ValueError, match="jsonl is not salnode's"):
        opened(out, plan, Options(Settings()), overwrite=True)
    assert (out / "results.jsonl").read_text() == "mine"
    (out / "results.jsonl").unlink()
    with pytest.raises(ValueError, match="files that are not salnode's"):
        opened(out, plan, overwrite=True)
    opened(out, plan, Options(Settings()), overwrite=True).close()
    assert (out / "masks/truth.png").exists()


def test_overwriting_never_deletes_an_input(out, plan):
    with opened(out, plan) as folder:
        (mask := folder.parts.written.add("masks", "masks/0.png")).touch()
    with pytest.raises(ValueError, match="is an input"):
        opened(out, plan._replace(jobs=[Job(mask, mask, "0.png")]), overwrite=True)
    assert mask.exists()


def test_overwriting_deletes_only_what_a_run_wrote(out, plan):
    with opened(out, plan) as folder:
        for name in ("masks/a/0.png", "masks/b/0.png"):
            folder.parts.written.add("masks", name).touch()
    (out / "masks/a/mine.png").touch()
    opened(out, plan, overwrite=True).close()
    assert sorted((out / "masks").rglob("*")) == [out / "masks/a", out / "masks/a/mine.png"]


def test_a_run_is_resumed_by_its_choices_whatever_the_defaults_were(out, plan):
    def choosing(changes):
        return Options(Settings().changed(changes), ("masks",))

    opened(out, plan, choosing({"crops.side": 50})).close()
    record = msgspec.json.decode((path := out / ".salnode/run.json").read_bytes())
    record["options"]["settings"]["gaze"] = {"dwell_s": 7.5, "since_removed": 1}
    path.write_bytes(msgspec.json.encode(record))
    for other in ({}, {"crops.side": 51}, {"crops.side": 50, "gaze.dwell_s": 3}):
        with pytest.raises(ValueError, match="other inputs or options"):
            opened(out, plan, choosing(other))
    opened(out, plan, choosing({"crops.side": 50})).close()
