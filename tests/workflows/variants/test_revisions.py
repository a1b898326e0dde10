import os
import subprocess
import sys

import pytest

from warpmeter.experiment.cell import Cell
from warpmeter.support.errors import InputError
from warpmeter.workflows.pipeline.batches import plan_batches
from warpmeter.workflows.pipeline.planner import Options, make_plan
from warpmeter.workflows.pipeline.turns import Turns


@pytest.fixture
def plan(repository, card, tmp_path):
    def plan(text, folder=repository.root):
        (folder / "speed.yaml").write_text(text)
        return make_plan(Options(folder / "speed.yaml", tmp_path / "results"))

    return plan


def test_a_cell_without_the_new_axes_keeps_its_id():
    assert Cell(program="app", cupti="12.6.80").cell_id == "6921bc3026027c96"


def test_each_revision_has_its_own_files_and_build(repository, plan, monkeypatch):
    bench = repository.root / "bench"
    bench.mkdir()
    old = repository.commit()
    (bench / "a.cu").write_text("// first")
    first = repository.commit()
    repository.git("tag", "v1")
    (bench / "a.cu").write_text("// staged")
    repository.git("add", "--all")
    (bench / "a.cu").write_text("// edited")
    text = """
    matrix: {revision: [HEAD~1, main, v1, .]}
    programs: [{source: a.cu}, {name: made, build: "make OUT={build}", command: "{build}/a"}]
    """
    (bench / "speed.yaml").write_text(text)
    # As in a hook.
    monkeypatch.setenv("GIT_INDEX_FILE", str(repository.root / ".git/index"))
    before = {path: held for path, held in repository.state().items() if path.suffix != ".yaml"}
    made = plan(text, bench)
    assert before.items() < repository.state().items()
    assert len(repository.state()) == len(before) + 2
    monkeypatch.delenv("GIT_INDEX_FILE")

    assert [run.request.cell.revision for run in made.runs] == [old, first, "working-tree"] * 2
    absent, committed, edited, *projects = made.runs
    assert "no source file a.cu" in absent.skipped.evidence
    assert [(run.cwd / "a.cu").read_text() for run in (committed, edited)] == [
        "// first",
        "// edited",
    ]
    assert (committed.source.git_commit[:12], committed.source.git_dirty) == (first, False)
    assert len({run.build for run in (committed, edited, *projects)}) == 5
    assert repository.git("-C", committed.cwd, "describe", "--tags") == "v1"


def test_a_shallow_clone_brings_its_submodule_at_each_commit(repository, plan, tmp_path):
    library = type(repository)(tmp_path / "library")
    library.set(a=1)
    library.commit()
    local = "-c", "protocol.file.allow=always"
    repository.commit()
    repository.git(*local, "submodule", "--quiet", "add", library.root, "lib")
    repository.commit()
    clone = tmp_path / "clone"
    url = repository.root.as_uri()
    repository.git(*local, "clone", "--quiet", "--depth=1", "--recurse-submodules", url, clone)
    (clone / "lib/costs.json").write_text("edited")
    (run,) = plan("matrix: {revision: origin/main}\nprograms: [{command: sh app.sh}]", clone).runs
    assert (run.cwd / "lib/costs.json").read_text() == (library.root / "costs.json").read_text()
    assert repository.git("-C", run.cwd, "rev-list", "--count", "HEAD") == "1"


@pytest.mark.parametrize("on_path", [False, True])
def test_python_imports_the_revisions_own_package(repository, plan, monkeypatch, on_path):
    module = repository.root / "src/model.py"
    module.parent.mkdir()
    module.write_text("print('committed')")
    if on_path:
        monkeypatch.setenv("PYTHONPATH", str(module.parent))
    else:
        (repository.root / "pyproject.toml").touch()
    repository.commit()
    module.write_text("print('edited')")
    runs = plan("matrix: {revision: [main, .]}\nprograms: [{command: python}]").runs
    # The end of the path is where `pip install -e` puts the working tree.
    code = f"import sys; sys.path.append({str(module.parent)!r}); import model"
    printed = [
        subprocess.check_output([sys.executable, "-SB", "-c", code], env=os.environ | run.env)
        for run in runs
    ]
    assert printed == [b"committed\n", b"edited\n"]


def test_a_round_is_one_job_and_rebuilds_only_the_working_tree(repository, card, tmp_path):
    text = "programs: [{build: 'make OUT={build}', command: '{build}/a', inputs: app.sh}]"
    (file := repository.root / "speed.yaml").write_text(text + "\nslurm: {runs_per_job: 1}")
    old = repository.commit()
    order = (old, 0), ("working-tree", 0), ("working-tree", 1), (old, 1)
    options = Options(file, tmp_path / "results", again=True)
    first = make_plan(options, turns=Turns("revision", order, "first"))
    (batch,) = plan_batches(first.model_copy(update={"cluster": True}))
    assert tuple((run.request.cell.revision, run.request.repeat) for run in batch.runs) == order
    for job in first.builds:
        job.product.mkdir(parents=True)
        (job.folder / "build.json").write_text("{}")
    second = make_plan(options, turns=Turns("revision", order, "second"))
    assert [job.build.directory for job in second.builds] == [repository.root]
    assert not {*first.keys} & {*second.keys}
    assert not make_plan(options, turns=Turns("revision", order[2:], "second")).builds


def test_a_parameter_may_be_called_revision_where_the_axis_is_not_used(plan):
    (run,) = plan("programs: [{command: [echo, {revision: [a]}]}]").runs
    assert (run.request.cell.params, run.request.cell.revision) == ({"revision": "a"}, None)


def test_an_unknown_revision_is_named_with_its_line(repository, plan, tmp_path):
    repository.commit()
    text = "programs: [{command: echo}]\nmatrix: {revision: [main, mian]}"
    with pytest.raises(InputError, match=r"speed\.yaml:2: no commit 'mian'"):
        plan(text)
    with pytest.raises(InputError, match="has no revisions"):
        plan(text, tmp_path)
