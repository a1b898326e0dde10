import pytest
from sampled_stacks import ITEM, MAIN, TRAIN, always, sampled_run
from stored_tables import views_of

from benchmarks.bisection import Machine, warpmeter_bisect
from warpmeter.analyses.cells.repeats import cells_of
from warpmeter.analyses.comparison import Change
from warpmeter.analyses.comparison.changes import compare
from warpmeter.analyses.comparison.samples import VIEWS
from warpmeter.analyses.comparison.statistics import Difference
from warpmeter.cli.bisecting import _reason
from warpmeter.experiment.file import given
from warpmeter.workflows.bisecting.line import values_between
from warpmeter.workflows.bisecting.reason import KernelReason, reasons

RULE = "--fail-if", "total > 2%"


def test_it_names_the_commit_and_its_reason_and_resumes(repository, collected, warpmeter, tmp_path):
    commits = [repository.commit() for _ in range(2)]
    repository.git("mv", "app.sh", "gone.sh")
    broken = repository.commit()
    repository.git("mv", "gone.sh", "app.sh")
    repository.commit()
    repository.set(b=(520, 40, 1100))
    culprit = repository.commit("Unroll the loop")
    repository.commit()
    before = repository.state()
    command = "bisect", commits[0], "main", "speed.yaml", *RULE, "--until=tables"
    command += "--results", tmp_path / "results"

    status, text = warpmeter(*command, "--max-runs=5")
    assert (status, "Not settled" in text) == (3, True)
    status, text = warpmeter(*command)
    assert status == 0
    assert f"{broken} is stepped over" in text
    assert f"The change lies in this commit: {culprit} Unroll the loop (Test," in text
    # 300 + 2 * 500 ns, against 300 + 2 * 520.
    assert "total went from 1.3 us to 1.34 us (+3.1%)" in text
    assert "its registers went from 32 to 40 (+25.0%); its instructions went from 1,000 to" in text
    assert "The kernel b: " in text and "The kernel a" not in text
    assert len({run.key for run in collected}) == len(collected)
    assert repository.state() == before


def test_the_reason_for_a_longer_wait_is_the_hosts_line():
    # The same 30 ms in the loader, though at another line, and then 20 ms more in the logger.
    moved, log = (*ITEM[:2], 44, "user"), ("log", "train.py", 12, "user")
    views = views_of(
        sampled_run((MAIN, always(TRAIN, ITEM))),
        sampled_run((MAIN, lambda ms: ((TRAIN, moved if ms < 40 else log), "python")), idle_ms=50),
    )
    old, new = (cells_of([views.run(row["run_id"], *VIEWS)]) for row in views.rows("runs"))
    comparison = compare(old, new)
    (step,) = (change for change in comparison.changes if change.metric == "step")
    (reason,) = reasons(views, *old, *new, comparison, step)
    assert (reason.description, reason.before_ns) == ("in log, train.py:12", 0)
    assert (reason.after_ns, reason.share) == pytest.approx((20e6, 1), rel=0.06)


@pytest.mark.parametrize(("more_bytes", "is_named"), [(4e3, False), (4e7, True)])
def test_bytes_are_a_reason_only_if_they_can_take_the_added_time(more_bytes, is_named):
    def change(metric, before, after):
        difference = Difference(before, after, after, after, "repeats", 0, 0, 0)
        return Change("cell", "k", metric, "slower", before, after, 4, 4, difference)

    # Even at 200 GB/s, 4 kB take 20 ns of the added 30 us.
    rows = [change("duration", 1e6, 1.03e6), change("dram__bytes_read.sum", 1e3, 1e3 + more_bytes)]
    assert ("bytes read from DRAM went" in _reason(KernelReason("k", rows))) == is_named


@pytest.mark.parametrize(
    ("ends", "message"),
    [
        (("HEAD", "HEAD~1"), "HEAD is no ancestor of HEAD~1"),
        (("HEAD", "main"), "are the same"),
        (("HEAD", "."), "both ends must be commits"),
        (("mian", "HEAD"), "no commit 'mian'"),
        (("--", "--all", "HEAD"), "no commit '--all'"),
        (("12.6", "13.0"), "a command that nothing builds"),
        (("cuda=12.6", "11.1"), "no CUDA release '11.1'"),
        (("12.0", "12.1"), "also names in git"),
    ],
)
def test_wrong_ends_are_refused(repository, warpmeter, ends, message):
    for tag in ("12.0", "12.1"):
        repository.git("tag", tag, repository.commit())
    status, text = warpmeter("bisect", *RULE, *ends, "speed.yaml")
    assert (status, message in text) == (2, True)


def test_releases_are_searched_in_either_direction(tmp_path):
    loaded = given({"name": "x", "programs": [{"source": "a.cu"}]}, tmp_path)
    assert values_between(loaded, "12.4", "12.8") == ("cuda", ["12.4", "12.5", "12.6", "12.8"])
    assert values_between(loaded, "cuda=13.0", "12.8") == ("cuda", ["13.0", "12.9", "12.8"])


def test_a_merged_branch_counts_as_its_merge(repository):
    first = repository.commit()
    repository.git("checkout", "--quiet", "-b", "side")
    side = repository.commit("On the side")
    repository.git("checkout", "--quiet", "main")
    second = repository.commit()
    repository.git("merge", "--quiet", "--no-edit", "side")
    merge = repository.git("rev-parse", "HEAD")[:12]
    loaded = given({"name": "x", "programs": [{"command": "true"}]}, repository.root)
    assert values_between(loaded, first, "main") == ("revision", [first, second, merge])
    assert values_between(loaded, "side", "main") == ("revision", [side, merge])


def test_noise_and_drift_mislead_it_at_most_once_in_twenty():
    machines = [Machine(seed, noise=0.02) for seed in range(20)]
    assert sum(warpmeter_bisect(machine) == machine.culprit for machine in machines) >= 19


@pytest.mark.parametrize("misleading", range(5, 20, 2))
def test_one_run_that_looks_like_the_other_side_is_survived(misleading):
    class Misled(Machine):
        def true_time(self, commit):
            time = super().true_time(commit)
            return 2.03 - time if self.runs == misleading else time

    machine = Misled(misleading, noise=0.001)
    assert warpmeter_bisect(machine) == machine.culprit
