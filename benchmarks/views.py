"""The size of each view, and how soon a click shows while the server is kept from answering."""

import shutil
import statistics
import sys
import tempfile
import time
from contextlib import closing
from importlib import import_module
from pathlib import Path

from playwright.sync_api import CDPSession, Page, Route, sync_playwright

from api.views.bundle import document
from api.views.catalogue import VIEWS
from mailpane.simulator import Simulator
from mailpane.simulator.sample import SAMPLE_LABELS, sample_mailbox

MAX_BYTES = 150_000
MAX_MILLISECONDS = 50
ROUNDS = 15
ACTIONS = {"Archive": "gone", "Trash": "gone", "Star": "starred"}

# From the click until the frame after it has been drawn.
_CLICK = """async (name) => {
    const row = document.querySelector(".row:not(:has(.sign .star-icon, .vip))");
    const start = performance.now();
    row.querySelector(`.quick [aria-label="${name}"]`).click();
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    const state = !row.isConnected ? "gone" : row.querySelector(".sign .star-icon") && "starred";
    return [performance.now() - start, state];
}"""
_ROWS = """() => [...document.querySelectorAll(".row")].map(
    (row) => row.textContent + row.querySelectorAll(".sign").length)"""


def processor_seconds(tools: CDPSession) -> float:
    """Of the page's own thread, which other work on the machine does not lengthen."""
    metrics = tools.send("Performance.getMetrics")["metrics"]
    return float(next(one["value"] for one in metrics if one["name"] == "ThreadTime"))


def click(
    page: Page, tools: CDPSession, held: list[Route], name: str
) -> tuple[float, float, bool, bool]:
    """Milliseconds of clock and of processor, whether it showed, and whether it was taken back."""
    before, start = page.evaluate(_ROWS), processor_seconds(tools)
    milliseconds, state = page.evaluate(_CLICK, name)
    work = 1000 * (processor_seconds(tools) - start)
    while not held:
        page.wait_for_timeout(10)
    held.pop().fulfill(status=503, json={"error": {"message": "Refused."}})
    page.locator(".toast.failed").wait_for()
    return milliseconds, work, state == ACTIONS[name], page.evaluate(_ROWS) == before


def main() -> int:
    missed = False
    for view in VIEWS:
        size = len(document(view, {}).encode())
        missed |= size >= MAX_BYTES
        print(f"{view.name}: {size / 1000:.0f} KB (under {MAX_BYTES // 1000})")
    if not (chromium := shutil.which("chromium")):
        print("Chromium is not installed, so clicks are not measured.")
        return 1 if missed else 2
    with (
        tempfile.TemporaryDirectory() as home,
        Simulator() as google,
        closing(import_module("tests.browser.site").Site(google, Path(home))) as site,
        sync_playwright() as playwright,
    ):
        box = google.add_mailbox("alex@example.com")
        box.load(sample_mailbox(box.address, 400, now=time.time(), days=90), SAMPLE_LABELS)
        site.link(box)
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        held: list[Route] = []
        page.route("**/inbox_view_action", lambda route: held.append(route))
        page.goto(site.sign_in_link("me") + "#tab=all")
        page.locator(".row").nth(49).wait_for()
        tools = page.context.new_cdp_session(page)
        tools.send("Performance.enable")
        for name in ACTIONS:
            rounds = [click(page, tools, held, name) for _ in range(ROUNDS)]
            times, works, shown, restored = zip(*rounds, strict=True)
            work = statistics.median(works)
            missed |= work > MAX_MILLISECONDS or not all(shown) or not all(restored)
            print(
                f"{name}, in a list of 50: drawn in {statistics.median(times):.0f} ms, with "
                f"{work:.0f} ms of processor (at most {MAX_MILLISECONDS}); of {ROUNDS}, "
                f"{sum(shown)} showed before the answer and {sum(restored)} went back"
            )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
