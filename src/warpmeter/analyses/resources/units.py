"""The units that can bound a kernel."""

from typing import NamedTuple

# A unit is busy from this share of its peak.
BUSY = 0.6
LATENCY, LAUNCH, UNWATCHED = "latency", "launch", "unwatched"


class Unit(NamedTuple):
    words: str
    bound: str


UNITS = {
    "dram": Unit("DRAM", "dram"),
    "l2": Unit("the L2", "l2"),
    "atomic": Unit("the L2's busiest atomic unit", "l2"),
    "l1": Unit("L1 and shared memory", "l1"),
    "lsu": Unit("the load and store pipe", "l1"),
    "link": Unit("the link from L1 to L2", "l1"),
    "tensor": Unit("the tensor cores", "tensor"),
    "fp64": Unit("the FP64 pipe", "fp64"),
    "fp32": Unit("the FP32 pipe", "fp32"),
    "fp16": Unit("the FP16 pipe", "fp16"),
    "integer": Unit("the integer pipe", "integer"),
    "special": Unit("the special-function pipe", "special"),
    "issue": Unit("instruction issue", "issue"),
    "sm": Unit("an unnamed unit of the SMs", "sm"),
}
PIPES = ("fp64", "fp32", "fp16", "integer", "special")
# A kernel waits only if none of these is busy. The L1's and the L2's traffic show the other units'.
TO_RULE_OUT = ("dram", "l2", "atomic", "l1", "tensor", *PIPES, "issue")
