from dataclasses import dataclass

import pytest

from benchmarks.in_memory import read_file


@dataclass
class Imported:
    """One imported run, as plain rows."""

    tables: dict

    def rows(self, view):
        return self.tables[view].to_pylist()

    @property
    def run(self):
        return self.rows("runs")[0]

    @property
    def launches(self):
        return self.rows("launches")

    @property
    def findings(self):
        return {row["code"]: row["evidence"] for row in self.rows("findings")}

    @property
    def values(self):
        return {(row["launch"], row["metric"]): row["value"] for row in self.rows("metrics")}

    def metric(self, name, launch=0):
        (row,) = (r for r in self.rows("metrics") if (r["metric"], r["launch"]) == (name, launch))
        return row


@pytest.fixture(scope="session")
def imported(tmp_path_factory):
    """Imports a path, or text or bytes as the file `export.csv`, which must hold one run."""
    scratch = tmp_path_factory.mktemp("exports") / "export.csv"

    def read(file, **options):
        if isinstance(file, str | bytes):
            scratch.write_bytes(file.encode() if isinstance(file, str) else file)
            file = scratch
        (tables,) = read_file(file, **options).runs
        return Imported(tables)

    return read


@pytest.fixture(scope="session")
def details():
    """A file in the details layout, from (metric, unit, value) or (id, metric, unit, value)."""

    def write(*rows, kernel="scale(float *)", cc="9.0"):
        header = ["ID", "Process ID", "Process Name", "Kernel Name", "Block Size", "Grid Size"]
        header += ["Device", "CC", "Section Name", "Metric Name", "Metric Unit", "Metric Value"]
        lines = [header]
        for row in rows:
            launch = row[0] if len(row) == 4 else 0
            facts = [launch, 41, "app", kernel, "(128, 1, 1)", "(64, 2, 1)", 0, cc, "Metrics"]
            lines.append([*facts, *row[-3:]])
        return "".join(",".join(f'"{cell}"' for cell in line) + "\n" for line in lines)

    return write
