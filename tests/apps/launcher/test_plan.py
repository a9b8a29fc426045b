"""Reading and checking launch files."""

import shutil
import subprocess
import sys
from pathlib import Path

import click
import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from salnode.apps.cli import load_command, run
from salnode.apps.launcher.arguments import arguments_for, parsed
from salnode.apps.launcher.plan import plan
from salnode.settings import Settings, chosen_settings, read_toml
from salnode.wire.security.keys import KeyFolder
from tests.support.processes import run_salnode

SHIPPED = Path(__file__).parents[3] / "launch"
DOOR = "[[camera]]\nsource = 'demo'\nname = 'door'\n"


def planned(text):
    return plan(msgspec.toml.decode(f"version = 1\n{text}"), load_command)


@pytest.mark.parametrize("name", ["demo", "webcam", "robot", "monitor", "faces", "fleet"])
def test_the_shipped_files_are_valid(name):
    assert {"run", "camera", "view"} <= {
        program.arguments[0] for program in plan(read_toml(SHIPPED / f"{name}.toml"), load_command)
    }


@pytest.mark.parametrize("name", ["network", "senders"])
def test_the_shipped_files_for_other_cameras_are_valid(name, tmp_path, monkeypatch):
    """Planning opens no socket."""
    pytest.importorskip("prometheus_client", reason="needs the metrics extra")
    monkeypatch.setenv("HOME", str(tmp_path))
    KeyFolder(tmp_path / "salnode-keys").create("robot")
    assert [program.label for program in plan(read_toml(SHIPPED / f"{name}.toml"), load_command)] == ["node", "viewer"]


def test_the_manuals_example_is_valid():
    example = (SHIPPED.parent / "docs" / "launch.md").read_text("utf-8").split("```toml")[1].split("```")[0]
    labels = [program.label for program in plan(msgspec.toml.decode(example), load_command)]
    assert labels == ["node", "viewer", "recorder", "camera front", "camera yard"]


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
def test_the_systemd_unit_is_valid(tmp_path):
    unit = tmp_path / "salnode.service"
    unit.write_text((SHIPPED / unit.name).read_text().replace("/opt/salnode/bin/salnode", sys.executable))
    verified = subprocess.run(["systemd-analyze", "verify", "--recursive-errors=no", unit], capture_output=True)
    assert verified.returncode == 0, verified.stderr


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "nothing to launch"),
        ("[veiwer]", "veiwer: no such key; did you mean viewer"),
        ("viewer = 3", "viewer: expected"),
        ("[camera]\nsorce = 0", "camera: sorce: no such key; did you mean source"),
        ("[camera]", "camera: source: it is required"),
        ("[camera]\nsource = 'absent.mp4'", "absent.mp4: no such file"),
        ("[camera]\nsource = 0\nloop = 'no'", "camera: loop: expected bool"),
        ("[camera]\nsource = 0\nfps = -1", "camera: fps: -1.0 is not in the range"),
        ("[camera]\nsource = 0\nencoding = 'gif'", "encoding: 'gif' is not one of"),
        ("[camera]\nsource = 0\ncalibration = 'absent.yaml'", "absent.yaml"),
        ("[viewer]\nport = '80'", "viewer: port: expected int"),
        ("[viewer]\ninput = ['5556']", "viewer: input: '5556' is not an endpoint"),
        ("[node]\npreset = 'quick'", "no preset is called 'quick'"),
        ("[node]\nconfig = 'absent.toml'", "absent.toml"),
        ("[node.settings]\nweights.heu = 1", "node: weights.heu: no such key; did you mean weights.hue"),
        ("[node.settings.segmentation]\ncut = nan", "segmentation.cut: expected"),
        ("[[node]]\n[[node]]", "node 2: it and node 1 would both listen on tcp://127.0.0.1:5556"),
        ("[[viewer]]\n[[viewer]]", "viewer 2: it and viewer 1 would both listen"),
        ("[[camera]]\nsource = 0\nname = 'a'\n[[camera]]\nsource = 1\nname = 'b'", "camera b: it and camera a"),
        ("[[camera]]\nsource = 'demo'\noutput = 'connect:ipc://f'\n" * 2, "under the name 'demo'"),
        ("[node]\noutput = 'tcp://192.0.2.7:1'", "node: output: .* needs --keys"),
        ("[camera]\nsource = 0\noutput = 'connect:tcp://192.0.2.7:1'", "camera: output: .* needs --keys"),
        ("keys = 'absent'\n[viewer]", "viewer: input: absent holds no secret key"),
        ("[node]\ninput = 'ipc://a,format=gif'", "node: input: no format is called 'gif'"),
        ("[node]\ninput_format = 'netgear'\n[camera]\nsource = 0", "camera: it and node would both listen"),
        (DOOR + "[node.settings]\ncameras.dor.fov_deg = 70", "node: cameras.dor: .* did you mean 'door'"),
        ("[node]\ncamera = 'door'\nsettings.cameras.dor.fov_deg = 70", "node: cameras.dor: no camera"),
        (
            DOOR + DOOR + "output = 'ipc://b'\n[node]\ninput = ['tcp://127.0.0.1:5555', 'ipc://b']",
            "node: camera 1 and camera 2 would both reach it under the name 'door'",
        ),
        ("[recorder]", "needs `file`, `events` or both"),
        ("[recorder]\nfile = 'one.mcap'\noverwrite = true", "name a folder"),
    ],
)
def test_a_mistake_is_named(text, reason):
    with pytest.raises(ValueError, match=reason):
        planned(text)


@pytest.mark.parametrize(("document", "reason"), [({"node": {}}, "version = 1"), ({"version": 2}, "not 2")])
def test_the_version_is_checked(document, reason):
    with pytest.raises(ValueError, match=reason):
        plan(document, load_command)


@pytest.mark.parametrize("node", ["input = ['tcp://127.0.0.1:5555', 'ipc://other']", "camera = ['door', 'yard']"])
def test_settings_may_name_a_camera_that_the_file_does_not_start(node):
    assert len(planned(f"{DOOR}[node]\n{node}\nsettings.cameras.yard.fov_deg = 70")) == 2


def test_a_refusal_never_quotes_a_password():
    with pytest.raises(ValueError, match="source") as refusal:
        planned("[camera]\nsource = 'rstp://me:hunter2@127.0.0.1/'")
    assert "hunter2" not in str(refusal.value)


def test_any_option_of_a_command_is_a_key():
    @click.command()
    @click.argument("source")
    @click.option("-k", "--key-file", metavar="FILE")
    @click.option("--tag", "tags", multiple=True)
    @click.option("--metrics/--no-metrics", default=True)
    @click.option("--insecure", is_flag=True)
    def command(**_):
        pass

    table = {"source": "--odd name", "key_file": "~/key", "tag": ["-a", "b c"], "metrics": False, "insecure": False}
    expected = table | {"key_file": str(Path.home() / "key"), "tag": ("-a", "b c")}
    assert parsed(command, arguments_for(command, table)) == expected


@settings(derandomize=True, max_examples=50, deadline=None, database=None)
@given(st.text(), st.floats(0, 1), st.booleans())
def test_inline_settings_reach_the_node_unchanged(name, share, enabled):
    changes = {"cameras": {name: {"ignore": [[0, 0, share, 1]]}}, "tracking": {"enabled": enabled}}
    values = parsed(run.command, arguments_for(run.command, {"settings": changes}))
    assert chosen_settings(None, None, values["set"]) == Settings().changed(changes)


def test_a_file_saved_on_windows_is_checked_with_paths_relative_to_it(tmp_path):
    (tmp_path / "tuned.toml").write_text("weights.hue = 1")
    file = tmp_path / "my launch.toml"
    file.write_text("version = 1\n[node]\nconfig = 'tuned.toml'\n", encoding="utf-8-sig", newline="\r\n")
    checked = run_salnode("launch", "--check", file)
    assert (checked.returncode, checked.stdout) == (0, f"{file} is valid: node\n")

    file.write_text("version = 1\n[node]\nconfg = 'tuned.toml'\n")
    refused = run_salnode("launch", file)
    assert refused.returncode == 1
    assert refused.stderr == f"Error: {file}: node: confg: no such key; did you mean config?\n"
