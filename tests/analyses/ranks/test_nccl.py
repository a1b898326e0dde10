"""tests/gpu/programs/two_ranks.py, as recorded on an H200 that both of its ranks shared."""

import pytest
from made_tables import MS
from stored_tables import views_of

PIECE = 4 << 14


@pytest.fixture(scope="module")
def views(capture_tables):
    return views_of(capture_tables("jobs/nccl"))


def test_the_rank_that_sleeps_for_20_ms_is_late_by_its_host(views):
    (late,) = views.rows("stragglers")
    assert (late["rank"], late["cause"]) == (1, "host")
    assert late["late_ns"] == pytest.approx(20 * MS, rel=0.1)
    assert views.rows("advice")[0]["code"] == "straggler"


def test_each_collective_has_the_size_of_its_tensors(views):
    sizes = {(row["name"], row["bytes"]) for row in views.rows("collectives")}
    gradients = 4 * (256 * 256 + 256)
    assert sizes >= {
        *(("all_reduce", size) for size in (PIECE, 2 * PIECE, gradients)),
        *((name, 2 * PIECE) for name in ("all_gather", "reduce_scatter")),
        *((name, PIECE) for name in ("broadcast", "reduce")),
    }
