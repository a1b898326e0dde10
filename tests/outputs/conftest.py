import shutil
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


def pages(browser):
    """Opens a file offline. Any script error, dialog or further request fails the test."""
    contexts, trouble = [], []

    def opened(path, *, phone=False):
        size = {"width": 400, "height": 800} if phone else {"width": 1280, "height": 900}
        contexts.append(browser.new_context(offline=True, viewport=size, has_touch=phone))
        page = contexts[-1].new_page()
        page.on("pageerror", trouble.append)
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda line: line.type == "error" and trouble.append(line.text))
        page.on("request", lambda asked: asked.url == path.as_uri() or trouble.append(asked.url))
        page.goto(path.as_uri())
        return page

    yield opened
    for context in contexts:
        context.close()
    assert trouble == []


open_page = pytest.fixture(pages, name="open_page")
# For a page that several tests share, since one with charts takes a second to load.
open_shared_page = pytest.fixture(pages, name="open_shared_page", scope="module")
