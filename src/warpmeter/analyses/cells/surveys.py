"""A projection collects in two runs of one program. Each is known by its metric set."""

from collections.abc import Mapping
from typing import Any

SURVEY_SET = "survey"
CHARACTERIZING_SETS = {"medium": "characterize", "high": "operations"}

Run = Mapping[str, Any]


def is_survey(run: Run) -> bool:
    return SURVEY_SET in (run.get("metrics") or ())


def is_characterization(run: Run) -> bool:
    """A run that only adds to a survey, and repeats its launches."""
    return any(run.get("metrics") == [name] for name in CHARACTERIZING_SETS.values())


def same_program(one: Run, other: Run) -> bool:
    return all(one[name] == other[name] for name in ("program", "command", "source_hash", "gpu"))
