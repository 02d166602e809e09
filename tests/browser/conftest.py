"""Chromium against a real server. Playwright runs an event loop, so it ends with each module."""

import re
import subprocess
import time
from itertools import count
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from filelock import FileLock
from playwright.sync_api import expect, sync_playwright

from mailpane.simulator import Simulator
from tests.browser.hosts import Agent, Tab, build_host
from tests.browser.site import Site
from tests.pane import mail
from tests.programs import require_program

HERE = Path(__file__).parent
PATIENCE_MS = 20_000


@pytest.fixture(scope="session")
def node_modules():
    npm, folder = require_program("npm"), HERE / "node_modules"
    folder.mkdir(exist_ok=True)
    wanted, installed = (HERE / "package-lock.json").read_bytes(), folder / ".installed"
    # `npm ci` empties its folder, so the lock lies beside it.
    with FileLock(HERE / ".install_cache" / "lock"):
        if not installed.exists() or installed.read_bytes() != wanted:
            command = [npm, "ci", "--no-audit", "--no-fund", "--ignore-scripts"]
            subprocess.run(command, cwd=HERE, check=True)
            installed.write_bytes(wanted)
    return folder


@pytest.fixture
def google():
    with Simulator(time.time) as simulator:
        yield simulator


@pytest.fixture
def site_options():
    """Override this to change the node's options."""
    return {}


@pytest.fixture
def site(google, tmp_path, site_options):
    site = Site(google, tmp_path / "home", **{"undo_send_seconds": 0.2} | site_options)
    yield site
    google.faults.clear()
    site.close()


@pytest.fixture
def pane(site):
    """So that `box` is linked on the server that the browser reaches."""
    return site


@pytest.fixture
def deliver(box):
    """Each message is a second newer than the one before."""
    times = count(int(time.time()) - 3600)
    return lambda *parts, to=box, **headers: to.deliver(
        mail(*parts, **headers), received_ms=next(times) * 1000
    )


@pytest.fixture(scope="module")
def browser():
    chromium = require_program("chromium")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield browser
        browser.close()


@pytest.fixture
def context_options():
    """Override this for another screen."""
    return {"viewport": {"width": 1280, "height": 800}}


@pytest.fixture
def page(browser, site, context_options):
    """Fails its test on a console error, or on a request for anything but the two servers.

    Add a pattern to `page.expected_errors` for an error that the test causes, such as "403".
    Add a server of the test's own to `page.allowed_hosts`, as "127.0.0.1:PORT".
    """
    context = browser.new_context(base_url=site.url, locale="en-US", **context_options)
    context.set_default_timeout(PATIENCE_MS)
    page, errors, outside = context.new_page(), [], []
    page.expected_errors = []
    page.allowed_hosts = {urlsplit(url).netloc for url in (site.url, site.gmail.url)}

    def refuse(route):
        outside.append(route.request.url)
        route.abort()

    context.route(lambda url: urlsplit(url).netloc not in page.allowed_hosts, refuse)
    context.on("console", lambda line: line.type == "error" and errors.append(line.text))
    context.on("weberror", lambda raised: errors.append(str(raised.error.stack)))
    yield page
    context.close()
    assert outside == []
    assert [e for e in errors if not any(re.search(p, e) for p in page.expected_errors)] == []


@pytest.fixture(scope="session")
def check_accessibility(node_modules):
    """Call it with a page or a frame. It fails on any serious or critical finding of axe-core."""
    axe = (node_modules / "axe-core" / "axe.min.js").read_text()

    def check(page):
        page.evaluate(f"() => {{ if (!window.axe) {{ {axe}\n }} }}")
        found = page.evaluate(
            """async () => {
                // Colours are not their own in the middle of a fade.
                for (const one of document.getAnimations())
                    if (one.effect.getTiming().iterations !== Infinity) one.finish();
                return (await axe.run({iframes: false, resultTypes: ["violations"]})).violations;
            }"""
        )
        assert [
            (finding["id"], node["html"][:200], node["failureSummary"])
            for finding in found
            if finding["impact"] in ("serious", "critical")
            for node in finding["nodes"]
        ] == []

    return check


@pytest.fixture(scope="session")
def host_script(node_modules):
    return build_host(node_modules)


@pytest.fixture
def agent(page, site, host_script):
    return Agent(page, site, host_script)


@pytest.fixture
def tab(page, site):
    return Tab(page, site)


@pytest.fixture(params=["agent", "tab"])
def host(request):
    return request.getfixturevalue(request.param)
