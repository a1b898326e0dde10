import os
import random
import shutil
import signal
import sqlite3
import subprocess
import time
from contextlib import closing, suppress

import psutil
import pytest
from recorded_sweeps import ENVIRONMENT, Sweep, write_sweep

from warpmeter.store.staging import STAGING

CELLS = 3
# Each costs most of a pipeline run. WARPMETER_KILLS=30 is the test before a release.
KILLS = int(os.environ.get("WARPMETER_KILLS", "3"))


def start(sweep, *options, prefix=()):
    return subprocess.Popen(
        [*prefix, *sweep.command(*options)],
        cwd=sweep.folder,
        env=ENVIRONMENT,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def state(sweep):
    """The tables, the experiments, and what MLflow's own database holds."""
    with closing(sqlite3.connect(next(sweep.results.root.rglob("mlflow.db")))) as database:
        runs = database.execute("select name, status from runs where lifecycle_stage = 'active'")
        mlflow = sorted(runs), database.execute("select count(*) from latest_metrics").fetchall()
    return sweep.tables(), [(e.number, e.run_ids) for e in sweep.results.experiments()], mlflow


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    sweep = write_sweep(tmp_path_factory.mktemp("undisturbed"), CELLS)
    started = time.monotonic()
    done = sweep.run()
    assert done.returncode == 0, done.stderr
    assert len(sweep.tables()["runs"]) == CELLS
    return state(sweep), time.monotonic() - started, sweep.folder


@pytest.fixture
def finished(undisturbed, tmp_path):
    return Sweep(shutil.copytree(undisturbed[2], tmp_path / "copy"))


@pytest.fixture
def collected(finished):
    """As `--until=collect` leaves it."""
    for later in ("tables", "experiments", "pipeline"):
        shutil.rmtree(finished.results.root / later)
    return finished


def test_a_run_that_is_killed_at_random_moments_finishes_the_same(tmp_path, undisturbed):
    expected, duration, _ = undisturbed
    moments = random.Random(8)
    kills = rounds = 0
    while kills < KILLS:
        rounds += 1
        sweep = write_sweep(tmp_path / str(rounds), CELLS)
        while True:
            with start(sweep) as command:
                try:
                    moment = moments.uniform(0, duration) if kills < KILLS else None
                    _, errors = command.communicate(timeout=moment)
                    assert command.returncode == 0, errors
                    break
                except subprocess.TimeoutExpired:
                    kills += 1
                    os.killpg(command.pid, (signal.SIGKILL, signal.SIGINT)[kills % 2])
                    command.communicate()
        assert state(sweep) == expected


def test_two_commands_at_once_store_and_publish_each_run_once(tmp_path, undisturbed):
    sweep = write_sweep(tmp_path, CELLS)
    for command in [start(sweep), start(sweep)]:
        _, errors = command.communicate()
        assert command.returncode == 0, errors
    assert state(sweep) == undisturbed[0]


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.parametrize(
    ("number", "status", "patience_s"),
    [(signal.SIGTERM, 128 + signal.SIGTERM, 0), (signal.SIGKILL, -signal.SIGKILL, 60)],
)
def test_a_signal_to_the_command_alone_ends_its_jobs(tmp_path, number, status, patience_s):
    sweep = write_sweep(tmp_path, 2)
    with start(sweep) as command:
        while not list(sweep.results.root.glob("jobs/*/snakemake.txt")):
            assert command.poll() is None
            time.sleep(0.01)
        # The job finds a pipe for its second recording, and would wait there for ever.
        os.mkfifo(tmp_path / "pipe")
        (tmp_path / "pipe").replace(tmp_path / "taken/1.zip")
        while not sweep.captures() and command.poll() is None:
            time.sleep(0.05)
        descendants = psutil.Process(command.pid).children(recursive=True)
        command.send_signal(number)
        command.communicate()
    deadline = time.monotonic() + patience_s
    while any(map(is_running, descendants)) and time.monotonic() < deadline:
        time.sleep(0.05)
    left = list(filter(is_running, descendants))
    for process in left:
        process.kill()
    assert (command.returncode, left, sweep.results.keys()) == (status, [], [])


def test_no_job_starts_after_a_signal_that_snakemake_misses(tmp_path):
    # A script's background job ignores SIGINT, and so does the Snakemake below it.
    sweep = write_sweep(tmp_path, 2)
    with start(sweep, prefix=["sh", "-c", 'trap "" INT; exec "$@"', "sh"]) as command:
        while not (jobs := list(sweep.results.root.glob("jobs/*/snakemake.txt"))):
            assert command.poll() is None
            time.sleep(0.01)
        while not psutil.Process(command.pid).children():
            time.sleep(0.01)
        time.sleep(0.05)
        command.terminate()
        command.communicate()
    assert command.returncode == 128 + signal.SIGTERM
    assert not sweep.results.keys(), jobs[0].read_text()


def test_a_truncated_capture_is_named_and_collected_again_once_deleted(collected):
    sweep = collected
    damaged = min(sweep.results.root.glob("captures/*.zip"))
    damaged.write_bytes(damaged.read_bytes()[:100])
    done = sweep.run("--until=tables")
    assert (done.returncode, damaged.name in done.stderr) == (1, True)
    assert "Traceback" not in done.stderr
    assert len(sweep.results.keys()) == CELLS - 1

    damaged.unlink()
    assert sweep.run("--until=tables", "--strict").returncode == 0


def test_truncated_tables_are_named_and_rebuilt(finished):
    sweep = finished
    before = sweep.tables()
    first, second, _ = map(sweep.results.tables_folder, sweep.results.keys())
    damaged = first / "runs.parquet", second / "launches.parquet"
    for path in damaged:
        os.truncate(path, 300)
    done = sweep.run("--until=tables", "--strict")
    assert (done.returncode, [str(path) in done.stderr for path in damaged]) == (0, [True, True])
    assert (sweep.tables(), len(sweep.results.experiments())) == (before, 1)


def test_a_path_through_a_file_is_bad_input_in_a_job_too(collected):
    sweep = collected
    (sweep.results.root / "tables").mkdir()
    (sweep.results.root / "tables" / STAGING).touch()
    done = sweep.run("--until=tables")
    assert (done.returncode, "Not a directory" in done.stderr) == (2, True), done.stderr
    assert "Logs: " in done.stderr


def test_a_write_that_fails_leaves_no_part_of_a_table(collected):
    sweep = collected
    # Stands in for a full disk: the job files fit in this many bytes, and a run's row does not.
    done = sweep.execute(["prlimit", "--fsize=8000", *sweep.command("--until=tables")])
    assert (done.returncode, "free space" in done.stderr) == (1, True), done.stderr
    assert not [path for path in sweep.results.root.glob("tables/**/*") if path.is_file()]
    assert sweep.run("--until=tables", "--strict").returncode == 0
