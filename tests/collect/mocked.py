"""The real collector, on a mock of the driver and of CUPTI. As a script, warpmeter's command."""

import sys
from dataclasses import replace
from pathlib import Path

from warpmeter.collect import run
from warpmeter.collect.machine import card_lock
from warpmeter.collect.window import steering, untraced
from warpmeter.hardware import gpus
from warpmeter.support import shipped
from warpmeter.toolchains.cupti import find_cupti

PROGRAMS = Path(__file__).with_name("programs")
CUPTI = "12.0.146"  # Its collector is compiled for another test too.
CARD = gpus.Card(0, "GPU-0", "H100", "580.1", gpus.gpu_type("h100"))


def use(driver, patch=setattr):
    libraries = dict.fromkeys(("libcupti", "libnvperf_host", "libnvperf_target"), driver)
    patch(run, "cards", lambda: (CARD,))
    patch(run, "find_cupti", lambda version: replace(find_cupti(version), **libraries))
    patch(shipped, "PREBUILT", driver.with_name("prebuilt"))
    patch(card_lock, "LOCK_FOLDER", driver.parent)
    # Shorter patience, for shorter tests.
    patch(steering, "BELIEVED_NS", 0.5e9)
    patch(untraced, "ENOUGH", ((8, 0),))


if __name__ == "__main__":
    from warpmeter.cli import main
    from warpmeter.collect.window import orders

    orders.LEASE_S = 1.0
    use(Path(sys.argv.pop(1)))
    main()
