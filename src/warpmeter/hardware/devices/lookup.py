"""Finds a device by its name or its file."""

import os
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import platformdirs

from warpmeter.hardware.devices.device import Device, clock_share_at
from warpmeter.hardware.devices.figures import parse_figure
from warpmeter.hardware.devices.files import read_device
from warpmeter.support.errors import InputError, suggestion
from warpmeter.support.typed_path import typed_path

SHIPPED = Path(__file__).with_name("data")
# Deeper than any real chain of `base` keys, so it is a loop.
_MAX_BASES = 8


def user_folder() -> Path:
    """Where a user's own device files are found by name."""
    given = os.environ.get("WARPMETER_DEVICES")
    return Path(given) if given else platformdirs.user_config_path("warpmeter") / "devices"


def device_files() -> dict[str, Path]:
    """By name. A user's file hides a shipped one of the same name."""
    return _shipped_files() | _files_in(user_folder())


def _files_in(folder: Path) -> dict[str, Path]:
    return {path.stem.lower(): path for path in sorted(folder.glob("*.toml"))}


@cache
def _shipped_files() -> dict[str, Path]:
    return _files_in(SHIPPED)


def find_device(spec: str) -> Device:
    """A name such as `h200`, a file, or either with overrides: `h200[dram_bandwidth=2x]`."""
    if changed := re.fullmatch(r"(.+)\[(.+=.+)\]", spec):
        return with_overrides(_find(changed[1], ()), changed[2].split(";"))
    return _find(spec, ())


def find_targets(targets: Sequence[str], overrides: Sequence[str] = ()) -> list[Device]:
    if not targets:
        raise InputError("no device to project to", "Name one with --to, from: warpmeter devices")
    devices = dict.fromkeys(with_overrides(find_device(spec), overrides) for spec in targets)
    names = [device.name for device in devices]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"two targets are named {twice[0]}", "Give one file another `name`.")
    return list(devices)


def with_overrides(device: Device, settings: Sequence[str]) -> Device:
    """The device with each `figure=value` applied, under a name that `find_device` reads."""
    if not settings:
        return device
    figures: dict[str, float] = {}
    applied = []
    for setting in settings:
        name, equals, written = (part.strip() for part in setting.partition("="))
        if not equals:
            raise InputError(f"cannot read --set {setting}", "Write --set dram_bandwidth=2x")
        figures[name] = parse_figure(name, written, figures.get(name, getattr(device, name, None)))
        applied.append(f"{name}={written}")
    if "sm_clock" in figures:
        figures.setdefault("tensor_clock_share", clock_share_at(figures["sm_clock"], device))
    stem, _, earlier = device.name.removesuffix("]").partition("[")
    label = f"{stem}[{';'.join(filter(None, (earlier, *applied)))}]"
    return device.model_copy(update={**figures, "name": label})


@cache
def shipped_devices() -> tuple[Device, ...]:
    return tuple(_shipped(path.stem) for path in _shipped_files().values())


@cache
def _shipped(name: str) -> Device:
    return read_device(SHIPPED / f"{name}.toml", _shipped)


def _find(spec: str, parents: tuple[Path, ...]) -> Device:
    """`parents` are the files that led here through their `base` keys."""
    files = device_files()
    if spec.lower().endswith(".toml") or os.sep in spec:
        path = (parents[-1].parent if parents else Path()) / typed_path(spec)
        if not path.is_file():
            raise InputError(f"no device file {path}", "Check the path.")
    elif spec.lower() in files:
        path = files[spec.lower()]
    else:
        fix = f"{suggestion(spec, files)}List them with: warpmeter devices"
        raise InputError(f"no device '{spec}'", fix)
    # A user's h100.toml may start from the h100 that it hides.
    if (path.parent == SHIPPED or path in parents) and (SHIPPED / path.name).is_file():
        return _shipped(path.stem)
    if path in parents or len(parents) > _MAX_BASES:
        raise InputError(f"'{spec}' is its own base", "Start from a shipped device.")
    return read_device(path, lambda base: _find(base, (*parents, path)))
