"""How much the timing pass slowed each launch."""

from warpmeter.sources.capture.measurements import Measurements

# What tracing adds to a launch call, for a run with too few to have measured any.
USUAL_NS = 4500
# Assumed: what tracing adds between two kernels of a graph.
NS_PER_NODE = 500


def tracing_ns_per_launch(run: Measurements) -> float | None:
    """An estimate. The collector measures its own share, and the tagger's, as the program runs."""
    if run.manifest.format < 2 or not run.launches:
        return None
    records = [record for log in run.timing for record in log.of("overhead")]
    measured = sum(record["launches"] for record in records)
    own_ns: int = sum(record["ns"] for record in records)
    call_ns = own_ns / measured * run.manifest.tracing_factor if measured else USUAL_NS
    calls = sum(len(log.rows.launches) for log in run.timing)
    nodes = sum(int(process.launches.in_graph.sum()) for process in run.processes)
    return (calls * call_ns + nodes * NS_PER_NODE) / run.launches
