"""Clicks, keys, reloads and double clicks in a seeded order. The page must then tell the truth."""

import os
import time
from random import Random
from urllib.parse import parse_qsl, urlsplit

import pytest

from index.clock import DAY
from tests.browser.views import eventually
from tests.pane import ME, mail

STEPS, CHECKED_EVERY = 60, 10
SEEDS = range(int(os.environ.get("WALKS", "2")))
KEYS = [*"jjkoouuxeed#!sbwIUzzz[]", "Escape"]
COUNTED = {
    "Brief": "brief",
    "Needs you": "needs",
    "To reply": "reply",
    "All": "all",
    "Snoozed": "snoozed",
}
PLACES = [*COUNTED, "Brief", "All", "Priority", "Waiting", "Starred", "Trash", "Done"]
SOURCES = {"ranked": "ranking", **{one: one for one in ("brief", "snoozed", "search")}}
TARGETS = ".row .open, .row .pick, .shown-actions button, .bar .tool:enabled, .toast .undo, .tally"
SHOWN = """() => ({
    rows: [...document.querySelectorAll(".row")].map((row) =>
        [row.querySelector(".subject").textContent, row.matches(".unread")]).sort(),
    stars: [...document.querySelectorAll(".row:has(.sign .star-icon) .subject")]
        .map((one) => one.textContent).sort(),
    counts: Object.fromEntries([...document.querySelectorAll(".nav-item")].map((one) =>
        [one.children[1].textContent, +(one.querySelector(".count")?.textContent ?? 0)])),
})"""


def step(page, rng):
    """Nothing waits for an answer, so a step often lands in the middle of the one before."""
    kind = rng.choices(["key", "click", "double", "go", "reload", "back"], [9, 5, 3, 3, 1, 1])[0]
    choice = rng.random()
    if page.locator("dialog").count():
        page.keyboard.press("Enter" if choice < 0.8 else "Escape")
    elif kind == "key":
        page.keyboard.press(rng.choice(KEYS))
    elif kind == "reload":
        page.reload()
        page.locator(".inbox").wait_for()
    elif kind == "back":
        if page.evaluate("navigation.currentEntry.index") > 0:
            page.go_back()
    elif kind == "go":
        # A dialog may open before the click lands, so it is not checked for being in the way.
        page.locator(".nav-item .clip").get_by_text(rng.choice(PLACES), exact=True).click(
            force=True
        )
    else:
        points = page.locator(TARGETS).evaluate_all(
            """(all) => all.map((one) => one.getBoundingClientRect())
                .filter((box) => box.width && box.bottom < innerHeight)
                .map((box) => [box.x + box.width / 2, box.y + box.height / 2])"""
        )
        if points:
            page.mouse.click(*points[int(choice * len(points))], click_count=1 + (kind == "double"))
    return kind


def on_page_and_server(page, site):
    asked = dict(parse_qsl(urlsplit(page.url).fragment))
    tab = asked.pop("tab", "brief")
    source = {"of": SOURCES[tab]} if tab in SOURCES else {"filter": tab}
    truth = site.call("inbox_view_threads", limit=50, **source, **asked)
    shown = page.evaluate(SHOWN)
    starred = [] if tab == "brief" else [row["subject"] for row in truth["rows"] if row["starred"]]
    return (
        (shown["rows"], shown["stars"], [shown["counts"][name] for name in COUNTED]),
        (
            sorted([row["subject"], row["unread"]] for row in truth["rows"]),
            sorted(starred),
            [truth["counts"][name] for name in COUNTED.values()],
        ),
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_after_a_random_walk_the_page_equals_the_server(tab, page, site, box, deliver, seed):
    for number in range(14):
        deliver(f"Note {number}", "Can you check this?" if number % 3 else "For your files.")
    for number, text in enumerate(["Can you call me?", "I will call you. Could you send it?"]):
        sent = mail(f"Sent {number}", text, sender=ME, to="bo@example.org")
        box.deliver(sent, ["SENT"], received_ms=int((time.time() - 5 * DAY) * 1000))
    site.settle()
    rng = Random(seed)
    # An undo can find that its snooze or follow-up has been replaced since.
    page.expected_errors.append("409")
    tab.brief().locator(".row").first.wait_for()
    for _ in range(STEPS // CHECKED_EVERY):
        for _ in range(CHECKED_EVERY):
            step(page, rng)
        while page.locator("dialog, .reader, .selecting").count():
            page.keyboard.press("Escape")
        deadline = time.monotonic() + 15
        while time.monotonic() < deadline:
            shown, truth = on_page_and_server(page, site)
            if shown == truth:
                break
            page.wait_for_timeout(100)
        assert shown == truth, page.url
    assert site.call("get_triage_activity")["total"] > 3
    eventually(page, lambda: site.settle() or not site.mailbox(box).index.overlay)
    site.assert_mirrors(box)
