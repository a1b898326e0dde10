"""A whole step on a card that is faster or slower, in loops whose answer is known on paper."""

import pytest
from made_tables import MS, US, run
from stored_tables import views_of

from warpmeter.store.schemas import from_rows

KERNELS, STEPS = 20, 6


def loop(launch_us, kernel_us, load_us=0, waits=False):
    """Plays a host that loads, launches and perhaps waits, and a device that runs its queue."""
    launches, ranges, calls, host, device = [], [], [], 0, 0
    for _ in range(STEPS):
        opened, host = host, host + load_us * US
        for number in range(KERNELS):
            start = max(host + 5 * US, device)
            times = {"call_start_ns": host, "start_ns": start, "duration_ns": kernel_us * US}
            launches.append({"launch": len(launches), "kernel": f"k{number}", **times})
            host, device = host + launch_us * US, start + kernel_us * US
        if waits:
            calls.append({"start_ns": host, "duration_ns": max(device - host, 0)})
            host = max(host, device)
        ranges.append({"name": "step", "start_ns": opened - 1, "duration_ns": host - opened})
    return run() | {
        "launches": from_rows("launches", launches, call_duration_ns=2 * US, device=0),
        "nvtx_ranges": from_rows("nvtx_ranges", ranges),
        "calls": from_rows("calls", calls, name="cudaDeviceSynchronize"),
    }


@pytest.mark.parametrize(
    ("program", "factor", "step_ms"),
    [
        ({"launch_us": 50, "kernel_us": 500}, 0.5, 5),
        ({"launch_us": 400, "kernel_us": 500}, 0.5, 8),  # the host then sets the pace
        ({"launch_us": 500, "kernel_us": 200}, 0.5, 10),
        ({"launch_us": 500, "kernel_us": 200}, 4, 16),
        ({"launch_us": 50, "kernel_us": 500, "load_us": 12_000}, 0.5, 13),
        ({"launch_us": 50, "kernel_us": 500, "load_us": 12_000, "waits": True}, 0.5, 17),
        ({"launch_us": 50, "kernel_us": 500, "load_us": 12_000, "waits": True}, 2, 32),
    ],
)
def test_the_hosts_part_of_a_step_is_held_fixed(program, factor, step_ms):
    tables = loop(**program)
    times = dict.fromkeys(("projected_ns", "low_ns", "high_ns"), factor * program["kernel_us"] * US)
    rows = [{"launch": n, "kernel": f"k{n % KERNELS}"} for n in range(KERNELS * STEPS)]
    times |= {"measured_ns": program["kernel_us"] * US, "source": "h100", "target": "other"}
    tables["projections"] = from_rows("projections", rows, **times)
    (step,) = views_of(tables).rows("step_projections")
    assert step["projected_ns"] == pytest.approx(step_ms * MS, rel=0.01)
