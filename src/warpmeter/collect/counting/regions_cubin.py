"""The little of a cubin that is read without nvdisasm, which the GPU's host need not have."""

import io
import posixpath
from collections.abc import Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class CompiledFile:
    """A source file as the compiler saw it. Time and size are 0 where it did not record them."""

    path: str
    modified_s: int
    size: int


class Cubin:
    """Raises ValueError for bytes that are not one."""

    def __init__(self, content: bytes) -> None:
        from elftools.common.exceptions import ELFError
        from elftools.elf.elffile import ELFFile
        from elftools.elf.sections import SymbolTableSection

        try:
            elf = ELFFile(io.BytesIO(content))
            table = elf.get_section_by_name(".symtab")
            if not isinstance(table, SymbolTableSection):
                raise ELFError("no symbol table")
            self.symbols = {symbol.name: i for i, symbol in enumerate(table.iter_symbols())}
            lines = elf.get_section_by_name(".debug_line")
            self.files = tuple(_compiled_files(lines.data())) if lines else ()
            # Only `-G` describes registers for a debugger.
            self.is_debug_build = elf.has_section(".nv_debug_info_reg_sass")
        except Exception as error:  # For damage, pyelftools raises many kinds beside its own.
            raise ValueError("not a whole cubin") from error


def _compiled_files(line_table: bytes) -> Iterator[CompiledFile]:
    """A linked cubin has one line program for each object, and no `.debug_info` to find them by."""
    from elftools.dwarf.structs import DWARFStructs

    structs = DWARFStructs(little_endian=True, dwarf_format=32, address_size=8)
    reader = io.BytesIO(line_table)
    while (start := reader.tell()) < len(line_table):
        header = structs.Dwarf_lineprog_header.parse_stream(reader)
        folders = [b"", *header.include_directory]
        for file in header.file_entry:
            path = posixpath.join(folders[file.dir_index], file.name).decode(errors="replace")
            yield CompiledFile(posixpath.normpath(path), file.mtime, file.length)
        reader.seek(start + structs.initial_length_field_size() + header.unit_length)
