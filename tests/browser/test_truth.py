"""The page keeps no state that a reload loses, and says only what the server has confirmed."""

import re
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from playwright.sync_api import expect

from index.errors import NotFound
from tests.browser.looks import looks_right
from tests.browser.views import control, eventually, expect_subjects, go_to, open_thread, row, toast
from tests.pane import mail
from workers.mail.threads import Threads


def test_a_reloaded_thread_keeps_its_buttons_and_keys(tab, page, site, box, deliver):
    id = deliver("Lunch")
    site.settle()
    view = tab.inbox("needs")
    open_thread(view, "Lunch")
    eventually(page, lambda: "UNREAD" not in box.labels(id))
    page.reload()
    control(view.locator(".reader"), "Star").click()
    eventually(page, lambda: "STARRED" in box.labels(id))
    expect(control(view.locator(".reader"), "Star")).to_have_attribute("aria-pressed", "true")
    page.keyboard.press("e")
    expect(toast(view)).to_have_text("Archived")
    eventually(page, lambda: "INBOX" not in box.labels(id))


def test_sort_and_page_survive_a_reload(tab, page, site, box, deliver):
    for number in range(52):
        deliver(f"Note {number}")
    site.settle()
    view = tab.inbox("all")
    control(view, "Newest").click()
    view.get_by_role("button", name="Most important first").click()
    control(view, "Next page").click()
    expect(view.locator(".row")).to_have_count(2)
    page.reload()
    expect(view.locator(".range")).to_have_text("51–52 of 52")
    expect(control(view, "Important")).to_be_visible()


def test_a_double_click_takes_one_row_and_the_reader_returns_to_the_list(
    tab, page, site, box, deliver
):
    one, two, three = map(deliver, ("One", "Two", "Three"))
    site.settle()
    view = tab.inbox("all")
    row(view, "Three").hover()
    control(row(view, "Three"), "Archive").dblclick(delay=60)
    expect(toast(view)).to_have_text("Archived")
    expect_subjects(view, ["Two", "One"])
    open_thread(view, "Two")
    control(view.locator(".reader"), "Trash").dblclick(delay=60)
    expect(toast(view)).to_have_text("Moved to trash")
    expect(view.locator(".reader")).to_be_hidden()
    page.keyboard.press("z")
    expect(toast(view)).to_have_text("Undid moving “Two” to the trash")
    expected = [{"INBOX", "UNREAD"}, {"INBOX"}, {"UNREAD"}]
    eventually(page, lambda: [box.labels(id) for id in (one, two, three)] == expected)


def test_only_messages_that_are_shown_are_marked_read(tab, page, site, box, deliver):
    answer = {"in_reply_to": "<1@example.org>", "references": "<1@example.org>"}
    ids = [deliver("Plan", "Part 0", message_id="<1@example.org>")]
    ids += [deliver("Re: Plan", f"Part {number}", **answer) for number in range(1, 6)]
    site.settle()
    page.expected_errors.append("503")

    def refuse_the_first(route):
        if ids[0] in route.request.post_data:
            return route.fulfill(status=503, json={"error": {"message": "Not now."}})
        return route.continue_()

    page.route("**/get_message_html", refuse_the_first)
    view = tab.inbox("needs")
    open_thread(view, "Re: Plan")
    expect(view.locator(".text")).to_have_text([f"Part {number}" for number in range(1, 6)])
    eventually(page, lambda: [id for id in ids if "UNREAD" in box.labels(id)] == ids[:1])
    page.unroute("**/get_message_html")
    control(view, "Try again").click()
    eventually(page, lambda: "UNREAD" not in box.labels(ids[0]))


def test_a_count_agrees_with_its_rows(tab, page, site, box, deliver):
    id, _ = deliver("One"), deliver("Two")
    site.settle()
    view = tab.inbox("needs")
    open_thread(view, "One")
    eventually(page, lambda: "UNREAD" not in box.labels(id))
    expect(row(view, "One")).not_to_have_class(re.compile("unread"))
    expect(control(view, "Needs you 2")).to_be_visible()
    page.keyboard.press("u")
    expect_subjects(view, ["Two"])
    expect(control(view, "Needs you 1")).to_be_visible()


def test_success_is_said_only_once_it_is_known(tab, page, site, box, deliver):
    gone, _ = deliver("Gone"), deliver("Kept")
    box.deliver(mail("Binned"), ["TRASH"])
    site.settle()
    view, held = tab.inbox("search&query=from:ana"), []
    expect_subjects(view, ["Kept", "Gone"])
    page.route("**/inbox_view_action", lambda route: held.append(route), times=1)
    page.keyboard.press("s")
    expect(toast(view)).to_have_text("Starring “Kept”…")
    drawn = site.call("inbox_view_threads", of="search", query="from:ana")
    box.delete(gone)
    site.settle()
    # The list stays as it was drawn, as it does between two refreshes.
    page.route("**/inbox_view_threads", lambda route: route.fulfill(json=drawn))
    eventually(page, lambda: held)[0].continue_()
    expect(toast(view)).to_have_text("Starred")
    page.keyboard.type("js")
    expect(toast(view)).to_have_text("Nothing was changed. “Gone” no longer exists.")
    page.unroute("**/inbox_view_threads")

    go_to(view, "Trash")
    expect_subjects(view, ["Binned"])
    for key in "ebs#":
        page.keyboard.press(key)
        expect(toast(view)).to_contain_text("Nothing was changed. “Binned” is in the trash")
        control(view, "Dismiss").click()
    page.keyboard.press("z")
    expect(toast(view)).to_have_text("There is nothing to undo.")


def test_a_refused_change_is_named_and_can_be_dismissed(
    tab, page, site, google, box, deliver, check_accessibility
):
    deliver("Contract")
    site.settle()
    for method in ("messages.modify", "messages.batchModify"):
        google.faults.fail(method, 400, times=None, message="Not allowed")
    view = tab.inbox("all")
    expect_subjects(view, ["Contract"])
    page.keyboard.press("e")
    expect(view.locator(".notice")).to_contain_text("the archive of “Contract” failed")
    expect(view.locator(".toast")).to_be_hidden()
    expect_subjects(view, ["Contract"])
    looks_right(page, check_accessibility, "refused-change")
    control(view.locator(".notice"), "Dismiss").click()
    expect(view.locator(".notice")).to_be_hidden()
    assert site.call("show_inbox")["warnings"] == []


def test_a_refused_change_of_mail_that_was_deleted_is_still_named(tab, page, site, box, deliver):
    id = deliver("Contract")
    site.settle()
    view = tab.inbox("all")
    expect_subjects(view, ["Contract"])
    with site.mailbox(box).working_on("drain", "sync"):
        box.delete(id)
        page.keyboard.press("e")
        expect(toast(view)).to_have_text("Archived")
    expect(view.locator(".notice")).to_contain_text("You were archiving “Contract”.")


def test_a_failure_is_told_in_words_for_a_person(host, page, site, box, deliver, monkeypatch):
    def refuse(*_):
        raise NotFound("It is gone.", hint="search_mailbox finds others.")

    deliver("Menu")
    site.settle()
    monkeypatch.setattr(Threads, "read", refuse)
    page.expected_errors.append("404")
    view = host.inbox("all")
    row(view, "Menu").click()
    expect(view.locator(".empty-state p")).to_have_text("It is gone.")


def test_a_failed_download_says_so(tab, page, site, deliver):
    deliver("Menu", files=[("menu.txt", "text/plain", b"Soup")])
    site.settle()
    view = tab.inbox("all")
    open_thread(view, "Menu")
    page.expected_errors.append("502")
    failure = {"error": {"message": "Gmail is down."}}
    page.route(
        lambda url: "/services/" not in url, lambda route: route.fulfill(status=502, json=failure)
    )
    view.get_by_title("Download menu.txt").click()
    expect(toast(view)).to_have_text("menu.txt was not downloaded. Gmail is down.")


def test_times_are_in_the_profiles_zone_which_starts_as_the_browsers(tab, page, site, box):
    when = datetime.now(UTC).replace(hour=12, minute=0) - timedelta(days=2)
    box.deliver(mail("Lunch"), received_ms=int(when.timestamp() * 1000))
    site.settle()
    view = tab.inbox("all")
    browsers = page.evaluate("Intl.DateTimeFormat().resolvedOptions().timeZone")
    eventually(page, lambda: site.call("get_triage_profile")["timeZone"] == browsers)
    site.call("update_triage_profile", timeZone="Asia/Kolkata")
    page.reload()
    expect(view.locator(".row time")).to_have_attribute("title", re.compile(r"5:30\sPM"))
    page.keyboard.press("b")
    view.get_by_role("button", name="Tomorrow").click()
    expect(toast(view)).to_have_text(re.compile(r"Snoozed until .* 8:00\sAM"))
    wake = next(one for one in site.node.stores.outbox.recent("me", 0, 9)[0] if one.due_at)
    tomorrow = datetime.now(ZoneInfo("Asia/Kolkata")) + timedelta(days=1)
    assert wake.due_at == tomorrow.replace(hour=8, minute=0, second=0, microsecond=0).timestamp()
