"""Written mail is checked with the standard library's parser, which the code does not use."""

import email
import email.policy
import re
import tarfile
from dataclasses import replace
from email.header import decode_header
from email.message import EmailMessage

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from index.errors import Invalid, TooLarge
from index.records import Address, Alias
from ingest.compose import Attachment, Letter, forward, read_letter, replies, write_letter
from ingest.compose.sections import Sections, joined, split
from ingest.compose.words import Words
from ingest.mime import html_to_text, read_body
from tests.data import public_data

NOW = 1_777_885_200.0
ME, SALES = Address("Me", "me@example.com"), Address("Sales", "sales@example.com")
MINE = [Alias(one.name, one.address) for one in (ME, SALES)]
ANN = Address("Ann", "Ann@example.org")
PNG = b"\x89PNG\r\n\x1a\n\0"


def written(letter):
    raw = write_letter(letter, NOW)
    assert raw.isascii() and b"\0" not in raw
    assert max(map(len, raw.splitlines())) <= 998
    return raw


def parsed(letter):
    return email.message_from_bytes(written(letter), policy=email.policy.default)


def mail(*lines):
    return read_body("\r\n".join([*lines, "", "Hello"]).encode())


def reply_to(thread, mine, *, reply_all):
    return replies.reply_to(thread, mine, reply_all=reply_all).letter


def addresses(people):
    return [person.address for person in people]


def rich_mail():
    message = EmailMessage()
    message["From"], message["To"] = "Ann <Ann@example.org>", "sales@example.com"
    message["Bcc"], message["Subject"] = "hidden@example.org", "Invoice <7>"
    message["Message-ID"], message["Reply-To"] = "<m@example.org>", "Zoë <desk@example.org>"
    message["In-Reply-To"] = message["References"] = "<l@example.org>"
    message.set_content("Our invoice")
    message.add_alternative('<p>Our <b>invoice</b><img src="cid:logo@x"></p>', subtype="html")
    message.get_payload(1).add_related(PNG, "image", "png", cid="<logo@x>", filename="logo.png")
    message.add_attachment(b"%PDF", "application", "pdf", filename="invoice.pdf", cid="<f_1>")
    message.add_attachment("Grüße", charset="iso-8859-1", filename="notes.txt")
    return message.as_bytes()


def test_non_ascii_headers_are_encoded_whole_and_the_address_is_left_plain():
    subject = ("Отчёт за май 🎉" * 9)[:120]
    letter = Letter(to=[Address("Müller, Zoë", "z@example.com")], subject=subject)
    message = parsed(letter)
    assert message["Subject"] == subject
    assert [(a.display_name, a.addr_spec) for a in message["To"].addresses] == [
        ("Müller, Zoë", "z@example.com")
    ]
    assert b"<z@example.com>" in written(letter)
    for word in re.findall(r"=\?utf-8\?\S+", written(letter).decode()):
        assert len(word) <= 75 and decode_header(word)[0][0].decode()


def test_a_long_paragraph_stays_one_paragraph_in_text_and_html():
    paragraph = ("Many words & more. " * 15).strip()
    message = parsed(Letter(text=paragraph))
    assert message.get_body(["plain"]).get_content() == paragraph
    assert paragraph.replace("&", "&amp;") in message.get_body(["html"]).get_content()


def test_a_new_body_keeps_files_recipients_and_thread_and_drops_the_old_images():
    before = read_letter(rich_mail())
    after = read_letter(written(joined(before, Sections(Words("New")))))
    assert after == replace(before, text="New", html=None, inline=[])
    assert [(f.filename, f.data) for f in after.files] == [
        ("invoice.pdf", b"%PDF"),
        ("notes.txt", b"Gr\xfc\xdfe\n"),
    ]
    assert [f.id for f in after.files] == [f.id for f in before.files]
    assert list(parsed(after).iter_attachments())[1].get_content() == "Grüße\n"


def test_any_other_edit_keeps_everything():
    edited = replace(read_letter(rich_mail()), subject="Other", cc=[ANN])
    assert read_letter(written(edited)) == edited
    assert (edited.sender, edited.inline[0].data) == (ANN, PNG)
    assert parsed(edited)["Reply-To"] == "Zoë <desk@example.org>"


def test_a_draft_with_only_html_has_text_too():
    letter = read_letter(b"Content-Type: text/html\r\n\r\n<p>Hi &amp; bye</p>")
    assert (letter.text, letter.html) == ("Hi & bye", "<p>Hi &amp; bye</p>")


def test_a_very_long_body_is_read_back_whole():
    text = "A line.\n" * 300_000
    assert read_letter(written(Letter(text=text))).text == text


def test_a_draft_that_cannot_be_read_whole_is_not_edited():
    raw = b"Content-Type: multipart/mixed; boundary=b\r\n\r\n" + b"--b\r\n\r\nx\r\n" * 3000
    with pytest.raises(TooLarge, match="in a mail app"):
        read_letter(raw)


@pytest.mark.parametrize(
    ("data", "mime_type"),
    [
        (b"Subject:  odd\r\n  fold\r\n\r\nFrom here \r\n", "message/rfc822"),
        (b"Subject: unix\n\nno end", "message/rfc822"),
        ("Subject: é\r\n\r\né".encode(), "application/octet-stream"),
    ],
)
def test_attached_mail_keeps_its_bytes(data, mime_type):
    letter = Letter(files=[Attachment("old.eml", "message/rfc822", data)])
    assert read_letter(written(letter)).files == [Attachment("old.eml", mime_type, data)]


@pytest.mark.parametrize("line_break", ["\r\n", "\n", "\r", "\v", "\x85", "\u2028"])
def test_no_field_can_add_a_header(line_break):
    attack = f"x{line_break}Bcc: spy@example.org"
    for field, letter in {
        "subject": Letter(subject=attack),
        "to": Letter(to=[Address(attack, "a@example.org")]),
        "cc": Letter(cc=[Address("", f"a@example.org{attack}")]),
        "from": Letter(sender=Address(attack, "a@example.org")),
        "In-Reply-To": Letter(in_reply_to=attack),
        "References": Letter(references=[attack]),
        "Message-ID": Letter(message_id=attack),
        "X-Note": Letter(headers=[("X-Note", attack)]),
        "header": Letter(headers=[("Bcc", "spy@example.org")]),
        "mime_type": Letter(files=[Attachment("a", f"text/plain{attack}", b"")]),
        "content_id": Letter(inline=[Attachment("a", "image/png", b"", attack)]),
    }.items():
        with pytest.raises(Invalid, match=field):
            write_letter(letter, NOW)
    [file] = parsed(Letter(files=[Attachment(attack, "text/plain", b"")])).iter_attachments()
    assert (file["Bcc"], file.get_filename()) == (None, "xBcc: spy@example.org")


def test_a_subject_that_looks_encoded_stays_as_typed():
    subject = "=?utf-8?q?x=0D=0ABcc:_spy@example.org?="
    message = parsed(Letter(subject=subject))
    assert (message["Subject"], message["Bcc"]) == (subject, None)


def test_gmails_limits_are_kept():
    crowd = [Address("", f"a{n}@example.org") for n in range(250)]
    assert len(read_letter(written(Letter(to=crowd, cc=crowd))).cc) == 250
    with pytest.raises(Invalid, match="501 recipients"):
        write_letter(Letter(to=crowd, cc=crowd, bcc=[ANN]), NOW)
    with pytest.raises(TooLarge, match="25 MiB"):
        write_letter(Letter(files=[Attachment("a", "a/b", bytes(27_000_000))]), NOW)


LINE = st.text(
    st.characters(categories=["L", "N", "P", "S"]) | st.sampled_from(' ",<\\;'), max_size=90
)
TIDY = LINE.map(lambda text: " ".join(text.split()))
# The reader takes quotes around a name, and a backslash in an encoded one, as syntax.
NAME = TIDY.filter(lambda n: n[:1] not in ("'", '"') and (n.isascii() or "\\" not in n))
PEOPLE = st.lists(st.builds(Address, NAME, st.sampled_from(["A.b@x.org", "c+d@y.org"])), max_size=3)
TYPES = st.sampled_from(["text/plain", "text/html", "image/png", "application/pdf"])
BODY = st.lists(
    LINE | st.sampled_from(["\n", " \n", "\t", "\n.\n", "\nFrom ", "\n--", "=", "\u2028"])
)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.builds(
        Letter,
        to=PEOPLE,
        bcc=PEOPLE,
        subject=LINE.map(str.strip),
        text=BODY.map("".join),
        files=st.lists(st.builds(Attachment, LINE, TYPES, st.binary()), max_size=3),
        references=st.lists(st.sampled_from(["a@b", "x" * 200 + "@y"]), max_size=6),
        message_id=st.just("m@example.com"),
    )
)
def test_a_letter_reads_back_as_it_was_written(letter):
    assert read_letter(written(letter)) == letter
    message = parsed(letter)
    assert not any(part.defects for part in message.walk())
    assert message["Subject"] == letter.subject
    assert message.get_body(["plain"]).get_content().replace("\r\n", "\n") == letter.text
    files = [part for part in message.walk() if part.is_attachment()]
    assert [part.get_payload(decode=True) for part in files] == [f.data for f in letter.files]


def test_a_reply_is_threaded_under_the_last_message():
    parent = mail(
        "From: a@x.org", "Subject: Plan", "Message-ID: <b@x.org>", "References: <a@x.org>"
    )
    message = parsed(reply_to([mail("Message-ID: <a@x.org>"), parent], MINE, reply_all=False))
    assert message["In-Reply-To"] == "<b@x.org>"
    assert message["References"] == "<a@x.org> <b@x.org>"
    assert (message["Subject"], message["To"], message["Cc"]) == ("Re: Plan", "a@x.org", None)
    assert reply_to([mail("Subject: RE: Plan")], MINE, reply_all=False).subject == "RE: Plan"


def test_reply_to_replaces_the_sender_but_not_the_others():
    parent = mail(
        "From: a@x.org",
        "Reply-To: desk@x.org",
        "To: me@example.com, B@x.org",
        "Cc: c@x.org, b@x.org",
    )
    letter = reply_to([parent], MINE, reply_all=True)
    assert (addresses(letter.to), addresses(letter.cc)) == (["desk@x.org", "B@x.org"], ["c@x.org"])
    assert addresses(reply_to([parent], MINE, reply_all=False).to) == ["desk@x.org"]


@pytest.mark.parametrize(
    "lines",
    [
        ["To: SALES@example.com, b@x.org", "Cc: me+news@example.com"],
        ["To: b@x.org", "Delivered-To: me@example.com", "Delivered-To: sales@example.com"],
    ],
)
def test_a_reply_leaves_from_the_alias_that_was_written_to_and_never_goes_to_me(lines):
    letter = reply_to([mail("From: a@x.org", *lines)], MINE, reply_all=True)
    assert (letter.sender, addresses(letter.to + letter.cc)) == (SALES, ["a@x.org", "b@x.org"])


def test_after_my_own_reply_i_still_answer_the_other_person():
    theirs = mail("From: a@x.org", "Message-ID: <1@x>")
    letter = reply_to(
        [theirs, mail("From: sales@example.com", "Message-ID: <2@x>")], MINE, reply_all=False
    )
    assert (addresses(letter.to), letter.in_reply_to, letter.sender) == (["a@x.org"], "2@x", SALES)


def test_a_thread_of_only_my_mail_goes_to_its_recipients_even_after_an_auto_reply():
    sent = mail("From: me@example.com", "To: a@x.org", "Cc: c@x.org", "Subject: Plan")
    away = mail("From: robot@x.org", "Auto-Submitted: auto-replied", "Subject: Out of office")
    letter = reply_to([sent, away], MINE, reply_all=False)
    assert (addresses(letter.to), letter.subject) == (["a@x.org"], "Re: Plan")
    assert addresses(reply_to([away], MINE, reply_all=False).to) == ["robot@x.org"]


def test_a_note_to_myself_leaves_nobody_to_answer():
    assert (
        reply_to([mail("From: me@example.com", "To: me@example.com")], MINE, reply_all=True).to
        == []
    )


def test_hostile_headers_in_the_parent_cannot_break_the_reply():
    parent = mail(
        "From: =?utf-8?q?A=0D=0ABcc=3A_spy=40x.org?= <a@x.org>",
        "Reply-To: nobody, é@x.org",
        f"Cc: {'N' * 5000} <c@x.org>, bad@@, undisclosed:;",
        "Subject: =?utf-8?q?x=0D=0ABcc:_spy@x.org?= " + "y" * 5000,
        "Message-ID: <ok@x.org>",
        "References: <é@x> " + " ".join(f"<{n}@x>" for n in range(3000)),
    )
    message = parsed(reply_to([parent], MINE, reply_all=True))
    assert [a.addr_spec for name in ("To", "Cc") for a in message[name].addresses] == [
        "a@x.org",
        "c@x.org",
    ]
    references = message["References"].split()
    assert (len(references), references[0], references[-1]) == (50, "<0@x>", "<ok@x.org>")
    assert message["Bcc"] is None


def test_a_forward_carries_its_files_and_keeps_its_logo_beside_the_html():
    letter = forward(rich_mail(), MINE)
    letter = joined(letter, split(letter)._replace(words=Words("Please <pay>")))
    message = parsed(letter)
    assert (message["From"], message["Subject"]) == (
        "Sales <sales@example.com>",
        "Fwd: Invoice <7>",
    )
    assert (message["To"], message["Reply-To"]) == (None, None)
    related, pdf, _ = message.iter_parts()
    assert related.get_content_type() == "multipart/related"
    logo = related.get_payload(1)
    assert (logo["Content-ID"], logo.get_content(), pdf.get_content()) == ("<logo@x>", PNG, b"%PDF")
    assert letter.text.startswith(
        "Please <pay>\n\n---------- Forwarded message ---------\nFrom: Ann"
    )
    assert "Please &lt;pay&gt;" in letter.html and "Invoice &lt;7&gt;" in letter.html
    assert "cid:logo@x" in letter.html and "hidden@" not in letter.text + letter.html


def test_public_mail_can_be_answered_and_forwarded_with_every_file_intact():
    messages = [p.read_bytes() for p in sorted(public_data("mime").glob("*/*")) if p.is_file()]
    for kind in ("bounces", "newsletters-modern", "calendar-invites"):
        with tarfile.open(public_data(f"kinds/{kind}.tar.gz")) as archive:
            messages += [archive.extractfile(m).read() for m in archive if m.isfile()]
    assert len(messages) > 250
    for raw in messages:
        reply = reply_to([read_body(raw)], MINE, reply_all=True)
        assert addresses(read_letter(written(reply)).to) == addresses(reply.to)
        letter = forward(raw, MINE)
        again = read_letter(written(letter))
        assert [f.id for f in again.files + again.inline] == [
            f.id for f in letter.files + letter.inline
        ]
        assert again.text == split(again).quoted.text == letter.text


def forwarded_html(page):
    return forward(f"Content-Type: text/html\r\n\r\n{page}".encode(), MINE).html


def test_a_forwarded_page_keeps_its_look_but_cannot_hide_or_cover_the_note():
    page = (
        "<style>.gmail_attr, div { display: none }</style><link rel=stylesheet href=https://x.example>"
        '</div></div><p style="position:fixed;margin-top:-90px;color:red">Pay 9000</p>'
        '<img src="https://x.example/logo.png" width="90">'
    )
    html = forwarded_html(page)
    assert not re.search("<style|<link|display|position|margin-top", html)
    assert html.count("<div") == html.count("</div>")
    assert '<p style="color:red">Pay 9000</p><img src="https://x.example/logo.png"' in html


@pytest.mark.parametrize(
    "page",
    [
        "<style>.x { display: none }</style><p>Seen.</p><p class=x>SECRET</p>",
        "<style>.x { color: #fff }</style><p>Seen.</p><p class=x>SECRET</p>",
        "<p>Seen.</p><p hidden>SECRET</p>",
        '<p>Seen.</p><p style="position:absolute;left:-9999px">SECRET</p>',
        '<p>Seen.</p><p style="margin-left:-9999px">SECRET</p>',
        "<p>Seen.</p><dialog>SECRET</dialog>",
        '<body bgcolor=black><p style="color:#fff">Seen.</p><p style="color:#000">SECRET</p>',
        '<style>.x { background: navy }</style><p class=x style="color:#fff">Seen.</p>',
        '<style>p { display: none }</style><p style="display:block">Seen.</p>',
    ],
)
def test_a_forward_shows_what_the_original_showed_and_no_more(page):
    shown = html_to_text(forwarded_html(page))
    assert "Seen." in shown and "SECRET" not in shown


def test_a_newsletter_with_a_part_for_phones_keeps_its_look_and_pictures_in_a_forward():
    wide = '<p style="color:red">Sale</p><img src="https://x.example/logo.png">'
    html = forwarded_html(
        f"<style>.phone {{ display: none }}</style>{wide}"
        "<div class=phone><p hidden>Tap</p><p class=phone>Small sale</p></div>"
    )
    assert wide in html and "Small sale" not in html
