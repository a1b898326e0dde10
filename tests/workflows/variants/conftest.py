"""A git repository of a program whose costs are in a file, and a pipeline with no GPU."""

import importlib
import json
import subprocess
import sys

import pytest
from places import TESTS

from warpmeter import cli
from warpmeter.collect import run
from warpmeter.collect.machine import card_lock
from warpmeter.hardware.gpus import Card, gpu_type
from warpmeter.workflows.pipeline.planner import save_plan

PROGRAM = f"""STAND_IN_COSTS=$(cat costs.json) exec {sys.executable} -S {TESTS}/stand_in.py a b b"""


class Repository:
    def __init__(self, root):
        self.root = root
        root.mkdir()
        self.git("init", "--quiet", "--initial-branch=main")
        (root / "app.sh").write_text(PROGRAM)
        (root / "speed.yaml").write_text("programs: [{name: app, command: sh app.sh}]\n")

    def git(self, *words):
        who = "-c", "user.name=Test", "-c", "user.email=test@example.invalid"
        return subprocess.check_output(["git", *who, *words], cwd=self.root, text=True).strip()

    def set(self, **costs):
        """Each kernel's nanoseconds, registers and instructions."""
        costs = {"a": (300, 8, 100), "b": (500, 32, 1000)} | costs
        (self.root / "costs.json").write_text(json.dumps(costs))

    def commit(self, subject="Change nothing"):
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", subject)
        return self.git("rev-parse", "HEAD")[:12]

    def state(self):
        """Of every file, git's own included."""
        files = (path for path in self.root.rglob("*") if path.is_file())
        return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in files}


@pytest.fixture
def repository(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
    made = Repository(tmp_path / "my project")
    made.set()
    monkeypatch.chdir(made.root)
    return made


@pytest.fixture
def card(tmp_path, monkeypatch):
    cards = (Card(0, "GPU-0", "H100", "580.1", gpu_type("h100")),)
    for module in ("batches", "checks", "machine", "planner"):
        monkeypatch.setattr(f"warpmeter.workflows.pipeline.{module}.cards", lambda: cards)
    monkeypatch.setattr(run, "cards", lambda: cards)
    monkeypatch.setattr(run, "collector", lambda cupti: tmp_path / "collector.so")
    monkeypatch.setattr(card_lock, "LOCK_FOLDER", tmp_path)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)


@pytest.fixture
def collected(card, monkeypatch):
    """Runs the rules' steps in this process, which spares Snakemake's start. Lists the runs."""
    runs = []

    def run_steps(plan, profile, until, extra, on_tick):
        save_plan(plan)
        jobs = [("collect", path) for path in plan.folder.glob("collect_*.json")]
        for step, path in jobs + [("tables", plan.path)] * (until != "collect"):
            importlib.import_module(f"warpmeter.workflows.pipeline.steps.{step}").run(path)
        runs.extend(plan.collections)

    monkeypatch.setattr("warpmeter.workflows.variants.run_snakemake", run_steps)
    return runs


@pytest.fixture
def warpmeter(monkeypatch, capfd):
    """The exit status, and all that was printed, on one line."""

    def call(*words):
        monkeypatch.setattr(sys, "argv", ["warpmeter", *map(str, words)])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        printed = "".join(capfd.readouterr()[::-1])
        print(printed)
        return ended.value.code, " ".join(printed.split())

    return call
