"""Stores the parts of a job as one run, which grows if more of them turn up later."""

import shutil
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from warpmeter.collect.capture import new_run_id, read_capture
from warpmeter.collect.job.joining import Parts, executions, fit, join_parts, parts_of
from warpmeter.collect.job.launchers import names_several_nodes, own_part
from warpmeter.collect.job.peers import Peers
from warpmeter.collect.request import Invocation
from warpmeter.support.errors import WarpmeterError
from warpmeter.support.redaction import as_text

if TYPE_CHECKING:
    from warpmeter.analyses.views import Views
    from warpmeter.store.results import Experiment, Results

PARTS = "parts"
# A job's key is this, its name, and a random end.
_JOB = "job"


class StoredByAnotherError(Exception):
    """Another part has stored the run, and gives the answer."""

    def __init__(self, outcome: str) -> None:
        super().__init__(outcome)
        self.experiment, self.status = outcome.split(".")


def peers_of(invocation: Invocation, root: Path) -> Peers:
    part = own_part()
    # Whoever attaches on one node has that node's variables, and wants no others.
    if invocation.pids and not (part and part.is_unique):
        return Peers()
    return Peers(root / PARTS, part, expected=names_several_nodes(invocation.argv))


def store_with(peers: Peers, root: Path, name: str) -> "tuple[Experiment, Views]":
    """Raises StoredByAnotherError in all parts but one."""
    if isinstance(paths := peers.gather(), str):
        stored = StoredByAnotherError(paths)
        # Each has a terminal of its own, unlike the tasks of srun.
        if peers.part and not peers.part.is_unique:
            where = f"experiment {stored.experiment} in {root}"
            print(f"{stored.status}: another part has stored this as {where}", file=sys.stderr)
        raise stored
    from warpmeter.analyses.views import Views
    from warpmeter.store.results import Results

    results = Results(root)
    experiment = _experiment(results, store_parts(results, paths, peers.lost), as_text(name))
    views = Views(results, experiment).refresh()
    peers.tell(f"{experiment.number}.{views.rows('runs')[-1]['status']}")
    return experiment, views


def store_parts(
    results: "Results", paths: Sequence[Path], lost: Mapping[int, str] | None = None
) -> str:
    """`paths` are captures of one execution. Returns the key of its run."""
    from warpmeter.sources.capture.run import store_capture

    parts = {number: part for path in paths for number, part in _parts_in(path).items()}
    job = f"{_JOB}-{next(iter(parts.values())).job}"
    stored = _readable(results, (results.root / "captures").glob(f"{job}-*.zip"))
    home = next((path for path in sorted(stored) if fit(stored[path], parts)), None)
    key = home.stem if home else f"{job}-{new_run_id()}"
    if not home or parts.keys() - stored[home].keys():
        # Launches get other numbers, so a projection of them goes too.
        shutil.rmtree(results.tables_folder(key), ignore_errors=True)
        join_parts([home, *paths] if home else paths, results.capture_path(key), lost)
    if not results.is_whole(key):
        store_capture(results, key)
    return key


def join_from(sources: Sequence["Results"], destination: "Results") -> dict[str, str]:
    """Joins the jobs that lie in pieces in the sources and in the destination.

    Returns the destination's key for each run that is now a piece of one of its own.
    """
    jobs: defaultdict[str, dict[Path, Parts]] = defaultdict(dict)
    for results in (*sources, destination):
        patterns = (f"captures/{_JOB}-*.zip", f"{PARTS}/*/*.zip")
        found = _readable(results, (path for x in patterns for path in results.root.glob(x)))
        for path, parts in found.items():
            jobs[next(iter(parts.values())).job][path] = parts
    keys: dict[str, str] = {}
    for paths in (paths for bundles in jobs.values() for paths in executions(bundles)):
        manifests = [read_capture(path).manifest for path in paths]
        if (
            all(each.parts for each in manifests)
            and len({(x.run_id, x.parts) for x in manifests}) == 1
        ):
            continue
        key = store_parts(destination, paths)
        keys |= {each.run_id: key for each in manifests if each.parts}
        if not any(each.parts for each in manifests):
            _experiment(destination, key, manifests[0].request.cell.program)
    return keys


def _experiment(results: "Results", key: str, name: str) -> "Experiment":
    listing = (each for each in results.experiments() if key in each.keys)
    return next(listing, None) or results.add_experiment(name, [key])


def _parts_in(path: Path) -> Parts:
    return parts_of(read_capture(path).manifest)


def _readable(results: "Results", paths: Iterable[Path]) -> dict[Path, Parts]:
    from warpmeter.store.parquet import DamagedFileError

    found = {}
    for path in paths:
        try:
            found[path] = _parts_in(path)
        except WarpmeterError as error:
            results.leave_out(DamagedFileError(path, error.cause))
    return found
