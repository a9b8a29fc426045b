"""Take the README's screenshot: the viewer showing SOURCE. It needs the `test` extra, and chromium on the PATH.

python -m tools.screenshot asl-book.mkv

That clip is from Intel's sample-videos (CC BY 4.0). SOURCE is anything that `salnode camera` takes.
"""

from pathlib import Path

import click

from tests.support.chromium import open_chromium, page_address
from tests.support.processes import START_DEADLINE_S, NodeProcess, Process

TARGET = Path(__file__).parents[1] / "docs" / "images" / "viewer.jpg"
MAX_BYTES = 400_000
PAUSE_AT = """stops => document.querySelectorAll("#path li").length >= stops
    && !document.getElementById("pause").click()"""


@click.command(help=__doc__)
@click.argument("source")
@click.option("--target", type=click.Path(path_type=Path), default=TARGET, help="A JPEG file.")
@click.option("--name", default="office", show_default=True, help="The camera's.")
@click.option("--preset", default="default", show_default=True)
@click.option("--fps", type=float, help="In place of the source's own rate.")
@click.option("--after", default=12.0, show_default=True, help="Seconds to watch first, which fills the plot.")
@click.option("--stops", default=2, show_default=True, help="Then wait for a path at least this long.")
def main(source: str, target: Path, name: str, preset: str, fps: float | None, after: float, stops: int) -> None:
    rate = ["--fps", fps] if fps else []
    with (
        NodeProcess("--preset", preset) as node,
        Process("view", "--input", node.wait_ready().output, "--port", 0) as viewer,
        open_chromium() as browser,
        Process("camera", source, "--name", name, "--loop", "--output", node.input, *rate) as camera,
    ):
        camera.wait_for_log("ready:")
        page = browser.new_page(viewport={"width": 1280, "height": 800}, device_scale_factor=1.5)
        page.set_default_timeout(START_DEADLINE_S * 1000)
        page.goto(page_address(viewer))
        page.locator("#path li").first.wait_for()
        page.wait_for_timeout(after * 1000)
        page.wait_for_function(PAUSE_AT, arg=stops)
        page.locator("#path li").first.click()
        picture = page.screenshot(type="jpeg", quality=88)
    if len(picture) > MAX_BYTES:
        raise click.ClickException(f"the screenshot has {len(picture)} bytes; the most is {MAX_BYTES}")
    target.write_bytes(picture)
    click.echo(f"{target}: {len(picture) // 1000} kB")


if __name__ == "__main__":
    main()
