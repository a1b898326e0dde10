"""The views that add projections up. On FASTER, a stream's body takes half its time."""

import shutil

import pytest
from made_kernels import BODY_NS, CARD, FLOOR_NS, IDLE, changed, kernel, run_of, sampled
from made_tables import store
from places import TESTS
from stored_tables import add_captures

from benchmarks.in_memory import project_run
from warpmeter.analyses.views import Views
from warpmeter.hardware.devices.lookup import find_device
from warpmeter.store.results import Results
from warpmeter.store.schemas import from_rows
from warpmeter.workflows.projecting.project import project

STREAM = IDLE | {"dram__bytes_read.sum": 1e9}
FASTER = changed("dram_bandwidth=2x")
BEFORE, AFTER = FLOOR_NS + BODY_NS, FLOOR_NS + BODY_NS / 2
COPY = {"direction": "host_to_device", "host_memory": "pinned", "bytes": 8, "duration_ns": 1000}


@pytest.fixture
def views(tmp_path):
    """Of runs that are projected. `stored` stands for what an earlier release projected."""

    def make(*runs, source=CARD, target=FASTER, stored=None):
        results = Results(tmp_path)
        experiment = store(results, *runs)
        for run in runs:
            tables = project_run(stored or run, source, target)
            results.put_addition(run["runs"]["run_id"][0].as_py(), "projection", tables)
        return Views(results, experiment)

    return make


def test_launches_add_up_by_kernel_and_an_imported_average_counts_for_all(views):
    made = views(run_of(kernel(STREAM, kernel="a"), kernel(STREAM, kernel="b", invocations=3)))
    first, second = made.rows("kernel_projections")
    assert [(row["kernel"], row["launches"]) for row in (first, second)] == [("b", 3), ("a", 1)]
    assert (first["projected_ns"], first["mean_ns"]) == pytest.approx((3 * AFTER, AFTER), rel=1e-3)
    (whole,) = made.rows("cell_projections")
    assert (whole["launches"], whole["measured_ns"]) == (4, 4 * BEFORE)
    assert whole["speedup"] == pytest.approx(BEFORE / AFTER, rel=1e-3)
    assert whole["high_ns"] == pytest.approx(first["high_ns"] + second["high_ns"])


def test_a_figure_is_the_median_of_the_sound_repeats(views):
    runs = (
        run_of(kernel(duration_ns=ns), run_id=f"r{n}", cell_id="c", repeat=n, disturbed=n == 0)
        for n, ns in enumerate([9e6, 1e6, 2e6, 6e6])
    )
    made = views(*runs, target=CARD)
    for (row,) in map(made.rows, ("kernel_projections", "cell_projections")):
        assert (row["projected_ns"], row["runs"]) == (pytest.approx(2e6), 3)


def test_a_launch_without_a_time_is_counted_and_adds_nothing(views):
    made = views(run_of(kernel(), kernel(duration_ns=None), kernel(kernel="x", duration_ns=None)))
    figures = ("launches", "timed", "measured_ns")
    assert [[row[name] for name in figures] for row in made.rows("kernel_projections")] == [
        [2, 1, BEFORE],
        [1, 0, None],
    ]


def test_the_bound_is_that_of_the_kernels_view_until_the_target_changes_it(views):
    mixed = kernel(IDLE | {"dram__bytes_read.sum": 0.65e9}, kernel="mixed")
    both = kernel(STREAM | {"smsp__inst_executed.sum": 0.6 * 4e8}, kernel="both")
    made = views(run_of(mixed, both))
    assert {row["bound"] for row in made.rows("kernels")} == {"dram"}
    assert {row["source_bound"] for row in made.rows("projections")} == {"dram"}
    assert {
        r["kernel"]: (r["source_bound"], r["bound"]) for r in made.rows("kernel_projections")
    } == {
        "mixed": ("dram", "unwatched"),
        "both": ("dram", "issue"),
    }


def test_a_cell_is_validated_only_if_all_its_launches_are(views):
    stream = kernel(IDLE | {"dram__bytes_read.sum": 3e9}, kernel="stream")
    made = views(run_of(stream, kernel()), source=find_device("h100"), target=find_device("t4"))
    kernels = {row["kernel"]: row["validated"] for row in made.rows("kernel_projections")}
    assert kernels == {"stream": True, "k": False}
    (whole,) = made.rows("cell_projections")
    assert (whole["validated"], whole["validated_launches"]) == (False, 1)
    assert "memory-bound" in whole["validated_on"]


def test_samples_are_marked(views):
    made = views(sampled(run_of(kernel(STREAM), kernel({}, kernel="unseen"))))
    assert [row["sampled"] for row in made.rows("kernel_projections")] == [True, False]
    assert made.rows("cell_projections")[0]["sampled"]


@pytest.mark.parametrize("first_release", [False, True])
def test_scope_narrows_launches_and_copies_and_picking_does_not(views, first_release):
    def run(outside):
        copies = from_rows("transfers", [COPY, COPY | {"bytes": 100, "in_scope": not outside}])
        warm_up = kernel(kernel="warm-up", in_scope=not outside)
        return run_of(warm_up, kernel(STREAM), kernel({}, selected=False, in_scope=True)) | {
            "transfers": copies
        }

    made = views(run(outside=True), stored=run(outside=False) if first_release else None)
    (row,) = made.rows("kernel_projections")
    assert (row["launches"], row["projected_ns"]) == (2, pytest.approx(2 * AFTER, rel=1e-3))
    (copies,) = made.rows("transfer_projections")
    assert (copies["copies"], copies["bytes"], copies["projected_ns"]) == (
        1,
        8,
        pytest.approx(1000),
    )


def test_a_real_program_is_projected_alike_with_and_without_per_kernel(shared, tmp_path):
    shutil.unpack_archive(shared / "released/llm.zip", tmp_path)
    results, totals = Results(tmp_path), []
    for experiment in map(results.experiment, ("whole", "picked")):
        project(results, experiment, ["h200"])
        made = Views(results, experiment)
        totals += made.rows("cell_projections")
        # The weights go to the card before the range `gen`.
        directions = {row["direction"] for row in made.rows("transfer_projections")}
        assert directions == {"device_to_device", "device_to_host"}
    assert [row["launches"] for row in totals] == [22_857] * 2
    assert totals[0]["projected_ns"] == pytest.approx(totals[1]["projected_ns"], rel=0.01)


def test_a_real_sampled_run_is_projected_like_the_same_program_counted(tmp_path):
    results, totals = Results(tmp_path), {}
    for how in ("sampled", "counted"):
        add_captures(results, how, [TESTS / f"captures/sampling/training-{how}.zip"])
        experiment = results.experiment(how)
        project(results, experiment, ["h200"])
        (totals[how],) = Views(results, experiment).rows("cell_projections")
    assert (totals["sampled"]["sampled"], totals["counted"]["sampled"]) == (True, False)
    assert totals["sampled"]["speedup"] == pytest.approx(totals["counted"]["speedup"], rel=0.02)
    assert totals["sampled"]["speedup"] > 1.1
    assert totals["sampled"]["validated_launches"] == 0 < totals["counted"]["validated_launches"]
