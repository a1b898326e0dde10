"""`warpmeter metrics`: what can be collected on a chip, and at what cost. It needs no GPU."""

from collections.abc import Sequence
from typing import Annotated, Any

import typer

from warpmeter.cli.options import FormatOption
from warpmeter.outputs.formats import Format
from warpmeter.support.errors import InputError

# Shown on a machine with no GPU, unless another is asked for.
EXAMPLE_GPU = "h100"


def _chip(gpu: str | None, chip: str | None) -> str:
    from warpmeter.hardware.gpus import cards, gpu_type
    from warpmeter.outputs.terminal.output import say

    if gpu and chip:
        raise InputError("--gpu and --chip both name the chip", "Give one of them.")
    if chip:
        return chip.upper()
    if gpu:
        return gpu_type(gpu).chip
    if cards():
        return cards()[0].type.chip
    say(f"There is no GPU here, so this is for {EXAMPLE_GPU}. Choose another with --gpu.")
    return gpu_type(EXAMPLE_GPU).chip


def _print(rows: Sequence[Any], row_type: type, format: Format) -> None:
    from dataclasses import fields

    import pyarrow as pa

    from warpmeter.outputs.terminal.output import print_table

    names = [field.name for field in fields(row_type)]
    print_table(pa.table({name: [getattr(row, name) for row in rows] for name in names}), format)


def metrics(
    words: Annotated[list[str] | None, typer.Argument(metavar="WORD", show_default=False)] = None,
    gpu: Annotated[
        str | None, typer.Option(metavar="TYPE", help="Such as h100. Default: the local card.")
    ] = None,
    chip: Annotated[str | None, typer.Option(metavar="NAME", help="Such as GH100.")] = None,
    cupti: Annotated[str | None, typer.Option(metavar="VERSION", help="Such as 12.6.")] = None,
    sets: Annotated[bool, typer.Option("--sets", help="List the metric sets.")] = False,
    full: Annotated[bool, typer.Option("--full", help="List each match's sub-metrics.")] = False,
    passes: Annotated[
        bool, typer.Option("--passes", help="Take the words as a request, and show its passes.")
    ] = False,
    format: FormatOption = Format.table,
) -> None:
    """Search the names and descriptions of a chip's metrics. It needs no GPU."""
    from warpmeter.hardware.catalog import search
    from warpmeter.hardware.catalog.metric_sets import set_names
    from warpmeter.hardware.catalog.names import listing
    from warpmeter.hardware.catalog.suggest import advice, nvprof_names
    from warpmeter.outputs.terminal.output import say
    from warpmeter.support.quantities import count_text
    from warpmeter.toolchains.cupti import resolve_cupti

    if sets + full + passes > 1:
        raise InputError("--sets, --full and --passes show different tables", "Give one of them.")
    if (passes and not words) or (sets and words):
        raise InputError(
            "--passes needs metrics or sets" if passes else "--sets takes no words",
            "To see what a set holds: warpmeter metrics --passes memory",
        )
    words = [word for text in words or () for word in text.replace(",", " ").split()]
    version, chip = resolve_cupti(cupti), _chip(gpu, chip)
    where = f"on {chip} with CUPTI {version}"
    if sets:
        _print(search.summarise_sets(chip, version), search.SetSummary, format)
    elif passes:
        planned = search.plan(words, chip, version)
        _print(planned, search.Planned, format)
        total = sum({row.group: row.passes for row in planned}.values())
        say(f"{count_text(total, 'pass')} {where}, and one more for timing.")
    else:
        matches = search.search(words, chip, version, full=full)
        _print(matches, search.Match, format)
        say(f"{count_text(len(matches), 'match')} {where}.")
        if len(words) == 1 and words[0] in set_names():
            say(f"There is a set of that name too: warpmeter metrics --passes {words[0]}")
        elif len(words) == 1 and (not matches or words[0] in nvprof_names()):
            say(advice(words[0], listing(chip, version), searched=not matches))
        elif not words:
            say("Add words to search for, or list the metric sets with --sets.")
