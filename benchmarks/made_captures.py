"""Captures of any size: a real one's manifest and device, around a made-up loop of kernels."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from warpmeter.collect.capture import read_capture, write_capture
from warpmeter.collect.python.inputs import ROW, USE
from warpmeter.collect.rows.layouts import LAYOUTS

# An H100 with the 17 counters of the survey set.
MODEL = Path(__file__).parents[1] / "tests/captures/projection/bounds-h100-survey.zip"
KERNELS = 200
PERIOD_NS = 30_000
START_NS = 1_800_000_000 * 10**9
CHUNK = 48_000
BATCH = 48
# With `python`, one kernel in so many has new shapes in each step, as with a cache that grows.
GROWING = 10


class MadeCapture:
    """Kernel k has k + 1 blocks and takes about 2 + k / 10 us. Its counts vary by 1%."""

    def __init__(self, launches: int, seed: int, name_length: int = 150) -> None:
        self._launches, self._seed, self._name_length = launches, seed, name_length
        self._model = read_capture(MODEL)
        (self._log,) = self._model.logs(1)

    def write(self, path: Path, *, counters: bool, format: int, python: bool = False) -> None:
        manifest = self._model.manifest
        changes: dict[str, object] = {"run_id": f"made{self._seed:012}", "format": format}
        if not counters:
            request = manifest.request.model_copy(update={"metrics": ()})
            changes |= {"units": {}, "passes": manifest.passes[:1], "request": request}
        request = changes.get("request", manifest.request)
        changes["request"] = request.model_copy(update={"selection": type(request.selection)()})
        files = {"pass-0/1.jsonl": self._lines(format == 1, timing=True)}
        if counters:
            files["pass-1/1.jsonl"] = self._lines(format == 1, timing=False)
        for number in range(1 + counters) if format == 2 else ():
            for name in ("shapes", "launches", *["forms", "kernels"] * (number == 0)):
                files[f"pass-{number}/1.{name}"] = self._rows(name, python and not number)
        if python:
            (process,) = self._log.of("process")
            files |= {f"pass-0/{process['pid']}.{end}": own for end, own in self._python().items()}
        write_capture(path, manifest.model_copy(update=changes), files)

    def _chunks(self) -> Iterator[tuple[np.ndarray, ...]]:
        """Of the calls' numbers, kernels, starts and ends."""
        random = np.random.default_rng(self._seed)
        for first in range(0, self._launches, CHUNK):
            number = np.arange(first, min(first + CHUNK, self._launches))
            kernel, start = number % KERNELS, START_NS + number * PERIOD_NS
            duration = (2000 + 100 * kernel) * random.normal(1, 0.02, len(number))
            yield number + 1, kernel, start, start + duration.astype(np.int64)

    def _lines(self, with_rows: bool, *, timing: bool) -> Iterator[bytes]:
        records = [*self._log.of("process"), *self._log.of("device"), *self._log.of("libraries")]
        for k in range(KERNELS):
            name = f"kernel_{k}_".ljust(self._name_length, "x")
            records.append({"type": "symbol", "id": k + 1, "symbol": name, "signature": name})
        yield "".join(map(_line, records)).encode()
        real = self._log.rows.batches.values[0]
        random = np.random.default_rng(self._seed)
        for chunk in self._chunks() if with_rows or not timing else ():
            lines = []
            for call, k, start, end in (
                zip(*(c.tolist() for c in chunk), strict=True) if with_rows else ()
            ):
                both = f'"call":{call},"symbol":{k + 1},"grid":[{k + 1},1,1],"block":[256,1,1]'
                both += ',"registers":32,"device":0'
                lines.append(f'{{"type":"launch",{both},"shared":0,"thread":1}}\n')
                if timing:
                    lines.append(
                        f'{{"type":"kernel",{both},"start":{start},"end":{end},"stream":7,'
                        '"context":1,"static_shared":0,"dynamic_shared":0,"local":0}\n'
                    )
            for first in range(0, len(chunk[0]), BATCH) if not timing else ():
                calls, kernel = (column[first : first + BATCH, None] for column in chunk[:2])
                scale = np.where(real > 1.9e9, 1, (kernel + 1) / 10_000)
                values = (real * scale * random.normal(1, 0.01, scale.shape)).round().astype(int)
                batch = {"calls": calls.tolist(), "whole": True, "ranges": values.tolist()}
                lines.append(_line({"type": "batch", **batch}))
            yield "".join(lines).encode()
        yield _line({"type": "end", "time": 0}).encode()

    def _rows(self, name: str, is_tagged: bool) -> Iterator[bytes]:
        if name in ("shapes", "forms"):
            rows = np.zeros(KERNELS, LAYOUTS[name])
            rows["id"] = rows["symbol"] = np.arange(KERNELS) + 1
            rows["grid"], rows["block"], rows["registers"] = 1, (256, 1, 1), 32
            rows["grid"][:, 0] = rows["id"]
            yield rows.tobytes()
            return
        for call, kernel, start, end in self._chunks():
            rows = np.zeros(len(call), LAYOUTS[name])
            rows["call"], rows["start"], rows["end"] = call, start, end
            rows["shape" if name == "launches" else "form"] = kernel + 1
            if name == "launches":
                rows["start"], rows["end"], rows["thread"] = start - 7000, start - 3000, 1
                is_new = kernel % GROWING == 0
                use = np.where(is_new, KERNELS + (call - 1) // GROWING, kernel)
                rows["tag"] = (USE + use) * is_tagged
            yield rows.tobytes()

    def _python(self) -> dict[str, bytes]:
        """Each kernel is a product in a module of its own."""
        place = {"type": "tag", "phase": "forward", "owner": 3, "file": "a.py"}
        lines = (
            _line(place | {"tag": k, "line": k, "operator": "aten::mm", "module": [[f"m{k}", "M"]]})
            for k in range(1, KERNELS + 1)
        )
        uses = np.zeros(KERNELS + self._launches // GROWING + 1, ROW)
        number = np.arange(len(uses))
        uses["place"] = 1 + np.where(number < KERNELS, number, number * GROWING % KERNELS)
        size = np.where(number < KERNELS, number, number // 5 + KERNELS)
        matrix = 2 << 16 | 15 << 8 | 6
        words = np.array([[10, *[matrix, 64, 64, 64, 1] * 2]], "<i8").repeat(size.max() + 1, 0)
        words[:, 2] = 1 + np.arange(len(words))
        uses["inputs"], uses["allocated"] = 1 + size * words.shape[1], 10**9 + number
        return {"tags": "".join(lines).encode(), "uses": uses.tobytes(), "inputs": words.tobytes()}


def _line(record: object) -> str:
    return json.dumps(record, separators=(",", ":")) + "\n"
