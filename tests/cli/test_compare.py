import json
import subprocess

import pytest
from made_tables import US, run, store
from typer.testing import CliRunner

from warpmeter.cli import build_app
from warpmeter.store.results import Results
from warpmeter.support.errors import InputError

INSTRUCTIONS = "smsp__inst_executed.sum"
GATE = ("--fail-if", "duration > 5%")


def timed(*times_us, kernel="gemm", **columns):
    """One repeat for each time."""
    return [run((kernel, round(time * US)), **columns) for time in times_us]


@pytest.fixture
def compare(tmp_path):
    def invoke(before, after, *arguments, names=("e001", "e002")):
        results = Results(tmp_path / "results")
        store(results, *before, name="before")
        store(results, *after, name="after")
        command = ["compare", *names, "--results", str(results.root), *arguments]
        return CliRunner().invoke(build_app(), command, catch_exceptions=False)

    return invoke


def verdicts(result, metric="duration"):
    rows = json.loads(result.stdout)
    return {row["kernel"]: row["verdict"] for row in rows if row["metric"] == metric}


@pytest.mark.parametrize(
    ("before", "after", "status", "word"),
    [
        ([100], [120], 1, "failed"),
        ([100], [110], 3, "is unsettled"),
        ([100], [104.5], 0, "passed"),
        ([100], [60], 0, "passed"),
        ([100, 100.2, 99.8], [107, 107.2, 106.8], 1, "failed"),
        ([100, 80, 120], [110, 90, 130], 3, "is unsettled"),
    ],
)
def test_the_gate_fails_only_beyond_noise(compare, before, after, status, word):
    result = compare(timed(*before), timed(*after), *GATE)
    assert result.exit_code == status
    assert f"The gate {word}" in result.stdout


@pytest.mark.parametrize("after", [104.5, 105.5])
def test_strict_fails_what_does_not_surely_pass(compare, after):
    assert compare(timed(100), timed(after), *GATE, "--strict").exit_code == 1


def test_thousands_of_steady_launches_do_not_settle_a_small_change(compare):
    before, after = (run(*[("k", time)] * 2000) for time in (100_000, 101_000))
    assert verdicts(compare([before], [after], "--format", "json")) == {"k": "same"}


@pytest.mark.parametrize(
    ("origin", "after", "status"),
    [("imported", 1024, 0), ("imported", 1028, 1), ("measured", 1024, 1)],
)
def test_a_size_printed_as_1_02_kbyte_may_be_1024_bytes(compare, origin, after, status):
    old = timed(100, origin=origin, launch_columns={"static_shared_bytes": 1020})
    new = timed(100, launch_columns={"static_shared_bytes": after})
    assert compare(old, new, "--fail-if", "static_shared_bytes > 0%").exit_code == status


def test_counters_that_moved_stand_under_their_kernel(compare):
    def side(time, instructions, registers):
        counters = {INSTRUCTIONS: [instructions], "dram__bytes_read.sum": [30 * time]}
        return timed(time, counters=counters, launch_columns={"registers": registers})

    text = compare(side(100, 1000, 32), side(150, 1400, 64)).stdout
    lines = [line.split() for line in text.splitlines()]
    assert [INSTRUCTIONS, "1,000", "1,400", "+40.0%", "higher"] in lines
    assert ["registers", "32", "64", "+100.0%", "higher"] in lines
    assert "dram__bytes_read" not in text


def test_templates_match_and_other_kernels_are_added_or_gone(compare):
    before = run(("gemm<16>", 200 * US), ("old", US))
    after = run(("gemm<32>", 100 * US), ("new", US))
    assert verdicts(compare([before], [after], "--format", "json")) == {
        "gemm<32>": "faster",
        "old": "gone",
        "new": "added",
    }


def test_cells_of_a_sweep_match_across_a_cuda_version(compare):
    def sweep(cuda, times):
        return [timed(t, params={"TILE": tile}, cuda=cuda)[0] for tile, t in times.items()]

    before, after = sweep("12.6", {8: 100, 16: 50}), sweep("13.0", {16: 75, 8: 100})
    result = compare(before, after, "--format", "json")
    rows = [row for row in json.loads(result.stdout) if row["metric"] == "duration"]
    assert {row["cell"]: row["change_pct"] for row in rows} == {"app TILE=8": 0, "app TILE=16": 50}
    assert "cuda differs: 12.6 against 13.0" in result.stderr


def test_imported_results_compare_and_say_so(compare):
    imported = timed(100, kernel="void add<(int)4,float>", origin="imported", program="a.csv")
    result = compare(imported, timed(120, kernel="add<4, float>"), *GATE)
    assert result.exit_code == 1
    assert "first side is imported" in result.stdout


@pytest.mark.parametrize(
    ("after", "rule", "words"),
    [
        (timed(100), "time > 5%", "matched nothing"),
        (timed(100), "duraton > 5%", "Did you mean 'duration'?"),
        (timed(50, check_passed=False), "duration > 5%", "failed its check"),
        ([run(status="failed", reason="no build")], "duration > 5%", "no build"),
        (timed(100, status="partial", exit_code=-11), "duration > 5%", "app: partial"),
        (timed(100, status="partial", reason="launch-failed"), "duration > 5%", "launch-failed"),
        ([run(("gemm", 100 * US), ("extra", 50 * US))], "total > 5%", "1 fail"),
        (timed(100, launch_columns={"local_bytes": 8}), "local_bytes > 0%", "1 fail"),
        (timed(50), "duration < -10%", "1 fail"),
    ],
)
def test_a_gate_also_fails_on(compare, monkeypatch, after, rule, words):
    monkeypatch.setenv("COLUMNS", "300")
    result = compare(timed(100, launch_columns={"local_bytes": 0}), after, "--fail-if", rule)
    assert (result.exit_code, words in result.stdout) == (1, True)


def test_a_disturbed_run_settles_nothing_and_gives_way_to_a_sound_repeat(compare):
    disturbed = timed(200, disturbed=True)
    assert "on a quiet card" in compare(timed(100), disturbed, *GATE).stdout
    result = compare(timed(100), disturbed + timed(100), *GATE, names=("before", "after"))
    assert "gate passed" in result.stdout


def test_a_run_is_not_gated_against_itself_or_on_recordings(compare):
    runs = timed(100)
    with pytest.raises(InputError, match="against themselves"):
        compare(runs, runs, *GATE)
    with pytest.raises(InputError, match="recordings"):
        compare(timed(100, origin="recorded"), timed(100), *GATE, names=("before", "after"))


@pytest.mark.parametrize("rule", ["duration", "duration > 5", "duration = 5%", "duration < 5%"])
def test_a_rule_that_cannot_be_meant_is_refused(compare, rule):
    with pytest.raises(InputError, match="--fail-if"):
        compare(timed(100), timed(100), "--fail-if", rule)


def test_sides_are_named_by_run_or_by_commit(compare, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "first"], check=True)
    head = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    before = timed(100, run_id="0a1b2c3d")
    after = timed(150, 150, git_commit=head) + timed(900, git_commit=head, git_dirty=True)
    for names in [("0a1b", "HEAD"), ("0a1b2c3d", head[:7])]:
        row = json.loads(compare(before, after, "--format", "json", names=names).stdout)[0]
        assert (row["change_pct"], row["runs_after"]) == (50, 2)
    with pytest.raises(InputError, match="no experiment, run or commit 'nothing'"):
        compare(before, after, names=("nothing", "HEAD"))


def test_markdown_keeps_a_name_inside_its_cell(compare):
    before, after = (timed(time, kernel="op|`<b>") for time in (100, 150))
    lines = compare(before, after, "--format", "markdown").stdout.splitlines()
    assert any(line.startswith("| `` op\\|`<b> `` | 100 us | 150 us | +50.0% |") for line in lines)


def test_real_collections_of_unchanged_code_pass(tmp_path, capture_tables):
    names = [f"unchanged-{number}" for number in range(10)]
    for name in ("baseline", *names):
        store(Results(tmp_path), capture_tables(f"report/gate-{name}"), name=name)
    app, options = build_app(), [*GATE, "--fail-if", "step > 5%", "--format", "json"]
    for name in names:
        command = ["compare", "baseline", name, "--results", str(tmp_path), *options]
        result = CliRunner().invoke(app, command)
        assert result.exit_code == 0
        assert set(verdicts(result).values()) <= {"same", "unclear"}
        assert verdicts(result)["iterate"] == "same"


def test_a_real_loop_with_a_tenth_more_steps_fails(compare, capture_tables):
    sides = ([capture_tables(f"report/gate-{name}")] for name in ("baseline", "slower"))
    result = compare(*sides, *GATE, "--format", "json")
    (failed,) = (row for row in json.loads(result.stdout) if row["gate"] == "fail")
    assert (result.exit_code, failed["kernel"]) == (1, "iterate")
    assert failed["low_pct"] < 10 < failed["high_pct"]


def test_among_hundreds_of_counters_only_the_telling_ones_are_shown(compare):
    def side(time, stray, traffic):
        counters = {f"lts__stray_{n}.sum": [stray] for n in range(100)}
        return timed(time, counters={**counters, "dram__bytes_read.sum": [traffic]})

    text = compare(side(100, 1, 1e8), side(150, 9, 1.5e8)).stdout
    assert ("dram__bytes_read.sum" in text, "stray" in text) == (True, False)


def test_a_damaged_file_cannot_turn_a_gate_green(tmp_path):
    results = Results(tmp_path / "results")
    store(results, *timed(100), *timed(100, program="other"), name="before")
    store(results, *timed(100), *timed(200, program="other"), name="after")
    slower = results.experiment("after").keys[1]
    (results.tables_folder(slower) / "launches.parquet").write_bytes(b"PAR1")
    command = ["compare", "before", "after", "--results", str(results.root), *GATE]
    with pytest.raises(InputError, match="cannot gate"):
        CliRunner().invoke(build_app(), command, catch_exceptions=False)


@pytest.mark.parametrize("lacking", [{"program": "other"}, {"params": {"TILE": 8}}])
def test_a_program_or_cell_that_the_second_side_lacks_fails(compare, lacking):
    result = compare(timed(100) + timed(100, **lacking), timed(100), *GATE)
    assert (result.exit_code, "second side lacks it" in " ".join(result.stdout.split())) == (
        1,
        True,
    )


def sized(time_us, blocks, **columns):
    shape = {"grid": [blocks, 1, 1], "block": [32, 1, 1]}
    return timed(time_us, launch_columns=shape, repeat=0, **columns)


def test_runs_of_other_problem_sizes_are_not_pooled(compare):
    before = sized(100, 10, run_id="small") + sized(1000, 100, run_id="large")
    result = compare(before, sized(1000, 100), "--format", "json", names=("small,large", "after"))
    (row,) = (row for row in json.loads(result.stdout) if row["metric"] == "duration")
    assert (row["before"], row["runs_before"]) == (1000 * US, 1)
    assert "1 older run of other sources, arguments or problem sizes" in result.stderr


def test_an_experiments_problem_sizes_are_matched_each_with_its_own(compare):
    before, after = sized(100, 10) + sized(1000, 100), sized(2000, 100) + sized(100, 10)
    rows = json.loads(compare(before, after, "--format", "json").stdout)
    assert sorted(row["change_pct"] for row in rows if row["metric"] == "duration") == [0, 100]
