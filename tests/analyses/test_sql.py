import os
import signal
import threading

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from warpmeter.analyses.sql import query
from warpmeter.store.folder import Folder
from warpmeter.store.schemas import FORMAT_KEY
from warpmeter.store.stored import StoredTables


@pytest.mark.parametrize("rows", [3, 30_000])
def test_a_view_is_read_in_any_folder_and_with_the_columns_that_its_file_lacks(tmp_path, rows):
    folder = tmp_path / os.fsdecode(b"launch=7 [*'\xff")
    folder.mkdir()
    with (folder / "launches.parquet").open("wb") as file:
        pq.write_table(pa.table({"launch": range(rows)}, metadata={FORMAT_KEY: "1"}), file)
    text = "SELECT max(launch) AS last, count(module) AS named FROM launches"
    assert query(text, StoredTables(Folder(folder))).to_pylist() == [{"last": rows - 1, "named": 0}]


def test_ctrl_c_during_a_query_is_an_interruption_and_no_error():
    query("SELECT 1")
    threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        query("SELECT sum(hash(range)) FROM range(20_000_000_000)")
