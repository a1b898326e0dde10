"""Whose code made a process's calls, where `--python` or XLA tagged them."""

import numpy as np
import pyarrow as pa

from warpmeter.collect.capture import Capture, pass_folder
from warpmeter.collect.logs import ProcessLog
from warpmeter.collect.python.inputs import Uses
from warpmeter.collect.python.tags import (
    INPUTS_SUFFIX,
    TAGS_SUFFIX,
    USES_SUFFIX,
    meaning_columns,
    tag_columns,
)
from warpmeter.collect.rows.arrays import Array
from warpmeter.sources.capture.columns import Column
from warpmeter.sources.capture.xla import FIRST_TAG, xla_meanings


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
        if of_xla := xla_meanings(log):
            own = self._meanings or meaning_columns([{}] * (self._unknown + 1))
            more = meaning_columns([*of_xla, {}])
            self._meanings = {name: pa.concat_arrays([own[name], more[name]]) for name in own}
        self._of_xla = len(of_xla)

    def columns(self, tags: Array, *names: str) -> dict[str, Column]:
        """Those with these names, or all. There are none for a process without a tagger."""
        places = np.minimum(self.uses.places(tags), self._unknown)
        if self._of_xla:
            later = np.minimum(tags - FIRST_TAG, self._of_xla) + self._unknown + 1
            places = np.where(tags >= FIRST_TAG, later, places)
        rows: Column = pa.array(places)
        wanted = (name for name in self._meanings if not names or name in names)
        return {name: self._meanings[name].take(rows) for name in wanted}
