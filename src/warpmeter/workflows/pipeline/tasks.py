"""A run in a Slurm job: the tasks that collect its parts, and what its program is told of them."""

import os
import subprocess
import tempfile
from pathlib import Path

from warpmeter.collect.job.joining import join_parts
from warpmeter.collect.job.launchers import JobPart, hosts_in
from warpmeter.support.errors import WarpmeterError
from warpmeter.workflows.pipeline.environment import STEP, step_environment
from warpmeter.workflows.pipeline.jobs import Batch, Layout, RunJob

# For a rendezvous. Linux hands out those from 32768 on to anybody.
PORTS = range(20_000, 32_000)
# Of Open MPI 4 and 5. It wants to bind a rank to a core, and a Slurm CPU may be half of one.
BINDING_VARIABLES = ("OMPI_MCA_hwloc_base_binding_policy", "PRTE_MCA_hwloc_default_binding_policy")


def offer_slots(slots: int) -> None:
    """The job's one task is warpmeter, and the program starts its own ranks.

    mpirun would start no more than the job has tasks, and Lightning none.
    """
    if slots > 1:
        os.environ["SLURM_TASKS_PER_NODE"] = str(slots)
        os.environ.pop("SLURM_NTASKS", None)
        for name in BINDING_VARIABLES:
            os.environ.setdefault(name, "none")


def collect_in_tasks(job: RunJob, batch: Batch, path: Path, destination: Path) -> None:
    """Each task runs the step `part`. One that dies takes only its own part with it."""
    layout = job.layout
    srun = ["srun", f"--nodes={layout.nodes}", f"--ntasks={layout.tasks}", "--export=ALL"]
    srun += [f"--ntasks-per-node={layout.tasks_per_node}", f"--cpus-per-task={batch.cpus_per_task}"]
    srun += ["--distribution=block", "--no-kill", "--kill-on-bad-exit=0", "--wait=0"]
    with tempfile.TemporaryDirectory(dir=path.parent, ignore_cleanup_errors=True) as folder:
        command = [*srun, *STEP, "part", str(path), job.key, folder]
        done = subprocess.run(command, env=step_environment(), stdin=subprocess.DEVNULL)
        # NFS renews a folder's listing when this machine changes the folder.
        for each in Path(folder).iterdir():
            (each / "listed").touch()
        if not (parts := sorted(Path(folder).glob("*/*.zip"))):
            cause = f"no task of {job.request.cell.program} wrote its part"
            raise WarpmeterError(f"{cause}, and srun exited with {done.returncode}")
        join_parts(parts, destination)


def rendezvous(part: JobPart, layout: Layout) -> dict[str, str]:
    """With these, torchrun and `init_process_group()` find the other nodes by themselves."""
    node, task = divmod(part.number, layout.tasks_per_node)
    port = PORTS[int(part.job, 16) % len(PORTS)]
    values = {"MASTER_ADDR": hosts_in(part.nodes)[0], "MASTER_PORT": port, "NODE_RANK": node}
    if layout.tasks_per_node == 1:
        values |= {f"PET_{name}": value for name, value in values.items()}
        values["PET_NNODES"] = layout.nodes
    if layout.tasks_per_node > 1 or layout.gpus == 1:
        values |= {"RANK": part.number, "LOCAL_RANK": task, "WORLD_SIZE": layout.tasks}
    return {name: str(value) for name, value in values.items()}
