"""Notes the module and line of each node of the graphs that `torch.compile` traces.

Inductor's code names a kernel's nodes and no more. Dynamo traces even where that code is cached.
"""

from __future__ import annotations

import functools
import re
import sys
from types import ModuleType
from typing import Any

from .owners import NOBODY, own_owners, owner_of
from .settings import Settings
from .traced_modules import TracedModules

FRAME = re.compile(r'^\s*File "(.+)", line (\d+)', re.MULTILINE)


def note_graphs(settings: Settings, output_graph: ModuleType) -> None:
    compile_graph = output_graph.OutputGraph.call_user_compiler

    @functools.wraps(compile_graph)
    def note_and_compile(self: Any, graph: Any, *arguments: object, **options: object) -> object:
        with settings.attempt("compiled"):
            modules = TracedModules(self.local_scope.get("self"), self.nn_modules or {})
            known = own_owners()
            nodes = {
                node.name: {
                    "module": modules.name(node.meta.get("nn_module_stack") or ()),
                    **_place(node.meta.get("stack_trace") or "", known),
                }
                for node in graph.graph.nodes
                if node.op.startswith("call")
            }
            # Before PyTorch 2.9, only the caller knows the name under which the graph is called.
            name = graph.meta.get("backend_id") or sys._getframe(1).f_locals["name"]
            settings.log(type="graph", graph=name, nodes=nodes)
        return compile_graph(self, graph, *arguments, **options)

    output_graph.OutputGraph.call_user_compiler = note_and_compile


def _place(trace: str, known: list[tuple[str, int]]) -> dict[str, object]:
    place: dict[str, object] = {}
    best = NOBODY
    for file, line in reversed(FRAME.findall(trace)):
        if (owner := owner_of(file, known)) > best:
            best = owner
            place = {"file": file, "line": int(line), "owner": owner}
    return place
