import asyncio
import base64
import json
import re
from email.message import EmailMessage

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from api.app import create_app
from api.mcp.budget import MAX_CHARACTERS
from index.clock import DAY
from tests.api.transports.toy import serving
from tests.pane import mail
from tests.workers.extract.test_extract import make_pdf

PNG = b"\x89PNG\r\n\x1a\n" + bytes(40)


@pytest.fixture
def over_mcp(pane):
    """Calls a tool through the official client, and holds every result to the cap."""

    async def session(url, tool, arguments):
        async with (
            httpx2.AsyncClient(headers={"X-API-KEY": pane.key()}, trust_env=False) as http,
            Client(streamable_http_client(f"{url}/mcp?toolsets=all", http_client=http)) as client,
        ):
            return await (client.call_tool(tool, arguments) if tool else client.list_tools())

    def call(tool=None, *, capped=True, **arguments):
        result = asyncio.run(session(url, tool, arguments))
        if tool:
            assert not result.is_error, result.content
            sizes = (
                result.content[0].text,
                json.dumps(result.structured_content, ensure_ascii=False),
            )
            assert (max(map(len, sizes)) <= MAX_CHARACTERS) == capped
        return result

    with serving(create_app(pane.node)) as url:
        yield call


def deliver_thread(box, mails, labels=("INBOX",), days_apart=0.001):
    times = [box.clock() - DAY * days_apart * n for n in range(len(mails), 0, -1)]
    return [
        box.deliver(raw, labels, thread_id="a1", received_ms=int(seconds * 1000))
        for raw, seconds in zip(mails, times, strict=True)
    ]


def test_a_word_in_the_last_of_many_messages_leads_to_it_and_to_the_true_count(pane, box, over_mcp):
    texts = [f"Reply {n}. " + "More talk. " * 600 for n in range(13)] + ["We chose teal."]
    ids = deliver_thread(box, [mail("Paint", text) for text in texts])
    pane.settle()
    [row] = over_mcp("search_mailbox", query="teal").structured_content["rows"]
    assert row["messageId"] == ids[-1]
    thread = over_mcp("gmail_get_thread", thread_id=row["threadId"]).structured_content
    shown = [message["body_text"] for message in thread["messages"]]
    assert thread["message_count"] == len(shown) == 14
    assert shown[-4:] == [text.strip() for text in texts[-4:]]
    assert "cut" in thread["warnings"][0]

    start, offset = re.fullmatch(r"(.*)\n\[Cut.*textOffset=(\d+)\.\]", shown[0], re.S).groups()
    rest = over_mcp("get_message", messageId=ids[0], textOffset=int(offset)).structured_content
    assert start + rest["text"] == texts[0].strip()
    whole = pane.call("gmail_get_thread", thread_id="a1")
    assert [one["body_text"] for one in whole["messages"]] == [text.strip() for text in texts]


def test_of_a_very_long_thread_the_oldest_messages_are_left_out_and_named(pane, box, over_mcp):
    ids = deliver_thread(box, [mail("Talk", f"語 {n} " * 100 + "end") for n in range(100)])
    pane.settle()
    thread = over_mcp("gmail_get_thread", thread_id="a1").structured_content
    shown = [message["message_id"] for message in thread["messages"]]
    assert thread["message_count"] == 100 > len(shown) > 20
    assert shown == ids[-len(shown) :]
    assert all(message["body_text"].endswith("end") for message in thread["messages"][-20:])
    assert ids[-len(shown) - 1] in thread["warnings"][0]


@pytest.mark.parametrize("heavy", ["to", "subject", "files"])
def test_long_headers_do_not_cost_the_newest_text_or_the_other_messages(pane, box, over_mcp, heavy):
    text = "The decision. " * 500 + "End"
    if heavy == "files":
        raw = mail(text=text, files=[(f"scan {n}.tif", "image/tiff", b"x") for n in range(300)])
    else:
        crowd = ", ".join(f"someone.or.other{n}@example.org" for n in range(1500))
        raw = f"From: ana@example.org\n{heavy}: {crowd}\n\n{text}".encode()
    deliver_thread(box, [mail(text="First"), raw, raw])
    pane.settle()
    thread = over_mcp("gmail_get_thread", thread_id="a1").structured_content
    assert [message["body_text"] for message in thread["messages"]] == ["First", text, text]


def test_a_huge_ticket_comes_as_compact_text_in_pieces_that_join_up(pane, box, over_mcp):
    cell = '<td style="padding:4px 12px;font:13px Arial,sans-serif;color:#222">{}</td>'.format
    rows = "".join(f"<tr>{cell(f'Fare rule {n}')}{cell(f'“Seat” {n}A')}</tr>" for n in range(2500))
    [id] = deliver_thread(box, [mail("Ticket", "", html=f"<table>{rows}</table>")])
    pane.settle()
    [message] = over_mcp("gmail_get_thread", thread_id="a1").structured_content["messages"]
    assert message["body_text"].startswith("Fare rule 0 | “Seat” 0A\n")
    assert "textOffset=" in message["body_text"][-50:]
    pieces, offset = [], 0
    while offset is not None:
        page = over_mcp("get_message", messageId=id, textOffset=offset).structured_content
        pieces.append(page["text"])
        offset = page["nextTextOffset"]
    assert len(pieces) > 1
    assert "".join(pieces) == pane.call("get_message", messageId=id)["text"]


def test_a_model_gets_a_files_text_or_picture_and_its_bytes_only_if_it_asks(pane, box, over_mcp):
    pdf = make_pdf("The fee is 75 euros") + b"\n" * 2_000_000
    files = [
        ("fees.pdf", "application/pdf", pdf),
        ("logo.png", "image/png", PNG),
        ("rows.csv", "text/csv", b"1,2\n" * 15_000),
    ]
    id = box.deliver(mail(files=files))
    pane.settle()
    fees = over_mcp("get_attachment", messageId=id, partId="1")
    assert fees.structured_content["text"] == "The fee is 75 euros"
    assert len(fees.content[0].text) < 1000
    picture = over_mcp("get_attachment", messageId=id, partId="2").content[1]
    assert (picture.mime_type, base64.b64decode(picture.data)) == ("image/png", PNG)
    rows = over_mcp("get_attachment", messageId=id, partId="3").structured_content
    assert rows["nextTextOffset"] == len(rows["text"]) > 20_000
    raw = over_mcp("gmail_get_attachment", capped=False, message_id=id, attachment_id="3")
    assert base64.b64decode(raw.structured_content["data_base64"]) == files[2][2]


def test_a_page_of_long_subjects_is_cut_and_goes_on_where_it_stopped(pane, box, over_mcp):
    ids = deliver_thread(box, [mail("word " * 300) for _ in range(40)])
    pane.settle()
    seen, offset = [], 0
    while offset is not None:
        page = over_mcp("search_mailbox", query="word", limit=50, offset=offset).structured_content
        assert len(page["rows"]) < 40
        seen, offset = seen + [row["messageId"] for row in page["rows"]], page["nextOffset"]
    assert seen == ids[::-1]


def test_the_tools_that_read_mail_call_it_untrusted(over_mcp):
    described = {tool.name: tool.description for tool in over_mcp().tools}
    for name in "gmail_get_thread get_message get_attachment gmail_get_attachment".split():
        assert "untrusted" in described[name], name
    assert "untrusted" in described["search_mailbox"]


def test_a_threads_old_messages_are_fetched_or_else_counted_and_warned_of(google, pane):
    account = google.add_mailbox("me@example.com")
    deliver_thread(account, [mail(text=f"No. {n}") for n in range(3)], [], days_apart=60)
    pane.link(account)
    google.faults.down = True
    thread = pane.call("gmail_get_thread", thread_id="a1")
    assert [message["body_text"] for message in thread["messages"]] == ["No. 2"]
    assert thread["message_count"] == 3
    assert "could not be fetched" in thread["warnings"][0]
    google.faults.clear()
    pane.clock.advance(120)
    thread = pane.call("gmail_get_thread", thread_id="a1")
    assert [message["body_text"] for message in thread["messages"]] == ["No. 0", "No. 1", "No. 2"]
    assert thread["warnings"] == []


def test_a_draft_stands_apart_and_quotes_go_when_asked(pane, box):
    said = "On Mon, 3 Jun 2024, Bo <bo@example.org> wrote:"
    html = f"<p>Yes</p><div>{said}</div><blockquote>Coming?</blockquote>"
    deliver_thread(box, [mail(text=f"Yes\n\n{said}\n> Coming?", html=html)])
    pane.settle()
    pane.call("gmail_reply_to_thread", thread_id="a1", body="Good")
    thread = pane.call("gmail_get_thread", thread_id="a1", strip_quoted_replies=True)
    [message] = thread["messages"]
    assert (message["body_text"], message["from"]) == ("Yes", "Ana <ana@example.org>")
    assert "Yes" in message["body_html"] and "Coming?" not in message["body_html"]
    assert thread["draft"]["body"].startswith("Good")


def test_inline_pictures_are_fetched_only_when_asked_for(pane, box):
    message = EmailMessage()
    message.set_content('<img src="cid:logo@x">', subtype="html")
    message.add_related(PNG, "image", "png", cid="<logo@x>")
    [id] = deliver_thread(box, [message.as_bytes()])
    pane.settle()
    [plain] = pane.call("gmail_get_thread", thread_id="a1")["messages"]
    assert (plain["attachments"][0]["data"], box.fetched[id]) == (None, 1)
    [full] = pane.call("gmail_get_thread", thread_id="a1", include_attachment_data=True)["messages"]
    encoded = base64.b64encode(PNG).decode()
    assert full["attachments"][0]["data"] == encoded
    assert f'src="data:image/png;base64,{encoded}"' in full["body_html"]


def test_another_users_thread_is_not_found(google, pane, box):
    deliver_thread(box, [mail()])
    pane.link(google.add_mailbox("bo@example.com"), "bo")
    assert pane.call("gmail_get_thread", thread_id="a1")["message_count"] == 1
    pane.refusal(404, "gmail_get_thread", user="bo", thread_id="a1")
