"""A headless Chromium that can reach only loopback, and pages that may not misbehave."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import cfgdb

PATIENCE_MS = 120_000
"""The first search on a machine compiles its kernels."""

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


# Not for the session: while Playwright runs, no other test could start an event loop.
@pytest.fixture(scope="package")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        give_up = pytest.fail if os.environ.get("REQUIRE_BROWSER") else pytest.skip
        give_up("The console's tests need chromium on PATH.")
    expect.set_options(timeout=PATIENCE_MS)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program, args=FLAGS) as chromium,
    ):
        yield chromium


@pytest.fixture
def page(browser, url):
    """Fails its test on an uncaught error, a breach of the policy, or a request to elsewhere."""
    faults = []

    def check_request(request):
        if not request.url.startswith((f"{url}/", "data:", f"blob:{url}/")):
            faults.append(request.url)

    def check_message(message):
        # The browser also logs each refusal by the server, which some tests provoke.
        is_refusal = "/v1/" in message.location["url"]
        # When typing replaces coloured text, Chromium itself tries to keep the colour.
        is_own = message.text.startswith("Applying inline style") and "/#/query" in page.url
        if message.type == "error" and not is_refusal and not is_own:
            faults.append(message.text)

    # A low window has few thumbnails to draw.
    with browser.new_context(base_url=url, viewport={"width": 900, "height": 400}) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("request", check_request)
        page.on("console", check_message)
        page.on("pageerror", lambda error: faults.append(error))
        yield page
    assert faults == []


@pytest.fixture
def url(server_url):
    return server_url


@pytest.fixture
def client(url):
    with cfgdb.connect(url) as client:
        yield client
