"""The base of the values that cross module borders and are saved as JSON."""

import hashlib
import json
from typing import Literal

from pydantic import BaseModel, ConfigDict

Origin = Literal["measured", "recorded", "imported"]
Status = Literal["ok", "empty", "partial", "failed", "skipped"]
# These change the program, and are NULL where an experiment does not use them.
VARIANT_AXES = ("revision", "fixes")
# The columns of `runs` that, with its parameters, tell one cell from another.
AXES = (
    *("program", *VARIANT_AXES, "gpu", "cuda", "cupti", "api"),
    *("range_mode", "replay", "boundary", "origin"),
)


class Model(BaseModel):
    # Validators are built on first use, which keeps them out of the start-up time.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


def digest(*parts: object) -> str:
    """A short hash of models and JSON values, for naming what they decide.

    Fields at their default are left out, so that a new field does not rename stored results.
    """
    values = [
        part.model_dump(mode="json", exclude_defaults=True) if isinstance(part, Model) else part
        for part in parts
    ]
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]
