"""Renders a report's content into its folder."""

import base64
import zlib
from collections.abc import Mapping
from pathlib import Path

import jinja2
import pyarrow as pa
from markupsafe import Markup

from warpmeter import __version__
from warpmeter.outputs import kernel_pages
from warpmeter.outputs.html.content import Content
from warpmeter.outputs.html.tables import Table
from warpmeter.outputs.html.timeline.packing import DEFLATE_LEVEL
from warpmeter.store.text import write_csv
from warpmeter.support.atomic import atomic_file
from warpmeter.support.quantities import number_text, time_text

PAGE = "report.html"
STYLES = ("report.css", "advice.css", "narrow.css")
ASSETS = Path(__file__).with_name("page")
# What the timeline and the charts' library leave of a page of 15 MB.
HELD_BYTES = 1_000_000
# No table packs to less than this part of its size, so a larger one need not be tried.
BEST_PACKING = 50


def write_files(content: Content, folder: Path) -> Path:
    paths = {table.name: folder / f"{table.name}.csv" for table in content.tables}
    for table, path in zip(content.tables, paths.values(), strict=True):
        with atomic_file(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
            write_csv(_arrow(table), file)
    with atomic_file(folder / PAGE) as scratch:
        scratch.write_text(_page(content, _held(paths)), encoding="utf-8")
    return folder / PAGE


def _held(paths: Mapping[str, Path]) -> dict[str, dict[str, str]]:
    """The files that the page has room for, packed, so that it can be passed on alone."""
    held, room = {}, HELD_BYTES
    for name, path in sorted(paths.items(), key=lambda one: one[1].stat().st_size):
        if path.stat().st_size > room * BEST_PACKING:
            break
        packed = base64.b64encode(zlib.compress(path.read_bytes(), DEFLATE_LEVEL)).decode()
        if len(packed) <= room:
            held[name], room = {"bytes": packed}, room - len(packed)
    return held


def _arrow(table: Table) -> pa.Table:
    names = dict.fromkeys(name for row in table.rows for name in row)
    return pa.table({name: [row.get(name) for row in table.rows] for name in names})


def _page(content: Content, held: Mapping[str, object]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(ASSETS),
        # Compiling the templates takes longer than all the rest of a small report.
        bytecode_cache=jinja2.FileSystemBytecodeCache(),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": number_text, "time": time_text, "percent": "{:.0%}".format}
    environment.globals |= {"words": kernel_pages, "held": held}
    # Keys keep their order, which is that of the menus.
    environment.policies["json.dumps_kwargs"] = {"allow_nan": False, "separators": (",", ":")}
    scripts = [_asset("tables.js")]
    if any(content.charts.values()):
        from plotly.offline import get_plotlyjs

        scripts += [Markup(get_plotlyjs()), _asset("charts.js")]
    return environment.get_template("report.html.jinja").render(
        **content.sections,
        charts=content.charts,
        tables=content.tables,
        style=Markup("").join(map(_asset, STYLES)),
        page_script=_asset("page.js"),
        scripts=scripts,
        version=__version__,
    )


def _asset(name: str) -> Markup:
    return Markup((ASSETS / name).read_text(encoding="utf-8"))
