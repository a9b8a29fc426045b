"""The examples and links in the README and docs/ work.

- A page's `python` blocks run in order, as one program, with free loopback ports for their endpoints. A real node is
  there, with one camera, named as the page's `cameras=` names it. A subscriber's endless loop ends after a while.
- A picture, video or key that a block names is made for it. An excerpt that cannot run is fenced as `py`, and compiled.
- A `toml` block is a launch file or part of one if it has such a table, and otherwise settings.
- `sh` blocks are not run. Their salnode commands, tools and examples are parsed by the real programs' own options.
"""

import re
import sys
from importlib import import_module
from pathlib import Path
from urllib.parse import unquote, urlsplit

import click
import cv2
import msgspec
import pytest
import zmq.auth
from skimage.data import astronaut

from salnode import Settings
from salnode.apps.cli import load_command, program
from salnode.apps.launcher.plan import TABLES, VERSION, plan
from salnode.settings import chosen_settings, parse_assignments, read_toml
from tests.support.media import disc_picture, write_picture, write_video
from tests.support.pages import PAGES, ROOT, Piece, anchors, blocks, code_spans, commands, links
from tests.support.processes import START_DEADLINE_S, free_endpoint

CALIBRATION = {"image_width": 640, "image_height": 480, "camera_matrix": {"data": [500, 0, 320, 0, 500, 240, 0, 0, 1]}}
RUNNERS = ("python", "python3", "sudo", "uv", "uvx", "pipx")

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def make_named_files(text, folder):
    """Whatever a reader is assumed to have."""
    for name, suffix in re.findall(r"""["'=](\w[\w/-]*)\.(\w+)(?=["'\s]|$)""", text):
        path = folder / f"{name}.{suffix}"
        path.parent.mkdir(parents=True, exist_ok=True)
        if suffix in ("jpg", "png"):
            write_picture(path, astronaut()[..., ::-1])
        elif suffix in ("mp4", "avi"):
            write_video(path)
        elif suffix == "yaml":
            path.write_bytes(msgspec.yaml.encode(CALIBRATION))
        elif suffix in ("key", "key_secret"):
            zmq.auth.create_certificates(path.parent, path.stem)
        elif suffix == "toml":
            path.touch()


def write_scene(folder):
    """Three seconds at ten frames a second: a disc that stays, and one that comes and goes to raise events."""
    for frame in range(30):
        image = disc_picture()
        write_picture(
            folder / f"{frame}.png", cv2.circle(image, (120, 80), 14, (220, 70, 30), -1) if frame < 10 else image
        )
    return folder


@pytest.mark.parametrize("page", sorted({block.page for block in blocks("python")}), ids=lambda page: page.name)
def test_python_blocks_run(page, start, start_node, tmp_path, monkeypatch):
    code = "".join(block.text for block in blocks("python", pages=[page]))
    make_named_files(code + "'webcam.avi'", tmp_path)
    frames, results = free_endpoint(), free_endpoint()
    if re.search("Subscriber|FramePublisher|Control|zmq", code):
        node = start_node("--input", frames, "--set", "camera.fov_deg=70", output=results)
        name = [*re.findall(r'cameras=\[?"([^"]+)"', code), "camera"][0]
        start("camera", write_scene(tmp_path / "scene"), "--loop", "--fps", 10, "--name", name, "--output", node.input)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    run = start(page, frames, results, program=[sys.executable, "-m", "tests.support.page_runner"], cwd=tmp_path)
    assert run.wait(START_DEADLINE_S) == 0, run.stderr
    assert run.stdout or "print(" not in code, "nothing was printed"


@each_page
def test_excerpts_are_well_formed(page):
    for block in blocks("py", pages=[page]):
        compile(block.text, str(block), "exec")
    for block in blocks("json", pages=[page]):
        msgspec.json.decode(block.text)


def load_toml(text, folder):
    make_named_files(text, folder)
    (file := folder / "block.toml").write_text(text, "utf-8")
    tables = read_toml(file)
    cameras = tables.get("camera", {})
    if {"version", *TABLES} & (tables.keys() - {"camera"}) or isinstance(cameras, list) or "source" in cameras:
        return plan({"version": VERSION} | tables, load_command)
    return Settings.load(file)


@pytest.mark.parametrize("block", blocks("toml"), ids=str)
def test_toml_blocks_load(block, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert load_toml(block.text, tmp_path)


def program_of(words):
    """The command of ours that a command line runs, and its arguments; `None` for other programs and plain scripts."""
    first = Path(words[0]).name
    if first == "salnode":
        return program, words[1:]
    for index, word in enumerate(words[1:] if first in RUNNERS else (), 2):
        if word == "salnode":
            return program, words[index:]
        if re.fullmatch(r"tools\.[\w.]+|(tools|examples)/[\w/]+\.py", word):
            name = word.removesuffix(".py").replace("/", ".")
            path = ROOT / name.replace(".", "/")
            assert path.with_suffix(".py").is_file() or (path / "__main__.py").is_file(), f"there is no {word}"
            found = [item for item in vars(import_module(name)).values() if isinstance(item, click.Command)]
            groups = [item for item in found if isinstance(item, click.Group)]
            return ((groups or found)[0], words[index:]) if found else None
    return None


def subcommand(command, words):
    """Step through any groups and their flags, to the command that takes the rest."""
    while isinstance(command, click.Group) and (name := next((word for word in words if word[0] != "-"), None)):
        check_flags(command, words[: words.index(name)])
        command, words = command.get_command(click.Context(command), name), words[words.index(name) + 1 :]
        assert command, f"there is no command {name!r}"
    return command, words


def check_flags(command, words):
    known = {"--help", "-h", *(flag for option in command.params for flag in (*option.opts, *option.secondary_opts))}
    words = words[: words.index("--ros-args")] if "--ros-args" in words else words
    for flag in (word.partition("=")[0] for word in words if re.match("--?[a-z]", word)):
        assert flag in known, f"{command.name} has no {flag}"


def check_command_line(words, folder):
    if not (ours := program_of(words)):
        return
    command, arguments = subcommand(*ours)
    check_flags(command, arguments)
    if {"--help", "-h", "--version"} & set(arguments):
        return
    for word in arguments:
        assert not word.startswith("launch/") or (ROOT / word).is_file(), f"there is no {word}"
    make_named_files(" ".join(f"'{word}'" for word in arguments), folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(click.Path, "convert", lambda _, value, *__: Path(value))  # the reader's own files
        values = command.make_context(command.name, arguments).params
    if "assignments" in values:
        chosen_settings(values.get("preset"), None, ()).changed(parse_assignments(values["assignments"]), folder)


@pytest.mark.parametrize("block", blocks("sh", "bash", "shell", "console"), ids=str)
def test_command_lines_parse(block, tmp_path):
    for words in commands(block.text):
        check_command_line(words, tmp_path)


@each_page
def test_commands_and_flags_named_in_prose_exist(page):
    """Prose may leave out arguments, or put CAPITALS for them."""
    for span in code_spans(page):
        if re.match("salnode [a-z-]|python3? ", span.text) and (ours := program_of(next(commands(span.text)))):
            check_flags(*subcommand(*ours))


def is_broken(link):
    parts = urlsplit(link.text)
    if parts.scheme:
        return False
    target = link.page.parent / unquote(parts.path) if parts.path else link.page
    if target.suffix == ".md" and parts.fragment and target.exists():
        return unquote(parts.fragment) not in anchors(target)
    return not target.exists()


@each_page
def test_links_resolve(page):
    assert [f"{link}: {link.text}" for link in links(page) if is_broken(link)] == []


@pytest.mark.parametrize(
    "line",
    [
        "salnode rnu",
        "salnode camera 0 & salnode -v run --prest faces > log",
        "NAME=1 .venv/bin/salnode run --preset face",
        "python -m salnode set \\\n  gaze.dwel_s=3  # a comment",
        "salnode camera --loop",
        "salnode launch launch/absent.toml",
        "python examples/pan_tilt.py --seconds soon",
        "python -m tools.absent",
    ],
)
def test_a_wrong_command_line_is_caught(line, tmp_path):
    with pytest.raises((AssertionError, ValueError, click.UsageError)):
        test_command_lines_parse(Piece(ROOT, 1, line), tmp_path)


@pytest.mark.parametrize("text", ["gaze.dwel_s = 3", "[node.settings]\ngaze.dwel_s = 3", "[viewer]\ndwel_s = 3"])
def test_a_wrong_key_is_caught(text, tmp_path):
    with pytest.raises(ValueError, match="dwel_s"):
        load_toml(text, tmp_path)


def test_a_wrong_link_or_block_is_caught(start, tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# A `b`, c\n\n[1](#a-b-c) [2](page.md#d) ![3](gone.png)\n\n```python\nimport salnode\nsalnode.gone\n```\n"
    )
    assert [link.text for link in links(page) if is_broken(link)] == ["page.md#d", "gone.png"]
    run = start(
        page, free_endpoint(), free_endpoint(), program=[sys.executable, "-m", "tests.support.page_runner"], cwd=ROOT
    )
    assert run.wait() == 1 and 'page.md", line 7' in run.stderr
