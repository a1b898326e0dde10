"""A results folder with a long history: a query over all its runs, and its first `sync`."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import pyarrow as pa

from warpmeter.analyses.views import Views
from warpmeter.collect.capture import read_capture
from warpmeter.outputs.terminal.output import print_table
from warpmeter.sources.capture.run import tabulate
from warpmeter.store.results import Results

# A training loop on an H200.
CAPTURE = Path(__file__).parents[1] / "tests/captures/report/train-healthy.zip"
QUERY = "select gpu, status, count(distinct run_id) as runs from runs group by all"
RUNS_PER_EXPERIMENT = 20


def main(argv: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(prog="benchmark history", description=__doc__)
    parser.add_argument("--runs", type=int, default=20_000)
    parser.add_argument("--experiments", type=int, default=1000)
    parser.add_argument("--folder", type=Path, help="Keep the made results here, and reuse them.")
    options = parser.parse_args(argv)
    facts = tabulate(read_capture(CAPTURE))
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.folder or Path(scratch)
        rows = [
            _query(Results(folder / f"runs-{options.runs}"), options.runs, facts),
            _sync(Results(folder / f"sync-{options.experiments}"), options.experiments, facts),
        ]
    print_table(pa.Table.from_pylist(rows))


def _query(results: Results, runs: int, facts: Mapping[str, pa.Table]) -> dict[str, object]:
    """The runs have only their row, since the query opens none of their other tables."""
    for first in range(len(results.keys()), runs, RUNS_PER_EXPERIMENT):
        numbers = range(first, min(first + RUNS_PER_EXPERIMENT, runs))
        keys = [_store(results, number, {"runs": facts["runs"]}) for number in numbers]
        results.add_experiment("nightly", keys, always_new=True)
    printed, costs = _command(results, "sql", QUERY)
    if [row["runs"] for row in printed] != [runs]:
        raise SystemExit("the query's answer is wrong")
    return {"command": f"sql, {runs:,} runs", **costs}


def _sync(results: Results, count: int, facts: Mapping[str, pa.Table]) -> dict[str, object]:
    """Each experiment has a name of its own, and is as `profile` leaves it."""
    for number in range(len(results.experiments()), count):
        results.add_experiment(f"job-{number}", [_store(results, number, facts)], always_new=True)
    for experiment in results.experiments():
        Views(results, experiment).refresh()
        shutil.rmtree(experiment.folder / "report", ignore_errors=True)
    (results.root / "mlflow.db").unlink(missing_ok=True)
    shutil.rmtree(results.root / "mlflow-artifacts", ignore_errors=True)
    printed, costs = _command(results, "sync")
    if [row["runs_written"] for row in printed] != [1] * count:
        raise SystemExit("some experiment was not logged")
    return {"command": f"first sync, {count:,} experiments", **costs}


def _store(results: Results, number: int, facts: Mapping[str, pa.Table]) -> str:
    key = f"{number:016x}"
    own = {
        view: table.drop_columns("run_id").append_column("run_id", pa.repeat(key, len(table)))
        for view, table in facts.items()
    }
    results.write_run(key, own)
    return key


def _command(results: Results, *words: str) -> tuple[list[dict[str, object]], dict[str, float]]:
    command = [sys.executable, "-m", "warpmeter", *words, "--format=json"]
    environment = {name: text for name, text in os.environ.items() if "MLFLOW" not in name}
    started = time.perf_counter()
    with subprocess.Popen(
        [*command, f"--results={results.root}"], stdout=subprocess.PIPE, env=environment
    ) as process:
        printed = process.stdout.read()
        _, _, usage = os.wait4(process.pid, 0)
    costs = {
        "seconds": round(time.perf_counter() - started, 1),
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 1),
        "peak_mb": round(usage.ru_maxrss / 1024),
    }
    return json.loads(printed), costs
