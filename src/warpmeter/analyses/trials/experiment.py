"""The view `trials`."""

from collections import defaultdict
from collections.abc import Iterator

from warpmeter.analyses.trials import TRIALS
from warpmeter.analyses.trials.verdicts import judge
from warpmeter.store.schemas import Piece, from_rows
from warpmeter.store.stored import StoredExperiment

# A variant's baseline agrees with it in all of these.
SAME = ("program", "params", "gpu_type", "cuda", "cupti", "revision", "source_hash", "origin")


def summarize(experiment: StoredExperiment) -> Iterator[Piece]:
    families = defaultdict(list)
    for run in experiment.runs:
        if run.row["fixes"]:
            families[tuple(run.row[name] for name in SAME)].append(run)
    rows = [row for runs in families.values() for row in judge(runs)]
    yield "trials", from_rows(TRIALS, rows, experiment=experiment.number)
