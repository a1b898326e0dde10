"""Whose code made a process's calls, where `--python` tagged them."""

import numpy as np
import pyarrow as pa

from warpmeter.collect.capture import Capture, pass_folder
from warpmeter.collect.logs import ProcessLog
from warpmeter.collect.python.inputs import Uses
from warpmeter.collect.python.tags import INPUTS_SUFFIX, TAGS_SUFFIX, USES_SUFFIX, tag_columns
from warpmeter.collect.rows.arrays import Array
from warpmeter.sources.capture.columns import Column


class Tags:
    def __init__(self, capture: Capture, log: ProcessLog) -> None:
        pid = next((record.get("pid") for record in log.of("process")), None)
        names = (
            f"{pass_folder(0)}/{pid}{end}" for end in (TAGS_SUFFIX, USES_SUFFIX, INPUTS_SUFFIX)
        )
        content, uses, inputs = (capture.read(n) if n in capture.names else b"" for n in names)
        self.uses = Uses(uses, inputs)
        # A tag has a line of its own, so this one is beyond them all.
        self._unknown = content.count(b"\n") + 1
        self._meanings = tag_columns(content, np.arange(self._unknown + 1)) if content else {}

    def columns(self, tags: Array, *names: str) -> dict[str, Column]:
        """Those with these names, or all. There are none for a process without a tagger."""
        rows: Column = pa.array(np.minimum(self.uses.places(tags), self._unknown))
        wanted = (name for name in self._meanings if not names or name in names)
        return {name: self._meanings[name].take(rows) for name in wanted}
