"""`warpmeter docs`: the manual, which messages cite as `warpmeter docs PAGE`."""

import re
import textwrap
from typing import Annotated

import typer

from warpmeter.support import shipped
from warpmeter.support.errors import InputError, suggestion
from warpmeter.support.findings import texts

_HEADING = re.compile(r"^```.*?^```|^(#+) +([^\n]*)", re.MULTILINE | re.DOTALL)


def docs(
    page: Annotated[str, typer.Argument(metavar="[PAGE]", help="Such as regions.")] = "",
    section: Annotated[
        list[str] | None,
        typer.Argument(metavar="[SECTION]", help="Only the part under this heading."),
    ] = None,
) -> None:
    """Print a page of the manual, or list the pages."""
    pages = {path.stem: path.read_text("utf-8") for path in sorted(shipped.DOCS.glob("*.md"))}
    if not page:
        for name, text in pages.items():
            print(f"{name:{max(map(len, pages))}}  {text.splitlines()[0].lstrip('# ')}")
        return
    name = page.lower().removeprefix("docs/").removesuffix(".md")
    if name not in pages:
        fix = f"{suggestion(name, pages)}List them with: warpmeter docs"
        raise InputError(f"the manual has no page {page!r}", fix)
    print((_section(name, pages[name], " ".join(section)) if section else pages[name]).rstrip())
    if name == "findings" and (entry := texts().get(" ".join(section or ()).lower())):
        print(textwrap.fill(f"Fix: {entry['fix']}", 100, break_on_hyphens=False))


def _section(page: str, text: str, wanted: str) -> str:
    headings = [found for found in _HEADING.finditer(text) if found[1]]
    titles = [heading[2].replace("`", "").lower() for heading in headings]
    if wanted.lower() not in titles:
        fix = f"{suggestion(wanted, titles)}Read all of it with: warpmeter docs {page}"
        raise InputError(f"the page {page!r} has no section {wanted!r}", fix)
    first, *later = headings[titles.index(wanted.lower()) :]
    end = next((one.start() for one in later if len(one[1]) <= len(first[1])), None)
    return text[first.start() : end]
