import shutil

import pytest

from warpmeter.support.errors import InputError
from warpmeter.workflows.pipeline.jobs import OUTCOME, BuildOutcome
from warpmeter.workflows.pipeline.planner import Options, make_plan, save_plan

TWO = "gpu: h100\nprograms: [{source: a.cu}, {source: b.cu}]\n"


def pending(plan):
    return [(run.request.cell.program, run.request.cell.cupti) for run in plan.collections]


def test_planning_writes_nothing(plan, tmp_path):
    assert len(plan(TWO).builds) == 2
    assert not (tmp_path / "results").exists()


def test_collected_runs_need_no_build_and_no_collection(plan, pretend_collected):
    pretend_collected(plan(TWO))
    second = plan(TWO)
    assert (second.builds, second.collections) == ((), ())


@pytest.mark.parametrize("file", ["a.cu", "a.h"])
def test_an_edit_redoes_only_its_own_cells(plan, pretend_collected, tmp_path, file):
    pretend_collected(plan(TWO))
    with (tmp_path / file).open("a") as source:
        source.write("int edited;\n")
    assert pending(plan(TWO)) == [("a", "13.0.85")]


def test_an_added_version_redoes_only_its_own_cells(plan, pretend_collected):
    pretend_collected(plan(TWO))
    wider = plan(TWO + "matrix: {cupti: [12.6, 13.0]}")
    assert pending(wider) == [("a", "12.6.80"), ("b", "12.6.80")]


def test_more_repeats_add_runs_to_the_same_cells(plan, pretend_collected):
    pretend_collected(plan(TWO))
    more = plan(TWO + "repeats: 3\nslurm: {account: x}")
    assert [run.request.repeat for run in more.collections] == [1, 1, 2, 2]
    assert len({run.request.cell.cell_id for run in more.runs}) == 2


@pytest.mark.parametrize(
    "change",
    ["args: [1]", "flags: [-O1]", "env: {A: b}", "warmup: 1", "check: cat", "select: {count: 1}"],
)
def test_whatever_decides_a_result_is_in_its_key(plan, change):
    text = "gpu: h100\nprograms: [{source: a.cu, %s}]"
    assert plan(text % change).keys != plan(text % "").keys


def test_a_command_depends_on_its_script_and_inputs_but_not_on_its_output(plan, tmp_path):
    text = "gpu: h100\nprograms: [{command: python t.py --out o.txt, inputs: 'data/**'}]"
    (tmp_path / "data").mkdir()
    keys = []
    for name in ("data/1", "t.py", "data/2", "o.txt"):
        (tmp_path / name).write_text(name)
        keys += plan(text).keys
    assert len(set(keys)) == 3
    assert keys[2] == keys[3]


def test_again_collects_under_new_keys_which_later_runs_keep(plan, pretend_collected):
    first = pretend_collected(plan(TWO))
    second = pretend_collected(plan(TWO, again=True))
    assert len(second.collections) == 2
    assert plan(TWO).keys == second.keys
    assert len({*first.keys, *second.keys, *plan(TWO, again=True).keys}) == 6


def test_a_failed_build_is_retried_by_again_alone(plan):
    for job in plan(TWO).builds:
        job.folder.mkdir(parents=True)
        (job.folder / OUTCOME).write_text(BuildOutcome(error="no").model_dump_json())
    assert (len(plan(TWO).builds), len(plan(TWO, again=True).builds)) == (0, 2)


def test_a_skipped_cell_needs_no_build_and_runs_once_it_can_exist(plan):
    text = "gpu: h100\nmatrix: {replay: user}\nprograms: [{source: a.cu, user_replay: %s}]"
    skipped, declared = plan(text % "false"), plan(text % "true")
    assert (skipped.builds, skipped.collections) == ((), ())
    assert skipped.keys != declared.keys


def test_replay_may_be_switched_only_where_the_file_left_it_open(plan):
    assert plan(TWO).runs[0].request.switch_replay
    assert not plan(TWO + "matrix: {replay: application}").runs[0].request.switch_replay


def test_a_machine_without_a_gpu_finds_the_runs_that_another_collected(
    plan, machine, pretend_collected, tmp_path, tmp_path_factory
):
    machine("a100")
    collected = plan("programs: [{source: a.cu}]")
    save_plan(collected)
    pretend_collected(collected)

    machine()
    moved = shutil.copytree(tmp_path, tmp_path_factory.mktemp("third") / "moved")
    there = make_plan(Options(moved / "e.yaml", moved / "results"))
    assert (there.keys, there.collections) == (collected.keys, ())


def test_a_users_experiment_never_falls_back_to_recordings(plan):
    assert all(run.needs_gpu for run in plan(TWO).runs)
    with pytest.raises(InputError, match="no GPU"):
        plan("name: other\nprograms: [{source: a.cu}]")


def test_a_missing_file_is_named_with_its_line(plan):
    with pytest.raises(InputError, match=r"e\.yaml:4: no source file c\.cu"):
        plan("gpu: h100\nprograms:\n  - source: a.cu\n  - source: c.cu")
    with pytest.raises(InputError, match=r"e\.yaml:3: no program '\./c'"):
        plan("gpu: h100\nprograms:\n  - command: ./c")
