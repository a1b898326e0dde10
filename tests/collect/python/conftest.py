import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from warpmeter.collect.python.environment import tagging_environment
from warpmeter.collect.python.inputs import Uses
from warpmeter.collect.python.tag_files import finish_tag_files
from warpmeter.collect.python.tags import tag_columns
from warpmeter.support.operator_inputs import parse

# The tagger reads the interpreter's own structures, so it is worth trying on each new Python.
PYTHON = os.environ.get("WARPMETER_TEST_PYTHON", sys.executable)
# One line, so that a program's own lines count from 2.
PRELUDE = (
    "import ctypes, os; launch = ctypes.CDLL(os.environ['CUDA_INJECTION64_PATH']).launch  # noqa"
)


@dataclass
class Tagged:
    launches: dict[str, list[dict]]
    findings: dict[str, str]
    printed: str

    def one(self, label, *columns):
        (found,) = {tuple(row[column] for column in columns) for row in self.launches[label]}
        return found


def meanings(log, tags):
    files = map(log.with_suffix, (".tags", ".uses", ".inputs"))
    content, *of_uses = (file.read_bytes() if file.exists() else b"" for file in files)
    uses, tags = Uses(*of_uses), np.array(tags, np.uint32)
    rows = pa.table(tag_columns(content, uses.places(tags))).to_pylist()
    given = zip(uses.field("inputs", tags), uses.field("continues", tags), strict=True)
    return [
        row | {"arguments": parse(uses.arguments(at)) if at else None, "continues": bool(continues)}
        for row, (at, continues) in zip(rows, given, strict=True)
    ]


@pytest.fixture(scope="session")
def stand_in_collector(tmp_path_factory):
    library = tmp_path_factory.mktemp("collector") / "collector.so"
    source = Path(__file__).with_name("programs") / "collector.cpp"
    subprocess.run(["g++", "-shared", "-fPIC", source, "-o", library], check=True)
    return library


@pytest.fixture
def tagged(tmp_path, stand_in_collector):
    """Runs a program in which `launch(b"label")` stands for a kernel launch."""

    def run(program, *flags, file="train.py", **variables):
        output = tmp_path / "output"
        output.mkdir()
        (tmp_path / file).write_text(PRELUDE + textwrap.dedent(program))
        own = {**os.environ, "CUDA_INJECTION64_PATH": stand_in_collector, "OUTPUT": output}
        own |= variables
        done = subprocess.run(
            [PYTHON, *flags, file],
            cwd=tmp_path,
            env=own | tagging_environment(own, output),
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        findings = {found.code: found.evidence for found in finish_tag_files(output, tmp_path)}
        launches = {}
        for log in output.glob("*.jsonl"):
            labels, tags = zip(*map(str.split, log.read_text().splitlines()), strict=True)
            for label, row in zip(labels, meanings(log, tags), strict=True):
                launches.setdefault(label, []).append(row)
        return Tagged(launches, findings, done.stdout)

    return run
