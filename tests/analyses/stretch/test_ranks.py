"""Two ranks in lock step, whose windows open and close in different steps."""

from made_tables import MS, run
from stored_tables import views_of

from warpmeter.store.schemas import from_rows

STEP = ("forward", "loss", "backward", "update")


def test_the_ranks_have_the_same_steps_under_the_same_numbers():
    recorded = {0: range(100, 112), 1: range(103, 117)}
    rows = [
        {"process": rank, "rank": rank, "device": rank, "kernel": kernel, "duration_ns": MS}
        | {"start_ns": (4 * step + place) * MS}
        for rank, steps in recorded.items()
        for step in steps
        for place, kernel in enumerate(STEP)
    ]
    tables = run(steps_asked=3, scope="3 steady steps")
    identity = {"run_id": tables["runs"]["run_id"][0].as_py(), "origin": "measured"}
    numbered = [row | {"launch": number} for number, row in enumerate(rows)]
    tables["launches"] = from_rows("launches", numbered, **identity)
    tables["processes"] = from_rows(
        "processes", [{"process": rank, "rank": rank} for rank in recorded], **identity
    )
    steady = [row for row in views_of(tables).rows("steps") if row["steady"]]
    first, second = (
        [(row["step"], row["start_ns"] // (4 * MS)) for row in steady if row["process"] == rank]
        for rank in recorded
    )
    assert first == second
    assert [step for _, step in first] == [109, 110, 111]
