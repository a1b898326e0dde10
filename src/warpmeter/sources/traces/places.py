"""Where in the program each CUDA call was made: its ranges, operator, module, phase and line."""

from typing import Any

import numpy as np
import pyarrow as pa

from warpmeter.sources.traces.nesting import Nesting, middles
from warpmeter.sources.traces.trace import Numbering, Thread, Trace
from warpmeter.support.columns import MISSING, Integers, coded_text, positions

PHASES = ["forward", "backward", "optimizer"]
# The range that torch.optim puts around each step.
OPTIMIZER_RANGE = "Optimizer.step#"


class Places:
    def __init__(self, trace: Trace, threads: Numbering[Thread]) -> None:
        self.ranges = Nesting(trace.ranges, threads)
        self.range_path, self.range_paths = self.ranges.paths("/")
        self.operators = Nesting(trace.operators, threads)
        self._backward = Nesting(trace.backward, threads)
        self._modules = Nesting(trace.modules, threads)
        self._module_path, self._module_paths = self._modules.paths(".")
        self._functions = Nesting(trace.functions, threads)
        self._main_thread, self._forward_time = self._forward_moments()

    def at(self, thread: Integers, time: Integers) -> dict[str, "pa.Array[Any]"]:
        """The columns of `launches` for these moments. A call is its place in `operators`."""
        call = self.operators.innermost(thread, time)
        operator = self.operators.name[call]
        step = self._backward.innermost(thread, time)
        # The autograd engine has threads of its own, and the program waits for them.
        delegated = (step != MISSING) & (thread != self._main_thread)
        path, paths = self._nvtx(thread, time, np.where(delegated, self._main_thread, MISSING))
        in_optimizer = np.array([OPTIMIZER_RANGE in each for each in paths] + [False])[path]
        phase = np.select([step != MISSING, in_optimizer, operator != MISSING], [1, 2, 0], MISSING)

        def own_or_forward(nesting: Nesting) -> Integers:
            own, made = nesting.innermost(thread, time), self._forward_time[step]
            forward = nesting.innermost(np.where(made != MISSING, self._main_thread, MISSING), made)
            return np.where(own != MISSING, own, forward)

        module = self._module_path[own_or_forward(self._modules)]
        function = self._functions.name[own_or_forward(self._functions)]
        lines = [name.rpartition(":") for name in self._functions.names]
        line = np.array([int(line) for _, _, line in lines] + [0])[function]
        return {
            "nvtx": coded_text(path, paths),
            "operator_call": pa.array(call, mask=call == MISSING),
            "operator": coded_text(operator, self.operators.names),
            "module": coded_text(module, self._module_paths),
            "phase": coded_text(phase, PHASES),
            "python_file": coded_text(function, [file for file, _, _ in lines]),
            "python_line": pa.array(line, mask=function == MISSING),
        }

    def _nvtx(
        self, thread: Integers, time: Integers, outer_thread: Integers
    ) -> tuple[Integers, list[str]]:
        own, outer = (
            self.range_path[self.ranges.innermost(each, time)] + 1
            for each in (thread, outer_thread)
        )
        names = ["", *self.range_paths]
        pairs, path = np.unique(outer * len(names) + own, return_inverse=True)
        paths = ["/".join(filter(None, (names[i] for i in divmod(p, len(names))))) for p in pairs]
        return np.where(own + outer == 0, MISSING, path), paths

    def _forward_moments(self) -> tuple[int, Integers]:
        """The thread of the forward pass, and when it made each step of the backward pass.

        An operator carries the number that the next node of the graph will get. So the node is
        made by the last operator that has its number. Each thread counts by itself.
        """
        operators, backward = self.operators, self._backward
        numbered = np.flatnonzero(operators.link[:-1] != MISSING)
        if not len(numbered) or not len(backward.start):
            return MISSING, np.full(len(backward.link), MISSING)
        main = int(np.bincount(operators.thread[numbered]).argmax())
        last_first = numbered[operators.thread[numbered] == main][::-1]
        numbers, first = np.unique(operators.link[last_first], return_index=True)
        moments = middles(operators.start, operators.end)[last_first[first]]
        of_main = (
            backward.name
            == np.bincount(backward.name[backward.link != MISSING], minlength=1).argmax()
        )
        made = positions(numbers, np.where(of_main, backward.link, MISSING))
        return main, np.append(moments, MISSING)[made]
