import pytest
from pasted_reports import verdict

FAULT = "W init.cpp:177] failed with error CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED (39)\n"


@pytest.mark.parametrize(
    "hint",
    [
        "I init.cpp:180] If you see CUPTI_ERROR_INSUFFICIENT_PRIVILEGES, read the page on them",
        "If you see\nCUPTI_ERROR_INSUFFICIENT_PRIVILEGES, read the page",
        "If you see this, you do not have permission to access the performance counters.",
        "Should you get error ERR_NVGPUCTRPERM, ask your administrator.",
        "Hint: when you encounter the message ERR_NVGPUCTRPERM, see the page",
        "If you are seeing 'no kernel image is available', rebuild.",
        "If cuptiProfilerInitialize returns error 35, run as root.",
        "In case of ERR_NVGPUCTRPERM, run as root.",
        "This may be caused by CUPTI_ERROR_INSUFFICIENT_PRIVILEGES.",
        "Users without access might see ERR_NVGPUCTRPERM.",
        "Possible causes: ERR_NVGPUCTRPERM, or an old driver.",
        "For ERR_NVGPUCTRPERM, see the page. Run as root to avoid ERR_NVGPUCTRPERM.",
    ],
)
def test_a_hint_proves_no_cause_and_hides_none(hint):
    assert verdict(FAULT + hint) == {"proved": ["multiple-subscribers"]}
    assert verdict(f"{hint}\n{FAULT}") == {"proved": ["multiple-subscribers"]}
    assert "proved" not in verdict(hint)


@pytest.mark.parametrize(
    "report",
    [
        "If I run ncu, I get ERR_NVGPUCTRPERM",
        "When I see ERR_NVGPUCTRPERM on our cluster the job ends.",
        "The page says what to do if you see it, but I still get ERR_NVGPUCTRPERM",
        "If you get a chance, look at this ERR_NVGPUCTRPERM",
        "If you see problems, write to support\n==ERROR== ERR_NVGPUCTRPERM - no permission",
    ],
)
def test_a_condition_around_a_real_failure_is_no_hint(report):
    assert verdict(report) == {"proved": ["no-permission"]}


@pytest.mark.parametrize(
    "message",
    [
        "5123 events dropped because total driver(callback) events reaches max",
        "5 events dropped because of cupti activity buffer overflow",
    ],
)
def test_a_profilers_own_limit_is_proved(message):
    assert verdict(message) == {"proved": ["trace-truncated"]}


@pytest.mark.parametrize(
    "loss",
    [
        "CUPTI: Dropped 1532 activity records",
        "cuptiActivityGetNumDroppedRecords: 88",
        "Nsight Systems says: The number of dropped events: 123",
        "torch.profiler loses some kernels: I launch 100 and see 93",
        "The nsys timeline has fewer kernels than I launched.",
        "My torch.profiler trace stops after the first 3 seconds of a 60 s window",
        "The profiler skips the first kernel of every step",
        "The JAX profiler shows only 1000000 events",
        "ncu profiled only 3 of the 10 kernels",
        "The TensorBoard profile covers only the start of the window.",
    ],
)
def test_lost_data_gets_no_all_clear(loss):
    assert verdict(loss) == {"other": ["undetermined"]}


@pytest.mark.parametrize(
    "text",
    [
        "[CUPTI] Dropped 0 activity records",
        "kineto: dropped records: 0",
        "cuptiActivityGetNumDroppedRecords: 0",
        "torch.profiler ran fine with dropout=0.1 and drop_last=True. No events were dropped.",
        "Under nsys the loss dropped from 3 to 2 in 40 samples, and 0 events dropped",
        "The data loader dropped 12 records with bad labels.",
    ],
)
def test_nothing_lost_is_no_finding(text):
    assert verdict(text) == {}
