import json
import os

import pytest
from click.testing import CliRunner

from salnode.apps.cli import program
from tests.support.processes import run_salnode
from tests.support.visits import append_lines, line


@pytest.fixture
def folder(tmp_path):
    append_lines(
        tmp_path / "events.jsonl",
        line(0, "appear", 1, alert=True, snapshot="snapshots-000001/000000.jpg"),
        line(4.5, "leave", 1),
        line(3600, "appear", 2, camera="ya\x1b[2Jrd\n", thing="animal", zones=["lawn"]),
    )
    return tmp_path


def test_visits_are_listed_in_local_time_and_names_stay_text(folder):
    done = run_salnode("events", folder, env=os.environ | {"TZ": "EAST-2"})
    assert [row.split() for row in done.stdout.splitlines()[1:]] == [
        ["2030-05-06", "14:00:00", "4.5", "door", "person", "-", "alert", f"{folder}/snapshots-000001/000000.jpg"],
        ["2030-05-06", "15:00:00", "open", r"'ya\x1b[2Jrd\n'", "animal", "lawn", "-", "-"],
    ]


@pytest.mark.parametrize(
    ("flags", "ids"),
    [
        ("", [1, 2]),
        ("--camera door", [1]),
        ("--kind animal --kind vehicle", [2]),
        ("--zone lawn", [2]),
        ("--alerts", [1]),
        ("--last 1", [2]),
        ("--since 2030-05-06T12:30Z", [2]),
        ("--since 5000w --until 2030-05-06T14:30+02:00", [1]),
        ("--until 2020-01-01", []),
    ],
)
def test_filters(folder, flags, ids):
    done = CliRunner().invoke(program, ["events", str(folder), "--json", *flags.split()])
    assert (done.exit_code, [json.loads(text)["id"] for text in done.output.splitlines()]) == (0, ids)


def test_a_wrong_folder_or_time_is_named(folder):
    assert "not a folder with an event log" in CliRunner().invoke(program, ["events", str(folder / "no")]).output
    assert "'soon' is not like" in CliRunner().invoke(program, ["events", str(folder), "--since", "soon"]).output
