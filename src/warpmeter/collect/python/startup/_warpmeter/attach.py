"""Gives the collector the tagger, and the tagger PyTorch's operators once it is imported."""

from __future__ import annotations

import atexit
import json
import os
from pathlib import Path
from types import ModuleType
from typing import Any

from .compiled import note_graphs
from .imports import after_import
from .libraries import operators_library, tagger_library
from .owners import own_owners
from .settings import Settings

_started: list[tuple[Settings, Any]] = []


def attach() -> None:
    if "WARPMETER_PYTHON" in os.environ:
        start(
            json.loads(os.environ["WARPMETER_PYTHON"]), os.environ.get("CUDA_INJECTION64_PATH", "")
        )


def start(given: dict[str, Any], collector: str) -> None:
    """Again for each later recording, which has another folder and can have another collector."""
    import ctypes

    settings, tagger = _started[0] if _started else (Settings(given), None)
    settings.write_to(given["output"])
    with settings.attempt("python"):
        tagger = tagger or _start_tagger(settings)
        tagger.warpmeter_write_to(os.fsencode(given["output"]))
        ctypes.CDLL(collector).warpmeter_set_tagger(tagger.warpmeter_tag, tagger.warpmeter_switch)
        settings.log(type="attached")


def _start_tagger(settings: Settings) -> Any:
    import ctypes

    library = tagger_library(settings)
    tagger = ctypes.PyDLL(str(library))
    tagger.warpmeter_start()
    _started.append((settings, tagger))
    atexit.register(tagger.warpmeter_stop)
    for part, owner in own_owners():
        tagger.warpmeter_add_owner(ctypes.py_object(part), owner)
    after_import("torch", lambda torch: _observe_operators(settings, torch, library))
    after_import("torch._dynamo.output_graph", lambda module: _observe_graphs(settings, module))
    return tagger


def _observe_operators(settings: Settings, torch: ModuleType, tagger: Path) -> None:
    import ctypes

    with settings.attempt("operators"):
        types = map(ctypes.py_object, (torch.nn.Module, torch.optim.Optimizer))
        ctypes.PyDLL(str(tagger)).warpmeter_use_types(*types)
        ctypes.PyDLL(str(operators_library(settings, torch, tagger))).warpmeter_observe_operators()
        # Where a tensor's object points to its TensorImpl differs between releases.
        tensor = torch.empty(0, device="cpu")
        words = (ctypes.c_size_t * 4).from_address(id(tensor))[:]
        if tensor._cdata in words:
            offset = words.index(tensor._cdata) * ctypes.sizeof(ctypes.c_size_t)
            ctypes.PyDLL(str(tagger)).warpmeter_use_tensors(ctypes.py_object(torch.Tensor), offset)


def _observe_graphs(settings: Settings, output_graph: ModuleType) -> None:
    with settings.attempt("compiled"):
        note_graphs(settings, output_graph)
