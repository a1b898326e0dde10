"""The known messages and the clues that are weighed with them, from `signatures/`."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any, Literal

from warpmeter.support.model import Model

FOLDER = Path(__file__).with_name("signatures")
CLUES = "clues.toml"
# From the most telling to the least. A kind is heard only if the earlier ones say nothing.
Kind = Literal["message", "error", "symptom", "trouble"]


class Wording(Model):
    says: tuple[str, ...]
    but_not: tuple[str, ...] = ()
    """Longer phrases, inside which the words mean something else."""


class Clue(Wording):
    shows: str = "the text has {}"
    """For the evidence. {} stands for the words that were found."""


class Cause(Model):
    """A condition is clues joined by " + ", all of which must hold; "!" denies one."""

    usual: bool = False
    """It is likely without any clue."""
    confirmed_by: tuple[str, ...] = ()
    """These make it likely."""
    suggested_by: tuple[str, ...] = ()
    """These count only while no other cause is confirmed."""
    doubted_by: tuple[str, ...] = ()
    """These make a proved cause a likely one."""
    ruled_out_by: tuple[str, ...] = ()
    check: str | None = None
    fix: str | None = None
    """`check` and `fix` replace those of the finding's text."""


class Signature(Wording):
    tool: str
    """The clue that must stand somewhere in the text, unless the message is `unmistakable`."""
    source: str
    """Where the message is documented or reported."""
    kind: Kind = "message"
    unmistakable: bool = False
    only_if: tuple[str, ...] = ()
    """Conditions, of which one must hold."""
    causes: dict[str, Cause] = {}
    """By finding code, the likeliest first."""

    @property
    def proves(self) -> bool:
        """Only a message with one cause does, and only if that cause waits for no clue."""
        waits = (one.usual or one.confirmed_by or one.suggested_by for one in self.causes.values())
        return self.kind == "message" and len(self.causes) == 1 and not any(waits)


class Catalog(Model):
    signatures: dict[str, Signature]
    clues: dict[str, Clue]
    causes: dict[str, Cause]
    """What speaks against a cause, whichever message or result names it."""


@cache
def catalog() -> Catalog:
    signatures = {
        f"{path.stem}/{name}": {"tool": path.stem} | entry
        for path in sorted(FOLDER.glob("*.toml"))
        if path.name != CLUES
        for name, entry in _read(path).items()
    }
    clues = _read(FOLDER / CLUES)
    causes = clues.pop("causes")
    return Catalog.model_validate({"signatures": signatures, "clues": clues, "causes": causes})


def _read(path: Path) -> dict[str, Any]:
    return tomllib.loads(path.read_text(encoding="utf-8"))
