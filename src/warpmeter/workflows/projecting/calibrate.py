"""Measures the card at hand with the kernels in devices/native/calibrate.cu."""

import os
import subprocess
from collections.abc import Callable

from warpmeter.collect.machine.card_lock import lock_cards
from warpmeter.collect.run import usable_cards
from warpmeter.hardware.devices.calibration import PROGRAM, calibrated_file
from warpmeter.hardware.gpus.machine import showing_only
from warpmeter.support.errors import WarpmeterError
from warpmeter.toolchains.build import plan_build, run_build
from warpmeter.toolchains.cache import cache_root

# The program needs about a second on an H100, and a few on the slowest card.
_TIMEOUT_S = 120


def calibrate(say: Callable[[str], None]) -> tuple[str, str]:
    """A name for the card, and the text of its device file."""
    cards = usable_cards(None)
    build = plan_build(PROGRAM, ["-O3"], None, cards[0].type.arch)
    program = cache_root() / "programs" / build.key / PROGRAM.stem
    if not program.exists():
        run_build(build, program)
    with lock_cards(cards, every=False, on_wait=lambda: say("waiting for a free GPU")) as (card,):
        say(f"measuring {card.name}")
        try:
            done = subprocess.run(
                [program],
                env=os.environ | showing_only([card]),
                capture_output=True,
                text=True,
                timeout=_TIMEOUT_S,
            )
        except subprocess.TimeoutExpired:
            fix = "Check with nvidia-smi that nothing else is using the card."
            raise WarpmeterError(f"the calibration took over {_TIMEOUT_S} s", fix) from None
    if done.returncode != 0:
        raise WarpmeterError(
            f"the calibration failed on {card.name}: {done.stderr.strip()}",
            "It needs 2 GiB of free memory on the card.",
        )
    return calibrated_file(card.name, card.type.compute_capability, done.stdout)
