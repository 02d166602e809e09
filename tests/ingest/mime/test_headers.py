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


@pytest.mark.parametrize(
    ("written", "name"),
    [
        (rb"=?utf-8?q?CORP=5Czo=C3=AB?= <a@x.example>", r"CORP\zoë"),
        (rb'"=?utf-8?q?zo=C3=AB_=5C?=" <a@x.example>', "zoë \\"),
        (rb"=?utf-8?q?=5C=5Czo=C3=AB=5C!?= <a@x.example>", r"\\zoë\!"),
        (rb"a@x.example (=?utf-8?q?CORP=5Czo=C3=AB?=)", r"CORP\zoë"),
        (rb"CORP\ann <a@x.example>", r"CORP\ann"),
        (rb'"CORP\ann" <a@x.example>', r"CORP\ann"),
        (rb'"CORP\\ann \"A\" \(IT\)" <a@x.example>', r'CORP\ann "A" (IT)'),
    ],
)
def test_a_backslash_in_a_name_is_kept_unless_it_escapes_punctuation(written, name):
    sender = parse_mail(b"From: " + written + b"\n\n").envelope.sender
    assert (sender.name, sender.address) == (name, "a@x.example")


@pytest.mark.parametrize(
    ("parameters", "name"),
    [
        ('filename="a; b.pdf"; size=3', "a; b.pdf"),
        ('filename="a;filename=b.exe"', "a;filename=b.exe"),
        ('note="; filename=b.exe"; filename=a.pdf', "a.pdf"),
        (r'filename="say \"a;b\".pdf"', 'say "a;b".pdf'),
        ('filename="say "a".pdf"', 'say "a".pdf'),
        (r'filename="C:\\tax\\2025.pdf"', r"C:\tax\2025.pdf"),
        ('filename="never closed.pdf', "never closed.pdf"),
        ("FileName = two words.pdf ; size=3", "two words.pdf"),
        ('filename="=?utf-8?q?=C3=A9=3B_=22b=22=5C.pdf?="', 'é; "b"\\.pdf'),
        ("filename==?utf-8?q?=C3=A9=3Bb.pdf?=; size=3", "é;b.pdf"),
        ("filename==?utf-8?q?=C3=A9=3Bb?=.pdf", "é;b.pdf"),
        ("filename*=utf-8''%C3%A9%3Bb.pdf; filename=e.pdf", "é;b.pdf"),
        ('filename*1="b;c.pdf"; filename*0="a;"', "a;b;c.pdf"),
        ("filename*0*=utf-8'fr'%C3; filename*1*=%A9; filename*2=\" 5%25.pdf\"", "é 5%25.pdf"),
    ],
)
def test_punctuation_in_a_file_name_is_kept(parameters, name):
    raw = f"Content-Type: application/pdf\nContent-Disposition: attachment; {parameters}\n\n%PDF"
    assert parse_mail(raw.encode()).body.root.filename == name


def test_an_attribution_with_a_time_ends_the_authors_own_words_in_any_language():
    text = "Igen.\n\n2024. jún. 3., 10:15 időpontban Bo ezt írta:\n> Jössz?"
    assert parse_mail(f"Subject: Re: x\n\n{text}".encode()).envelope.snippet == "Igen."
