"""The step that needs no GPU: stored runs, projected onto any number of targets."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import chain

import numpy as np
import pyarrow as pa

from warpmeter.analyses.cells import surveys
from warpmeter.analyses.projection import pairing
from warpmeter.analyses.projection.launches import LAUNCH_COLUMNS, Launches
from warpmeter.analyses.projection.needed import NEED_COLUMNS
from warpmeter.analyses.projection.notes import name_kernels
from warpmeter.analyses.projection.run import Pieces, projection_pieces
from warpmeter.analyses.projection.subject import Subject
from warpmeter.analyses.projection.transfers import TRANSFER_COLUMNS
from warpmeter.analyses.projection.workloads import workload_pieces
from warpmeter.analyses.views import Views
from warpmeter.hardware.devices.cards import device_of_run
from warpmeter.hardware.devices.device import Device
from warpmeter.hardware.devices.lookup import find_device, find_targets
from warpmeter.hardware.devices.source import check_source
from warpmeter.store.parquet import conform, encoded_schema
from warpmeter.store.results import Experiment, Results
from warpmeter.store.schemas import SCHEMAS, from_rows
from warpmeter.store.stored import StoredRun
from warpmeter.support.columns import equals
from warpmeter.support.errors import WarpmeterError
from warpmeter.support.findings import Finding, finding
from warpmeter.support.model import digest

# The name under which a run keeps what does not depend on the target.
_ANY_TARGET = "projection"
_INPUTS = ("runs", "launches", "metrics", "transfers", "launch_floors")


@dataclass(frozen=True)
class Projected:
    """What one call made. The rows are in the store."""

    results: Results
    run_ids: tuple[str, ...]
    targets: tuple[str, ...]
    findings: pa.Table

    def launches(self, *, encoded: bool = False) -> pa.Table:
        """Its rows of `projections`. Text that is `encoded` is in memory once."""
        schema = encoded_schema(SCHEMAS["projections"]) if encoded else SCHEMAS["projections"]
        pieces = []
        for run_id in self.run_ids:
            stored = list(self.results.run(run_id).batches("projections"))
            for target in dict.fromkeys(self.targets):
                own = (piece.filter(equals(piece, "target", target)) for piece in stored)
                pieces += [conform(schema, piece) for piece in own]
        return pa.concat_tables(pieces or [schema.empty_table()])


@dataclass(frozen=True)
class _Candidate:
    """A run with its characterization joined in. Without a subject it cannot be projected."""

    run: StoredRun
    subject: Subject | None
    findings: Sequence[Finding]


def project(
    results: Results,
    experiment: Experiment,
    targets: Sequence[str],
    *,
    source: str | None = None,
    overrides: Sequence[str] = (),
) -> Projected:
    """Stores each run's projections, in place of earlier ones onto the same targets."""
    devices = find_targets([targets] if isinstance(targets, str) else targets, overrides)
    run_ids, findings = [], [SCHEMAS["findings"].empty_table()]

    def noted(pieces: Iterable[tuple[str, pa.Table]]) -> Pieces:
        for view, table in pieces:
            findings.extend([table] if view == "findings" else [])
            yield view, table

    for one in _candidates(results, experiment, source):
        run_id = one.run.row["run_id"]
        notes = ("findings", from_rows("findings", map(asdict, one.findings), **one.run.identity))
        if one.subject is None:
            findings.append(notes[1])
            # A projection that was made with --from is still good without it.
            if not results.read("projection_devices", [run_id]):
                results.put_addition(run_id, _ANY_TARGET, [notes])
            continue
        workloads = (("workloads", table) for table in workload_pieces(one.subject))
        results.put_addition(run_id, _ANY_TARGET, noted(chain([notes], workloads)))
        transfers = one.run.read("transfers", TRANSFER_COLUMNS)
        for target in devices:
            pieces = noted(projection_pieces(one.subject, transfers, target))
            results.put_addition(run_id, f"projection-{digest(target.name)}", pieces)
        run_ids.append(run_id)
    names = tuple(device.name for device in devices)
    return Projected(results, tuple(run_ids), names, pa.concat_tables(findings))


def subjects(results: Results, experiment: Experiment, source: str | None) -> Iterator[Subject]:
    """Those of the experiment's runs that can be projected. Nothing is stored."""
    return (one.subject for one in _candidates(results, experiment, source) if one.subject)


def _candidates(
    results: Results, experiment: Experiment, source: str | None
) -> Iterator[_Candidate]:
    runs = _whole_runs(results, experiment)
    extras = [run for run in runs if surveys.is_characterization(run.row)]
    runs = [r for r in runs if r not in extras or not any(_adds_to(r, other) for other in runs)]
    given = find_device(source) if source else None
    if source and given:
        for run in runs:
            check_source(source, given, run.row["program"], run.row)
    for run in runs:
        device = given or device_of_run(run.row)
        yield _candidate(run, [extra for extra in extras if _adds_to(extra, run)], device)


def _whole_runs(results: Results, experiment: Experiment) -> list[StoredRun]:
    """All are checked before anything is replaced."""
    views = Views(results, experiment)
    runs = [views.run(run_id, *_INPUTS) for run_id in experiment.run_ids]
    if None in runs:
        raise WarpmeterError(
            f"experiment {experiment.number} has a damaged table, so nothing was projected",
            "Earlier projections are kept. Make the table again with: warpmeter rebuild",
        )
    return [run for run in runs if run]


def _candidate(run: StoredRun, extras: Sequence[StoredRun], device: Device | None) -> _Candidate:
    launches = Launches(run.batches("launches", LAUNCH_COLUMNS))
    obstacle = _obstacle(run.row, launches)
    if obstacle or device is None:
        card = run.row["gpu"] or run.row["gpu_type"] or "its file names no GPU"
        unknown = finding("projection-no-source", f"{run.row['program']}: {card}")
        return _Candidate(run, None, [obstacle or unknown])
    joined, notes = [], []
    for extra in extras:
        own = Launches(extra.batches("launches", LAUNCH_COLUMNS))
        partner, differing = pairing.partners(own, launches)
        joined.append((extra, partner))
        if differing:
            notes.append(finding("projection-steps-differ", name_kernels(differing)))

    def metrics(columns: Sequence[str]) -> Iterator[pa.Table]:
        yield from run.batches("metrics", columns)
        for extra, partner in joined:
            yield from pairing.renumbered(extra.batches("metrics", columns), partner)

    needs = run.read("launch_floors", NEED_COLUMNS)
    return _Candidate(run, Subject(run.row, launches, metrics, device, needs), notes)


def _adds_to(extra: StoredRun, run: StoredRun) -> bool:
    return surveys.is_survey(run.row) and surveys.same_program(extra.row, run.row)


def _obstacle(run: surveys.Run, launches: Launches) -> Finding | None:
    if surveys.is_characterization(run):
        return finding("projection-no-survey", run["program"])
    if np.isnan(launches.duration_ns).all():
        return finding("projection-no-launches", f"{run['program']}: status {run['status']}")
    return None
