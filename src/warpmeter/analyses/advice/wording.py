"""A kernel's fix, in the terms of whoever wrote it."""

import json
import math
import re
from collections.abc import Mapping
from typing import Any

from warpmeter.analyses.advice.diagnosis import Diagnosis
from warpmeter.analyses.advice.entry import fix_for, fixes
from warpmeter.support.library_kernels import is_kind

Row = Mapping[str, Any]

# What authors call the sides of a tile: BLOCK_SIZE_M, XBLOCK, TILE_N, BM.
_BLOCK_SIZE = re.compile(r"(?i:.*(?:block|tile|chunk).*)|[BT]_?[A-Z]")


def fix_of(found: Diagnosis, shape: Row, file: str | None) -> str:
    name, code = shape["kernel"] or "", found.code
    in_cuda, in_triton = fix_for(code, found.variant), _in_triton(code, shape.get("settings"))
    if shape.get("file") and in_triton:
        return in_triton
    if any(is_kind(name, kind) for kind in ("library", "retuned", "maybe-retuned", "framework")):
        return fix_for("library", code if code in fixes()["library"] else "other")
    # Triton's symbols are plain names, its blocks are rows of warps, and its shared memory dynamic.
    symbol, block = shape["symbol"] or "", shape["block"] or [0]
    is_plain = symbol.isidentifier() and not symbol.startswith("_Z")
    is_row = block[0] == math.prod(block) and not shape["static_shared_bytes"]
    is_triton = "triton" in name or (is_plain and is_row and (file or ".py").endswith(".py"))
    if not (is_triton and in_triton):
        return in_cuda
    return in_triton if file or "triton" in name else f"In Triton: {in_triton} In CUDA C: {in_cuda}"


def _in_triton(code: str, recorded: str | None) -> str:
    """Each setting is followed by its present value, where that was recorded."""
    settings = json.loads(recorded or "{}")
    blocks = [f"{name}={size}" for name, size in settings.items() if _BLOCK_SIZE.fullmatch(name)]
    now = {name: settings.get(name) for name in ("num_warps", "num_stages")}
    now["blocks"] = ", ".join(blocks)
    if code == "no-pipelining" and settings.get("num_stages", 1) > 1:
        code = "stages-ignored"
    text = fixes()["triton"].get(code, "")
    return str(text.format(**{name: f" (now {one})" if one else "" for name, one in now.items()}))
