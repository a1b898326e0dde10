"""`--sample` on a GPU: beside Nsight Compute, against exact counts, and over a long run."""

import argparse
import statistics
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks.accuracy import COUNTERS, READ, Side, accuracy, peer_side, print_accuracy
from benchmarks.peer import peer_command, read_peer
from benchmarks.timed import Timed, timed
from benchmarks.turns import player, take_turns
from warpmeter.analyses.views import Views
from warpmeter.collect.capture import read_capture
from warpmeter.collect.run import collector, usable_cards
from warpmeter.hardware.catalog.sampled import sampled_counters
from warpmeter.hardware.devices.cards import device_of_run
from warpmeter.store.results import Results
from warpmeter.support.columns import equals, in_scope, integers, reals
from warpmeter.toolchains.build import plan_build, run_build
from warpmeter.toolchains.cupti import find_cupti, resolve_cupti
from warpmeter.toolchains.native import build_library

HERE = Path(__file__).parent
SAMPLES = HERE.parent / "samples"
TRAINING = (sys.executable, HERE / "training_step.py")
GENERATE = (sys.executable, SAMPLES / "pytorch" / "generate.py")
# generate.py's model on paper, in bf16. The output layer shares the embedding's weights.
TOKENS, OUTPUT_LAYER_BYTES = 32, 2 * 128256 * 2048
WEIGHT_BYTES = OUTPUT_LAYER_BYTES + 2 * 16 * (2048 * (2 * 2048 + 2 * 512) + 3 * 2048 * 8192)
# generate.py decodes its tokens so many times, and `overhead` asks for so many more.
GENERATIONS, ROUNDS = 4, 20
# Rounds and size for stages.cu: more than a minute on any card.
ENDLESS = (10**7, 8)


class Bench:
    def __init__(self, folder: Path, repeats: int, limit_s: float | None) -> None:
        self.folder, self.repeats, self.limit_s = folder, repeats, limit_s
        self.results = Results(folder / "results")
        self.gpu = usable_cards(None)[0]
        self.cupti = resolve_cupti(None)
        collector(find_cupti(self.cupti))
        sampled_counters(self.gpu.type.chip, self.cupti)

    def built(self, name: str) -> Path:
        if not (program := self.folder / name).exists():
            run_build(
                plan_build(SAMPLES / f"{name}.cu", ["-O2"], None, self.gpu.type.arch), program
            )
        return program

    def command(self, *words: object) -> list[object]:
        profile = (sys.executable, "-m", "warpmeter", "profile")
        return [*profile, "--results", self.results.root, *words]

    def profile(self, *words: object, memory: bool = False) -> Timed:
        return timed(self.command(*words), memory=memory)

    def latest(self, view: str, *columns: str) -> pa.Table:
        return Views(self.results, self.results.experiment()).table(view, columns=columns)

    def side(self) -> Side:
        return Side(in_scope(self.latest("launches")), self.latest("metrics"))

    def race(self, *program: object) -> None:
        timed(program)  # fills the file cache for both sides
        print(f"  the program alone {timed(program).seconds:.2f} s")
        runs = [self.profile("--sample", "--", *program).seconds for _ in range(self.repeats)]
        ours = statistics.median(runs)
        print(f"  warpmeter {ours:.2f} s, the median of", *(f"{run:.2f}" for run in runs))
        self.print_sampler()
        if self.limit_s == 0:
            return
        export = self.folder / "peer.csv"
        run = timed(
            [*peer_command(COUNTERS, "application", export), *program], limit_s=self.limit_s
        )
        theirs = run.seconds
        if not run.finished:
            print(f"  Nsight Compute was stopped after {theirs:.2f} s: over {theirs / ours:.1f}x")
            return
        print(f"  Nsight Compute {theirs:.2f} s by application replay: {theirs / ours:.1f}x")
        self.print_accuracy(peer_side(read_peer(export)))

    def print_accuracy(self, counted: Side) -> None:
        device = device_of_run(self.latest("runs").to_pylist()[0])
        print_accuracy(accuracy(self.side(), counted, device.dram_bandwidth))

    def print_sampler(self) -> None:
        capture = read_capture(self.results.capture_path(self.results.experiment().keys[0]))
        print(f"    the program took {capture.manifest.passes[0].wall_ns / 1e9:.2f} s")
        for log in capture.logs(0):
            intervals = [begin["interval_ns"] // 1000 for begin in log.of("samples_begin")]
            for end in log.of("samples_end"):
                print(
                    f"    {end['samples']:,} samples at {intervals} us, each decoded in "
                    f"{end['decode_ns'] / end['samples'] / 1000:.0f} us; at most "
                    f"{end['largest_backlog']:,} waited, of the {end['room']:,} that can"
                )
        for found in self.latest("findings").to_pylist():
            if found["code"].startswith("sampl"):
                print(f"    {found['code']}: {found['evidence']}")

    def compare(self, *program: object) -> None:
        self.profile("--metrics", ",".join(COUNTERS), "--", *program)
        counted = self.side()
        self.profile("--sample", "--", *program)
        self.print_sampler()
        self.print_accuracy(counted)


def loop(bench: Bench) -> None:
    """2,000 launches of a kernel of about 10 us."""
    bench.race(bench.built("launch_loop"), 2000)


def training(bench: Bench) -> None:
    """A PyTorch transformer's training step."""
    bench.race(*TRAINING)


def exact(bench: Bench) -> None:
    """The training step, sampled and counted."""
    bench.compare(*TRAINING)


def stages(bench: Bench) -> None:
    """The demo's program, sampled and counted."""
    bench.compare(bench.built("stages"))


def weights(bench: Bench) -> None:
    """An LLM that decodes in CUDA graphs reads its weights once a token."""
    bench.profile("--sample", "--python", "--nvtx", "gen", "--", *GENERATE, "graph")
    bench.print_sampler()
    each, output_layer = weights_read(bench.side())
    print(f"  {each / 1e9:.3f} GB a token: {each / WEIGHT_BYTES - 1:+.1%} of the weights")
    ratio = output_layer / OUTPUT_LAYER_BYTES
    print(f"  the output layer {output_layer / 1e6:.1f} MB: {ratio - 1:+.1%} of its weights")


def weights_read(side: Side) -> tuple[float, float]:
    """Bytes a token, and those of the output layer: each token's longest kernel."""
    read = side.column(READ)
    longest = np.argsort(reals(side.launches, "duration_ns"))[-TOKENS:]
    return float(np.nansum(read)) / TOKENS, float(read[longest].mean())


def overhead(bench: Bench) -> None:
    """What timing, and then sampling, add to the eager LLM, beside CUPTI's kernel tracing alone."""
    cupti = find_cupti(bench.cupti)
    library = build_library(HERE / "kernel_tracing", cupti)
    tracing = ("env", f"CUDA_INJECTION64_PATH={library}", f"KERNEL_TRACING_CUPTI={cupti.libcupti}")
    script = (GENERATE[1], "generate", "eager")
    with player((), script) as bare, player(tracing, script) as traced:
        # Only one warpmeter can have the card at a time.
        for name, flags in (("timed", ()), ("sampled", ("--sample",))):
            with player(bench.command(*flags, "--"), script) as ours:
                seconds = take_turns({"bare": bare, "CUPTI alone": traced, name: ours}, ROUNDS)
            for who, own in seconds.items():
                low, middle, high = np.percentile(np.divide(own, seconds["bare"]) - 1, (25, 50, 75))
                spread = f", {middle:+.1%} (quartiles {low:+.1%} and {high:+.1%})"
                each = 1000 * np.median(own) / TOKENS
                print(f"  {who}: {each:.2f} ms a token{spread * (who != 'bare')}")
            launches = bench.latest("launches", "call_start_ns").num_rows / (ROUNDS + GENERATIONS)
            estimate = bench.latest("runs")["tracing_ns_per_launch"][0].as_py() * launches / TOKENS
            print(f"    the run's own estimate of the difference is {estimate / 1e6:.2f} ms")


def calls(bench: Bench) -> None:
    """What the timing pass adds to the host's time for a launch of an empty kernel."""
    program, launches = bench.built("empty"), 500_000
    bare = timed([program, launches]).seconds - timed([program, 1]).seconds
    bench.profile("--", program, launches)
    start = integers(bench.latest("launches", "call_start_ns"), "call_start_ns")
    estimate = bench.latest("runs")["tracing_ns_per_launch"][0].as_py()
    print(f"  {1e9 * bare / launches:.0f} ns bare, {np.diff(start).mean():.0f} ns timed")
    print(f"  the run's own estimate of the difference is {estimate:.0f} ns")


def million(bench: Bench) -> None:
    """A million launches, timing only: from the command to Parquet."""
    command = bench.built("launch_loop"), 1_000_000
    bare, run = timed(command, memory=True), bench.profile("--", *command, memory=True)
    ratio, peak = run.seconds / bare.seconds, run.peak_bytes / 1e6
    print(f"  {bare.seconds:.1f} s bare, {run.seconds:.1f} s profiled: {ratio:.2f}x, {peak:.0f} MB")
    print(f"  {int(reals(bench.latest('kernels'), 'timed').sum()):,} launches have a time")


def minute(bench: Bench) -> None:
    """A busy minute: what is lost, and the host's memory."""
    program = bench.built("stages")
    bare = timed([program, 1000, ENDLESS[1]], memory=True).peak_bytes
    run = bench.profile(
        "--sample", "--duration", 60, "--kill", "--", program, *ENDLESS, memory=True
    )
    bench.print_sampler()
    samples = bench.latest("counter_samples", "start_ns", "duration_ns")
    start, first = np.unique(integers(samples, "start_ns"), return_index=True)
    end = start + integers(samples, "duration_ns")[first]
    holes = (start[1:] != end[:-1]).sum()
    lost = equals(bench.latest("metrics", "reason"), "reason", "samples-lost").sum()
    print(f"  {(end[-1] - start[0]) / 1e9:.1f} s sampled, {holes} holes, {lost} values lost")
    print(f"  the whole command {run.seconds:.1f} s; {(run.peak_bytes - bare) / 1e6:.0f} MB added")
    tenths = np.array_split(np.array(run.memory_bytes) - bare, 10)
    print("    at most, in each tenth:", *(f"{part.max() / 1e6:.0f}" for part in tenths))


def main(argv: Sequence[str]) -> None:
    everything = (loop, training, exact, stages, weights, overhead, calls, million, minute)
    works = {work.__name__: work for work in everything}
    parser = argparse.ArgumentParser(prog="scripts/benchmark sampling", description=__doc__)
    parser.add_argument("works", nargs="*", help=f"any of: {', '.join(works)} (default: all)")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the results there")
    parser.add_argument("--repeats", type=int, default=3, help="of warpmeter's runs (default: 3)")
    parser.add_argument("--peer-limit", type=float, metavar="SECONDS", help="0 leaves the peer out")
    asked = parser.parse_args(argv)
    if unknown := set(asked.works) - set(works):
        parser.error(f"no benchmark {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(asked.keep or Path(scratch), asked.repeats, asked.peer_limit)
        print(f"{bench.gpu.name}, driver {bench.gpu.driver}, CUPTI {bench.cupti}")
        for name in asked.works or works:
            print(f"{name}: {works[name].__doc__}", flush=True)
            works[name](bench)
