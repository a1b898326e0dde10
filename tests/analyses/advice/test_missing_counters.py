"""A counter under another name gives the same advice, and a missing one gives no all-clear."""

import re

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from warpmeter.analyses.advice.diagnosis import diagnose, unchecked
from warpmeter.analyses.advice.readings import read_shapes
from warpmeter.analyses.views import Views
from warpmeter.hardware.devices.lookup import find_device
from warpmeter.store.results import Results
from warpmeter.workflows.importing import import_files

H100 = find_device("h100")


def advice(views, metrics):
    seen = read_shapes(views.table("shapes"), metrics, H100)
    return seen, {(one.row, one.code): one.saving for one in diagnose(seen)}


@pytest.mark.parametrize(
    ("pattern", "other", "factor"),
    [
        (r"(bytes_per_sector\w*)\.ratio", r"\1.pct", 100 / 32),
        (r"^smsp__(sass|inst|thread|warps)", r"sm__\1", 1),
        (r"^sm__(inst|pipe|issue|warps)", r"smsp__\1", 1),
        (r"^dram__bytes_", "dram__bytes_op_", 1),
        (r"^dram__bytes_", "dram__sectors_", 1 / 32),
        (r"^(l1tex|lts)__t_sectors(\w+\.sum)", r"\1__t_bytes\2", 32),
    ],
)
def test_another_spelling_gives_the_same_advice(faulty, pattern, other, factor):
    metrics = faulty.table("shape_metrics")
    rows = [
        row | {"metric": name, "per_launch": row["per_launch"] * factor}
        if (name := re.sub(pattern, other, row["metric"])) != row["metric"]
        else row
        for row in metrics.select(["shape", "metric", "per_launch"]).drop_null().to_pylist()
    ]
    assert {row["metric"] for row in rows} - set(metrics["metric"].to_pylist())
    respelled = advice(faulty, pa.Table.from_pylist(rows))[1]
    assert respelled == pytest.approx(advice(faulty, metrics)[1])


def test_without_any_one_counter_a_large_fault_is_still_found_or_said_to_be_unchecked(faulty):
    metrics = faulty.table("shape_metrics")
    whole = advice(faulty, metrics)[1]
    lost = {}
    for name in sorted(set(metrics["metric"].to_pylist())):
        seen, found = advice(faulty, metrics.filter(pc.not_equal(metrics["metric"], name)))
        advised, gaps = {row for row, _ in found}, unchecked(seen)
        for (row, code), saving in whole.items():
            is_cleared = seen.complete[row] and not (code in gaps and gaps[code][row])
            if saving > 0.2 and row not in advised and is_cleared:
                lost.setdefault(name, set()).add(code)
        invented = {
            code for (row, code), s in found.items() if s > 0.3 and (row, code) not in whole
        }
        assert invented == set(), name
    assert lost == {}


def imported(text, folder):
    (folder / "export.csv").write_text(text)
    results = Results(folder / "results")
    return Views(results, import_files([folder / "export.csv"], results))


def test_an_older_export_is_advised_and_says_what_it_could_not_check(shared, tmp_path):
    views = imported((shared / "cases/sector-pct.csv").read_text(), tmp_path)
    (row,), (kernel,), (page,) = map(views.rows, ("advice", "kernels", "kernel_details"))
    assert row["code"] == "uncoalesced-access"
    assert "stores touch 32 sectors a request, where 4 would do" in row["evidence"]
    assert (kernel["bound"], kernel["share_of_peak"]) == ("l2", pytest.approx(0.9))
    assert "at 90% of the peak of the L2" in page["summary"]
    assert "Not checked, for lack of counters: narrow-access, bank-conflicts" in page["summary"]


def test_without_the_bytes_of_a_sector_the_widest_access_limits_what_is_used(shared, tmp_path):
    text = (shared / "cases/sector-pct.csv").read_text().replace("bytes_per_sector", "unknown")
    views = imported(text, tmp_path)
    assert "32 sectors a request, where at most 16" in views.rows("advice")[0]["evidence"]
    assert views.rows("kernel_details")[0]["useful_bytes"] is None
