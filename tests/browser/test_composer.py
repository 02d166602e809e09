import pytest
from playwright.sync_api import expect

from tests.browser.views import control, eventually, open_thread, sent_mail
from tests.pane import mail
from workers.outbox.approvals import Approvals


@pytest.fixture
def view(agent, box):
    view = agent.show("gmail_compose", to="ana@example.org", subject="Plan", body="First words")
    expect(body(view)).to_have_text("First words")
    return view


@pytest.fixture
def draft_id(agent, view):
    return agent.result["draft_id"]


def body(view):
    return view.get_by_label("Message", exact=True)


def test_a_draft_is_edited_given_a_file_and_sent_once(
    agent, view, draft_id, page, box, check_accessibility
):
    body(view).fill("Better words")
    files = [
        {"name": name, "mimeType": "text/plain", "buffer": b"1"} for name in ("a.txt", "b.txt")
    ]
    view.locator("[type=file]").set_input_files(files)
    control(view, "Remove a.txt").click()
    expect(view.locator(".file")).to_have_count(1)
    check_accessibility(view)
    assert draft_id in agent.heard("context")[-1]
    view.get_by_label("To", exact=True).fill("not an address")
    control(view, "Send").click()
    expect(view.get_by_role("alert")).to_contain_text("not an address")
    view.get_by_label("To", exact=True).fill("bo@example.org")
    control(view, "Send").dblclick()
    expect(view.get_by_role("heading", name="Sent")).to_be_visible()
    sent = sent_mail(page, box)
    assert sent["to"] == "bo@example.org"
    assert sent.get_body(["plain"]).get_content().strip() == "Better words"
    assert [file.get_filename() for file in sent.iter_attachments()] == ["b.txt"]


def test_edits_from_two_sides_are_merged_or_put_to_the_person(view, draft_id, page, site, box):
    def stored():
        draft = site.call("gmail_get_draft", draft_id=draft_id)
        return draft["subject"], draft["body"].strip()

    body(view).fill("Mine")
    site.call("gmail_update_draft", draft_id=draft_id, subject="Their plan")
    eventually(page, lambda: stored() == ("Their plan", "Mine"))
    expect(view.get_by_text("Saved")).to_be_visible()

    body(view).fill("Mine again")
    site.call("gmail_update_draft", draft_id=draft_id, body="Theirs")
    expect(view.locator(".notice q")).to_have_text("Theirs")
    view.locator("[type=file]").set_input_files({"name": "a.txt", "mimeType": "", "buffer": b"1"})
    expect(control(view, "Remove a.txt")).to_be_visible()
    expect(view.get_by_label("Subject")).to_have_value("Their plan")
    expect(body(view)).to_have_text("Mine again")
    control(view, "Keep both").click()
    eventually(page, lambda: stored() == ("Their plan", "Mine again\nTheirs"))
    assert len(site.call("gmail_get_draft", draft_id=draft_id)["attachments"]) == 1
    expect(view.get_by_text("Saved")).to_be_visible()

    site.call("gmail_update_draft", draft_id=draft_id, bcc="unseen@example.net")
    control(view, "Send").click()
    expect(view.get_by_role("alert")).to_contain_text("changed elsewhere")
    expect(view.get_by_label("Bcc", exact=True)).to_have_value("unseen@example.net")
    assert box.sent == []


def test_a_later_send_is_cancelled_and_the_draft_discarded(view, site, box):
    control(view, "Send later").click()
    view.get_by_role("button", name="Tomorrow").click()
    expect(view.get_by_role("heading", name="Sends")).to_be_visible()
    assert site.call("get_triage_activity")["actions"][0]["state"] == "scheduled"
    control(view, "Cancel and edit").click()
    control(view, "Discard draft").click()
    control(view, "Discard").click()
    expect(view.get_by_text("Draft discarded")).to_be_visible()
    assert (box.drafts, box.sent) == ({}, [])


def test_a_send_that_needs_approval_leads_to_its_page_and_follows_it(agent, view, site, box):
    site.service(Approvals).save_guards("me", needs_approval=True, allowed_recipients="")
    control(view, "Send").click()
    control(view, "Review and approve").click()
    assert agent.heard("links")[0].startswith(f"{site.url}/approvals")
    assert box.sent == []
    approvals = site.service(Approvals)
    [waiting] = approvals.waiting("me")
    approvals.approve("me", waiting.id, approvals.approval("me", waiting.id).revision)
    expect(view.get_by_role("heading", name="Sent")).to_be_visible()


def test_a_forward_carries_its_file_and_a_closed_draft_is_kept(tab, page, site, box):
    box.deliver(mail("Menu", "Look.", files=[("menu.txt", "text/plain", b"Soup")]))
    site.settle()
    view, keys = tab.inbox(), page.keyboard
    open_thread(view, "Menu")
    keys.type("fbo@example.org")
    body(view).fill("For you")
    keys.press("Control+Enter")
    sent = sent_mail(page, box)
    assert (sent["to"], sent["subject"]) == ("bo@example.org", "Fwd: Menu")
    text = sent.get_body(["plain"]).get_content()
    assert text.startswith("For you") and "Look." in text
    assert [file.get_filename() for file in sent.iter_attachments()] == ["menu.txt"]

    expect(view.locator(".composer")).to_be_hidden()
    keys.press("c")
    view.get_by_label("Subject").fill("Half a thought")
    keys.press("Escape")
    keys.type("gd")
    view.locator(".row").get_by_text("Half a thought").click()
    expect(view.get_by_label("Subject")).to_have_value("Half a thought")
