"""Made-up runs of ten steps: a kernel of 10 ms, and then 30 ms in which the GPU waits."""

from itertools import pairwise

from made_tables import MS, US, run

from warpmeter.store.schemas import from_rows

STEPS, MAIN = 10, 100
TRAIN = ("train", "train.py", 50, "user")
ITEM = ("Photos.__getitem__", "data.py", 40, "user")
FETCH = ("_MapDatasetFetcher.fetch", "torch/utils/data/_utils/fetch.py", 52, "library")
LOADER = (
    "_MultiProcessingDataLoaderIter._get_data",
    "torch/utils/data/dataloader.py",
    9,
    "library",
)
GET = ("Queue.get", "queue.py", 171, "python")
LOOP = ("BaseEventLoop.run_forever", "asyncio/base_events.py", 607, "python")
BACKWARD = ("_engine_run_backward", "torch/autograd/graph.py", 829, "library")


def sampled_run(*threads, idle_ms=30, calls=(), launchers=(MAIN,), names=None):
    """A thread is (number, where), and `where(ms)` its stack and state that long into a step.

    A negative number is a helper's. Samples are 1 ms apart, from 0.5 ms.
    """
    tables, step_ms = run(), 10 + idle_ms
    own = {"run_id": tables["runs"]["run_id"][0].as_py(), "origin": "measured"}
    starts = [round(step * step_ms * MS) for step in range(STEPS + 1)]
    launches = [
        {
            "launch": n,
            "start_ns": at,
            "call_start_ns": max(at - 10 * US, 0),
            "thread": launchers[n % len(launchers)],
        }
        | (names(n) if names else {})
        for n, at in enumerate(starts)
    ]
    same = {"kernel": "k", "duration_ns": 10 * MS, "call_duration_ns": 5 * US, "device": 0}
    same["nvtx"] = "step"
    tables["launches"] = from_rows("launches", launches, process=0, **same, **own)
    waits = [
        {"name": name, "start_ns": at + first * MS, "duration_ns": round((last - first) * MS)}
        for at in starts[:-1]
        for name, first, last in calls
    ]
    tables["calls"] = from_rows("calls", waits, process=0, thread=MAIN, **own)
    edges = [launch["call_start_ns"] + 1 for launch in launches]
    steps = [{"start_ns": start, "duration_ns": end - start} for start, end in pairwise(edges)]
    named = {"name": "step", "nvtx": "step", "depth": 0, "process": 0, "thread": MAIN}
    tables["nvtx_ranges"] = from_rows("nvtx_ranges", steps, **named, **own)
    stacks, samples = {}, []
    for time in range(MS // 2, starts[-1] + 10 * MS, MS):
        for thread, where in threads:
            frames, state = where(time / MS % step_ms)
            for depth in range(len(frames)):
                stacks.setdefault(tuple(frames[: depth + 1]), len(stacks))
            place = {
                "thread": abs(thread),
                "helper": thread < 0,
                "stack": stacks.get(tuple(frames)),
            }
            samples += [place | {"time_ns": time, "state": state}] * bool(frames)
    frames = [
        dict(zip(("function", "file", "line", "owner"), path[-1], strict=True))
        | {"stack": stack, "caller": stacks.get(path[:-1])}
        for path, stack in stacks.items()
    ]
    tables["host_samples"] = from_rows("host_samples", samples, process=0, stands_for_ns=MS, **own)
    tables["host_stacks"] = from_rows("host_stacks", frames, **own)
    return tables


def always(*frames, state="python"):
    return lambda _: (frames, state)
