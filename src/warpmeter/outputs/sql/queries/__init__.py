"""Named queries for common questions. Each `NAME.sql` here becomes the view `NAME`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

FOLDER = Path(__file__).parent

# Each query, with the views that it reads.
QUERIES = {
    "best_parameters": ("cells",),
    "cuda_changes": ("cells", "kernels", "kernel_metrics"),
    "kernel_times": ("cells", "kernels"),
    "slowest_kernels": ("cells", "kernels"),
}


def create_views(connection: DuckDBPyConnection) -> None:
    """Adds the statistics macros, and those of the named queries whose views the connection has."""
    connection.execute(_text("macros"))
    present = {name for (name,) in connection.execute("SHOW TABLES").fetchall()}
    for name, views in QUERIES.items():
        if present.issuperset(views):
            connection.execute(f"CREATE VIEW {name} AS {_text(name)}")


def _text(name: str) -> str:
    return (FOLDER / f"{name}.sql").read_text(encoding="utf-8")
