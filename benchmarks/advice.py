"""Advice beside Nsight Compute: its error on the pairs of samples/advice, and its speed."""

import argparse
import csv
import shutil
import sys
import tarfile
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from benchmarks import advice_pairs as recorded
from benchmarks.advice_pairs import (
    KEPT,
    PEER_FILES,
    TILES,
    kernel_advice,
    peer_files,
    replay,
    score,
)
from benchmarks.timed import timed
from warpmeter.collect.run import usable_cards
from warpmeter.experiment.options import Options
from warpmeter.store.results import Results
from warpmeter.toolchains.build import plan_build, run_build
from warpmeter.workflows import oneshot
from warpmeter.workflows.importing import import_files

SAMPLES = Path(__file__).parents[1] / "samples" / "advice"
FULL = ("ncu", "--set", "full", "--clock-control", "none", "--force-overwrite")


def report_accuracy(folder: Path, scratch: Path) -> None:
    pairs, results = recorded.read_pairs(folder), Results(scratch / "results")
    files = peer_files(folder, scratch)
    imported, theirs = (
        recorded.imported_advice(files, results),
        recorded.peer_estimates(files, pairs),
    )
    tools = {
        "own counters": kernel_advice(replay(folder / "faulty.zip", results)),
        "ncu's files": imported,
        "ncu's files, where it has a rule": {kernel: imported[kernel] for kernel in theirs},
        "ncu's estimates": theirs,
    }
    print(f"{'':45} measured  own counters, ncu's files, ncu's estimate")
    for pair in pairs:
        firsts = (
            tools[name].get(pair.kernel)
            for name in ("own counters", "ncu's files", "ncu's estimates")
        )
        said = (
            f"{a[0]['code']} {a[0]['saving']:.0%}" if a else "-" if a is None else "none"
            for a in firsts
        )
        kind = "harmless " * pair.harmless + "left out" * pair.left_out
        print(f"{pair.kernel:27} {kind:17} {pair.saving:8.0%}  {', '.join(said)}")
    tuning, left_out = ([pair for pair in pairs if pair.left_out == one] for one in (False, True))
    for name, advice in tools.items():
        print(f"\n{name}")
        parts = {"tuning": tuning, "left out": left_out} if name == "own counters" else {}
        for part, members in (parts | {"all": pairs}).items():
            _print_score(part, score(members, advice), is_ours=advice is not theirs)


def report_tiles(folder: Path, scratch: Path) -> None:
    captures, results = [folder / "tiles" / name for name in TILES], Results(scratch / "tiles")
    pairs = [pair for capture in captures for pair in recorded.tile_pairs(capture)]
    advice = {k: v for one in captures for k, v in kernel_advice(replay(one, results)).items()}
    print("\ntiles")
    for part, left_out in (("tuning", False), ("left out", True)):
        _print_score(part, score([pair for pair in pairs if pair.left_out == left_out], advice))


def _print_score(part: str, got: recorded.Score, is_ours: bool = True) -> None:
    ours = f"{got.named} named first, {got.held} in the interval, " * is_ours
    print(
        f"  {part:9} {got.costly} costly: {ours}{100 * got.error:.1f} points off; "
        f"{len(got.overpromised)} of {got.harmless} harmless promised over 10%",
        *got.overpromised,
        *(f"({name}, for another cause)" for name in got.otherwise_promised),
    )


def report_programs(folder: Path, scratch: Path) -> None:
    results = Results(scratch / "programs")
    print(f"\n{'program':27} measured  first advice")
    for cause, saving in recorded.program_savings(folder).items():
        first, *_ = replay(folder / "programs.zip", results, cause).rows("advice")
        said = "{code} {saving:.0%} ({low:.0%} to {high:.0%})".format(**first)
        print(f"{cause:27} {saving:8.0%}  {said}")


def measure(folder: Path, scratch: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for build, flags in (("faulty", []), ("fixed", ["-DFIXED"])):
        program = _built("pairs", scratch / build, *flags)
        (folder / f"{build}.csv").write_text(timed([program, 11]).output)
    script = [sys.executable, str(SAMPLES / "programs.py")]
    (folder / "programs.csv").write_text(timed(script).output)
    results = Results(scratch / "measured")
    counted = Options(metrics=("advice",), kernel="^(?!prepare)", replay="kernel")
    for name, command, options in (
        ("faulty", [str(scratch / "faulty")], counted),
        ("fixed", [str(scratch / "fixed")], counted),
        ("programs", script, Options(python=True)),
        ("sgemm", [str(SAMPLES / "sgemm.cu")], replace(counted, regions=True)),
    ):
        (key,) = oneshot.profile(command, options, results).keys
        shutil.copy(results.capture_path(key), folder / f"{name}.zip")
    names = "|".join({pair.kernel.partition("<")[0] for pair in recorded.read_pairs(folder)})
    timed([*FULL, "-k", f"regex:^({names})$", "-o", scratch / "pairs", scratch / "faulty"])
    with tarfile.open(folder / PEER_FILES, "w:xz") as archive:
        for page in ("raw", "details"):
            export = scratch / f"pairs.{page}.csv"
            command = ["ncu", "-i", scratch / "pairs.ncu-rep", "--csv", "--page", page]
            export.write_text(timed(command).output)
            archive.add(export, export.name)


def report_speed(scratch: Path) -> None:
    """Both tools get a program that is built already, and ours also finds the source lines."""
    program = _built("sgemm", scratch / "sgemm")
    advise = [sys.executable, "-m", "warpmeter", "advise", "--results", scratch / "results"]
    timed([sys.executable, "-m", "warpmeter", "profile", *advise[-2:], "--", program])
    theirs = timed([*FULL, "-o", scratch / "sgemm", program]).seconds
    for flag in ("--lines", "--no-lines"):
        ours = timed([*advise, flag, "--", program]).seconds
        print(f"five kernels, {flag}: {ours:.1f} s, ncu {theirs:.1f} s, {theirs / ours:.1f} times")


def report_stored(folder: Path, scratch: Path, kernels: int = 1000) -> None:
    """Every metric of `ncu --set full`, for copies of the pairs' kernels under other names."""
    exports = sorted(peer_files(folder, scratch).glob("*.raw.csv"))
    header, units, *rows = exports[0].read_text().splitlines()
    table = list(csv.reader(rows))
    name = next(csv.reader([header])).index("Kernel Name")
    copies = []
    for n in range(kernels):
        row = [str(n), *table[n % len(table)][1:]]
        row[name] = f"kernel_{n}()"
        copies.append(",".join(f'"{cell}"' for cell in row))
    (scratch / "many.csv").write_text("\n".join([header, units, *copies]))
    results = Results(scratch / "many")
    import_files([scratch / "many.csv"], results)
    command = [sys.executable, "-m", "warpmeter", "advise", "--results", results.root]
    print(f"{kernels:,} stored kernels: {timed(command).seconds:.2f} s")
    for answer in results.root.glob("tables/*/advice.parquet"):
        answer.unlink()
    print(f"with the advice made again: {timed(command).seconds:.2f} s")


def _built(sample: str, program: Path, *flags: str) -> Path:
    arch = usable_cards(None)[0].type.arch
    run_build(plan_build(SAMPLES / f"{sample}.cu", ["-O3", *flags], None, arch), program)
    return program


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="scripts/benchmark advice", description=__doc__)
    parser.add_argument(
        "part", nargs="?", choices=("accuracy", "stored", "speed"), default="accuracy"
    )
    parser.add_argument(
        "--measure", type=Path, metavar="DIR", help="measure the pairs anew on a GPU, in 5 minutes"
    )
    given = parser.parse_args(arguments)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        if given.measure:
            measure(given.measure, scratch)
        if given.part == "speed":
            report_speed(scratch)
        elif given.part == "stored":
            report_stored(KEPT, scratch)
        else:
            report_accuracy(given.measure or KEPT, scratch)
            report_tiles(KEPT, scratch)
            report_programs(given.measure or KEPT, scratch)
    return 0
