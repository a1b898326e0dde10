"""Where in the program each CUDA call was made: its ranges, operator, module, phase and line."""

from typing import Any

import numpy as np
import pyarrow as pa

from warpmeter.sources.traces.nesting import Nesting, middles
from warpmeter.sources.traces.trace import NEVER, NO_TIME, Numbering, Thread, Trace
from warpmeter.support.columns import MISSING, Integers, coded_text, positions

PHASES = ["forward", "backward", "optimizer", "recompute"]
# The range that torch.optim puts around each step.
OPTIMIZER_RANGE = "Optimizer.step#"
# What layers call. A derivative calls none of them, even where autograd follows it too.
LAYERS = {
    *("aten::linear", "aten::conv1d", "aten::conv2d", "aten::conv3d", "aten::layer_norm"),
    *("aten::rms_norm", "aten::batch_norm", "aten::scaled_dot_product_attention", "aten::softmax"),
}
# Above any thread's count of autograd nodes.
_NUMBERS = np.int64(1 << 40)


class Places:
    def __init__(self, trace: Trace, threads: Numbering[Thread]) -> None:
        self.ranges = Nesting(trace.ranges, threads)
        self.range_path, self.range_paths = self.ranges.paths("/")
        self.operators = Nesting(trace.operators, threads)
        self._backward = Nesting(trace.backward, threads)
        self._modules = Nesting(trace.modules, threads)
        self._module_path, self._module_paths = self._module_names()
        self._functions = Nesting(trace.functions, threads)
        operators = self.operators
        self._numbered = np.flatnonzero(operators.link[:-1] != MISSING)
        self._step_of_numbered = self._steps_around(operators)[self._numbered]
        self._main_thread, self._forward_thread, self._forward_time = self._forward_moments()
        self._again_from, self._again_until = self._recomputations()

    def at(self, thread: Integers, time: Integers) -> dict[str, "pa.Array[Any]"]:
        """The columns of `launches` for these moments. A call is its place in `operators`."""
        call = self.operators.innermost(thread, time)
        operator = self.operators.name[call]
        step = self._backward.innermost(thread, time)
        # The autograd engine has threads of its own, and the program waits for them.
        delegated = (step != MISSING) & (thread != self._main_thread)
        path, paths = self._nvtx(thread, time, np.where(delegated, self._main_thread, MISSING))
        in_optimizer = np.array([OPTIMIZER_RANGE in each for each in paths] + [False])[path]
        again = (self._again_from[step] <= time) & (time <= self._again_until[step])
        cases = [again, step != MISSING, in_optimizer, operator != MISSING]
        phase = np.select(cases, [3, 1, 2, 0], MISSING)

        def own_or_forward(nesting: Nesting) -> Integers:
            own = nesting.innermost(thread, time)
            forward = nesting.innermost(self._forward_thread[step], self._forward_time[step])
            return np.where((own != MISSING) | again, own, forward)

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

    def _steps_around(self, events: Nesting) -> Integers:
        """The step of the backward pass that each is part of."""
        thread = events.thread.astype(np.int64)
        return self._backward.innermost(thread, middles(events.start, events.end))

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

    def _forward_moments(self) -> tuple[int, Integers, Integers]:
        """The thread of the forward pass, and where and when each backward step's node was made.

        An operator carries the number that the next node of the graph will get. So the node is
        made by the last operator that has its number. Each thread counts by itself.
        """
        operators, backward, numbered = self.operators, self._backward, self._numbered
        forward = numbered[self._step_of_numbered == MISSING]
        if not len(numbered) or not len(backward.start):
            none = np.full(len(backward.link), MISSING)
            return MISSING, none, none
        main = int(np.bincount(operators.thread[forward]).argmax()) if len(forward) else MISSING
        # A step within a step is of a forward pass that its thread has just run again.
        is_inner, has_number = backward.parent != MISSING, backward.link != MISSING
        usual = np.bincount(backward.name[has_number & ~is_inner], minlength=1).argmax()
        of_main = np.where(backward.name == usual, main, MISSING)
        thread = np.where(is_inner, np.append(backward.thread, MISSING), of_main)
        last_first = numbered[::-1]
        keys = operators.thread[last_first] * _NUMBERS + operators.link[last_first]
        keys, first = np.unique(keys, return_index=True)
        made = positions(keys, np.where(has_number, thread * _NUMBERS + backward.link, MISSING))
        moments = middles(operators.start, operators.end)[last_first[first]]
        return main, np.where(made != MISSING, thread, MISSING), np.append(moments, MISSING)[made]

    def _recomputations(self) -> tuple[Integers, Integers]:
        """From when to when each step of the backward pass ran a forward pass again."""
        operators, numbered, step = self.operators, self._numbered, self._step_of_numbered
        is_layer = np.array([name in LAYERS for name in operators.names], bool)
        inside = (step != MISSING) & np.isin(step, step[is_layer[operators.name[numbered]]])
        start, end = (np.full(len(self._backward.link), each) for each in (NEVER, NO_TIME))
        np.minimum.at(start, step[inside], operators.start[numbered[inside]])
        np.maximum.at(end, step[inside], operators.end[numbered[inside]])
        return start, end

    def _module_names(self) -> tuple[Integers, list[str]]:
        """A module that is run again has no callers around it, and keeps the forward's name."""
        modules = self._modules
        path, paths = modules.paths(".")
        step = self._steps_around(modules)
        again, first = np.flatnonzero(step != MISSING), np.flatnonzero(step == MISSING)[::-1]
        in_forward = np.full(len(modules.names), MISSING)
        in_forward[modules.name[first]] = path[first]
        path[again] = in_forward[modules.name[again]]
        return path, paths
