"""Names and stacks of a running job, through the real collector on a mock of the driver."""

from collect import mocked

import warpmeter

JOB = (mocked.PROGRAMS / "mock_job.py").read_text().splitlines()


def sleeping_functions(results, launches):
    calls = [row["call_start_ns"] for row in launches]
    stacks = {row["stack"]: row for row in results.table("host_stacks").to_pylist()}
    return {
        stacks[row["stack"]]["function"]
        for row in results.table("host_samples").to_pylist()
        if row["thread"] == launches[0]["thread"] and row["state"] == "sleeping"
        if min(calls) < row["time_ns"] < max(calls)
    }


def test_each_attach_gets_lines_and_stacks_on_the_launches_clock(job, start):
    """On a busy machine, the sampler can take longer to start than a short window lasts."""
    process = start(*job)
    for seconds in (0.1, 0.5, 5):
        options = {"duration": seconds, "python": True, "cupti": mocked.CUPTI}
        results = warpmeter.profile(pid=process.pid, **options)
        launches = results.table("launches").to_pylist()
        (line,) = {row["python_line"] for row in launches}
        assert "mock_launch(" in JOB[line - 1]
        if (seen := sleeping_functions(results, launches)) and seconds > 0.1:
            break
    assert seen == {"launch"}
