import signal
import subprocess
import sys

import click
import pytest
from click.testing import CliRunner

from salnode.apps.cli import COMMANDS
from salnode.apps.cli.options import settings_options
from tests.support.processes import free_endpoint, run_salnode

HEAVY = {"numpy", "zmq", "numba", "cv2"}
STUCK_IN_C = """
import hashlib, sys
from salnode.system import stopping

stopping.stop_on_signals(7)
stopping.defer()
print("working", file=sys.stderr, flush=True)
hashlib.pbkdf2_hmac("sha256", b"", b"", 2_000_000_000)
"""


CAREFUL = """
import os, signal, sys
from salnode.system import stopping

stopping.GRACE_S = 600
stopping.stop_on_signals(7)
stop = stopping.defer()
for number in stopping.ENDING * 50:
    os.kill(os.getpid(), number)
sys.exit(0 if stop.wait(60) else 1)
"""


def test_signals_set_a_flag_and_never_raise(start):
    careful = start(program=[sys.executable, "-c", CAREFUL])
    assert (careful.wait(), careful.stderr) == (0, "")


def imports_of(*arguments):
    done = subprocess.run([sys.executable, "-X", "importtime", *arguments], capture_output=True, text=True, check=True)
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}, done.stdout


@pytest.mark.parametrize("command", [[], ["run"], ["echo"], ["set"], ["keys"]])
def test_help_loads_nothing_heavy(command):
    modules, text = imports_of("-m", "salnode", *command, "--help")
    assert "click" in modules
    assert not modules & HEAVY
    assert all(name in text for name in command or COMMANDS)


def test_a_subscriber_loads_neither_numba_nor_opencv():
    modules, _ = imports_of("-c", "from salnode import Subscriber, FramePublisher")
    assert modules & HEAVY == {"numpy", "zmq"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--set", "weights.contrat=1"], "did you mean weights.contrast"),
        (["--set", "cut"], "KEY=VALUE"),
        (["--preset", "best"], "choose from default"),
        (["--config", "absent.toml"], "absent.toml"),
        (["--set", "models.context=absent.npz"], "absent.npz"),
        (["--input", "5555"], "not an endpoint"),
    ],
)
def test_a_mistake_is_one_line(arguments, cause):
    done = run_salnode("run", "--input", free_endpoint(), "--output", free_endpoint(), *arguments)
    [line] = done.stderr.splitlines()
    assert done.returncode == 1
    assert cause in line


def test_flags_override_the_file_which_overrides_the_preset(tmp_path):
    (path := tmp_path / "a.toml").write_text('preset = "faces"\n[ranking]\nfixations = 3\nbias = 1\n')
    chosen = []
    command = click.command()(settings_options(lambda settings: chosen.append(settings)))
    CliRunner().invoke(command, ["--config", str(path), "--preset", "published", "--set", "ranking.bias=2"])
    [settings] = chosen
    assert (settings.preset_name, settings.ranking.fixations, settings.ranking.bias) == ("published", 3, 2)


def test_a_signal_ends_even_a_call_that_never_returns(start):
    stuck = start(program=[sys.executable, "-c", STUCK_IN_C])
    stuck.wait_for_log("working")
    assert stuck.stop(signal.SIGTERM) == 7
