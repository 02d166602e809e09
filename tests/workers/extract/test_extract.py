import json
import tarfile
import threading
import zlib
from functools import partial

import pytest

from index.errors import Unavailable
from ingest.mime import part_bytes, read_body
from ingest.mime.body import walk
from tests.data import public_data
from workers import child_process
from workers.extract import documents
from workers.extract.errors import NoText
from workers.extract.text import Extractor

EXTRACTOR = Extractor()
attachment_text = partial(EXTRACTOR.text, None)


def make_pdf(*pages, annotation=b""):
    """Each page is its text, or a compressed content stream."""
    kids = b" ".join(b"%d 0 R" % (3 + 2 * n) for n in range(len(pages)))
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Count %d/Kids[%s]>>" % (len(pages), kids),
    ]
    for page in pages:
        if isinstance(page, str):
            page = zlib.compress(b"BT /F 12 Tf 50 700 Td (%s) Tj ET" % page.encode())
        objects += [
            b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents %d 0 R/Annots[%s]/Resources"
            b"<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>"
            % (len(objects) + 2, annotation),
            b"<</Filter/FlateDecode/Length %d>>stream\n%s\nendstream" % (len(page), page),
        ]
    body = b"".join(b"%d 0 obj\n%s\nendobj\n" % pair for pair in enumerate(objects, 1))
    return b"%PDF-1.4\n" + body + b"trailer<</Root 1 0 R>>\n%%EOF"


def read_pdf(data):
    return attachment_text("application/pdf", "a.pdf", data)


@pytest.mark.parametrize(
    ("mime_type", "filename", "data", "charset", "text"),
    [
        ("Text/Plain; x=y", "a", b"caf\xe9\r\n", "iso-8859-1", "café\n"),
        ("text/plain", "a", "Привет".encode("utf-16"), "", "Привет"),
        ("application/vnd.ms-excel", "a.csv", b"\xef\xbb\xbfa,b", "", "a,b"),
        ("application/octet-stream", "A.HTML ", b"<script>x</script><p>Hi", "", "Hi"),
        ("", "a.eml", b"Subject: Quote\r\n\r\nPrice is 40", "", "Subject: Quote\n\nPrice is 40"),
        ("text/calendar", "a.ics", b"no calendar", "", "no calendar"),
    ],
)
def test_the_name_or_the_type_picks_the_reader(mime_type, filename, data, charset, text):
    assert attachment_text(mime_type, filename, data, charset) == text


@pytest.mark.parametrize("file", [("application/octet-stream", "a.bin"), ("image/png", "a.txt")])
def test_a_file_of_another_kind_says_which_can_be_read(file):
    with pytest.raises(NoText, match="docx, xlsx"):
        attachment_text(*file, b"abc")


def test_a_pdf_is_read_page_by_page():
    assert read_pdf(make_pdf("The fee is 40", "")) == (
        "[Page 1]\nThe fee is 40\n\n[Page 2]\n[No text layer on this page.]"
    )


def test_what_was_typed_into_a_form_is_read():
    field = b"<</Subtype/Widget/FT/Tx/T(Name)/V(Ann Lee)/Rect[0 0 9 9]>>"
    assert read_pdf(make_pdf("Form", annotation=field)) == "Form\n[Form field] Name: Ann Lee"


def test_public_pdfs_give_their_text_or_say_why_not():
    folder = public_data("pdf")
    texts = {}
    for row in map(json.loads, (folder / "index.jsonl").read_text().splitlines()):
        data = (folder / row["file"]).read_bytes()
        if row["encrypted"]:
            with pytest.raises(NoText, match="password"):
                read_pdf(data)
        else:
            texts[row["file"]] = read_pdf(data)
    assert "Individual Income Tax Return" in texts["irs-1040-2024.pdf"]
    assert "[Page 4]" in texts["flat-4-pages.pdf"]
    without = {name for name, text in texts.items() if text == documents.NO_TEXT_LAYER}
    assert without == {"image-only.pdf", "empty-signature-field.pdf"}


@pytest.mark.parametrize("data", [b"", b"<html>", make_pdf("x")[:60]])
def test_a_damaged_pdf_is_refused(data):
    with pytest.raises(NoText, match="damaged, or is not a PDF"):
        read_pdf(data)


@pytest.mark.parametrize(
    ("holder", "limit", "value", "reason"),
    [
        (documents, "MAX_BYTES", 10, "larger"),
        (EXTRACTOR.children, "limits", documents.LIMITS._replace(seconds=0.001), "seconds"),
    ],
)
def test_a_pdf_past_a_limit_is_refused(monkeypatch, holder, limit, value, reason):
    monkeypatch.setattr(holder, limit, value)
    with pytest.raises(NoText, match=reason):
        read_pdf(make_pdf("x"))


def test_a_pdf_that_unpacks_past_the_memory_limit_is_refused(monkeypatch):
    monkeypatch.setattr(
        EXTRACTOR.children, "limits", documents.LIMITS._replace(memory_bytes=150 << 20)
    )
    assert read_pdf(make_pdf("small")) == "small"
    packer = zlib.compressobj(1)
    bomb = b"".join(packer.compress(b" " * (1 << 20)) for _ in range(160)) + packer.flush()
    with pytest.raises(NoText, match="memory"):
        read_pdf(make_pdf(bomb))


def test_a_long_pdf_says_where_it_was_cut(monkeypatch):
    monkeypatch.setattr(documents, "MAX_TEXT_CHARS", 6)
    text = read_pdf(make_pdf("first", "second", "third"))
    assert text.endswith("[Page 2]\ns\n\n[Cut at page 2 of 3. Download the rest.]")


def test_a_pdf_waits_for_a_free_child_and_then_gives_up(monkeypatch):
    monkeypatch.setattr(EXTRACTOR.children, "_turns", threading.Semaphore(0))
    monkeypatch.setattr(child_process, "MAX_WAIT_SECONDS", 0.01)
    with pytest.raises(Unavailable, match="Try again"):
        read_pdf(make_pdf("x"))


def calendar(*lines):
    lines = ["BEGIN:VCALENDAR", "METHOD:REQUEST", "BEGIN:VEVENT", *lines, "END:VEVENT"]
    return attachment_text("application/ics", "", "\r\n".join(lines).encode())


def test_an_invitation_says_what_when_where_and_who():
    assert calendar(
        "SUMMARY:Budget\\, round",
        "  two",
        "DTSTART;TZID=W. Europe Standard Time:20260504T090000",
        "DTEND:20260504T083000Z",
        "a broken line",
        "LOCATION:Room 4",
        'ORGANIZER;CN="Lee, Ann":MAILTO:ann@example.com',
        "ATTENDEE;PARTSTAT=ACCEPTED:mailto:bo@example.com",
        "BEGIN:VALARM",
        "DESCRIPTION:Reminder",
        "END:VALARM",
        "DESCRIPTION:One\\nTwo",
    ).split("\n") == [
        "Invitation",
        "",
        "Event: Budget, round two",
        "When: Monday 2026-05-04 09:00 (W. Europe Standard Time, UTC+02:00) "
        "to Monday 2026-05-04 08:30 (UTC)",
        "Where: Room 4",
        "Organizer: Lee, Ann <ann@example.com>",
        "Attendees: bo@example.com (accepted)",
        "Description: One",
        "Two",
    ]


@pytest.mark.parametrize(
    ("lines", "when"),
    [
        (["DTSTART;VALUE=DATE:20260504", "DTEND:20260505"], "Monday 2026-05-04, all day"),
        (
            ["DTSTART:20260504", "DTEND:20260506"],
            "Monday 2026-05-04 to Tuesday 2026-05-05, all day",
        ),
        (
            ["DTSTART:20260504T090000", "DURATION:PT90M"],
            "Monday 2026-05-04 09:00 (local time) for 1:30:00",
        ),
        (["DTSTART;TZID=../Mars:20260504T090000"], "Monday 2026-05-04 09:00 (../Mars)"),
        (["DTSTART:20261399T090000"], "20261399T090000"),
    ],
)
def test_times_are_spelled_out_as_far_as_they_make_sense(lines, when):
    assert calendar(*lines).endswith(f"When: {when}")


def test_public_invitations_are_summarised():
    texts = []
    with tarfile.open(public_data("kinds/calendar-invites.tar.gz")) as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            raw = archive.extractfile(member).read()
            for part in walk(read_body(raw).root):
                if part.mime_type in ("text/calendar", "application/ics"):
                    texts.append(attachment_text(part.mime_type, "", part_bytes(raw, part.part_id)))
    assert len(texts) >= 3
    assert all("Event: " in text and "When: " in text for text in texts)
