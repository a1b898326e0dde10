"""The facts of a run with `fixes`."""

from collections.abc import Iterator
from typing import Any

from pydantic import ValidationError

from warpmeter.collect.capture import Capture, DamagedCaptureError
from warpmeter.collect.manifest import Manifest
from warpmeter.collect.trial.report import REPORT_FILE, Report
from warpmeter.sources.capture.problems import disturbance
from warpmeter.sources.capture.run_row import asked_row
from warpmeter.store.schemas import SCHEMAS, Piece, from_rows
from warpmeter.support.findings import Finding, finding


def read_report(capture: Capture) -> Report | None:
    if REPORT_FILE not in capture.names:
        return None
    try:
        return Report.model_validate_json(capture.read(REPORT_FILE))
    except ValidationError as error:
        raise DamagedCaptureError(
            capture.path, f"{REPORT_FILE}: {error.errors()[0]['msg']}"
        ) from None


def trial_pieces(report: Report, **identity: object) -> Iterator[Piece]:
    row = report.model_dump(include=set(SCHEMAS["trial_runs"].names))
    yield "trial_runs", from_rows("trial_runs", [row], failure=report.failure, **identity)
    offers = (offer.model_dump() for offer in report.offers)
    yield "trial_offers", from_rows("trial_offers", offers, **identity)


def untraced_outcome(manifest: Manifest, report: Report) -> tuple[dict[str, Any], list[Finding]]:
    """The row of `runs`, and the findings, where no traced execution followed the trial."""
    causes = disturbance(manifest.conditions)
    row = {
        **asked_row(manifest),
        **manifest.model_dump(include={"command", "driver", "chip"}),
        **manifest.conditions.model_dump(exclude={"sm_clocks_hz"}),
        "status": "failed" if report.failure else "ok",
        "gpu": report.gpu,
        "wall_ns": report.wall_ns,
        "disturbed": None if causes is None else bool(causes),
    }
    findings = [finding("trial-failed", report.failure)] if report.failure else []
    findings += [finding("disturbed", ", ".join(causes))] if causes else []
    return row, findings
