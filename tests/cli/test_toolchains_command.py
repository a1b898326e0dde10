import json

import pytest
import typer
from typer.testing import CliRunner

from warpmeter.cli.commands import toolchains
from warpmeter.collect.injection import collector
from warpmeter.support.errors import InputError
from warpmeter.toolchains.cupti import find_cupti


def run(*arguments):
    app = typer.Typer()
    toolchains.register(app)
    command = ["toolchains", *arguments, "--format", "json"]
    rows = json.loads(CliRunner().invoke(app, command, catch_exceptions=False).stdout)
    return [(row["tool"], row["version"], row["state"]) for row in rows]


def test_the_list_shows_what_is_cached_and_what_can_be_fetched(tmp_path, monkeypatch):
    monkeypatch.setenv("WARPMETER_CACHE", str(tmp_path))
    (tmp_path / "cupti/12.6.37").mkdir(parents=True)
    assert {("cupti", "12.6.37", "cached"), ("cupti", "12.1.105", "fetchable")} <= set(run())


def test_after_fetching_an_experiment_collecting_needs_no_compiler(tmp_path, monkeypatch):
    experiment = tmp_path / "experiment.yaml"
    experiment.write_text("matrix: {cupti: 13.5}\nprograms:\n  - command: [python, train.py]\n")
    fetched = run("fetch", str(experiment))
    assert [row[0] for row in fetched] == ["cupti", "nvdisasm"]
    assert fetched[0] == ("cupti", "13.5.76", "cached")
    monkeypatch.setenv("CXX", "no-such-compiler")
    assert collector(find_cupti("13.5")).exists()


def test_a_wrong_version_is_refused_before_anything_is_fetched(tmp_path, monkeypatch):
    monkeypatch.setenv("WARPMETER_CACHE", str(tmp_path))
    with pytest.raises(InputError, match=r"no CUDA version '12\.10'"):
        run("fetch", "--cupti", "12.6", "--cuda", "12.10")
    assert not list(tmp_path.iterdir())
