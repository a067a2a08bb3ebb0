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
    """An offline tab. The test fails if its page has an error, or asks for anything but files."""
    page = browser.new_page(offline=True)
    faults = []

    def check_request(request):
        if not request.url.startswith(("data:", "file:")):
            faults.append(request.url)

    def check_message(message):
        if "ERR_FILE_NOT_FOUND" not in message.text:
            faults.append(message.text)

    page.on("request", check_request)
    page.on("pageerror", faults.append)
    page.on("console", check_message)
    yield page
    page.close()
    assert faults == []
