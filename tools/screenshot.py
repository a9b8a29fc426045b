"""Take the README's screenshot of the demo. It needs the `test` extra, and chromium on the PATH.

python -m tools.screenshot
"""

from pathlib import Path

import click

from tests.support.chromium import open_chromium, page_address
from tests.support.processes import START_DEADLINE_S, Process, free_endpoint

TARGET = Path(__file__).parents[1] / "docs" / "images" / "viewer.jpg"
MAX_BYTES = 300_000


@click.command(help=__doc__)
@click.argument("target", type=click.Path(path_type=Path), default=TARGET)
@click.option("--after", default=12.0, show_default=True, help="Seconds to watch first, which fills the plot.")
def main(target: Path, after: float) -> None:
    with Process("demo", "--port", 0, "--output", free_endpoint()) as demo, open_chromium() as browser:
        page = browser.new_page(viewport={"width": 1200, "height": 780}, device_scale_factor=1.5)
        page.goto(page_address(demo))
        page.locator("#path li").first.click(timeout=START_DEADLINE_S * 1000)
        page.wait_for_timeout(after * 1000)
        page.locator("#path li").first.click()
        picture = page.screenshot(type="jpeg", quality=90)
    if len(picture) > MAX_BYTES:
        raise click.ClickException(f"the screenshot has {len(picture)} bytes; the most is {MAX_BYTES}")
    target.write_bytes(picture)
    click.echo(f"{target}: {len(picture) // 1000} kB")


if __name__ == "__main__":
    main()
