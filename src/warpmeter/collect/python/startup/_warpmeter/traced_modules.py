"""Names the modules that Dynamo traced through, as modules.hpp names those on a real stack.

A name starts below the module that calls the compiled code: a model's layers can share that code.
"""

from __future__ import annotations

import gc
import inspect
import sys
from collections.abc import Iterable, Mapping
from typing import Any
from weakref import WeakValueDictionary

Name = list[tuple[str, str]]

_by_id: WeakValueDictionary[int, Any] = WeakValueDictionary()


class TracedModules:
    def __init__(self, traced_self: object, registered: Mapping[str, object]) -> None:
        self._registered = registered
        self._caller = traced_self if _is_module(traced_self) else _calling_module()
        self._paths: dict[int, dict[int, Name]] = {}
        self._searched = False

    def name(self, keys: Iterable[str]) -> Name:
        """Dynamo's keys are outermost first. Each is a module's id, with `@2` for a later call.

        PyTorch 2.4 has the name under which it registered the module in place of the id.
        """
        named: list[tuple[Any, Name]] = [(self._caller, [])]
        for key in keys:
            if (module := self._find(key.partition("@")[0])) is None:
                continue
            inside = (
                [*name, *path]
                for outer, name in reversed(named)
                if outer is not None and (path := self._inside(outer).get(id(module))) is not None
            )
            named.append((module, next(inside, [*named[-1][1], ("", type(module).__name__)])))
        return named[-1][1]

    def _find(self, key: str) -> Any:
        if not key.isdigit():
            return module if _is_module(module := self._registered.get(key)) else None
        if int(key) not in _by_id and not self._searched:
            self._searched = True
            _by_id.update((id(one), one) for one in gc.get_objects() if _is_module(one))
        return _by_id.get(int(key))

    def _inside(self, outer: Any) -> dict[int, Name]:
        if id(outer) not in self._paths:
            paths: dict[int, Name] = {id(outer): []}
            waiting = [outer]
            for parent in waiting:
                for attribute, child in parent._modules.items():
                    if child is not None and id(child) not in paths:
                        paths[id(child)] = [*paths[id(parent)], (attribute, type(child).__name__)]
                        waiting.append(child)
            self._paths[id(outer)] = paths
        return self._paths[id(outer)]


def _is_module(one: object) -> bool:
    # `isinstance` would ask a lazy proxy for its class, and so run its code.
    return issubclass(type(one), sys.modules["torch"].nn.Module)


def _calling_module() -> object:
    frame = inspect.currentframe()
    while frame:
        if frame.f_code.co_varnames[:1] == ("self",) and _is_module(frame.f_locals.get("self")):
            return frame.f_locals["self"]
        frame = frame.f_back
    return None
