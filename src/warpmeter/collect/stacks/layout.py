"""Where a running CPython keeps its threads and frames."""

import os
import re
import tomllib
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import SimpleNamespace

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

_SYMBOLS = ("_PyRuntime", "PyCode_Type", "Py_Version", "_Py_DecRefShared")
_MAPPING = re.compile(r"^(\w+)-\w+ \S+ 0+ \S+ \d+ +(/.*?)(?: \(deleted\))?$", re.MULTILINE)


class UnreadableError(Exception):
    """It is a Python, and its stacks cannot be sampled."""


def find_python(pid: int) -> tuple[str, dict[str, int]] | None:
    """The file that holds the interpreter, and the addresses of its symbols."""
    program = str(Path(f"/proc/{pid}/exe").readlink()).removesuffix(" (deleted)")
    for start, file in _MAPPING.findall(os.fsdecode(Path(f"/proc/{pid}/maps").read_bytes())):
        if file == program or "/libpython3" in file:
            path = Path(f"/proc/{pid}/exe" if file == program else f"/proc/{pid}/root{file}")
            if "_PyRuntime" in (symbols := _symbols(path, path.stat().st_ino)):
                return file, {name: int(start, 16) + at for name, at in symbols.items()}
    return None


def read_layout(memory: int, file: str, symbols: dict[str, int]) -> SimpleNamespace:
    """The offsets of layouts.toml, with `runtime`, `code_type` and `minor`."""

    def word(address: int) -> int:
        return int.from_bytes(os.pread(memory, 8, address), "little")

    if "Py_Version" in symbols:
        minor = word(symbols["Py_Version"]) >> 16 & 0xFF
    else:
        minor = 10 if "python3.10" in file else 0
    if "_Py_DecRefShared" in symbols:
        raise UnreadableError("the program's Python is free-threaded")
    if f"3.{minor}" not in _layouts():
        raise UnreadableError(f"the program's Python is none of {', '.join(_layouts())}")
    runtime = symbols["_PyRuntime"]
    offsets = {
        name: sum(word(runtime + at) for at in value) if isinstance(value, list) else value
        for name, value in _layouts()[f"3.{minor}"].items()
    }
    return SimpleNamespace(
        runtime=runtime, code_type=symbols["PyCode_Type"], minor=minor, **offsets
    )


@cache
def _layouts() -> dict[str, dict[str, int | list[int]]]:
    return tomllib.loads(Path(__file__).with_name("layouts.toml").read_text(encoding="utf-8"))


_known: dict[int, dict[str, int]] = {}


def _symbols(path: Path, inode: int) -> dict[str, int]:
    """Their distances from the file's first byte in memory. Workers share their parent's file."""
    if inode not in _known:
        _known[inode] = {}
        with path.open("rb") as file, suppress(ELFError):
            elf = ELFFile(file)
            first = next(elf.iter_segments("PT_LOAD"))["p_vaddr"]
            for table in (*elf.iter_sections("SHT_GNU_HASH"), *elf.iter_sections("SHT_HASH"))[:1]:
                for name in _SYMBOLS:
                    symbol = table.get_symbol(name)  # type: ignore[attr-defined]
                    if symbol and symbol["st_shndx"] != "SHN_UNDEF":
                        _known[inode][name] = symbol["st_value"] - first
    return _known[inode]
