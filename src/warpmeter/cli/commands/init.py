"""`warpmeter init`: a first experiment."""

from pathlib import Path
from typing import Annotated

import typer


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write.")] = Path(),
) -> None:
    """Write a starter experiment, its schema and a sample."""
    import shlex

    from warpmeter.experiment.starter import write_starter
    from warpmeter.outputs.terminal.output import say

    written = write_starter(folder)
    say(f"Wrote {', '.join(map(str, written))}")
    say(f"Run it with: warpmeter run {shlex.quote(str(written[0]))}")
