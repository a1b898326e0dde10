"""Logs how each Triton kernel is launched: its settings, its tensors' sizes, and by whom."""

from __future__ import annotations

import functools
import json
import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from types import ModuleType
from typing import Any

from .imports import after_import
from .owners import short_file
from .triton_pointers import read_pointers

_thread = threading.local()


def start() -> None:
    after_import("triton.compiler.compiler", _follow_launches)
    after_import("triton.runtime.autotuner", _follow_tuning)


def _follow_tuning(autotuner: ModuleType) -> None:
    def bench(*arguments: object, **options: object) -> object:
        _thread.tuning = True
        try:
            return original(*arguments, **options)
        finally:
            _thread.tuning = False

    with suppress(AttributeError):
        original = autotuner.Autotuner._bench
        autotuner.Autotuner._bench = functools.wraps(original)(bench)


def _follow_launches(compiler: ModuleType) -> None:
    """Triton asks for a launch's metadata just before it, with the grid and all the arguments."""
    import ctypes

    seen: set[object] = set()

    def launch_metadata(kernel: Any, grid: Any, stream: object, *arguments: Any) -> object:
        # Whatever another version of Triton lacks, the program runs on, and advice says less.
        with suppress(Exception):
            tuning = getattr(_thread, "tuning", False)
            # A descriptor, or a tensor under another type, wraps a `base`.
            given = [getattr(one, "base", one) for one in arguments]
            key = (kernel, tuning, *grid, *[getattr(one, "shape", None) for one in given])
            if key not in seen:
                seen.add(key)
                line = json.dumps({**_record(kernel, grid, given), "tuning": tuning}) + "\n"
                ctypes.CDLL(os.environ["CUDA_INJECTION64_PATH"]).warpmeter_log(line.encode())
        return original(kernel, grid, stream, *arguments)

    with suppress(AttributeError):
        original = compiler.CompiledKernel.launch_metadata
        compiler.CompiledKernel.launch_metadata = functools.wraps(original)(launch_metadata)


def _record(kernel: Any, grid: Sequence[int], arguments: Sequence[Any]) -> dict[str, object]:
    kernel._init_handles()
    source, built = kernel.src.fn, kernel.metadata
    # Before Triton 3.3, the constants are not among the arguments.
    named = zip(source.params, arguments) if len(source.params) == len(arguments) else ()  # noqa: B905
    constants = {p.name: value for p, value in named if p.is_constexpr and type(value) is int}
    return {
        "type": "triton",
        "symbol": kernel.name,
        "grid": [*map(int, grid), 1, 1][:3],
        "block": [32 * built.num_warps, 1, 1],
        "shared": built.shared,
        "registers": kernel.n_regs,
        "settings": {**constants, "num_warps": built.num_warps, "num_stages": built.num_stages},
        "file": short_file(source.fn.__code__.co_filename, os.getcwd()),  # noqa: PTH109
        "line": source.fn.__code__.co_firstlineno,
        **_sizes(kernel.asm["ttir"], arguments),
    }


def _sizes(code: str, arguments: Sequence[Any]) -> dict[str, int]:
    """Nothing, where the kernel reaches memory that is in no tensor among the arguments."""
    tensors = [one for one in arguments if hasattr(one, "data_ptr")]
    if "tt.int_to_ptr" in code or any(isinstance(one, tuple) for one in arguments):
        return {}
    is_read = read_pointers(code)
    if len(is_read) != len(tensors):
        is_read = [True] * len(tensors)
    spans = [(one.data_ptr(), _span(one)) for one in tensors]
    read = {span for span, wanted in zip(spans, is_read) if wanted}  # noqa: B905
    return {"bytes": sum(n for _, n in set(spans)), "read_bytes": sum(n for _, n in read)}


def _span(tensor: Any) -> int:
    """From its first byte to its last."""
    last = sum((size - 1) * step for size, step in zip(tensor.shape, tensor.stride()))  # noqa: B905
    return int((last + 1) * tensor.element_size()) if tensor.numel() else 0
