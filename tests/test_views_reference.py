"""docs/views.md against the views that there are."""

import re

import pytest
from made_tables import US, run, store
from places import TESTS

from warpmeter.outputs.sql.connection import connect
from warpmeter.outputs.sql.queries import QUERIES
from warpmeter.store.results import Results

DOCS = TESTS.parent / "docs"
# They only feed other analyses.
INTERNAL = {
    "launch_steps",
    "stretch_spans",
    "builds",
    "host_samples",
    "host_stacks",
    "host_spans",
    "messages",
    "rank_groups",
    "operator_totals",
    "launch_floors",
    "trial_runs",
    "trial_offers",
}


def names(text):
    return set(re.findall(r"`(\w+)`", text))


@pytest.fixture(scope="module")
def columns(tmp_path_factory):
    results = Results(tmp_path_factory.mktemp("views"))
    store(results, run(("k", US), params={"N": 1}))
    connection = connect(results)
    views = {view for (view,) in connection.sql("SHOW TABLES").fetchall()}
    assert views >= INTERNAL
    return {view: set(connection.table(view).columns) for view in views - INTERNAL}


def test_the_reference_has_every_public_view_with_every_column(columns):
    page = (DOCS / "views.md").read_text()
    everywhere = names(page.partition("\n## ")[0])
    documented = {}
    for view, text in re.findall(r"^### (\w+)\n\n(.*?)(?=^#|\Z)", page, re.M | re.S):
        like = re.match(r"Like `(\w+)`", text)
        documented[view] = everywhere | names(text) | (documented[like[1]] if like else set())
    for view in QUERIES:
        documented[view] |= names(page.partition("## Named queries")[2].partition("#")[0])
    documented["shared_memory"] |= names((DOCS / "shared-memory.md").read_text())

    assert documented.keys() == columns.keys()
    missing = {view: own - documented[view] for view, own in columns.items()}
    assert {view: own for view, own in missing.items() if own} == {}
