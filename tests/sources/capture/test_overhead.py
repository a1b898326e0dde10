"""The estimate of what tracing added to a launch."""

import pytest
from places import TESTS

from warpmeter.collect.capture import read_capture, write_capture
from warpmeter.sources.capture.run import tabulate


@pytest.mark.parametrize(("recorded", "factor"), [({}, 9), ({"tracing_factor": 11}, 11)])
def test_a_capture_is_read_with_its_own_collectors_factor(tmp_path, recorded, factor):
    """This one records no factor, and 40,024 ns of the collector's own time in 45 launches."""
    capture = read_capture(TESTS / "captures/sampling/training-sampled.zip")
    files = {name: capture.read(name) for name in capture.names}
    write_capture(tmp_path / "c.zip", capture.manifest.model_copy(update=recorded), files)
    (run,) = tabulate(read_capture(tmp_path / "c.zip"))["runs"].to_pylist()
    assert run["tracing_ns_per_launch"] == pytest.approx(40_024 / 45 * factor)
