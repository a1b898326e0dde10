"""What `scripts/benchmark trials` and a `run --against` recorded on H200s."""

from statistics import geometric_mean

import pytest
from places import TESTS
from stored_tables import add_captures

from warpmeter.outputs.kernel_pages import saving_text
from warpmeter.outputs.tried_advice import with_trials
from warpmeter.store.results import Results

CAPTURES = TESTS / "captures"
# A step in milliseconds by the job's own clock, with no warpmeter: as written, and with the lines.
BY_HAND = {"vit": (96.53, 12.03), "unet": (23.94, 9.236), "generate": (19.46, 3.58)}
# The fault that each job was written with.
CURES = {
    "vit": "autocast",
    "unet": "channels_last",
    "layers": "cuda_graphs",
    "loader": "loader",
    "lora": "no_checkpointing",
    "generate": "cuda_graphs",
}


@pytest.fixture
def tried(tmp_path):
    return lambda job: add_captures(Results(tmp_path), job, CAPTURES.glob(f"trials/{job}/*.zip"))


def advice_of(views):
    return {row["code"]: row for row in with_trials(views, views.rows("advice"))}


def test_six_jobs_get_twice_as_fast_by_what_their_lines_give_by_hand(tried):
    best = {job: next(row for row in tried(job).rows("trials") if row["best"]) for job in CURES}

    assert [job for job, fix in CURES.items() if fix not in best[job]["fixes"].split("+")] == []
    assert geometric_mean(row["baseline_step_ns"] / row["step_ns"] for row in best.values()) >= 2
    for job, (before, after) in BY_HAND.items():
        assert best[job]["saving"] == pytest.approx(1 - after / before, abs=0.03)


def test_a_tuned_job_gets_no_claim(tried):
    assert [row["best"] for row in tried("tuned").rows("trials")] == [False, False]


def test_a_saving_goes_to_the_cause_that_its_fix_removed(tried):
    """Making the batches is half of this job's step, and copying them a fiftieth."""
    loader = advice_of(tried("loader"))
    assert "measured with the fix loader" in saving_text(loader["host-work"])
    assert loader["pageable-copies"]["saving"] < 0.1

    # The host's work here is the Trainer's own, and CUDA graphs raised an error.
    lora = advice_of(tried("lora"))
    assert "tried" not in lora["host-work"]
    assert lora["launch-bound"]["fix"].endswith("In a trial, cuda_graphs broke the job.")


@pytest.mark.parametrize("job", ["layers", "tuned"])
def test_the_five_profiled_steps_are_found_and_not_the_sixty_layers(tried, job):
    assert [row["steps"] for row in tried(job).rows("stretch") if row["steps"]] == [5]


def test_windows_of_other_lengths_are_compared_by_their_steps(tmp_path, warpmeter):
    """One of two equal kernels does a tenth more. The windows hold 55 to 63 launches."""
    for name, revision in (("before", "9c2a68335309"), ("after", "working-tree")):
        add_captures(Results(tmp_path), name, CAPTURES.glob(f"revisions/against/{revision}-*.zip"))

    def status(rule):
        return warpmeter("compare", "before", "after", "--results", tmp_path, "--fail-if", rule)[0]

    for quantity in ("step", "total"):
        assert [status(f"{quantity} > {limit}%") for limit in (4, 6)] == [1, 0]
    assert [status(f"launches {sign} 0%") for sign in "<>"] == [0, 0]
