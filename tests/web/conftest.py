import os

import pytest
from consoles import find_chromium


@pytest.fixture(scope="module")
def browser():
    """For one module, since Playwright keeps an event loop running that other tests cannot share."""
    from playwright.sync_api import expect, sync_playwright

    if not (chromium := find_chromium()):
        stop = pytest.fail if os.environ.get("REQUIRE_BROWSER") else pytest.skip
        stop("there is no Chromium on PATH, and CHROMIUM names none")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """Whatever a test does, no script may fail, break the policy or reach beyond the page's own server."""
    with browser.new_context() as context:
        page, problems = context.new_page(), []
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda line: "Content Security Policy" in line.text and problems.append(line.text))
        page.on("request", lambda it: it.url.startswith(("http://127.0.0.1:", "file:")) or problems.append(it.url))
        yield page
    assert problems == []
