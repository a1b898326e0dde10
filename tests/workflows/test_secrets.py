"""Secrets are planted in every spelling, each command is run, and no file or output has one."""

import json
import shutil
import sys
import zipfile
from pathlib import Path
from random import Random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from made_traces import event, pytorch_trace, training_step
from places import TESTS
from planted_secrets import ARGUMENTS, LINES, SHAPES, holders, new_secret, planted
from typer.testing import CliRunner

import warpmeter
from warpmeter.analyses.views import Views, view_schemas
from warpmeter.cli import build_app
from warpmeter.collect import run
from warpmeter.collect.machine import card_lock
from warpmeter.hardware import gpus
from warpmeter.store.folder import FACTS, Folder
from warpmeter.store.receipts import Receipt
from warpmeter.store.results import Results
from warpmeter.support.errors import WarpmeterError
from warpmeter.workflows import stored_secrets
from warpmeter.workflows.pipeline.planner import Options, make_plan, save_plan
from warpmeter.workflows.pipeline.steps import collect, tables

ORDINARY = ["--max-tokens", "100", "--tokenizer", "gpt2"]
# It saves its arguments, marks a range with a secret, prints them all, and fails.
PROGRAM = f"""
import json, os, subprocess, sys
from pathlib import Path
Path("received").write_text(json.dumps([sys.argv[1:], os.environ.get("HUB_TOKEN")]))
plan = Path(os.environ["WARPMETER_PLAN"]).read_text().split("\\0")
subprocess.run([sys.executable, {str(TESTS / "stand_in.py")!r}, "gemm", "gemm"])
for log in Path(plan[plan.index("output") + 1]).glob("*.jsonl"):
    with log.open("a") as file:
        print('{{"type":"nvtx","id":1,"name":"%s"}}' % sys.argv[2], file=file)
sys.exit(Path("printed").read_text() + os.environ.get("HUB_TOKEN", ""))
"""
NCU = TESTS / "sources/ncu/exports/details.csv"
APP = build_app()


class Planted:
    def __init__(self, seed):
        random = Random(seed)
        self.words, in_words = planted(random, ARGUMENTS)
        self.words += ORDINARY
        lines, in_lines = planted(random, LINES + SHAPES)
        self.variable = new_secret(random)
        self.secrets = [*in_words, *in_lines, self.variable]
        # Those of the command are printed with no name, and last, where findings quote them.
        self.printed = "\n".join([*lines, *in_words, ""])
        self.said = ""

    def command(self, *words, status=0, results="results"):
        where = ["--results", results] * bool(results)
        done = CliRunner().invoke(APP, [words[0], *where, *words[1:]], catch_exceptions=False)
        assert done.exit_code == status, done.output
        self.said += done.output
        return done.output

    def use_every_output(self, results="results"):
        """What is written goes to `out`."""
        for line in (
            "summary",
            "advise",
            "doctor -e e001",
            "compare e001 e001",
            "export -e e001 -o out/trace.json",
            "report -e e001 -o out/report",
        ):
            self.command(*line.split(), results=results)
        opened = warpmeter.open(results)
        self.said += str(opened.sql("from runs, experiments").fetchall())
        views = Views(Results(results))
        self.said += "".join(str(views.rows(view)) for view in view_schemas())
        self.said += repr(opened.experiments)
        self.command("merge", results, results="out/merged")

    def assert_none_in(self, folder):
        assert holders(Path(folder), *self.secrets) == {}
        assert [secret for secret in self.secrets if secret in self.said] == []


@pytest.fixture
def plant(tmp_path, monkeypatch):
    card = gpus.Card(0, "GPU-0", "H100", "580.1", gpus.gpu_type("h100"))
    monkeypatch.setattr(run, "cards", lambda: (card,))
    monkeypatch.setattr(card_lock, "LOCK_FOLDER", tmp_path)
    monkeypatch.setattr(run, "collector", lambda cupti: tmp_path / "collector.so")
    monkeypatch.setattr("gc.disable", lambda: None)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.chdir(tmp_path)

    def plant(seed):
        made = Planted(seed)
        Path("serve.py").write_text(PROGRAM)
        Path("printed").write_text(made.printed)
        return made

    return plant


def test_a_profiled_program_gets_its_secrets_and_nothing_else_does(plant, monkeypatch):
    made = plant(1)
    monkeypatch.setenv("HUB_TOKEN", made.variable)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "")
    own = ["--nvtx", made.secrets[0]]
    made.command("profile", *own, "--", sys.executable, "serve.py", *made.words, status=1)
    assert json.loads(Path("received").read_text()) == [made.words, made.variable]
    monkeypatch.delenv("HUB_TOKEN")
    made.use_every_output()
    made.command("sync")
    assert "holds a secret" not in made.command("rebuild")
    made.assert_none_in("results"), made.assert_none_in("out")
    (stored,) = warpmeter.open().table("runs")["command"].to_pylist()
    assert (stored[2:4], stored[-4:]) == (["--hf-token", "***"], ORDINARY)


def test_an_experiments_jobs_get_its_secrets_and_leave_none(plant):
    made = plant(2)
    swept = [new_secret(Random(seed)) for seed in (20, 21)]
    made.secrets += swept
    words = [sys.executable, "serve.py", *made.words, "--password", {"user": swept}]
    program = {"command": words, "env": {"HUB_TOKEN": made.variable}}
    slurm = {"prologue": f"export HUB_TOKEN={made.variable}"}
    Path("e.yaml").write_text(json.dumps({"gpu": "h100", "slurm": slurm, "programs": [program]}))
    assert "--max-tokens 100" in made.command("run", "e.yaml", "--dry-run", "--format=csv")
    save_plan(plan := make_plan(Options(Path("e.yaml"))))
    for batch in plan.folder.glob("collect_*.json"):
        collect.run(batch)
    tables.run(plan.path)
    received, variable = json.loads(Path("received").read_text())
    assert (received[:-2], received[-1] in swept, variable) == (made.words, True, made.variable)
    assert len(warpmeter.open().table("cells")) == 2
    made.assert_none_in("results")


def test_imports_the_doctor_and_errors_give_none(plant):
    made = plant(3)
    lines = made.printed.splitlines()[: len(LINES + SHAPES)]
    ranges = [event("user_annotation", line, 2 + n, 700 - 2 * n) for n, line in enumerate(lines)]
    pytorch_trace(Path("t.json"), training_step() + ranges, command=" ".join(made.words))
    errors = "".join(f"==ERROR== {line}\n" for line in reversed(lines))
    Path("ncu.log").write_text(made.printed + errors + NCU.read_text())
    made.command("import", "t.json", "ncu.log")
    made.command("export", "-o", "out/trace.json")
    for line in lines:
        Path("pasted").write_text(f"CUPTI_ERROR_INSUFFICIENT_PRIVILEGES\nERR_NVGPUCTRPERM {line}")
        made.command("doctor", "pasted", results="")
        made.said += str(WarpmeterError(f"cannot read {line}"))
    made.assert_none_in("results"), made.assert_none_in("out")


def test_an_upgrade_finds_nothing_in_ordinary_results_whatever_the_environment(plant, monkeypatch):
    shutil.unpack_archive(TESTS / "store/format-1.zip", "results")
    before = Results("results").read("runs").select(["program", "params", "command", "flags"])
    monkeypatch.setenv("DB_PASSWORD", max(before["program"].to_pylist(), key=len))
    assert Views(Results("results")).table("runs").select(before.column_names) == before
    stored = Results("results")
    assert list(stored_secrets.holders(stored, stored.keys())) == []


def store_as_earlier_release(made, release):
    """The run `tile` of the first release's folder, as if its program had been given secrets."""
    shutil.unpack_archive(TESTS / "store/format-1.zip", "old")
    shutil.copytree("old/tables/tile", "results/tables/tile")
    Path("results/captures").mkdir()
    command = ["serve", *made.words]
    with (
        zipfile.ZipFile("old/captures/tile.zip") as old,
        zipfile.ZipFile("results/captures/tile.zip", "w") as new,
    ):
        files = {name: old.read(name) for name in old.namelist()}
        files["manifest.json"] = json.dumps(
            json.loads(files["manifest.json"]) | {"command": command}
        )
        for name, content in (files | {"pass-0/stderr.txt": made.printed}).items():
            new.writestr(name, content)

    def rewrite(path, **values):
        table = pq.read_table(path)
        rows = [row | values for row in table.to_pylist()]
        pq.write_table(pa.Table.from_pylist(rows, table.schema), path)
        return rows[0]

    name = f"HF_TOKEN={made.secrets[0]} python serve"
    row = rewrite("results/tables/tile/runs.parquet", command=command, program=name)
    rewrite("results/tables/tile/launches.parquet", nvtx=f"step/{made.secrets[1]}")
    shutil.copytree("old/experiments/e001", folder := Path("results/experiments/e001"))
    rewrite(folder / "experiments.parquet", name=name, run_id=row["run_id"])
    record = {"name": name, "run_ids": [row["run_id"]], "keys": ["tile"]}
    record = json.loads((folder / "experiment.json").read_text()) | record
    (folder / "experiment.json").write_text(json.dumps(record))
    (folder / "report").mkdir(exist_ok=True)
    (folder / "report/findings.csv").write_text(made.secrets[2])
    if release == 2:
        stored = Folder(Path("results/tables/tile"))
        seals = {name: stored.check(name) for name in stored.names() if name.count(".") == 1}
        (stored.path / f"{FACTS}.receipt").write_text(Receipt(1, "", seals).text())
    (kept := Path("results/imports/0123")).mkdir(parents=True)
    (kept / "ncu.log").write_text(made.printed + NCU.read_text())
    options = {"name": "ncu.log", "source": None, "decimal": None, "position": 0}
    (kept / ".import.json").write_text(json.dumps(options))
    (built := Path("results/builds/4567")).mkdir(parents=True)
    (built / "build.log").write_text(f"curl -H 'Authorization: Bearer {made.variable}'\n")


@pytest.mark.parametrize("release", [1, 2])
def test_stored_secrets_reach_no_output_and_rebuild_removes_them(plant, release):
    made = plant(3 + release)
    store_as_earlier_release(made, release)
    made.use_every_output()
    made.assert_none_in("out"), made.assert_none_in("results/tables")

    holding = {"captures/tile.zip", "imports/0123/ncu.log", "builds/4567/build.log"}
    said = made.command("rebuild")
    assert set(holders(Path("results"), *made.secrets)) == holding
    assert all(f"results/{name} holds a secret" in said for name in holding)
    before = warpmeter.open().table("launches")["duration_ns"]
    made.command(*said.partition("run: warpmeter ")[2].splitlines()[0].split(), results="")
    made.assert_none_in("results")
    shutil.rmtree("results/tables")
    assert "secret" not in made.command("rebuild")
    assert warpmeter.open().table("launches")["duration_ns"] == before
