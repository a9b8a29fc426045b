import pytest

from salnode import Calibration, Settings
from salnode.settings import PRESETS, parse_assignment
from tools import settings_page

ROS_YAML = """image_width: 640
image_height: 480
camera_matrix: {rows: 3, cols: 3, data: [500, 0, 320, 0, 500, 240, 0, 0, 1]}
distortion_model: plumb_bob
distortion_coefficients: {rows: 1, cols: 5, data: [-0.3, 0.1, 1e-05, 0, 0]}
"""


@pytest.mark.parametrize("preset", PRESETS)
def test_toml_reads_back(preset, tmp_path):
    (tmp_path / "lens.yaml").write_text(ROS_YAML)
    changes = {"weights.hue": 2, "cameras.a.b/ü.ignore": [[0, 0, 0.5, 0.5]], "camera.calibration": "lens.yaml"}
    settings = Settings.preset(preset).changed(changes, folder=tmp_path)
    (tmp_path / "s.toml").write_text(settings.to_toml(), encoding="utf-8")
    assert Settings.load(tmp_path / "s.toml") == settings
    assert settings.for_camera("a.b/ü").camera.calibration.d[2] == 1e-5


def test_files_saved_on_windows_and_paths_beside_the_file(tmp_path):
    (tmp_path / "lens.yaml").write_text(ROS_YAML, encoding="utf-8-sig", newline="\r\n")
    (tmp_path / "s.toml").write_text('[camera]\ncalibration = "lens.yaml"\n', encoding="utf-8-sig", newline="\r\n")
    assert Settings.load(tmp_path / "s.toml", preset="faces").camera.calibration.k[0] == 500


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"weights.hu": 1}, "weights.hu: no such key; did you mean weights.hue"),
        ({"weights": {"hue": "red"}}, "weights.hue: expected float"),
        ({"weights.hue": float("nan")}, "weights.hue"),
        ({"segmentation.cut": 2}, "segmentation.cut: expected float <= 1"),
        ({"ranking.combine": "sum"}, "ranking.combine: expected one of"),
        ({"preset": "best"}, "preset: no preset is called 'best'"),
        ({"cameras.front.fov": 60}, "cameras.front.fov: no such key"),
        ({"cameras.front.weights.hu": 1}, "cameras.front.weights.hu: no such key"),
        ({"cameras.front.preset": "best"}, "cameras.front.preset: no preset"),
        ({"camera.zones.gate.points": [[0, 0], [1, 1]]}, "camera.zones.*.points: expected array of length >= 3"),
        ({"weights": 3}, "weights: expected"),
        ({"camera.calibration": "absent.yaml"}, "absent.yaml"),
    ],
)
def test_errors_name_the_key(changes, message):
    with pytest.raises(ValueError, match=message):
        Settings().changed(changes)


@pytest.mark.parametrize("key", ["camera.calibration", "models.context", "cameras.front.models.context"])
def test_a_remote_change_cannot_name_a_file(key, tmp_path):
    (tmp_path / "lens.yaml").write_text(ROS_YAML)
    with pytest.raises(ValueError, match=key):
        Settings().changed({key: str(tmp_path / "lens.yaml")}, folder=None)


def test_a_new_preset_keeps_the_cameras_and_nothing_else():
    settings = Settings().changed({"camera.fov_deg": 60, "weights.hue": 9}).changed({"preset": "published"})
    assert settings == Settings.preset("published").changed({"camera.fov_deg": 60})


def test_any_setting_and_the_preset_can_differ_by_camera(tmp_path):
    changes = {"gaze.dwell_s": 3, "cameras.10.0.0.5.preset": "monitor", "cameras.10.0.0.5.weights.person": 7}
    settings = Settings().changed(changes | {"cameras.gaze.tracking.enabled": False})
    assert settings.for_camera("10.0.0.5") == Settings.preset("monitor").changed({"weights.person": 7})
    assert settings.for_camera("gaze") == Settings().changed({"gaze.dwell_s": 3, "tracking.enabled": False})
    assert settings.for_camera("other") == Settings().changed({"gaze.dwell_s": 3})
    (tmp_path / "s.toml").write_text(settings.to_toml())
    assert Settings.load(tmp_path / "s.toml") == settings
    undone = settings.changed({"cameras.10.0.0.5.weights.person": None, "cameras.gaze": False})
    assert undone.for_camera("10.0.0.5") == Settings.preset("monitor") and list(undone.cameras) == ["10.0.0.5"]


def test_zones_are_added_changed_and_removed_by_name():
    corner = {"points": [[0, 0], [1, 0], [0, 1]]}
    settings = Settings().changed({"camera.zones.all": corner, "cameras.a.b.zones.No. 5": corner})
    settings = settings.changed(
        {"cameras.a.b.zones.No. 5.kinds": ["person"], "cameras": {"a.b": {"zones": {"x": corner}}}}
    )
    assert {name: zone.kinds for name, zone in settings.for_camera("a.b").camera.zones.items()} == {
        "all": (),
        "No. 5": ("person",),
        "x": (),
    }
    assert list(
        settings.changed({"cameras.a.b.zones.x": False, "camera.zones.all": None}).for_camera("a.b").camera.zones
    ) == ["No. 5"]


def test_an_uncalibrated_ros_file_is_refused(tmp_path):
    (tmp_path / "lens.yaml").write_text(ROS_YAML.replace("500", "0"))
    with pytest.raises(ValueError, match="focal"):
        Calibration.load(tmp_path / "lens.yaml")


def test_flags_are_toml_or_text():
    assert parse_assignment("a.b = [1, 2]") == {"a.b": [1, 2]}
    assert parse_assignment("preset=faces") == {"preset": "faces"}


def test_every_setting_says_what_it_does():
    assert all(declared.help.endswith(".") for declared in Settings.declarations())


def test_the_reference_page_is_current():
    assert settings_page.PAGE.read_text(encoding="utf-8") == settings_page.page(), "run: python -m tools.settings_page"
