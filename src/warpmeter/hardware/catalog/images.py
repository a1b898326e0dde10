"""Schedule raw counters into passes, and make the two images that a collection loads."""

import ctypes
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from ctypes import c_char_p, c_size_t, c_uint8, c_uint32, c_void_p
from typing import Any

from warpmeter.hardware.catalog.nvperf import Nvperf, address, chip_fields, declared_size, nvperf
from warpmeter.toolchains.releases import numbers

ACTIVITY_KIND_PROFILER, ACTIVITY_KIND_REALTIME_SAMPLED = 1, 2
# Before 13.1, CUPTI's sampler does not use these domains of the GB20x: FBP_B, SYSLTS_B and TPC_B.
LATE_DOMAINS, LATE_DOMAINS_FROM = (78, 79, 80), (13, 1)


class _MetricRequest(ctypes.Structure):
    _fields_ = (
        ("structSize", c_size_t),
        ("pPriv", c_void_p),
        ("pMetricName", c_char_p),
        ("isolated", c_uint8),
        ("keepInstances", c_uint8),
    )


class _CounterRequest(ctypes.Structure):
    _fields_ = (
        ("pPriv", c_void_p),
        ("pRawCounterName", c_char_p),
        ("domain", c_uint32),
        ("keepInstances", c_uint8),
    )


def _metric_requests(raw: Sequence[bytes]) -> dict[str, Any]:
    # Each unit's own count is kept, which .min and .max need.
    size = declared_size(_MetricRequest)
    requests = [_MetricRequest(size, None, name, True, True) for name in raw]
    return {
        "requests": address((_MetricRequest * len(raw))(*requests)),
        "count": c_size_t(len(raw)),
    }


def _read_image(library: Nvperf, function: str, owner: c_void_p) -> bytes:
    size = library.call(function, owner=owner, room=c_size_t, buffer=c_void_p, size=c_size_t).size
    buffer = ctypes.create_string_buffer(size)
    library.call(function, owner=owner, room=c_size_t(size), buffer=address(buffer), size=c_size_t)
    return buffer.raw


def _add_metrics(library: Nvperf, config: c_void_p, raw: Sequence[bytes]) -> None:
    library.call("RawMetricsConfig_BeginPassGroup", config=config, most_passes=c_size_t)
    library.call("RawMetricsConfig_AddMetrics", config=config, **_metric_requests(raw))
    library.call("RawMetricsConfig_EndPassGroup", config=config)
    library.call("RawMetricsConfig_GenerateConfigImage", config=config, merge=c_uint8)


def _add_counters(library: Nvperf, config: c_void_p, raw: Sequence[bytes], sampled: bool) -> None:
    list_domains = "RawCounterConfig_GetAllAvailableRawCounterDomains"
    count = library.call(list_domains, config=config, count=c_size_t, domains=c_void_p).count
    found = (c_uint32 * count)()
    library.call(list_domains, config=config, count=c_size_t(count), domains=address(found))
    unused = LATE_DOMAINS if sampled and numbers(library.version) < LATE_DOMAINS_FROM else ()
    used = [domain for domain in found if domain not in unused]
    domains = {"count": c_size_t(len(used)), "domains": address((c_uint32 * len(used))(*used))}
    requests = [_CounterRequest(None, name, 0, True) for name in raw]
    library.call("RawCounterConfig_BeginPassGroup", config=config, **domains)
    library.call(
        "RawCounterConfig_AddRawCounters",
        config=config,
        request_size=c_size_t(declared_size(_CounterRequest)),
        count=c_size_t(len(raw)),
        requests=address((_CounterRequest * len(raw))(*requests)),
    )
    library.call("RawCounterConfig_EndPassGroup", config=config, **domains)
    library.call("RawCounterConfig_GenerateConfigImage", config=config)


@contextmanager
def _scheduled(
    raw: Sequence[bytes], chip: str, library: Nvperf, sampled: bool = False
) -> Iterator[tuple[str, c_void_p]]:
    """Yields a finished configuration, after the name of the family of calls that reads it.

    Where the library has both families, CUPTI's own host API uses the newer, RawCounterConfig.
    """
    api, target = chip_fields(chip, sampled)
    activity = c_uint32(ACTIVITY_KIND_REALTIME_SAMPLED if sampled else ACTIVITY_KIND_PROFILER)
    if library.has(f"{api}_RawCounterConfig_Create"):
        family = "RawCounterConfig"
        made = library.call(f"{api}_{family}_Create", **target, activity=activity, config=c_void_p)
    else:
        family = "RawMetricsConfig"
        create = f"{api}_{family}_Create{'' if sampled else '_V2'}"
        made = library.call(create, activity=activity, **target, config=c_void_p)
    config = c_void_p(made.config)
    try:
        if family == "RawCounterConfig":
            _add_counters(library, config, raw, sampled)
        else:
            _add_metrics(library, config, raw)
        yield family, config
    finally:
        library.call(f"{family}_Destroy", config=config)


def count_passes(raw: Sequence[bytes], chip: str, cupti: str, sampled: bool = False) -> int:
    library = nvperf(cupti)
    with _scheduled(raw, chip, library, sampled) as (family, config):
        suffix = "_V2" if family == "RawMetricsConfig" else ""
        counted = library.call(f"{family}_GetNumPasses{suffix}", config=config, passes=c_size_t)
        return int(counted.passes)


def config_image(raw: Sequence[bytes], chip: str, cupti: str) -> bytes:
    library = nvperf(cupti)
    with _scheduled(raw, chip, library) as (family, config):
        return _read_image(library, f"{family}_GetConfigImage", config)


def counter_data_prefix(raw: Sequence[bytes], chip: str, cupti: str) -> bytes:
    library = nvperf(cupti)
    made = library.call(
        "CUDA_CounterDataBuilder_Create",
        chip=c_char_p(chip.encode()),
        availability=c_void_p,
        builder=c_void_p,
    )
    builder = c_void_p(made.builder)
    try:
        library.call("CounterDataBuilder_AddMetrics", builder=builder, **_metric_requests(raw))
        return _read_image(library, "CounterDataBuilder_GetCounterDataPrefix", builder)
    finally:
        library.call("CounterDataBuilder_Destroy", builder=builder)
