"""What the survey and the characterization found, as the `workloads` view."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from warpmeter.analyses.projection.subject import Batch, Subject
from warpmeter.analyses.resources.operations import counted_flops, tensor_operations
from warpmeter.analyses.resources.units import PIPES
from warpmeter.analyses.resources.warps import resident_warps
from warpmeter.analyses.resources.work import l2_bytes, pipe_instructions
from warpmeter.store.schemas import from_columns
from warpmeter.store.schemas.projections import VIEWS
from warpmeter.store.schemas.types import REAL
from warpmeter.support.columns import codes, encoded_text, nullable, reals
from warpmeter.support.unknowns import quotient

_MEANS = ("occupancy", "waves", "tensor_share")


def workload_pieces(subject: Subject) -> Iterator[pa.Table]:
    return (_of_batch(batch, subject) for batch in subject.batches())


def kernel_workloads(subject: Subject) -> pa.Table:
    """A row for each kernel, longest first. Counted launches stand for all of their shape."""
    shapes = len(subject.shapes)
    weight = np.nan_to_num(reals(subject.launches.kinds, "invocations"), nan=1)[
        subject.launches.kind
    ]
    sums = {
        name: np.zeros((2, shapes)) for name, kind in VIEWS["workloads"].items() if kind == REAL
    }
    for batch in subject.batches():
        piece = _of_batch(batch, subject)
        for name, (amounts, counts) in sums.items():
            values = reals(piece, name)
            counted = weight[batch.rows] * np.isfinite(values)
            amounts += np.bincount(
                subject.shape[batch.rows], counted * np.nan_to_num(values), shapes
            )
            counts += np.bincount(subject.shape[batch.rows], counted, shapes)
    kernel, kernels = codes(subject.shapes, "kernel")
    of_shape = np.bincount(subject.shape, weight, shapes)
    launches = np.bincount(kernel, of_shape)
    totals = {
        name: np.bincount(kernel, quotient(*both) * of_shape) / (launches if name in _MEANS else 1)
        for name, both in sums.items()
    }
    columns = {name: nullable(values) for name, values in totals.items()}
    table = pa.table({"kernel": kernels, "launches": launches.astype(np.int64), **columns})
    return table.take(np.argsort(-totals["duration_ns"], kind="stable"))


def _of_batch(batch: Batch, subject: Subject) -> pa.Table:
    launches, work, geometry, device = batch.launches, batch.work, batch.geometry, subject.device
    counters = work.counters
    values = {
        "duration_ns": work.duration_ns,
        "occupancy": resident_warps(counters, device) / device.warps_per_sm,
        "waves": geometry.blocks / (device.sm_count * geometry.resident(device)),
        "l1_wavefronts": counters.total("l1tex__data_pipe_lsu_wavefronts"),
        "l2_bytes": l2_bytes(counters),
        "dram_bytes": work.dram_bytes,
        "instructions": counters.total("sm__inst_executed"),
        **{f"{pipe}_instructions": pipe_instructions(counters, pipe) for pipe in PIPES},
        "tensor_share": (work.busy_ns["tensor"] / work.duration_ns).clip(max=1),
        **{f"{kind}_flops": counted_flops(counters, kind) for kind in ("fp64", "fp32", "fp16")},
        **{f"{kind}_ops": ops for kind, ops in tensor_operations(counters).items()},
    }
    columns = {name: nullable(column) for name, column in values.items()}
    identity = {"launch": launches["launch"], "kernel": encoded_text(launches["kernel"])}
    return from_columns("workloads", identity | columns, **subject.identity)
