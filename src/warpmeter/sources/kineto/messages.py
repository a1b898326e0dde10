"""What a PyTorch trace says of each collective: on its kernel, or on a range around its call."""

from collections import Counter

import msgspec
import numpy as np

from warpmeter.sources.kineto.work import Count
from warpmeter.sources.traces.nesting import Nesting, middles
from warpmeter.sources.traces.trace import Events, Message, Named, Numbering, Thread, Trace
from warpmeter.support.collectives import operation_of
from warpmeter.support.columns import MISSING, positions
from warpmeter.support.operator_inputs import Tensor, parse

RANGE_PREFIX = "nccl:"
# The other types have their bits in their names.
_TYPES = {"Float": "32", "Double": "64", "Half": "16", "Long": "64", "Int": "32", "Short": "16"}
_TYPES |= {"Byte": "8", "Char": "8", "Bool": "8", "ComplexFloat": "64", "ComplexDouble": "128"}
# Its range has the same name as that of an all-to-all of one tensor, but only the first one's size.
_OF_A_LIST = "c10d::alltoall_"


class _Described(msgspec.Struct):
    name: str | None = msgspec.field(name="Collective name", default=None)
    dtype: str = ""
    given: Count = msgspec.field(name="In msg nelems", default=0)
    taken: Count = msgspec.field(name="Out msg nelems", default=0)
    ranks: Count | None = msgspec.field(name="Group size", default=None)
    group: str | int = msgspec.field(name="Process Group Name", default="")
    members: str | list[int] = msgspec.field(name="Process Group Ranks", default="")


_described = msgspec.json.Decoder(_Described, strict=False).decode


class MessageReader:
    def __init__(self) -> None:
        self._messages: dict[int, Message] = {}
        self._bare: list[int] = []
        self._ranges: Events[Named] = Events()
        self._of_range: list[Message] = []

    def add_kernel(self, link: int, arguments: msgspec.Raw) -> None:
        if not (told := _described(arguments)).name:
            return self._bare.append(link)
        operation = operation_of(told.name)
        count = told.given if operation == "all_to_all" else max(told.given, told.taken)
        size = Tensor(_TYPES.get(told.dtype, told.dtype), (count,)).bytes if count > 0 else None
        group = f"{told.group} {told.members}".strip() or None
        self._messages[link] = Message(operation, size, False, group, told.ranks or None)
        return None

    def add_range(self, start: int, end: int, key: Named, inputs: str | None) -> None:
        operation, given = operation_of(key[1]), parse(inputs or "[]")
        size = given[0].bytes if len(given) == 1 and isinstance(given[0], Tensor) else None
        self._ranges.add(start, end, key, len(self._of_range))
        is_piece = operation in ("all_gather", "gather", "scatter")
        self._of_range.append(Message(operation, size if operation else None, is_piece))

    def finish(self, trace: Trace) -> dict[int, Message]:
        """By the kernels' links. A range around several launches tells the size of none."""
        if self._bare and self._of_range and len(trace.calls):
            threads: Numbering[Thread] = Numbering()
            ranges, (start, end, key, link) = Nesting(self._ranges, threads), trace.calls.columns()
            call = positions(link, np.array(self._bare))
            call = call[call != MISSING]
            thread = np.array([threads[each] for each, _ in trace.calls.keys])[key[call]]
            around = ranges.link[ranges.innermost(thread, middles(start, end)[call])].tolist()
            launches, has_lists = (
                Counter(around),
                _OF_A_LIST in {n for _, n in trace.operators.keys},
            )
            for own, number in zip(link[call].tolist(), around, strict=True):
                if number != MISSING:
                    one = self._of_range[number]
                    doubt = launches[number] > 1 or (has_lists and one.operation == "all_to_all")
                    self._messages[own] = one._replace(bytes=None) if doubt else one
        self._messages.pop(MISSING, None)
        return self._messages
