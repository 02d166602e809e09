"""Labels, rules, and senders that were unsubscribed from."""

import time

from playwright.sync_api import expect

from tests.browser.looks import looks_right
from tests.browser.views import control, eventually, expect_subjects, go_to, toast
from tests.pane import mail
from workers.safe_http import SafeHttp


def test_a_label_is_made_in_the_picker_and_joins_the_navigation(
    tab, page, site, deliver, check_accessibility
):
    deliver("Other")
    deliver("Offer")
    site.settle()
    view = tab.inbox("all")
    expect_subjects(view, ["Offer", "Other"])
    page.keyboard.press("l")
    view.get_by_label("Filter", exact=True).fill("Clients / Acme & Co")
    looks_right(page, check_accessibility, "label-picker")
    page.keyboard.press("Enter")
    expect(toast(view)).to_have_text("Labelled Clients/Acme & Co")
    go_to(view, "Clients/Acme & Co")
    page.reload()
    expect(view.get_by_role("heading", level=1)).to_have_text("Clients/Acme & Co")
    expect_subjects(view, ["Offer"])


def test_a_rule_is_previewed_saved_edited_switched_off_and_deleted(
    tab, page, site, box, deliver, check_accessibility
):
    old, _ = deliver("Invoice 1"), deliver("Lunch")
    site.settle()
    page.expected_errors.append("422")
    view = tab.inbox("search&query=subject:invoice")
    control(view, "Make a rule from this search").click()
    expect(view.locator(".preview")).to_contain_text("1 message matches today")
    query = view.get_by_label("When new mail matches")
    query.fill("is:unraed")
    expect(view.get_by_role("alert")).to_contain_text("is:unread")
    query.fill("invoice")
    expect(view.locator(".preview li")).to_contain_text(["Invoice 1"])
    control(view, "Save rule").click()
    expect(view.get_by_role("alert")).to_have_text("Choose what to do with the mail.")
    assert site.call("list_rules")["rules"] == []
    view.get_by_label("Archive", exact=True).check()
    expect(view.get_by_role("alert")).to_be_hidden()
    control(view, "Add a label").click()
    view.get_by_label("Filter", exact=True).fill("Bills")
    page.keyboard.press("Enter")
    expect(view.locator(".rule-editor .chip")).to_have_text("Bills")
    view.get_by_label("Name", exact=True).fill("File invoices")
    view.get_by_label("Also apply to 1 existing message").check()
    looks_right(page, check_accessibility, "rule-editor")
    control(view, "Save rule").dblclick()
    eventually(page, lambda: "INBOX" not in box.labels(old))
    control(view, "Undo").click()
    eventually(page, lambda: "INBOX" in box.labels(old))

    page.reload()
    expect(view.locator(".mail-rule")).to_contain_text("invoice → Archive, Label Bills")
    looks_right(page, check_accessibility, "rules")
    control(view, "Edit File invoices").click()
    view.get_by_label("Star", exact=True).check()
    control(view, "Remove Bills").click()
    control(view, "Save rule").click()
    view.get_by_role("switch").click()
    expect(toast(view)).to_have_text("“File invoices” is off")
    [rule] = site.call("list_rules")["rules"]
    assert (rule["actions"], rule["labelIds"], rule["enabled"]) == (["archive", "star"], [], False)
    control(view, "Delete File invoices").click()
    control(view.get_by_role("dialog"), "Delete").click()
    expect(view.locator(".mail-rule")).to_have_count(0)
    assert site.call("list_rules")["rules"] == []


def test_an_unsubscribe_shows_while_it_runs_is_remembered_and_tells_if_it_was_ignored(
    tab, page, site, box, deliver, monkeypatch, check_accessibility
):
    news = {
        "sender": "Digest <news@example.net>",
        "list_unsubscribe": "<https://example.net/leave>",
        "list_unsubscribe_post": "List-Unsubscribe=One-Click",
    }
    deliver("Issue 1", **news)
    site.settle()
    monkeypatch.setattr(site.service(SafeHttp), "post", lambda *_: 200)
    view, held = tab.inbox("all&triage=newsletters"), []
    page.route("**/unsubscribe", lambda route: held.append(route))
    control(view, "Unsubscribe").click()
    control(view.get_by_role("dialog"), "Unsubscribe").click()
    expect(control(view, "Unsubscribing…")).to_be_disabled()
    eventually(page, lambda: held)[0].continue_()
    expect(toast(view)).to_have_text("Unsubscribed from Digest")
    page.reload()
    expect(view.locator(".senders .mark")).to_contain_text("Unsubscribed")
    box.deliver(mail("Issue 2", **news), received_ms=int(time.time() + 2) * 1000)
    site.settle()
    page.reload()
    expect(view.locator(".senders")).to_contain_text("they have written since")
    looks_right(page, check_accessibility, "newsletters")
