"""What a PyTorch trace says beside its events: the clock's base, the rank and the card."""

from typing import Annotated, Any

import msgspec

from warpmeter.sources.ncu.export import ExportError
from warpmeter.sources.traces.trace import Card, Trace

Count = Annotated[int, msgspec.Meta(ge=0, le=2**62)]
FEWEST_THREADS_OF_AN_SM = 1024


class _Device(msgspec.Struct, rename="camel"):
    id: int | None = None
    name: str | None = None
    compute_major: int | None = None
    compute_minor: int | None = None
    num_sms: Count | None = None
    max_threads_per_multiprocessor: Count | None = None

    @property
    def sm_count(self) -> int | None:
        """With `use_python_export`, PyTorch writes it under the name of an SM's threads."""
        threads = self.max_threads_per_multiprocessor
        return self.num_sms or (threads if threads and threads < FEWEST_THREADS_OF_AN_SM else None)


class _Job(msgspec.Struct):
    rank: Count | None = None
    world_size: int | None = None


class _Header(msgspec.Struct, rename="camel"):
    base_time_nanoseconds: Count | Annotated[float, msgspec.Meta(ge=0, le=2**62)] | None = None
    distributed_info: _Job | None = None
    device_properties: list[_Device] | None = None


def read_header(entries: dict[str, Any], trace: Trace) -> None:
    try:
        read = {name: entries.get(name) for name in _Header.__struct_encode_fields__}
        text = msgspec.json.Encoder(decimal_format="number").encode(read)
        header = msgspec.json.decode(text, type=_Header, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise ExportError(
            None, f"the trace is malformed ({error})", "Import it as PyTorch wrote it."
        ) from error
    trace.base_ns = int(header.base_time_nanoseconds or 0)
    if job := header.distributed_info:
        trace.rank, trace.world_size = job.rank, job.world_size
    devices, used = header.device_properties or [], {kind.device for kind in trace.kinds}
    if device := next(
        (each for each in devices if each.id in used), devices[0] if devices else None
    ):
        # AMD numbers its architectures the same way: its 9.0 is no H100.
        is_amd = any(name.startswith("hip") for _, name in trace.calls.keys) or any(
            word in (device.name or "") for word in ("AMD", "Radeon", "Instinct")
        )
        known = not is_amd and None not in (device.compute_major, device.compute_minor)
        capability = f"{device.compute_major}.{device.compute_minor}" if known else None
        trace.card = Card(device.name or None, capability, device.sm_count)
