"""Python imports this as it starts, where warpmeter has put its folder on PYTHONPATH."""

import importlib
import os
import sys
from pathlib import Path

attach = importlib.import_module("_warpmeter.attach").attach

# The program sees the path that it would have had, and its own `sitecustomize`.
sys.path[:] = [entry for entry in sys.path if Path(entry) != Path(__file__).parent]
attach()
if "WARPMETER_TRITON" in os.environ:
    importlib.import_module("_warpmeter.triton_launches").start()
if "WARPMETER_TRIAL" in os.environ:
    importlib.import_module("_warpmeter.trial").start()
_this = sys.modules.pop(__name__)
try:
    importlib.import_module(__name__)
except ModuleNotFoundError as error:
    if error.name != __name__:
        raise
    sys.modules[__name__] = _this
