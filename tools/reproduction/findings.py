"""What an experiment gives: tables and a plot."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib.figure import Figure


class Table(NamedTuple):
    heads: Sequence[str]
    rows: Sequence[Sequence[object]]

    def markdown(self) -> str:
        """Floats get three decimals."""
        heads, *rows = (
            "| " + " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row) + " |\n"
            for row in (self.heads, *self.rows)
        )
        return heads + "|---" * len(self.heads) + "|\n" + "".join(rows)


class Findings(NamedTuple):
    tables: list[Table]
    plot: Figure

    def markdown(self) -> str:
        return "\n".join(table.markdown() for table in self.tables)

    def save(self, stem: Path) -> None:
        stem.with_suffix(".md").write_text(self.markdown(), encoding="utf-8")
        self.plot.savefig(stem.with_suffix(".png"), dpi=80)


Experiment = Callable[[Path, int], Findings]
"""Takes the data folder, and N to use every Nth photo."""


def panels(columns: int, rows: int = 1, height: float = 3.3) -> tuple[Figure, Any]:
    """A figure as wide as a page of text, and its axes."""
    figure = Figure(figsize=(10, height), layout="constrained")
    return figure, figure.subplots(rows, columns)
