"""What libnvperf knows of one chip's metrics."""

import ctypes
from collections.abc import Iterator
from ctypes import (
    POINTER,
    c_char_p,
    c_int8,
    c_size_t,
    c_uint8,
    c_uint16,
    c_uint32,
    c_uint64,
    c_void_p,
)
from functools import cache
from typing import Any

from warpmeter.hardware.catalog.nvperf import address, chip_fields, declared_size, nvperf

# In the order of NVPW_MetricType.
KINDS = ("counter", "ratio", "throughput")


class _EvalRequest(ctypes.Structure):
    _fields_ = (
        ("metricIndex", c_size_t),
        ("metricType", c_uint8),
        ("rollupOp", c_uint8),
        ("submetric", c_uint16),
    )


class _UnitFactor(ctypes.Structure):
    _fields_ = (("dimUnit", c_uint32), ("exponent", c_int8))


def supported_chips(cupti: str) -> list[str]:
    found = nvperf(cupti).call("GetSupportedChipNames", names=POINTER(c_char_p), count=c_size_t)
    return [name.decode() for name in found.names[: found.count]]


class Evaluator:
    def __init__(self, chip: str, cupti: str, sampled: bool) -> None:
        self._nvperf = nvperf(cupti)
        api, target = chip_fields(chip, sampled)
        size = self._nvperf.call(
            f"{api}_MetricsEvaluator_CalculateScratchBufferSize", **target, size=c_size_t
        ).size
        # The library builds the evaluator inside this buffer.
        self._scratch = ctypes.create_string_buffer(size)
        made = self._nvperf.call(
            f"{api}_MetricsEvaluator_Initialize",
            scratch=address(self._scratch),
            scratch_size=c_size_t(size),
            **target,
            counter_data=c_void_p,
            counter_data_size=c_size_t,
            evaluator=c_void_p,
        )
        self._handle = c_void_p(made.evaluator)

    def _call(self, function: str, **fields: Any) -> Any:
        return self._nvperf.call(f"MetricsEvaluator_{function}", evaluator=self._handle, **fields)

    def _request(self, counter: str) -> Any:
        request = ctypes.pointer(_EvalRequest())
        self._call(
            "ConvertMetricNameToMetricEvalRequest",
            name=c_char_p(counter.encode()),
            request=request,
            request_size=c_size_t(declared_size(_EvalRequest)),
        )
        return request

    def _description(self, kind: str, index: int) -> str:
        fields: dict[str, Any] = {"index": c_size_t(index), "description": c_char_p}
        if kind == "counter":
            found = self._call("GetCounterProperties", **fields, unit=c_uint32)
        elif kind == "ratio":
            found = self._call("GetRatioMetricProperties", **fields, unit=c_uint64)
        else:
            found = self._call(
                "GetThroughputMetricProperties",
                **fields,
                unit=c_uint32,
                counter_count=c_size_t,
                counters=c_void_p,
                part_count=c_size_t,
                parts=c_void_p,
            )
        return str((found.description or b"").decode(errors="replace"))

    def metrics(self, kind: str) -> Iterator[tuple[str, str]]:
        """Each bare name, with its description."""
        found = self._call(
            "GetMetricNames",
            kind=c_uint8(KINDS.index(kind)),
            text=c_void_p,
            starts=POINTER(c_size_t),
            count=c_size_t,
        )
        for index, start in enumerate(found.starts[: found.count]):
            yield ctypes.string_at(found.text + start).decode(), self._description(kind, index)

    def dimensions(self, counter: str) -> tuple[tuple[str, int], ...]:
        """The unit of a full name, as (name, exponent) factors."""

        def ask(factors: Any, count: int) -> int:
            found = self._call(
                "GetMetricDimUnits",
                request=request,
                request_size=c_size_t(declared_size(_EvalRequest)),
                factors=factors,
                count=c_size_t(count),
                factor_size=c_size_t(declared_size(_UnitFactor)),
            )
            return int(found.count)

        def name(unit: int) -> str:
            found = self._call("DimUnitToString", unit=c_uint32(unit), one=c_char_p, many=c_char_p)
            return str(found.one.decode())

        request = self._request(counter)
        factors = (_UnitFactor * ask(c_void_p, 0))()
        if factors:
            ask(address(factors), len(factors))
        return tuple((name(factor.dimUnit), factor.exponent) for factor in factors)

    def raw_counters(self, counter: str) -> tuple[bytes, ...]:
        """The hardware or instrumentation counters that a full name is computed from."""

        def ask(names: Any, count: int) -> int:
            # The optional dependencies are left out, as CUPTI's host API leaves them out.
            found = self._call(
                "GetMetricRawDependencies",
                requests=request,
                request_count=c_size_t(1),
                request_size=c_size_t(declared_size(_EvalRequest)),
                request_stride=c_size_t(ctypes.sizeof(_EvalRequest)),
                names=names,
                count=c_size_t(count),
                optional_names=c_void_p,
                optional_count=c_size_t,
            )
            return int(found.count)

        request = self._request(counter)
        names = (c_char_p * ask(c_void_p, 0))()
        ask(address(names), len(names))
        return tuple(names)


@cache
def evaluator(chip: str, cupti: str, sampled: bool = False) -> Evaluator:
    """Of the metrics that can be counted, or of those that can be sampled."""
    return Evaluator(chip, cupti, sampled)
