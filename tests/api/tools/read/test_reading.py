import os
from random import Random

import pytest

from benchmarks.kinds import archive
from index.clock import DAY
from ingest.mime import limits
from tests.data import public_data
from tests.ingest.mime.test_limits import PIECES
from tests.ingest.mime.test_reading import multipart, part
from tests.pane import mail

HEAD = b"From: Ana <ana@example.org>\r\nTo: me@example.com\r\nSubject: Hello\r\n"


@pytest.fixture
def read(pane, box):
    def read(raw, **arguments):
        id = box.deliver(raw)
        pane.settle()
        return pane.call("get_message", inboxId=box.inbox_id, messageId=id, **arguments)

    return read


def test_japanese_is_read_and_found_in_any_charset(pane, read):
    for codec in ("iso-2022-jp", "utf-8"):
        body = part(f"text/plain; charset={codec}", "会議は明日です".encode(codec))
        assert read(HEAD + body)["text"] == "会議は明日です"
    assert pane.call("search_mailbox", query="明日")["total"] == 2


def test_html_mail_reads_as_more_than_its_lists_footer(read):
    body = multipart(
        "mixed", part("text/html", "<p>We <b>move</b>.</p>"), part("text/plain", "List")
    )
    assert read(HEAD + body)["text"] == "We move.\n\nList"


def test_what_only_the_html_says_is_read_and_found(pane, read):
    message = read(mail("Plans", "Open this in a browser", html="<p>Dinner on 3 May at 19:00</p>"))
    assert message["text"] == "Dinner on 3 May at 19:00"
    assert pane.subjects("search_mailbox", query='"3 May" 19:00') == ["Plans"]


def test_attached_mail_is_marked_readable_and_found_and_outlives_stripping(pane, read):
    text = "See below\n\nOn Mon, 3 Jun 2024, Bo <bo@example.org> wrote:\n> How much?"
    own = multipart("related", multipart("alternative", part("text/plain", text)))
    attached = part("message/rfc822", mail("Offer", "Price is 40", sender="cy@example.org"))
    message = read(HEAD + multipart("mixed", own, attached), stripQuoted=True)
    assert message["snippet"] == "See below"
    assert message["text"].startswith("See below\n\n[Attached message]\nFrom: cy@example.org")
    assert message["text"].endswith("Price is 40\n[End of attached message]")
    [file] = message["attachments"]
    opened = pane.call("get_attachment", messageId=message["messageId"], partId=file["partId"])
    assert opened["text"].endswith("Price is 40")
    assert pane.subjects("search_mailbox", query="price") == ["Hello"]


def test_a_held_message_is_read_whole_with_gmail_down(google, pane, read):
    text = "A line of text.\n" * 10_000 + "End"
    id = read(mail(text=text, cc="Zoë <zoe@example.org>"))["messageId"]
    google.faults.down = True
    message = pane.call("get_message", messageId=id)
    assert (message["text"], message["nextTextOffset"]) == (text, None)
    assert message["cc"] == [{"name": "Zoë", "address": "zoe@example.org"}]
    assert pane.call("get_message", messageId=id, textOffset=len(text) - 3)["text"] == "End"


def old_mail(google, pane, address="me@example.com"):
    account = google.add_mailbox(address)
    id = account.deliver(mail("Old"), [], received_ms=int((google.clock() - 400 * DAY) * 1000))
    pane.link(account)
    assert not account.fetched
    return account, id


def test_old_mail_is_fetched_once_when_it_is_asked_for(google, pane):
    account, id = old_mail(google, pane)
    google.faults.down = True
    assert "Try again" in pane.refusal(503, "get_message", messageId=id)
    google.faults.clear()
    pane.clock.advance(120)
    assert [pane.call("get_message", messageId=id)["subject"] for _ in range(2)] == ["Old"] * 2
    assert account.fetched == {id: 1}


def test_old_mail_that_was_deleted_meanwhile_is_not_found(google, pane):
    account, id = old_mail(google, pane)
    account.delete(id)
    assert id in pane.refusal(404, "get_message", messageId=id)


def test_an_inbox_that_is_out_of_reach_does_not_hide_anothers_old_mail(google, pane):
    syncing = google.add_mailbox("me@work.example")
    account = google.add_mailbox("me@example.com")
    id = account.deliver(mail("Old"), [], received_ms=1_000_000_000_000)
    pane.link(syncing, settle=False)
    pane.clock.advance(1)
    pane.link(account, settle=False)
    google.faults.fail("messages.get", 503)
    assert pane.call("get_message", messageId=id)["subject"] == "Old"


@pytest.mark.parametrize("tool", ["get_message", "get_message_html", "attachment_link"])
def test_another_users_message_is_not_found(google, pane, box, read, tool):
    id = read(mail(files=[("a.txt", "text/plain", b"a")]))["messageId"]
    pane.link(google.add_mailbox("bo@example.com"), "bo")
    pane.refusal(404, tool, user="bo", messageId=id, partId="1")
    pane.refusal(404, tool, user="bo", inboxId=box.inbox_id, messageId=id, partId="1")


def test_mail_past_a_limit_is_listed_by_its_headers_and_says_why(pane, read, monkeypatch):
    nested = part("text/plain", "Deep")
    for level in range(limits.MAX_DEPTH + 1):
        nested = multipart("mixed", nested, boundary=f"b{level}x")
    assert "nested more than 40" in read(HEAD + nested)["text"]
    monkeypatch.setattr("ingest.mime.tree.MAX_MESSAGE_BYTES", 1_000_000)
    large = read(HEAD + part("application/pdf", bytes(1_000_001)))
    assert "larger than 1 MB" in large["text"]
    pane.refusal(413, "get_attachment", messageId=large["messageId"], partId="root")
    assert pane.subjects("search_mailbox", query="from:ana") == ["Hello"] * 2


def test_no_message_stops_a_sync_or_is_a_server_error(pane, box):
    random = Random(3)
    starts = [b"", b"A: b", HEAD.strip(), b"Content-Type: text/html\n\n", b"Content-Type: a/b"]
    for n in range(60):
        pieces = [
            random.choice([*PIECES, random.randbytes(3)]) for _ in range(random.randrange(50))
        ]
        box.deliver(random.choice(starts) + b"".join(pieces), thread_id=f"{n // 6:x}")
    pane.settle()
    pane.assert_mirrors(box)
    assert len(pane.call("gmail_list_inbox", limit=100)["messages"]) == 60
    for id in box.messages:
        message = pane.call("get_message", messageId=id, stripQuoted=True)
        pane.call("get_message_html", messageId=id, stripQuoted=True)
        for file in message["attachments"]:
            url = pane.call("get_attachment", messageId=id, partId=file["partId"])["url"]
            assert len(pane.http.get(url).content) == file["size"]
    for n in range(10):
        thread = pane.call("gmail_get_thread", thread_id=f"{n:x}", include_attachment_data=True)
        assert thread["message_count"] == 6


def test_public_mail_of_every_kind_opens(pane, box):
    """A sample of each set. With OPEN_EVERY_MESSAGE=1, all 4,261, which takes over a minute."""
    for path in public_data("kinds").glob("*.tar.gz"):
        raws = list(archive(path.parents[1], path.name.removesuffix(".tar.gz")))
        step = 1 if os.environ.get("OPEN_EVERY_MESSAGE") else len(raws) // 15 + 1
        for raw in raws[::step]:
            box.deliver(raw)
    pane.settle()
    assert len(box.messages) > 100
    for id in box.messages:
        message = pane.call("get_message", messageId=id)
        assert message["text"] or message["subject"], id
        html = pane.call("get_message_html", messageId=id)["html"]
        assert html.startswith("<!doctype html>") and "<script" not in html, id
