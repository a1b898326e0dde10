"""Work that goes on beside the caller's."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def periodically(period_s: float, work: Callable[[], None]) -> Iterator[None]:
    """Does it on a thread after each period, until the block ends."""
    over = threading.Event()

    def repeat() -> None:
        while not over.wait(period_s):
            work()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()
