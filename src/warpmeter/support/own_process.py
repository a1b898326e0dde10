"""Settings for a process that is warpmeter's own. The Python API leaves its caller's alone."""

import atexit
import gc
import sys

# Importing makes a million objects and little garbage. At Python's own threshold, searching them
# takes a quarter of a short command's time.
_OBJECTS_BETWEEN_SEARCHES = 50_000


class _NoPandas:
    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("pandas is left out of this command", name=name)


def seldom_collect_garbage() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_SEARCHES)
    atexit.register(gc.freeze)


def start_quickly() -> None:
    """Where pandas is installed, Arrow spends 0.3 s importing it for the first array it builds."""
    seldom_collect_garbage()
    sys.meta_path.insert(0, _NoPandas())
