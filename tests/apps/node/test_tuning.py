import logging
import os
import re
import signal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from salnode.apps.node.tuning import TuningFile, name_overridden
from salnode.settings import Settings, chosen_settings
from tests.support.processes import START_DEADLINE_S, free_endpoint, run_salnode, wait_until

TRIANGLE = [[0, 0], [1, 0], [1, 1]]
MONITOR = Settings.preset("monitor").changed({"cameras.yard.zones.lawn.points": TRIANGLE})
CHANGES = [
    {"preset": "faces"},
    {"weights.hue": 2},
    {"events.min_area": 0.25},
    {"cameras": {"a.b": {"zones": {"c.d": {"points": TRIANGLE}}}}},
    {"cameras.yard.zones.lawn": None},
    {"cameras.yard": None},
    {"cameras.yard.preset": "default"},
    {"cameras.door.gaze.dwell_s": 4},
]


def restarted(path, started, tuning, then):
    TuningFile(path, started).keep(started.changed(tuning))
    return TuningFile(path, then).restore()


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(st.lists(st.sampled_from(CHANGES), max_size=4))
def test_any_tuning_comes_back(tmp_path_factory, steps):
    path, tuned = tmp_path_factory.mktemp("state") / "tuning.json", MONITOR
    for changes in steps:
        (file := TuningFile(path, MONITOR)).keep(file.restore().changed(changes))
        tuned = tuned.changed(changes)
    restored = TuningFile(path, MONITOR).restore()
    assert all(restored.for_camera(name) == tuned.for_camera(name) for name in ("a.b", "yard", "door", "other"))


def test_an_edited_line_wins_and_is_named_once_and_the_rest_stays(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    edits = {"weights.hue": 3, "cameras.door.fov_deg": 70}
    tuning = {"weights.hue": 2, "gaze.dwell_s": 9, "cameras.door.ignore": [[0, 0, 1, 0.5]]}
    found = restarted(tmp_path / "t", MONITOR, tuning, edited := MONITOR.changed(edits))
    assert found == MONITOR.changed(tuning | edits) == TuningFile(tmp_path / "t", edited).restore()
    assert re.findall(r"(\S+: \S+) was tuned live, and is overridden", caplog.text) == ["weights.hue: 2.0"]
    assert "gaze.dwell_s = 9.0 (not " in caplog.text


def test_two_presets_are_not_mixed(tmp_path):
    found = restarted(tmp_path / "t", Settings(), {"preset": "faces", "camera.fov_deg": 70}, Settings.preset("monitor"))
    assert found == Settings.preset("monitor").changed({"camera.fov_deg": 70})


@pytest.mark.parametrize("text", ["{", '{"version": 2}', '{"version": 1, "started": {}, "tuned": {}}'])
def test_a_broken_file_is_set_aside(tmp_path, text, caplog):
    (tmp_path / "t").write_text(text)
    assert TuningFile(tmp_path / "t", MONITOR).restore() == MONITOR
    assert (tmp_path / "t.bad").read_text() == text and "cannot be used" in caplog.text


def test_a_place_that_cannot_be_written_stops_nothing(tmp_path, caplog):
    (tmp_path / "file").touch()
    assert restarted(tmp_path / "file" / "t", MONITOR, {"weights.hue": 2}, MONITOR) == MONITOR
    assert "will not survive a restart" in caplog.text


def test_a_value_of_the_config_file_that_a_line_overrides_is_named(tmp_path, caplog):
    (config := tmp_path / "saved.toml").write_text("preset = 'faces'\n[weights]\nhue = 2\nsize = 1")
    name_overridden(config, chosen_settings("monitor", config, ["weights.hue=3", "weights.size=1", "gaze.dwell_s=9"]))
    assert [message.split(" in ")[0] for message in caplog.messages] == ['preset: "faces"', "weights.hue: 2.0"]


def test_tuning_survives_a_crash_under_the_launcher(tmp_path, start):
    output, file = free_endpoint(), tmp_path / "launch.toml"
    file.write_text(f"version = 1\n[node]\ninput = '{free_endpoint()}'\noutput = '{output}'\nsettings.weights.hue = 1")
    launcher = start("launch", file, env=os.environ | {"XDG_STATE_HOME": str(tmp_path / "state")})
    launcher.wait_for_log("ready:")
    tuned = run_salnode("set", "--input", output, "--timeout", 60, "weights.hue=2").stdout
    os.kill(int(re.search(r"started as process (\d+)", launcher.stderr)[1]), signal.SIGKILL)
    wait_until(lambda: launcher.stderr.count("ready:") == 2, "a restart", START_DEADLINE_S)
    assert "hue = 2" in tuned and run_salnode("set", "--input", output, "--timeout", 60).stdout == tuned
    assert re.search(r"kept in .*state/salnode/tuning-\w+\.json: weights.hue = 2.0 \(not 1.0\)", launcher.stderr)
