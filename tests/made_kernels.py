"""Made-up launches on a made-up card, whose projections can be worked out on paper."""

from benchmarks.in_memory import project_run
from warpmeter.hardware.devices.lookup import find_device, with_overrides
from warpmeter.store.schemas import from_rows

# 100 SMs at 1 GHz, and 1 byte of DRAM traffic a picosecond. Every launch pays a floor of 2 us.
CARD = find_device(
    "h100[sm_count=100;sm_clock=1GHz;tensor_clock_share=1;dram_bandwidth=1TB/s;dram_efficiency=1;"
    "dram_latency=500ns;l2_latency=100ns;launch_floor=1us;l2_slices=100;l2_clock=1GHz;"
    "l2_bandwidth=10TB/s;l2_efficiency=1;l2_size=64MiB;host_bandwidth=10GB/s;dispatch_per_clock=1]"
)
FLOOR_NS = 2_000
# What a launch takes beyond its floor, unless a test says otherwise.
BODY_NS = 1_000_000

IDLE = {
    "dram__bytes_read.sum": 0,
    "dram__bytes_write.sum": 0,
    "smsp__inst_executed.sum": 0,
    "lts__t_tag_requests.sum": 0,
}
# With these too, no unit is left that could be busy.
WATCHED = IDLE | {
    "l1tex__data_pipe_lsu_wavefronts.sum": 0,
    "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed": 0,
}


def changed(*settings):
    return with_overrides(CARD, settings)


def kernel(counters=IDLE, **columns):
    """800 blocks of 256 threads fill the card once."""
    launch = {"kernel": "k", "grid": [800, 1, 1], "block": [256, 1, 1], **columns}
    return {"duration_ns": FLOOR_NS + BODY_NS, **launch}, counters


def run_of(*kernels, run_id="r", **columns):
    identity = {"run_id": run_id, "origin": "measured"}
    row = {"program": "app", "gpu": "NVIDIA H100 80GB HBM3", "status": "ok", **columns}
    launches = [{"launch": number, **launch} for number, (launch, _) in enumerate(kernels)]
    metrics = [
        {"launch": number, "metric": name, "value": float(value)}
        for number, (_, counters) in enumerate(kernels)
        for name, value in counters.items()
    ]
    return {
        "runs": from_rows("runs", [row], **identity),
        "launches": from_rows("launches", launches, **identity),
        "metrics": from_rows("metrics", metrics, **identity),
    }


def sampled(run):
    rows = (row | {"method": "sampled"} for row in run["metrics"].to_pylist())
    return run | {"metrics": from_rows("metrics", rows)}


def projected(launch, target, source=CARD):
    """The one row of one launch."""
    return project_run(run_of(launch), source, target)["projections"].to_pylist()[0]
