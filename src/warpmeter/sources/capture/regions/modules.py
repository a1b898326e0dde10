"""The cubins and sources of a capture, disassembled and searched for regions."""

import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from warpmeter.collect.capture import Capture
from warpmeter.collect.counting.regions import cubin_name, ptx_name, source_name
from warpmeter.collect.counting.regions_cubin import Cubin
from warpmeter.sources.capture.regions.attribution import Regions
from warpmeter.sources.capture.regions.listing import Listing, parse_listing
from warpmeter.sources.capture.regions.markers import (
    Span,
    find_markers,
    names_file,
    parse_span,
    source_text,
)
from warpmeter.sources.capture.regions.triton import with_ptx_chains
from warpmeter.support.errors import InputError
from warpmeter.support.findings import Finding, finding
from warpmeter.toolchains.nvdisasm import find_nvdisasm

LISTING_FLAGS = ("--print-code", "--print-line-info-inline", "--print-line-info-ptx")


@dataclass(frozen=True)
class Module:
    """One cubin. A cubin without line info is not in the capture, and is empty here."""

    listing: Listing = field(default_factory=dict)
    problem: str | None = None
    """The code of a finding about all of its kernels."""
    detail: str = ""


@dataclass(frozen=True)
class Program:
    modules: Mapping[int, Module]
    sources: Mapping[str, Sequence[str]]
    """The lines of each file that the capture has."""
    regions: Regions
    findings: Sequence[Finding]


def read_program(capture: Capture, functions: Iterable[tuple[int, str]]) -> Program:
    """`functions` are those that ran, each with its cubin."""
    by_cubin: dict[int, set[str]] = defaultdict(set)
    for cubin, name in functions:
        by_cubin[cubin].add(name)
    modules = {cubin: _read_module(capture, cubin, names) for cubin, names in by_cubin.items()}

    # A kernel's own file comes before the headers that it calls into.
    files = dict.fromkeys(
        place.file
        for module in modules.values()
        for section in module.listing.values()
        for instruction in section.values()
        for place in reversed(instruction.places)
    )
    texts = {
        file: source_text(capture.read(source_name(file)))
        for file in files
        if source_name(file) in capture.names
    }
    spans: list[Span] = []
    findings = []
    for file, text in texts.items():
        try:
            spans += find_markers(text, file)
        except InputError as error:
            findings.append(finding("unmatched-marker", error.cause))
    for given in capture.manifest.request.region_spans:
        span = parse_span(given)
        matches = [file for file in files if names_file(span.file, file)]
        if len(matches) == 1:
            spans.append(replace(span, file=matches[0]))
        else:
            choices = ", ".join(matches or files) or "none"
            findings.append(finding("region-file-unknown", f"{given}; the files are: {choices}"))
    sources = {file: text.removesuffix("\n").split("\n") for file, text in texts.items()}
    return Program(modules, sources, Regions(spans), findings)


def _read_module(capture: Capture, identity: int, functions: Collection[str]) -> Module:
    if cubin_name(identity) not in capture.names:
        return Module(problem="no-line-info")
    content = capture.read(cubin_name(identity))
    try:
        cubin = Cubin(content)
        listing = parse_listing(_disassemble(content, [cubin.symbols[name] for name in functions]))
    except (ValueError, KeyError) as error:
        return Module(problem="cubin-unreadable", detail=f" ({error})")

    chains = [one.places for section in listing.values() for one in section.values() if one.places]
    if not chains:
        return Module(listing, "no-line-info")
    if cubin.is_debug_build:
        return Module(listing, "debug-build")
    if ptx_name(identity) in capture.names:
        return Module(with_ptx_chains(listing, source_text(capture.read(ptx_name(identity)))))
    if all(len(chain) == 1 and chain[0].file.endswith(".py") for chain in chains):
        return Module(listing, "no-inline-chain")
    return Module(listing)


def _disassemble(cubin: bytes, symbols: Sequence[int]) -> str:
    """Only the functions that ran: all of a large library would take minutes."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernels.cubin").write_bytes(cubin)
        only = ("--cuda-function-index", ",".join(map(str, sorted(symbols))))
        done = subprocess.run(
            [find_nvdisasm().absolute(), *LISTING_FLAGS, *only, "kernels.cubin"],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
    if done.returncode != 0:
        raise ValueError(done.stderr.strip() or f"nvdisasm ended with status {done.returncode}")
    return done.stdout
