"""Rerun the experiments of Sarma (2003) and Lau (2000), leaving NAME.md and NAME.png for each in the output folder.

All run unless some are named. `indices` and `sampling` hold CPU times. Needs the `evaluate` extra.
"""

from pathlib import Path

import click
import cv2
from threadpoolctl import threadpool_limits

from tools.reproduction import clustering, distributions, failures, ranking, squares
from tools.reproduction.findings import Experiment

EXPERIMENTS: dict[str, Experiment] = {
    "distributions": distributions.power_law,
    "crossings": distributions.crossings,
    "squares": squares.squared_errors,
    "indices": clustering.indices,
    "sampling": clustering.sampling,
    "ranking": ranking.rankings,
    "failures": failures.failure_cases,
}


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("names", nargs=-1, type=click.Choice(list(EXPERIMENTS)))
@click.option(
    "--out", metavar="DIR", required=True, type=click.Path(file_okay=False, path_type=Path), help="Write here."
)
@click.option("--every", default=1, type=click.IntRange(1), help="Take every Nth photo.")
def reproduce(data: Path, names: tuple[str, ...], out: Path, every: int) -> None:
    cv2.setNumThreads(1)  # threads that spin while they wait would count as CPU time
    for name in names or EXPERIMENTS:
        try:
            out.mkdir(parents=True, exist_ok=True)
            with threadpool_limits(1):
                findings = EXPERIMENTS[name](data, every)
            findings.save(out / name)
        except (OSError, ValueError) as error:
            raise click.ClickException(f"{name}: {error}") from None
        click.echo(f"## {name}\n\n{findings.markdown()}")


if __name__ == "__main__":
    reproduce()
