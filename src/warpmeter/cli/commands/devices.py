"""`warpmeter devices`."""

from pathlib import Path
from typing import Annotated

import typer

from warpmeter.cli.options import FormatOption, SetOption
from warpmeter.outputs.formats import Format


def devices(
    device: Annotated[
        str | None, typer.Argument(metavar="NAME | FILE.toml | calibrate", show_default=False)
    ] = None,
    settings: SetOption = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Where `calibrate` writes its file."),
    ] = None,
    format: FormatOption = Format.table,
) -> None:
    """List the GPUs to project to, or show one's figures.

    `calibrate` measures the card at hand, and writes its device file.
    """
    from warpmeter.hardware.devices.lookup import find_device, with_overrides
    from warpmeter.outputs.terminal.device_tables import device_figures, device_list
    from warpmeter.outputs.terminal.output import print_table, say
    from warpmeter.support.errors import InputError

    if output and device != "calibrate":
        raise InputError("only a calibration has an --output", "Use: warpmeter devices calibrate")
    if device is None:
        if settings:
            raise InputError("--set needs a device", "Use: warpmeter devices h100 --set ...")
        print_table(device_list(for_reading=format == Format.table), format)
        return
    found = with_overrides(
        find_device(_calibrate(output) if device == "calibrate" else device), settings or ()
    )
    print_table(device_figures(found, for_reading=format == Format.table), format)
    for source in found.sources:
        say(f"source: {source}")


def _calibrate(output: Path | None) -> str:
    from warpmeter.hardware.devices.lookup import user_folder
    from warpmeter.outputs.terminal.output import say
    from warpmeter.support.atomic import atomic_file
    from warpmeter.workflows.projecting.calibrate import calibrate

    name, text = calibrate(say)
    path = output or user_folder() / f"{name}.toml"
    with atomic_file(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
    say(f"wrote {path}: use it with --to or --from {output or name}")
    return str(path.absolute())
