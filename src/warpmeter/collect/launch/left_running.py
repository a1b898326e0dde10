"""Programs that go on after their window. Python does not exit before they do."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from warpmeter.collect.launch.process import Program

_threads: list[threading.Thread] = []
_stop = threading.Event()


def leave_running(program: Program, held: ExitStack) -> None:
    """Passes its output on until it ends, and then closes `held`."""

    def follow() -> None:
        with held:
            program.follow(lambda: "killed" if _stop.is_set() else None)

    _threads.append(threading.Thread(target=follow))
    _threads[-1].start()


@contextmanager
def in_foreground() -> Iterator[None]:
    """Waits at its end for the programs left running. Ctrl-C or SIGTERM stops them."""
    try:
        try:
            yield
        except Exception:
            _join()
            raise
        _join()
    finally:
        _stop.set()
        _join()
        _stop.clear()


def _join() -> None:
    while _threads:
        _threads[-1].join()
        _threads.pop()
