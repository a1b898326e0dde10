"""What makes a Python start the tagger: variables as it starts, or code once it runs."""

import json
import os
from collections.abc import Mapping
from pathlib import Path

from warpmeter.toolchains.cache import cache_root
from warpmeter.toolchains.native import host_compiler, source_hash

NATIVE = Path(__file__).with_name("native")
STARTUP = Path(__file__).with_name("startup")

_LATE_START = """
import importlib, importlib.util, sys
if "_warpmeter" not in sys.modules:
    spec = importlib.util.spec_from_file_location("_warpmeter", {package!a})
    sys.modules["_warpmeter"] = importlib.util.module_from_spec(spec)
importlib.import_module("_warpmeter.attach").start({settings!a}, {collector!a})
"""


def tagging_environment(environment: Mapping[str, str], output: Path) -> dict[str, str]:
    return startup_environment(environment, WARPMETER_PYTHON=json.dumps(_settings(output)))


def startup_environment(environment: Mapping[str, str], **switches: str) -> dict[str, str]:
    """`startup/sitecustomize.py` reads the switches."""
    paths = filter(None, (str(STARTUP), environment.get("PYTHONPATH")))
    return {**switches, "PYTHONPATH": os.pathsep.join(paths)}


def late_start_code(output: Path, collector: Path) -> str:
    """One line of ASCII, to run before each recording. It leaves no name, path or variable."""
    package = str(STARTUP / "_warpmeter" / "__init__.py")
    code = _LATE_START.format(package=package, settings=_settings(output), collector=str(collector))
    return f"exec({code!a}, {{}})"


def _settings(output: Path) -> dict[str, object]:
    """`startup/_warpmeter/settings.py` reads them."""
    return {
        "output": str(output),
        "sources": str(NATIVE),
        "source_hash": source_hash(NATIVE),
        "cache": str(cache_root() / "python"),
        "compiler": host_compiler(),
    }
