import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ingest.mime import html_of, html_to_text, limits, parse_addresses, parse_mail, part_bytes

HEAD = b"From: ann@x.example\nSubject: Kept\n"
MIXED = b"Content-Type: multipart/mixed; boundary=%d\n\n--%d\n"


@pytest.mark.parametrize(
    ("make", "named"),
    [
        (lambda: b"\n" + b"x" * limits.MAX_MESSAGE_BYTES, "70 MB"),
        (lambda: b"".join(MIXED % (n, n) for n in range(5000)), "40 deep"),
        (lambda: b"Content-Type: message/rfc822\n\n" * 5000, "40 deep"),
        (lambda: MIXED % (1, 1) + b"--1\n" * 100_000, "2,000 parts"),
        (lambda: b"A: b\n" * 100_000, "1,000 of them"),
        (lambda: b"A: " + b"b" * 200_000, "100,000 bytes"),
        (lambda: b"\n" + b"word " * 500_000, "2,000,000 characters"),
        (lambda: b"Content-Type: text/html\n\n" + b"<p>x" * 40_000, "30,000 tags"),
    ],
)
def test_past_a_limit_a_message_keeps_its_headers_and_says_why(make, named):
    mail = parse_mail(HEAD + make())
    assert named in mail.body.problem
    assert (mail.envelope.subject, mail.envelope.sender.address) == ("Kept", "ann@x.example")


def test_addresses_past_the_limit_are_left_out_and_that_is_said():
    many = b",".join(b"p%d@x.example" % n for n in range(1500))
    mail = parse_mail(HEAD + b"To: %s\nCc: %s\n\nHi" % (many, many))
    assert len(mail.envelope.to) + len(mail.envelope.cc) == limits.MAX_ADDRESSES
    assert "2,000 addresses" in mail.body.problem


# Read naively, each of these takes minutes or all memory.
@pytest.mark.parametrize(
    "make",
    [
        lambda: "<span>" * 20_000,
        lambda: "".join(f"<b x={n}><p>" for n in range(10_000)),
        lambda: "<p " + " ".join(f"a{n}" for n in range(250_000)) + ">",
    ],
)
def test_html_made_to_be_slow_is_still_read(make):
    assert html_to_text(make() + "End") == "End"


def test_a_header_of_unclosed_quotes_is_still_read():
    assert parse_addresses('\\"' * 100_000 + " <a@x.example>")[0].address == "a@x.example"


@pytest.mark.parametrize("filler", ['\\"', ";", " ", " a", "a=", "name*1*="])
def test_a_header_of_broken_parameters_is_still_read(filler):
    raw = f"Content-Type: a/b; name=a.pdf; x={filler * 10_000}\n\nx".encode()
    assert parse_mail(raw).body.root.filename == "a.pdf"


PIECES = [
    *(
        b"\n%s: " % name
        for name in b"From To Reply-To Subject List-Id List-Unsubscribe X-Original-From".split()
    ),
    *(
        b"\nContent-Type: " + kind
        for kind in b"text/html text/plain message/rfc822 multipart/alternative;boundary=b".split()
    ),
    *(b";charset=" + name for name in b"utf-7 utf-16 iso-2022-jp idna hex".split()),
    b"\nContent-Transfer-Encoding: base64",
    b"\nContent-Transfer-Encoding: quoted-printable",
    b"\nContent-Disposition: attachment",
    *(b"\n", b"\r\n", b"\n\n", b"\n--b\n", b"\n--b--", b"\0", b"\xed\xa0\x80", b" ", b"\n> "),
    *b""";name*=utf-8'' ;name*0*= ;name=" ;format=flowed %00 =00 +2AA- =?utf-7?q? =?utf-8?b? ?= "
    ( ) < > , : @ \\ a@b.c &#0; &#xD800; <table> <tr> <td> </td> </table> <li> <ol> <pre> <svg>
    <blockquote> </a> <style> { } <frameset> <template> <caption> wrote:""".split(),
    b"<a href=http://x>",
]
MAIL = st.lists(st.sampled_from(PIECES) | st.binary(max_size=6), max_size=60).map(b"".join)
STARTS = [b"", b"A: b", b"Content-Type: text/html\n\n", b"Content-Type: a/b"]


@settings(derandomize=True, deadline=None, max_examples=400, database=None)
@given(st.sampled_from(STARTS), MAIL)
def test_any_bytes_give_a_message_whose_strings_can_be_stored(start, rest):
    mail = parse_mail(start + rest)
    # Encoding refuses a lone surrogate.
    stored = msgspec.json.encode([mail, html_of(mail.body)])
    assert b"\\u0000" not in stored.replace(b"\\\\", b"")
    for child in mail.body.root.children:
        if not child.mime_type.startswith("multipart/"):
            assert len(part_bytes(start + rest, child.part_id)) == child.size
