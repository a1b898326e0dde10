from made_tables import run
from stored_tables import views_of

from warpmeter.store.schemas import from_rows


def tree(*launches):
    names = ("module", "phase", "duration_ns", "in_scope")
    rows = [dict(zip(names, one, strict=False), launch=n) for n, one in enumerate(launches)]
    facts = run(run_id="r") | {"launches": from_rows("launches", rows, run_id="r", kernel="k")}
    columns = ("module", "depth", "launches", "total_ns", "own_ns", "backward_ns", "share")
    return [tuple(row[name] for name in columns) for row in views_of(facts).rows("module_tree")]


def test_a_module_includes_those_inside_it_and_the_largest_come_first():
    assert tree(
        ("Net.head", "forward", 10),
        ("Net.blocks.0", "forward", 20),
        ("Net.blocks.0", "backward", 30),
        ("Net.blocks.1", "forward", 15),
        ("Net", "forward", 5),
        (None, None, 20),
        ("Net.head", "forward", 999, False),
    ) == [
        ("Net", 0, 5, 80, 5, 30, 0.8),
        ("Net.blocks", 1, 3, 65, 0, 30, 0.65),
        ("Net.blocks.N", 2, 3, 65, 65, 30, 0.65),
        ("Net.head", 1, 1, 10, 10, 0, 0.1),
        (None, 0, 1, 20, 20, 0, 0.2),
    ]


def test_a_run_without_modules_has_no_tree():
    assert tree((None, None, 20)) == []
