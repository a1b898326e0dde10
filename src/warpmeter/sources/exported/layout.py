"""Where the facts stand in a trace that warpmeter writes, for its writer and its reader.

The rows of `runs` are in the entry `otherData.warpmeter`. Every other row is an event. The event's
category tells the view, its `args` hold the columns, and `args.run` counts the runs from 0.
"""

FORMAT = 1
HEADER, OURS = "otherData", "warpmeter"
RUN = "run"

CATEGORIES = {
    "launches": "kernel",
    "transfers": "gpu_memcpy",
    "memsets": "gpu_memset",
    "whole_graphs": "cuda_graph",
    "calls": "cuda_call",
    "nvtx_ranges": "nvtx",
    "counter_samples": "counter_sample",
    "metrics": "metric",
    "findings": "finding",
    "untraced_steps": "untraced_step",
    "windows": "window",
    "operator_inputs": "operator_inputs",
    "memory_peaks": "memory_peak",
    "builds": "build",
    "processes": "process",
    "messages": "message",
    "host_samples": "host_sample",
    "host_stacks": "host_stack",
}
# These columns are the event's name, and not repeated in its `args`.
NAME_COLUMNS = {"launches": "kernel", "calls": "name", "nvtx_ranges": "name"}
# These are the same in every row of a run, and left out.
CONSTANT = ("run_id", "origin")
