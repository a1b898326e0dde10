"""The docs' SQL, Python and commands, run on the demo's recordings.

A command that needs a GPU or a reader's own file is parsed, which checks its name and its flags.
"""

import re
import shlex
import shutil
from itertools import takewhile
from pathlib import Path

import pytest
import typer
from stored_tables import add_captures
from typer.testing import CliRunner

from warpmeter.cli import build_app
from warpmeter.outputs.sql.query import run_sql
from warpmeter.store.results import Results

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
# A command at a prompt, at the start of a line, or at the end of a pipe.
COMMAND = re.compile(r"(?:\$ )?(?:.*\| )?(warpmeter (?:[a-z]+|--[a-z-]+)(?: .*)?)$")
SHELL_OPERATORS = {"|", "||", "&&", ";", "<", ">", ">>", "2>", "2>&1"}
NEED_ONLY_RESULTS = {"sql", "sync", "report", "compare", "project", "metrics", "devices"}
# These need a GPU, an MPI launcher or the tutorial's runs, or refuse recordings.
NOT_RUN_WITH = {"--", "calibrate", "--fail-if", "--mpi", "resnet"}
# Pages refer to experiments up to this one.
EXPERIMENTS = 3


def blocks(*languages):
    for page in PAGES:
        text = page.read_text()
        for match in FENCE.finditer(text):
            if match[1] in languages:
                yield f"{page.name}:{text.count(chr(10), 0, match.start()) + 1}", match[2]


def commands():
    for place, block in blocks("", "sh", "bash", "shell", "console"):
        lines = block.replace("\\\n", " ").splitlines()
        prompted = any(line.startswith("$ ") for line in lines)
        for number, line in enumerate(lines):
            if (match := COMMAND.match(line)) and (line.startswith("$ ") or not prompted):
                words = split(match[1], lines[number + 1 :])
                arguments = list(takewhile(lambda word: word not in SHELL_OPERATORS, words))[1:]
                yield pytest.param(arguments, id=f"{place}+{number + 1}")


def split(line, following):
    """A quoted query can go on over the following lines."""
    try:
        return shlex.split(line, comments=True)
    except ValueError:
        return split(f"{line}\n{following[0]}", following[1:])


def can_run(arguments):
    own_file = any(
        re.fullmatch(r"\S+\.(cu|toml|yaml|csv|sql)|-|HEAD\S*|main", w) for w in arguments
    )
    return arguments[0] in NEED_ONLY_RESULTS and not own_file and not NOT_RUN_WITH & {*arguments}


@pytest.fixture(scope="module")
def demo(tmp_path_factory, stored_demo):
    """The demo as e001, and then some of its runs again as later experiments."""
    results = Results(shutil.copytree(stored_demo, tmp_path_factory.mktemp("docs") / "results"))
    keys = results.experiment().keys
    for number in range(1, EXPERIMENTS):
        results.add_experiment(f"part{number}", keys[-8 * number :])
    return results


@pytest.fixture
def beside_the_demo(demo, monkeypatch):
    monkeypatch.chdir(demo.root.parent)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)


@pytest.mark.parametrize("query", [pytest.param(text, id=place) for place, text in blocks("sql")])
def test_sql_runs(demo, query):
    assert run_sql(demo, query).column_names


@pytest.mark.parametrize("arguments", list(commands()))
def test_a_command_is_understood_and_runs_if_it_needs_no_gpu(beside_the_demo, arguments):
    app = build_app()
    if can_run(arguments):
        done = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return
    command = typer.main.get_command(app)
    while arguments and arguments[0] in getattr(command, "commands", {}):
        command, arguments = command.commands[arguments[0]], arguments[1:]
    flags = {flag for p in command.params for flag in (*p.opts, *p.secondary_opts)} | {"--help"}
    own = takewhile(lambda word: word != "--", arguments)
    assert {word.partition("=")[0] for word in own if word.startswith("--")} <= flags
    assert not (hasattr(command, "commands") and arguments and arguments[0].isalpha())


@pytest.mark.parametrize(
    "code",
    [
        pytest.param(text, id=place)
        for place, text in blocks("python")
        if place.startswith(("sql.md", "python.md")) and "warpmeter.profile(" not in text
    ],
)
def test_python_runs(demo, code, tmp_path, monkeypatch):
    shutil.copytree(demo.root, tmp_path / "results", ignore=shutil.ignore_patterns("mlflow*"))
    monkeypatch.chdir(tmp_path)
    names = {}

    exec(code, names)

    assert names.keys() & {"launches", "runs", "demo"}


def test_the_tutorial_and_the_readme_show_what_is_printed(tmp_path, monkeypatch):
    results = Results(tmp_path / "results")
    kept = {"amp": "pytorch/resnet-amp", "resnet": "pytorch/resnet", "loader": "jobs/loader"}
    kept = {f"try-{job}": f"trials/{job}/*" for job in ("generate", "loader")} | kept
    for name, pattern in kept.items():
        add_captures(results, name, ROOT.glob(f"tests/captures/{pattern}.zip"))
    monkeypatch.chdir(tmp_path)
    lines = ["summary", "advise", "summary -e resnet --by operator", "advise -e resnet"]
    lines += ["summary -e try-generate", "summary -e try-loader"]
    printed = [CliRunner().invoke(build_app(), line, env={"COLUMNS": "120"}) for line in lines]
    shown = [
        line
        for place, block in blocks("console", "text")
        if place.startswith(("tutorial.md", "README.md")) and "warpmeter sql" not in block
        for line in block.splitlines()
        if not line.startswith("$ ")
    ]
    known = {line for done in printed for line in done.stdout.splitlines()}
    assert shown and [line for line in shown if line not in known] == []
    compared = CliRunner().invoke(build_app(), "compare resnet amp --by module")
    assert "\n(step) " in compared.stdout
