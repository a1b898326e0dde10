"""Trials that warm up side by side share the cores.

PyTorch's threads spin while they wait for each other. With more of them than cores, a batch that a
job makes itself takes a hundred times as long.
"""

from __future__ import annotations

import ctypes
from typing import Any


class Threads:
    def __init__(self, torch: Any, trials: int) -> None:
        self._torch, self._trials = torch, trials
        self._own = self._share = 0

    def share(self) -> None:
        if self._trials > 1:
            self._own = self._torch.get_num_threads()
            self._share = max(1, self._own // self._trials)
            self._set(self._share)

    def take_back(self) -> None:
        """Unless the program has chosen another number meanwhile."""
        if self._own and self._torch.get_num_threads() == self._share:
            self._set(self._own)
        self._own = 0

    def _set(self, count: int) -> None:
        # PyTorch's own call would also hold for good in each thread that starts meanwhile.
        if self._torch.backends.openmp.is_available():
            ctypes.CDLL(self._torch._C.__file__).omp_set_num_threads(count)
