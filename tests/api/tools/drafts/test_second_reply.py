"""Two agents, or an agent and the person, each answer the same mail."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from index.clock import HOUR, MINUTE
from tests.api.access.people import Browser, text_of
from tests.pane import ME, mail
from tests.workers.outbox.letters import activity, later, warnings
from workers.outbox.approvals import Approvals


@pytest.fixture
def thread(pane, box):
    id = box.deliver(mail("Lunch", "Friday?", message_id="<lunch@example.org>"))
    pane.settle(MINUTE)
    return id


@pytest.fixture
def reply(pane, thread):
    def write():
        draft = pane.call("gmail_reply_to_thread", thread_id=thread, body="Yes")
        return {"draft_id": draft["draft_id"]}

    return write


def mine(**headers):
    to, parent = "ana@example.org", "<lunch@example.org>"
    return mail("Re: Lunch", sender=ME, to=to, in_reply_to=parent, references=parent, **headers)


def test_the_second_reply_is_refused_even_after_an_edit_and_again_sends_it(pane, box, reply):
    first, second = reply(), reply()
    pane.call("gmail_send", **first)
    pane.settle(MINUTE)
    pane.call("gmail_update_draft", **second, body="Yes!")
    assert "again: true" in pane.refusal(409, "gmail_send", **second)
    pane.refusal(409, "gmail_send", **second, send_at=later(pane, HOUR))
    assert (len(box.sent), warnings(pane)) == (1, "")
    pane.call("gmail_send", **second, again=True)
    assert len(box.sent) == 2


def test_of_replies_that_race_one_goes(pane, box, reply):
    drafts = [reply() for _ in range(3)]
    with ThreadPoolExecutor(3) as pool:
        answers = pool.map(lambda draft: pane.post("gmail_send", **draft).status_code, drafts)
    assert (sorted(answers), len(box.sent)) == ([200, 409, 409], 1)


def test_a_reply_from_gmail_counts_before_it_is_synced(pane, box, thread, reply):
    draft = reply()
    box.send(mine(), thread)
    pane.refusal(409, "gmail_send", **draft)


def test_a_draft_from_gmail_is_as_old_as_before_an_agent_edited_it(pane, box, thread):
    draft = {"draft_id": box.save_draft(mine(), thread_id=thread)}
    pane.settle(MINUTE)
    box.send(mine(), thread)
    pane.settle(MINUTE)
    pane.refusal(409, "gmail_send", **draft)
    pane.call("gmail_get_draft", **draft)
    pane.call("gmail_update_draft", **draft, body="Yes!")
    pane.refusal(409, "gmail_send", **draft)


def test_a_reply_that_is_in_doubt_counts(pane, box, google, reply):
    first, second = reply(), reply()
    google.faults.hang_up("drafts.send")
    pane.refusal(503, "gmail_send", **first)
    assert "may have" in pane.refusal(409, "gmail_send", **second)


@pytest.mark.parametrize("again", [False, True])
def test_a_scheduled_reply_is_held_once_another_has_gone(pane, box, reply, again):
    first, second = reply(), reply()
    pane.call("gmail_send", **first, send_at=later(pane, MINUTE))
    pane.call("gmail_send", **second, send_at=later(pane, MINUTE))
    pane.call("gmail_send", **second, again=again)
    assert box.sent == []
    pane.settle(MINUTE)
    assert (len(box.sent), "again: true" in warnings(pane)) == (1 + again, not again)


def test_a_follow_up_a_forward_and_a_reply_after_an_auto_reply_go(pane, box, thread, reply):
    draft = reply()
    forward = pane.call("gmail_forward", message_id=thread, to="bo@example.org")
    box.send(mine(auto_submitted="auto-replied"), thread)
    box.deliver(mine())  # A stranger's, with my address in From.
    pane.settle()
    pane.call("gmail_send", **draft)
    pane.call("gmail_send", **reply())
    pane.call("gmail_send", draft_id=forward["draft_id"])
    assert len(box.sent) == 4


def test_the_approval_page_warns_of_the_other_reply_and_then_sends(pane, box, thread, reply):
    pane.service(Approvals).save_guards("me", needs_approval=True, allowed_recipients="")
    url = pane.call("gmail_send", **reply())["approval_url"]
    browser = Browser(pane).as_user("me")
    page = browser.get(url)
    revision = page.text.split('name="revision" value="')[1].split('"')[0]
    box.send(mine(), thread)
    pane.settle()
    page = browser.post(f"{url}/approve", revision=revision)
    assert (page.status_code, "Send anyway" in text_of(page), len(box.sent)) == (409, True, 1)
    browser.post(f"{url}/approve", revision=revision, again="true")
    assert (len(box.sent), activity(pane)[0]["state"]) == (2, "done")
