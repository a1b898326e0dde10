"""A made-up program whose host and device keep times that are known on paper."""

from made_tables import US, run
from stored_tables import views_of

from warpmeter.store.schemas import from_rows

CALL_NS, LATENCY_NS, STEPS = 4 * US, 3 * US, 30


class Program:
    """A host thread that feeds one stream."""

    def __init__(self, **run_columns):
        self.now = self.free = 0
        self.rows = {"launches": [], "transfers": [], "calls": [], "whole_graphs": []}
        self.run_columns = run_columns

    def launch(self, ns, kernel="add", line=1, view="launches", **columns):
        call = {"call_start_ns": self.now, "call_duration_ns": CALL_NS, "thread": 1}
        if view == "launches":
            call |= {"kernel": kernel, "python_file": "train.py", "python_line": line, **columns}
            call["launch"] = len(self.rows[view])
        self.now += CALL_NS
        start = max(self.now + LATENCY_NS, self.free + US)
        self.rows[view].append({"start_ns": start, "duration_ns": ns, "device": 0, **call})
        self.free = start + ns

    def call(self, name, ns, line=2, thread=1):
        row = {"name": name, "start_ns": self.now, "duration_ns": ns, "thread": thread}
        self.rows["calls"].append(row | {"python_file": "train.py", "python_line": line})
        self.now += ns * (thread == 1)

    def synchronize(self):
        self.call("cudaStreamSynchronize", max(self.free - self.now, 0) + 2 * US)

    def copy(self, staging_ns, host_memory):
        row = {"direction": "host_to_device", "bytes": 1 << 20, "host_memory": host_memory}
        row |= {"call_start_ns": self.now, "call_duration_ns": staging_ns, "thread": 1, "device": 0}
        self.call("cudaMemcpyAsync", staging_ns, line=3)
        start = max(self.now + LATENCY_NS, self.free + US)
        self.rows["transfers"].append(row | {"start_ns": start, "duration_ns": 20 * US})
        self.free = start + 20 * US

    def replay(self, *kernels):
        """A graph of (ns, kernel, blocks): one call queues them all."""
        now = self.now
        for ns, kernel, blocks in kernels:
            self.now = now
            self.launch(ns, kernel, grid=[blocks, 1, 1], in_graph=True)

    def repeat(self, step, steps=STEPS):
        for _ in range(steps):
            step(self)
        return self.views()

    def views(self):
        facts = {v: from_rows(v, rows, run_id="r", process=0) for v, rows in self.rows.items()}
        return views_of(run(run_id="r", **self.run_columns) | facts)
