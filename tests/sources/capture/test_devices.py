from types import SimpleNamespace

import numpy as np
import pytest

from warpmeter.sources.capture.timeline import Timeline

NO_WORK = np.zeros(0, [("start", "i8")])


def process_on(uuid):
    """It sees one device, as its number 0. The collector gives every UUID the prefix GPU."""
    rows = SimpleNamespace(kernels=NO_WORK, copies=NO_WORK, memsets=NO_WORK)
    return SimpleNamespace(rows=rows, of=lambda kind: [{"device": 0, "uuid": f"GPU-{uuid}"}])


@pytest.mark.parametrize(
    ("cards", "used", "numbers"),
    [
        ({"GPU-a": 4, "GPU-b": 5}, "bab", [5, 4, 5]),
        ({"MIG-a": 3}, "a", [3]),
        ({"MIG-a": 2, "MIG-b": 3}, "ab", [2, 3]),
        ({"GPU-c": 0, "GPU-p": 1, "MIG-a": 1, "MIG-b": 1}, "baa", [2, 1, 1]),
        ({"GPU-p": 1, "MIG-a": 1, "MIG-b": 1}, "b", [1]),
        # NVML showed no instances.
        ({"GPU-p": 0}, "aba", [0, 1, 0]),
    ],
)
def test_each_card_and_each_mig_instance_has_a_number_of_its_own(cards, used, numbers):
    processes = list(map(process_on, used))
    timeline = Timeline(processes, cards)
    assert [timeline.device(process, 0) for process in processes] == numbers


def test_instances_on_one_card_keep_that_cards_number_beside_their_own():
    processes = [process_on("a"), process_on("b")]
    timeline = Timeline(processes, {"MIG-a": 3, "MIG-b": 3})
    assert [timeline.card(process.of("device")[0]) for process in processes] == [3, 3]
