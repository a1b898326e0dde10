"""A real Slurm of two nodes, with recordings or stand-ins in place of the GPUs."""

import json
import shlex
import sys
from pathlib import Path

import pytest
from places import TESTS
from recorded_sweeps import Sweep, write_sweep

from warpmeter.store.results import Results
from warpmeter.support import shipped
from warpmeter.support.errors import InputError
from warpmeter.workflows.pipeline.checks import check_cluster_paths

CANNOT_RUN_HERE = 77
QUICK = [
    "--slurm-status-command=squeue",
    "--slurm-init-seconds-before-status-checks=1",
    "--seconds-between-status-checks=1",
]
# The first GPU job finds a pipe for its second recording, blocks on it, and is cancelled.
PROLOGUE = """
echo "${SLURM_JOB_PARTITION:-submit}" >> ../steps
if [ "$SLURM_JOB_PARTITION" = gpu ] && [ ! -e ../held.zip ]; then
  mv ../taken/1.zip ../held.zip
  mkfifo ../taken/1.zip
  (until ls captures/*.zip; do sleep 0.1; done; scancel "$SLURM_JOB_ID") &
fi
"""
# Slurm gives each node its cards 2 and 3. A rank's kernel is named for where it runs.
RANK = f"""
export STAND_IN_CARD=GPU-$(hostname)-$((2 + $1))
exec {shlex.join([sys.executable, "-I", str(TESTS / "stand_in.py")])} "$(hostname)_$1"
"""
# As torchrun does, from the same variables.
LAUNCHER = """
[ "$PET_NNODES $PET_MASTER_ADDR" = "2 node1" ] || exit 1
[ "$1" = "$(hostname)" ] && kill -KILL $PPID
for card in 0 1; do RANK=$((2 * PET_NODE_RANK + card)) sh rank.sh $card & done
wait
"""
# The host, the rank, the run's number for the device, nvidia-smi's, and the kernel.
TWO_BY_TWO = [
    ("node1", 0, 2, 2, "node1_0"),
    ("node1", 1, 3, 3, "node1_1"),
    ("node2", 2, 6, 2, "node2_0"),
    ("node2", 3, 7, 3, "node2_1"),
]


@pytest.fixture(autouse=True)
def paths_suit_slurm(tmp_path):
    try:
        check_cluster_paths(tmp_path)
    except InputError as error:
        pytest.skip(error.cause)


def beside_slurm(sweep, script):
    done = sweep.execute([str(shipped.ROOT / "scripts/slurm-local"), "bash", "-c", script])
    if done.returncode == CANNOT_RUN_HERE:
        pytest.skip(done.stderr.strip())
    assert done.returncode == 0, done.stderr
    return done


def ranks_of(results, run_id):
    processes = results.read("processes", [run_id]).to_pylist()
    launches = results.read("launches", [run_id]).to_pylist()
    return [
        (process["host"], launch["rank"], launch["device"], process["card"], launch["kernel"])
        for launch in launches
        for process in processes
        if process["process"] == launch["process"]
    ]


def test_two_nodes_give_one_run_through_the_profile_and_through_srun(tmp_path):
    (tmp_path / "rank.sh").write_text(RANK)
    (tmp_path / "launcher.sh").write_text(LAUNCHER)
    program = {"command": "sh launcher.sh", "args": [{"dies": ["none", "node1"]}]}
    experiment = {"gpu": "h100", "programs": [program], "nodes": 2, "gpus": 2}
    experiment["slurm"] = {"gpu_models": {"h100": "h100-80gb"}}
    (tmp_path / "e.yaml").write_text(json.dumps(experiment))
    warpmeter = shlex.join([sys.executable, "-m", "warpmeter"])
    script = f"""
        export PYTHONPATH={shlex.quote(str(Path(__file__).with_name("stand_in_cards")))}
        srun -N2 --ntasks-per-node=2 --gpus-per-node=h100-80gb:2 {warpmeter} profile \
            --results own -- sh -c 'exec sh rank.sh $SLURM_LOCALID' || exit
        {warpmeter} run e.yaml --profile=slurm --until=tables \
            {" ".join(f"--snakemake={option}" for option in QUICK)} >&2
        scontrol show job 2 > job
    """
    done = beside_slurm(Sweep(tmp_path), script)

    own = Results(tmp_path / "own")
    ((run_id,),) = (experiment.run_ids for experiment in own.experiments())
    assert ranks_of(own, run_id) == TWO_BY_TWO
    assert done.stderr.count("ok: stored as experiment e001") == 1
    assert not any((own.root / "parts").iterdir())

    asked = {"NumNodes=2", "NumTasks=2", "CPUs/Task=2", "TresPerNode=gres:gpu:h100-80gb:2"}
    assert asked <= set((tmp_path / "job").read_text().split())
    results = Results(tmp_path / "results")
    whole, broken = results.read("runs", results.experiment().run_ids).to_pylist()
    assert (whole["status"], ranks_of(results, whole["run_id"])) == ("ok", TWO_BY_TWO)
    assert (broken["status"], broken["reason"]) == ("partial", "parts-missing")
    assert [(*x[:2], x[-1]) for x in ranks_of(results, broken["run_id"])] == [
        ("node2", 2, "node2_0"),
        ("node2", 3, "node2_1"),
    ]
    (evidence,) = results.read("findings", [broken["run_id"]])["evidence"].to_pylist()
    assert "node1" in evidence and "node2" not in evidence


def test_builds_and_grouped_collections_run_on_slurm_and_a_cancelled_job_resumes(tmp_path):
    tmp_path /= "a b {c} é"
    slurm = {"partition": "cpu", "gpu_partition": "gpu", "minutes_per_run": 3, "prologue": PROLOGUE}
    slurm["gpu_models"] = dict.fromkeys(("H200", "NVIDIA H100"), "h100-80gb")
    slurm |= {"cpus_per_build": 2, "cpus_per_run": 3, "memory_mb": 900, "memory_mb_per_run": 5000}
    sweep = write_sweep(tmp_path, 3, built=True, gpus=2, slurm=slurm)
    first = sweep.command("--profile=slurm", *(f"--snakemake={option}" for option in QUICK))
    second = [sys.executable, "-m", "snakemake", "all_tables", f"--snakefile={shipped.SNAKEFILE}"]
    second += [f"--profile={shipped.PROFILES / 'slurm'}", *QUICK]
    second += ["--config", "experiment=e.yaml", "recorded=taken"]
    script = f"""
        {shlex.join(first)}; echo $? > first-status
        ls -i results/captures > kept
        cp --remove-destination held.zip taken/1.zip
        {shlex.join(second)} || exit
        scontrol show jobs --oneliner > jobs
    """
    beside_slurm(sweep, script)

    assert (tmp_path / "first-status").read_text() == "1\n"
    inode, name = (tmp_path / "kept").read_text().split()
    assert sweep.captures()[name] == int(inode)
    assert [run["status"] for run in sweep.tables()["runs"]] == ["ok"] * 3

    jobs = [
        dict(field.partition("=")[::2] for field in line.split())
        for line in (tmp_path / "jobs").read_text().splitlines()
    ]
    jobs.sort(key=lambda job: int(job["JobId"]))
    assert [(j["Partition"], j.get("TresPerJob"), j["TimeLimit"], j["JobState"]) for j in jobs] == [
        ("cpu", None, "00:10:00", "COMPLETED"),
        ("gpu", "gres:gpu:h100-80gb:2", "00:09:00", "CANCELLED"),
        ("gpu", "gres:gpu:h100-80gb:2", "00:06:00", "COMPLETED"),
    ]
    sizes = [(job["CPUs/Task"], job["MinMemoryNode"]) for job in jobs]
    assert sizes == [("2", "900M"), ("3", "5000M"), ("3", "5000M")]
    # Fetch, build, the cancelled job, the rest of its runs, and the tables.
    steps = ["submit", "cpu", "gpu", "gpu", "submit"]
    assert (tmp_path / "steps").read_text().split() == steps
