"""What launches share, such as an operator's call, is known by the first of them."""

from typing import Any

import numpy as np
import pyarrow as pa

from warpmeter.support.columns import MISSING, Flags, Integers

_NONE = np.iinfo(np.int64).max


class FirstLaunches:
    """So the keys of several processes never clash. Give it the launches in order."""

    def __init__(self, count: int) -> None:
        self.launch = np.full(count + 1, _NONE)

    def of(self, shared: Integers, launches: Integers) -> "pa.Array[Any]":
        np.minimum.at(self.launch, shared, launches)
        firsts: pa.Array[Any] = pa.array(self.launch[shared], mask=shared == MISSING)
        return firsts

    @property
    def used(self) -> Flags:
        return np.asarray(self.launch[:-1] != _NONE)
