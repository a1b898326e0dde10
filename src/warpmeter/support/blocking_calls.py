"""Whether a line of Python, or a built-in function's name, is one on which a thread waits."""

import re
from typing import Literal

_SLEEP = re.compile(r"\bsleep\(")
_WAIT = re.compile(
    r"\b(_?acquire|wait\w*|get|join|_?recv\w*|select|e?poll|_accept|accept|result)\("
    r"|\b(run_forever|run_until_complete|read\w*|input)\(|^\s*with \S*lock:"
)


def blocking_call(code: str) -> Literal["sleep", "wait"] | None:
    return "sleep" if _SLEEP.search(code) else "wait" if _WAIT.search(code) else None
