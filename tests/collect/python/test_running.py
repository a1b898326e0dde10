"""Names and stacks of a running job, through the real collector on a mock of the driver."""

from collect import mocked

import warpmeter

JOB = (mocked.PROGRAMS / "mock_job.py").read_text().splitlines()


def test_each_attach_gets_lines_and_stacks_on_the_launches_clock(job, start):
    process = start(*job)
    for _ in range(2):
        results = warpmeter.profile(pid=process.pid, duration=0.5, python=True, cupti=mocked.CUPTI)
        launches = results.table("launches").to_pylist()
        (line,) = {row["python_line"] for row in launches}
        assert "mock_launch(" in JOB[line - 1]
    calls = [row["call_start_ns"] for row in launches]
    stacks = {row["stack"]: row for row in results.table("host_stacks").to_pylist()}
    seen = [
        stacks[row["stack"]]["function"]
        for row in results.table("host_samples").to_pylist()
        if row["thread"] == launches[0]["thread"] and row["state"] == "sleeping"
        if min(calls) < row["time_ns"] < max(calls)
    ]
    assert set(seen) == {"launch"}
