"""A run's problems: the calls of one operator on like inputs, which all need the same work."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from warpmeter.analyses.operators.floors import Need, floor_and_limit, peak_flops
from warpmeter.analyses.operators.needs import need_of
from warpmeter.analyses.sql import beside
from warpmeter.hardware.devices.cards import device_of_run
from warpmeter.store.schemas.types import INTEGER, REAL, TEXT
from warpmeter.support.columns import MISSING, codes, integers, positions, reals
from warpmeter.support.library_kernels import is_kind
from warpmeter.support.operator_inputs import parse
from warpmeter.support.row_keys import combined_keys, row_keys

Row = dict[str, Any]

# The families whose FLOPs are a model's own, as model FLOPs utilisation counts them.
_MODEL_FAMILIES = ("product", "convolution", "attention")
_SOLVED = pa.schema(
    {"problem": INTEGER}
    | dict.fromkeys(("flops", "bytes", "cold_bytes", "floor_ns", "model_flops", "model_ns"), REAL)
    | dict.fromkeys(("family", "precision", "limited_by", "reason"), TEXT)
)


class Problems:
    def __init__(self, launches: pa.Table, inputs: pa.Table, run: Mapping[str, Any]) -> None:
        call, ns = row_keys(launches, ["operator_call"])[0], reals(launches, "duration_ns")
        call_ns = np.bincount(call, ns)[call]
        self.part = np.divide(ns, call_ns, out=1 / np.bincount(call)[call], where=call_ns > 0)
        """Each launch's share of its call, or NaN where calls were not told apart."""
        self.part[integers(launches, "operator_call") == MISSING] = np.nan

        kernel, kernels = codes(launches, "kernel")
        talks = np.array([is_kind(name, "communication") for name in kernels])[kernel]
        keys = beside(
            launches.select(["operator", "inputs", "phase"]),
            pa.table({"timed": np.isfinite(call_ns), "talks": talks}),
        )
        self.of_launch, first = row_keys(keys, keys.column_names)
        keys = keys.take(first)
        row = positions(integers(inputs, "inputs"), integers(keys, "inputs"))
        places: Any = pa.array(row, mask=row == MISSING)
        given = inputs.select(["shapes", "arguments"]).take(places)

        problems = beside(keys, given.select(["arguments"])).to_pylist()
        module = row_keys(launches, ("device", "module"))[0]
        modules = np.bincount(self.of_launch[combined_keys(len(ns), (self.of_launch, module))[1]])
        for one, calls, own in zip(
            problems, np.bincount(self.of_launch, self.part), modules, strict=True
        ):
            one |= {"calls": float(calls), "modules": int(own), "kernels": []}
        for at in combined_keys(len(ns), (self.of_launch, kernel))[1]:
            problems[self.of_launch[at]]["kernels"].append(kernels[kernel[at]] or "")
        solved = pa.Table.from_pylist(list(_solved(problems, run)), _SOLVED)
        self.table = beside(
            solved, pa.table({"operator": keys["operator"], "shapes": given["shapes"]})
        )
        """A row for each, about one call."""


def _solved(problems: Sequence[Row], run: Mapping[str, Any]) -> Iterator[Row]:
    needs = list(zip(problems, map(_need, problems), strict=True))
    all_bytes = sum(one["calls"] * x.bytes for one, x in needs if isinstance(x, Need))
    device = device_of_run(run) if all_bytes else None
    for number, (one, need) in enumerate(needs):
        if isinstance(need, str):
            yield {"problem": number, "reason": need}
        elif not device:
            yield vars(need) | {"problem": number, "reason": "unknown-device"}
        else:
            # Weights stay in the L2 unless more than it holds passes between their module's calls.
            between = (all_bytes / one["calls"] - need.bytes) * one["modules"]
            is_warm = need.cold_bytes and (one["phase"] == "backward" or between < device.l2_size)
            own = replace(need, cold_bytes=0) if is_warm else need
            is_model = own.family in _MODEL_FAMILIES and one["phase"] != "recompute"
            flops = is_model * (own.flops - own.repeated_flops)
            row = vars(own) | {"problem": number, "model_flops": flops}
            row["model_ns"] = flops and 1e9 * flops / peak_flops(device, own.precision)
            row["floor_ns"], row["limited_by"] = floor_and_limit(own, device)
            yield row


def _need(problem: Row) -> Need | str:
    if problem["talks"]:
        return "communication"
    if problem["operator"] is None:
        return "no-operator"
    if problem["arguments"] is None:
        return "no-shapes"
    if not problem["timed"]:
        return "untimed"
    return need_of(problem["operator"], parse(problem["arguments"]), problem["kernels"])
