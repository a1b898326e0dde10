import pytest

from warpmeter.collect.machine import card_lock
from warpmeter.hardware.gpus import Card, gpu_type

CARDS = [Card(n, f"GPU-{n}", "H100", "580.1", gpu_type("h100")) for n in (0, 1)]


class WouldWaitError(Exception):
    pass


@pytest.fixture
def lock(tmp_path, monkeypatch):
    monkeypatch.setattr(card_lock, "LOCK_FOLDER", tmp_path)

    def on_wait():
        raise WouldWaitError

    return lambda every=False: card_lock.lock_cards(CARDS, every=every, on_wait=on_wait)


def test_collections_spread_over_the_cards_and_then_wait(lock):
    with lock() as first, lock() as second:
        assert [*first, *second] == CARDS
        with pytest.raises(WouldWaitError), lock():
            pass


def test_a_program_that_may_use_every_card_waits_for_all_and_holds_none_meanwhile(lock):
    with lock() as first, lock():
        pass
    with lock():
        with pytest.raises(WouldWaitError), lock(every=True):
            pass
        with lock() as second:
            assert [*first, *second] == CARDS


def test_a_program_of_two_ranks_gets_any_two_cards_that_are_free(lock):
    cards = [*CARDS, Card(2, "GPU-2", "H100", "580.1", gpu_type("h100"))]
    with lock(), card_lock.lock_cards(cards, every=False, count=2, on_wait=pytest.fail) as held:
        assert held == cards[1:]
