"""What a gate's rule, a comparison and a chart call the figures that are no counters."""

DURATION = "duration"
TOTAL = "total"
LAUNCHES = "launches"
STEP = "step"
# Before a quantity's name, for its total over the work that has no match.
UNMATCHED = "unmatched_"
TIMES = (DURATION, TOTAL, STEP, UNMATCHED + DURATION)

STEP_NAME = "(step)"
ELAPSED_NAME = "(elapsed)"
ALL_KERNELS = "(all kernels)"
WHOLE_PROGRAM = "the whole program"
