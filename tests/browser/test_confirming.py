"""The questions that a person is asked before mail goes."""

import os

import pytest
from playwright.sync_api import expect

from index.state.api_keys import ASK_FIRST
from index.state.consents import Consents
from tests.api.access.people import App
from tests.browser.hosts import Agent
from tests.browser.looks import looks_right
from tests.browser.views import control, sent_mail
from tests.pane import mail, wait_until
from workers.jobs.pushes import Pushes

NEW = {"to": "kim@example.net", "subject": "Figures", "body": "Hi Kim,\n\nHere they are."}


@pytest.fixture
def app(page, site, box, host_script):
    """A host that signed in at the level that asks first."""
    consents = Consents(site.node.stores.engine, site.clock)
    code = consents.give("me", "id", "Helper", "here", ASK_FIRST, "")
    token, _ = consents.exchange(consents.find(code, "code")[0], code, ASK_FIRST)
    signed_in = type("SignedIn", (), {"url": site.url, "key": lambda: token})
    return Agent(page, signed_in, host_script)


def snap(page, name):
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}.png")


def test_the_composer_confirms_a_send_that_the_model_asked_for(app, page, box, check_accessibility):
    draft_id = app.call("gmail_compose", **NEW)["draft_id"]
    assert app.call("gmail_send", draft_id=draft_id)["awaiting_approval"]
    view = app.show("gmail_update_draft", draft_id=draft_id, subject="The figures")
    expect(control(view, "Open the draft")).to_be_visible()
    snap(page, "composer-awaiting")
    control(view, "Open the draft").click()
    control(view, "Send").click()
    expect(view.get_by_role("dialog")).to_contain_text("never written to kim@example.net")
    check_accessibility(view)
    snap(page, "composer-new-recipient")
    control(view, "Cancel").click()
    expect(control(view, "Send")).to_be_visible()
    assert box.sent == []
    control(view, "Send").click()
    control(view, "Yes, send it").click()
    expect(view.get_by_role("heading", name="Sent")).to_be_visible()
    assert sent_mail(page, box)["subject"] == "The figures"


def test_the_approval_page_marks_who_is_new(app, page, site, box, check_accessibility):
    draft_id = app.call("gmail_compose", **NEW, cc="me@example.com")["draft_id"]
    url = app.call("gmail_send", draft_id=draft_id)["approval_url"]
    page.goto(site.sign_in_link("me"))
    page.goto(url)
    expect(page.get_by_text("Never written to")).to_have_count(1)
    looks_right(page, check_accessibility, "approval-new-recipient")
    page.get_by_role("button", name="Approve and send").click()
    assert sent_mail(page, box)["to"] == NEW["to"]
    page.goto(App(site).authorize_url())
    expect(page.get_by_label("Send, but ask first")).to_be_checked()
    looks_right(page, check_accessibility, "consent-ask-first")


def test_the_composer_sends_a_second_reply_only_when_told_to(agent, page, site, box):
    thread = box.deliver(mail("Lunch"))
    site.service(Pushes).notify(box.address)
    wait_until(site.subjects)
    other = site.call("gmail_reply_to_thread", thread_id=thread, body="No")
    view = agent.show("gmail_reply_to_thread", thread_id=thread, body="Yes")
    site.call("gmail_send", draft_id=other["draft_id"])
    control(view, "Send").click()
    expect(view.get_by_role("dialog")).to_contain_text("Send a second reply?")
    snap(page, "composer-second-reply")
    assert len(box.sent) == 1
    control(view, "Send anyway").click()
    expect(view.get_by_role("heading", name="Sent")).to_be_visible()
    assert len(box.sent) == 2
