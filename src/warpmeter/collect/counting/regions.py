"""What the two passes of a regions run measure, and what its capture must hold besides."""

import math
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path, PurePosixPath

from warpmeter.collect.counting.regions_cubin import CompiledFile, Cubin
from warpmeter.collect.request import Invocation, Request
from warpmeter.support.findings import Finding, finding
from warpmeter.support.model import digest

# CUPTI's SASS metrics and their names in the `regions` view. The first is the one that is required.
SASS_METRICS = {
    "smsp__sass_inst_executed": "inst_executed",
    "smsp__sass_thread_inst_executed": "thread_inst_executed",
    "smsp__sass_thread_inst_executed_pred_on": "thread_inst_executed_pred_on",
    "smsp__sass_sectors_mem_global": "global_sectors",
    "smsp__sass_sectors_mem_global_ideal": "global_sectors_ideal",
    "smsp__sass_l1tex_pipe_lsu_wavefronts_mem_shared": "shared_wavefronts",
    "smsp__sass_l1tex_pipe_lsu_wavefronts_mem_shared_ideal": "shared_wavefronts_ideal",
}

# Each SM is sampled every 2^period cycles, and a cycle is about half a nanosecond. The longest
# kernel gets about this many samples an SM: far from filling CUPTI's buffer, and quick to decode.
SAMPLES_PER_SM = 4096
CYCLES_PER_NS = 2
# At the shortest periods that CUPTI allows, from 5 up, a busy card drops samples.
PERIODS = range(8, 32)
PERIOD_WITHOUT_TIMING = 11

# No one marks regions in a generated file of this size, and it would bloat every capture.
LARGEST_SOURCE_BYTES = 16 << 20

_LIBRARY_FILE = re.compile(
    r"/(usr|targets/[^/]+|nvidia/[^/]+|cuda(-[\d.]+)?|nvcc/[\d.]+)/include/|/triton/language/"
)


def pass_settings(kind: str, longest_ns: int | None) -> Sequence[tuple[str, str]]:
    """`longest_ns` is the longest kernel of the timing pass."""
    if kind == "sass":
        return [("sass_metric", name) for name in SASS_METRICS]
    period = PERIOD_WITHOUT_TIMING
    if longest_ns:
        period = round(math.log2(longest_ns * CYCLES_PER_NS / SAMPLES_PER_SM))
    return [("sampling_period", str(min(max(period, PERIODS[0]), PERIODS[-1])))]


def cubin_name(cubin: int | str) -> str:
    return f"regions/{cubin}.cubin"


def ptx_name(cubin: int | str) -> str:
    return f"regions/{cubin}.ptx"


def source_name(path: str) -> str:
    """Where a capture keeps the file that a line table calls `path`."""
    return f"regions/{digest(path)}.source"


def is_library_file(path: str) -> bool:
    """The toolkit's, the system's and Triton's own files. Their work goes to the calling line."""
    return bool(_LIBRARY_FILE.search(path))


def attach_sources(folder: Path, invocation: Invocation, request: Request) -> list[Finding]:
    """Gathers the cubins that the passes saved, and adds the sources that they name."""
    files: dict[CompiledFile, None] = {}
    for saved in sorted(folder.glob("pass-*/*.cubin")):
        identity = saved.name.partition(".")[0]
        kept = folder / cubin_name(identity)
        kept.parent.mkdir(exist_ok=True)
        content = saved.replace(kept).read_bytes()
        with suppress(ValueError):  # A cubin that was cut short is reported with the tables.
            cubin = Cubin(content)
            files |= dict.fromkeys(file for file in cubin.files if not is_library_file(file.path))
            if ptx := _triton_ptx(cubin, content, invocation):
                (folder / ptx_name(identity)).write_bytes(ptx)

    findings = [problem for file in files for problem in _attach(file, folder, invocation)]
    return list(dict.fromkeys(findings))


def _attach(file: CompiledFile, folder: Path, invocation: Invocation) -> Iterator[Finding]:
    found = [path for path in _candidates(file.path, invocation) if _is_source(path)]
    # Triton compiles again whenever a kernel's text or position changes, and for no other edit.
    recorded = file.size > 0 and not file.path.endswith(".py")
    same_size = [path for path in found if not recorded or path.stat().st_size == file.size]
    if not found:
        yield finding("source-missing", file.path)
    elif not same_size:
        size = found[0].stat().st_size
        yield finding("source-changed", f"{found[0]} had {file.size} bytes and now has {size}")
    else:
        path = same_size[0]
        (folder / source_name(file.path)).write_bytes(path.read_bytes())
        # What warpmeter built itself is known by its hash.
        vouched = invocation.source.source_hash is not None
        if recorded and not vouched and int(path.stat().st_mtime) != file.modified_s:
            yield finding("source-touched", f"{path}, for {file.path}")


def _candidates(named: str, invocation: Invocation) -> Iterator[Path]:
    """A program may have been built from a copy of its sources, or on another machine."""
    parts = PurePosixPath(named).parts

    def shared_ending(path: Path) -> int:
        pairs = zip(reversed(parts), reversed(path.parts), strict=False)
        return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))

    yield from sorted(filter(shared_ending, invocation.source_files), key=shared_ending)[::-1]
    for skipped in range(len(parts)):
        yield Path(invocation.cwd or "", *parts[skipped:])


def _is_source(path: Path) -> bool:
    readable = os.access(path, os.R_OK)
    return readable and path.is_file() and path.stat().st_size <= LARGEST_SOURCE_BYTES


def _triton_ptx(cubin: Cubin, content: bytes, invocation: Invocation) -> bytes | None:
    """Triton's cache has each kernel's PTX beside its cubin."""
    if not any(file.path.endswith(".py") for file in cubin.files):
        return None
    env = {**os.environ, **invocation.env}
    default = Path(env.get("TRITON_HOME") or env.get("HOME", ""), ".triton", "cache")
    cache = Path(invocation.cwd or "", env.get("TRITON_CACHE_DIR") or default)
    for cached in cache.glob("*/*.cubin"):
        with suppress(OSError):
            if cached.stem in cubin.symbols and cached.read_bytes() == content:
                return cached.with_suffix(".ptx").read_bytes()
    return None
