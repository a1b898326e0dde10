import ast
import re
import tomllib

import pytest
from typer.testing import CliRunner

from warpmeter.cli import build_app
from warpmeter.support import shipped
from warpmeter.support.errors import InputError

PACKAGE = shipped.ROOT / "src/warpmeter"


def docs(*arguments):
    return CliRunner().invoke(build_app(), ["docs", *arguments], catch_exceptions=False).stdout


def messages():
    """Every string that the package may print. Comments and docstrings are for its readers."""
    for path in PACKAGE.rglob("*.toml"):
        yield path.name, str(tomllib.loads(path.read_text()))
    for path in PACKAGE.rglob("*.jinja"):
        yield path.name, path.read_text()
    for path in PACKAGE.rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text())))
        alone = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
        for node in nodes:
            if isinstance(node, ast.Constant) and id(node) not in alone:
                yield path.name, str(node.value)


def test_messages_cite_pages_that_exist_in_a_form_that_an_installed_package_can_follow():
    said = list(messages())
    cited = {page for _, text in said for page in re.findall(r"warpmeter docs ([a-z-]+)", text)}

    assert "experiments" in cited
    assert cited <= {line.split()[0] for line in docs().splitlines()}
    assert [name for name, text in said if re.search(r"(?<![\w/])docs/[\w-]+\.md", text)] == []


def test_a_finding_is_shown_with_its_fix():
    shown = CliRunner().invoke(build_app(), ["docs", "findings", "lock-file"]).stdout
    assert "cannot open or lock" in shown and "Fix: Set TMPDIR" in shown


@pytest.mark.parametrize("name", ["regions", "Regions", "docs/regions.md"])
def test_a_page_is_printed_whole(name):
    assert docs(name) == (shipped.DOCS / "regions.md").read_text()


def test_a_section_ends_at_the_next_heading_of_its_rank(tmp_path, monkeypatch):
    inner = "## The `one`\n\n```sh\n# a comment\n```\n\n### Deeper\n\ntext\n"
    (tmp_path / "page.md").write_text(f"# Title\n\n{inner}\n## Another\n")
    monkeypatch.setattr(shipped, "DOCS", tmp_path)

    assert docs("page", "the", "one") == inner


@pytest.mark.parametrize(
    ("arguments", "offered"), [(["region"], "'regions'"), (["regions", "limit"], "'limits'")]
)
def test_a_near_miss_is_offered_the_name(arguments, offered):
    with pytest.raises(InputError, match=offered):
        docs(*arguments)
