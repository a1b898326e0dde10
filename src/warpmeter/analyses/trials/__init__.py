"""What each fix did to a step's time, and whether the results stayed right."""

from warpmeter.analyses.registry import Analysis
from warpmeter.store.schemas.types import FLAG, INTEGER, REAL, TEXT, TEXTS, Columns

TRIALS: Columns = {
    **dict.fromkeys(("experiment", "cell_id", "program", "fixes", "status"), TEXT),
    **dict.fromkeys(("step_ns", "baseline_step_ns", "saving", "low", "high"), REAL),
    **dict.fromkeys(("patch", "reason", "changes", "step", "compared"), TEXT),
    **dict.fromkeys(("difference", "tolerance"), REAL),
    **dict.fromkeys(("peak_memory_bytes", "added_startup_ns", "runs"), INTEGER),
    "startup_cached": FLAG,
    "best": FLAG,
    "advice": TEXTS,
    "baseline_cell_id": TEXT,
}

ANALYSES = (
    Analysis(
        name="trials",
        version=3,
        per="experiment",
        reads=("trial_runs", "trial_offers"),
        writes={"trials": TRIALS},
        compute="warpmeter.analyses.trials.experiment:summarize",
        needs=("trial_runs",),
    ),
)
