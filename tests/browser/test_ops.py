import time
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from index.clock import DAY
from mailpane.simulator.sample import SAMPLE_LABELS, sample_mailbox
from tests.browser.looks import looks_right
from workers.accounts.membership import Membership


@pytest.fixture
def site_options(google):
    return {"admins": ("root",), "pubsub_topic": google.topic, "node_id": "node-0"}


def visit(page, site, user):
    page.goto(site.sign_in_link(user) + "&next=/ops")


def test_only_an_admin_sees_the_page(page, site):
    page.expected_errors.append("403")
    page.goto("/ops")
    assert "/sign-in" in page.url
    visit(page, site, "ana")
    expect(page.get_by_role("heading", name="For admins only")).to_be_visible()
    visit(page, site, "root")
    expect(page.get_by_text("No inbox is connected yet.")).to_be_visible()


def test_an_admin_sees_charts_and_every_inbox_but_no_mail(page, site, google, check_accessibility):
    for name in ("ana", "bo", "cy"):
        box = google.add_mailbox(f"{name}@example.com")
        box.load(sample_mailbox(box.address, 40, now=time.time(), days=25), SAMPLE_LABELS)
        site.link(box, name)
    rows = site.call("show_inbox", user="ana", filter="all")["rows"]
    google.revoke("cy@example.com")
    site.settle()

    visit(page, site, "root")

    inboxes = page.locator("#inboxes tbody tr:not(.cause)")
    expect(inboxes).to_have_count(3)
    expect(inboxes.first).to_contain_text("cy@example.com")
    expect(inboxes.first).to_contain_text("Needs reconnecting")
    expect(inboxes.last).to_contain_text("7 days")
    assert page.locator(".chart rect.person").count() > 5
    page.get_by_text("By tool").click()
    expect(page.get_by_role("rowheader", name="show_inbox")).to_be_visible()
    assert rows and not any(row["subject"] in page.content() for row in rows if row["subject"])
    looks_right(page, check_accessibility, "ops")
    page.get_by_role("searchbox").fill("BO@")
    page.get_by_role("button", name="Find").click()
    expect(inboxes).to_have_count(1)


def test_an_admin_suspends_restores_and_deletes_a_user(page, site, google, check_accessibility):
    for name in ("ana@example.com", "a.person.with.a.very.long.name@departments.example.com"):
        site.link(google.add_mailbox(name), name)
    draft = site.call(
        "gmail_compose", user="ana@example.com", to="bo@example.org", subject="Hi", body="Hi"
    )
    tomorrow = datetime.fromtimestamp(site.clock() + DAY, UTC).isoformat()
    site.call("gmail_send", user="ana@example.com", draft_id=draft["draft_id"], send_at=tomorrow)
    visit(page, site, "root")
    page.get_by_role("link", name="Manage users").click()
    ana = page.locator("#users li", has_text="ana@")

    ana.get_by_role("button", name="Suspend").click()
    expect(ana).to_contain_text("Suspended")
    looks_right(page, check_accessibility, "users")
    site.service(Membership).restore(site.node.stores.users.get("ana@example.com"))
    page.reload()
    expect(ana).to_contain_text("Active")
    ana.get_by_role("button", name="Suspend").click()
    ana.get_by_role("button", name="Restore").click()
    expect(ana).to_contain_text("Active")

    ana.get_by_role("button", name="Delete").click()
    expect(page.get_by_role("listitem")).to_contain_text(["send"])
    looks_right(page, check_accessibility, "delete-user")
    page.get_by_role("textbox").fill("ana@example.com")
    page.get_by_role("button", name="Delete user").click()
    expect(page.get_by_role("status")).to_contain_text("is deleted")
    expect(ana).to_have_count(0)
