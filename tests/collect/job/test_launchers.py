"""Variables as Slurm, torchrun, Open MPI and Lightning set them."""

import os

import pytest

from warpmeter.collect.job.launchers import hosts_in, own_part, ranks, spans_nodes
from warpmeter.support.errors import InputError

BATCH = {"SLURM_JOB_ID": "7", "SLURM_PROCID": "0"}
STEP = BATCH | {"SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "4", "SLURM_PROCID": "1"}
POD = {"MASTER_ADDR": "pod-0", "MASTER_PORT": "1", "RANK": "1", "WORLD_SIZE": "2"}


def each(inherited, *names):
    return [inherited | dict.fromkeys(names, str(number)) for number in (0, 1)]


@pytest.mark.parametrize(
    ("processes", "part", "expected"),
    [
        (each(BATCH, "LOCAL_RANK"), 0, [0, 1]),
        (each(STEP, "LOCAL_RANK"), 1, [2, 3]),
        (each(POD, "LOCAL_RANK"), 1, [2, 3]),
        (each(BATCH), 0, [None, None]),
        (each(STEP), 1, [None, None]),
        (each(STEP, "RANK"), 0, [0, 1]),
        (each(BATCH, "OMPI_COMM_WORLD_RANK"), 0, [0, 1]),
        (each(STEP, "SLURM_PROCID"), 0, [0, 1]),
        ([BATCH], 0, [None]),
        ([STEP | {"SLURM_PROCID": "3", "LOCAL_RANK": "1"}], 3, [3]),
        (each(STEP | {"RANK": "5", "LOCAL_RANK": "0"}), 1, [5, 5]),
        ([], 0, []),
    ],
)
def test_a_rank_comes_from_what_a_process_did_not_merely_inherit(processes, part, expected):
    assert [rank for rank, _ in ranks(processes, part)] == expected


@pytest.fixture
def part(monkeypatch):
    def part(variables):
        monkeypatch.setattr(os, "environ", variables)
        return own_part()

    return part


def test_the_tasks_of_a_step_are_one_job_and_other_steps_are_not(part):
    assert part(STEP).job == part(STEP | {"SLURM_PROCID": "2", "SLURMD_NODENAME": "b"}).job
    others = ({"SLURM_STEP_ID": "1"}, {"SLURM_JOB_ID": "8"}, {"SLURM_RESTART_COUNT": "1"}, {})
    assert len({part(STEP | other).job for other in others}) == 4


@pytest.mark.parametrize(
    ("variables", "place"),
    [
        (STEP | POD | {"RANK": "0"}, (1, 4)),
        (STEP | POD | {"TORCHELASTIC_RUN_ID": "x"}, (1, 2)),
        (POD | {"PET_NODE_RANK": "2", "PET_NNODES": "3", "PET_MASTER_ADDR": "a"}, (2, 3)),
        (STEP | {"PMI_SIZE": "4", "PMI_RANK": "1"}, (1, 4)),
        (BATCH, None),
        (STEP | {"SLURM_PTY_PORT": "1"}, None),
    ],
)
def test_the_launcher_that_started_warpmeter_gives_its_part(part, variables, place):
    found = part(variables)
    assert (found and (found.number, found.of)) == place


def test_ranks_that_cannot_know_their_job_are_refused(part):
    with pytest.raises(InputError, match="names no job"):
        part({"PMI_SIZE": "4", "PMI_RANK": "1"})


def test_a_launcher_inside_warpmeter_shows_that_it_spans_nodes():
    size = {"OMPI_COMM_WORLD_SIZE": "8"}
    assert spans_nodes(size | {"OMPI_COMM_WORLD_LOCAL_SIZE": "4"})
    assert not spans_nodes(size | {"OMPI_COMM_WORLD_LOCAL_SIZE": "8"})


def test_a_list_of_nodes_is_spelled_out_as_scontrol_does():
    assert hosts_in("gpu[08-10,7],login,r[1-2]n[1-2]") == [
        *("gpu08", "gpu09", "gpu10", "gpu7", "login"),
        *("r1n1", "r1n2", "r2n1", "r2n2"),
    ]
