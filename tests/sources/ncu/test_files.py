import csv
import io
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.in_memory import read_file
from warpmeter.sources.ncu import export, files
from warpmeter.support.errors import InputError

EXPORTS = Path(__file__).with_name("exports")


def saved_again(text, delimiter, *, reverse=False):
    """As a spreadsheet does: quotes only where needed, and every row as long as the longest."""
    rows = list(csv.reader(io.StringIO(text)))
    width = max(map(len, rows))
    padded = [(row + [""] * (width - len(row)))[:: -1 if reverse else 1] for row in rows]
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter).writerows(padded)
    return out.getvalue()


CHANGES = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "utf-16": lambda text: text.encode("utf-16"),
    "bom": lambda text: text.encode("utf-8-sig"),
    "windows-code-page": lambda text: f"Größe 3\n{text}".encode("cp1252"),
    "colours": lambda text: text.replace("fill", "\x1b[1mfill\x1b[0m"),
    "fenced": lambda text: f"```\n{text}```\n",
}
SHEET_CHANGES = {
    "semicolons": lambda text: "sep=;\n" + saved_again(text, ";"),
    "tabs": lambda text: saved_again(text, "\t"),
    "reversed": lambda text: saved_again(text, ",", reverse=True),
}


@pytest.mark.parametrize(
    ("file", "change"),
    [(file, change) for file in ("details.txt", "raw.csv") for change in CHANGES]
    + [(file, change) for file in ("details.csv", "raw.csv") for change in SHEET_CHANGES],
)
def test_a_file_saved_another_way_gives_the_same_tables(imported, file, change):
    text = (EXPORTS / file).read_text()
    clean, changed = imported(text), imported((CHANGES | SHEET_CHANGES)[change](text))
    assert changed.values == clean.values
    same_id = {"run_id": None}
    assert [row | same_id for row in changed.launches] == [row | same_id for row in clean.launches]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "the file is empty"),
        (b"a,b\n1,2\n", "no Nsight Compute results or trace found"),
        (b"PK\x03\x04...", "a workbook"),
        (b"==ERROR== ERR_NVGPUCTRPERM - no permission\n", "said '==ERROR== ERR_NVGPUCTRPERM"),
        (b"==WARNING== No kernels were profiled.\n", "No kernels were profiled"),
        (b'"ID","Kernel Name","Metric Name","Metric Unit","Metric Value"\n', "has no metrics"),
    ],
)
def test_a_file_without_results_is_refused_with_its_cause(imported, content, cause):
    with pytest.raises(InputError, match=cause):
        imported(content)


def test_a_file_over_the_size_limit_is_refused_unread(tmp_path):
    path = tmp_path / "huge.csv"
    with path.open("wb") as file:
        file.truncate(files.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="larger than 512 MiB"):
        read_file(path)


@pytest.mark.parametrize("file", ["details.csv", "raw.csv", "details.txt"])
def test_too_many_values_are_refused(imported, monkeypatch, file):
    monkeypatch.setattr(export, "MAX_VALUES", 50)
    with pytest.raises(InputError, match="more than 50 values"):
        imported(EXPORTS / file)


@pytest.mark.parametrize("file", ["details.csv", "details.txt", "summary.txt"])
@settings(derandomize=True, max_examples=40, deadline=None)
@given(share=st.floats(0, 1))
def test_a_file_cut_anywhere_never_gives_another_value(imported, file, share):
    text = (EXPORTS / file).read_text()
    try:
        kept = imported(text[: int(len(text) * share)]).values
    except InputError:
        return
    whole = imported(text).values
    assert all(value in (None, whole[key]) for key, value in kept.items())


_SPOILERS = st.sampled_from(
    ['"', ",", "\n", "\t", "-", "--- --- ---\n", "9" * 30, "e99", "(", "]", "/", "\0", "²", "  "]
)


@pytest.mark.parametrize("file", ["details.csv", "raw.csv", "details.txt", "summary.txt"])
@settings(derandomize=True, max_examples=40, deadline=None)
@given(edits=st.lists(st.tuples(st.floats(0, 1), st.integers(0, 9), _SPOILERS), max_size=6))
def test_a_spoiled_file_is_read_or_refused_and_each_null_has_a_reason(
    tmp_path_factory, file, edits
):
    text = (EXPORTS / file).read_text()
    for share, length, spoiler in edits:
        at = int(len(text) * share)
        text = text[:at] + spoiler + text[at + length :]
    path = tmp_path_factory.getbasetemp() / "spoiled"
    path.write_text(text, encoding="utf-8")
    try:
        runs = read_file(path).runs
    except InputError as error:
        assert error.fix
        return
    for row in (row for tables in runs for row in tables["metrics"].to_pylist()):
        assert (row["value"] is None) == (row["reason"] is not None)
