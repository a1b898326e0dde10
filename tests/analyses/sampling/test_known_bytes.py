"""tests/gpu/programs/known_bytes.cu, as a wheel's collector sampled it on an H200."""

import pytest
from stored_tables import views_of

WHOLE = 4 << 30
READ, WRITTEN = "dram__bytes_read.sum", "dram__bytes_write.sum"


@pytest.mark.parametrize("cupti", ["12.6", "13.5"])
def test_old_and_new_cupti_give_the_dram_bytes_on_paper(capture_tables, cupti):
    rows = views_of(capture_tables(f"sampling/known_bytes-{cupti}")).rows("kernel_metrics")
    found = {(row["kernel"], row["metric"]): row["per_launch"] for row in rows}
    for kernel, metric in ("fill", WRITTEN), ("scan", READ), ("copy", READ), ("copy", WRITTEN):
        assert found[kernel, metric] == pytest.approx(WHOLE, rel=0.03)
