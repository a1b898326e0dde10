"""The note on kernels that have too few counters."""

from warpmeter.outputs.terminal.advice import uncounted_note


def lacking(kernel, share):
    return {"kernel": kernel, "share": share, "command": "warpmeter advise -- ./app"}


def test_collectives_and_kernels_outside_the_stretch_are_not_asked_for():
    details = [lacking("gemm", 0.4), lacking("ncclKernel_SendRecv", 0.6), lacking("tuner", 0)]
    note = uncounted_note(details, collected_now=False, scope=None)
    assert note.startswith("1 kernel, with 40% of")


def test_after_a_sampled_window_the_remedy_is_a_run_that_counts():
    note = uncounted_note([lacking("gemm", 1)], collected_now=True, scope="5 steady steps")
    assert "warpmeter advise -- ./app" in note and "--top" not in note and "steps" not in note
