"""The brief, and the lists of what waits: snoozes, follow-ups, drafts and sends."""

import os
import re
import time
from datetime import UTC, datetime, timedelta
from email.utils import formatdate

import pytest
from playwright.sync_api import expect

from index.clock import DAY
from tests.browser.looks import looks_right
from tests.browser.views import control, eventually, expect_subjects, go_to, open_thread, row, toast
from tests.pane import ME, mail

BO = "Bo Lund <bo@example.org>"


def section(view, name):
    return view.get_by_role("region", name=name, exact=True)


def pending(site):
    return [(one["kind"], one["subject"]) for one in site.call("list_pending")["items"]]


@pytest.fixture
def open_items(site, box, deliver):
    earlier = int((time.time() - 5 * DAY) * 1000)
    deliver(
        "Lease",
        "Hi Alex,\n\nIt came today. Could you sign the lease by tomorrow?",
        date=formatdate(),
    )
    deliver("Thanks", "Thanks, that is all I needed.")
    deliver(
        "Payment failed",
        "Your payment failed. Please update your card.",
        sender="no-reply@pay.example",
    )
    for subject, text in (
        ("Quote", "Can you send me a quote?"),
        ("Slides", "I will send the slides."),
    ):
        box.deliver(mail(subject, text, sender=ME, to=BO), ["SENT"], received_ms=earlier)
    site.settle()
    site.call("save_rule", name="File receipts", query="subject:receipt", actions=["archive"])


def test_the_first_screen_is_the_brief_with_the_person_the_sentence_and_the_day(
    host, page, site, open_items, check_accessibility
):
    view = host.brief()
    owed = section(view, "You owe").locator(".row")
    expect(owed.locator("b")).to_have_text("Ana")
    expect(owed.locator("q")).to_have_text("Could you sign the lease by tomorrow?")
    expect(owed.locator(".due")).to_have_text(re.compile("Due (today|tomorrow)"))
    expect(section(view, "Waiting on").locator(".row b")).to_have_text("To Bo Lund")
    expect(section(view, "Promised").locator("q")).to_have_text("I will send the slides.")
    expect(section(view, "Due")).to_contain_text("subject:receipt → Archive")
    expect(section(view, "Notices").locator(".subject")).to_have_text("Payment failed")
    check_accessibility(view)
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=f"{folder}/brief-{type(host).__name__}.png")
    control(section(view, "Due"), "Review").click()
    expect(view.locator(".mail-rule")).to_contain_text("File receipts")


def test_done_snooze_and_follow_up_can_be_found_again_and_taken_back(
    tab, page, site, open_items, check_accessibility
):
    view = tab.brief()
    control(row(view, "Slides"), "Done").click()
    expect(toast(view)).to_have_text("Marked done")
    expect(section(view, "Promised")).to_be_hidden()
    for subject, action in (("Lease", "Snooze"), ("Quote", "Follow up")):
        control(row(view, subject), action).click()
        view.get_by_role("dialog").get_by_role("button", name="Next week").click()
        expect(toast(view)).to_have_text(
            re.compile("Snoozed until" if action == "Snooze" else "Follow-up set")
        )
    page.reload()
    expect(view.locator(".tally b")).to_have_text(["0", "1", "0", "1", "1"])
    expect(row(view, "Quote")).to_contain_text(re.compile(r"Follow up Mon.*8:00"))

    go_to(view, "Snoozed")
    expect_subjects(view, ["Lease", "Quote"])
    looks_right(page, check_accessibility, "snoozed")
    control(row(view, "Quote"), "Cancel").click()
    expect_subjects(view, ["Lease"])
    assert pending(site) == [("snooze", "Lease")]
    page.keyboard.press("z")
    expect_subjects(view, ["Lease", "Quote"])
    open_thread(view, "Lease")
    looks_right(page, check_accessibility, "reader-snoozed")
    control(view.locator(".reader"), "Unsnooze").click()
    expect(toast(view)).to_have_text("Back in the inbox")
    assert pending(site) == [("follow_up", "Quote")]

    site.settle()
    go_to(view, "Done")
    open_thread(view, "Slides")
    control(view.locator(".standing"), "Reopen").click()
    expect(toast(view)).to_have_text("Reopened")
    go_to(view, "Brief")
    expect(view.locator(".tally b")).to_have_text(["1", "1", "1", "1", "1"])


def test_a_long_section_is_paged_and_a_thread_in_two_sections_is_two_rows(
    tab, page, site, box, deliver
):
    for number in range(8):
        deliver(f"Ask {number}", "Can you check this?")
    text = "I will send the draft. Can you send me the figures?"
    box.deliver(mail("Both", text, sender=ME, to=BO), ["SENT"])
    site.settle()
    view = tab.brief()
    expect(section(view, "You owe").locator(".row")).to_have_count(5)
    expect(row(view, "Both")).to_have_count(2)
    row(view, "Both").last.locator(".open").click()
    expect(section(view, "Promised").locator(".cursor")).to_be_visible()
    page.keyboard.press("d")
    expect(row(view, "Both")).to_have_count(0)
    page.keyboard.press("z")
    expect(toast(view)).to_have_text("Undid marking “Both” done")
    expect(row(view, "Both")).to_have_count(2)
    control(view, "Show all 8").click()
    page.reload()
    expect(view.locator(".row")).to_have_count(8)


def test_sends_that_wait_are_marked_counted_and_cancelled(
    tab, page, site, box, deliver, check_accessibility
):
    thread = deliver("Lunch")
    site.settle()
    later = (datetime.now(UTC) + timedelta(days=2)).isoformat()
    reply = site.call("gmail_reply_to_thread", thread_id=thread, body="Yes")
    site.call("gmail_send", draft_id=reply["draft_id"], send_at=later)
    asked = site.call("gmail_compose", to="kim@example.net", subject="Figures", body="Here.")
    key = site.key(template="ask_first")
    site.http.post(
        "/api/v1/services/gmail_send",
        json={"draft_id": asked["draft_id"]},
        headers={"X-API-KEY": key, "Idempotency-Key": "once"},
    ).raise_for_status()
    site.settle()
    view = tab.inbox("all")
    expect(row(view, "Lunch").locator(".who .mark")).to_have_text("Scheduled")
    go_to(view, "Drafts")
    expect(row(view, "Re: Lunch")).to_contain_text("Sends ")
    expect(row(view, "Figures")).to_contain_text("Awaits approval")
    control(view, "To approve 1").click()
    expect_subjects(view, ["Figures"])
    looks_right(page, check_accessibility, "to-approve")
    with page.expect_popup() as opened:
        control(view, "Review").click()
    expect(opened.value.get_by_role("button", name="Approve and send")).to_be_visible()
    opened.value.close()
    control(view, "Scheduled 1").click()
    expect_subjects(view, ["Re: Lunch"])
    looks_right(page, check_accessibility, "scheduled")
    control(view, "Cancel send").click()
    expect(view.get_by_text("No mail is waiting to be sent later.")).to_be_visible()
    assert pending(site) == [("approval", "Figures")]


def test_a_send_that_an_edit_has_held_no_longer_says_when_it_goes(tab, page, site, box):
    draft_id = site.call("gmail_compose", to=BO, subject="Plan", body="One")["draft_id"]
    site.call(
        "gmail_send", draft_id=draft_id, send_at=(datetime.now(UTC) + timedelta(2)).isoformat()
    )
    site.call("gmail_update_draft", draft_id=draft_id, body="Two")
    site.settle()
    view = tab.inbox("drafts")
    expect(row(view, "Plan").locator(".mark")).to_have_text("Not sent")
    expect(control(view, "Scheduled")).to_be_visible()


def test_drafts_go_on_past_the_first_page(tab, page, site, box):
    for number in range(52):
        box.save_draft(mail(f"Draft {number}", sender=ME, to=BO))
    site.settle()
    view = tab.inbox("drafts")
    expect(view.locator(".range")).to_have_text("1–50 of 52")
    control(view, "Next page").click()
    expect(view.locator(".row")).to_have_count(2)


def test_z_never_reaches_past_the_last_thing_that_was_reported(tab, page, site, box, deliver):
    id, _ = deliver("Old"), deliver("Kept")
    site.settle()
    view = tab.inbox("all")
    expect_subjects(view, ["Kept", "Old"])
    page.keyboard.type("je")
    expect(toast(view)).to_have_text("Archived")
    page.keyboard.press("c")
    view.get_by_label("Subject", exact=True).fill("Notes")
    control(view, "Save and close").click()
    expect(toast(view)).to_have_text("Draft saved")
    page.keyboard.press("z")
    expect(toast(view)).to_have_text("There is nothing to undo.")
    eventually(page, lambda: "INBOX" not in box.labels(id))
