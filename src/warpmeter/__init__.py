"""GPU hardware counters as data.

The Python API is `open`, `profile`, `record`, `project` and `import_files`. They load on first
use, so that importing the package costs the command line nothing.
"""

from typing import TYPE_CHECKING

__version__ = "0.1.0"

__all__ = [
    "Experiment",
    "InputError",
    "ResultSet",
    "WarpmeterError",
    "import_files",
    "open",
    "profile",
    "project",
    "record",
]

if TYPE_CHECKING:
    from warpmeter.api import ResultSet, import_files, open, profile, project, record
    from warpmeter.store.results import Experiment
    from warpmeter.support.errors import InputError, WarpmeterError
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'warpmeter' has no attribute {name!r}")
        import importlib

        return getattr(importlib.import_module("warpmeter.api"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
