"""Keeps two warpmeter commands, of any user, from measuring on one card at once."""

import fcntl
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import combinations
from pathlib import Path

from warpmeter.hardware.gpus import Card

# Not TMPDIR, which differs between users and jobs. The kernel drops a lock when its holder dies.
LOCK_FOLDER = Path("/tmp")
RETRY_S = 0.1


@contextmanager
def lock_cards(
    candidates: Sequence[Card],
    *,
    every: bool,
    on_wait: Callable[[], None],
    count: int = 1,
    shared: bool = False,
) -> Iterator[Sequence[Card]]:
    """Waits for every one of the cards, or for the first `count` that are free.

    The parts of a job hold theirs `shared`, since they would wait for each other for ever.
    """
    choices = [candidates] if every else list(map(list, combinations(candidates, count)))
    waiting = False
    while True:
        for choice in choices:
            with ExitStack() as held:
                if all(_try_lock(card, held, shared) for card in choice):
                    yield choice
                    return
        if not waiting:
            on_wait()
            waiting = True
        time.sleep(RETRY_S)


def _try_lock(card: Card, held: ExitStack, shared: bool) -> bool:
    path = LOCK_FOLDER / f"warpmeter-{card.uuid.replace('/', '-')}.lock"
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_CREAT | os.O_EXCL)
        os.fchmod(descriptor, 0o444)
    except FileExistsError:
        # In a sticky folder, Linux refuses O_CREAT on another user's file.
        descriptor = os.open(path, os.O_RDONLY)
    held.callback(os.close, descriptor)
    try:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
