"""Gives the collector the tagger, and the tagger PyTorch's operators once it is imported."""

from __future__ import annotations

import atexit
import os
from pathlib import Path
from types import ModuleType

from .compiled import note_graphs
from .imports import after_import
from .libraries import operators_library, tagger_library
from .owners import own_owners
from .settings import Settings


def attach() -> None:
    if "WARPMETER_PYTHON" not in os.environ:
        return
    settings = Settings.from_environment()
    with settings.attempt("python"):
        library = _start_tagger(settings)
        after_import("torch", lambda torch: _observe_operators(settings, torch, library))
        after_import("torch._dynamo.output_graph", lambda module: _observe_graphs(settings, module))


def _start_tagger(settings: Settings) -> Path:
    import ctypes

    library = tagger_library(settings)
    tagger = ctypes.PyDLL(str(library))
    tagger.warpmeter_start(os.fsencode(settings.output))
    atexit.register(tagger.warpmeter_stop)
    for part, owner in own_owners():
        tagger.warpmeter_add_owner(ctypes.py_object(part), owner)
    ctypes.CDLL(os.environ["CUDA_INJECTION64_PATH"]).warpmeter_set_tagger(tagger.warpmeter_tag)
    settings.log(type="attached")
    return library


def _observe_operators(settings: Settings, torch: ModuleType, tagger: Path) -> None:
    import ctypes

    with settings.attempt("operators"):
        types = map(ctypes.py_object, (torch.nn.Module, torch.optim.Optimizer))
        ctypes.PyDLL(str(tagger)).warpmeter_use_types(*types)
        ctypes.PyDLL(str(operators_library(settings, torch, tagger))).warpmeter_observe_operators()


def _observe_graphs(settings: Settings, output_graph: ModuleType) -> None:
    with settings.attempt("compiled"):
        note_graphs(settings, output_graph)
