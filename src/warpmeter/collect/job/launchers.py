"""What launchers say through variables: a process's rank, and a warpmeter's part in a job."""

import os
import re
import socket
import time
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

from warpmeter.support.errors import InputError
from warpmeter.support.model import Model, digest

Variables = Mapping[str, str]

# A process's rank, and how many there are. torchrun comes first, as it can run inside the others.
RANKS = {
    "RANK": "WORLD_SIZE",
    "OMPI_COMM_WORLD_RANK": "OMPI_COMM_WORLD_SIZE",
    "PMI_RANK": "PMI_SIZE",
    "PMIX_RANK": "SLURM_STEP_NUM_TASKS",
    "SLURM_PROCID": "SLURM_STEP_NUM_TASKS",
}
LOCAL_RANK = "LOCAL_RANK"
# The collector tells processes apart by the first that is set. Workers inherit their task's number.
RANK_VARIABLES = (*list(RANKS)[:-1], LOCAL_RANK, "SLURM_PROCID")
# Parts that rendezvous overlap in time. Their hosts' clocks may be so far apart.
SKEW_NS = 2 * 10**9


class _Launcher(NamedTuple):
    number: str
    size: str
    names: tuple[str, ...]
    """They name the job. The first must be set."""
    is_unique: bool = False


_RENDEZVOUS = ("MASTER_ADDR", "MASTER_PORT", "TORCHELASTIC_RUN_ID")
# A requeued job counts its steps anew, and a cluster reuses its jobs' numbers in the end.
_STEP = ("SLURM_STEP_ID", "SLURM_JOB_ID", "SLURM_RESTART_COUNT", "SLURM_SRUN_COMM_PORT")
_SLURM = _Launcher("SLURM_PROCID", "SLURM_STEP_NUM_TASKS", (*_STEP, "SLURM_CLUSTER_NAME"), True)
# Those that start warpmeter, the innermost first.
_OUTSIDE = (
    _Launcher("RANK", "WORLD_SIZE", _RENDEZVOUS[::-1]),
    _Launcher("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", ("PMIX_NAMESPACE",), True),
    _SLURM,
    _Launcher("PET_NODE_RANK", "PET_NNODES", ("PET_MASTER_ADDR", "PET_MASTER_PORT")),
    _Launcher("RANK", "WORLD_SIZE", _RENDEZVOUS),
)
# Those that warpmeter starts on each node: torchrun, and DeepSpeed's.
_INSIDE = (
    _Launcher("GROUP_RANK", "GROUP_WORLD_SIZE", _RENDEZVOUS),
    _Launcher("CROSS_RANK", "CROSS_SIZE", _RENDEZVOUS),
)
# How many of an MPI job's ranks are on this node.
_LOCAL_SIZES = {"OMPI_COMM_WORLD_LOCAL_SIZE": "OMPI_COMM_WORLD_SIZE", "MPI_LOCALNRANKS": "PMI_SIZE"}
_STEP_NODES = "SLURM_STEP_NUM_NODES"
# What the collector logs of each process.
LOGGED_VARIABLES = sorted(
    {*RANK_VARIABLES, *RANKS.values(), *_LOCAL_SIZES, _STEP_NODES, *_RENDEZVOUS}
    | {name for launcher in _INSIDE for name in (launcher.number, launcher.size)}
)
_SEVERAL_NODES = re.compile(r"--(?:nnodes|num[-_]machines)[= ](?!1(?:\s|$))|--no_ssh\b")
_LOOPBACK = re.compile(r"localhost|127\..*|::1")


class JobPart(Model):
    """What one warpmeter records of a job."""

    job: str
    """Equal in all its parts."""
    is_unique: bool = False
    """Otherwise `job` is an address, which the next job may use again."""
    number: int
    of: int
    host: str
    nodes: str = ""
    """All of the job's, as Slurm lists them."""
    began: int
    ended: int = 0
    """Both by its host's clock. 0 while it records."""

    def goes_with(self, began: int, ended: int) -> bool:
        """Whether a part with the same `job`, and these times, can be of the same execution."""
        ends = (end for end in (self.ended, ended) if end)
        return self.is_unique or all(max(self.began, began) < end + SKEW_NS for end in ends)


def own_part() -> JobPart | None:
    """If a launcher has started several of warpmeter."""
    variables = dict(os.environ)
    # Of `srun --pty bash`, only the first task takes commands.
    if "SLURM_PTY_PORT" in variables:
        variables.pop(_SLURM.size, None)
    if variables.get("PMI_SIZE", "1") not in ("1", variables.get(_SLURM.size)):
        raise InputError(
            "this MPI launcher started warpmeter once for each rank, and names no job to them",
            "Start them with srun. On one node, put the launcher inside: "
            "warpmeter profile -- mpirun -n 4 ./app",
        )
    return _part(variables, _OUTSIDE)


def workers_part(variables: Variables) -> JobPart | None:
    """If a process with these variables is one of a job whose launcher runs on each node."""
    return _part(variables, _INSIDE)


def names_several_nodes(command: Sequence[str]) -> bool:
    """A hint of what `workers_part` will say."""
    return bool(_SEVERAL_NODES.search(" ".join(command)))


def spans_nodes(variables: Variables) -> bool:
    """Whether the launcher of a process has started others on other nodes."""
    sizes = ((variables.get(here), variables.get(whole)) for here, whole in _LOCAL_SIZES.items())
    is_new_step = variables.get(_STEP_NODES, "1") not in ("1", os.environ.get(_STEP_NODES))
    return is_new_step or any(here and here != whole for here, whole in sizes)


def ranks(processes: Sequence[Variables], part: int = 0) -> list[tuple[int | None, int | None]]:
    """The rank of each of a part's processes, and the number of ranks.

    A variable that is the same in them all was inherited, and says where their parent stands.
    """

    def values(name: str) -> list[int | None]:
        return [_number(variables, name) for variables in processes]

    def differs(name: str) -> bool:
        return len(set(values(name)) - {None}) > 1

    chosen = next(filter(differs, RANKS), None)
    if not chosen and differs(LOCAL_RANK):
        local = values(LOCAL_RANK)
        first = part * (1 + max(rank or 0 for rank in local))
        own = (None if rank is None else first + rank for rank in local)
        return list(zip(own, values("WORLD_SIZE"), strict=True))
    if not chosen and (len(processes) == 1 or None not in values(LOCAL_RANK)):
        chosen = next((name for name in RANKS if values(name)[:1] not in ([None], [])), None)
        # A batch script has a task's number too.
        if chosen == _SLURM.number and (values(_SLURM.size)[0] or 1) == 1:
            chosen = None
    if not chosen:
        return [(None, None)] * len(processes)
    return list(zip(values(chosen), values(RANKS[chosen]), strict=True))


def hosts_in(nodes: str) -> list[str]:
    """From Slurm's list, such as `gpu[01-03,7],login`."""

    def choices(piece: str) -> list[str]:
        spans = (span.split("-") for span in piece.split(","))
        return [f"{n:0{len(x[0])}}" for x in spans for n in range(int(x[0]), int(x[-1]) + 1)]

    hosts: list[str] = []
    for pattern in re.findall(r"(?:[^,\[]|\[[^]]*])+", nodes):
        pieces = enumerate(re.split(r"[][]", pattern))
        hosts += map("".join, product(*(choices(x) if at % 2 else [x] for at, x in pieces)))
    return hosts


def _number(variables: Variables, name: str) -> int | None:
    text = variables.get(name, "")
    return int(text) if text.isdecimal() else None


def _part(variables: Variables, launchers: Sequence[_Launcher]) -> JobPart | None:
    for launcher in launchers:
        number, size = _number(variables, launcher.number), _number(variables, launcher.size) or 1
        if number is None or size < 2 or number >= size or launcher.names[0] not in variables:
            continue
        names = [variables.get(name, "") for name in launcher.names]
        # Each machine has that address, and they may all write to one results folder.
        if any(map(_LOOPBACK.fullmatch, names)):
            names.append(Path("/proc/sys/kernel/random/boot_id").read_text())
        return JobPart(
            job=digest(size, *names),
            is_unique=launcher.is_unique,
            number=number,
            of=size,
            host=os.environ.get("SLURMD_NODENAME") or socket.gethostname(),
            nodes=variables.get("SLURM_STEP_NODELIST", "") if launcher is _SLURM else "",
            began=time.time_ns(),
        )
    return None
