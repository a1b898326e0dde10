"""Lets a job save its checkpoints behind the shield.

safetensors renames its file by a system call of its own, which the shield does not see. So it
writes where that needs no shield, and Python moves the file.
"""

from __future__ import annotations

import os
import shutil
import tempfile
from typing import Any

from ..imports import after_import


def redirect(folder: str) -> None:
    def of_safetensors(safetensors: Any) -> None:
        plain = safetensors.serialize_file

        def serialize_file(tensor_dict: Any, filename: Any, *given: Any, **named: Any) -> None:
            descriptor, own = tempfile.mkstemp(dir=folder)
            os.close(descriptor)
            plain(tensor_dict, own, *given, **named)
            shutil.move(own, filename)

        safetensors.serialize_file = serialize_file

    after_import("safetensors", of_safetensors)
