import asyncio
import base64
import json
from contextlib import asynccontextmanager
from email import message_from_bytes, policy

import httpx2
import mcp_types as types
import pytest
from mcp import Client
from mcp.client import advertise
from mcp.client.streamable_http import streamable_http_client
from mcp.server.apps import APP_MIME_TYPE, EXTENSION_ID

from api.app import create_app
from api.mcp.budget import MAX_CHARACTERS
from api.tools.pdf.signing import TOKEN_KEY
from index.state.api_keys import ASK_FIRST, EXECUTE, WRITE
from tests.api.access.people import App, Browser
from tests.api.transports.toy import serving
from tests.pane import PUBLIC_URL, mail
from tests.workers.pdf import poppler
from tests.workers.pdf.samples import application, encrypted, pdf, text_field, words
from workers.pdf.documents import Documents
from workers.pdf.shapes import SetField, Spot, Viewing
from workers.pdf.signing import Signing

pytestmark = pytest.mark.both_databases


APPS = [advertise(EXTENSION_ID, {"mimeTypes": [APP_MIME_TYPE]})]
IN_FIELD = {"field_name": "sign here"}
each_era = pytest.mark.parametrize("mode", ["auto", "legacy"])


@pytest.fixture
def receive(pane, box):
    def source(content):
        message_id = box.deliver(mail(files=[("Lease.PDF", "application/pdf", content)]))
        pane.settle()
        return {"type": "gmail_attachment", "message_id": message_id, "attachment_id": "1"}

    return source


@pytest.fixture
def doc(pane, receive):
    return pane.call("pdf_open", source=receive(application()))["doc_id"]


@pytest.fixture
def mcp(pane):
    """Calls one tool through a real MCP client, as an app that asks before it sends.

    `person` answers elicitations.
    """
    usual = app_token(pane, ASK_FIRST)

    @asynccontextmanager
    async def connect(token=usual, **options):
        headers = {"Authorization": f"Bearer {token}"}
        async with (
            httpx2.AsyncClient(headers=headers, trust_env=False) as http,
            Client(streamable_http_client(url + "/mcp", http_client=http), **options) as client,
        ):
            yield client

    def call(name, arguments, person=None, **options):
        async def answer(_context, form):
            values = person(form)
            return types.ElicitResult(action="accept" if values else "decline", content=values)

        async def session():
            async with connect(elicitation_callback=person and answer, **options) as client:
                return await client.call_tool(name, arguments)

        return asyncio.run(session())

    with serving(create_app(pane.node)) as url:
        yield call


def app_token(pane, scope):
    return App(pane).connect(Browser(pane).as_user("me"), scope=scope)["access_token"]


def set_field(name, value):
    return {"op": "set_field", "name": name, "value": value}


def attempts(pane, doc):
    found = pane.call("pdf_read", doc_id=doc)["signing_attempts"]
    return [(one["outcome"], one["record"]["channel"]) for one in found]


def test_a_form_is_filled_signed_and_sent_back(pane, box, doc, mcp):
    ops = [set_field("f1", "Жанна"), set_field("f2", 1815), set_field("c1", True)]
    edited = pane.call("pdf_edit", doc_id=doc, ops=ops, render_pages=[1])
    assert [field["value"] for field in edited["fields"]] == ["Жанна", "1815", "/Yes", None]
    assert base64.b64decode(edited["page_images"][0]["data_base64"]).startswith(b"\x89PNG")
    asked = {"doc_id": doc, "placement": IN_FIELD}
    mcp("pdf_request_signature", asked, lambda _: {"full_name": "Jeanne", "consent": True})
    thread_id = pane.call("show_inbox")["rows"][0]["threadId"]
    draft_id = pane.call("gmail_reply_to_thread", thread_id=thread_id, body="Signed.")["draft_id"]
    destination = {"type": "gmail_draft", "draft_id": draft_id}
    exported = pane.call("pdf_export", doc_id=doc, destination=destination)
    assert (exported["status"], exported["filename"]) == ("signed", "Lease-signed.pdf")
    pane.call("gmail_send", draft_id=draft_id)
    pane.settle(60)
    (sent,) = [one for id, one in box.messages.items() if "SENT" in box.labels(id)]
    (file,) = message_from_bytes(sent.raw(), policy=policy.default).iter_attachments()
    assert poppler.signatures(file.get_content())[0]["intact"]
    assert {"Жанна", "Jeanne"} <= set(poppler.text(file.get_content()).split())


def test_bad_input_gets_a_refusal_that_says_why(pane, receive, doc):
    locked = receive(encrypted(application(), "sesame"))
    assert "password" in pane.refusal(422, "pdf_open", source=locked)
    assert pane.call("pdf_open", source=locked, password="sesame")["has_acroform"]
    assert "not a PDF" in pane.refusal(422, "pdf_open", source=receive(b"hello"))
    assert "no page 2" in pane.refusal(422, "pdf_read", doc_id=doc, render_pages=[2])
    assert "name and value" in pane.refusal(422, "pdf_edit", doc_id=doc, ops=[{"op": "set_field"}])
    for placement in (IN_FIELD | {"page": 1}, {"page": 1, "x": 0}, {"field_name": "f1"}, None):
        assert "page" in pane.refusal(422, "pdf_request_signature", doc_id=doc, placement=placement)
    assert "no draft" in pane.refusal(404, "pdf_export", doc_id=doc, destination={"draft_id": "r1"})


def test_another_user_cannot_reach_a_document(pane, doc):
    for name, arguments in {
        "pdf_read": {},
        "pdf_edit": {"ops": [set_field("f1", "Bob")]},
        "pdf_request_signature": {"placement": IN_FIELD},
        "pdf_export": {"destination": {"draft_id": "r1"}},
        "pdf_signer_document": {},
        "pdf_signer_sign": {"typed_name": "Bob"},
        "pdf_signer_cancel": {},
    }.items():
        assert "no document" in pane.refusal(404, name, user="bob", doc_id=doc, **arguments)


def test_rest_gets_a_link_and_cannot_sign_even_with_the_token(pane, doc, mcp):
    asked = pane.call("pdf_request_signature", doc_id=doc, placement=IN_FIELD)
    assert asked["status"] == "awaiting_user_signature"
    assert f"{PUBLIC_URL}/sign/{doc} " in asked["guidance"]
    token = mcp("pdf_request_signature", {"doc_id": doc}, extensions=APPS).meta[TOKEN_KEY]
    pane.refusal(403, "pdf_signer_sign", doc_id=doc, typed_name="Me", consent=True, token=token)
    assert pane.call("pdf_request_signature", doc_id=doc, cancel=True)["status"] == "open"
    assert attempts(pane, doc) == [("refused", "rest"), ("cancelled", "rest")]


def test_a_server_that_cannot_seal_says_so_and_leaves_the_document_open(pane, doc, tmp_path):
    pane.restart(pdf_certificate=tmp_path / "absent.p12")
    asked = pane.call("pdf_request_signature", doc_id=doc, placement=IN_FIELD)
    assert asked["status"] == "signing_unavailable"
    assert pane.call("pdf_read", doc_id=doc)["status"] == "open"


@each_era
def test_the_view_signs_with_a_token_that_only_meta_carries(pane, doc, mcp, mode):
    def view(name, **arguments):
        return mcp(name, {"doc_id": doc, **arguments}, extensions=APPS, mode=mode)

    asked = view("pdf_request_signature", placement=IN_FIELD)
    token = asked.meta[TOKEN_KEY]
    assert token not in asked.model_dump_json(exclude={"meta"})
    shown = view("pdf_signer_document")
    assert token not in shown.model_dump_json()
    assert shown.structured_content["stamp_rect"] == [100, 40, 300, 80]
    assert view("pdf_signer_sign", typed_name="Me", consent=True).is_error
    signed = view("pdf_signer_sign", typed_name="Me", consent=True, token=token)
    assert signed.structured_content["signed_by"] == "Me"
    assert attempts(pane, doc) == [("refused", "app"), ("signed", "app")]


def test_keys_and_apps_that_may_not_send_are_led_to_the_page_and_cannot_sign(pane, doc, mcp):
    def agree(_form):
        return {"full_name": "Anyone", "consent": True}

    asked = {"doc_id": doc, "placement": IN_FIELD}
    token = mcp("pdf_request_signature", asked, extensions=APPS).meta[TOKEN_KEY]
    sign = {"doc_id": doc, "typed_name": "Anyone", "consent": True, "token": token}
    keys = [pane.key(template=template) for template in ("no_send", "standard", "admin")]
    for secret in (*keys, app_token(pane, WRITE)):
        for host in ({"extensions": APPS}, {"person": agree}):
            result = mcp("pdf_request_signature", asked, token=secret, **host)
            assert TOKEN_KEY not in (result.meta or {})
            assert result.structured_content["status"] == "awaiting_user_signature"
            assert f"signs it at {PUBLIC_URL}/sign/{doc} " in result.structured_content["guidance"]
        refused = mcp("pdf_signer_sign", sign, agree, token=secret, extensions=APPS)
        assert refused.meta["mailpane/status"] == 403
        assert f"{PUBLIC_URL}/sign/{doc}" in refused.content[0].text
    assert attempts(pane, doc) == [("refused", "agent")] * 4
    signed = mcp("pdf_signer_sign", sign, token=app_token(pane, EXECUTE), extensions=APPS)
    assert signed.structured_content["status"] == "signed"


def test_on_mcp_an_unknown_argument_stops_a_change_and_is_named_by_a_read(doc, mcp):
    refused = mcp("pdf_edit", {"doc_id": doc, "ops": [set_field("f1", "A") | {"size": 8}]})
    assert refused.is_error and "Did you mean font_size?" in refused.content[0].text
    mcp("pdf_request_signature", {"doc_id": doc, "placement": IN_FIELD})
    for name in ("pdf_read", "pdf_signer_document"):
        read = mcp(name, {"doc_id": doc, "colour": "red"}, extensions=APPS)
        assert "colour was ignored" in read.structured_content["warnings"][0]


@each_era
def test_a_host_that_can_ask_confirms_the_views_signature(pane, doc, mcp, mode):
    for values, status in ((None, "declined"), ({"consent": True}, "signed")):
        asked = mcp(
            "pdf_request_signature", {"doc_id": doc, "placement": IN_FIELD}, extensions=APPS
        )
        sign = {"doc_id": doc, "typed_name": "Me", "consent": True, "token": asked.meta[TOKEN_KEY]}
        done = mcp("pdf_signer_sign", sign, lambda _, v=values: v, extensions=APPS, mode=mode)
        assert done.structured_content["status"] == status
    last = pane.call("pdf_read", doc_id=doc)["signing_attempts"][-1]
    assert last["record"]["confirmed_via_elicitation"]


@each_era
def test_without_views_the_person_is_asked_or_else_gets_the_link(pane, doc, mcp, mode):
    def ask(person, **more):
        asked = {"doc_id": doc, "placement": IN_FIELD, **more}
        result = mcp("pdf_request_signature", asked, person, mode=mode)
        assert TOKEN_KEY not in (result.meta or {})
        return result.structured_content["status"]

    def agree(form):
        assert "Lease.PDF" in form.message
        return {"full_name": "Me", "consent": True}

    assert ask(None) == "awaiting_user_signature"
    assert ask(lambda _: None) == "signing_declined"
    assert ask(lambda _: {"full_name": "Me", "consent": False}) == "signing_declined"
    assert pane.call("pdf_read", doc_id=doc)["status"] == "open"
    assert [ask(agree, idempotency_key="once") for _ in range(2)] == ["signed"] * 2
    assert attempts(pane, doc) == [("cancelled", "elicitation")] * 2 + [("signed", "elicitation")]


@each_era
def test_an_answer_does_not_sign_a_document_that_changed_meanwhile(pane, doc, mcp, mode):
    node = pane.node

    def slow_person(_form):
        node.services[Signing].cancel(
            node.services[Documents].store.get("me", doc), "rest", "other"
        )
        changed, _ = node.services[Documents].edit("me", doc, [SetField("f1", "More")], Viewing())
        node.services[Signing].request(changed, Spot("sign here"))
        return {"full_name": "Me", "consent": True}

    result = mcp(
        "pdf_request_signature", {"doc_id": doc, "placement": IN_FIELD}, slow_person, mode=mode
    )
    assert result.is_error and "changed after it was shown" in result.content[0].text


def test_on_mcp_pictures_are_image_blocks_even_in_a_replay(receive, mcp):
    asked = {"source": receive(application()), "render_pages": [1], "idempotency_key": "once"}
    first, again = mcp("pdf_open", asked), mcp("pdf_open", asked)
    assert [block.type for block in first.content] == ["text", "image"]
    assert first.structured_content["page_images"] == []
    assert (again.content, again.structured_content) == (first.content, first.structured_content)


def test_a_model_can_page_through_a_long_form(pane, receive, mcp):
    names = [f"question {n}" for n in range(300)]
    form = pdf(*(text_field(name, more=f"/TU ({'Say more. ' * 12})") for name in names))
    result = mcp("pdf_open", {"source": receive(form)}).structured_content
    doc, seen = result["doc_id"], result["fields"]
    assert f"offset={len(seen)}" in result["warnings"][0]
    while result.get("next_offset", True):
        result = mcp("pdf_read", {"doc_id": doc, "offset": len(seen)}).structured_content
        assert len(json.dumps(result)) <= MAX_CHARACTERS
        seen += result["fields"]
    assert [field["name"] for field in seen] == names
    edited = mcp("pdf_edit", {"doc_id": doc, "ops": [set_field(names[-1], "No")]})
    assert [field["value"] for field in edited.structured_content["fields"]] == ["No"]


def test_long_text_is_read_in_parts(pane, receive):
    lines = "".join(words(f"line {n}", 10, 7000 - 14 * n) for n in range(450))
    opened = pane.call(
        "pdf_open", source=receive(pdf(content=lines, page="/MediaBox [0 0 99 7020]"))
    )
    assert (len(opened["text_layout"]), opened["text_layout_truncated"]) == (400, True)
    rest = pane.call("pdf_read", doc_id=opened["doc_id"], part="text", offset=400)
    assert [line["text"] for line in rest["text_layout"]] == [f"line {n}" for n in range(400, 450)]
    assert rest["next_offset"] is None
