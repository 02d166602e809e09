"""Mail whose meaning is easily lost: in its layout, its invitation, or a wrapper around it."""

import base64
import binascii
import struct
from datetime import datetime

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import pkcs7

from ingest.compose import read_letter
from ingest.mime import attachments, html_of, html_to_text, parse_mail, part_bytes, visible_html
from tests.pane import mail

HEAD = b"From: a@example.org\r\nTo: me@example.com\r\n"


def multipart(kind, *parts, head=b""):
    body = b"".join(b"--B\r\n%s\r\n" % part for part in parts)
    return HEAD + head + b"Content-Type: multipart/%s; boundary=B\r\n\r\n%s--B--" % (kind, body)


def encoded(content_type, data):
    head = b"Content-Type: %s\r\nContent-Transfer-Encoding: base64\r\n\r\n" % content_type
    return head + base64.encodebytes(data)


def files(raw):
    return {one.filename: part_bytes(raw, one.part_id) for one in attachments(parse_mail(raw).body)}


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("on <s>Tuesday</s> Thursday", "on [struck out: Tuesday] Thursday"),
        ("<del>one <strike>two</strike> </del>three", "[struck out: one two] three"),
        ('<span style="text-decoration:line-through">480</span> 420', "[struck out: 480] 420"),
        (
            "<style>.old{text-decoration-line:line-through}</style><p class=old>No",
            "[struck out: No]",
        ),
        ("<table><tr><td><s>9</s><td>8</table>", "[struck out: 9] | 8"),
        ("$19<sup>99</sup>, 10<sup>-3</sup>, H<sub>2</sub>O", "$19^99, 10^(-3), H_2O"),
        ('$19<span style="vertical-align: super">99</span>', "$19^99"),
        ("the 4<sup>th</sup>, Acme<sup>®</sup>", "the 4th, Acme®"),
    ],
)
def test_struck_text_is_marked_and_scripts_stay_apart(html, text):
    assert html_to_text(html) == html_to_text(visible_html(html)) == text


def invitation(start, *zone):
    lines = ["BEGIN:VCALENDAR", "METHOD:REQUEST", *zone, "BEGIN:VEVENT", "SUMMARY:Review"]
    lines += [f"DTSTART;TZID=Our Zone:{start}", "LOCATION:Room Kestrel", "DESCRIPTION:Bring notes"]
    return "\r\n".join([*lines, "END:VEVENT", "END:VCALENDAR"]).encode()


def test_an_invitation_is_in_the_text_and_the_html_once():
    event = encoded(b"text/calendar; method=REQUEST", invitation("20270714T140000"))
    named = encoded(b"application/ics; name=invite.ics", invitation("20270714T140000"))
    html = b"Content-Type: text/html\r\n\r\n<p>Agenda"
    parsed = parse_mail(multipart(b"alternative", b"\r\nAgenda", html, event, named))
    for shown in (parsed.text, html_of(parsed.body)):
        assert shown.count("Room Kestrel") == shown.count("2027-07-14 14:00") == 1
        assert "Agenda" in shown and "Bring notes" not in shown
    alone = parse_mail(HEAD + event)
    assert "Bring notes" in alone.text and "Review" in alone.envelope.snippet


@pytest.mark.parametrize(
    ("summer", "start", "offset"),
    [
        ("BYDAY=2SU;BYMONTH=3", "20270714T140000", "-04:00"),
        ("BYDAY=2SU;BYMONTH=3", "20270114T140000", "-05:00"),
        ("BYDAY=-1SU;BYMONTH=3", "20270320T140000", "-05:00"),
        ("BYDAY=SU;BYMONTHDAY=8,9,10,11,12,13,14;BYMONTH=3", "20270314T140000", "-04:00"),
        ("BYDAY=2SU;BYMONTH=3;UNTIL=20200101T000000Z", "20270714T140000", "-05:00"),
        ("BYDAY=9XX;BYMONTH=99", "20270714T140000", "-05:00"),
    ],
)
def test_a_zone_that_the_file_defines_gives_its_offset(summer, start, offset):
    def observance(kind, to, rule):
        lines = ["DTSTART:16010101T020000", f"TZOFFSETTO:{to}", f"RRULE:FREQ=YEARLY;{rule}"]
        return [f"BEGIN:{kind}", *lines, f"END:{kind}"]

    winter = observance("STANDARD", "-0500", "BYDAY=1SU;BYMONTH=11")
    zone = ["BEGIN:VTIMEZONE", "TZID:Our Zone", *winter, *observance("DAYLIGHT", "-0400", summer)]
    text = parse_mail(
        HEAD + encoded(b"text/calendar", invitation(start, *zone, "END:VTIMEZONE"))
    ).text
    assert f"14:00 (Our Zone, UTC{offset})" in text


@pytest.fixture(scope="module")
def signer():
    key, name = rsa.generate_private_key(65537, 2048), x509.Name.from_rfc4514_string("CN=Mara")
    years = datetime.fromisoformat("2020-01-01"), datetime.fromisoformat("2040-01-01")
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, *years)
    return builder.sign(key, hashes.SHA256()), key


@pytest.mark.parametrize("kind", [b"pkcs7-mime; smime-type=signed-data", b"x-pkcs7-mime"])
def test_mail_inside_its_signature_is_read(signer, kind):
    inner = mail(text="On 9 June.", files=[("gates.txt", "text/plain", b"Codes")])
    builder = pkcs7.PKCS7SignatureBuilder().set_data(inner).add_signer(*signer, hashes.SHA256())
    signed = builder.sign(serialization.Encoding.DER, [])
    raw = HEAD + encoded(b"application/%s; name=smime.p7m" % kind, signed)
    assert (parse_mail(raw).text, files(raw)) == ("On 9 June.", {"gates.txt": b"Codes"})


def test_encrypted_mail_says_so(signer):
    builder = pkcs7.PKCS7EnvelopeBuilder().set_data(b"Secret").add_recipient(signer[0])
    sealed = builder.encrypt(serialization.Encoding.DER, [])
    armour = b"\r\n-----BEGIN PGP MESSAGE-----\r\n\r\nhQEM\r\n-----END PGP MESSAGE-----"
    for raw in (
        HEAD + encoded(b"application/pkcs7-mime; smime-type=enveloped-data", sealed),
        multipart(b"encrypted", b"Content-Type: application/pgp-encrypted\r\n\r\nVersion: 1"),
        HEAD + armour,
    ):
        assert "This message is encrypted" in parse_mail(raw).text


def winmail(**named):
    def attribute(level, id, data):
        return (
            struct.pack("<BII", level, id, len(data)) + data + struct.pack("<H", sum(data) % 65536)
        )

    data = struct.pack("<IH", 0x223E9F78, 1) + attribute(1, 0x2800C, b"From Outlook")
    for name, content in named.items():
        data += attribute(2, 0x69002, bytes(14)) + attribute(2, 0x18010, f"{name}.txt\0".encode())
        data += attribute(2, 0x6800F, content)
    return data


@pytest.mark.parametrize("kind", [b"ms-tnef", b"octet-stream; name=WINMAIL.DAT"])
def test_the_files_in_winmail_dat_are_attachments(kind):
    wrapped = encoded(b"application/" + kind, winmail(quote=b"480 EUR", terms=b"Net 30"))
    raw = multipart(b"mixed", b"\r\nThe quote is attached.", wrapped)
    assert files(raw) == {"quote.txt": b"480 EUR", "terms.txt": b"Net 30"}
    assert parse_mail(raw).text == "The quote is attached."
    assert parse_mail(HEAD + wrapped).text == "From Outlook"


@pytest.mark.parametrize(
    "data", [b"", winmail(a=b"abc")[:40] + b"\xff" * 40, winmail() + bytes(10**6)], ids=range(3)
)
def test_a_damaged_winmail_dat_stays_a_file(data):
    raw = multipart(
        b"mixed", b"\r\nSee the file.", encoded(b"application/ms-tnef; name=winmail.dat", data)
    )
    assert files(raw) == {"winmail.dat": data}


def test_uuencoded_files_are_attachments_except_in_a_draft():
    def block(name, data):
        lines = b"".join(binascii.b2a_uu(data[at : at + 45]) for at in range(0, len(data), 45))
        return b"begin 644 %s\n%s`\nend\n" % (name, lines)

    stock, log = b"item,count\n" * 9, bytes(range(100))
    text = b"Report.\n\n%s\nand\n%s" % (block(b"stock.csv", stock), block(b"../a log.bin", log))
    raw = HEAD + b"\r\n" + text + b"\nWe begin 600 km north, and\nend\n"
    assert files(raw) == {"stock.csv": stock, "a log.bin": log}
    assert parse_mail(raw).text == "Report.\n\nand\n\nWe begin 600 km north, and\nend"
    assert "begin 644 stock.csv" in read_letter(raw).text


@pytest.mark.parametrize(
    "name",
    [
        b'filename*0="=?UTF-8?Q?Pr=C3";\r\n filename*1="=BCfung.pdf?="',
        b'filename*0="=?utf-8?B?UHLDvGZ1"; filename*1="bmcucGRm?="',
        b'filename*0="=?iso-8859-1?Q?Pr=FC?="; filename*1="fung.pdf"',
    ],
)
def test_an_encoded_word_that_is_cut_between_pieces_is_one_name(name):
    raw = multipart(b"mixed", b"Content-Disposition: attachment; %s\r\n\r\nx" % name)
    assert list(files(raw)) == ["Prüfung.pdf"]


@pytest.mark.parametrize(("charset", "words"), [("windows-1251", "Договор"), ("gb2312", "谢谢")])
def test_raw_headers_are_in_the_charset_of_the_text(charset, words):
    raw = words.encode(charset)
    text = b"Content-Type: text/plain; charset=%s\r\n\r\nx" % charset.encode()
    file = b'Content-Type: application/pdf; name="%s.pdf"\r\n\r\nx' % raw
    whole = multipart(b"mixed", text, file, head=b"Subject: %s\r\n" % raw)
    assert (parse_mail(whole).envelope.subject, list(files(whole))) == (words, [f"{words}.pdf"])


@pytest.mark.parametrize("hidden", ["\U000e0041\U000e0042", "\u200b\u2060"])
def test_a_subject_loses_its_invisible_characters(hidden):
    assert parse_mail(mail(f"Lunch{hidden}")).envelope.subject == "Lunch"
