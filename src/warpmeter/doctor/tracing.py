"""Running a user's own CUPTI program, unmodified, under the shim."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from warpmeter.collect.launch.process import STDERR, STDOUT, ProgramNotStartedError, execute
from warpmeter.doctor.libraries import cupti_version, holder_of_static_cupti, mismatch
from warpmeter.doctor.traced.trace import Trace, read_shim_log
from warpmeter.hardware.gpus import cards
from warpmeter.support.errors import InputError
from warpmeter.support.redaction import Secrets
from warpmeter.toolchains.cupti import has_range_profiler, resolve_cupti
from warpmeter.toolchains.native import build_library

SHIM_SOURCES = Path(__file__).with_name("native")
# The message that explains a failure is among a program's last lines.
OUTPUT_KEPT_BYTES = 8192


def shim() -> Path:
    """One build serves every CUPTI: it reads only the fields that all versions have."""
    default = resolve_cupti(None)
    return build_library(SHIM_SOURCES, default if has_range_profiler(default) else "12.6")


def trace_program(
    argv: Sequence[str],
    *,
    try_fix: bool = False,
    timeout_s: float | None = None,
    stdin: int = subprocess.DEVNULL,
    env: Mapping[str, str] | None = None,
) -> Trace:
    """The program's output goes to standard error. `env` is added to the environment."""
    environment = {**os.environ, **(env or {})}
    program = shutil.which(argv[0], path=environment.get("PATH"))
    if program is None:
        raise InputError(
            f"no program {argv[0]!r} that can be run",
            "Give its path, such as ./my_profiler. Logs and sources go before `--`, not after it.",
        )
    with tempfile.TemporaryDirectory(prefix="warpmeter-") as scratch, _preloadable(shim()) as name:
        folder = Path(scratch).absolute()
        calls = folder / "trace.jsonl"
        calls.touch()
        environment["WARPMETER_TRACE"] = str(calls)
        environment["LD_PRELOAD"] = f"{environment.get('LD_PRELOAD', '')} {name}".strip()
        if try_fix:
            environment["WARPMETER_TRY_FIX"] = "1"
        try:
            ended = execute(
                argv,
                cwd=None,
                env=environment,
                stdin=stdin,
                folder=folder,
                show=True,
                timeout_s=timeout_s,
            )
        except ProgramNotStartedError as error:
            raise InputError(
                f"cannot start {error}",
                "Check that it is built for this machine, or that its #! line names a program.",
            ) from None
        with calls.open(encoding="utf-8", errors="replace") as lines:
            log = read_shim_log(lines)
        output = "".join(_tail(folder / name) for name in (STDOUT, STDERR))

    loaded = [[Path(path) for path in paths] for paths in log.libraries.values()]
    cuptis = [path for paths in loaded for path in paths if path.name.startswith("libcupti")]
    holder = None if cuptis else holder_of_static_cupti(map(Path, (program, *log.callers)))
    card = next(iter(cards()), None)
    return Trace(
        calls=tuple(log.calls),
        cupti=cupti_version(cuptis[0], log.api_version) if cuptis else None,
        driver=card.driver if card else None,
        gpu=card.name if card else None,
        mismatch=next(filter(None, map(mismatch, loaded)), None),
        linked_in=holder.name if holder else None,
        exit_code=ended.exit_code,
        timed_out=ended.ending == "timeout",
        output=Secrets(argv).hide_all([output])[0],
    )


@contextmanager
def _preloadable(library: Path) -> Iterator[str]:
    """A name for the library in LD_PRELOAD, which cannot hold a space, a colon or a `$`."""
    if set(str(library)).isdisjoint(" :$"):
        yield str(library)
        return
    with library.open("rb") as opened:
        yield f"/proc/{os.getpid()}/fd/{opened.fileno()}"


def _tail(file: Path) -> str:
    with file.open("rb") as opened:
        opened.seek(max(0, file.stat().st_size - OUTPUT_KEPT_BYTES))
        return opened.read().decode(errors="replace")
