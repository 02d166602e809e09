"""The level that asks before mail goes to someone whom the user has never written to."""

import asyncio

import httpx2
import mcp_types as types
import pytest
from fastapi.testclient import TestClient
from mcp import Client
from mcp.client import advertise
from mcp.client.streamable_http import streamable_http_client
from mcp.server.apps import APP_MIME_TYPE, EXTENSION_ID

from api.app import create_app
from index.clock import DAY, HOUR, MINUTE
from index.state.api_keys import ASK_FIRST, EXECUTE
from tests.api.access.people import App, Browser, text_of
from tests.api.transports.toy import serving
from tests.pane import ME, mail
from tests.workers.outbox.letters import activity, addresses, compose, later, parsed
from workers.outbox.approvals import Approvals

APPS = [advertise(EXTENSION_ID, {"mimeTypes": [APP_MIME_TYPE]})]
TOKEN_KEY = "mailpane/sendToken"
FRIEND, SPY = "bo@example.org", "spy@example.net"


@pytest.fixture(autouse=True)
def friend(pane, box):
    box.deliver(mail(sender=ME, to=FRIEND), ["SENT"])
    pane.settle()


def as_agent(pane, path, **body):
    key = pane.key(template="ask_first")
    headers = {"Authorization": f"Bearer {key}", "Idempotency-Key": str(pane.clock())}
    pane.clock.advance(0.01)
    return pane.http.post(f"/api/v1/{path}", json=body, headers=headers)


def send(pane, draft, **more):
    return as_agent(pane, "services/gmail_send", draft_id=draft["draft_id"], **more).json()


@pytest.fixture
def mcp(pane):
    """Calls one tool through a real client, as an app that was given the default level."""
    token = App(pane).connect(Browser(pane).as_user("me"))["access_token"]

    def call(name, person=None, secret=token, options=None, **arguments):
        async def answer(_context, form):
            values = person(form)
            return types.ElicitResult(action="accept" if values else "cancel", content=values)

        async def session():
            headers = {"Authorization": f"Bearer {secret}"}
            async with httpx2.AsyncClient(headers=headers, trust_env=False) as http:
                transport = streamable_http_client(url + "/mcp", http_client=http)
                how = {"elicitation_callback": person and answer, **(options or {})}
                async with Client(transport, **how) as client:
                    return await client.call_tool(name, arguments)

        return asyncio.run(session())

    with serving(create_app(pane.node)) as url:
        yield call


def test_the_consent_page_suggests_it_and_still_offers_everything(pane):
    browser = Browser(pane).as_user("me")
    assert App(pane).connect(browser)["scope"] == ASK_FIRST
    assert App(pane).connect(browser, scope=EXECUTE)["scope"] == EXECUTE


def test_mail_to_me_and_to_people_written_to_from_any_inbox_goes_at_once(pane, box, google):
    draft = compose(pane, to="BO@Example.org, sales@example.com", cc="cy@x.org", bcc="di@x.org")
    work = google.add_mailbox("me@work.example")
    work.deliver(mail(sender=work.address, cc="cy@x.org", bcc="di@x.org"), ["SENT", "TRASH"])
    pane.link(work)
    assert send(pane, draft)["message_id"] in box.messages


@pytest.mark.parametrize("field", ["to", "cc", "bcc"])
def test_someone_new_waits_until_the_page_approves_and_is_known_from_then_on(pane, box, field):
    draft = compose(pane, **{field: SPY})
    asked = send(pane, draft)
    assert (asked["awaiting_approval"], asked["new_recipients"], box.sent) == (True, [SPY], [])
    assert send(pane, draft)["undo_id"] == asked["undo_id"]
    browser = Browser(pane).as_user("me")
    assert f"{SPY} Never written to" in text_of(browser.get(asked["approval_url"]))
    browser.post(asked["approval_url"] + "/approve", revision=draft["revision"])
    assert send(pane, draft)["message_id"] in box.messages
    assert send(pane, compose(pane, to=SPY))["message_id"] in box.messages


@pytest.mark.parametrize(
    ("labels", "headers"),
    [
        (["INBOX"], {"sender": SPY, "to": ME}),
        (["INBOX"], {}),
        (["SENT", "INBOX"], {"delivered_to": ME}),
        (["SENT", "SPAM"], {}),
        (["DRAFT"], {}),
        (["SENT"], {"auto_submitted": "auto-replied", "subject": "Out of office"}),
        (["SENT"], {"to": f'"{SPY}" <{FRIEND}>'}),
        (["SENT"], {"to": "spy+other@example.net"}),
    ],
)
def test_only_mail_that_i_really_wrote_makes_someone_known(pane, box, labels, headers):
    box.deliver(mail(**{"sender": ME, "to": SPY} | headers), labels)
    pane.settle()
    assert send(pane, compose(pane, to=SPY))["awaiting_approval"]


def test_an_unsubscribe_by_mail_asks_too(pane, box):
    id = box.deliver(mail(list_unsubscribe=f"<mailto:{SPY}>"))
    pane.settle()
    draft = as_agent(pane, "services/unsubscribe", messageId=id).json()
    assert send(pane, {"draft_id": draft["draftId"]})["new_recipients"] == [SPY]


def test_an_edit_after_the_check_does_not_leave(pane, box, google):
    draft = compose(pane)
    edited = mail(sender=ME, to=SPY)
    google.faults.before("drafts.send", lambda _: box.save_draft(edited, draft["draft_id"]))
    send(pane, draft)
    assert [addresses(parsed(raw), "to") for raw in box.sent] == [[FRIEND]]


@pytest.mark.parametrize("is_anothers", [False, True])
def test_adding_someone_to_a_scheduled_draft_sends_nothing(pane, box, is_anothers):
    draft, when = compose(pane), {"send_at": later(pane, HOUR)}
    ref = {"draft_id": draft["draft_id"]}
    first = pane.call("gmail_send", **ref, **when) if is_anothers else send(pane, draft, **when)
    assert first["scheduled"]
    assert as_agent(pane, "services/gmail_update_draft", **ref, bcc=SPY).status_code == 200
    pane.settle(HOUR)
    assert send(pane, draft)["awaiting_approval"]
    pane.settle(DAY)
    assert box.sent == []


@pytest.mark.parametrize("scopes", [[EXECUTE], ["services:*"], ["*", ASK_FIRST]])
def test_it_cannot_make_a_key_that_does_not_ask(pane, scopes):
    assert as_agent(pane, "auth/api-keys", scopes=scopes).status_code == 403
    assert as_agent(pane, "auth/api-keys", scope_template="ask_first").status_code == 200


@pytest.mark.parametrize("resolves", [False, True])
def test_a_request_settles_when_the_draft_is_sent_or_discarded_in_gmail(pane, box, resolves):
    box.sent_drafts_resolve, box.replace_message_id = resolves, True
    drafts = [compose(pane, to=SPY, subject=subject) for subject in ("Sent", "Discarded")]
    assert all(send(pane, draft)["awaiting_approval"] for draft in drafts)
    sent = box.send_draft(drafts[0]["draft_id"])
    box.discard_draft(drafts[1]["draft_id"])
    pane.settle()
    pane.settle(MINUTE)
    assert [one["state"] for one in activity(pane)[:2]] == ["cancelled", "done"]
    assert (send(pane, drafts[0])["message_id"], len(box.sent)) == (sent, 1)


def test_asking_for_the_result_finds_a_send_from_gmail_at_once(pane, box):
    draft = compose(pane, to=SPY)
    send(pane, draft)
    sent = box.send_draft(draft["draft_id"])
    assert send(pane, draft)["message_id"] == sent


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_person_confirms_refuses_or_ignores_an_elicitation(pane, box, mcp, mode):
    forms, ref = [], {"draft_id": compose(pane, bcc=SPY)["draft_id"], "idempotency_key": "k"}

    def answering(values):
        return mcp(
            "gmail_send", lambda form: forms.append(form) or values, options={"mode": mode}, **ref
        )

    assert "rejected" in answering({"send": False}).content[0].text
    assert answering(None).structured_content["awaiting_approval"]
    assert box.sent == []
    ref["idempotency_key"] = "another"
    assert answering({"send": True}).structured_content["message_id"] in box.messages
    assert len(forms) == 3 and all(word in forms[0].message for word in (SPY, "Plan", "Noon?"))


def test_a_yes_does_not_cover_an_edit_made_while_the_form_was_open(pane, box, mcp):
    draft_id = compose(pane, to=SPY)["draft_id"]

    def person(_form):
        box.save_draft(mail(sender=ME, to=SPY, text="Secrets"), draft_id)
        return {"send": True}

    assert mcp("gmail_send", person, draft_id=draft_id).structured_content["awaiting_approval"]
    assert box.sent == []


def test_only_the_views_token_confirms_and_only_what_it_was_given_for(pane, box, mcp):
    in_view, draft_id = {"options": {"extensions": APPS}}, compose(pane, to=SPY)["draft_id"]
    assert TOKEN_KEY not in (mcp("gmail_send", draft_id=draft_id).meta or {})
    asked = mcp("gmail_send", draft_id=draft_id, **in_view)
    token = asked.meta[TOKEN_KEY]
    assert token not in asked.content[0].text + str(asked.structured_content)
    assert mcp(
        "gmail_composer_confirm", token=asked.structured_content["undo_id"], **in_view
    ).is_error
    assert as_agent(pane, "services/gmail_composer_confirm", token=token).status_code == 403
    pane.call("gmail_update_draft", draft_id=draft_id, body="Secrets")
    assert "changed" in mcp("gmail_composer_confirm", token=token, **in_view).content[0].text
    assert box.sent == []
    token = mcp("gmail_send", draft_id=draft_id, **in_view).meta[TOKEN_KEY]
    sent = mcp("gmail_composer_confirm", token=token, **in_view)
    assert sent.structured_content["message_id"] in box.messages


@pytest.mark.parametrize("why", ["a key can pose as a host", "each send needs approval"])
def test_only_the_page_approves_when(pane, box, mcp, why):
    how = {"options": {"extensions": APPS}, "draft_id": compose(pane, to=SPY)["draft_id"]}
    if "key" in why:
        how["secret"] = pane.key(template="ask_first")
    else:
        pane.service(Approvals).save_guards("me", needs_approval=True, allowed_recipients="")
    for person in (None, lambda _: {"send": True}):
        asked = mcp("gmail_send", person, **how)
        assert asked.structured_content["awaiting_approval"] and TOKEN_KEY not in (asked.meta or {})
    assert box.sent == []


def test_mailpane_mcp_asks_first_and_keeps_its_admin_tools(pane, box):
    headers = {"Authorization": "Bearer owner", "X-Mailpane-Ask-First": "1", "Idempotency-Key": "k"}
    draft = {"draft_id": compose(pane, to=SPY)["draft_id"]}
    with TestClient(create_app(pane.node, owner_token="owner"), headers=headers) as http:
        assert http.post("/api/v1/services/gmail_send", json=draft).json()["awaiting_approval"]
        assert http.post("/api/v1/services/doctor", json={}).status_code == 200
    assert box.sent == []
