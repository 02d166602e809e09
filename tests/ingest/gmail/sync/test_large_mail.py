"""A large message is indexed without its attachments, and reads as if it had come whole."""

import random
from email.message import EmailMessage

import pytest

from ingest.gmail.sync import fetch
from ingest.mime import parse_mail
from ingest.mime.body import walk
from tests.pane import ME, mail

FILE = random.Random(0).randbytes(300_000)
PDF = ("Überblick – 2026.pdf", "application/pdf", FILE)


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(fetch, "MOST_BYTES_EACH", 100_000)
    monkeypatch.setattr(fetch, "MOST_BYTES", 200_000)


def in_latin_1():
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = "Zoë <z@example.org>", ME, "Café"
    message.set_content("Voilà, déjà prêt.", charset="iso-8859-1", cte="quoted-printable")
    message.add_attachment(FILE, "image", "png", filename="a.png", cid="<logo>")
    return message.as_bytes()


def forwarded():
    message, inner = EmailMessage(), EmailMessage()
    message["From"], message["To"], inner["Subject"] = "z@example.org", ME, "Inner"
    inner.set_content("Said earlier.")
    inner.add_attachment(FILE, "application", "pdf", filename="inner.pdf")
    message.set_content("See below.")
    message.add_attachment(inner)
    return message.as_bytes()


def outline(parsed):
    parts = walk(parsed.body.root, into_mail=True)
    return [(p.part_id, p.mime_type, p.filename, p.filename and p.size) for p in parts]


MESSAGES = {
    "a file": mail("Résumé", "Can you look?", files=[PDF], list_id="<all.example.org>"),
    "HTML and two files": mail(
        html="<p>Hi <b>you</b></p>", files=[PDF, ("a.txt", "text/plain", b"A")]
    ),
    "another charset": in_latin_1(),
    "a forwarded message": forwarded(),
    "long text": mail("Log", FILE.hex("\n", 30)),
}


@pytest.mark.parametrize("name", MESSAGES)
def test_it_is_indexed_as_the_whole_message_would_be(pane, box, name):
    id = box.deliver(MESSAGES[name])
    pane.settle()
    index = pane.mailbox(box).index
    with index.reader.open() as files:
        [stored] = files.bodies.parsed([files.bodies.cards_by_id([id])[id].key]).values()
    whole = parse_mail(MESSAGES[name])
    assert (stored.text, stored.envelope) == (whole.text, whole.envelope)
    assert outline(stored) == outline(whole)


def test_its_file_is_fetched_only_when_asked_for(pane, box):
    downloads = pane.mailbox(box).provider.client.quota.downloads
    room = downloads.room(1)
    ids = [box.deliver(MESSAGES["a file"]) for _ in range(10)]
    pane.settle()
    assert pane.call("show_inbox", filter="all")["total"] == 10
    assert room - downloads.room(1) < 2 * len(FILE)
    [file] = pane.call("get_message", messageId=ids[0])["attachments"]
    got = pane.call("gmail_get_attachment", message_id=ids[0], attachment_id=file["partId"])
    assert got["size"] == len(FILE)
