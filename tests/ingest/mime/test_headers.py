import pytest

from ingest.mime import header, parse_addresses, parse_mail, read_headers


def pairs(value):
    return [(one.name, one.address) for one in parse_addresses(value)]


def test_headers_keep_their_order_and_are_unfolded():
    raw = b"Received: a\r\nSubject: one\r\n\ttwo\r\nReceived: b\r\n\r\nNot: a header"
    assert read_headers(raw) == [("Received", "a"), ("Subject", "one two"), ("Received", "b")]
    assert header(read_headers(raw), "RECEIVED") == "a"
    assert header(read_headers(raw), "Date") == ""


@pytest.mark.parametrize(
    "start", [b"\xef\xbb\xbf", b"  \r\n", b"From a@b Mon Jan 1 10:00:00 2024\n"]
)
def test_what_saved_mail_has_before_its_headers_is_skipped(start):
    assert read_headers(start + b"Subject: Hi\n\nText") == [("Subject", "Hi")]


def test_a_stray_line_does_not_cost_the_headers_after_it():
    mail = parse_mail(b"To: a@x.example,\nb@x.example\nSubject: Hi\n\nText")
    assert (mail.envelope.subject, mail.text) == ("Hi", "Text")


@pytest.mark.parametrize(
    "written",
    [
        b"=?utf-8?q?caf=C3?=\n =?UTF-8?Q?=A9_noir?=",
        b"=?iso-8859-1?b?Y2Fm6Q?= noir",
        "café noir".encode(),
        "café noir".encode("latin-1"),
    ],
)
def test_a_subject_reads_the_same_however_it_was_encoded(written):
    assert parse_mail(b"Subject: " + written + b"\n\n").envelope.subject == "café noir"


def test_an_encoded_word_cannot_bring_a_line_break_into_a_header():
    assert read_headers(b"Subject: =?utf-8?q?a=0D=0ABcc:_b?=\n\n") == [("Subject", "a Bcc: b")]


@pytest.mark.parametrize("quote", [b"", b'"'])
def test_an_encoded_name_cannot_pose_as_an_address(quote):
    name = quote + b"=?utf-8?q?=22Boss=22_=3Cboss=40work.example=3E=2C?=" + quote
    sender = parse_mail(b"From: " + name + b" <stranger@x.example>\n\n").envelope.sender
    assert (sender.name, sender.address) == ('"Boss" <boss@work.example>,', "stranger@x.example")


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("Ann@X.example, bo@x.example", [("", "ann@x.example"), ("", "bo@x.example")]),
        ("a@x.example; b@x.example;", [("", "a@x.example"), ("", "b@x.example")]),
        ("a@x.example b@x.example", [("", "a@x.example"), ("", "b@x.example")]),
        ('"Lee, Ann" <a@x.example>', [("Lee, Ann", "a@x.example")]),
        ("Lee, Ann <a@x.example>", [("Lee, Ann", "a@x.example")]),
        ("Crew: a@x.example, Bo <b@x.example>;", [("", "a@x.example"), ("Bo", "b@x.example")]),
        ("undisclosed-recipients:;", []),
        ("ann at x.example (Ann Lee)", [("Ann Lee", "ann@x.example")]),
        ("boss@work.example <a@x.example>", [("boss@work.example", "a@x.example")]),
        ("\"'Ann Lee'\" <mailto:a@x.example>", [("Ann Lee", "a@x.example")]),
        ("<a@x.example@NOTES>", [("", "a@x.example")]),
        ("ann.o'day@x.example", [("", "ann.o'day@x.example")]),
        ('"ann lee"@x.example', [("", '"ann lee"@x.example')]),
        ("Ann <a@x.example", [("Ann", "a@x.example")]),
        ("Lee, Ann </O=FIRM/OU=NA/CN=ALEE>", [("Lee, Ann", "")]),
        ("Mail System <>", [("Mail System", "")]),
    ],
)
def test_addresses_are_read_as_they_are_really_written(value, expected):
    assert pairs(value) == expected


def test_the_envelope_holds_ids_and_every_recipient_header():
    envelope = parse_mail(
        b"Delivered-To: Me@x.example\nX-Original-To: me@x.example\nMessage-ID: <Id@x> (note)\n"
        b"List-Id: Cooks <Cooks.x.example>\nTo: a@x.example\nTo: b@x.example\n\n"
    ).envelope
    assert (envelope.rfc_message_id, envelope.list_id) == ("Id@x", "cooks.x.example")
    assert envelope.delivered_to == ["me@x.example"]
    assert [one.address for one in envelope.to] == ["a@x.example", "b@x.example"]
