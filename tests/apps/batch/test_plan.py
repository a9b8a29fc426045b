import pytest

from salnode.apps.batch.outputs import folder_name
from salnode.apps.batch.plan import make_plan


@pytest.fixture
def plan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a/x.jpg", "a/x.PNG", "a/clip.MOV", "a/notes.txt", "a/deep/x.jpg", "b/x.jpg"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    return lambda *inputs, sequence=False: make_plan(inputs, sequence, lambda _: False, print)


def test_each_file_is_taken_once_under_a_name_of_its_own(plan):
    made = plan("b/x.jpg", "a", "a/../b/x.jpg", "a/x.jpg")
    assert [job.name for job in made.jobs] == ["b/x.jpg", "a/clip.MOV", "a/deep/x.jpg", "a/x.jpg", "a/x.PNG"]
    assert made.passed_over == 1
    assert [job.name for job in plan("b").jobs] == ["x.jpg"]


def test_a_sequence_is_one_job_a_folder(plan):
    jobs = plan("a", sequence=True).jobs
    assert [(job.name, len(job.pictures)) for job in jobs] == [("a/clip.MOV", 0), ("a/deep", 1), ("a", 2)]


def test_nothing_to_do_is_an_error(plan):
    with pytest.raises(ValueError, match="found no pictures"):
        plan("absent")


def test_camera_names_cannot_leave_their_folder_or_meet():
    cameras = ["", ".", "..", "../x", "/", "+", "%", "%2B", "a/b", "a+b", "a b", "a\\b", "\0", "門"]
    names = [folder_name(camera) for camera in cameras]
    assert len(set(names)) == len(cameras)
    assert all(name and not set(name) & set("./\\\0") for name in names)
