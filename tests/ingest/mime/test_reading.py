import base64

import msgspec
import pytest

from index.records import Body, Trait
from ingest.mime import (
    attachments,
    describe,
    find_part,
    html_of,
    parse_mail,
    part_bytes,
    read_body,
    readable_text,
)


def part(kind, content, *headers):
    content = content if isinstance(content, bytes) else content.encode()
    return "\r\n".join([f"Content-Type: {kind}", *headers, "", ""]).encode() + content


def multipart(kind, *parts, boundary=None):
    line = f"--{boundary or kind}".encode()
    content = b"".join(b"%s\r\n%s\r\n" % (line, each) for each in parts) + line + b"--\r\n"
    return part(f'multipart/{kind}; boundary="{boundary or kind}"', content)


def alternative(plain, html):
    return multipart("alternative", part("text/plain", plain), part("text/html", html))


def file(name, content=b"%PDF\x00\xff"):
    return part(
        "application/pdf",
        base64.encodebytes(content),
        "Content-Transfer-Encoding: base64",
        f"Content-Disposition: attachment; {name}",
    )


@pytest.mark.parametrize(
    ("label", "real", "text"),
    [
        ("iso-2022-jp", "iso-2022-jp", "資料を送ります"),
        ("gb2312", "gb2312", "谢谢"),  # These bytes are valid UTF-8 too.
        ("windows-1251", "cp1251", "Рё"),  # And these.
        ("gb2312", "gbk", "朱镕基"),
        ("CP932", "cp932", "見積書①"),
        ("cp936", "cp936", "报价单"),
        ("ks_c_5601-1987", "cp949", "똠방각하"),
        ("iso-2022-kr", "iso-2022-kr", "회의는 내일입니다"),
        ("unicode-1-1-utf-7", "utf-7", "Grüße"),
        ("iso-8859-1", "cp1252", "“5 €”"),
        ("us-ascii", "utf-8", "Zoë 日本"),
        ("", "utf-8", "Zoë 日本"),
        ("punycode", "utf-8", "Zoë"),
        ("", "cp932", "品名,数量\n見積書,3"),
    ],
)
def test_a_right_label_wins_and_without_one_the_library_guesses(label, real, text):
    assert parse_mail(part(f"text/plain; charset={label}", text.encode(real))).text == text


def test_one_damaged_byte_costs_one_character():
    assert (
        parse_mail(part("text/plain; charset=utf-8", "Zoë ".encode() + b"\xe9!")).text == "Zoë �!"
    )


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        ("iso-8859-1", "cp1252", "“5 €”"),
        ("gb2312", "gbk", "朱镕基"),
        ("ks_c_5601-1987", "cp949", "안녕"),
        ("utf-16", "utf-16", "Grüße"),
    ],
)
def test_charset_labels_mean_what_mail_programs_mean_by_them(label, codec, text):
    assert parse_mail(part(f"text/plain; charset={label}", text.encode(codec))).text == text


def test_a_list_footer_comes_after_the_html():
    raw = multipart(
        "mixed", part("text/html", "<p>Bring boots</p>"), part("text/plain", "A <list>")
    )
    body = read_body(raw)
    assert readable_text(body) == "Bring boots\n\nA <list>"
    assert html_of(body).index("Bring boots") < html_of(body).index("A &lt;list&gt;")


@pytest.mark.parametrize("stub", ["", "Your reader cannot show HTML", "Lunch on 8 June at 12:30"])
def test_a_plain_part_that_says_less_or_otherwise_loses_to_the_html(stub):
    assert parse_mail(alternative(stub, "Lunch on 9 June at 12:30")).text == (
        "Lunch on 9 June at 12:30"
    )


def test_a_faithful_plain_part_keeps_its_layout_unless_it_lost_the_links():
    assert parse_mail(alternative("See\n  the map", "See the map")).text == "See\n  the map"
    linked = alternative("See the map", 'See <a href="https://x.example/m">the map</a>')
    assert parse_mail(linked).text == "See the map (https://x.example/m)"


def test_the_plain_part_stands_in_for_html_that_is_all_pictures():
    assert parse_mail(alternative("Doors open at six", "<img src=a>")).text == "Doors open at six"


def test_attached_mail_is_readable_marked_and_never_taken_for_the_body():
    inner = b"Subject: Quote\r\n" + multipart(
        "mixed", part("text/html", "It costs 75"), file("filename=q.pdf"), boundary="inner"
    )
    note = multipart("related", alternative("Have a look", "Have a look"))
    raw = multipart("mixed", note, part("message/rfc822", inner))
    mail = parse_mail(raw)
    assert mail.text == (
        "Have a look\n\n[Attached message]\nSubject: Quote\nAttachment: q.pdf (part 1.0.1)\n\n"
        "It costs 75\n[End of attached message]"
    )
    assert mail.envelope.snippet == html_of(mail.body) == "Have a look"
    assert [each.part_id for each in attachments(mail.body)] == ["1"]
    assert part_bytes(raw, "1") == inner
    assert find_part(mail.body, "1.0.1").filename == "q.pdf"
    assert part_bytes(raw, "1.0.1") == b"%PDF\x00\xff"


def test_a_file_in_signed_mail_keeps_its_name_and_its_part_id():
    content = multipart("mixed", part("text/plain", "Signed"), file('filename="lease.pdf"'))
    raw = multipart("signed", content, part("application/pkcs7-signature; name=smime.p7s", "x"))
    found = [(each.part_id, each.filename, each.size) for each in attachments(read_body(raw))]
    assert found == [("0.1", "lease.pdf", 6), ("1", "smime.p7s", 1)]
    assert part_bytes(raw, "0.1") == b"%PDF\x00\xff"
    assert part_bytes(raw, "0") is part_bytes(raw, "7") is find_part(read_body(raw), "7") is None


@pytest.mark.parametrize(
    "name",
    [
        "filename*=utf-8''M%C3%A4rz.pdf",
        "filename*0*=iso-8859-1'de'M%E4; filename*1=rz.pdf",
        'filename="=?utf-8?b?TcOkcnoucGRm?="',
        'filename="März.pdf"',
    ],
)
def test_file_names_are_decoded(name):
    assert [each.filename for each in attachments(read_body(file(name)))] == ["März.pdf"]


def test_an_attached_text_file_is_not_kept_and_a_logo_is_no_paper_clip():
    notes = part("text/plain", "private", "Content-Disposition: attachment; filename=n.txt")
    logo = part("image/png; name=logo.png", "x", "Content-ID: <logo>")
    with_notes = parse_mail(multipart("mixed", part("text/plain", "Hi"), notes))
    assert b"private" not in msgspec.json.encode(with_notes)
    assert Trait.HAS_ATTACHMENTS in with_notes.envelope.traits
    with_logo = parse_mail(multipart("related", part("text/html", "Hi"), logo))
    assert Trait.HAS_ATTACHMENTS not in with_logo.envelope.traits
    assert attachments(with_logo.body)[0].content_id == "logo"


def test_an_inner_boundary_may_begin_with_the_outer_one():
    inner = multipart("alternative", part("text/plain", "Hi"), boundary="b.ALT")
    body = read_body(multipart("mixed", inner, file("filename=a.pdf"), boundary="b"))
    assert [child.mime_type for child in body.root.children] == [
        "multipart/alternative",
        "application/pdf",
    ]
    assert readable_text(body) == "Hi"


@pytest.mark.parametrize(
    "raw",
    [
        part("text/plain", "SGVsbG8h\n-- \nA list footer", "Content-Transfer-Encoding: base64"),
        part("text/plain", "SGVsbG8hI", "Content-Transfer-Encoding: BASE64"),
        part("text/plain", "Hel= \r\nlo=21", "Content-Transfer-Encoding: quoted-printable"),
        part("multipart/mixed; boundary=absent", "Hello!"),
        part("multipart/mixed; boundary=b", "--b\r\n\r\nHello!"),
        part("text/plain", "<html><body>Hello!</body></html>"),
        b"Subject: no empty line\nHello!",
    ],
)
def test_damaged_mail_is_read_as_far_as_it_goes(raw):
    assert parse_mail(raw).text == "Hello!"


def test_flowed_lines_are_joined_within_their_quote_depth():
    text = "> one \r\n> two \r\nthree \r\nfour\r\n-- \r\nAnn"
    assert parse_mail(part("text/plain; format=flowed", text)).text == (
        "> one two \nthree four\n-- \nAnn"
    )
    assert parse_mail(part("text/plain; format=flowed; delsp=yes", "会 \r\n議")).text == "会議"


@pytest.mark.parametrize(
    "text",
    [
        "Friday suits me.\n\nOn Mon, 3 Jun 2024, Bo <b@x.example>\nwrote:\n> Which day?",
        "Am 03.06.24 um 10:00 schrieb Bo:\n> Wann?\n\nFriday suits me.\n-- \nAnn",
        "Friday suits me.\n\nFrom: Bo\nSent: Monday\nSubject: Day\n\nWhich day?",
        "Friday suits me.\n\nBo Lee\n06/03/2001 10:00 AM\nTo: Ann\ncc:\n\nWhich day?",
        "---------- Forwarded message ---------\nFrom: Bo\nTo: Ann\n\nFriday suits me.",
        "View in browser (https://x.example/v)\n*****\nFriday suits me. https://x.example/a",
    ],
)
def test_the_snippet_is_the_authors_own_words_or_else_what_they_passed_on(text):
    assert parse_mail(part("text/plain", text)).envelope.snippet == "Friday suits me."


def test_a_long_snippet_ends_at_a_word():
    snippet = parse_mail(part("text/plain", "harbour " * 99)).envelope.snippet
    assert snippet.endswith(" harbour…")
    assert 180 < len(snippet) <= 200


def test_a_stored_body_gives_the_same_envelope_and_text():
    raw = b"From: Ann <a@x.example>\r\n" + multipart("mixed", alternative("", "Hi?"), file("a=b"))
    stored = msgspec.msgpack.encode(read_body(raw))
    assert describe(msgspec.msgpack.decode(stored, type=Body)) == parse_mail(raw)
