"""Ends Snakemake and its jobs along with the command that started them, however that ends."""

import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from warpmeter.workflows.pipeline.jobs import CANCELLED

# It reads a line, unless the command was killed. Then it runs this module.
_WATCHDOG = 'read -r _ || exec "$@"'


@contextmanager
def watched(snakemake: int, folder: Path) -> Iterator[None]:
    stopper = [sys.executable, "-P", "-m", __name__, str(snakemake), str(folder)]
    watchdog = subprocess.Popen(
        ["/bin/sh", "-c", _WATCHDOG, "watchdog", *stopper],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        yield
    finally:
        watchdog.communicate(b"\n")


def cancel(folder: Path) -> None:
    """No further job starts."""
    with suppress(OSError):
        (folder / CANCELLED).touch()


def interrupt(snakemake: int) -> None:
    """Ctrl-C reaches the jobs by itself. A signal to the command alone has to be passed on."""
    import psutil

    with suppress(psutil.Error):
        process = psutil.Process(snakemake)
        # A local job is a shell below Snakemake, with the step below it.
        steps = [step for job in process.children() for step in job.children()]
        process.send_signal(signal.SIGINT)
        for step in steps:
            with suppress(psutil.Error):
                step.terminate()


if __name__ == "__main__":
    cancel(Path(sys.argv[2]))
    interrupt(int(sys.argv[1]))
