import shutil

import pytest
from playwright.sync_api import sync_playwright

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def browser_page(browser):
    """An offline tab. The test fails if its page has an error, or asks for anything but itself."""
    page = browser.new_page(offline=True)
    faults = []

    def check_request(request):
        if not (request.is_navigation_request() or request.url.startswith("data:")):
            faults.append(request.url)

    page.on("request", check_request)
    page.on("pageerror", faults.append)
    page.on("console", faults.append)
    yield page
    page.close()
    assert faults == []
