"""The projection's errors against measured times, beside simple ratios. It needs no GPU."""

import argparse
import csv
import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.in_memory import project_run, read_file
from warpmeter.analyses.operators import LAUNCH_FLOORS
from warpmeter.analyses.operators.needs import need_of
from warpmeter.analyses.projection.assumptions import CENTRAL, Assumptions
from warpmeter.analyses.projection.launches import Launches
from warpmeter.analyses.projection.pairing import partners, renumbered
from warpmeter.analyses.resources.counters import Counters
from warpmeter.analyses.resources.work import read_work
from warpmeter.collect.capture import read_capture
from warpmeter.hardware.catalog.metric_sets import metric_set
from warpmeter.hardware.devices.cards import device_named, device_of_run
from warpmeter.hardware.devices.lookup import find_device
from warpmeter.outputs.terminal.layout import aligned, print_lines
from warpmeter.sources.capture.run import tabulate
from warpmeter.store.schemas import from_rows
from warpmeter.support.columns import Reals, reals
from warpmeter.support.operator_inputs import Tensor
from warpmeter.workflows.projecting.accuracy import metric_sets

Tables = Mapping[str, pa.Table]

ROOT = Path(__file__).parent.parent
CAPTURES = ROOT / "tests" / "captures" / "projection"
# Shorter kernels mostly measure how fast the host starts one.
SHORTEST_NS = 20_000
# The values tried for the two fitted numbers.
FITS = [
    replace(CENTRAL, overlap=overlap, issue_efficiency=efficiency)
    for overlap, efficiency in itertools.product((1.5, 2, 2.5, 3), (0.75, 0.8, 0.85, 0.9, 1))
]
OPERATORS = {"ln": "native_layer_norm", "softmax": "_softmax"}
HEADER = ["kernels", "mean %", "worst %", "inside %", "interval +-%"]


@dataclass(frozen=True)
class Score:
    names: Sequence[str]
    true: Reals
    projected: Reals
    low: Reals | None = None
    high: Reals | None = None

    @property
    def errors(self) -> Reals:
        return 100 * np.abs(self.projected / self.true - 1)

    @property
    def inside(self) -> float:
        return 100 * np.mean((self.low <= self.true) & (self.true <= self.high))

    @property
    def width(self) -> float:
        return 100 * np.mean((self.high - self.low) / (2 * self.projected))

    def cells(self) -> list[str]:
        errors = [str(len(self.true)), f"{self.errors.mean():.1f}", f"{self.errors.max():.1f}"]
        spans = ["", ""] if self.low is None else [f"{self.inside:.0f}", f"{self.width:.1f}"]
        return errors + spans


@dataclass(frozen=True)
class Trial:
    """A run, and true times on a target for groups of its launches. A group is its median."""

    tables: Tables
    target: str
    groups: Mapping[str, Sequence[int]]
    true: Reals

    def model(self, assume: Assumptions = CENTRAL) -> Score:
        rows = project_run(self.tables, self.source(), find_device(self.target), assume)
        columns = (reals(rows["projections"], f"{n}_ns") for n in ("projected", "low", "high"))
        return Score(list(self.groups), self.true, *map(self.medians, columns))

    def baselines(self) -> dict[str, Score]:
        launches, metrics = self.tables["launches"], self.tables["metrics"]
        work = read_work(launches, metrics, self.source())
        time, dram = work.duration_ns, np.minimum(work.busy_ns["dram"], work.duration_ns)
        in_sm = np.fmax(work.busy_ns["issue"], work.busy_ns["tensor"])
        sm = np.fmax(in_sm, Counters(launches, metrics).share_of_peak("sm__throughput") * time)
        ratio = self.source().dram_bandwidth / find_device(self.target).dram_bandwidth
        full = np.minimum(dram / self.source().dram_efficiency, time)
        times = {
            "no change": time,
            "bandwidth ratio": time * ratio,
            "that, where DRAM is busier than the SMs": np.where(dram > sm, time * ratio, time),
            "DRAM and the rest, added as squares": np.sqrt(time**2 + full**2 * (ratio**2 - 1)),
        }
        return {n: Score(list(self.groups), self.true, self.medians(t)) for n, t in times.items()}

    def left_out(self) -> Score:
        """Each kernel under the numbers that are best for all the others."""
        scores = [self.model(assume) for assume in FITS]
        errors = np.stack([score.errors for score in scores])
        best = ((errors**2).sum(axis=1, keepdims=True) - errors**2).argmin(axis=0)
        columns = (
            np.array([getattr(scores[fit], name)[kernel] for kernel, fit in enumerate(best)])
            for name in ("projected", "low", "high")
        )
        return Score(list(self.groups), self.true, *columns)

    def keeping(self, wanted: Callable[[str], bool]) -> "Trial":
        metrics = self.tables["metrics"]
        names = [name for name in pc.unique(metrics["metric"]).to_pylist() if wanted(name)]
        kept = metrics.filter(pc.is_in(metrics["metric"], pa.array(names, pa.string())))
        return replace(self, tables={**self.tables, "metrics": kept})

    def at(self, accuracy: str) -> "Trial":
        return self.keeping(set().union(*map(_counters, metric_sets(accuracy))).__contains__)

    def bare(self) -> "Trial":
        """Only time, DRAM bytes and FLOPs."""
        parts = ("dram__bytes", "sass_thread_inst", "ops_path", "cycles_elapsed.avg")
        return self.keeping(lambda name: any(part in name for part in parts))

    def source(self):
        return device_of_run(self.tables["runs"].to_pylist()[0])

    def medians(self, values: Reals) -> Reals:
        return np.array([np.median(values[list(rows)]) for rows in self.groups.values()])


def pytorch_trial(source: str, target: str, folder: Path = CAPTURES) -> Trial:
    """Nsight Compute's exports, whose launches match by position."""
    ours, theirs = (read_file(folder / f"{card}.csv").runs[0] for card in (source, target))
    kernels = ours["launches"]["kernel"].to_pylist()
    return _paired(ours, theirs, target, {f"{n} {k[:40]}": [n] for n, k in enumerate(kernels)})


def bounds_trial(source: str, target: str) -> Trial:
    """samples/projection/bounds.cu, collected at high accuracy on both cards."""
    ours, theirs, more = (
        tabulate(read_capture(CAPTURES / f"bounds-{name}.zip"))
        for name in (f"{source}-survey", f"{target}-survey", f"{source}-operations")
    )
    partner, _ = partners(Launches([more["launches"]]), Launches([ours["launches"]]))
    ours["metrics"] = pa.concat_tables([ours["metrics"], *renumbered([more["metrics"]], partner)])
    groups = {k: rows for k, rows in _rows_by(ours, "kernel").items() if "prepare" not in k}
    return _paired(ours, theirs, target, groups)


def neusight_trials(folder: Path) -> list[Trial]:
    """samples/projection/operations.py on an H100, against the times that NeuSight published."""
    ours = tabulate(read_capture(CAPTURES / "operations-h100.zip"))
    groups = _rows_by(ours, "nvtx")
    published: dict[str, dict[str, float]] = {}
    for gpu, rows in _published(folder).items():
        published[gpu] = {n: float(row["Latency"]) * 1e6 for n, row in rows.items() if n in groups}
    return [
        Trial(
            ours, device.name, {name: groups[name] for name in times}, np.array([*times.values()])
        )
        for gpu, times in sorted(published.items())
        if times and (device := device_named(gpu))
    ]


def shapes_trials(folder: Path) -> list[Trial]:
    """NeuSight's times and shapes, with no counters, against samples/projection/operations.py."""
    truth = tabulate(read_capture(CAPTURES / "operations-h100.zip"))
    times = reals(truth["launches"], "duration_ns")
    true = {name: np.median(times[rows]) for name, rows in _rows_by(truth, "nvtx").items()}
    trials = []
    for gpu, published in sorted(_published(folder).items()):
        rows = {name: row for name, row in published.items() if name in true}
        if not rows or not device_named(gpu):
            continue
        launches = [
            {"launch": number, "kernel": row["Kernel Name"]}
            | {"duration_ns": round(float(row["Latency"]) * 1e6)}
            | {n.lower(): [int(row[f"{n} {axis}"]) for axis in "xyz"] for n in ("Grid", "Block")}
            for number, row in enumerate(rows.values())
        ]
        tables = {
            "runs": from_rows("runs", [{"run_id": gpu, "gpu": gpu, "origin": "imported"}]),
            "launches": from_rows("launches", launches),
            "metrics": from_rows("metrics", []),
            "launch_floors": from_rows(LAUNCH_FLOORS, map(_needed, itertools.count(), rows)),
        }
        groups = {name: [number] for number, name in enumerate(rows)}
        trials.append(Trial(tables, "h100", groups, np.array([true[name] for name in rows])))
    return trials


def _published(folder: Path) -> dict[str, dict[str, dict[str, str]]]:
    """By card, and then by operation and shape."""
    published: dict[str, dict[str, dict[str, str]]] = {}
    for path in sorted(folder.glob("*.csv")):
        for row in csv.DictReader(path.read_text(encoding="utf-8").splitlines()):
            published.setdefault(row["Device"], {})[f"{row['OPName']} {row['B']} {row['H']}"] = row
    return published


def _needed(launch: int, name: str) -> dict[str, object]:
    operation, *sizes = name.split()
    tensor = Tensor("float32", tuple(map(int, sizes)))
    takes_a_number = operation in ("addu", "mulu", "divu", "powu")
    operator = OPERATORS.get(operation, operation[:3] if takes_a_number else operation)
    need = need_of(operator, [tensor, 2 if takes_a_number else tensor])
    figures = {name: getattr(need, name) for name in ("flops", "bytes", "cold_bytes", "precision")}
    return {"launch": launch, **figures}


def blackwell_trials(folder: Path) -> dict[str, Trial]:
    """Two matrix products that Nsight Compute profiled on both cards, at the clocks it locked."""
    devices = {"h100": "h100[sm_clock=1450MHz]", "sm120": "rtx-pro-6000[sm_clock=1020MHz]"}
    trials = {}
    for kernel in ("wmma", "cublastc"):
        runs = {
            card: read_file(folder / f"{card}_{kernel}.txt", source=device).runs[0]
            for card, device in devices.items()
        }
        for ours, theirs in itertools.permutations(devices):
            trial = _paired(runs[ours], runs[theirs], devices[theirs], {kernel: [0]})
            trials[f"{kernel}, {ours} to {theirs}"] = trial
    return trials


def _paired(ours: Tables, theirs: Tables, target: str, groups: Mapping[str, list[int]]) -> Trial:
    times = [reals(tables["launches"], "duration_ns") for tables in (ours, theirs)]
    long = {name: rows for name, rows in groups.items() if np.min(times[0][rows]) >= SHORTEST_NS}
    return Trial(ours, target, long, np.array([np.median(times[1][r]) for r in long.values()]))


def _rows_by(tables: Tables, column: str) -> dict[str, list[int]]:
    groups: dict[str, list[int]] = {}
    for row, name in enumerate(tables["launches"][column].to_pylist()):
        groups.setdefault(name, []).append(row)
    return groups


def _counters(name: str) -> set[str]:
    found = metric_set(name)
    own = {counter for spellings in found.metrics + found.optional for counter in spellings}
    return own.union(*map(_counters, found.include))


def _table(title: str, scores: Mapping[str, Score], each: Score | None) -> list[str]:
    lines = aligned([[title, *HEADER], *([n, *s.cells()] for n, s in scores.items())], {0})
    if each is None:
        return lines
    rows = [
        [name, f"{true / 1e3:.1f} us", f"{projected / true - 1:+.1%}"]
        for name, true, projected in zip(each.names, each.true, each.projected, strict=True)
    ]
    return lines + aligned(rows, {0}, "    ")


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--neusight", type=Path, default=ROOT.parent / "shared/projection/neusight")
    parser.add_argument(
        "--blackwell", type=Path, default=ROOT.parent / "shared/projection/blackwell"
    )
    parser.add_argument("--kernels", action="store_true", help="also print each kernel's error")
    arguments = parser.parse_args(argv)
    tables = []

    def add(title: str, trial: Trial, scores: Mapping[str, Score]) -> None:
        each = trial.model() if arguments.kernels else None
        tables.append(_table(title, {**scores, **trial.baselines()}, each))

    for source, target in (("h100", "h200"), ("h200", "h100")):
        trial = pytorch_trial(source, target)
        scores = {"warpmeter": trial.model(), "  each kernel left out of the fit": trial.left_out()}
        scores["  time, DRAM bytes and FLOPs only"] = trial.bare().model()
        add(f"PyTorch, {source} to {target}", trial, scores)
    for source, target in (("h100", "h200"), ("h200", "h100")):
        trial = bounds_trial(source, target)
        scores = {f"warpmeter, {n}": trial.at(n).model() for n in ("high", "medium", "low")}
        scores["  time, DRAM bytes and FLOPs only"] = trial.bare().model()
        add(f"Every bound, {source} to {target}", trial, scores)
    if not arguments.neusight.is_dir():
        tables.append([f"NeuSight's times are not in {arguments.neusight}: skipped."])
    else:
        for trial in neusight_trials(arguments.neusight):
            add(f"NeuSight, h100 to {trial.target}", trial, {"warpmeter": trial.model()})
        for trial in shapes_trials(arguments.neusight):
            bare = {view: one for view, one in trial.tables.items() if view != "launch_floors"}
            scores = {"shapes": trial.model(), "time alone": replace(trial, tables=bare).model()}
            each = scores["shapes"] if arguments.kernels else None
            tables.append(_table(f"NeuSight, {trial.source().name} to h100", scores, each))
    if not arguments.blackwell.is_dir():
        tables.append([f"The Blackwell pairs are not in {arguments.blackwell}: skipped."])
    else:
        trials = blackwell_trials(arguments.blackwell)
        tables.append(_table("Blackwell", {n: t.model() for n, t in trials.items()}, None))
    print_lines(*tables)


if __name__ == "__main__":
    main()
