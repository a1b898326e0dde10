"""`python -m warpmeter.workflows.pipeline.steps STEP FILE`, as the rules call it."""

import importlib
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

from warpmeter.support.errors import InputError, WarpmeterError, explained
from warpmeter.support.own_process import start_quickly
from warpmeter.workflows.pipeline.environment import restore_environment
from warpmeter.workflows.pipeline.jobs import BAD_INPUT, CANCELLED


def main(step: str, file: str, *more: str) -> int:
    # As an exception, SIGTERM ends the profiled program and stores nothing of a cancelled job.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    path = Path(file).resolve()
    if path.with_name(CANCELLED).exists():
        return 128 + signal.SIGTERM
    try:
        restore_environment(os.environ)
        importlib.import_module(f"{__package__}.{step}").run(path, *more)
    except (WarpmeterError, OSError) as raised:
        error = explained(raised) if isinstance(raised, OSError) else raised
        print(f"error: {error}", file=sys.stderr)
        if isinstance(error, InputError):
            with suppress(OSError):
                path.with_name(BAD_INPUT).touch()
        return error.exit_status
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 0


if __name__ == "__main__":
    start_quickly()
    sys.exit(main(*sys.argv[1:]))
