import shutil
from functools import cache
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api", reason="needs Playwright")
    with api.sync_playwright() as playwright:
        names = ("chromium", "chromium-browser", "google-chrome")
        program = next(filter(None, map(shutil.which, names)), playwright.chromium.executable_path)
        if not Path(program).exists():
            pytest.skip("needs a browser: install Chromium")
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="module")
def window(browser):
    """Kept open by an empty page, since a new window takes Chromium a second."""

    @cache
    def opened(phone):
        size = {"width": 400, "height": 800} if phone else {"width": 1280, "height": 900}
        return browser.new_context(offline=True, viewport=size, has_touch=phone).new_page().context

    return opened


def pages(window):
    """Opens a file offline. Any script error, dialog or further request fails the test."""
    tabs, trouble = [], []

    def opened(path, *, phone=False):
        tabs.append(page := window(phone).new_page())
        page.on("pageerror", trouble.append)
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda line: line.type == "error" and trouble.append(line.text))
        page.on("request", lambda asked: asked.url == path.as_uri() or trouble.append(asked.url))
        page.goto(path.as_uri())
        return page

    yield opened
    for page in tabs:
        page.close()
    assert trouble == []


open_page = pytest.fixture(pages, name="open_page")
# For a page that several tests share, since one with charts takes a second to load.
open_shared_page = pytest.fixture(pages, name="open_shared_page", scope="module")
