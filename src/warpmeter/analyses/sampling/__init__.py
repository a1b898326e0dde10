"""Sampled counters, shared out among the launches."""

from warpmeter.analyses.registry import Analysis

ANALYSES = (
    Analysis(
        name="sampling",
        version=2,
        per="run",
        reads=("counter_samples", "launches", "transfers", "memsets"),
        adds_to=("metrics", "findings"),
        findings=("samples-lost", "samples-shared", "samples-unresolved"),
        compute="warpmeter.analyses.sampling.run:attribute",
        needs=("counter_samples",),
    ),
)
