"""The numbers of each cell that MLflow shows, under the parts of their keys."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import isfinite

from warpmeter.analyses.views import Row, Views
from warpmeter.outputs.groups import Groups
from warpmeter.outputs.mlflow.keys import Name, kernel_key
from warpmeter.support.kernel_names import kernel_keys

# The UI loads every metric of every run that it lists. The tables keep the rest of the kernels.
MOST_KERNELS = 100
_FIGURES = ("launches", "registers", "total_ns", "share", "share_of_peak")
_STEP_PARTS = ("kernels_ns", "exposed_ns", "copies_ns", "idle_ns", "profiling_ns")
_STEP = (*_STEP_PARTS, "untraced_ns", "median_ns", "p99_ns", "steps")
_SHARED_MEMORY = ("loaded_bytes", "stored_bytes", "total_bytes", "complete")
# Of a region's metrics, these come in dozens.
_REGION_DETAILS = ("mix_", "stall_")
_PROJECTED = {"duration_ns": "mean_ns", "low_ns": "mean_low_ns", "high_ns": "mean_high_ns"}

Numbers = Iterator[tuple[Name, float | None]]


class Values:
    def __init__(self, views: Views, cells: Sequence[Row]) -> None:
        self._views = views
        self._kernels, self._ranges = Groups(views, "kernel"), Groups(views, "range")
        self._has_ranges = bool(views.files("group_metrics"))
        self._templates = _varied_templates([self._kernels.of_cell(cell) for cell in cells])
        self._trials = {row["cell_id"]: row for row in views.rows("trials")}
        self._regions = defaultdict(list)
        for row in views.rows("kernel_regions"):
            if not row["metric"].startswith(_REGION_DETAILS):
                self._regions[row["cell_id"], row["kernel"]].append(row)
        self._projections = defaultdict(list)
        for row in (*views.rows("cell_projections"), *views.rows("kernel_projections")):
            if row["timed"] == row["launches"]:
                self._projections[row["cell_id"]].append(row)

    def of_cell(self, cell: Row) -> tuple[dict[Name, float], dict[Name, str]]:
        """Its metrics, and its tags about kernels. A cell that went wrong has none."""
        if not cell["usable"]:
            return {}, {}
        kernels = self._kernels.of_cell(cell)
        numbers = dict(self._whole(cell["run_id"]))
        tags: dict[Name, str] = {}
        if trial := self._trials.get(cell["cell_id"]):
            numbers |= {
                ("trial", name): trial[name] for name in ("step_ns", "saving", "low", "high")
            }
            tags["trial",] = trial["status"]
        keys: dict[str, list[str]] = {}
        for kernel in kernels[:MOST_KERNELS]:
            name = kernel["name"]
            key = kernel_key(name)
            keys[name], tags["kernel", key] = [key], name
            if template := self._templates.get((cell["cell_id"], name)):
                keys[name].append(template)
                tags["template", template] = name
            for path, value in self._of_kernel(kernel):
                numbers |= {(key, *path): value for key in keys[name]}
            if kernel["bound"]:
                tags |= {("bound", key): kernel["bound"] for key in keys[name]}
        for one in self._ranges.of_cell(cell) if self._has_ranges else ():
            values = _complete(self._ranges.metrics(one, "counter"))
            numbers |= {("ranges", one["name"], v["metric"]): v["per_launch"] for v in values}
        numbers |= dict(self._projected(cell, keys))
        if len(kernels) > MOST_KERNELS:
            tags["kernels_left_out",] = str(len(kernels) - MOST_KERNELS)
        if any(kernel["method"] == "sampled" for kernel in kernels):
            tags["counters",] = "sampled"
        elif 0 < (cell["counted"] or 0) < cell["launches"]:
            tags["counters",] = f"estimated from {cell['counted']} of {cell['launches']} launches"
        known = {name: value for name, value in numbers.items() if value is not None}
        return {name: float(value) for name, value in known.items() if isfinite(value)}, tags

    def _whole(self, run_id: str) -> Numbers:
        """Of the rank with the longest step, which is the job's. Without one, of the idlest GPU."""
        devices = [
            one for one in self._views.rows("activity", run_id) if one["busy_share"] is not None
        ]
        if step := max(self._views.rows("step_verdicts", run_id), key=_step_ns, default=None):
            yield ("step_ns",), _step_ns(step)
            yield ("step", "traced_ns"), step["mean_ns"]
            # `step/launches` belongs to any kernel that is named `step`.
            yield ("step", "launches_each"), step["launches"]
            yield from ((("step", name), step[name]) for name in _STEP)
            for part in self._views.rows("step_parts", run_id):
                is_its = all(part[name] == step[name] for name in ("process", "device"))
                if is_its and part["detail"]:
                    yield ("step", part["part"], f"{part['detail']}_ns"), part["time_ns"]
            devices = [one for one in devices if one["device"] == step["device"]]
        if devices:
            yield ("busy_share",), min(one["busy_share"] for one in devices)

    def _of_kernel(self, kernel: Row) -> Numbers:
        yield from (((figure,), kernel[figure]) for figure in _FIGURES)
        if kernel["timed"] == kernel["launches"]:
            yield ("duration_ns",), kernel["mean_ns"]
        for one in _complete(self._kernels.metrics(kernel, "counter", "derived", "shared_memory")):
            if one["source"] == "counter":
                yield (one["metric"],), one["per_launch"]
            elif one["source"] == "derived" or one["metric"] in _SHARED_MEMORY:
                yield (one["source"], one["metric"]), one["per_launch"]
        for one in self._regions[kernel["cell_id"], kernel["name"]]:
            yield ("regions", one["region"], one["metric"]), one["per_launch"]

    def _projected(self, cell: Row, keys: dict[str, list[str]]) -> Numbers:
        for row in self._projections[cell["cell_id"]]:
            if "kernel" not in row:
                yield ("projected", row["target"], "time_ns"), row["projected_ns"]
                for name in ("low_ns", "high_ns", "speedup", "validated"):
                    yield ("projected", row["target"], name), row[name]
            for key in keys.get(row.get("kernel", ""), ()):
                for name, column in _PROJECTED.items():
                    yield (key, "projected", row["target"], name), row[column]


def _step_ns(step: Row) -> float:
    return float(step["untraced_ns"] or step["mean_ns"])


def _varied_templates(cells: Sequence[Sequence[Row]]) -> dict[tuple[str, str], str]:
    """By cell and kernel: `gemm` for `gemm<16>`, if another cell has `gemm<32>` in its place."""
    if len(cells) < 2:
        return {}
    members = defaultdict(list)
    for kernels in cells:
        for name, key in kernel_keys(sorted(kernel["name"] for kernel in kernels)).items():
            members[key].append((kernels[0]["cell_id"], name))
    varied = (pair for pair in members.items() if len({name for _, name in pair[1]}) > 1)
    return {one: kernel_key(key) for key, own in varied for one in own if key != one[1]}


def _complete(values: list[Row]) -> list[Row]:
    """The mean of some launches would not compare with another cell's."""
    return [one for one in values if one["complete"]]
